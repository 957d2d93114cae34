-- Continues users' formulas smoothly from an immersed solid to the points of cut cells outside it.
--
-- Such a point has an anchor in the solid: see src/mesh/cut/anchors.h. A formula takes the branches
-- that it takes there. An operation that would come near to a pole or leave its domain keeps the
-- value that it has there. So only what a formula is within the solid counts, and if that is smooth
-- the quadrature keeps its order.

local expression = require "gpuport.fem.form.expression"

local continuation = {}

local constant, operation, one = expression.constant, expression.operation, expression.one
local rebuilt = expression.rebuilt

local FACTOR = 8 -- By which the distance to a singularity may change.
local STEP = 4 -- By which an exponent may.

local function where(condition, a, b)
  return operation("where", condition, a, b)
end

local function less(a, b)
  return operation("lt", a, b)
end

---@alias (private) gpuport._Rewrite fun(node: gpuport._Node): gpuport._Node

---By operation, the continuation of a node. `out` gives those of others, and `at` their values at
---the anchor.
---@type table<string, fun(node: gpuport._Node, out: gpuport._Rewrite, at: gpuport._Rewrite): any>
local rules = {}

local function define(names, rule)
  for name in names:gmatch "%S+" do
    rules[name] = rule
  end
end

local function decision(node, _, at)
  return at(node)
end
define("lt le eq ne not and or xor shl shr sign floor ceil round trunc idiv", decision)

local function is_decision(node)
  return rules[node.op] == decision or node.op == "cast" and not node.value:find "^[fc]"
end

function rules.cast(node, out, at)
  return is_decision(node) and at(node) or rebuilt(node, out)
end

function rules.abs(node, out, at)
  return where(less(at(node[1]), expression.zero), -out(node[1]), out(node[1]))
end

function rules.copysign(node, out, at)
  return rules.abs(node, out, at) * operation("copysign", one, at(node[2]))
end

define("min max", function(node, out, at)
  return where(operation("eq", at(node), at(node[1])), out(node[1]), out(node[2]))
end)

function rules.mod(node, out, at)
  local a, b = node[1], node[2]
  return at(node) + (out(a) - at(a)) - operation("idiv", at(a), at(b)) * (out(b) - at(b))
end

define("exp exp2 expm1 sinh cosh tanh erf erfc atan asinh", function(node, out, at)
  local low, high = at(node[1]) - constant(STEP), at(node[1]) + constant(STEP)
  return operation(node.op, operation("min", operation("max", out(node[1]), low), high))
end)

---Gives `value` unless the node's distance from zero changes much, or that of one of its factors.
local function while_apart(node, value, otherwise, out, at)
  local function is_product(part)
    return part.op == "mul" or part.op == "neg"
  end
  local factors = expression.walk({ node }, function(part)
    return not is_product(part)
  end)
  for _, factor in ipairs(factors) do
    if not is_product(factor) and at(factor) ~= factor then
      local ratio = operation("div", out(factor), at(factor))
      local is_near =
        operation("and", less(constant(1 / FACTOR), ratio), less(ratio, constant(FACTOR)))
      value = where(is_near, value, otherwise)
    end
  end
  return value
end

---`vanishing` gives what is zero where the operations are singular, from their operands.
local function define_singular(names, vanishing)
  define(names, function(node, out, at)
    return while_apart(vanishing(node[1], node[2]), rebuilt(node, out), at(node), out, at)
  end)
end

local function squares(a, b)
  return a * a + b * b
end

define_singular("sqrt cbrt log log2 log10", function(a)
  return a
end)
define_singular("div", function(_, b)
  return b
end)
define_singular("log1p", function(a)
  return one + a
end)
define_singular("asin acos acosh atanh", function(a)
  return (one - a) * (one + a)
end)
define_singular("tan", function(a)
  return operation("cos", a)
end)
define_singular("hypot", squares)

function rules.pow(node, out, at)
  local base, power = out(node[1]), rebuilt(node, out)
  local growth = operation("abs", operation("log", operation("div", power, at(node))))
  local keeps_sign = less(expression.zero, base * at(node[1]))
  return where(operation("and", keeps_sign, less(growth, constant(STEP))), power, at(node))
end

-- It adds the turn from the anchor, and so passes over the jump at half a turn.
function rules.atan2(node, out, at)
  local y, x = node[1], node[2]
  local turn = operation("atan2", at(x) * out(y) - at(y) * out(x), at(x) * out(x) + at(y) * out(y))
  return while_apart(squares(x, y), at(node) + turn, at(node), out, at)
end

local is_complex = expression.memoized(function(node, of)
  local found = node.op == "complex"
  for _, operand in ipairs(node) do
    found = found or of(operand)
  end
  return found and node.op ~= "real" and node.op ~= "imag" and node.op ~= "abs"
end)

local function has_complex_operand(node)
  return node[1] and is_complex(node[1]) or node[2] and is_complex(node[2])
end

---@param roots gpuport._Node[]
---@param anchored fun(leaf: gpuport._Node): gpuport._Node? A leaf's value at the anchor, if known.
---@return gpuport._Node[]
function continuation.of(roots, anchored)
  local at = expression.memoized(function(node, of)
    for _, operand in ipairs(node) do
      if not of(operand) then
        return false
      end
    end
    return node.op ~= "leaf" and rebuilt(node, of) or anchored(node) or false
  end) --[[@as gpuport._Rewrite]]
  local out = expression.memoized(function(node, of)
    if at(node) == node then
      return node
    elseif node.op == "where" and at(node[1]) then
      return where(at(node[1]), of(node[2]), of(node[3]))
    end
    local rule = at(node) and not has_complex_operand(node) and rules[node.op] or rebuilt
    return rule(node, of, at)
  end)
  local results = {}
  for k, root in ipairs(roots) do
    results[k] = out(root)
  end
  return results
end

-- Expressions have only floats, which the operations on bits refuse.
local function with_integers(graph)
  for k, value in pairs(graph.value) do
    local is_small = math.type(value) and math.abs(value) < 2 ^ 16
    graph.value[k] = is_small and math.tointeger(value) or value
  end
  return graph
end

local function read_graph(graph)
  local leaves, places = {}, {}
  for k = 1, #graph.inputs + 3 do
    leaves[k] = expression.leaf("input", "", k)
    places[leaves[k]] = k
  end
  return expression.from_graph(graph, leaves), leaves, places
end

---Likewise for a function whose first three inputs are the point.
---@param graph gpuport._Graph
---@return gpuport._Graph? continued The anchor follows its other inputs. Nil if it needs none.
function continuation.of_graph(graph)
  local count, roots, leaves, places = #graph.inputs, read_graph(graph)
  local results = continuation.of(roots, function(leaf)
    return leaf.number <= 3 and leaves[count + leaf.number] or leaf
  end)
  for k, root in ipairs(roots) do
    if results[k] ~= root then
      return with_integers(expression.to_graph(results, places))
    end
  end
end

local function branch_of(node)
  local op, a, b = node.op, node[1], node[2]
  return is_decision(node) and node
    or (op == "min" or op == "max") and less(a, b)
    or op == "abs" and not is_complex(a) and less(a, expression.zero)
    or op == "copysign" and less(a * b, expression.zero)
    or op == "mod" and operation("idiv", a, b)
    or op == "where" and operation("ne", a, expression.zero)
end

---A function with one value for each choice of another's branches. Nil if that has none.
---@param graph gpuport._Graph
---@return gpuport._Graph?
function continuation.branches(graph)
  local roots, _, places = read_graph(graph)
  local sum = expression.zero
  for k, node in ipairs(expression.walk(roots)) do
    local branch = branch_of(node)
    if branch then
      local is_finite = less(operation("abs", branch * constant(0.5)), constant(math.huge))
      sum = sum + where(is_finite, branch * constant(math.sin(k)), expression.zero)
    end
  end
  return sum ~= expression.zero and with_integers(expression.to_graph({ sum }, places)) or nil
end

return continuation
