-- The small formulas behind the operators and methods of arrays, each made on first use.

local core = require "gpuport.core"
local devices = require "gpuport.device"

local built_in = {}

local cache = {}
devices.on_finalize(function()
  cache = {}
end)

---How many arguments gpuport's elementwise functions take where they stand for a user's function.
---@type table<function, integer>
built_in.argument_counts = {}

---How many parameters a function names, and whether it takes more.
---@param body function
---@return integer
---@return boolean
function built_in.parameters(body)
  if built_in.argument_counts[body] then
    return built_in.argument_counts[body], false
  end
  return core.parameters(body)
end

---A function that ignores the arguments which it doesn't need, as a user's does.
---@param body function
---@return function
function built_in.ignoring_surplus(body)
  local count = built_in.argument_counts[body]
  return not count and body or function(...)
    return body(table.unpack({ ... }, 1, count))
  end
end

---The formula of one operation, built with no tracer.
---@param op string
---@param arity integer
---@param dtype? string For a cast.
---@return gpuport.Formula
function built_in.operation(op, arity, dtype)
  local key = dtype or op
  if not cache[key] then
    local graph = { op = {}, a = {}, b = {}, c = {}, value = {}, outputs = { arity + 1 } }
    for k = 1, arity do
      graph.op[k], graph.value[k] = "input", k
    end
    local node = arity + 1
    graph.op[node], graph.value[node] = op, dtype
    graph.a[node], graph.b[node], graph.c[node] = 1, 2, 3
    cache[key] = core.formula(graph, arity)
  end
  return cache[key]
end

---A function that does what `general` does, and is quicker where that is one formula on arrays.
---@param general function
---@param arity integer
---@param body any An operation, or a function to fuse.
---@return function
function built_in.shortcut(general, arity, body)
  return core.shortcut("operation", general, arity, function()
    return type(body) == "string" and built_in.operation(body, arity) or built_in.fused(body, arity)
  end)
end

---The formula of a function that lives as long as the module.
---@param body function
---@param count? integer Its arguments, if it has `...` for them.
---@return gpuport.Formula
function built_in.fused(body, count)
  if not cache[body] then
    require "gpuport.formula.fuse" -- For the methods.
    count = count or core.parameters(body)
    local graph = require("gpuport.tracing").trace_own_function(body, count)
    cache[body] = core.formula(graph, count, { body = body })
  end
  return cache[body]
end

return built_in
