-- The methods of an operator that deal with Dirichlet values.

local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---1 for each Dirichlet DoF on some faces. Raises if there is none.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param list any
---@return gpuport.Array
local function fixed_on(layout, device, list)
  local nodes = core.fem_nodes_on(layout.numbering, device, Layout.faces(layout.mesh, list))
  local fixed = layout:fixed(device)
    & (layout.components > 1 and nodes:reshape { #nodes, 1 } or nodes)
  local has_any = fixed:any()
  if not (layout.anywhere and layout.anywhere(has_any) or has_any) then
    check.fail("the space has no Dirichlet condition on the faces %s", check.describe(list))
  end
  return fixed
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
    return gp.where(layout:fixed(device), field_of(values), 0)
  end
  local field = layout:zeros(device)
  for _, key in ipairs(Quantity.sorted_keys(values)) do
    field = gp.where(fixed_on(layout, device, key), field_of(values[key]), field)
  end
  return field
end

Operator._fixed_on, Operator._boundary_field = fixed_on, boundary_field

---Changes a right-hand side so that the solution has the given Dirichlet values, and returns it.
---@param b gpuport.Array
---@param values gpuport.Quantity Or a field. Face tags that a table leaves out get zero.
---@return gpuport.Array b
function Operator:lift(b, values)
  local state = self:_state()
  local layout = state.layout
  if not state.constrained or layout.fixed_count == 0 then
    check.fail "the operator has no Dirichlet DoFs to give values to"
  end
  local load = layout:check_field(b, "the right-hand side")
  local given = boundary_field(layout, state.device, values):astype(state.dtype)
  if not gp.isfinite(given):all() then
    check.fail "a Dirichlet value is NaN or infinite"
  end
  local lifted = gp.where(layout:fixed(state.device), given, load - self:unconstrained()(given))
  return b:assign(lifted:reshape(b.shape))
end

---What Dirichlet faces must supply to hold a solution in place: the heat that enters through them,
---or their force on the body. It is a number for each component, and balances the source exactly.
---Where the faces meet other Dirichlet faces, it includes those within a cell of them.
---@param u gpuport.Array
---@param faces "all"|gpuport.Tags
---@param source? gpuport.Quantity The source in the cells, as `V:source` took it.
---@return number ...
function Operator:reaction(u, faces, source)
  local state = self:_state()
  local layout, device = state.layout, state.device
  local forces = self:unconstrained()(layout:check_field(u, "the field"):astype(state.dtype))
  if source ~= nil then
    forces = forces - Space._integrals(layout, device, source, nil, false)
  end
  forces = gp.where(fixed_on(layout, device, faces), forces, 0)
  return table.unpack(
    forces:reshape({ layout.nodes, layout.components }):sum({ axis = 1 }):totable()
  )
end

---For gp.cg: a mask of the Dirichlet DoFs with the shape of b, if there are any.
---@param b gpuport.Array
---@return gpuport.Array?
function Operator:_fixed_dofs(b)
  local state = self:_state()
  if state.constrained and state.layout.fixed_count > 0 and state.layout:is_field(b) then
    return state.layout:fixed(b.device):reshape(b.shape)
  end
end
