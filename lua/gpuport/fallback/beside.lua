-- Puts the lua device beside the native ones. Until this is loaded, no native call pays for it.
-- From then on, a call of the core that is given one of the lua device's objects goes to it.
-- So callers find their device first, and only then look up the core's function.

local Array = require "gpuport.fallback.arrays"
local core = require "gpuport.core"
local fallback = require "gpuport.fallback"
local objects = require "gpuport.fallback.objects"

local is_ours = objects.class_of

local function any_ours(...)
  for k = 1, select("#", ...) do
    if is_ours[select(k, ...)] then
      return true
    end
  end
  return false
end

local function either(on_lua, on_native)
  return function(...)
    return (any_ours(...) and on_lua or on_native)(...)
  end
end

local native = {}
for name, value in pairs(core) do
  native[name] = value
end

-- Formulas belong to no device, so each native one gets a twin with the same graph.
local twins = setmetatable({}, { __mode = "k" })

local function on_twin(action)
  return function(formula, ...)
    native.check_captures(formula)
    local count = formula.arguments
    twins[formula] = twins[formula] or fallback.formula(native.graph_of(formula), count)
    return action(twins[formula], ...)
  end
end

-- Arrays move as bytes.
local function moved(array, device)
  if array.device == device then
    return array
  end
  local from_bytes = is_ours[device] and fallback.from_bytes or native.from_bytes
  local vector <close> = from_bytes(device, array.dtype, array:tobytes())
  return vector:reshape(array.shape)
end

local on_lua = { reduce = on_twin(fallback.reduce) }

function on_lua.copy_to(array, device)
  return array.device == device and fallback.copy_to(array) or moved(array, device)
end

function on_lua.copy(to, from)
  return (is_ours[to] and fallback.copy or native.copy)(to, moved(from, to.device))
end

-- Native code numbers every space.
for _, name in ipairs { "fem_fixed", "fem_nodes", "fem_nodes_on" } do
  on_lua[name] = function(numbering, device, ...)
    return moved(native[name](numbering, native.open_device("cpu", 0), ...), device)
  end
end

for name, value in pairs(native) do
  if type(value) == "function" then
    core[name] = either(on_lua[name] or fallback[name], value)
  end
end

function core.finalize()
  fallback.finalize()
  native.finalize()
end

local Formula, twin_class = core.classes.Formula, require "gpuport.fallback.formulas"
local into_twin, native_into = on_twin(twin_class.methods.into), Formula.methods.into
Formula.meta.__call = either(on_twin(twin_class.meta.__call), Formula.meta.__call)
function Formula.methods.into(formula, out, ...)
  local first = type(out) == "table" and out[1] or out
  return (any_ours(first, ...) and into_twin or native_into)(formula, out, ...)
end

for _, name in ipairs { "axpy", "dot" } do
  local method = core.classes.Array.methods[name]
  core.classes.Array.methods[name] = either(Array.operand, method) -- That raises.
end

return fallback.open_device
