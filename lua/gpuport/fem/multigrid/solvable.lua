-- Refuses operators that are singular or indefinite for a reason that can be named.

local Operator = require "gpuport.fem.operator"
local check = require "gpuport.check"
local coefficients = require "gpuport.fem.multigrid.coefficients"
local gp = require "gpuport"
local terms = require "gpuport.fem.terms"

---@param state gpuport._OperatorState
---@param weights table<string, number>
---@param what string
local function check_sign(state, weights, what)
  local least, largest = coefficients.range(state, weights)
  if least < -1e-14 * math.abs(largest) then
    check.fail("the operator is indefinite: %s is %g at its lowest", what, least)
  end
end

---A flag for each cell that a term with the field's values may hold in place.
---@param state gpuport._OperatorState
---@return string
local function anchored_cells(state)
  local weight = gp.zeros({ state.layout.mesh.cells }, { device = state.device })
  for _, term in ipairs(state.terms) do
    if term.kind == "mass" then
      weight = weight + term.factor * coefficients.by_cell(state, term)
    elseif term.block and term.block.trial_terms ~= "gradient" then
      weight = weight + 0 / 0 -- It may hold any cell.
    end
  end
  return gp.ne(weight, 0):tobytes()
end

---@param state gpuport._OperatorState
---@param rotates boolean
local function check_supports(state, rotates)
  state.layout:check_held(state.restraints, anchored_cells(state), rotates)
end

---@param state gpuport._OperatorState
local function check_whole(state)
  if terms.have_forms(state.terms) then -- Only its constants are sure to cost nothing.
    check_supports(state, false)
    return
  end
  local has_shear = coefficients.has(state, "mu")
  if has_shear or coefficients.has(state, "lambda") then
    check_sign(state, { laplace = 1, mu = 1 }, "the shear modulus mu")
    check_sign(state, coefficients.stiffness, "lambda + 2 mu")
  else
    check_sign(state, { laplace = 1 }, "the Laplacian's coefficient")
  end
  local rotates = has_shear and not coefficients.has(state, "laplace")
  check_supports(state, rotates)
end

---@param state gpuport._OperatorState
---@return boolean was_checked
return function(state)
  if not state.is_solvable and state.device.backend ~= "lua" then
    check_whole(state.layout:coarsest_in_one_process(Operator._as_constrained(state)))
    state.is_solvable = true
  end
  return state.is_solvable == true and not terms.have_forms(state.terms)
end
