-- The ranges of a slice, one for each axis of the array that it is cut from.

local check = require "gpuport.check"

---@class (private) gpuport._Range
---@field first integer
---@field step integer
---@field count integer
---@field drops? boolean Whether it was a single index, whose axis the slice lacks.

local ranges = {}

local function from_front(index, extent)
  index = check.integer(index, "an index")
  return index < 0 and extent + 1 + index or index
end

local function check_index(index, extent, axis)
  local place = from_front(index, extent)
  if place < 1 or place > extent then
    check.fail("index %d is out of range for axis %d, whose extent is %d", index, axis, extent)
  end
  return place
end

local function read_range(given, extent, axis)
  if type(given) ~= "table" then
    return { first = check_index(given, extent, axis), step = 1, count = 1, drops = true }
  end
  for key in pairs(given) do
    check.integer(key, "each key of a range {first, last, step}", 1, 3)
  end
  local step = check.integer(given[3] or 1, "a range's step")
  if step == 0 then
    check.fail "a range's step can't be 0"
  end
  local first, last = given[1] or (step > 0 and 1 or -1), given[2] or (step > 0 and -1 or 1)
  local low = from_front(step > 0 and first or last, extent)
  local high = from_front(step > 0 and last or first, extent)
  if high >= 0 and high <= extent and low == high + 1 then -- The empty range before an index.
    return { first = 1, step = 1, count = 0 }
  end
  first, last = check_index(first, extent, axis), check_index(last, extent, axis)
  return { first = first, step = step, count = math.max((last - first) // step + 1, 0) }
end

---@param shape integer[]
---@param ... any The arguments of `slice`.
---@return gpuport._Range[]
function ranges.read(shape, ...)
  local given, list = table.pack(...), {}
  if given.n > #shape then
    check.fail("%d indices are too many for the shape {%s}", given.n, table.concat(shape, ", "))
  end
  for axis, extent in ipairs(shape) do
    list[axis] = read_range(axis > given.n and {} or given[axis], extent, axis)
  end
  return list
end

---The ranges of a slice of a slice, in the array that the first is cut from.
---@param outer gpuport._Range[]
---@param inner gpuport._Range[]
---@return gpuport._Range[]
function ranges.compose(outer, inner)
  local composed, kept = {}, 0
  for axis, range in ipairs(outer) do
    if range.drops then
      composed[axis] = range
    else
      kept = kept + 1
      local within = inner[kept]
      composed[axis] = {
        first = range.first + (within.first - 1) * range.step,
        step = range.step * (within.count > 1 and within.step or 1),
        count = within.count,
        drops = within.drops,
      }
    end
  end
  return composed
end

---What a block has of a slice.
---@param list gpuport._Range[]
---@param block gpuport._Box|false
---@return gpuport._Box|false cells By the slice's indices.
---@return table? arguments That take them from the block's part.
function ranges.in_block(list, block)
  if not block then
    return false
  end
  local cells, arguments = {}, {}
  for axis, range in ipairs(list) do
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
  return cells, arguments
end

local function ascending(range)
  local last = range.first + (range.count - 1) * range.step
  return math.min(range.first, last), math.max(range.first, last), math.abs(range.step)
end

local function meet(a, b)
  local a_low, a_high, a_step = ascending(a)
  local b_low, b_high, b_step = ascending(b)
  local first = math.max(a_low, b_low + (a_low - b_low) % a_step)
  local candidates = (math.min(a_high, b_high) - first) // a_step + 1
  for i = 0, math.min(candidates, b_step) - 1 do -- The remainders repeat after that.
    if (first + i * a_step - b_low) % b_step == 0 then
      return true
    end
  end
  return false
end

---Whether two slices of one array have an element in common.
---@param a gpuport._Range[]
---@param b gpuport._Range[]
---@return boolean
function ranges.overlap(a, b)
  for axis, range in ipairs(a) do
    if range.count == 0 or b[axis].count == 0 or not meet(range, b[axis]) then
      return false
    end
  end
  return true
end

return ranges
