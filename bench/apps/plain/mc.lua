-- Monte Carlo, with a new array of random numbers for each step.

local gp = require "gpuport"

local function prepare(paths, steps)
  local drift, volatility = 0.03 / steps, 0.2 / math.sqrt(steps)
  return function()
    gp.seed(1)
    local start = gp.clock()
    local x = gp.zeros(paths)
    for _ = 1, steps do
      x = x + drift + volatility * gp.normal(paths)
    end
    local price = math.exp(-0.05) * gp.max(100 * gp.exp(x) - 100, 0):mean()
    return gp.clock() - start, price
  end
end

return { prepare = prepare }
