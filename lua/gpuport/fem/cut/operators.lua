-- What an operator has besides its own terms on an immersed mesh.

local Quantity = require "gpuport.fem.quantity"
local gp = require "gpuport"
local nitsche = require "gpuport.fem.cut.nitsche"
local scales = require "gpuport.fem.cut.scales"
local terms = require "gpuport.fem.terms"

local operators = {}

---@class (private) gpuport._Term
---@field damping? number A ghost's, over its weight.

---@class (private) gpuport._OperatorState
---@field penalty_order? integer That of the top level, whose penalties multigrid's others keep.

---Each cell's weights in the ghost penalty's two parts, or nil if it has none.
---@param list gpuport._Term[]
---@param layout gpuport._Layout
---@param device gpuport.Device
---@return gpuport.Array?
function operators.ghost_weights(list, layout, device)
  ---@type any, any
  local weights, dampings = nil, 0
  for _, term in ipairs(list) do
    if not term.faces and term.kind ~= "wind" then
      local stiffness, mass = scales.of_term(term, layout, device)
      local own = scales.ghost_weights(layout, device, stiffness, mass, term.kind ~= "ghost")
      local more = scales.of_variation(term, layout, device)
      weights = (weights or 0) + term.factor * (own + more)
      dampings = dampings + term.factor * ((term.damping or 0) * own + more)
    end
  end
  return weights and gp.stack { weights, dampings }
end

local has_flux = { laplace = true, lambda = true, mu = true }

---The terms that have a flux or take a gradient.
---@param list gpuport._Term[]
---@return gpuport._Term[]
function operators.with_gradients(list)
  local chosen = {}
  for _, term in ipairs(list) do
    local block = term.block
    local has_gradients = has_flux[term.kind]
      or block and (block.test_terms ~= "value" or block.trial_terms ~= "value")
    chosen[#chosen + 1] = has_gradients and not term.faces and term or nil
  end
  return chosen
end

---The input with the penalty of some terms, without their factors.
---@param state {layout: gpuport._Layout, device: gpuport.Device, penalty_order?: integer}
---@param list gpuport._Term[]
---@param faces gpuport._Faces
---@return gpuport._Inputs
function operators.penalty(state, list, faces)
  local layout, device, stiffness = state.layout, state.device, 0
  for _, term in ipairs(list) do
    stiffness = stiffness + scales.of_term(term, layout, device)
  end
  return nitsche.penalty(layout, device, faces, stiffness, state.penalty_order or layout.order)
end

local function add_support(list, state, term, faces, tests, trials)
  local block, given = nitsche.block_of(term, state.layout)
  local penalty = state.source and {} or operators.penalty(state, { term }, faces)
  block, given = nitsche.jacobian(block, given, penalty, faces, tests, trials)
  list[#list + 1] = block.test_terms
    and terms.new {
      kind = "form",
      block = block,
      given = given,
      faces = faces,
      factor = term.factor,
      coefficient = Quantity.uniform(1, 1, "a support"),
    }
end

---The operator's terms, and those of its Dirichlet conditions.
---@param state gpuport._OperatorState
---@return gpuport._Term[]
function operators.with_supports(state)
  local list = table.move(state.terms, 1, #state.terms, 1, {})
  for _, term in ipairs(state.constrained and operators.with_gradients(state.terms) or {}) do
    for _, support in ipairs(nitsche.supports(state.layout)) do
      local held = support.components
      add_support(list, state, term, support.faces, held, state.source and 0 or held)
    end
    for _, support in ipairs(state.source and nitsche.supports(state.source) or {}) do
      add_support(list, state, term, support.faces, 0, support.components)
    end
  end
  return list
end

return operators
