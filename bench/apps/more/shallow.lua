-- Shallow water on a staggered, periodic grid over a bump, with a new time step for each step.

local gp = require "gpuport"

local GRAVITY, CORIOLIS = 9.81, 0.01
local PERIODIC = { boundary = "periodic" }

local speed = gp.fuse(function(h, u, v)
  return gp.max(gp.abs(u), gp.abs(v)) + gp.sqrt(GRAVITY * h)
end)

local continuity = gp.stencil(function(h, u, v, dt)
  local east, north = u * gp.where(gp.gt(u, 0), h, h(1, 0)), v * gp.where(gp.gt(v, 0), h, h(0, 1))
  return h - dt * (east - east(-1, 0) + north - north(0, -1))
end, PERIODIC)

local momentum = gp.stencil(function(u, v, h, bed, dt)
  local head = GRAVITY * (h + bed) + 0.25 * (u ^ 2 + u(-1, 0) ^ 2 + v ^ 2 + v(0, -1) ^ 2)
  local spin = CORIOLIS + v(1, 0) - v - u(0, 1) + u
  local with_v, with_u = spin * (v + v(1, 0)), spin * (u + u(0, 1))
  return u + dt * (0.25 * (with_v + with_v(0, -1)) - head(1, 0) + head),
    v - dt * (0.25 * (with_u + with_u(-1, 0)) + head(0, 1) - head)
end, PERIODIC)

local function prepare(n, steps)
  local y = gp.arange(0, n - 1) / n
  local x = y:reshape { n, 1 }
  local bed = 0.2 * gp.exp(-50 * ((x - 0.7) ^ 2 + (y - 0.5) ^ 2))
  return function()
    local h = 1 - bed + 0.05 * gp.exp(-100 * ((x - 0.4) ^ 2 + (y - 0.4) ^ 2))
    local u, v = gp.zeros_like(h), gp.zeros_like(h)
    local start = gp.clock()
    for _ = 1, steps do
      local dt = 0.4 / speed:max(h, u, v)
      continuity:into(h, h, u, v, dt)
      momentum:into({ u, v }, u, v, h, bed, dt)
    end
    h.device:synchronize()
    return gp.clock() - start, u:dot(u)
  end
end

return { small = { 128, 3000 }, large = { 1500, 60 }, prepare = prepare }
