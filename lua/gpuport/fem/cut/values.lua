-- Dirichlet values on an immersed surface.

local Layout = require "gpuport.fem.layout"
local Packing = require "gpuport.fem.form.packing"
local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local check = require "gpuport.check"
local gp = require "gpuport"
local inputs = require "gpuport.fem.form.inputs"
local nitsche = require "gpuport.fem.cut.nitsche"
local object = require "gpuport.object"
local operators = require "gpuport.fem.cut.operators"
local overlaps = require "gpuport.mesh.overlaps"

local values = {}

---A value on faces that are all or part of a support's.
---@class (private) gpuport._BoundaryValue: gpuport._Support
---@field support gpuport._Support
---@field value gpuport._Input
---@field share? number Of the value that counts. By default all.

local function read_value(layout, value)
  if layout:is_field(value) then
    return inputs.of_field(layout, layout:check_field(value, "the Dirichlet values"):clone())
  end
  local quantity = Quantity.uniform(value, layout.components, "a Dirichlet value")
  return quantity.constant and { shape = { layout.shape[2] }, numbers = quantity.constant }
    or { shape = { layout.shape[2] }, quantity = quantity }
end

---The parts of the supports on some faces. Raises if there are none.
---@param layout gpuport._Layout
---@param list any
---@return gpuport._BoundaryValue[]
local function parts_on(layout, list)
  local faces, parts = Layout.faces(layout.mesh, list), {}
  for _, support in ipairs(nitsche.supports(layout)) do
    local meets, is_within = overlaps.compare(layout.mesh, faces, support.faces)
    if
      meets
      and not is_within
      and not select(2, overlaps.compare(layout.mesh, support.faces, faces))
    then
      check.fail("the faces %s are only partly Dirichlet ones; tag that part", check.describe(list))
    end
    parts[#parts + 1] = meets
        and {
          faces = is_within and faces or support.faces,
          components = support.components,
          support = support,
        }
      or nil
  end
  if #parts == 0 then
    check.fail("the space has no Dirichlet condition on the faces %s", check.describe(list))
  end
  return parts
end

---@param layout gpuport._Layout
---@param given any As `A:lift` takes them.
---@return gpuport._BoundaryValue[]
function values.read(layout, given)
  local by_tag = Quantity.is_by_tag(given, layout.components) and given or { all = given }
  local list = {}
  local keys = Space._separate_faces(layout.mesh, by_tag, "the table of Dirichlet values")
  for _, key in ipairs(keys) do
    for _, part in ipairs(parts_on(layout, key)) do
      part.value = read_value(layout, by_tag[key])
      table.insert(list, part)
    end
  end
  return list
end

---Those of each of a form's fields, on an immersed mesh.
---@param state gpuport._FormState
---@param given any The option.
---@return table<string, gpuport._BoundaryValue[]>
function values.of_form(state, given)
  local by_name = {}
  for name, own in object.in_order(Packing.new(state):by_name(given, "values")) do
    by_name[name] = values.read(state.spaces[name], own)
  end
  return by_name
end

---The values that lie a share of the way from those of some fields to a form's.
---@param state gpuport._FormState
---@param from table<string, gpuport.Array>
---@param to table<string, gpuport._BoundaryValue[]>
---@param share number
---@return table<string, gpuport._BoundaryValue[]>
function values.between(state, from, to, share)
  local by_name = {}
  for name, layout in object.in_order(state.spaces) do
    by_name[name] = share < 1 and #layout.conditions > 0 and values.read(layout, from[name]) or {}
    for _, part in ipairs(by_name[name]) do
      part.share = 1 - share
    end
    for _, part in ipairs(to[name] or {}) do
      table.insert(by_name[name], setmetatable({ share = share }, { __index = part }))
    end
  end
  return by_name
end

---This process's rows of what some values add to a right-hand side.
---@param state gpuport._OperatorState
---@param given any
---@return gpuport.Array
function values.load(state, given)
  local layout = state.layout
  local sums, parts = layout:zeros(state.device), values.read(layout, given)
  if #operators.with_gradients(state.terms) == 0 then
    check.fail "on an immersed mesh only an operator with derivatives can take Dirichlet values"
  end
  for _, term in ipairs(operators.with_gradients(state.terms)) do
    local block, inputs_of_term = nitsche.block_of(term, layout)
    for _, part in ipairs(parts) do
      local penalty = operators.penalty(state, { term }, part.support.faces)
      nitsche.add_residual(sums, block, inputs_of_term, penalty, part, -term.factor, part.value)
    end
  end
  if not gp.isfinite(layout:wrap(layout:add_up(sums))):all() then
    check.fail "a Dirichlet value is NaN or infinite, on the surface or within a cell of it"
  end
  return sums
end

return values
