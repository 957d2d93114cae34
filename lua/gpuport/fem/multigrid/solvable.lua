-- Refuses operators that are singular or indefinite for a reason that can be named.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local terms = require "gpuport.fem.multigrid.terms"

---@param state gpuport._OperatorState
---@param weights table<string, number>
---@param what string
local function check_sign(state, weights, what)
  local least, largest = terms.range(state, weights)
  if least < -1e-14 * math.abs(largest) then
    check.fail("the operator is indefinite: %s is %g at its lowest", what, least)
  end
end

---A flag for each cell on which a mass or Robin term isn't zero.
---@param state gpuport._OperatorState
---@return string
local function anchored_cells(state)
  local weight = gp.zeros({ state.layout.mesh.cells }, { device = state.device })
  for _, term in ipairs(state.terms) do
    if terms.kind(term) == "mass" then
      weight = weight + term.factor * terms.by_cell(state, term)
    end
  end
  return gp.ne(weight, 0):tobytes()
end

---@param state gpuport._OperatorState With Dirichlet conditions, if its layout has any.
return function(state)
  local has_shear = terms.has(state, "mu")
  if has_shear or terms.has(state, "lambda") then
    check_sign(state, { laplace = 1, mu = 1 }, "the shear modulus mu")
    check_sign(state, terms.stiffness, "lambda + 2 mu")
  else
    check_sign(state, { laplace = 1 }, "the Laplacian's coefficient")
  end
  local rotates = has_shear and not terms.has(state, "laplace")
  core.fem_check_supports(state.layout.numbering, anchored_cells(state), rotates)
end
