-- Makes arrays from values, constants and sequences.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"
local dispatch = require "gpuport.dispatch"
local storage = require "gpuport.array.storage"

local check_finite = storage.check_finite

---@class gpuport.constructors
local constructors = {}

---Where a new array lives and what it holds.
---@class gpuport.ArrayOptions
---@field device? string|gpuport.Device By default the current device.
---@field dtype? gpuport.Dtype By default "f64", or "c128" for complex values.
---@field memory? gpuport.Memory By default the device's own.

---An array with the numbers of a nested table, or a copy of another array, whose dtype it keeps.
---A list of arrays is stacked. A plain number gives an array with no axes.
---@param values table|number|gpuport.Array
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.array(values, options)
  if type(values) == "number" and type(options) == "number" then
    check.fail("the values are one table: write gp.array{%s, %s, ...}", values, options)
  end
  options = storage.options(options)
  if check.is(values, "Array") then
    return storage.allocate(values.shape, options, values.dtype):assign(values)
  elseif type(values) == "table" and check.is(values[1], "Array") then
    local stacked <close> = require("gpuport.array.joining").stack(values)
    return constructors.array(stacked, options)
  elseif type(values) ~= "table" and not storage.is_number(values) then
    check.expected(values, "the values", "a table, a number or an array")
  end
  local device = storage.device(options)
  local is_read, array = pcall(core.from_table, device, options.dtype or "f64", values)
  if not is_read then -- Only now is the table worth searching for complex numbers.
    if options.dtype or storage.dtype_of(values) ~= "c128" then
      error(array, 0)
    end
    array = core.from_table(device, "c128", values)
  end
  return storage.adopt(array, options)
end

---An array whose elements are undefined until they are written.
---@param shape gpuport.Shape
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.empty(shape, options)
  return storage.allocate(shape, storage.options_after_shape(shape, options))
end

---An array with one value in every element.
---@param shape gpuport.Shape
---@param value number|gpuport.Complex
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.full(shape, value, options)
  if type(shape) == "number" and type(options) == "number" then
    storage.options_after_shape(shape, value)
  end
  local array = storage.allocate(shape, storage.options(options), storage.dtype_of(value))
  return core.set_all(array, value)
end

---An array of zeros.
---@param shape gpuport.Shape
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.zeros(shape, options)
  return core.set_all(storage.allocate(shape, storage.options_after_shape(shape, options)), 0)
end

---An array of ones.
---@param shape gpuport.Shape
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.ones(shape, options)
  return core.set_all(storage.allocate(shape, storage.options_after_shape(shape, options)), 1)
end

---An array with the shape, dtype and device of another, whose elements are undefined.
---@param model gpuport.Array
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.empty_like(model, options)
  local handler = dispatch.find("empty_like", model)
  if handler then
    return handler(model, options)
  end
  return storage.allocate_like(storage.check_array(model, "the model"), storage.options(options))
end

---An array of zeros with the shape, dtype and device of another.
---@param model gpuport.Array
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.zeros_like(model, options)
  return core.set_all(constructors.empty_like(model, options), 0)
end

---An array of ones with the shape, dtype and device of another.
---@param model gpuport.Array
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.ones_like(model, options)
  return core.set_all(constructors.empty_like(model, options), 1)
end

---A matrix with ones on its diagonal and zeros elsewhere.
---@param size integer|integer[] The number of rows and columns, or `{rows, columns}`.
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.eye(size, options)
  options = storage.options_after_shape(size, options)
  local matrix = constructors.zeros(type(size) == "number" and { size, size } or size, options)
  local diagonal <close> = matrix:diagonal()
  core.set_all(diagonal, 1)
  return matrix
end

---`last - first`, which Lua's integers would wrap around.
---@param first number
---@param last number
---@return number
local function distance(first, last)
  local rounded = last + 0.0 - first
  if math.abs(rounded) == math.huge then
    check.fail("the distance from %s to %s overflows", first, last)
  end
  return math.abs(rounded) < 2 ^ 62 and last - first or rounded
end

---`count` evenly spaced numbers. The first is exactly `first`, and the last exactly `last`.
---@param first number
---@param last number
---@param count integer
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function constructors.linspace(first, last, count, options)
  local span =
    distance(check_finite(first, "the first value"), check_finite(last, "the last value"))
  count = check.integer(count, "the number of values", 0)
  local values = storage.allocate(count, storage.options(options))
  if count < 2 then
    return core.fill_sequence(values, first, 0, first)
  end
  local is_whole = math.type(span) == "integer" and span % (count - 1) == 0
  return core.fill_sequence(
    values,
    first,
    is_whole and span // (count - 1) or span / (count - 1),
    last
  )
end

---@param dividend integer Both count as unsigned.
---@param divisor integer
---@return integer
local function unsigned_quotient(dividend, divisor)
  local quotient = divisor > 0 and (dividend >> 1) // divisor << 1 or 0
  return math.ult(dividend - quotient * divisor, divisor) and quotient or quotient + 1
end

---`count_steps` for integers, which is exact even where their distance overflows.
---@param first integer
---@param last integer
---@param step integer
---@return number steps
---@return number reached
local function count_whole_steps(first, last, step)
  if step > 0 and last < first or step < 0 and last > first then
    return -1, first
  end
  local span = step > 0 and last - first or first - last
  local steps = step == 1 and span or unsigned_quotient(span, math.abs(step))
  return steps >= 0 and steps or math.huge, first + steps * step
end

---How many steps fit in a range, and where they end.
---@param first number
---@param last number
---@param step number
---@return number steps
---@return number reached
local function count_steps(first, last, step)
  local from, to, by = math.tointeger(first), math.tointeger(last), math.tointeger(step)
  if from and to and by then
    return count_whole_steps(from, to, by)
  end
  local span = distance(first, last)
  local steps = span / step
  local nearest = (steps + 0.5) // 1
  local rounding = 2 ^ -51 * (math.abs(first + 0.0) + math.abs(last + 0.0))
  if nearest > 0 and math.abs(span - nearest * step) <= rounding then
    return nearest, last
  end
  steps = math.floor(steps)
  return steps, first + steps * step
end

---The numbers from `first` to `last`, both included, as in Lua's `for`. `gp.arange(n)` counts from
---1 to n. An end that is missed only by rounding counts: `gp.arange(0, 0.3, 0.1)` has 4 values.
---@param first number
---@param last? number
---@param step? number By default 1.
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
---@overload fun(last: number, options?: gpuport.ArrayOptions): gpuport.Array
---@overload fun(first: number, last: number, options?: gpuport.ArrayOptions): gpuport.Array
function constructors.arange(first, last, step, options)
  if options == nil and step == nil and (last == nil or type(last) == "table") then
    first, last, options = 1, first, last --[[@as table?]]
  elseif options == nil and type(step) == "table" then
    step, options = nil, step
  end
  first, last = check_finite(first, "the first value"), check_finite(last, "the last value")
  step = step == nil and 1 or check_finite(step, "the step")
  if step == 0 then
    check.fail "the step can't be 0"
  end
  local steps, reached = count_steps(first, last, step)
  if steps >= 2 ^ 62 then
    check.fail("there are too many steps of %s from %s to %s", step, first, last)
  end
  local values = storage.allocate(steps < 0 and 0 or steps + 1, storage.options(options))
  return core.fill_sequence(values, first, step, reached)
end

---@class gpuport.BytesOptions: gpuport.ArrayOptions
---@field shape? gpuport.Shape By default a vector.

local bytes_options = storage.option_names "shape"

---An array from the bytes of its elements, in row-major order and this machine's byte order, as
---`x:tobytes()` and `string.pack` give them.
---@param bytes string
---@param options? gpuport.BytesOptions
---@return gpuport.Array
function constructors.frombytes(bytes, options)
  options = storage.options(options, bytes_options)
  check.type(bytes, "string", "the bytes")
  local device = storage.device(options)
  local vector = core.from_bytes(device, options.dtype or "f64", bytes)
  vector = storage.adopt(vector, options)
  if options.shape == nil then
    return vector
  end
  local flat <close> = vector
  return flat:reshape(options.shape)
end

---An array over the memory of a DLPack capsule, from another C module. It takes the tensor.
---@param capsule userdata
---@return gpuport.Array
function constructors.from_dlpack(capsule)
  return core.from_dlpack(capsule, devices._host())
end

return constructors
