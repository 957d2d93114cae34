-- The Cahn-Hilliard equation, with a call for the potential and one for the step.

local gp = require "gpuport"

local function laplacian(v)
  return v(1, 0) + v(-1, 0) + v(0, 1) + v(0, -1) - 4 * v
end

local potential = gp.stencil(function(c)
  return c ^ 3 - c - 0.5 * laplacian(c)
end, { boundary = "periodic" })

local separate = gp.stencil(function(c, mu)
  return c + 0.01 * laplacian(mu)
end, { boundary = "periodic" })

local function prepare(n, steps, loop)
  local j = gp.arange(0, n - 1)
  local i = j:reshape { n, 1 }
  local initial = 0.1 * ((7 * i * i + 13 * j * j + 29 * i * j) % 101 / 100 - 0.5)
  return function()
    local c, mu = initial:clone(), initial:clone()
    local start = gp.clock()
    loop(steps, function()
      potential:into(mu, c)
      separate:into(c, c, mu)
    end)
    c.device:synchronize()
    return gp.clock() - start, c:dot(c)
  end
end

return { prepare = prepare }
