-- The methods of an operator that deal with Dirichlet values.

local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local check = require "gpuport.check"
local check_solvable = require "gpuport.fem.multigrid.solvable"
local gp = require "gpuport"
local immersed_values = require "gpuport.fem.cut.values"
local overlaps = require "gpuport.mesh.overlaps"
local shares = require "gpuport.fem.shares"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---@param layout gpuport._Layout
---@param places gpuport._Places
---@return integer bits
local function components_fixed_on(layout, places)
  local bits = 0
  for _, condition in ipairs(layout.conditions) do
    if overlaps.meet(layout.mesh, places, condition) then
      bits = bits | condition.components
    end
  end
  return bits
end

---1 for each DoF that a Dirichlet condition on some faces fixes. Raises if there is none. Other
---faces may fix further components where they touch these, and those are left out.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param list any
---@return gpuport.Array
local function fixed_on(layout, device, list)
  local places = Layout.places(layout.mesh, list)
  local bits = components_fixed_on(layout, places)
  if bits == 0 then
    check.fail("the space has no Dirichlet condition on the faces %s", check.describe(list))
  end
  return layout:supported(device) & layout:dofs_on(device, places, bits)
end

---The keys of a table of values, with faces that lie within others after those, and then edges
---and points. Raises for any other two values on a face.
---@param mesh gpuport.Mesh
---@param values table
---@return any[]
local function outer_keys_first(mesh, values)
  local keys, choices, ranks = Quantity.sorted_keys(values), {}, {}
  for i, key in ipairs(keys) do
    local places = Layout.places(mesh, key)
    local has_faces = places.faces == true or #places.faces > 0
    choices[i], ranks[key] =
      places.faces, i + #keys * #keys * (has_faces and 0 or places.edges and 1 or 2)
  end
  local counted = {}
  overlaps.each(mesh, choices, function(i, j)
    local _, first_is_inner = overlaps.compare(mesh, choices[i], choices[j])
    local _, second_is_inner = overlaps.compare(mesh, choices[j], choices[i])
    if first_is_inner ~= second_is_inner and not counted[i * #keys + j] then
      local inner = keys[first_is_inner and i or j]
      ranks[inner], counted[i * #keys + j] = ranks[inner] + #keys, true
    elseif first_is_inner == second_is_inner and not rawequal(values[keys[i]], values[keys[j]]) then
      overlaps.fail("the table of Dirichlet values", keys[i], keys[j])
    end
  end)
  table.sort(keys, function(a, b)
    return ranks[a] < ranks[b]
  end)
  return keys
end

---A field with the given values on the Dirichlet DoFs, and zero elsewhere.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param values any
---@return gpuport.Array
local function boundary_field(layout, device, values)
  local function field_of(value)
    if layout:is_field(value) then
      return layout:check_field(value, "the Dirichlet values")
    end
    local quantity = Quantity.uniform(value, layout.components, "a Dirichlet value")
    return Space._at_nodes(layout, device, quantity)
  end
  if not Quantity.is_by_tag(values, layout.components) then
    return gp.where(layout:supported(device), field_of(values), 0)
  end
  local field = layout:zeros(device)
  for _, key in ipairs(outer_keys_first(layout.mesh, values)) do
    field = gp.where(fixed_on(layout, device, key), field_of(values[key]), field)
  end
  return field
end

---This process's rows of that field. Raises if a value isn't finite.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param values any
---@param dtype string
---@return gpuport.Array
function Operator._boundary_field(layout, device, values, dtype)
  local given = layout:agree(boundary_field(layout, device, values):astype(dtype))
  if not gp.isfinite(layout:wrap(given)):all() then
    check.fail "a Dirichlet value is NaN or infinite"
  end
  return given
end

-- Dirichlet rows are the identity's, so there a result is a multiple of the input.
local function has_identity_rows(layout, input, fixed, held)
  for _, free_input in ipairs(layout.inputs.free) do
    if rawequal(input, free_input) then
      return false
    end
  end
  if layout:own_rows(input).freed then
    return false
  end
  input = layout:wrap(layout:check_field(input, "an input"):to(held.device))
  local values <close> = gp.where(fixed, input, 0)
  return values:any() and math.abs(values:dot(held)) > (1 - 1e-10) * values:norm() * held:norm()
end

---What a right-hand side has on Dirichlet DoFs tells of two mistakes.
---@param layout gpuport._Layout
---@param fixed gpuport.Array
---@param load gpuport.Array
---@param given gpuport.Array
local function check_liftable(layout, fixed, load, given)
  local held <close> = gp.where(fixed, load, 0)
  if not held:any() then
    return
  end
  for _, input in ipairs(layout.inputs.constrained) do
    if has_identity_rows(layout, input, fixed, held) then
      check.fail(
        "the right-hand side comes from an operator with Dirichlet conditions, which leaves out "
          .. "what those DoFs give their neighbours; write M:unconstrained()(u) in place of M(u)"
      )
    end
  end
  if gp.eq(held, given):all() or layout.last_lifted == held:norm() then
    check.fail "the right-hand side has been lifted already; lift a fresh copy each time"
  end
end

---Changes a right-hand side so that the solution has the given Dirichlet values, and returns it.
---@param b gpuport.Array
---@param values gpuport.Quantity Or a field. Face tags that a table leaves out get zero.
---@return gpuport.Array b
function Operator:lift(b, values)
  local state = self:_state()
  local layout = state.layout
  if not (state.constrained and layout:is_supported()) then
    check.fail "the operator has no Dirichlet DoFs to give values to"
  elseif layout.is_immersed then
    layout:check_field(b, "the right-hand side")
    local own = layout:own_rows(b)
    own:assign(own + immersed_values.load(state, values):reshape(own.shape))
    return b
  end
  local load = layout:wrap(layout:check_field(b, "the right-hand side"))
  local given = layout:wrap(Operator._boundary_field(layout, state.device, values, state.dtype))
  local fixed = layout:wrap(layout:fixed(state.device))
  check_liftable(layout, fixed, load, given)
  local lifted = gp.where(fixed, given, load - self:unconstrained()(given))
  layout.inputs, layout.last_lifted = { constrained = {}, free = {} }, given:astype("f64"):norm()
  local own = layout:own_rows(b)
  own:assign(layout:own_rows(lifted):reshape(own.shape))
  return b
end

---What Dirichlet or sliding faces must supply to hold a solution: the heat that enters through
---them, or their force on the body. It is a number for each component, and balances the loads
---exactly. Faces that meet share their common nodes, and edges and points get the other nodes, so
---reactions add up. The operator of `fem.solve` knows its problem's loads.
---@param u gpuport.Array
---@param faces "all"|gpuport.Tags
---@param source? gpuport.Quantity The source in the cells, as `V:source` took it.
---@param neumann? table<integer|string, gpuport.Quantity> By face tag, with Robin's h * ambient.
---@return number ...
function Operator:reaction(u, faces, source, neumann)
  local state = self:_state()
  local layout, device = state.layout, state.device
  u = layout:check_field(u, "the field")
  local stiffness = state.soft or self
  local forces = stiffness:unconstrained()(layout:wrap(u:astype(state.dtype)))
  forces = state.soft and forces + state.solid.pressures:forces(layout:wrap(u)) or forces
  forces = state.storage and forces + state.storage(layout:wrap(u)) or forces
  local space = Space._wrap(layout, device, layout.mesh)
  forces = forces
    - (source and space:source(source, { constrained = false }) or state.cell_loads or 0)
    - (neumann and Space._face_loads(space, neumann) or state.face_loads or 0)
  local places, sliding = Layout.places(layout.mesh, faces), nil
  if layout.restraints then
    local traction = state.solid and state.solid:tractions(u)
    sliding, forces = layout.restraints:reactions(forces, places.faces, traction)
  end
  if sliding and components_fixed_on(layout, places) == 0 then
    return table.unpack(sliding)
  end
  local is_fixed = fixed_on(layout, device, faces)
  forces = gp.where(is_fixed, shares(state, u, faces, layout:own_rows(forces)), 0)
  forces = layout:wrap(forces:reshape { layout.nodes, layout.components })
  local total = forces:sum({ axis = 1 }):totable()
  for component, force in ipairs(sliding or {}) do
    total[component] = total[component] + force
  end
  return table.unpack(total)
end

---For solvers: the mask of the Dirichlet DoFs, if there are any. Raises if the operator is singular
---in spite of them, or indefinite.
---@param b gpuport.Array A field, whose shape and device the mask gets.
---@return gpuport.Array? mask
---@return boolean is_regular Whether that was checked.
function Operator:constraints(b)
  local is_regular = check_solvable(self:_state())
  return self:_fixed(b), is_regular
end

---As `constraints`, but it refuses no operator.
---@param like gpuport.Array
---@return gpuport.Array?
function Operator:_fixed(like)
  local state = self:_state()
  local layout = state.layout
  if state.constrained and layout.total.fixed_count > 0 and layout:is_field(like) then
    return layout:wrap(layout:fixed(like.device):reshape(layout:own_rows(like).shape))
  end
end
