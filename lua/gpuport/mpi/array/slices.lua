-- Slices and single elements of distributed arrays, by the indices of the whole.

local Blocks = require "gpuport.mpi.array.blocks"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"

---@class gpuport.Distributed
local Distributed = class.methods

local slices = {}

local function check_index(index, extent, axis)
  local place = check.integer(index, "an index")
  place = place < 0 and extent + 1 + place or place
  if place < 1 or place > extent then
    check.fail("index %d is out of range for axis %d, whose extent is %d", index, axis, extent)
  end
  return place
end

local function read_range(given, extent, axis)
  if type(given) ~= "table" then
    return { first = check_index(given, extent, axis), step = 1, count = 1, drops = true }
  elseif extent == 0 or next(given) == nil then
    return { first = 1, step = 1, count = extent }
  end
  local step = check.integer(given[3] or 1, "a step")
  if step == 0 then
    check.fail "a slice's step can't be 0"
  end
  local first = check_index(given[1] or (step > 0 and 1 or -1), extent, axis)
  local last = check_index(given[2] or (step > 0 and -1 or 1), extent, axis)
  return { first = first, step = step, count = math.max((last - first) // step + 1, 0) }
end

-- A block's box in the slice, and the arguments that take it from the block's part.
local function slice_block(block, ranges)
  local cells, arguments = {}, {}
  for axis, range in ipairs(block and ranges or {}) do
    local near, far = block[axis][range.step > 0 and 1 or 2], block[axis][range.step > 0 and 2 or 1]
    local low = math.max(-((range.first - near) // range.step), 0)
    local high = math.min((far - range.first) // range.step, range.count - 1)
    if low > high then
      return false
    end
    local start = range.first - block[axis][1] + 1
    arguments[axis] = range.drops and start
      or { start + low * range.step, start + high * range.step, range.step }
    cells[#cells + 1] = not range.drops and { low + 1, high + 1 } or nil
  end
  return block and cells, arguments
end

local function read_ranges(array, ...)
  local shape, ranges = array._layout.shape, {}
  if not array._layout.boxes then
    check.fail "the nodes of a distributed space have no common numbers; use .part, or a probe"
  elseif select("#", ...) > #shape then
    check.fail("%d indices are too many for the shape %s", select("#", ...), array.shape)
  end
  for axis, extent in ipairs(shape) do
    ranges[axis] = read_range(select(axis, ...) or {}, extent, axis)
  end
  return ranges
end

local function slice_components(field, rows, ...)
  if type(rows) ~= "table" or next(rows) then
    read_ranges(field)
  end
  return class.wrap(field._layout, field.part:slice(rows, ...))
end

-- The array that holds an array's elements, and their range along each of its axes.
local function source_of(array)
  return array._source or { array = array, ranges = read_ranges(array) }
end

local function slice_source(source, ranges)
  local composed, axis = {}, 0
  for i, outer in ipairs(source.ranges) do
    axis = axis + (outer.drops and 0 or 1)
    local inner = ranges[axis]
    composed[i] = outer.drops and outer
      or {
        first = outer.first + (inner.first - 1) * outer.step,
        step = outer.step * (inner.count > 1 and inner.step or 1),
        count = inner.count,
        drops = inner.drops,
      }
  end
  return { array = source.array, ranges = composed }
end

local function ascending(range)
  local last = range.first + (range.count - 1) * range.step
  return math.min(range.first, last), math.max(range.first, last), math.abs(range.step)
end

local function ranges_meet(a, b)
  local a_low, a_high, a_step = ascending(a)
  local b_low, b_high, b_step = ascending(b)
  local first = math.max(a_low, b_low + (a_low - b_low) % a_step)
  local shared_count = (math.min(a_high, b_high) - first) // a_step + 1
  for i = 0, math.min(shared_count, b_step) - 1 do -- The remainders repeat after that.
    if (first + i * a_step - b_low) % b_step == 0 then
      return a.count > 0 and b.count > 0
    end
  end
  return false
end

---Whether two values are distributed arrays with an element in common. Every rank finds the same.
---@param a any
---@param b any
---@return boolean
function slices.overlap(a, b)
  if not (class.is(a) and class.is(b) and (a._source or b._source)) then
    return class.is(a) and rawequal(a, b)
  elseif not rawequal(source_of(a).array, source_of(b).array) then
    return false
  end
  for axis, range in ipairs(source_of(a).ranges) do
    if not ranges_meet(range, source_of(b).ranges[axis]) then
      return false
    end
  end
  return true
end

---A view, as `Array:slice` gives. Of a space's field, it can only choose components.
---@param ... integer[]|integer
---@return gpuport.Distributed
function Distributed:slice(...)
  if not class.check(self)._layout.boxes then
    return slice_components(self, ...)
  end
  local arguments = { ... }
  for axis = #arguments + 1, #self._layout.shape do
    arguments[axis] = {}
  end
  local ranges, shape, boxes = read_ranges(self, table.unpack(arguments)), {}, {}
  for _, range in ipairs(ranges) do
    shape[#shape + 1] = not range.drops and range.count or nil
  end
  if #shape == 0 then
    check.fail "a slice of a distributed array must keep an axis; :get gives an element"
  end
  for i, block in ipairs(self._layout.boxes) do
    boxes[i] = slice_block(block, ranges)
  end
  local layout = Blocks.of(shape, boxes)
  local is_here, own = slice_block(self._layout.own, ranges)
  local slice = class.wrap_view(layout, function()
    return is_here and self.part:slice(table.unpack(own or {}))
      or gp.empty(layout.own_shape, { dtype = self.dtype, device = self.device })
  end)
  slice._source = slice_source(source_of(self), ranges)
  return slice
end

-- The rank that has an element, and the element's indices in its part.
local function find(array, ...)
  if select("#", ...) ~= #class.check(array).shape then
    check.fail("an element of the shape %s needs %d indices", array.shape, #array.shape)
  end
  local ranges = read_ranges(array, ...)
  for _, range in ipairs(ranges) do
    check.integer(range.drops and range.first, "each index")
  end
  for i, block in ipairs(array._layout.boxes) do
    local is_there, indices = slice_block(block, ranges)
    if is_there then
      return i - 1, block == array._layout.own and indices
    end
  end
end

---An element, on every rank.
---@param ... integer
---@return number
function Distributed:get(...)
  local rank, indices = find(self, ...)
  return collectives.broadcast(indices and self.part:get(table.unpack(indices)) or 0, rank)
end

---Sets an element: `x:set(i, j, value)`.
---@param ... number One index for each axis, then the value.
---@return gpuport.Distributed self
function Distributed:set(...)
  local arguments = { ... }
  local value = check.type(table.remove(arguments), "number", "the value")
  local _, indices = find(self, table.unpack(arguments))
  if indices then
    table.insert(indices, value)
    self.part:set(table.unpack(indices))
  end
  return self
end

return slices
