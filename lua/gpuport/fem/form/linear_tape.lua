-- Splits a Jacobian's action at a point in two: factors that depend on the state, which are stored,
-- and a linear tape that multiplies a direction by them.

local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local identity = require "gpuport.fem.form.identity"
local inputs = require "gpuport.fem.form.inputs"

local linear_tape = {}

local CONSTANT, CELL, POINT, LINEAR = 0, 1, 2, 3 -- Where a node varies.
local OPERATIONS_PER_LOAD = 6 -- What a factor from memory costs.

local is_cheap = { add = true, sub = true, mul = true, neg = true }

local function levels(given, is_affine)
  return expression.memoized(function(node, of)
    if node == geometry.weight or node.kind == "direction" then
      return LINEAR
    elseif node.kind == "geometry" then
      return is_affine and not geometry.axis_of(node) and CELL or POINT
    elseif node.kind == "input" then
      return inputs.variation(given[node.name]) == "point" and POINT or CELL
    end
    local level = CONSTANT
    for _, operand in ipairs(node) do
      level = math.max(level, of(operand))
    end
    return level
  end)
end

---Of the nodes of a point's state that the linear ones use, those that can't be had cheaply from
---the ones before.
local function choose_stored(outputs, level_of)
  local order, is_used = expression.walk(outputs), {}
  for _, node in ipairs(order) do
    for _, operand in ipairs(level_of(node) == LINEAR and node or {}) do
      is_used[operand] = true
    end
  end
  local stored, costs = {}, {}
  for _, node in ipairs(order) do
    local cost = 0
    if level_of(node) == POINT then
      cost = is_cheap[node.op] and 1 + costs[node[1]] + (costs[node[2]] or 0) or math.huge
    end
    stored[node] = is_used[node] and cost > OPERATIONS_PER_LOAD or level_of(node) == CELL
    costs[node] = is_used[node] and 0 or cost
  end
  return stored
end

---@class (private) gpuport._Split
---@field outputs gpuport._Node[]
---@field factors gpuport._Node[] Those of the cell come first.
---@field cell_factors integer
---@field cost number

local function split(outputs, level_of, points)
  local stored = choose_stored(outputs, level_of)
  local of_cell, of_point, cost = {}, {}, 0
  local function is_stored(node)
    return stored[node]
  end
  for _, node in ipairs(expression.walk(outputs, is_stored)) do
    if stored[node] then
      table.insert(level_of(node) == CELL and of_cell or of_point, node)
    elseif #node > 0 and level_of(node) > CONSTANT then
      cost = cost + 1
    end
  end
  cost = cost + OPERATIONS_PER_LOAD * (#of_point + #of_cell / points)
  local count = #of_cell
  table.move(of_point, 1, #of_point, count + 1, of_cell)
  return { outputs = outputs, factors = of_cell, cell_factors = count, cost = cost }
end

---The product of a matrix and the direction. Equal entries, as in a symmetric one, are stored once.
local function matrix_product(columns, directions)
  local outputs, entries = {}, { [0] = expression.zero }
  for row = 1, #columns[1] do
    local sum = expression.zero
    for k, column in ipairs(columns) do
      local print = identity.fingerprint(column[row])
      entries[print] = entries[print] or column[row]
      sum = sum + entries[print] * directions[k]
    end
    outputs[row] = geometry.weight * sum
  end
  return outputs
end

---Takes the cheaper of two ways: the derivative as the chain rule gives it, or its matrix.
---@param block gpuport._JacobianBlock
---@param given gpuport._Inputs
---@param points integer In a cell.
---@param is_affine boolean
---@return gpuport._Split
function linear_tape.split(block, given, points, is_affine)
  local level_of = levels(given, is_affine)
  local by_matrix = split(matrix_product(block:columns(), block.directions), level_of, points)
  local by_chain = block.is_principal and by_matrix or split(block:tangent(), level_of, points)
  return by_matrix.cost <= by_chain.cost and by_matrix or by_chain
end

---@param chosen gpuport._Split
---@param directions gpuport._Node[]
---@return gpuport._Graph
---@return integer input_count
function linear_tape.graph(chosen, directions)
  local places = { [geometry.weight] = #directions + 1 }
  for k, direction in ipairs(directions) do
    places[direction] = k
  end
  for k, factor in ipairs(chosen.factors) do
    places[factor] = #directions + 1 + k
  end
  return expression.to_graph(chosen.outputs, places), #directions + 1 + #chosen.factors
end

return linear_tape
