-- Array constructors, and the methods that are written in Lua.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.devices"

---@class gpuport.arrays
local arrays = {}

---@class gpuport.Array
local Array = core.classes.Array.methods

local pack_codes = { f32 = "f", f64 = "d" }

local function empty(shape, options)
  options = check.options(options, { "device", "dtype" })
  return core.empty(devices.device(options.device), options.dtype or "f64", shape)
end

function arrays.full(shape, value, options)
  return empty(shape, options):fill(value)
end

function arrays.zeros(shape, options)
  return arrays.full(shape, 0, options)
end

function arrays.ones(shape, options)
  return arrays.full(shape, 1, options)
end

function arrays.array(values, options)
  local array = empty(#values, options)
  local pieces = {}
  for i, value in ipairs(values) do
    pieces[i] = pack_codes[array.dtype]:pack(value)
  end
  core.write_bytes(array, table.concat(pieces))
  return array
end

function Array:totable()
  local bytes, code = core.read_bytes(self), pack_codes[self.dtype]
  local values, position = {}, 1
  for i = 1, self.size do
    values[i], position = code:unpack(bytes, position)
  end
  return values
end

function Array:to(device)
  return core.copy_to(self, devices.device(device))
end

function Array:clone()
  return core.copy_to(self, self.device)
end

return arrays
