-- Gray-Scott's reaction and diffusion, here and in plain C.

local gp = require "gpuport"
local support = require "bench.support"

local gray_scott = {}

---Builds and runs gray_scott.c, which gives its rate and the sum of v.
function gray_scott.run_in_c(width, steps)
  local build = "cc -O3 -march=native -fopenmp bench/gray_scott.c"
  local rate, sum = support.run_program(build, ("%d %d"):format(width, steps))
  return assert(rate, "the C loop didn't build or run"), sum
end

---The stencil, and the initial u and v of gray_scott.c.
function gray_scott.set_up(width)
  local function laplacian(u)
    return u(0, -1) + u(0, 1) + u(-1, 0) + u(1, 0) - 4 * u(0, 0)
  end
  local react = gp.stencil(function(u, v, feed, removal)
    local reaction = u * v * v
    return u + 0.16 * laplacian(u) - reaction + feed * (1 - u),
      v + 0.08 * laplacian(v) + reaction - (feed + removal) * v
  end, { boundary = "periodic" })
  local values = {}
  for i = 1, width do
    values[i] = 1 + (7 * (i - 1) % 13) / 13
  end
  local profile, square = gp.array(values), { width, width }
  return react,
    gp.zeros(square):assign(0.5 * profile),
    gp.zeros(square):assign(0.2 * profile:reshape { width, 1 })
end

return gray_scott
