-- Looks values up in sorted vectors, and compares arrays.

local check = require "gpuport.check"
local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local object = require "gpuport.object"
local storage = require "gpuport.array.storage"

local eq = gp.eq

---@class gpuport.Array
local Array = core.classes.Array.methods

---@class gpuport.searching
local searching = {}

---@class gpuport.SearchOptions
---@field side? "left"|"right" Whether a value goes before its equals, the default, or after them.

---@class gpuport.InterpOptions
---@field left? number The result before the first knot; by default the value there.
---@field right? number The result after the last; likewise.

---@class gpuport.ToleranceOptions
---@field rtol? number By default 1e-5.
---@field atol? number By default 1e-8.

local function check_vector(vector, what)
  if #vector.shape ~= 1 or vector.dtype:find "^c" then
    check.fail("%s must be a real vector, got %s of shape %s", what, vector.dtype, vector.shape)
  end
  return vector
end

---Gives an array, whether the values are one, a table or a number.
local function as_array(values, device, what)
  if check.is(values, "Array") then
    return values
  elseif type(values) == "number" then
    local dtype = math.type(values) == "integer" and "i64" or "f64"
    return gp.full(1, values, { device = device, dtype = dtype })
  elseif type(values) == "table" and not getmetatable(values) then
    return gp.array(values, { device = device })
  end
  return storage.check_array(values, what)
end

local function in_dtype(array, dtype)
  return array.dtype == dtype and array or array:astype(dtype)
end

local search_names, sides = { "side" }, { "left", "right" }

---Where values would be inserted to keep this vector sorted, from 1 to `#x + 1`. It raises if the
---vector isn't sorted.
---@param values gpuport.Array|table|number
---@param options? gpuport.SearchOptions
---@return any places An "i64" array of their shape, or an integer for a number.
function Array:searchsorted(values, options)
  local found = options == nil and core.search_if_alike(self, values)
  if found then
    return found
  end
  local side = options ~= nil and storage.options(options, search_names).side
  local passes_equals = side and check.choice(side, "side", sides) == "right"
  local sorted = storage.check_self(self)
  local wanted = check.is(values, "Array") and values or as_array(values, self.device, "the values")
  if sorted.dtype ~= wanted.dtype then
    local dtype = core.common_dtype(sorted.dtype, wanted.dtype)
    sorted, wanted = in_dtype(sorted, dtype), in_dtype(wanted, dtype)
  end
  local places = core.search(sorted, wanted, passes_equals)
  return type(values) == "number" and places[1] or places
end

-- NaNs come last.
local function differs(later, earlier)
  return gp.ne(later, earlier) & eq(earlier, earlier)
end

---The distinct elements as a sorted vector, and how often each occurs. All NaNs count as one.
---@return gpuport.Array values
---@return gpuport.Array counts A vector of "i64".
function Array:unique()
  local flat <close> = storage.flat(storage.check_self(self))
  local sorted <close> = flat:sorted()
  local is_first <close> = gp.ones(#sorted + 1, { device = self.device, dtype = "bool" })
  if #sorted > 1 then
    fused(differs):into(is_first:slice { 2, -2 }, sorted:slice { 2, -1 }, sorted:slice { 1, -2 })
  end
  local starts <close> = is_first:nonzero()
  return sorted:gather(starts:slice { 1, #starts - 1 }), starts:diff()
end

---Interpolates linearly in a table of values, in "f64".
---@param x gpuport.Array|table|number Where to.
---@param knots gpuport.Array|number[] They must rise.
---@param values gpuport.Array|number[] One for each knot.
---@param options? gpuport.InterpOptions
---@return any values An array with the shape of x, or a number for a number.
function searching.interp(x, knots, values, options)
  options = storage.options(options, { "left", "right" })
  local model = check.is(x, "Array") and x or check.is(knots, "Array") and knots or values
  local device = check.is(model, "Array") and model.device or nil
  local xs = in_dtype(check_vector(as_array(knots, device, "the knots"), "the knots"), "f64")
  local ys = in_dtype(check_vector(as_array(values, device, "the values"), "the values"), "f64")
  if #xs ~= #ys or #xs < 2 then
    check.fail("interp needs a value for each of at least 2 knots, got %d for %d", #ys, #xs)
  end
  local left = check.type(options.left or ys[1], "number", "left")
  local right = check.type(options.right or ys[#ys], "number", "right")
  local result = core.search(xs, in_dtype(as_array(x, device, "x"), "f64"), true, ys, left, right)
  return type(x) == "number" and result[1] or result
end

local function is_close(a, b, rtol, atol)
  local size = gp.abs(b * 1.0)
  return eq(a, b) | (gp.le(gp.abs(a * 1.0 - b), atol + rtol * size) & gp.isfinite(size))
end

---Whether |a - b| <= atol + rtol |b| for all the elements, which broadcast. NaN is never close.
---@param a gpuport.Array|number
---@param b gpuport.Array|number
---@param options? gpuport.ToleranceOptions
---@return boolean
function searching.allclose(a, b, options)
  options = storage.options(options, { "rtol", "atol" })
  local rtol = storage.check_finite(options.rtol or 1e-5, "rtol")
  local atol = storage.check_finite(options.atol or 1e-8, "atol")
  if check.is(a, "Array") and check.is(b, "Array") then
    return core.reduce(fused(is_close), "all", nil, false, a, b, rtol, atol)
  end
  local close = fused(is_close)(a, b, rtol, atol)
  return close == true or close ~= false and close:all()
end

return object.export(searching)
