-- Checks the arguments of array functions, and allocates as their options ask.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"
local memory = require "gpuport.device.memory"

local storage = {}

local is = check.is

---The option names that every constructor takes, followed by its own.
---@param ... string
---@return string[]
function storage.option_names(...)
  return { "device", "dtype", "memory", ... }
end

local common_names = storage.option_names()

---Like `check.options`, but names the keys if the options are no table.
---@param options any
---@param known? string[] By default those of a constructor.
---@return table
function storage.options(options, known)
  known = known or common_names
  if options ~= nil and type(options) ~= "table" then
    check.expected(options, "the options", "a table: {" .. table.concat(known, " =, ") .. " =}")
  end
  return check.options(options, known)
end

---@param options any
---@param what string That takes no options.
function storage.no_options(options, what)
  local key = options ~= nil and next(check.type(options, "table", "the options"))
  if key then
    check.fail("unknown option %s; %s takes none", check.describe(key), what)
  end
end

---Like `storage.options`, where a second extent is a likely mistake.
---@param shape any
---@param options any
---@param known? string[]
---@return table
function storage.options_after_shape(shape, options, known)
  if options ~= nil and type(options) == "number" and type(shape) == "number" then
    check.fail("a shape is one table: write {%s, %s}, not %s, %s", shape, options, shape, options)
  end
  return storage.options(options, known)
end

---@param options table Already checked.
---@return gpuport.Device
function storage.device(options)
  return devices.device(options.device)
end

---An array whose contents are undefined.
---@param shape gpuport.Shape
---@param options table Already checked.
---@param dtype? gpuport.Dtype For when the options name none.
---@return gpuport.Array
function storage.allocate(shape, options, dtype)
  dtype = options.dtype or dtype or "f64"
  if options.memory == nil then
    return core.empty(devices.device(options.device), dtype, shape)
  end
  return memory.empty(shape, dtype, options)
end

---An array whose contents are undefined, like another where the options don't differ.
---@param model gpuport.Array
---@param options table Already checked.
---@return gpuport.Array
function storage.allocate_like(model, options)
  local device = options.device == nil and model.device or options.device
  options = { device = device, dtype = options.dtype, memory = options.memory }
  return storage.allocate(model.shape, options, model.dtype)
end

---Takes a new array on the options' device, and gives it or a replacement that meets the others.
---@param array gpuport.Array
---@param options table Already checked.
---@return gpuport.Array
function storage.adopt(array, options)
  if options.memory == nil and (options.dtype == nil or options.dtype == array.dtype) then
    return array
  end
  local original <close> = array
  return storage.allocate(original.shape, options, original.dtype):assign(original)
end

---@param value any
---@param what string
---@return gpuport.Array
function storage.check_array(value, what)
  if not check.is(value, "Array") then
    check.expected(value, what, "an array")
  end
  return value
end

---Whether the value is a real or a complex number.
---@param value any
---@return boolean
function storage.is_number(value)
  return type(value) == "number" or check.is(value, "Complex")
end

local function holds_complex(values, depth)
  if type(values) ~= "table" or depth == 0 then
    return check.is(values, "Complex")
  end
  for i = 1, rawlen(values) do
    local item = rawget(values, i)
    if type(item) ~= "number" and holds_complex(item, depth - 1) then
      return true
    end
  end
  return false
end

---The default dtype for a number or a nested table.
---@param values any
---@return gpuport.Dtype
function storage.dtype_of(values)
  return type(values) ~= "number" and holds_complex(values, 8) and "c128" or "f64"
end

---@param value any
---@param what string
---@return number
function storage.check_finite(value, what)
  if type(value) ~= "number" or value - value ~= 0 then
    check.expected(value, what, "a finite number")
  end
  return value
end

---@param value any
---@return gpuport.Array
function storage.check_self(value)
  return is(value, "Array") and value
    or storage.check_array(value, "the method's object (call it with a colon)")
end

---The elements in row-major order, as a vector for reading: a view, or else a copy.
---@param array gpuport.Array
---@return gpuport.Array
function storage.flat(array)
  return (array.contiguous or #array.shape == 1) and array:reshape(array.size) or array:flatten()
end

local whole = {}

---The view of one range or index along an axis, of an ordinary or a distributed array.
---@param array any
---@param axis integer
---@param range integer|integer[]
---@return any
function storage.along(array, axis, range)
  if axis == 1 then
    return array:slice(range)
  elseif axis == 2 then
    return array:slice(whole, range)
  end
  local ranges = { whole, whole, whole, whole, whole, whole, whole } ---@type any[]
  ranges[axis] = range
  return array:slice(table.unpack(ranges, 1, axis))
end

---Raises if any of some arrays is of the lua device.
---@param arrays gpuport.Array[]
---@param feature string What that lacks.
function storage.check_native(arrays, feature)
  for _, array in ipairs(arrays) do
    if array.device.backend == "lua" then
      check.fail("this needs the native core: the lua device has no %s", feature)
    end
  end
end

---For the arrays that could mislead another program, a function that raises if they would.
---@type table<gpuport.Array, fun(array: gpuport.Array)?>
storage.export_checks = setmetatable({}, { __mode = "k" })

return storage
