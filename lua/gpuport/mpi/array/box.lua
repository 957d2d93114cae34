-- Boxes of a grid's cells: for each axis {first, last}, as `slice` takes them. Empty is false.

local box = {}

---@alias (private) gpuport._Box integer[][]

---@param shape integer[]
---@return gpuport._Box|false
function box.whole(shape)
  local whole = {}
  for axis, extent in ipairs(shape) do
    if extent == 0 then
      return false
    end
    whole[axis] = { 1, extent }
  end
  return whole
end

---@param cells gpuport._Box
---@return integer[]
function box.shape(cells)
  local shape = {}
  for axis, range in ipairs(cells) do
    shape[axis] = range[2] - range[1] + 1
  end
  return shape
end

---@param cells gpuport._Box
---@return number count
function box.size(cells)
  local count = 1.0
  for _, width in ipairs(box.shape(cells)) do
    count = count * width
  end
  return count
end

---@param a gpuport._Box|false
---@param b gpuport._Box|false
---@return gpuport._Box|false
function box.common(a, b)
  if not (a and b) then
    return false
  end
  local common = {}
  for axis = 1, #a do
    common[axis] = { math.max(a[axis][1], b[axis][1]), math.min(a[axis][2], b[axis][2]) }
    if common[axis][1] > common[axis][2] then
      return false
    end
  end
  return common
end

---The least box that holds both.
---@param a gpuport._Box
---@param b gpuport._Box
---@return gpuport._Box
function box.around(a, b)
  local around = {}
  for axis, range in ipairs(a) do
    around[axis] = { math.min(range[1], b[axis][1]), math.max(range[2], b[axis][2]) }
  end
  return around
end

---@param outer gpuport._Box
---@param inner gpuport._Box
---@return boolean
function box.holds(outer, inner)
  for axis, range in ipairs(outer) do
    if inner[axis][1] < range[1] or inner[axis][2] > range[2] then
      return false
    end
  end
  return true
end

---A copy with another range along one axis.
---@param cells gpuport._Box
---@param axis integer
---@param first integer
---@param last integer
---@return gpuport._Box
function box.with(cells, axis, first, last)
  local copy = { table.unpack(cells) }
  copy[axis] = { first, last }
  return copy
end

---@param cells gpuport._Box
---@param shift integer[]
---@param sign 1|-1
---@return gpuport._Box
function box.moved(cells, shift, sign)
  local moved = {}
  for axis, range in ipairs(cells) do
    moved[axis] = { range[1] + sign * shift[axis], range[2] + sign * shift[axis] }
  end
  return moved
end

---The view of some cells in an array that holds those of `room`.
---@param array gpuport.Array
---@param room gpuport._Box
---@param cells gpuport._Box
---@return gpuport.Array
function box.view(array, room, cells)
  local ranges = {}
  for axis, range in ipairs(cells) do
    ranges[axis] = { range[1] - room[axis][1] + 1, range[2] - room[axis][1] + 1 }
  end
  return array:slice(table.unpack(ranges))
end

---A text that equal boxes share.
---@param cells gpuport._Box|false
---@return string
function box.key(cells)
  local ranges = {}
  for axis, range in ipairs(cells or {}) do
    ranges[axis] = range[1] .. ":" .. range[2]
  end
  return table.concat(ranges, ",")
end

return box
