-- Refuses a Jacobian that leaves a field free to shift or to rotate. An iteration would not always
-- notice, since with a balanced load it finds one of the many solutions.

local Packing = require "gpuport.fem.form.packing"
local Scales = require "gpuport.fem.jacobian.scales"
local check = require "gpuport.check"
local faults = require "gpuport.fem.jacobian.faults"
local gp = require "gpuport"
local pressures = require "gpuport.fem.jacobian.pressures"

local negligible = { f32 = 1e-6, f64 = 1e-14 } -- Of a motion's image, over that of noise.

---The operators' states that make up a field's rows, with its own first.
local function rows_of(operator, name)
  local held = operator:_state()
  local states = { held.diagonal and held.diagonal[name]:_state() or held }
  for _, coupling in ipairs(held.couplings or {}) do
    states[#states + 1] = coupling.test == name and coupling or nil
  end
  return states
end

---If so, a constant test function makes the field's equations sum to zero.
local function tests_only_gradients(states)
  for _, state in ipairs(states) do
    for _, term in ipairs(state.terms) do
      if term.kind == "mass" or term.block and term.block.test_terms ~= "gradient" then
        return false
      end
    end
  end
  return true
end

---Gives a function that tells whether the unconstrained operator turns a field into zero.
local function null_test(operator, packing, name)
  local free, layout = operator:unconstrained(), packing.spaces[name]
  local usual = packing:sizes(free(Scales.noise(packing, { name }, 1)))
  return function(rows)
    local x <close> = packing:build(function(other)
      return other == name and rows:reshape(layout.shape) or nil
    end)
    local product <close> = free(x)
    for test, size in pairs(packing:sizes(product)) do
      if not (size <= negligible[packing.dtype] * usual[test]) then
        return false
      end
    end
    return true
  end
end

local function shift(layout, device, component)
  local rows = gp.zeros({ layout.nodes, layout.components }, { device = device })
  rows:slice({}, component):fill(1)
  return rows
end

local function rotation(layout, device)
  local points, rows = layout:points(device), layout:zeros(device)
  rows:slice({}, 1):assign(-points:slice({}, 2))
  rows:slice({}, 2):assign(points:slice({}, 1))
  return rows / layout:reduce(gp.abs(rows):max(), "max")
end

local function is_fixed_somewhere(layout, component)
  for _, condition in ipairs(layout.conditions) do
    if condition.components >> (component - 1) & 1 == 1 then
      return true
    end
  end
  return false
end

-- Raises unless the field is held.
local function check_field(operator, packing, name)
  local states, layout, device = rows_of(operator, name), packing.spaces[name], packing.device
  local whole = layout:coarsest_in_one_process(states[1]).layout
  local restraints = states[1].restraints
  local function check_dirichlet(rotates)
    whole:check_held(restraints, ("\0"):rep(whole.mesh.cells), rotates)
    return true
  end
  local is_vector = layout.components == layout.dim
  if faults.try(check_dirichlet, is_vector) then
    return true
  end
  local is_null, is_anchored = null_test(operator, packing, name), false
  local loose
  for component = 1, layout.components do
    if not (tests_only_gradients(states) or is_null(shift(layout, device, component))) then
      is_anchored = true
    elseif not (restraints or is_fixed_somewhere(layout, component)) then
      loose = loose or ("xyz"):sub(component, component)
    end
  end
  if is_anchored and loose then
    check.fail("the operator is singular: nothing holds the component %s", loose)
  end
  return is_anchored or check_dirichlet(is_vector and is_null(rotation(layout, device)))
end

---@param operator gpuport.Operator|gpuport.SystemOperator
---@return string? cause Why it is singular, if that is plain.
return function(operator)
  local packing = Packing.of(operator)
  local velocities = packing.is_single and {} or pressures.find(operator --[[@as any]])
  for _, name in ipairs(packing.names) do
    if not velocities[name] then
      local is_held, message = faults.try(check_field, operator, packing, name)
      if not is_held then
        local subject = packing.is_single and "the Jacobian is singular"
          or ("the Jacobian is singular in %s"):format(name)
        return subject .. message:match ":.*"
      end
    end
  end
end
