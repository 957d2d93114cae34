-- Reads and writes elements by arrays of indices and by masks.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

---@class gpuport.Array
local Array = core.classes.Array.methods

---@class gpuport.GatherOptions
---@field axis? integer The axis that the indices refer to; by default the first.

---@class gpuport.ScatterOptions: gpuport.GatherOptions
---@field add? boolean Whether to add the values to the elements, rather than replace them.

---@param indices any
---@param array gpuport.Array
---@return gpuport.Array? made Nil if the indices are an array already.
local function index_array(indices, array)
  if type(indices) == "table" then
    return core.from_table(array.device, "i64", indices)
  elseif not check.is(indices, "Array") then
    check.expected(indices, "the indices", "an array or a table")
  end
end

local gather_names, scatter_names = { "axis" }, { "axis", "add" }

---A new array of the elements, or rows, at some indices. The indices count from 1 and may have any
---shape, which takes the place of the axis. One that is out of range raises.
---@param indices gpuport.Array|integer[]
---@param options? gpuport.GatherOptions
---@return gpuport.Array
function Array:gather(indices, options)
  if options == nil and type(indices) == "userdata" and type(self) == "userdata" then
    return core.gather(self, 1, indices)
  end
  options = storage.options(options, gather_names)
  local chosen <close> = index_array(indices, storage.check_self(self))
  return core.gather(self, options.axis or 1, chosen or indices)
end

---@param values any
---@param array gpuport.Array
---@return gpuport.Array? made With the array's dtype and device. Nil if the values are such.
local function value_array(values, array)
  if not check.is(values, "Array") then
    if type(values) ~= "table" and not storage.is_number(values) then
      check.expected(values, "the values", "an array, a table or a number")
    end
    return core.from_table(array.device, array.dtype, values)
  elseif values.dtype ~= array.dtype or values.device ~= array.device then
    return core.empty(array.device, array.dtype, values.shape):assign(values)
  end
end

---Writes to the elements, or rows, at some indices. Where an index repeats, its last value stays,
---or with `add` all are added in order. An index that is out of range raises, and changes nothing.
---@param indices gpuport.Array|integer[]
---@param values gpuport.Array|table|number Broadcast to the shape that `gather` would give.
---@param options? gpuport.ScatterOptions
---@return gpuport.Array self
function Array:scatter(indices, values, options)
  options = storage.options(options, scatter_names)
  local adds = options.add and check.type(options.add, "boolean", "add")
  local chosen <close> = index_array(indices, storage.check_self(self))
  local source <close> = value_array(values, self)
  if options.add and self.dtype == "bool" then
    check.fail 'a mask can\'t be added to; to count, use mask:astype "i32"'
  end
  core.scatter(self, options.axis or 1, chosen or indices, source or values, adds)
  return self
end

---The positions of the elements that aren't zero, counted from 1 in row-major order.
---@return gpuport.Array positions A vector of "i64".
function Array:nonzero()
  local flags <close> = storage.check_self(self).dtype ~= "bool" and self:astype "bool" or nil
  return core.nonzero(flags or self)
end

---A new array of what a mask marks: `x:select(gp.gt(x, 0))`. A mask of the array's shape gives a
---vector of elements, and one with an entry for each row gives rows.
---@param mask gpuport.Array
---@return gpuport.Array
function Array:select(mask)
  local shape = storage.check_self(self).shape
  local mask_shape = storage.check_array(mask, "the mask").shape
  local marks_rows = #mask_shape == 1 and mask_shape[1] == shape[1]
  if not marks_rows and mask_shape ~= shape then
    check.fail("a mask of shape %s fits neither the shape %s nor its rows", mask_shape, shape)
  end
  local positions <close> = mask:nonzero()
  local source <close> = not marks_rows and storage.flat(self) or nil
  return core.gather(source or self, 1, positions)
end
