-- gp.fuse, and the methods of formulas that are written in Lua.

local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local random = require "gpuport.array.random"
local reduce = require "gpuport.formula.reductions"
local tracing = require "gpuport.tracing"

local MAX_ARGUMENTS = 128
local PRINTED_LINES = 20

---@class gpuport.Formula
local Formula = core.classes.Formula.methods

---@alias gpuport.FormulaReduction fun(self: gpuport.Formula, ...: any): any

---@param name string
---@return gpuport.FormulaReduction
local function reduction(name)
  return function(self, ...)
    if not check.is(self, "Formula") then
      check.expected(self, "the method's object (call it with a colon)", "a formula")
    end
    return reduce(self, name, ...)
  end
end

---`f(...):sum(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.sum = reduction "sum"

---`f(...):prod(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.prod = reduction "prod"

---`f(...):mean(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.mean = reduction "mean"

---`f(...):min(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.min = reduction "min"

---`f(...):max(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.max = reduction "max"

---`f(...):argmin(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.argmin = reduction "argmin"

---`f(...):argmax(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.argmax = reduction "argmax"

---`f(...):any(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.any = reduction "any"

---`f(...):all(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.all = reduction "all"

---`f(...):count(options)` with no temporary. The options, if any, follow the arguments.
---@type gpuport.FormulaReduction
Formula.count = reduction "count"

---A formula that gives this one's results, and then the derivatives of each by the chosen
---arguments. They are exact, by forward-mode differentiation.
---@param options? {by?: integer|integer[]} The arguments' numbers; by default all.
---@return gpuport.Formula
function Formula:gradient(options)
  local by = check.options(options, { "by" }).by
  if by == nil then
    by = {}
    for k = 1, check.is(self, "Formula") and self.arguments or 0 do
      by[k] = k
    end
  end
  return core.differentiate(self, table.unpack(type(by) == "table" and by or { by }))
end

---Where a rank's part lies in a distributed array, while a formula runs on it: the row-major
---place of its first element, and the whole array's strides.
---@type {origin?: integer, strides?: integer[]}
Formula._part = {}

---@param count integer
---@return integer seed
---@return integer first_stream
---@return integer? origin
---@return integer[]? strides
function Formula._take_noise(count)
  local seed, stream = random._take_streams(count)
  return seed, stream, Formula._part.origin, Formula._part.strides
end

local function counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

function core.classes.Formula.meta.__tostring(formula)
  if formula.freed then
    return "a freed formula"
  end
  local lines = {
    ("formula of %s with %s"):format(
      counted(formula.arguments, "argument"),
      counted(formula.results, "result")
    ),
  }
  local suits_floats, listing = pcall(formula.listing, formula)
  for line in (suits_floats and listing or ""):gmatch "[^\n]+" do
    table.insert(lines, "  " .. (#lines <= PRINTED_LINES and line or "..."))
    if #lines > PRINTED_LINES + 1 then
      break
    end
  end
  return table.concat(lines, "\n")
end

---@type gpuport._Abilities
local abilities = {
  grids = true,
  noise = function(input, kind, number)
    return input(kind .. number)
  end,
}

-- To the tracer, random numbers are inputs. The core has leaves of their own for them.
local function make_noise_leaves(graph, count)
  for node = 1, #graph.inputs > count and #graph.op or 0 do
    if graph.op[node] == "input" and graph.value[node] > count then
      graph.op[node], graph.value[node] = graph.inputs[graph.value[node]]:match "%a+", nil
    end
  end
end

---@param body function
---@param options? {arguments?: integer}
---@return gpuport.Formula
return function(body, options)
  local named, takes_more = built_in.parameters(check.type(body, "function", "the formula"))
  local count = check.options(options, { "arguments" }).arguments
  if count == nil and takes_more then
    check.fail "the function takes any number of arguments; say how many, as in {arguments = 2}"
  end
  count = check.integer(count or named, "the number of arguments", 0, MAX_ARGUMENTS)
  local graph = tracing.trace_function(body, count, abilities)
  make_noise_leaves(graph, count)
  local captures = graph.captures --[[@as table]]
  local source = { body = body, check = captures.check, without_body = captures }
  return core.formula(graph, count, table.move(captures, 1, #captures, 1, source))
end
