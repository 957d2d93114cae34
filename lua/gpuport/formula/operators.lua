-- The operators of arrays and complex numbers, astype, and the general cases of scale and axpy.

local apply = require "gpuport.formula.apply"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local metamethods = require "gpuport.formula.metamethods"
local object = require "gpuport.object"
local storage = require "gpuport.array.storage"

---@class gpuport.Array
local Array = core.classes.Array.methods
local meta = core.classes.Array.meta

---A complex number, which `gp.complex` makes of two plain ones. It has the operators and the
---functions that complex arrays have.
---@class gpuport.Complex
---@field re number The real part.
---@field im number The imaginary part.
---@operator add(any): any
---@operator sub(any): any
---@operator mul(any): any
---@operator div(any): any
---@operator pow(any): any
---@operator unm: gpuport.Complex
local Complex = (core.classes.Complex or { methods = {} }).methods -- The lua device has none.
local complex_meta = core.classes.Complex and core.classes.Complex.meta or {}

for op, metamethod in pairs(metamethods) do
  local arity = (op == "neg" or op == "not") and 1 or 2
  local function operator(a, b) -- No tail call, so that errors find the operator's line.
    return (apply(op, arity, a, b))
  end
  meta[metamethod] = arity == 2 and op ~= "pow" and built_in.shortcut(operator, 2, op) or operator
  complex_meta[metamethod] = operator
end

function complex_meta.__tostring(z)
  return ("%s %s %si"):format(z.re, z.im < 0 and "-" or "+", math.abs(z.im))
end

---The real part.
---@return number
function Complex:real()
  return apply("real", 1, self)
end

---The imaginary part.
---@return number
function Complex:imag()
  return apply("imag", 1, self)
end

---The complex conjugate.
---@return gpuport.Complex
function Complex:conj()
  return apply("conj", 1, self)
end

---A new array of the complex conjugates.
---@return gpuport.Array
function Array:conj()
  return apply("conj", 1, storage.check_self(self))
end
object.add_shortcut(Array, "conj", "operation", 1, function()
  return built_in.operation("conj", 1)
end)

function meta.__lt()
  check.fail "<, <=, > and >= can't give an array; use gp.lt, gp.le, gp.gt or gp.ge, with gp.where"
end
meta.__le = meta.__lt

local function cast_to(dtype)
  core.cast_number(0, dtype) -- Checks the dtype.
  return built_in.operation("cast", 1, dtype) --[[@as function]]
end

---A copy in another dtype. A float is truncated to make an integer, and it is an error if that is
---out of range. An integer wraps to make a narrower one.
---@param dtype gpuport.Dtype
---@return gpuport.Array
function Array:astype(dtype)
  storage.check_self(self)
  local converted, result = pcall(cast_to(dtype), self)
  if converted then
    return result
  end
  if self.size > 0 and not self.dtype:find "^c" then -- These name the value, if one is to blame.
    core.cast_number(self:min(), dtype)
    core.cast_number(self:max(), dtype)
  end
  error(result, 0)
end
object.add_shortcut(Array, "astype", "cast", {}, cast_to)

-- A whole factor keeps the arithmetic of integer arrays exact.
local function factor_for(array, factor)
  return not array.dtype:find "^[fc]" and type(factor) == "number" and math.tointeger(factor)
    or factor
end

local function add_multiple(y, a, x)
  return y + a * x
end

function core.general.scale(y, factor)
  return built_in.operation("mul", 2):into(y, y, factor_for(y, factor))
end

function core.general.axpy(y, factor, x)
  return built_in.fused(add_multiple):into(y, y, factor_for(y, factor), x)
end
