-- Chooses an operator's default preconditioner.

local advection = require "gpuport.fem.multigrid.advection"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---@class (private) gpuport._OperatorState
---@field best_preconditioner? string

-- Up to this ratio of the whole diagonal to the mass's, Jacobi takes less time than multigrid.
local jacobi_ratio = 16

local function exceeds_mass(diagonal, mass)
  return gp.gt(diagonal, jacobi_ratio * mass)
end

---@param operator gpuport.Operator
---@return boolean
local function mass_dominates(operator)
  local list, masses = operator:_state().terms, {}
  for _, term in ipairs(list) do
    masses[#masses + 1] = term.kind == "mass" and not term.faces and term or nil
  end
  if #masses == 0 or #masses == #list then
    return #masses > 0
  elseif operator:_state().layout.is_immersed then -- Small cuts need its smoother.
    return false
  end
  local diagonal <close> = operator:diagonal()
  local mass <close> = Operator._derive(operator:_state(), { terms = masses }):diagonal()
  return not fused(exceeds_mass):any(diagonal, mass)
    and (operator.is_symmetric or #advection.winds(operator:_state()) == 0)
end

---For solvers: the name of the preconditioner that suits the operator best.
---@return "jacobi"|"multigrid"
function Operator:preconditioner()
  local state = self:_state()
  state.best_preconditioner = state.best_preconditioner
    or (state.device.backend == "lua" or mass_dominates(self)) and "jacobi"
    or "multigrid"
  return state.best_preconditioner
end
