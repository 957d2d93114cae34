-- Slices and single elements of distributed arrays, by the indices of the whole.

local Blocks = require "gpuport.mpi.array.blocks"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"
local ranges = require "gpuport.mpi.array.ranges"

---@class gpuport.Distributed
local Distributed = class.methods

local slices = {}

local function grid_shape(array)
  if not class.check(array)._layout.boxes then
    check.fail "the nodes of a distributed space have no common numbers; use .part, or a probe"
  end
  return array.shape
end

-- What holds an array's elements, and their ranges there.
local function source_of(array)
  return array._source or { origin = array:_get_origin(), ranges = ranges.read(array.shape) }
end

---Whether two values are distributed arrays with an element in common, or slices of one field.
---Every rank finds the same.
---@param a any
---@param b any
---@return boolean
function slices.overlap(a, b)
  if not (class.is(a) and class.is(b) and (a._source or b._source)) then
    return class.is(a) and rawequal(a, b)
  end
  local first, second = source_of(a), source_of(b)
  return first.origin == second.origin and ranges.overlap(first.ranges, second.ranges)
end

local function layout_of_slice(blocks, list)
  local shape, boxes = {}, {}
  for _, range in ipairs(list) do
    shape[#shape + 1] = not range.drops and range.count or nil
  end
  if #shape == 0 then
    check.fail "a slice of a distributed array must keep an axis; :get gives an element"
  end
  for i, block in ipairs(blocks.boxes) do
    boxes[i] = ranges.in_block(list, block)
  end
  return Blocks.of(shape, boxes)
end

---A view, as `Array:slice` gives. Of a space's field, it can only choose components.
---@param ... integer[]|integer
---@return gpuport.Distributed
function Distributed:slice(...)
  local rows = ...
  if not class.check(self)._layout.boxes and type(rows) == "table" and next(rows) == nil then
    local components = class.wrap(self._layout, self.part:slice(...))
    components._source = source_of(self)
    return components
  end
  local chosen, source = ranges.read(grid_shape(self), ...), source_of(self)
  local origin, list = source.origin, ranges.compose(source.ranges, chosen)
  local layout = layout_of_slice(origin.array._layout, list)
  local is_here, arguments = ranges.in_block(list, origin.array._layout.own)
  local slice = class.wrap_view(layout, function()
    local part = origin.array.part
    return is_here and part:slice(table.unpack(arguments or {}))
      or gp.empty(layout.own_shape, { dtype = part.dtype, device = part.device })
  end)
  slice._source = { origin = origin, ranges = list }
  return slice
end

-- The rank that has an element and, on that rank, the element's indices in its part.
local function find(array, indices, count)
  local shape = grid_shape(array)
  if count ~= #shape then
    check.fail("an element of the shape %s needs %d indices, got %d", shape, #shape, count)
  end
  for axis, extent in ipairs(shape) do
    check.integer(indices[axis], "the index along axis " .. axis, 1, extent)
  end
  local list = ranges.read(shape, table.unpack(indices, 1, count))
  for i, block in ipairs(array._layout.boxes) do
    local is_there, in_part = ranges.in_block(list, block)
    if is_there then
      return i - 1, block == array._layout.own and in_part
    end
  end
end

---An element, on every rank.
---@param ... integer
---@return number
function Distributed:get(...)
  local rank, indices = find(self, { ... }, select("#", ...))
  return collectives.broadcast(indices and self.part:get(table.unpack(indices)) or 0, rank)
end

---Sets an element: `x:set(i, j, value)`.
---@param ... number One index for each axis, then the value.
---@return gpuport.Distributed self
function Distributed:set(...)
  local arguments = table.pack(...)
  local _, indices = find(self, arguments, arguments.n - 1)
  -- Every rank sets a spare first, so that all of them refuse a value that doesn't fit.
  local spare <close> = gp.empty({ 1 }, { dtype = self.dtype, device = "cpu" })
  spare:set(1, arguments[arguments.n])
  if indices then
    table.insert(indices, arguments[arguments.n])
    self.part:set(table.unpack(indices))
  end
  return self
end

return slices
