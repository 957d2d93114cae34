-- Counts what work asks of a stand-in driver.

local gp = require "gpuport"

local counting = {}

---@alias spec.Counts table<string, number> As spec/standin/control.c names them.

---@param standin table
---@param action function
---@return spec.Counts
function counting.of_call(standin, action)
  gp.device():synchronize()
  standin.take_counts()
  action()
  gp.device():synchronize()
  return standin.take_counts()
end

---One iteration, as the difference between two solves that stop early.
---@return spec.Counts
function counting.of_cg_iteration(standin, A, b)
  local function solve(steps)
    return counting.of_call(standin, function()
      pcall(gp.cg, A, b, { max_iterations = steps, rtol = 1e-14 })
    end)
  end
  solve(1)
  local few, more = solve(3), solve(4)
  for name, count in pairs(few) do
    more[name] = more[name] - count
  end
  return more
end

return counting
