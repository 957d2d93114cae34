-- Expressions of a form's values at a point. Equal ones are the same node, and zeros and ones drop
-- out, so a derivative has only the terms that it needs.

local append = require "gpuport.tracing.append"

local expression = {}

---@class (private) gpuport._Node
---@field id integer
---@field op string As in a graph, or "leaf".
---@field value any A constant's number, or a cast's dtype.
---@field kind? "input"|"geometry"|"direction" This and the rest are a leaf's.
---@field name? string An input's.
---@field number? integer Its component, or the place among a set-up tape's inputs.
---@field axis? integer Of a derivative; 0 for a value.
---@field [integer] gpuport._Node The operands.
---@operator add(gpuport._Node): gpuport._Node
---@operator sub(gpuport._Node): gpuport._Node
---@operator mul(gpuport._Node): gpuport._Node
---@operator unm: gpuport._Node
local Node = {}

local known, count = setmetatable({}, { __mode = "v" }), 0

local function intern(key, node)
  local found = known[key]
  if not found then
    count = count + 1
    node.id, known[key], found = count, setmetatable(node, Node), node
  end
  return found
end

---@param value number|boolean
---@return gpuport._Node
function expression.constant(value)
  value = type(value) == "boolean" and (value and 1.0 or 0.0) or value + 0.0
  return intern(("%a"):format(value), { op = "constant", value = value })
end

local zero, one = expression.constant(0), expression.constant(1)
expression.zero, expression.one = zero, one

---@param kind "input"|"geometry"|"direction"
---@param name string
---@param number integer
---@param axis? integer
---@return gpuport._Node
function expression.leaf(kind, name, number, axis)
  local leaf = { op = "leaf", kind = kind, name = name, number = number, axis = axis or 0 }
  return intern(("%s %d %d %s"):format(kind, number, leaf.axis, name), leaf)
end

local simplified = {}

---@param op string
---@param a gpuport._Node
---@param b? gpuport._Node
---@param c? gpuport._Node
---@param value? any
---@return gpuport._Node
function expression.operation(op, a, b, c, value)
  local simpler = simplified[op] and simplified[op](a, b, c)
  if simpler then
    return simpler
  end
  local key = ("%s %d %d %d %s"):format(op, a.id, b and b.id or 0, c and c.id or 0, value)
  return intern(key, { a, b, c, op = op, value = value })
end

---The same operation on other operands.
---@param node gpuport._Node
---@param of fun(operand: gpuport._Node): gpuport._Node
---@return gpuport._Node
function expression.rebuilt(node, of)
  local a, b, c = node[1], node[2], node[3]
  return a and expression.operation(node.op, of(a), b and of(b), c and of(c), node.value) or node
end

for _, op in ipairs { "add", "sub", "mul" } do
  Node["__" .. op] = function(a, b)
    return expression.operation(op, a, b)
  end
end

function Node.__unm(a)
  return expression.operation("neg", a)
end

---Over the length of the first.
---@param a gpuport._Node[]
---@param b gpuport._Node[]
---@return gpuport._Node
function expression.dot(a, b)
  local sum = zero
  for k, entry in ipairs(a) do
    sum = sum + entry * b[k]
  end
  return sum
end

local function are_constants(a, b)
  return a.op == "constant" and b.op == "constant"
end

function simplified.add(a, b)
  return a == zero and b
    or b == zero and a
    or b.op == "neg" and a - b[1]
    or a.op == "neg" and b - a[1]
    or are_constants(a, b) and expression.constant(a.value + b.value)
end

function simplified.sub(a, b)
  return b == zero and a
    or a == zero and -b
    or b.op == "neg" and a + b[1]
    or are_constants(a, b) and expression.constant(a.value - b.value)
end

function simplified.neg(a)
  return a.op == "neg" and a[1] or a.op == "constant" and expression.constant(0 - a.value)
end

function simplified.mul(a, b)
  return (a == zero or b == zero) and zero
    or a == one and b
    or b == one and a
    or a.op == "neg" and -(a[1] * b)
    or b.op == "neg" and -(a * b[1])
end

function simplified.div(a, b)
  return a == zero and zero or b == one and a
end

function simplified.where(condition, a, b)
  return a == b and a or condition.op == "constant" and (condition.value ~= 0 and a or b)
end

-- Products show a polynomial for what it is.
function simplified.pow(a, b)
  local power = b.op == "constant" and b.value
  if power == 0.5 then
    return expression.operation("sqrt", a)
  elseif power and power % 1 == 0 and math.abs(power) <= 8 then
    local product = one
    for _ = 1, math.abs(power) do
      product = product * a
    end
    return power < 0 and expression.operation("div", one, product) or product
  end
end

---All the nodes that some depend on, themselves included, each after its operands.
---@param roots gpuport._Node[]
---@param is_leaf? fun(node: gpuport._Node): any Where to stop early.
---@return gpuport._Node[]
function expression.walk(roots, is_leaf)
  local order, seen = {}, {}
  local function visit(node)
    if not seen[node] then
      seen[node] = true
      for k = 1, is_leaf and is_leaf(node) and 0 or #node do
        visit(node[k])
      end
      order[#order + 1] = node
    end
  end
  for _, root in ipairs(roots) do
    visit(root)
  end
  return order
end

---A function of nodes that remembers its results. `rule` gets a node and that function.
---@generic T
---@param rule fun(node: gpuport._Node, of: fun(node: gpuport._Node): T): T
---@return fun(node: gpuport._Node): T
function expression.memoized(rule)
  local results = setmetatable({}, { __mode = "k" })
  local function of(node)
    if results[node] == nil then
      results[node] = rule(node, of)
    end
    return results[node]
  end
  return of
end

---@param graph gpuport._Graph
---@param inputs gpuport._Node[] What its inputs stand for.
---@return gpuport._Node[] outputs
function expression.from_graph(graph, inputs)
  local nodes, outputs = {}, {}
  for k, op in ipairs(graph.op) do
    local value = graph.value[k]
    nodes[k] = op == "input" and inputs[value]
      or op == "constant" and expression.constant(value)
      or expression.operation(op, nodes[graph.a[k]], nodes[graph.b[k]], nodes[graph.c[k]], value)
  end
  for k, node in ipairs(graph.outputs) do
    outputs[k] = nodes[node]
  end
  return outputs
end

---@param outputs gpuport._Node[]
---@param places table<gpuport._Node, integer> The nodes that become inputs.
---@return gpuport._Graph
function expression.to_graph(outputs, places)
  local graph, numbers = { op = {}, a = {}, b = {}, c = {}, value = {}, outputs = {} }, {}
  local order = expression.walk(outputs, function(node)
    return places[node]
  end)
  for _, node in ipairs(order) do
    numbers[node] = places[node] and append(graph, "input", nil, nil, nil, places[node])
      or append(graph, node.op, numbers[node[1]], numbers[node[2]], numbers[node[3]], node.value)
  end
  for k, node in ipairs(outputs) do
    graph.outputs[k] = numbers[node]
  end
  return graph
end

return expression
