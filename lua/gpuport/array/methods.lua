-- Copying and printing arrays.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"
local object = require "gpuport.object"
local storage = require "gpuport.array.storage"

---@class gpuport.Array
local Array = core.classes.Array.methods

local meta = core.classes.Array.meta

meta.__pairs = ipairs

---@param array gpuport.Array
---@return string
function meta.__tostring(array)
  return require("gpuport.array.format").array(array)
end

local function join(left, right)
  return tostring(left) .. tostring(right)
end

---Debian 12's Lua 5.4.4 reads freed memory if the stack moves during this metamethod. So the text
---is made on another stack, while the collector, which shrinks stacks, is stopped.
---@param left any
---@param right any
---@return string
function meta.__concat(left, right)
  if type(left) ~= "string" and type(right) ~= "string" then
    check.fail ".. joins an array's text to a string; gp.concat{a, b} joins arrays"
  end
  local was_collecting = collectgarbage "isrunning"
  collectgarbage "stop"
  local ok, text = coroutine.resume(coroutine.create(join), left, right)
  collectgarbage(was_collecting and "restart" or "stop")
  return ok and text or error(text, 0)
end

---A DLPack capsule over the same memory, for another C module. It waits for the array's work.
---@param options? {versioned?: boolean} For DLPack 1.0's kind of tensor, which may be read-only.
---@return userdata
function Array:to_dlpack(options)
  local is_versioned = check.options(options, { "versioned" }).versioned or false
  return core.to_dlpack(self, check.type(is_versioned, "boolean", "versioned"))
end

---A view of the real parts, or of the array itself if that is real.
---@return gpuport.Array
function Array:real()
  return storage.check_self(self).dtype:find "^c" and core.part(self, false) or self:slice()
end

---A view of the imaginary parts, or new zeros if the array is real.
---@return gpuport.Array
function Array:imag()
  if storage.check_self(self).dtype:find "^c" then
    return core.part(self, true)
  end
  return core.set_all(storage.allocate_like(self, {}), 0)
end

---@param shape integer[]
---@return string
function core.shape_meta.__tostring(shape)
  return "{" .. table.concat(shape, ", ") .. "}"
end

---@param a table
---@param b table
---@return boolean
function core.shape_meta.__eq(a, b)
  for axis = 1, math.max(#a, #b) do
    if a[axis] ~= b[axis] then
      return false
    end
  end
  return true
end

---@class gpuport.CopyOptions
---@field memory? gpuport.Memory By default the device's own.

---@param array gpuport.Array
---@param device gpuport.Device
---@param options? gpuport.CopyOptions
---@return gpuport.Array
local function copy_to(array, device, options)
  if options == nil then
    return core.copy_to(array, device)
  end
  options = { device = device, memory = check.options(options, { "memory" }).memory }
  local copy = storage.allocate_like(array, options)
  return core.copy(copy, array)
end

---A contiguous copy on another device, or on the same one. It keeps the dtype.
---@param device string|gpuport.Device
---@param options? gpuport.CopyOptions
---@return gpuport.Array
function Array:to(device, options)
  if device == nil then
    check.expected(device, "the device", 'a Device or a name such as "cpu"')
  end
  return copy_to(storage.check_self(self), devices.device(device), options)
end

---A contiguous copy that shares nothing with the array.
---@param options? gpuport.CopyOptions
---@return gpuport.Array
function Array:clone(options)
  return copy_to(self, storage.check_self(self).device, options)
end
object.add_shortcut(Array, "clone", "clone")

---A new vector of the elements, in row-major order. `x:reshape(-1)` gives a view instead.
---@return gpuport.Array
function Array:flatten()
  local copy <close> = storage.check_self(self):clone()
  return copy:reshape(self.size)
end

---Raises unless an integer array holds exactly what it was converted from.
---@param converted gpuport.Array
---@param source gpuport.Array
local function check_exact(converted, source)
  local same <close> = require("gpuport").eq(converted, source)
  if not same:all() then
    local flat <close> = storage.flat(source)
    local value = flat[same:argmin()]
    check.fail("an array of %s can't hold %s; x:astype converts anyway", converted.dtype, value)
  end
end

---Sets the elements from a number, a nested table or an array on any device, which are broadcast.
---The source may overlap the array. An integer array refuses values that it can't hold exactly.
---@param source gpuport.Array|table|number|gpuport.Complex
---@return gpuport.Array self
function Array:assign(source)
  storage.check_self(self)
  if storage.is_number(source) then
    return core.set_all(self, source)
  elseif type(source) == "table" then
    local values <close> = core.from_table(self.device, self.dtype, source)
    return core.copy(self, values)
  elseif not check.is(source, "Array") then
    check.expected(source, "what is assigned", "an array, a table or a number")
  elseif source.dtype == self.dtype then
    return core.copy(self, source)
  end
  ---@cast source gpuport.Array
  local converted <close> = source:astype(self.dtype)
  if not self.dtype:find "^[fc]" then
    check_exact(converted, source)
  end
  return core.copy(self, converted)
end

object.add_shortcut(Array, "assign", "assignment")
