-- Allocates arrays as the options of a constructor ask.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.devices"

local storage = {}

---The option names that every constructor takes, followed by its own.
---@param ... string
---@return string[]
function storage.option_names(...)
  return { "device", "dtype", ... }
end

local common_names = storage.option_names()

---@param options any
---@param known? string[]
---@return table
function storage.options(options, known)
  return check.options(options, known or common_names)
end

---Like `storage.options`, where a second extent is a likely mistake.
---@param shape any
---@param options any
---@param known? string[]
---@return table
function storage.options_after_shape(shape, options, known)
  if type(options) == "number" and type(shape) == "number" then
    check.fail("a shape is one table: write {%s, %s}, not %s, %s", shape, options, shape, options)
  end
  if type(options) == "string" then
    check.fail('the options must be a table, such as {dtype = "f32"}, got "%s"', options)
  end
  return storage.options(options, known)
end

---An array whose contents are undefined.
---@param shape gpuport.Shape
---@param options table Already checked.
---@param dtype? gpuport.Dtype For when the options name none.
---@return gpuport.Array
function storage.allocate(shape, options, dtype)
  if options.dtype ~= nil then
    dtype = options.dtype
  end
  return core.empty(devices.device(options.device), dtype == nil and "f64" or dtype, shape)
end

---An array whose contents are undefined, like another where the options don't differ.
---@param model gpuport.Array
---@param options table Already checked.
---@return gpuport.Array
function storage.allocate_like(model, options)
  local device = options.device == nil and model.device or options.device
  return storage.allocate(model.shape, { device = device, dtype = options.dtype }, model.dtype)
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

return storage
