-- Refuses a formula at the line where Lua tests a traced value. A hook of the native core
-- (src/bindings/traced_tests.c) reports each such instruction of the user's code.

local bytecode = require "gpuport.tracing.bytecode"
local check = require "gpuport.check"
local core = require "gpuport.core"

local tests = {}

local gives_mask = {}
for _, op in ipairs { "lt", "le", "eq", "ne", "and", "or", "xor", "not" } do
  gives_mask[op] = true
end

local function refuse(what)
  check.fail(
    "the formula branches on a traced value, and Lua can't trace %s; "
      .. "use gp.where with gp.eq, gp.lt, &, | and ~",
    what
  )
end

-- A number is always true, so `scale or 1` is fine unless the argument turns out to be a mask.
local function judge_truth(value)
  local graph = value._graph
  if not graph then -- A stencil's argument, during the run on plain numbers.
    return
  end
  local node = rawget(value, "_node") or value._bare()._node
  local op = graph.op[node]
  if gives_mask[op] then
    refuse "if, and, or or not on a mask"
  elseif op == "input" then
    table.insert(graph.taken_as_true, node)
  end
end

local function has_only_number_keys(list)
  for key in next, list do
    if type(key) ~= "number" then
      return false
    end
  end
  return next(list) ~= nil
end

---Raises if the outcome of a test could depend on the number that a traced value stands for.
---@param kind "truth"|"key"|"equal"|"equal to constant"
---@param value table
---@param other any The indexed table, the other operand, or the index of a constant of `tester`.
---@param tester function
function tests.judge(kind, value, other, tester)
  if kind == "equal to constant" then
    kind, other = "equal", bytecode.constant(tester, other)
  end
  if kind == "truth" then
    judge_truth(value)
  elseif kind == "key" and type(other) == "table" and has_only_number_keys(other) then
    refuse "a look-up in a table"
  elseif kind == "equal" and rawequal(value, other) then
    refuse "x == x or x ~= x, for which there is gp.isnan"
  elseif kind == "equal" and (type(other) == "number" or type(other) == "boolean") then
    refuse(("== or ~= with %s"):format(other))
  end
end

local watch = setmetatable({}, { __close = core.stop_watching })

---Judges this coroutine's tests until the result is closed. Gives false where that can't be done:
---with no native core, or under a hook of the program's own.
---@return table|false
function tests.watch()
  return bytecode.own_source ~= nil and core.watch_tests(bytecode.own_source) and watch
end

return tests
