-- The 2-D Euler equations by finite volumes: minmod slopes, Rusanov's flux and Heun's method.

local gas = require "bench.problems.gas"
local gp = require "gpuport"

local function euler_step(ratio, ...)
  local q, new = { ... }, {}
  local f, g = gas.face_flux(q, 1, 1, 0), gas.face_flux(q, 2, 0, 1)
  for k = 1, 4 do
    new[k] = q[k] - ratio * (f[k] - f[k](-1, 0) + g[k] - g[k](0, -1))
  end
  return table.unpack(new)
end

local predict = gp.stencil(euler_step, { boundary = "nearest", arguments = 5 })
local correct = gp.stencil(function(ratio, rho, mx, my, energy, ...)
  local a, b, c, d = euler_step(ratio, ...)
  return 0.5 * (rho + a), 0.5 * (mx + b), 0.5 * (my + c), 0.5 * (energy + d)
end, { boundary = "nearest", arguments = 9 })

local function prepare(n, steps)
  local y = (gp.arange(1, n) - 0.5) / n
  local inside = gp.lt((y:reshape { n, 1 } - 0.4) ^ 2 + (y - 0.5) ^ 2, 0.09)
  return function()
    local rho, energy = gp.where(inside, 1, 0.125), gp.where(inside, 2.5, 0.25)
    local mx, my = gp.zeros_like(rho), gp.zeros_like(rho)
    local middle = { rho:clone(), mx:clone(), my:clone(), energy:clone() }
    local start = gp.clock()
    for _ = 1, steps do
      local ratio = 0.8 / gas.signal_speed:max(rho, mx, my, energy)
      predict:into(middle, ratio, rho, mx, my, energy)
      correct:into({ rho, mx, my, energy }, ratio, rho, mx, my, energy, table.unpack(middle))
    end
    mx.device:synchronize()
    return gp.clock() - start, mx:dot(mx)
  end
end

return { small = { 128, 500 }, large = { 1024, 20 }, prepare = prepare }
