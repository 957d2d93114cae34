-- Array constructors, and the methods that are written in Lua.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.devices"

---@class gpuport.arrays
local arrays = {}

---@class gpuport.Array
local Array = core.classes.Array.methods

local function empty(shape, options)
  options = check.options(options, { "device", "dtype" })
  return core.empty(devices.device(options.device), options.dtype or "f64", shape)
end

function arrays.full(shape, value, options)
  return core.set_all(empty(shape, options), value)
end

function arrays.zeros(shape, options)
  return arrays.full(shape, 0, options)
end

function arrays.ones(shape, options)
  return arrays.full(shape, 1, options)
end

function arrays.array(values, options)
  options = check.options(options, { "device", "dtype" })
  return core.from_table(devices.device(options.device), options.dtype or "f64", values)
end

function Array:to(device)
  return core.copy_to(self, devices.device(device))
end

function Array:clone()
  return core.copy_to(self, self.device)
end

return arrays
