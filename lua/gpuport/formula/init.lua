-- The functions of formulas. Each takes arrays, traced values and plain numbers alike.

local check = require "gpuport.check"
local core = require "gpuport.core"
local object = require "gpuport.object"
require "gpuport.formula.operators"
require "gpuport.formula.reductions"

object.load_later(core.classes.Array.methods, "gpuport.formula.grids", "interpolate deposit")

---@class gpuport.elementwise
local elementwise = {}

---An array, a plain number or boolean, or a formula's stand-in for a number.
---@alias gpuport.Value gpuport.Array|gpuport.Complex|number|boolean
---@alias gpuport.Unary fun(x: gpuport.Value): any
---@alias gpuport.Binary fun(a: gpuport.Value, b: gpuport.Value): any

local apply = require "gpuport.formula.apply"
local built_in = require "gpuport.formula.built_in"

local no_surplus = check.no_surplus

local function counted(count, operation)
  built_in.argument_counts[operation] = count
  return operation
end

-- `apply` for one operation.
local function operation(op, arity)
  local function general(a, b, c)
    return apply(op, arity, a, b, c)
  end
  return op == "pow" and general or built_in.shortcut(general, arity, op)
end

local less, at_most, differs = operation("lt", 2), operation("le", 2), operation("ne", 2)
local least, greatest, choose = operation("min", 2), operation("max", 2), operation("where", 3)

---@param op string
---@return gpuport.Unary
local function unary(op)
  local operate = operation(op, 1)
  return counted(1, function(x, surplus)
    if type(surplus) ~= "nil" then
      no_surplus(op, 1, surplus)
    end
    return operate(x)
  end)
end

---@param op string
---@return gpuport.Binary
local function binary(op)
  local operate = operation(op, 2)
  return counted(2, function(a, b, surplus)
    if type(surplus) ~= "nil" then
      no_surplus(op, 2, surplus)
    end
    return operate(a, b)
  end)
end

local function bounded(x, low, high)
  return least(greatest(x, low), high)
end

local clamp = built_in.shortcut(bounded, 3, bounded)

-- A whole number stays as it is, since scaling it might overflow.
local function round_to_fraction(x, unit)
  local whole = apply("floor", 1, x)
  local scaled = apply("round", 1, x * unit) / unit
  return apply("where", 3, apply("eq", 2, x, whole), x, scaled)
end

local function round_to_multiple(x, unit)
  return apply("round", 1, x / unit) * unit
end

---The absolute value.
---@type gpuport.Unary
elementwise.abs = unary "abs"

----1, 0 or 1, or NaN for NaN.
---@type gpuport.Unary
elementwise.sign = unary "sign"

---Rounds down, and keeps the dtype.
---@type gpuport.Unary
elementwise.floor = unary "floor"

---Rounds up, and keeps the dtype.
---@type gpuport.Unary
elementwise.ceil = unary "ceil"

---Rounds to the nearest whole number, halves to the even one, and keeps the dtype. With `digits`
---it gives floats, rounded to that many decimal places, or to tens and so on if that is negative.
---@param x gpuport.Value
---@param digits? integer
---@param ... nil
---@return any
function elementwise.round(x, digits, ...)
  no_surplus("round", 2, ...)
  digits = digits == nil and 0 or check.integer(digits, "the digits of gp.round", -30, 30)
  if digits == 0 then
    return apply("round", 1, x)
  end
  local rounded = built_in.fused(digits > 0 and round_to_fraction or round_to_multiple)
  local unit = 10 ^ math.abs(digits)
  return rounded(x, math.tointeger(unit) or unit)
end

---Rounds towards zero, and keeps the dtype.
---@type gpuport.Unary
elementwise.trunc = unary "trunc"

---The square root.
---@type gpuport.Unary
elementwise.sqrt = unary "sqrt"

---The cube root.
---@type gpuport.Unary
elementwise.cbrt = unary "cbrt"

---e to the power x.
---@type gpuport.Unary
elementwise.exp = unary "exp"

---2 to the power x.
---@type gpuport.Unary
elementwise.exp2 = unary "exp2"

---exp(x) - 1, accurate for small x.
---@type gpuport.Unary
elementwise.expm1 = unary "expm1"

---The logarithm to a base, by default e.
---@param x gpuport.Value
---@param base? gpuport.Value
---@param ... nil
---@return any
function elementwise.log(x, base, ...)
  no_surplus("log", 2, ...)
  if type(base) == "nil" then
    return apply("log", 1, x)
  elseif type(base) == "number" and (base == 2 or base == 10) then
    return apply(base == 2 and "log2" or "log10", 1, x)
  end
  return apply("div", 2, apply("log", 1, x), apply("log", 1, base))
end

---The logarithm to base 2.
---@type gpuport.Unary
elementwise.log2 = unary "log2"

---The logarithm to base 10.
---@type gpuport.Unary
elementwise.log10 = unary "log10"

---log(1 + x), accurate for small x.
---@type gpuport.Unary
elementwise.log1p = unary "log1p"

---The sine of an angle in radians.
---@type gpuport.Unary
elementwise.sin = unary "sin"

---The cosine of an angle in radians.
---@type gpuport.Unary
elementwise.cos = unary "cos"

---The tangent of an angle in radians.
---@type gpuport.Unary
elementwise.tan = unary "tan"

---The inverse sine.
---@type gpuport.Unary
elementwise.asin = unary "asin"

---The inverse cosine.
---@type gpuport.Unary
elementwise.acos = unary "acos"

---The inverse tangent of y, or with x the angle of the point (x, y), as `gp.atan2` gives it.
---@param y gpuport.Value
---@param x? gpuport.Value
---@param ... nil
---@return any
function elementwise.atan(y, x, ...)
  no_surplus("atan", 2, ...)
  if type(x) == "nil" then
    return apply("atan", 1, y)
  end
  return apply("atan2", 2, y, x)
end

---The hyperbolic sine.
---@type gpuport.Unary
elementwise.sinh = unary "sinh"

---The hyperbolic cosine.
---@type gpuport.Unary
elementwise.cosh = unary "cosh"

---The hyperbolic tangent.
---@type gpuport.Unary
elementwise.tanh = unary "tanh"

---The inverse hyperbolic sine.
---@type gpuport.Unary
elementwise.asinh = unary "asinh"

---The inverse hyperbolic cosine.
---@type gpuport.Unary
elementwise.acosh = unary "acosh"

---The inverse hyperbolic tangent.
---@type gpuport.Unary
elementwise.atanh = unary "atanh"

---The error function.
---@type gpuport.Unary
elementwise.erf = unary "erf"

---1 - erf(x), accurate for large x.
---@type gpuport.Unary
elementwise.erfc = unary "erfc"

---a to the power b, as a float: the same as `a ^ b`.
---@type gpuport.Binary
elementwise.pow = binary "pow"

---The angle of the point (b, a), from -pi to pi.
---@type gpuport.Binary
elementwise.atan2 = binary "atan2"

---sqrt(a^2 + b^2), with no overflow on the way.
---@type gpuport.Binary
elementwise.hypot = binary "hypot"

---The magnitude of a with the sign of b.
---@type gpuport.Binary
elementwise.copysign = binary "copysign"

---The mask of a < b.
---@type gpuport.Binary
elementwise.lt = binary "lt"

---The mask of a <= b.
---@type gpuport.Binary
elementwise.le = binary "le"

---The mask of a == b.
---@type gpuport.Binary
elementwise.eq = binary "eq"

---The mask of a ~= b.
---@type gpuport.Binary
elementwise.ne = binary "ne"

---The mask of a > b.
---@param a gpuport.Value
---@param b gpuport.Value
---@param ... nil
---@return any
function elementwise.gt(a, b, ...)
  no_surplus("gt", 2, ...)
  return less(b, a)
end

---The mask of a >= b.
---@param a gpuport.Value
---@param b gpuport.Value
---@param ... nil
---@return any
function elementwise.ge(a, b, ...)
  no_surplus("ge", 2, ...)
  return at_most(b, a)
end

local function fold(op, result, ...)
  local operate = op == "min" and least or greatest
  if select("#", ...) == 1 then
    return operate(result, ...)
  end
  local others = table.pack(...)
  if others.n == 0 then
    check.fail("gp.%s compares two or more values; x:%s() reduces one array", op, op)
  end
  for k = 1, others.n do
    result = operate(result, others[k])
  end
  return result
end

---The least of two or more values, element by element. NaN if any is NaN.
---@param ... gpuport.Value
---@return any
function elementwise.min(...)
  return fold("min", ...)
end

---The greatest of two or more values, element by element. NaN if any is NaN.
---@param ... gpuport.Value
---@return any
function elementwise.max(...)
  return fold("max", ...)
end

---The complex number with these real and imaginary parts.
---@type gpuport.Binary
elementwise.complex = binary "complex"

---The real part.
---@type gpuport.Unary
elementwise.real = unary "real"

---The imaginary part.
---@type gpuport.Unary
elementwise.imag = unary "imag"

---The complex conjugate.
---@type gpuport.Unary
elementwise.conj = unary "conj"

---x, but no less than `low` and no more than `high`.
---@param x gpuport.Value
---@param low gpuport.Value
---@param high gpuport.Value
---@param ... nil
---@return any
function elementwise.clamp(x, low, high, ...)
  no_surplus("clamp", 3, ...)
  return clamp(x, low, high)
end

---a where the condition is neither 0 nor false, and b elsewhere. Both are computed everywhere.
---@param condition gpuport.Value
---@param a gpuport.Value
---@param b gpuport.Value
---@param ... nil
---@return any
function elementwise.where(condition, a, b, ...)
  no_surplus("where", 3, ...)
  return choose(condition, a, b)
end

---The mask of the NaNs.
---@param x gpuport.Value
---@param ... nil
---@return any
function elementwise.isnan(x, ...)
  no_surplus("isnan", 1, ...)
  return differs(x, x)
end

---The mask of the infinities.
---@param x gpuport.Value
---@param ... nil
---@return any
function elementwise.isinf(x, ...)
  no_surplus("isinf", 1, ...)
  return apply("eq", 2, apply("abs", 1, x), math.huge)
end

---The mask of what is neither infinite nor NaN.
---@param x gpuport.Value
---@param ... nil
---@return any
function elementwise.isfinite(x, ...)
  no_surplus("isfinite", 1, ...)
  return apply("lt", 2, apply("abs", 1, x), math.huge)
end

---Converts to a dtype. A float is truncated to make an integer, and it is an error if that is out
---of range. An integer wraps to make a narrower one.
---@param x gpuport.Value
---@param dtype gpuport.Dtype
---@param ... nil
---@return any
function elementwise.astype(x, dtype, ...)
  no_surplus("astype", 2, ...)
  core.cast_number(0, dtype) -- Checks the dtype.
  if check.is(x, "Array") then
    return (x --[[@as gpuport.Array]]):astype(dtype)
  elseif check.is(x, "Complex") then
    return built_in.operation("cast", 1, dtype)(x)
  end
  return apply("cast", 1, x, nil, nil, dtype)
end

-- stylua: ignore
for name, count in pairs {
  round = 1, log = 1, atan = 1, isnan = 1, isinf = 1, isfinite = 1,
  gt = 2, ge = 2, clamp = 3, where = 3,
} do
  counted(count, elementwise[name])
end

---Makes one kernel of a function of numbers, which then runs on arrays in one pass with no
---temporaries. The function is traced now, and a call raises if what it captured has changed.
---@param body function
---@param options? {arguments?: integer} How many arguments it takes, if it is declared with `...`.
---@param ... nil
---@return gpuport.Formula
function elementwise.fuse(body, options, ...)
  no_surplus("fuse", 2, ...)
  return require "gpuport.formula.fuse"(body, options)
end

return elementwise
