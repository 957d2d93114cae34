-- What all the ranks do together.

local check = require "gpuport.check"
local gp = require "gpuport"
local messages = require "gpuport.mpi.messages"
local native = require "gpuport.mpi.load"
local values = require "gpuport.mpi.values"

---@class gpuport.mpi.collectives
local collectives = {}

local operations = { "sum", "prod", "min", "max" }

local function check_root(root)
  return check.integer(root or 0, "the root", 0, native.size - 1)
end

---Returns when every rank has called it.
function collectives.barrier()
  native.barrier()
end

local function describe(array)
  return { shape = array.shape, dtype = array.dtype }
end

local function empty_for(description, like)
  local device = check.is(like, "Array") and like.device or nil
  return gp.empty(description.shape, { dtype = description.dtype, device = device })
end

---Gives every rank the root's value. The others get an array as a new one, on the current device.
---@generic T
---@param value T An array, or a number, string, boolean or table of those. Only the root's is read.
---@param root? integer By default 0.
---@return T
function collectives.broadcast(value, root)
  root = check_root(root)
  local is_root, text = native.rank == root, ""
  if is_root then
    text = values.encode(check.is(value, "Array") and describe(value) or { value = value })
  end
  local sent = values.decode(native.broadcast_text(text, root), 1)
  if not sent.shape then
    return sent.value
  end
  local array = is_root and value or empty_for(sent)
  local staged <close>, is_copy = messages.stage(array, is_root, true)
  native.broadcast(staged, root)
  return is_copy and not is_root and array:assign(staged) or array
end

---Combines the ranks' numbers, or their arrays element by element and in place. Every rank gets the
---result. "min" and "max" pass NaN on.
---@generic T: number|gpuport.Array
---@param value T Arrays must agree in size and dtype.
---@param operation? "sum"|"prod"|"min"|"max" By default "sum".
---@return T
function collectives.allreduce(value, operation)
  operation = check.choice(operation or "sum", "operation", operations)
  messages.counts.reductions = messages.counts.reductions + 1
  if type(value) == "number" then
    return native.reduce_number(value, operation)
  elseif not check.is(value, "Array") then
    check.expected(value, "what is reduced", "a number or an array")
  end
  local array = value --[[@as gpuport.Array]]
  local staged <close>, is_copy = messages.stage(array, true, true)
  native.reduce(staged, operation)
  return is_copy and array:assign(staged) or array
end

---Gives the root a list of every rank's value, in which rank r's is at r + 1. The others get nil.
---@param value any As for `broadcast`. Arrays may differ in shape.
---@param root? integer By default 0.
---@return any[]?
function collectives.gather(value, root)
  root = check_root(root)
  local is_array = check.is(value, "Array")
  local text = values.encode(is_array and describe(value) or { value = value })
  text = native.gather_text(text, root)
  local requests = { is_array and messages.send(value, root) or nil }
  local list, at = {}, 1
  for rank = 0, native.rank == root and native.size - 1 or -1 do
    local sent
    sent, at = values.decode(text, at)
    list[rank + 1] = sent.shape and empty_for(sent, value) or sent.value
    requests[#requests + 1] = sent.shape and messages.receive(list[rank + 1], rank) or nil
  end
  messages.wait(requests)
  return native.rank == root and list or nil
end

---Runs an action that may fail on some ranks only, and raises the first failure on all of them.
---@param action function
function collectives._together(action)
  local ok, problem = pcall(action)
  local first = native.reduce_number(ok and native.size or native.rank, "min")
  if first < native.size then
    error(collectives.broadcast(tostring(problem), first), 0)
  end
end

return collectives
