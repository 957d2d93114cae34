-- What a form has besides its own integrals on an immersed mesh.

local Block = require "gpuport.fem.form.jacobian_block"
local Quantity = require "gpuport.fem.quantity"
local core = require "gpuport.core"
local gp = require "gpuport"
local nitsche = require "gpuport.fem.cut.nitsche"
local object = require "gpuport.object"
local operator_terms = require "gpuport.fem.form.operator_terms"
local operators = require "gpuport.fem.cut.operators"
local scales = require "gpuport.fem.cut.scales"
local terms = require "gpuport.fem.terms"

local forms = {}

local PRESSURE_WEIGHT = 50 -- Over that of a mass, whose penalty is too slight to steady anything.
-- A form is also evaluated just outside the solid, where a nonlinear one needs tamer values.
local NONLINEAR_WEIGHT, DAMPING = 25, 5

---@class (private) gpuport._FormState
---@field boundary_values? table<string, gpuport._BoundaryValue[]> Only a solve's own copy has them.
---@field stiffness? gpuport._Term[] What the displacement has outside the form.

local function sum_over(list, scale_of)
  local sum = 0
  for _, term in ipairs(list or {}) do
    sum = sum + (not term.faces and term.factor * scale_of(term) or 0)
  end
  return sum
end

local function add_ghost(list, mass, damping)
  local coefficient = Quantity.of_cells(mass, "the ghost penalty's weight")
  table.insert(list, terms.new { kind = "ghost", coefficient = coefficient, damping = damping })
end

---The mass that a field's terms amount to within each cell.
local function inertia_of(list, layout, device)
  return sum_over(list, function(term)
    return scales.inertia(layout, device, scales.of_term(term, layout, device))
  end)
end

---A pressure has no stiffness to steady its small cuts, so it borrows its Schur complement's size.
local function steady_pressure(state, lists, pressure, velocity)
  local layout, vector, device = state.spaces[pressure], state.spaces[velocity], state.device
  local function strength(term)
    return scales.of_coupling(term, layout, device)
  end
  local product = sum_over(lists[pressure][velocity], strength)
    * sum_over(lists[velocity][pressure], strength)
  if product ~= 0 then
    local inertia = inertia_of(state.stiffness or lists[velocity][velocity], vector, device)
    local stiffness = inertia / scales.inertia(vector, device, 1, 0)
    add_ghost(
      lists[pressure][pressure],
      gp.where(stiffness, -PRESSURE_WEIGHT * product / stiffness, 0)
    )
  end
end

---Adds the ghost penalties that a form needs besides those of its terms.
---@param state gpuport._FormState
---@param lists table<string, table<string, gpuport._Term[]>> The Jacobian's, by test and trial.
---@param is_linear boolean
function forms.add_ghosts(state, lists, is_linear)
  for name, layout in object.in_order(state.spaces) do
    for other, vector in object.in_order(layout.components == 1 and state.spaces or {}) do
      if vector.components == vector.dim then
        steady_pressure(state, lists, name, other)
      end
    end
  end
  for name, layout in object.in_order(is_linear and {} or state.spaces) do
    local inertia = inertia_of(lists[name][name], layout, state.device)
    if inertia ~= 0 then
      add_ghost(lists[name][name], NONLINEAR_WEIGHT * inertia, DAMPING)
    end
  end
end

---The penalty is D' W D, of which only the diagonal W changes with a form's fields and inputs.
local function ghost_factors(layout, device, is_damped)
  return layout:cached(is_damped and "damped ghost" or "ghost", device, function()
    local differences, rows = core.fem_ghost_differences(layout.numbering, device, is_damped)
    return {
      differences = differences,
      uses = differences:transpose(),
      numbers = rows:slice({}, 1):astype "i64",
      scales = rows:slice({}, 2),
      free = function(self)
        self.differences:free()
        self.uses:free()
      end,
    }
  end)
end

---@param sums gpuport.Array
---@param list gpuport._Term[] The Jacobian's between the field and itself.
---@param layout gpuport._Layout
---@param field gpuport.Array
function forms.add_ghost_penalty(sums, list, layout, field)
  local weights = operators.ghost_weights(list, layout, sums.device)
  if not weights then
    return
  end
  local ghost = ghost_factors(layout, sums.device, gp.ne(weights[2], 0):any())
  if #ghost.scales > 0 then
    local differences <close> = ghost.differences(field)
    local own = weights:reshape(-1):gather(ghost.numbers) * ghost.scales
    ghost.uses:add_into(sums, differences * own:reshape { -1, layout.shape[2] and 1 })
  end
end

---Adds the terms of the Dirichlet conditions to the residual of one of a part's fields.
---@param sums gpuport.Array
---@param state gpuport._FormState
---@param part gpuport._FormPart
---@param test string
---@param given gpuport._Inputs
---@param boundary_values table<string, gpuport._BoundaryValue[]> By field. Without them, zero.
function forms.add_supports(sums, state, part, test, given, boundary_values)
  for trial, name in object.in_order(not part.integral.faces and part.names or {}) do
    local block, layout = Block.of(part.integral, test, trial), state.spaces[name]
    local own = test == trial and block.test_terms and operator_terms.of(block, given, 1) or {}
    local function add(on, faces, factor, value)
      local setting = { layout = layout, device = state.device }
      local penalty = operators.penalty(setting, operators.with_gradients(own), faces)
      nitsche.add_residual(sums, block, given, penalty, on, factor * part.factor, value)
    end
    for _, support in ipairs(nitsche.supports(layout)) do
      add(support, support.faces, 1)
    end
    for _, known in ipairs(boundary_values[name] or {}) do
      add(known, known.support.faces, known.share or 1, known.value)
    end
  end
end

return forms
