-- Turns a user's formula into a graph, by calling it with values that record what is done to them.
-- C takes the graph with gp_lua_push_graph (src/bindings/formula/graph.h).

local append = require "gpuport.tracing.append"
local captures = require "gpuport.tracing.captures"
local check = require "gpuport.check"
local check_samples = require "gpuport.tracing.samples"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local grids = require "gpuport.tracing.grids"
local metamethods = require "gpuport.formula.metamethods"
local numbers = require "gpuport.tracing.numbers"
local watch = require "gpuport.tracing.watch"

local tracing = {}

local MAX_TRACED_TWICE = 200000 -- Nodes. For more, a sample alone shows a formula that changes.

---A flat list of nodes, each after its operands, held as one list for each property.
---@class gpuport._Graph
---@field op string[] "input", "constant", or a name from src/tape/compile/graph.c, such as "add".
---@field a integer[] The node of the first operand, where there is one.
---@field b integer[]
---@field c integer[]
---@field value any[] A constant's number or boolean, an input's place in `inputs`, a cast's dtype.
---@field inputs any[] The key of each input, in the order in which they were first asked for.
---@field outputs integer[] The node of each result.
---@field taken_as_true? integer[] The input nodes that `if`, `and`, `or` or `not` has tested.
---@field grids? table[] Each use of a grid, as {argument, axes, is_periodic, deposits}.
---@field deposited? integer[] While it is recorded, the outputs that will follow the results.
---@field abilities? gpuport._Abilities
---@field captures? gpuport._Captures

-- Lua's own messages use this name: "number expected, got ...".
---@type table<string, any>
local Traced = { __name = "traced value (which needs gp's functions, not math's)" }

local is_recording = setmetatable({}, { __mode = "k" }) -- By graph.

---What a family lets its formulas do, besides arithmetic.
---@class gpuport._Abilities
---@field noise? fun(input: function, kind: "normal"|"uniform", number: integer): any Gives the
---value of the run's `number`th use of gp.noise: an input, with a key of the family's choice.
---@field call? fun(graph: gpuport._Graph, node: integer, ...: any): integer Gives the node that a
---call of any traced value stands for.
---@field grids? boolean Whether an argument may be a grid.

local running = {} -- Its `draw` serves gp.noise in the innermost run.

-- Lets the user's function use gp.noise, or doesn't, until the result is closed.
local function begin_run(abilities, input)
  local outer, count = running.draw, 0
  running.draw = abilities.noise
    and function(kind)
      count = count + 1
      return abilities.noise(input, kind, count)
    end
  return setmetatable({}, {
    __close = function()
      running.draw = outer
    end,
  })
end

---The value of one use of gp.noise.
---@param kind "normal"|"uniform"
---@return any
function tracing.noise(kind)
  if not running.draw then
    check.fail(
      "gp.noise.%s works only inside gp.fuse and gp.stencil; gp.%s makes an array",
      kind,
      kind == "normal" and kind or "random"
    )
  end
  return running.draw(kind)
end

local function traced(graph, node)
  return setmetatable({ _graph = graph, _node = node }, Traced)
end

local function is_traced(value)
  return getmetatable(value) == Traced
end

local function node_of(graph, value, what)
  if is_traced(value) then
    if value._graph ~= graph or not is_recording[graph] then
      check.fail "a traced value was used outside the formula that it belongs to"
    end
    return rawget(value, "_node") or value._bare()._node
  elseif type(value) == "number" or type(value) == "boolean" then
    return append(graph, "constant", nil, nil, nil, value)
  elseif check.is(value, "Complex") then
    local re = append(graph, "constant", nil, nil, nil, value.re)
    return append(graph, "complex", re, append(graph, "constant", nil, nil, nil, value.im))
  elseif check.is(value, "Array") then
    check.fail "a formula can't capture an array; pass it as an argument"
  end
  check.expected(value, what, "a number or a traced value")
end

---@param value any A traced value.
---@return integer node In its graph.
function tracing.node_of(value)
  return node_of(value._graph, value)
end

-- While branches are checked, a callable argument that is also used bare stands for a number.
local function plain(value)
  if is_traced(value) then
    return value._bare()
  end
  return value
end

local function graph_of(value)
  return is_traced(value) and value._graph
end

local function is_other_table(value)
  return type(value) == "table" and getmetatable(value) ~= Traced
end

-- Packs a formula's results. A vector or a matrix gives one for each entry.
local function pack_results(...)
  local given, results = table.pack(...), { n = 0 }
  for k = 1, given.n do
    local flatten = dispatch.find("entries", given[k])
    local entries = flatten and flatten(given[k]) or { given[k] }
    local count = math.max(#entries, 1)
    table.move(entries, 1, count, results.n + 1, results)
    results.n = results.n + count
  end
  return results
end

---Records an operation. At least one operand is a table, which must be a traced value.
---@param op string
---@param arity integer
---@param a any
---@param b? any
---@param c? any
---@param value? any The node's value: a cast's dtype.
---@return any
function tracing.record(op, arity, a, b, c, value)
  if arity > 1 and (is_other_table(b) or arity > 2 and is_other_table(c)) then
    local handler = dispatch.find("tensor_operation", b, c)
    if handler then
      return handler(op, arity, a, b, c)
    end
  end
  local graph = graph_of(a) or graph_of(b) or graph_of(c)
  if not graph then
    return numbers.operations[op](plain(a), value or plain(b), plain(c))
  end
  a = node_of(graph, a, "each operand")
  b = arity > 1 and node_of(graph, b, "each operand") or nil
  c = arity > 2 and node_of(graph, c, "each operand") or nil
  return traced(graph, append(graph, op, a, b, c, value))
end

-- A formula that is called inside another is traced again, as a part of that one.
local function call_formula(formula, ...)
  local body = core.formula_body(formula)
  if not body then
    check.fail "each argument of a gradient must be an array or a number, got a traced value"
  end
  local results = pack_results(body(...))
  return table.unpack(results, 1, results.n)
end

Traced.__gpuport = { operation = tracing.record, judge = watch.judge, call = call_formula }

for op, metamethod in pairs(metamethods) do
  local arity = (op == "neg" or op == "not") and 1 or 2
  Traced[metamethod] = function(a, b)
    return tracing.record(op, arity, a, b)
  end
end

local function refuse_comparison()
  check.fail(
    "Lua can't trace <, <=, >, >= or ==; use gp.where with gp.lt, gp.le, gp.gt, gp.ge or gp.eq"
  )
end
Traced.__lt, Traced.__le = refuse_comparison, refuse_comparison

function Traced.__eq(a, b)
  return is_traced(a) and is_traced(b) and refuse_comparison() or false
end

local methods = {}

for _, op in ipairs { "real", "imag", "conj" } do
  methods[op] = function(z)
    return tracing.record(op, 1, z)
  end
end

---@param grid any
---@return gpuport._Recorder
local function recorder_for(grid)
  local graph = graph_of(grid) --[[@as gpuport._Graph]]
  local node = graph and graph.grids and node_of(graph, grid, "the grid")
  if not node or graph.op[node] ~= "input" then
    check.fail "a grid must be one of the arguments of a function given to gp.fuse"
  end
  return {
    graph = graph,
    argument = graph.value[node],
    node_of = function(value, what)
      return node_of(graph, value, what)
    end,
  }
end

function methods.interpolate(grid, point, options)
  local recorder = recorder_for(grid)
  return traced(recorder.graph, grids.interpolate(recorder, point, options))
end

function methods.deposit(grid, point, weight, options)
  grids.deposit(recorder_for(grid), point, weight, options)
end

function Traced.__index(_, key)
  return methods[key]
    or check.fail(
      "a traced value stands for one number, so it has no %s; use functions such as gp.astype",
      check.describe(key)
    )
end

function Traced.__call(value, ...)
  local call, graph = rawget(value, "_call"), value._graph
  if not call and graph.abilities.call then
    return traced(graph, graph.abilities.call(graph, node_of(graph, value), ...))
  elseif not call then
    check.fail "a traced value stands for one number, so it can't be called"
  end
  return call(...)
end

function Traced.__tostring()
  return "a traced value"
end

-- An argument that can be called, or used as the value that `bare` gives.
local function callable(graph, call, bare)
  return setmetatable({ _graph = graph, _call = call, _bare = bare }, Traced)
end

local function record_run(run, places, was_called, abilities)
  local graph = { op = {}, a = {}, b = {}, c = {}, value = {}, inputs = {}, outputs = {} }
  graph.taken_as_true, graph.abilities = {}, abilities
  graph.grids, graph.deposited = abilities.grids and {} or nil, {}
  local leaves = {}
  local function input(key, call)
    if call then
      local function noted_call(...)
        was_called[key] = true
        return call(...)
      end
      return callable(graph, noted_call, function()
        return input(key)
      end)
    end
    if not places[key] then
      table.insert(graph.inputs, key)
      places[key] = #graph.inputs
      leaves[key] = traced(graph, append(graph, "input", nil, nil, nil, places[key]))
    end
    return leaves[key]
  end

  is_recording[graph] = true
  local _ <close> = begin_run(abilities, input)
  local results = pack_results(run(input))
  if results.n == 0 and #graph.deposited == 0 then
    check.fail "the formula returns nothing"
  end
  for k = 1, results.n do
    graph.outputs[k] = node_of(graph, results[k], "each result of a formula")
  end
  is_recording[graph] = nil
  grids.finish(graph)
  return graph
end

local function watched_run(run, places, was_called, abilities)
  local reads = {}
  local _ <close> = watch.start(reads)
  return record_run(run, places, was_called, abilities), reads
end

local function are_same(first, second)
  for _, name in ipairs { "op", "a", "b", "c", "value", "inputs", "outputs" } do
    local ours, theirs = first[name], second[name]
    for i = 1, math.max(#first.op, #second.op, #first.outputs, #second.outputs) do
      if ours[i] ~= theirs[i] and (ours[i] == ours[i] or theirs[i] == theirs[i]) then
        return false
      end
    end
  end
  return true
end

local function run_on_numbers(run, places, was_called, abilities, values)
  local function input(key, call)
    local value = values[places[key]] or 0.0 -- A branch may ask for inputs that the trace didn't.
    if call and was_called[key] then
      return callable(false, call, function()
        return value
      end)
    end
    return value
  end
  local _ <close> = begin_run(abilities, input)
  local results = pack_results(run(input))
  for k = 1, results.n do
    results[k] = plain(results[k])
  end
  return results
end

---Traces a formula with a family's own kinds of argument, and raises if it branches on them.
---
---`run(input)` calls the user's function and returns its results. `input(key)` gives the value
---that the key names: any Lua value that means something to the family, such as "x" or "u(1,0)".
---It may be asked for at any time during the run. `input(key, call)` can be called as well, which
---gives `call(...)`, and becomes one of the graph's inputs only if it is also used bare.
---
---`run` is called twice, and then with an `input` that gives plain numbers, so it must have no
---other effects.
---@param run fun(input: fun(key: any, call?: function): any): ...
---@param body? function The user's function, if `run` doesn't capture it.
---@param abilities? gpuport._Abilities
---@return gpuport._Graph
function tracing.trace(run, body, abilities)
  abilities = abilities or {}
  local places, was_called = {}, {}
  local graph, reads = watched_run(run, places, was_called, abilities)
  local reads_again = reads
  if #graph.op <= MAX_TRACED_TWICE then
    local again
    again, reads_again = watched_run(run, {}, {}, abilities)
    if not are_same(graph, again) then
      check.fail(
        "the formula changes from run to run; it must have no side effects, "
          .. "and random numbers must come from gp.noise or come in as arguments"
      )
    end
  end
  check_samples(graph, function(values)
    return run_on_numbers(run, places, was_called, abilities, values)
  end)
  graph.captures = captures.of(reads, reads_again, body or run)
  return graph
end

local function with_inputs(body, count)
  return function(input)
    local arguments = {}
    for k = 1, count do
      arguments[k] = input(k)
    end
    return body(table.unpack(arguments))
  end
end

---Traces a function of `count` numbers, which become inputs 1 to `count`.
---@param body function
---@param count integer
---@param abilities? gpuport._Abilities
---@return gpuport._Graph
function tracing.trace_function(body, count, abilities)
  return tracing.trace(with_inputs(body, count), body, abilities)
end

---Whether `trace_function` would give a graph again. It takes a fraction of that one's time.
---@param graph gpuport._Graph
---@param body function
---@return boolean
function tracing.still_gives(graph, body)
  local read = graph.captures --[[@as gpuport._Captures]]
  return pcall(read.check, read)
    and are_same(graph, record_run(with_inputs(body, #graph.inputs), {}, {}, graph.abilities))
end

---As `trace_function`, for one of gpuport's own, which needs no checks.
---@param body function
---@param count integer
---@return gpuport._Graph
function tracing.trace_own_function(body, count)
  return record_run(with_inputs(body, count), {}, {}, { grids = true })
end

return tracing
