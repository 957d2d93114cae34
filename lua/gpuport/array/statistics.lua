-- Cumulative sums, sorting, quantiles and histograms.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

---@class gpuport.Array
local Array = core.classes.Array.methods

---@class gpuport.AlongOptions
---@field axis? integer By default all the elements count as one vector.

---@class gpuport.SortOptions
---@field axis? integer By default the last, so each row of a matrix is sorted.
---@field descending? boolean Whether the greatest comes first. NaN is last either way.

---@class gpuport.HistogramOptions
---@field bins? integer|number[]|gpuport.Array How many equal bins (by default 10), or their edges.
---@field min? number The lower edge of equal bins; by default the least element.
---@field max? number The upper edge; by default the greatest element.

---A new array of running totals. Integers give "i64", and "f32" is added in "f64".
---@param options? gpuport.AlongOptions
---@return gpuport.Array
function Array:cumsum(options)
  local axis = storage.options(options, { "axis" }).axis
  if axis ~= nil then
    return core.cumsum(self, axis)
  end
  local flat <close> = storage.flat(storage.check_self(self))
  return core.cumsum(flat, 1)
end

---A view with one axis in a new place, and the others in their old order.
---@param array gpuport.Array
---@param from integer
---@param to integer
---@return gpuport.Array
local function move_axis(array, from, to)
  local order = {}
  for axis = 1, #array.shape do
    order[axis] = axis
  end
  table.insert(order, to, table.remove(order, from))
  return array:transpose(order)
end

---@param array gpuport.Array
---@param options? gpuport.SortOptions
---@param gives_order boolean
---@return gpuport.Array
local function sort_along(array, options, gives_order)
  if options == nil then
    core.check_axis(array, -1)
    return core.sort(array, false, gives_order)
  end
  options = storage.options(options, { "axis", "descending" })
  local descending = check.type(options.descending or false, "boolean", "descending")
  local axis, last = core.check_axis(array, options.axis or -1), #array.shape
  if axis == last then
    return core.sort(array, descending, gives_order)
  end
  local rows <close> = move_axis(array, axis, last)
  local sorted <close> = core.sort(rows, descending, gives_order)
  local restored <close> = move_axis(sorted, last, axis)
  return restored:clone()
end

---A new array with the elements sorted along an axis. NaN comes last.
---@param options? gpuport.SortOptions
---@return gpuport.Array
function Array:sorted(options)
  return sort_along(self, options, false)
end

---Sorts the elements in place, as `table.sort` does. NaN comes last.
---@param options? gpuport.SortOptions
---@return gpuport.Array self
function Array:sort(options)
  local sorted <close> = sort_along(self, options, false)
  return core.copy(self, sorted)
end

---The indices that sort the array, as "i64": `x:gather(x:argsort())` is a sorted vector. Equal
---elements keep their order.
---@param options? gpuport.SortOptions
---@return gpuport.Array
function Array:argsort(options)
  return sort_along(self, options, true)
end

---Where each quantile lies among `length` sorted values, counted from 0.
---@param fractions any[]
---@param length integer
---@return number[] places
---@return integer lowest The first rank that they need.
---@return integer highest
local function quantile_places(fractions, length)
  local places, lowest, highest = {}, length, 0
  for index = 1, math.max(#fractions, 1) do
    local fraction = fractions[index]
    if type(fraction) ~= "number" or not (fraction >= 0 and fraction <= 1) then
      check.expected(fraction, "a quantile", "a number from 0 to 1")
    end
    places[index] = fraction * (length - 1)
    lowest = math.min(lowest, math.floor(places[index]))
    highest = math.max(highest, math.ceil(places[index]))
  end
  return places, lowest, highest
end

---@param ranked gpuport.Array Sorted along its first axis.
---@param place number
---@return any quantile A number for a vector, and else an array.
local function interpolate(ranked, place)
  local gp = require "gpuport"
  local low, high = ranked[math.floor(place) + 1], ranked[math.ceil(place) + 1]
  local last, weight = ranked[#ranked], place % 1.0
  local value = gp.where(gp.eq(low, high), low * 1.0, low * (1 - weight) + high * weight)
  return ranked.dtype:find "^f" and gp.where(gp.ne(last, last), last, value) or value
end

---The value that a fraction of the elements lie below, interpolated linearly between neighbours.
---It is NaN if an element is. One fraction gives a number, or with an axis an array without that
---axis. A list of fractions gives an array with one such result for each.
---@param fraction number|number[] From 0 to 1.
---@param options? gpuport.AlongOptions
---@return any
function Array:quantile(fraction, options)
  local axis = storage.options(options, { "axis" }).axis
  local last = axis == nil and 1 or #storage.check_self(self).shape
  local rows <close> = axis == nil and storage.flat(storage.check_self(self))
    or move_axis(self, core.check_axis(self, axis), last)
  local length, is_list = rows.shape[last], type(fraction) == "table"
  if length == 0 then
    check.fail "a quantile needs at least one element"
  end
  local fractions = type(fraction) == "table" and fraction or { fraction }
  local results, lowest, highest = quantile_places(fractions, length)
  local sorted <close> = core.sort(rows, false, false, lowest, length - 1 - highest)
  local ranked <close> = move_axis(sorted, last, 1)
  for index, place in ipairs(results) do
    results[index] = interpolate(ranked, place)
  end
  if last > 1 then
    return is_list and require("gpuport").stack(results) or results[1]
  elseif is_list or axis ~= nil then
    local dtype = self.dtype == "f32" and "f32" or "f64"
    return core.from_table(self.device, dtype, is_list and results or results[1])
  end
  return results[1]
end

---The middle value: `x:quantile(0.5, options)`.
---@param options? gpuport.AlongOptions
---@return any
function Array:median(options)
  return storage.check_self(self):quantile(0.5, options)
end

---@param array gpuport.Array
---@param options gpuport.HistogramOptions
---@return gpuport.Array
local function even_edges(array, options)
  local bins = check.integer(options.bins or 10, "the number of bins", 1, 1 << 40)
  local low = options.min ~= nil and storage.check_finite(options.min, "min")
  local high = options.max ~= nil and storage.check_finite(options.max, "max")
  low = (low or array.size > 0 and array:min() or (high or 1) - 1) + 0.0
  high = (high or array.size > 0 and array:max() or low + 1) + 0.0
  if low - low ~= 0 or high - high ~= 0 then
    check.fail "the array holds NaN or an infinity, so its histogram needs the options min and max"
  elseif low > high then
    check.fail("the bins can't run from %s down to %s", low, high)
  elseif low == high then
    low, high = low - 0.5, high + 0.5
  end
  return require("gpuport").linspace(low, high, bins + 1, { device = array.device })
end

---@param array gpuport.Array
---@param options table
---@return gpuport.Array
local function given_edges(array, options)
  if options.min ~= nil or options.max ~= nil then
    check.fail "min and max are for equal bins, but bins is a list of edges"
  end
  local edges = require("gpuport").array(options.bins, { device = array.device, dtype = "f64" })
  if #edges.shape ~= 1 or #edges < 2 then
    check.fail "bins must be a count, or a list of at least two edges"
  end
  local values = edges:totable()
  for index, edge in ipairs(values) do
    if edge ~= edge or edge < (values[index - 1] or edge) then
      check.fail("the edges of the bins must rise, but edge %d is %s", index, edge)
    end
  end
  return edges
end

---Counts the elements in bins. A bin includes its lower edge, and the last one its upper edge too.
---Elements outside the bins, and NaN, aren't counted.
---@param options? gpuport.HistogramOptions
---@return gpuport.Array counts A vector of "i64".
---@return gpuport.Array edges One more than there are bins.
function Array:histogram(options)
  options = storage.options(options, { "bins", "min", "max" })
  local has_edges = type(options.bins) == "table" or check.is(options.bins, "Array")
  local edges = (has_edges and given_edges or even_edges)(storage.check_self(self), options)
  return core.histogram(self, edges), edges
end
