-- A form's expressions at the anchors of an immersed mesh's points: see continuation.lua. An input
-- whose name starts with @ has the values there of the point, or of another input.

local Quantity = require "gpuport.fem.quantity"
local continuation = require "gpuport.fem.cut.continuation"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local inputs = require "gpuport.fem.form.inputs"

local anchored = {}

---@param input gpuport._Input
---@return gpuport._Input
function anchored.input(input)
  return input.quantity and { shape = input.shape, quantity = input.quantity:anchored() } or input
end

local function point(dim)
  local quantity = Quantity.computed("the anchor", true, function(cells, quadrature)
    local anchors = Quantity.anchors(cells, quadrature)
    return anchors[1], anchors[2], dim == 3 and anchors[3] or nil
  end)
  quantity.width = dim
  return { shape = { dim }, quantity = quantity }
end

-- Fields aren't known at the anchors.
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
    local name = node.name and node.name:match "^@(.*)"
    if name and not all[node.name] then
      all[node.name] = name == "x" and point(dim) or anchored.input(given[name])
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
    return twin_of(leaf, given)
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
