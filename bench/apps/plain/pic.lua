-- Particle-in-cell, with gathers and scatters.

local gp = require "gpuport"

local NODES, LENGTH, DT = 256, 10, 0.1
local H = LENGTH / NODES

local locate = gp.fuse(function(x)
  local cell = gp.floor(x / H)
  local fraction = x / H - cell
  return cell % NODES + 1, (cell + 1) % NODES + 1, 1 - fraction, fraction
end)

local push = gp.fuse(function(x, v, left, right, fraction)
  v = v - DT * (left + fraction * (right - left))
  return (x + DT * v) % LENGTH, v
end)

local function prepare(particles, steps)
  local index = gp.arange(0, particles - 1)
  local even = (index + 0.5) * LENGTH / particles
  return function()
    local x, v = even + 0.01 * gp.sin(2 * math.pi * even / LENGTH), 1 - 2 * (index % 2)
    local left, right =
      gp.empty(particles, { dtype = "i32" }), gp.empty(particles, { dtype = "i32" })
    local rest, fraction = gp.empty_like(x), gp.empty_like(x)
    local start = gp.clock()
    for _ = 1, steps do
      locate:into({ left, right, rest, fraction }, x)
      local density = gp.zeros(NODES)
      density:scatter(left, rest, { add = true }):scatter(right, fraction, { add = true })
      local charge = 1 - density * (NODES / particles)
      local field = H * (charge:cumsum() - 0.5 * charge)
      field = field - field:mean()
      push:into({ x, v }, x, v, field:gather(left), field:gather(right), fraction)
    end
    gp.device():synchronize()
    return gp.clock() - start, ((gp.abs(v) - 1) ^ 2):sum()
  end
end

return { prepare = prepare }
