-- The two-stream instability in phase space, by linear interpolation at the feet of the paths.

local gp = require "gpuport"

local LENGTH, TOP_SPEED, DT = 10 * math.pi, 8, 0.1
local PERIODIC = { boundary = "periodic" }

local drift = gp.fuse(function(f, i, j, shift)
  return f:interpolate({ i - shift, j }, PERIODIC)
end)

local kick = gp.fuse(function(f, i, j, shift)
  return f:interpolate({ i, j - shift }, PERIODIC)
end)

local function prepare(n, steps)
  local dx, dv = LENGTH / n, 2 * TOP_SPEED / n
  local j = gp.arange(1.0, n)
  local i, v = j:reshape { n, 1 }, (j - 0.5) * dv - TOP_SPEED
  local streams = gp.exp(-0.5 * (v - 2.4) ^ 2) + gp.exp(-0.5 * (v + 2.4) ^ 2)
  return function()
    local f = (1 + 0.01 * gp.cos(0.2 * dx * i)) * streams / math.sqrt(8 * math.pi)
    local moved, field = gp.empty_like(f), nil
    local start = gp.clock()
    for _ = 1, steps do
      drift:into(moved, f, i, j, v * (DT / dx))
      local charge = 1 - dv * moved:sum { axis = 2 }
      field = dx * (charge:cumsum() - 0.5 * charge)
      field = field - field:mean()
      kick:into(f, moved, i, j, field:reshape { n, 1 } * (-DT / dv))
    end
    f.device:synchronize()
    return gp.clock() - start, field:dot(field)
  end
end

return { small = { 128, 1000 }, large = { 1500, 20 }, prepare = prepare }
