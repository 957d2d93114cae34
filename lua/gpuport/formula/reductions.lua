-- Reductions of arrays.

local apply = require "gpuport.formula.apply"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local object = require "gpuport.object"
local storage = require "gpuport.array.storage"

---@class gpuport.Array
local Array = core.classes.Array.methods

---With no options, a reduction gives a Lua value. With any, it gives an array.
---@class gpuport.ReduceOptions
---@field axis? integer|integer[] The axes to reduce; by default all.
---@field keepdims? boolean Leaves those axes in the result, with extent 1, so that it broadcasts.

---@class gpuport.SpreadOptions: gpuport.ReduceOptions
---@field ddof? number Divides by the count less this. It is 0 by default; 1 suits a sample.

-- What core.reduce does where a result is complex.
rawset(core.classes.Formula.methods, "_reduce_complex", function(...)
  return require "gpuport.formula.complex_reductions"(...)
end)

local reduce_names, spread_names = { "axis", "keepdims" }, { "axis", "keepdims", "ddof" }

local function reduce(formula, name, options, ...)
  return core.reduce(formula, name, options.axis, options.keepdims, ...)
end

---@param name string
---@return fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
local function reduction(name)
  return function(self, options)
    options = check.reduction_options(options, reduce_names)
    return reduce(built_in.operation("copy", 1), name, options, storage.check_self(self))
  end
end

core.general.sum = reduction "sum"

---The product. Floats are multiplied in f64, and integers in i64.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.prod = reduction "prod"

---The mean, or NaN if there are no elements.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.mean = reduction "mean"

---The least element, or NaN if there is one.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.min = reduction "min"

---The greatest element, or NaN if there is one.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.max = reduction "max"

---The index of the first least element or NaN: from 1, in row-major order of the reduced axes.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.argmin = reduction "argmin"

---The index of the first greatest element or NaN: from 1, in row-major order of the reduced axes.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.argmax = reduction "argmax"

---Whether any element isn't 0.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.any = reduction "any"

---Whether no element is 0.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.all = reduction "all"

---The number of elements that aren't 0.
---@type fun(self: gpuport.Array, options?: gpuport.ReduceOptions): any
Array.count = reduction "count"

for name in ("sum prod mean min max argmin argmax any all count"):gmatch "%a+" do
  object.add_shortcut(name == "sum" and core.general or Array, name, "reduction", name, function()
    return built_in.operation("copy", 1)
  end)
end

local function widened(x, dtype)
  return apply("cast", 1, x, nil, nil, dtype)
end

local function real_product(x, y)
  return widened(x, "f64") * y
end

local function integer_product(x, y)
  return widened(x, "i64") * y
end

local function complex_product(x, y)
  return widened(x, "c128") * y
end

local function is_complex(x)
  return x.dtype == "c64" or x.dtype == "c128"
end

function core.general.dot(x, y)
  return reduce(
    built_in.fused(
      is_complex(x) and complex_product or x.dtype:find "^f" and real_product or integer_product
    ),
    "sum",
    {},
    x,
    y
  )
end

local function in_f64(x)
  return widened(x, "f64")
end

local function squared_distance(x, centre)
  return (in_f64(x) - centre) ^ 2
end

local function in_c128(x)
  return widened(x, "c128")
end

local function complex_squared_distance(x, centre)
  local distance = in_c128(x) - centre
  return distance:real() ^ 2 + distance:imag() ^ 2
end

local function square(x)
  return in_f64(x) ^ 2
end

local function magnitude(x)
  return apply("abs", 1, in_f64(x))
end

-- A power of two, so that it costs no rounding, which keeps the squares in range.
local function usable_scale(largest)
  local for_small = apply("where", 3, apply("lt", 2, largest, 0x1p-400), 0x1p600, 1.0)
  return apply("where", 3, apply("lt", 2, 0x1p400, largest), 0x1p-600, for_small)
end

local function scaled_square(x, largest)
  return (x * usable_scale(largest)) ^ 2
end

local function scaled_root(squares, largest)
  return apply("sqrt", 1, squares) / usable_scale(largest)
end

-- It never underflows to 0, so that a sum which needs scaling shows it.
local function visible_square(x)
  return apply("max", 2, x ^ 2, apply("ne", 2, x, 0) * 0x1p-1000)
end

local function needs_scaling(squares)
  local is_small = apply("lt", 2, 0, squares) & apply("lt", 2, squares, 0x1p-900)
  return is_small | apply("eq", 2, squares, math.huge)
end

local function gives_number(options)
  return options.axis == nil and not options.keepdims
end

-- A sum in the shape that the options ask for. One that is to be a number keeps its axes.
local function sum_to_array(body, options, ...)
  local keeps_axes = options.keepdims or gives_number(options)
  return core.reduce(built_in.fused(body), "sum", options.axis, keeps_axes, ...)
end

-- Takes such an f64 result, and gives it as a number or in the precision of x.
local function as_asked(result, x, options)
  if not gives_number(options) and x.dtype ~= "f32" and x.dtype ~= "c64" then
    return result
  end
  local wide <close> = result
  return gives_number(options) and wide:max() or wide:astype "f32"
end

local function reduce_keeping(body, name, options, ...)
  return core.reduce(built_in.fused(body), name, options.axis, true, ...)
end

function core.general.norm(x, options)
  if is_complex(x) then
    local re <close> = x:real()
    local im <close> = x:imag()
    return apply("hypot", 2, re:norm(options), im:norm(options))
  end
  options = check.reduction_options(options, reduce_names)
  local is_wide = x.dtype == "f64" -- Other dtypes' squares can't leave the range of f64.
  if not is_wide or core.is_computed_at_once(x) then
    local squares = sum_to_array(is_wide and visible_square or square, options, x)
    if not (is_wide and core.reduce(built_in.fused(needs_scaling), "any", nil, false, squares)) then
      return as_asked(built_in.operation("sqrt", 1):into(squares, squares), x, options)
    end
    squares:free()
  end
  local kept <close> = reduce_keeping(magnitude, x.size > 0 and "max" or "sum", options, x)
  local squares = sum_to_array(scaled_square, options, x, kept)
  local largest <close> = kept:reshape(squares.shape)
  return as_asked(built_in.fused(scaled_root):into(squares, squares, largest), x, options)
end

local function spread(x, options, takes_root)
  options = check.reduction_options(options, spread_names)
  local ddof = storage.check_finite(options.ddof or 0, "ddof")
  local total = gives_number(options) and core.squared_deviations(x)
  if total then
    local variance = total / math.max(x.size - ddof, 0)
    return takes_root and math.sqrt(variance) or variance
  end
  local widen, distance = in_f64, squared_distance
  if is_complex(storage.check_self(x)) then
    widen, distance = in_c128, complex_squared_distance
  end
  local mean <close> = reduce_keeping(widen, "mean", options, x)
  local squares <close> = sum_to_array(distance, options, x, mean)
  local variance = squares / math.max(x.size / math.max(mean.size, 1) - ddof, 0)
  if takes_root then
    built_in.operation("sqrt", 1):into(variance, variance)
  end
  return as_asked(variance, x, options)
end

---The variance, computed in two passes in f64.
---@param options? gpuport.SpreadOptions
---@return any
function Array:var(options)
  return spread(self, options, false)
end

---The standard deviation: the square root of the variance.
---@param options? gpuport.SpreadOptions
---@return any
function Array:std(options)
  return spread(self, options, true)
end

---For formulas: reduces over the arguments, which a table of options may follow.
---@param formula gpuport.Formula
---@param name string
---@param ... any
---@return any ...
return function(formula, name, ...)
  local count = select("#", ...)
  local last = count > 0 and select(count, ...)
  if type(last) == "table" and count > formula.arguments then
    local arguments = { ... }
    return reduce(
      formula,
      name,
      check.reduction_options(last, reduce_names),
      table.unpack(arguments, 1, count - 1)
    )
  end
  return core.reduce(formula, name, nil, nil, ...)
end
