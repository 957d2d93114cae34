-- The adjoint, with a callback after each step to keep the history and add up the gradient.

local gp = require "gpuport"

local STEPS, RATE = 1500, 1e-7

local function curvature(p)
  return p(-1) + p(1) - 2 * p
end

local wave = gp.stencil(function(p, old, c)
  return 2 * p - old + c * curvature(p), p
end, { boundary = 0 })

local adjoint = gp.stencil(function(q, old, c)
  return 2 * q - old + (c(-1) * q(-1) + c(1) * q(1) - 2 * c * q), q
end, { boundary = 0 })

local correlate = gp.stencil(function(gradient, q, p)
  return gradient + q * curvature(p)
end, { boundary = 0 })

local function prepare(n, iterations)
  local t = (gp.arange(1, STEPS) - 60) / 15
  local sources, receivers = gp.arange(50, n - 1, 400), gp.arange(170, n - 1, 200)
  local wavelets = (t * gp.exp(-t * t)):reshape { STEPS, 1 } * gp.ones(#sources)
  local history = gp.zeros { STEPS + 1, n }

  local function forward(c)
    local traces = gp.empty { STEPS, #receivers }
    wave:iterate(STEPS, gp.zeros(n), gp.zeros(n), c, {
      inject = { at = sources, values = wavelets },
      record = { at = receivers, out = traces },
      call = function(step, p)
        history[step + 1]:assign(p)
      end,
    })
    return traces
  end

  local data = forward(0.25 + 0.01 * gp.sin(math.pi * gp.arange(1, n) / 400) ^ 2)
  return function()
    local c = gp.full(n, 0.25)
    local start = gp.clock()
    for _ = 1, iterations do
      local residual, gradient = forward(c) - data, gp.zeros(n)
      adjoint:iterate(STEPS, gp.zeros(n), gp.zeros(n), c, {
        inject = { at = receivers, values = residual:slice { -1, 1, -1 } },
        call = function(step, q)
          correlate:into(gradient, gradient, q, history[STEPS + 1 - step])
        end,
      })
      c:axpy(-RATE, gradient)
    end
    c.device:synchronize()
    return gp.clock() - start, (c - 0.25):norm() ^ 2
  end
end

return { prepare = prepare }
