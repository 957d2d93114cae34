-- What is known about where a shape lies and how its field grows.

local extent = {}

---Outside the box from `low` to `high`, the field is at least `slope` times the distance to the
---box, and at least `axial` times the largest part of that distance along one axis.
---@class gpuport._Extent
---@field low number[]
---@field high number[]
---@field slope number
---@field axial number
---@field lipschitz number The field changes no faster than this. It is infinite if unknown.
---@field magnitude? number The field's size is at most this, where that is known.

local huge, min, max = math.huge, math.min, math.max

---@param low number[]
---@param high number[]
---@param slope number
---@param lipschitz number
---@param axial? number
---@return gpuport._Extent
function extent.new(low, high, slope, lipschitz, axial)
  return { low = low, high = high, slope = slope, axial = axial or slope, lipschitz = lipschitz }
end

---Of an exact distance field, with these half sizes.
---@param x number
---@param y number
---@param z number
---@return gpuport._Extent
function extent.centred(x, y, z)
  return extent.new({ -x, -y, -z }, { x, y, z }, 1, 1)
end

---@param lipschitz number
---@return gpuport._Extent
function extent.everywhere(lipschitz)
  return extent.new({ -huge, -huge, -huge }, { huge, huge, huge }, 1, lipschitz)
end

---@param of gpuport._Extent
---@param below number[] What to add to the box at its low ends.
---@param above? number[] And at its high ends, if that differs.
---@return gpuport._Extent
function extent.widened(of, below, above)
  local low, high = {}, {}
  for axis = 1, 3 do
    low[axis], high[axis] = of.low[axis] - below[axis], of.high[axis] + (above or below)[axis]
  end
  return extent.new(low, high, of.slope, of.lipschitz, of.axial)
end

---Of a field that is at most `amount` lower.
---@param of gpuport._Extent
---@param amount number
---@return gpuport._Extent
function extent.lowered(of, amount)
  local reach = amount > 0 and amount / of.slope or 0
  return extent.widened(of, { reach, reach, reach })
end

---Of the least of several fields.
---@param parts gpuport._Extent[]
---@return gpuport._Extent
function extent.union(parts)
  local all = extent.new({ huge, huge, huge }, { -huge, -huge, -huge }, huge, 0)
  for _, part in ipairs(parts) do
    for axis = 1, 3 do
      all.low[axis] = min(all.low[axis], part.low[axis])
      all.high[axis] = max(all.high[axis], part.high[axis])
    end
    all.slope, all.axial = min(all.slope, part.slope), min(all.axial, part.axial)
    all.lipschitz = max(all.lipschitz, part.lipschitz)
  end
  return all
end

local function has_same_box(a, b)
  for axis = 1, 3 do
    if a.low[axis] ~= b.low[axis] or a.high[axis] ~= b.high[axis] then
      return false
    end
  end
  return true
end

---Of the greatest of several fields. Where their boxes don't meet, the box has no thickness.
---@param parts gpuport._Extent[]
---@return gpuport._Extent
function extent.intersection(parts)
  local all = extent.everywhere(0)
  for _, part in ipairs(parts) do
    for axis = 1, 3 do
      all.low[axis] = max(all.low[axis], part.low[axis])
      all.high[axis] = max(min(all.high[axis], part.high[axis]), all.low[axis])
    end
    all.axial, all.lipschitz = min(all.axial, part.axial), max(all.lipschitz, part.lipschitz)
  end
  all.slope = all.axial / math.sqrt(3)
  for _, part in ipairs(parts) do
    if has_same_box(part, all) then
      all.slope, all.axial = max(all.slope, part.slope), max(all.axial, part.axial)
    end
  end
  return all
end

---Of a shape whose points move to `matrix * point + shift`. Distances shrink by at most `ratio`
---against the field's values.
---@param of gpuport._Extent
---@param matrix number[] Nine numbers, row by row.
---@param shift number[]
---@param ratio number
---@return gpuport._Extent
function extent.moved(of, matrix, shift, ratio)
  local low, high = {}, {}
  for row = 1, 3 do
    low[row], high[row] = shift[row], shift[row]
    for column = 1, 3 do
      local factor = matrix[3 * row - 3 + column]
      if factor ~= 0 then
        local a, b = factor * of.low[column], factor * of.high[column]
        low[row], high[row] = low[row] + min(a, b), high[row] + max(a, b)
      end
    end
  end
  return extent.new(low, high, of.slope * ratio, of.lipschitz)
end

---Whether the box is finite along its first `axes` axes.
---@param of gpuport._Extent
---@param axes integer
---@return boolean
function extent.is_finite(of, axes)
  for axis = 1, axes do
    if not (of.low[axis] >= -1e18 and of.high[axis] <= 1e18) then
      return false
    end
  end
  return true
end

---Finds the extents of shapes, each once.
---@class gpuport._Survey
---@field number fun(quantity: any): number
---@field of fun(shape: gpuport.Solid): gpuport._Extent
---@field each fun(shapes: gpuport.Solid[]): gpuport._Extent[]

---@param evaluate fun(quantity: any): number
---@return gpuport._Survey
function extent.survey(evaluate)
  local survey, known = { number = evaluate }, {}
  function survey.of(shape)
    known[shape] = known[shape] or shape._kind.measure(shape, survey)
    return known[shape]
  end
  function survey.each(shapes)
    local extents = {}
    for i, shape in ipairs(shapes) do
      extents[i] = survey.of(shape)
    end
    return extents
  end
  return survey
end

return extent
