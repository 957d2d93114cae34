-- A form's expressions at the anchors of an immersed mesh's points: see continuation.lua. An input
-- whose name starts with @ has the values there of the point or of another input, and with @@ a
-- field's gradients.

local Quantity = require "gpuport.fem.quantity"
local continuation = require "gpuport.fem.cut.continuation"
local core = require "gpuport.core"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local inputs = require "gpuport.fem.form.inputs"

local anchored = {}

local function of_field(input, task)
  local layout = input.layout
  local quantity = Quantity.computed("a field", true, function(cells)
    local values <close> = Quantity.field_on(layout, input.field, cells, "gauss", task)
    local moved, rows = core.fem_at_anchors(cells, Quantity.anchors(cells, "gauss"), values), {}
    for k = 1, #moved do
      rows[k] = moved[k]
    end
    return table.unpack(rows)
  end)
  quantity.width = layout.components * (task == "values" and 1 or layout.dim)
  return { shape = { quantity.width }, quantity = quantity }
end

---An input and its twins, by name.
---@param name string
---@param input gpuport._Input
---@return gpuport._Inputs
function anchored.inputs(name, input)
  return {
    [name] = input,
    ["@" .. name] = input.field and of_field(input, "values")
      or input.quantity and { shape = input.shape, quantity = input.quantity:anchored() }
      or input,
    ["@@" .. name] = input.field and of_field(input, "gradients"),
  }
end

local function point(dim)
  local quantity = Quantity.computed("the anchor", true, function(cells, quadrature)
    local anchors = Quantity.anchors(cells, quadrature)
    return anchors[1], anchors[2], dim == 3 and anchors[3] or nil
  end)
  quantity.width = dim
  return { shape = { dim }, quantity = quantity }
end

local function twin_of(leaf, given)
  local input, axis = given[leaf.name], geometry.axis_of(leaf)
  if axis then
    return expression.leaf("input", "@x", axis)
  elseif not input or inputs.variation(input) ~= "point" or leaf.name:find "^@" then
    return leaf
  end
  return input.quantity and expression.leaf("input", "@" .. leaf.name, leaf.number)
end

local function with_twins(given, nodes, dim)
  local all = {}
  for _, node in ipairs(expression.walk(nodes)) do
    local name = node.name and node.name:match "^@+(.*)"
    if name and not all[node.name] then
      all[node.name] = name == "x" and point(dim) or anchored.inputs(name, given[name])[node.name]
    end
  end
  for name, input in pairs(given) do
    all[name] = input
  end
  return all
end

---A user's expressions, continued from the solid, and their inputs.
---@param roots gpuport._Node[]
---@param given gpuport._Inputs
---@param dim integer
---@return gpuport._Node[]
---@return gpuport._Inputs
function anchored.continue(roots, given, dim)
  local results = continuation.of(roots, function(leaf)
    local input = given[leaf.name]
    if not (input and input.field) then -- An unknown has no field yet, and gets no twin.
      return twin_of(leaf, given)
    end
    return leaf.axis == 0 and expression.leaf("input", "@" .. leaf.name, leaf.number)
      or expression.leaf("input", "@@" .. leaf.name, (leaf.number - 1) * dim + leaf.axis)
  end)
  return results, with_twins(given, results, dim)
end

---An expression at the anchors, but for its fields, and its inputs.
---@param root gpuport._Node
---@param given gpuport._Inputs
---@param dim integer
---@return gpuport._Node
---@return gpuport._Inputs
function anchored.value(root, given, dim)
  local result = expression.memoized(function(node, of)
    return node.op == "leaf" and twin_of(node, given) or expression.rebuilt(node, of)
  end)(root)
  return result, with_twins(given, { result }, dim)
end

return anchored
