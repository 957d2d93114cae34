-- New arrays of another's elements: rolled, flipped, padded or differenced. Distributed arrays
-- share the functions that this file gives.

local check = require "gpuport.check"
local core = require "gpuport.core"
local selectors = require "gpuport.array.selectors"
local storage = require "gpuport.array.storage"

---@class gpuport.Array
local Array = core.classes.Array.methods

---@class gpuport.AxesOptions
---@field axis? integer|integer[] By default all of them.

---@class gpuport.PadOptions: gpuport.AxesOptions
---@field value? number|gpuport.Complex What the new elements are; by default 0.
---@field mode? "nearest"|"periodic"|"reflect"|"symmetric" Copies elements instead.

---@class gpuport.DiffOptions
---@field axis? integer By default the last.

local rearranging = {}

local axis_names, pad_names = { "axis" }, { "axis", "value", "mode" }
local modes = { "nearest", "periodic", "reflect", "symmetric" }

local function stretch(array, axis, first, count)
  return storage.along(array, axis, { first, first + count - 1 })
end

local function assign_stretch(to, axis, first, count, source)
  local _ <close> = source
  local target <close> = stretch(to, axis, first, count)
  target:assign(source)
end

function rearranging.roll_into(target, source, shift, axis)
  local extent = source.shape[axis]
  shift = check.integer(shift, "the shift") % math.max(extent, 1)
  assign_stretch(target, axis, shift + 1, extent - shift, stretch(source, axis, 1, extent - shift))
  assign_stretch(target, axis, 1, shift, stretch(source, axis, extent - shift + 1, shift))
  return target
end

---A new array with the elements moved on by `shift` places, and the last ones at the start.
---@param shift integer It may be negative.
---@param options? gpuport.AlongOptions
---@return gpuport.Array
function Array:roll(shift, options)
  local axis = storage.options(options, axis_names).axis
  local shape = storage.check_self(self).shape
  local rolled = core.empty(self.device, self.dtype, shape)
  if axis ~= nil or #shape == 1 then
    return rearranging.roll_into(rolled, self, shift, core.check_axis(self, axis or 1))
  end
  local source <close> = storage.flat(self)
  local target <close> = rolled:reshape(self.size)
  rearranging.roll_into(target, source, shift, 1)
  return rolled
end

local forwards, backwards = {}, { -1, 1, -1 }

function rearranging.flip(array, options)
  local shape, ranges = array.shape, {}
  local chosen = options ~= nil and selectors.axes(shape, storage.options(options, axis_names).axis)
  for axis = 1, #shape do
    ranges[axis] = (not chosen or chosen[axis]) and shape[axis] > 0 and backwards or forwards
  end
  return array:slice(table.unpack(ranges))
end

---A view with the elements in the reverse order.
---@param options? gpuport.AxesOptions
---@return gpuport.Array
function Array:flip(options)
  return rearranging.flip(storage.check_self(self), options)
end

local function read_widths(width)
  local before, after = width, width
  if type(width) == "table" then
    if #width ~= 2 then
      check.expected(width, "the width", "a count, or two of them: {before, after}")
    end
    before, after = width[1], width[2]
  end
  return check.integer(before, "the width", 0, 1 << 40),
    check.integer(after, "the width", 0, 1 << 40)
end

---Fills a margin of `width`, outwards from the element at `edge`, in a direction of 1 or -1. It
---mirrors once if the mode does, and then repeats whole periods of what is known.
local function copy_margin(padded, axis, mode, extent, edge, direction, width)
  local function extend(count, nearest_source, step)
    local last = nearest_source + (count - 1) * step
    local range = direction > 0 and { nearest_source, last, step }
      or { last, nearest_source, -step }
    local first = direction > 0 and edge + 1 or edge - count
    assign_stretch(padded, axis, first, count, storage.along(padded, axis, range))
    edge, width = edge + direction * count, width - count
  end
  local known, period = extent, mode == "periodic" and extent or 1
  if mode == "nearest" then
    known = 1
  elseif mode ~= "periodic" and extent > 1 and width > 0 then
    local skipped = mode == "reflect" and 1 or 0
    extend(math.min(width, extent - skipped), edge - direction * skipped, -direction)
    known, period = 2 * extent - skipped, 2 * (extent - skipped)
  end
  while width > 0 do
    local span = known // period * period
    extend(math.min(width, span), edge - direction * (span - 1), direction)
    known = known + span
  end
end

---@param array any
---@param width any
---@param options any
---@param allocate fun(device: gpuport.Device, dtype: gpuport.Dtype, shape: integer[]): any
---@return any
function rearranging.pad(array, width, options, allocate)
  options = storage.options(options, pad_names)
  local before, after = read_widths(width)
  local mode = options.mode ~= nil and check.choice(options.mode, "mode", modes)
  if mode and options.value ~= nil then
    check.fail "pad takes a value or a mode, but not both"
  end
  local shape, grown, inner = array.shape, {}, {}
  local chosen = selectors.axes(shape, options.axis)
  for axis, extent in ipairs(shape) do
    if mode and chosen[axis] and extent == 0 and before + after > 0 then
      check.fail("axis %d is empty, so it has no elements to pad with", axis)
    end
    grown[axis] = extent + (chosen[axis] and before + after or 0)
    inner[axis] = chosen[axis] and { before + 1, before + extent } or forwards
  end
  local padded = allocate(array.device, array.dtype, grown)
  local middle <close> = padded:slice(table.unpack(inner))
  middle:assign(array)
  -- A corner is written once for each of its axes, and is right after the last.
  for axis, extent in ipairs(shape) do
    if chosen[axis] and mode then
      copy_margin(padded, axis, mode, extent, before + 1, -1, before)
      copy_margin(padded, axis, mode, extent, before + extent, 1, after)
    elseif chosen[axis] then
      local low <close> = stretch(padded, axis, 1, before)
      local high <close> = stretch(padded, axis, before + extent + 1, after)
      low:fill(options.value or 0)
      high:fill(options.value or 0)
    end
  end
  return padded
end

---A new array with more elements at both ends of its axes. The mode "reflect" mirrors about the
---last element, and "symmetric" repeats it.
---@param width integer|integer[] How many, or `{before, after}`.
---@param options? gpuport.PadOptions
---@return gpuport.Array
function Array:pad(width, options)
  return rearranging.pad(storage.check_self(self), width, options, core.empty)
end

local but_first, but_last = { 2, -1 }, { 1, -2 }

function rearranging.diff(array, options)
  local shape, dtype = array.shape, array.dtype
  local given = options ~= nil and storage.options(options, axis_names).axis
  local axis = (given or #shape == 0) and selectors.axis(shape, given or -1) or #shape
  local signed <close> = (dtype == "bool" or dtype == "u8") and array:astype "i32" or nil
  local later <close> =
    storage.along(signed or array, axis, shape[axis] > 0 and but_first or forwards)
  local earlier <close> =
    storage.along(signed or array, axis, shape[axis] > 0 and but_last or forwards)
  return later - earlier
end

---Each element's successor minus itself, so the axis has one less. Masks and "u8" give "i32",
---since their differences may be negative.
---@param options? gpuport.DiffOptions
---@return gpuport.Array
function Array:diff(options)
  return rearranging.diff(storage.check_self(self), options)
end

return rearranging
