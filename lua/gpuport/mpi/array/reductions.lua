-- Reductions of distributed arrays. Every rank gets the result: a number, or an ordinary array.

local box = require "gpuport.mpi.array.box"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local selectors = require "gpuport.array.selectors"
local sides = require "gpuport.sides"

local allreduce, fused = collectives.allreduce, built_in.fused

---A method that gives every rank a number or a boolean, or with `axis` an ordinary array.
---@alias gpuport.Reduction fun(self: gpuport.Distributed, options?: gpuport.ReduceOptions): any

---@class gpuport.Distributed
---@field sum gpuport.Reduction As `Array:sum`.
---@field prod gpuport.Reduction As `Array:prod`.
---@field mean gpuport.Reduction As `Array:mean`.
---@field min gpuport.Reduction As `Array:min`.
---@field max gpuport.Reduction As `Array:max`.
---@field argmin gpuport.Reduction As `Array:argmin`.
---@field argmax gpuport.Reduction As `Array:argmax`.
---@field any gpuport.Reduction As `Array:any`.
---@field all gpuport.Reduction As `Array:all`.
---@field count gpuport.Reduction As `Array:count`.
local Distributed = class.methods

local reductions = {}

-- How the ranks' results combine.
local combined_by =
  { sum = "sum", count = "sum", prod = "prod", min = "min", max = "max", any = "max", all = "min" }

local extremes = {
  f32 = { min = math.huge, max = -math.huge },
  f64 = { min = math.huge, max = -math.huge },
  i32 = { min = (1 << 31) - 1, max = -(1 << 31) },
  i64 = { min = math.maxinteger, max = math.mininteger },
  u8 = { min = 255, max = 0 },
  bool = { min = 1, max = 0 },
}

local function neutral(name, dtype)
  return extremes[dtype][name] or (name == "prod" or name == "all") and 1 or 0
end

-- What the reduction does to a shape: which axes go, the result's shape, and the count in each.
local function read_axes(shape, axes, keeps_axes)
  local goes, result, count = selectors.axes(shape, axes), {}, 1
  for axis, extent in ipairs(shape) do
    count = count * (goes[axis] and extent or 1)
    result[#result + 1] = not goes[axis] and extent or keeps_axes and 1 or nil
  end
  return goes, result, count
end

local function combine_numbers(name, value, dtype)
  if name == "any" or name == "all" then
    return allreduce(value and 1 or 0, combined_by[name]) == 1
  end
  return allreduce(value or neutral(name, dtype), combined_by[name])
end

-- `own` is this rank's result, with all its axes. It is empty if the rank has nothing.
local function combine_arrays(layout, name, own, shape, goes)
  local kept, place = {}, layout.own and { table.unpack(layout.own) }
  for axis, extent in ipairs(shape) do
    kept[axis] = goes[axis] and 1 or extent
    place = place and (goes[axis] and box.with(place, axis, 1, 1) or place)
  end
  local all = gp.full(kept, neutral(name, own.dtype), { dtype = own.dtype, device = own.device })
  if own.size > 0 then
    (place and all:slice(table.unpack(place)) or all):assign(own)
  end
  return allreduce(all, combined_by[name])
end

local function is_extreme(x, extreme, index)
  return gp.where(gp.eq(x, extreme) | gp.isnan(x), index, math.maxinteger)
end

-- The least index at which the extreme is.
local function find_extreme(array, name, axes, keeps_axes)
  local layout, shape = array._layout, array.shape
  if not layout.boxes then
    check.fail("the nodes of a distributed space have no common numbers, so there is no %s", name)
  end
  local goes = read_axes(shape, axes)
  local index, stride = 1, 1
  for axis = #shape, 1, -1 do
    if goes[axis] then
      local along = { table.unpack({ 1, 1, 1, 1, 1, 1, 1, 1 }, 1, #shape) }
      along[axis] = shape[axis]
      local indices = layout:indices(axis, { 1, shape[axis] }, array.device):reshape(along)
      index, stride = index + (layout:localize(indices) - 1) * stride, stride * shape[axis]
    end
  end
  local extreme = layout:localize(array[name:sub(4)](array, { axis = axes, keepdims = true }))
  local places <close> = class.wrap(layout, fused(is_extreme)(array.part, extreme, index))
  return places:min { axis = axes, keepdims = keeps_axes }
end

local function copy()
  return built_in.operation("copy", 1)
end

local function as_real(x)
  return gp.astype(x, "f64")
end

-- Adds up every rank's real or complex number.
local function total(value)
  if check.is(value, "Complex") then
    return gp.complex(allreduce(value.re), allreduce(value.im))
  end
  return allreduce(value)
end

local function reduce_array(array, name, axes, keeps_axes)
  local layout, shape, part = array._layout, array.shape, array.part
  local goes, result_shape, count = read_axes(shape, axes, keeps_axes)
  local picks = name:find "min$" or name:find "max$"
  local is_complex = part.dtype:find "^c"
  if is_complex and (name == "sum" or name == "mean") then
    local re = reduce_array(array:real(), name, axes, keeps_axes)
    return gp.complex(re, reduce_array(array:imag(), name, axes, keeps_axes))
  elseif is_complex and (picks or name == "prod") then
    check.fail("a distributed array of complex numbers has no %s", name)
  elseif picks and count == 0 then
    check.fail("%s needs at least one element, but the shape is %s", name, shape)
  elseif not (layout.boxes or goes[1]) and name ~= "mean" then -- Each node's result is its own.
    return class.wrap(layout, core.reduce(copy(), name, axes, keeps_axes, part))
  elseif picks and sides.in_solid(part) ~= part then
    return reduce_array(class.wrap(layout, sides.in_solid(part)), name, axes, keeps_axes)
  elseif name == "argmin" or name == "argmax" then
    return find_extreme(array, name, axes, keeps_axes)
  elseif name == "mean" then
    local mean = reductions.reduce(fused(as_real), "sum", axes, keeps_axes, array) / count
    return type(mean) ~= "number" and part.dtype == "f32" and mean:astype "f32" or mean
  end
  local owned <close> = layout.owned_rows and layout:owned_rows(part) or part:slice()
  local has_none = picks and owned.size == 0
  if axes == nil and not keeps_axes then
    local value = not has_none and core.reduce(copy(), name, nil, nil, owned)
    return combine_numbers(name, value, part.dtype)
  end
  local own <close> = has_none and owned:slice() or core.reduce(copy(), name, axes, true, owned)
  local nothing <close> = layout.boxes and not layout.own and gp.empty_like(own):slice { 1, 0 }
  return combine_arrays(layout, name, nothing or own, shape, goes):reshape(result_shape)
end

---core.reduce, where some arguments are distributed.
---@param formula gpuport.Formula
---@param name string
---@param axes? integer|integer[]
---@param keeps_axes? boolean
---@param ... any
---@return any ...
function reductions.reduce(formula, name, axes, keeps_axes, ...)
  local layout = class.find_layout(...)
  local is_plain_sum = (name == "sum" or name == "count") and axes == nil and not keeps_axes
  local results
  if is_plain_sum and layout.boxes then
    results = {
      class.run(
        layout,
        formula,
        core.reduce,
        formula,
        name,
        nil,
        nil,
        class.localize_all(layout, ...)
      ),
    }
  else
    results = {
      class.wrap_all(layout, class.run(layout, formula, formula, class.localize_all(layout, ...))),
    }
  end
  for i, result in ipairs(results) do
    if class.is(result) then
      local array <close> = result
      results[i] = reduce_array(array, name, axes, keeps_axes)
    else
      results[i] = total(result)
    end
  end
  return table.unpack(results)
end

local function read_options(options, ...)
  return check.reduction_options(options, { "axis", "keepdims", ... })
end

for name in ("sum prod mean min max argmin argmax any all count"):gmatch "%S+" do
  Distributed[name] = function(self, options)
    options = read_options(options)
    return reduce_array(class.check(self), name, options.axis, options.keepdims)
  end
end

---The sum of the products of the elements.
---@param other gpuport.Distributed
---@return number
function Distributed:dot(other)
  local layout = class.check(self)._layout
  local y = class.localize(other, layout)
  return total(layout.dot and layout:dot(self.part, y) or self.part:dot(y))
end

local function square(x)
  return as_real(x) ^ 2
end

local function squared_distance(x, centre)
  return (as_real(x) - centre) ^ 2
end

---The Euclidean norm.
---@param options? gpuport.ReduceOptions
---@return any
function Distributed:norm(options)
  options = read_options(options)
  if next(options) then
    local sums = reductions.reduce(fused(square), "sum", options.axis, options.keepdims, self)
    return self.dtype == "f32" and gp.sqrt(sums):astype "f32" or gp.sqrt(sums)
  end
  local layout = class.check(self)._layout
  local squares = self.dtype == "f64" and self:dot(self) or 0
  if squares > 1e-200 and squares < 1e200 then
    return math.sqrt(squares)
  end
  local owned <close> = layout.owned_rows and layout:owned_rows(self.part) or self.part:slice()
  local own = owned:norm()
  local largest = allreduce(own, "max") -- Dividing by it keeps the squares in range.
  if not (largest > 0 and largest < math.huge) then
    return largest
  end
  return largest * math.sqrt(allreduce((own / largest) ^ 2))
end

---The variance, computed in two passes in f64.
---@param options? gpuport.SpreadOptions
---@return any
function Distributed:var(options)
  options = read_options(options, "ddof")
  local axes = options.axis
  local _, _, count = read_axes(class.check(self).shape, axes)
  local mean = reductions.reduce(fused(as_real), "sum", axes, true, self) / count
  local squares =
    reductions.reduce(fused(squared_distance), "sum", axes, options.keepdims, self, mean)
  local variance = squares / math.max(count - check.type(options.ddof or 0, "number", "ddof"), 0)
  return type(variance) ~= "number" and self.dtype == "f32" and variance:astype "f32" or variance
end

---The standard deviation: the square root of the variance.
---@param options? gpuport.SpreadOptions
---@return any
function Distributed:std(options)
  return gp.sqrt(self:var(options))
end

return reductions
