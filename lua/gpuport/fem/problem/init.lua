-- Whole problems in one call, written on the rest of the module.

local Model = require "gpuport.fem.problem.model"
local Result = require "gpuport.fem.problem.result"
local check = require "gpuport.check"
local gp = require "gpuport"
local solve_in_time = require "gpuport.fem.problem.transient"

---@class gpuport.fem.problems
local problems = {}

---Heat leaves a face at the rate coefficient * (u - ambient).
---@class gpuport.Robin
---@field coefficient gpuport.Quantity A number or a function.
---@field ambient? gpuport.Quantity Likewise. By default zero.

---The equation is -div(k grad u) + c u = f or, with `elasticity`, -div(stress) + c u = f.
---@class gpuport.Problem: gpuport.RestraintOptions
---@field mesh gpuport.Mesh The domain.
---@field order? integer By default 2.
---@field model? "plane strain"|"plane stress"|"axisymmetric" In 2-D. By default the file's, or else
---the first. In the last, x is the radius.
---@field coefficient? gpuport.Quantity k, or a factor of the moduli. By default 1.
---@field elasticity? gpuport.Material The moduli, and the thermal expansion.
---@field mass? gpuport.Quantity c. By default there is none.
---@field source? gpuport.Quantity f. By default zero.
---@field dirichlet? "all"|gpuport.Tags|table As for `fem.space`, or values by face.
---@field values? gpuport.Quantity On those faces, as `A:lift` takes them. By default zero.
---@field neumann? table<integer|string, gpuport.Quantity> By face tag: k du/dn, or the traction.
---@field robin? table<integer|string, gpuport.Robin> By face tag.
---@field pressure? table<integer|string, gpuport.Quantity> By face tag. A positive one pushes.
---@field force? table<integer|string, number[]> By tag: a total, which is spread evenly.
---@field gravity? number[] The acceleration. It needs `density`.
---@field density? gpuport.Quantity The mass of a unit of volume.
---@field temperature? gpuport.Quantity In elasticity: above the one that is free of stress.
---@field time? gpuport.EvolveOptions For conduction in time. Its `call` also gets the space.
---@field capacity? gpuport.Quantity With `time`: the density times the specific heat.
---@field initial? gpuport.Quantity With `time`: the temperature at the start.
---@field device? gpuport.Device|string By default the current one.
---@field solver? gpuport.CgOptions For `gp.cg`.

---@class gpuport.SolveInfo: gpuport.CgInfo
---@field operator gpuport.Operator The problem's, for reactions.
---@field stress? gpuport.Result In elasticity.

---@class gpuport.TransientInfo: gpuport.EvolveInfo
---@field operator gpuport.Operator The problem's at the last time, for reactions.

local keys_in_time = { "time", "capacity", "initial" }

---Solves a boundary value problem, or with `time` follows a temperature and gives the last.
---@param problem gpuport.Problem
---@return gpuport.Array u
---@return gpuport.Space space
---@return gpuport.SolveInfo|gpuport.TransientInfo info
function problems.solve(problem)
  problem = Model.check(problem, keys_in_time)
  if problem.time or problem.capacity or problem.initial then
    return solve_in_time(problem)
  end
  local model = Model.new(problem)
  local u, info = model:solve_loads(model:loads(), problem.solver)
  info.operator, info.stress = model.operator, model.solid and Result._of_stress(model.solid, u)
  return u, model.space, info
end

---The fewest cells that hold a share of the sum of an indicator's squares, for `mesh:refine`.
---@param indicator gpuport.Array From `V:indicator`.
---@param share? number Above 0 and at most 1. By default 0.5.
---@return integer[]
function problems.mark(indicator, share)
  if not check.is(indicator, "Array") or #indicator.shape ~= 1 or indicator.size == 0 then
    check.expected(indicator, "the indicator", "an array with a value for each cell")
  end
  share = share or 0.5
  if type(share) ~= "number" or not (share > 0 and share <= 1) then
    check.expected(share, "the share", "a number above 0 and at most 1")
  end
  local largest = gp.abs(indicator):max()
  if not (largest < math.huge) then
    check.fail "the indicator holds a NaN or an infinity"
  end
  local squares = (indicator / (largest > 0 and largest or 1)) ^ 2
  local order = (-squares):argsort()
  local sums = squares:gather(order):cumsum()
  return order:slice({ 1, 1 + gp.lt(sums, share * sums[#sums]):sum() }):totable()
end

return problems
