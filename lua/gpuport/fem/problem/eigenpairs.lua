-- The lowest solutions of K x = lambda M x, where K is a model's stiffness with its supports.

local Pencil = require "gpuport.solver.eigs.pencil"
local check = require "gpuport.check"
local lowest = require "gpuport.solver.eigs.lowest"
local stand_ins = require "gpuport.fem.cut.stand_ins"

local eigenpairs = {}

local default_rtol = 1e-5 -- It leaves the values about nine digits.
local solve_error = 1e-9 -- Of a mixed model's displacement.
local mixed_shift = 1e4 -- Times the least. Its solves can't take a nearly singular stiffness.

---@class gpuport.EigenProblem: gpuport.Problem
---@field count? integer How many of the lowest to find. By default 6.
---@field solver? gpuport.EigenSolverOptions By default its `rtol` is 1e-5.

---@param problem gpuport.EigenProblem
---@return gpuport._EigenSettings
function eigenpairs.settings(problem)
  return lowest.settings(problem.count, check.options(problem.solver, lowest.options))
end

---An operator on the DoFs that don't depend on others. It is never refused as singular.
local function restrained(model, operator)
  local restraints = model.restraints
  if not restraints then
    return operator
  end
  local reduced, wrapper = restraints:reduce(operator), { is_symmetric = true }
  function wrapper.into(_, y, x)
    reduced:into(y, x)
  end
  function wrapper.constraints()
    return restraints.fixed
  end
  return wrapper
end

local function multiplying_pencil(model, mass, limit)
  local K, restraints = restrained(model, model.operator), model.restraints
  local precondition = restraints
    and function(operator)
      return restraints:reduce(operator):preconditioner()
    end
  local options = { mass = restrained(model, mass), like = model.space:zeros() }
  if limit then -- The model has been solved, so it has its levels.
    options.preconditioner = restraints and model.reduced:preconditioner() or K:multigrid()
  elseif restraints then
    function K._definite_multigrid()
      return model.operator:_definite_multigrid(mass, precondition)
    end
  end
  local pencil = Pencil.new(K, options)
  if limit then
    pencil.preconditioner.name = "multigrid"
    function pencil.preconditioner.sharpen(value)
      local sum = model.operator - value * mass
      return sum:_try_multigrid(precondition), sum
    end
  end
  return pencil
end

---A mixed model has only the inverse of its stiffness.
local function inverse_pencil(model, mass)
  local function solve(force)
    return (model:solve(force))
  end
  local options = { mass = restrained(model, mass), like = model.space:zeros() }
  options.preconditioner = solve
  local pencil = Pencil.new(restrained(model, model.soft), options)
  pencil.can_multiply, pencil.epsilon, pencil.preconditioner.name = false, solve_error, "multigrid"
  return pencil
end

---@param model gpuport._Model
---@param mass gpuport.Operator
---@param settings gpuport._EigenSettings
---@param limit? number With it the model is held, the mass may be indefinite, and only values
---from 0 up to this are found.
---@return number[] values
---@return gpuport.Array[] shapes
---@return gpuport.CgInfo info
function eigenpairs.find(model, mass, settings, limit)
  local shift, layout = 0, model.space:_layout()
  if model.is_mixed and not limit and (model.restraints or not model.soft:_is_regular()) then
    shift = mixed_shift * model.soft:_least_shift(mass)
    model:stiffen(shift * mass)
  end
  local pencil <close> = (model.is_mixed and inverse_pencil or multiplying_pencil)(
    model,
    mass,
    limit
  )
  pencil.limit = limit
  local values, shapes, info = lowest.find(pencil, settings, default_rtol)
  for i, value in ipairs(values) do
    values[i] = math.abs(value - shift) > 1e3 * solve_error * shift and value - shift or 0.0
    shapes[i] = model.restraints and model.restraints:expand(shapes[i]) or shapes[i]
    shapes[i] = layout.is_immersed and stand_ins.give(layout, shapes[i]:clone()) or shapes[i]
  end
  return values, shapes, info
end

return eigenpairs
