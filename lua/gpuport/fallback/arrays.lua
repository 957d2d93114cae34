-- Arrays: making, copying and converting them.

local device = require "gpuport.fallback.device"
local layout = require "gpuport.fallback.layout"
local numbers = require "gpuport.fallback.numbers"
local objects = require "gpuport.fallback.objects"

local core, fail, text = objects.core, objects.fail, layout.text

local MAX_SIZE = 1 << 28 -- Each number takes 16 bytes.

local Array = objects.class("Array", "an array", { "size", "dtype", "contiguous" })

local storable = {
  f32 = "a number",
  f64 = "a number",
  i32 = "an integer from -2147483648 to 2147483647 to go in an i32 array",
  i64 = "an integer to go in an i64 array",
  u8 = "an integer from 0 to 255 to go in a u8 array",
  bool = "0, 1 or a boolean to go in a bool array",
}

---The value as an element of the dtype.
function Array.element(value, dtype, what)
  if dtype == "bool" and type(value) == "boolean" then
    return value and 1 or 0
  end
  return type(value) == "number" and numbers.exact(value, dtype)
    or objects.expected(value, what, storable[dtype])
end

---An array over a list of elements.
function Array.of(values, dtype, shape)
  return Array.new(layout.new(values, dtype, shape))
end

---Like `Array.check`, but it knows of the other devices' arrays.
function Array.operand(value, what)
  if getmetatable(value) == "gpuport.Array" and not objects.class_of[value] then
    fail(
      "the arrays are on different devices, lua and %s; x:to(device) moves one",
      value.device.label
    )
  end
  return Array.check(value, what)
end

---The number of elements of a new array.
function Array.check_size(shape)
  local size = 1.0
  for _, extent in ipairs(shape) do
    if extent < 0 then
      fail("the shape %s has a negative extent", text(shape))
    end
    size = size * extent
  end
  if size >= 2 ^ 63 then
    fail("the shape %s is too large: its size overflows 64 bits", text(shape))
  elseif size > MAX_SIZE then
    fail("the shape %s is too large: over %d elements needs the native core", text(shape), MAX_SIZE)
  end
  return math.tointeger(size)
end

local function repeated(value, count)
  local values = {}
  for i = 1, count do
    values[i] = value
  end
  return values
end

for _, name in ipairs { "shape", "strides" } do
  Array.fields[name] = function(self)
    return setmetatable({ table.unpack(Array.check(self)[name]) }, objects.shared.shape_meta)
  end
end

function Array.fields.bytes(self)
  return self.size * string.packsize(numbers.dtypes[self.dtype].format)
end

function Array.fields.device(self)
  return Array.check(self) and device
end

function Array.fields.memory()
  return "device"
end

core.to_dlpack = objects.lacks "DLPack"

function core.empty(_, dtype, shape)
  local zero = Array.element(0, numbers.check_dtype(dtype))
  shape = layout.check_shape(shape)
  return Array.of(repeated(zero, Array.check_size(shape)), dtype, shape)
end

function core.kind_of_array() end

function core.check_axis(self, axis)
  return layout.check_axis(Array.check(self).shape, axis)
end

function core.set_all(self, value, what)
  local array = Array.check(self)
  layout.write(array, repeated(Array.element(value, array.dtype, what or "the value"), array.size))
  return self
end

function Array.methods.fill(self, value)
  return core.set_all(self, value, "the value to fill with")
end

function core.copy(self, source)
  local to = Array.check(self)
  layout.write(to, layout.read(Array.check(source, "what is copied"), to.shape))
  return self
end

function core.join_if_alike() end

function core.squared_deviations() end

function core.search_if_alike() end

function core.is_computed_at_once() end

function core.shortcut(_, general)
  return general
end

function core.copy_to(self)
  local array = Array.check(self)
  return Array.of(layout.read(array), array.dtype, array.shape)
end

function core.fill_sequence(self, first, step, last)
  local array = Array.check(self)
  local dtype = numbers.dtypes[array.dtype]
  if array.size > 0 and not dtype.is_float then
    first = Array.element(first, array.dtype, "the first value")
    step = objects.integer(step, "the step between integers")
    last = Array.element(last, array.dtype, "the last value")
  elseif dtype.is_float then
    first, step = first * 1.0, step * 1.0
  end
  for i = 1, array.size do
    array.data[i] = dtype.fit(i < array.size and first + (i - 1) * step or last)
  end
  return self
end

-- Appends the numbers of a nested table. `path` names it in messages.
local function flatten(value, shape, depth, path, array)
  local extent = shape[depth]
  if not extent and type(value) ~= "table" then
    table.insert(array.data, Array.element(value, array.dtype, path))
    return
  elseif not extent or type(value) ~= "table" then
    local expected = extent and "a table, like the first" or "a number, like the first"
    objects.expected(value, "the table is ragged: " .. path, expected)
  elseif #value ~= extent then
    fail("the table is ragged: %s has length %d, but the first has length %d", path, #value, extent)
  end
  for key, item in pairs(value) do
    local is_listed = math.type(key) == "integer" and key >= 1 and key <= extent
    if not is_listed and not (key == "n" and item == extent) then
      fail("%s must be a plain list, but it has the key %s beside %d items", path, key, extent)
    end
  end
  for i = 1, extent do
    local item_path = path .. "[" .. i .. "]"
    if value[i] == nil then
      fail("%s is nil", item_path)
    end
    flatten(value[i], shape, depth + 1, item_path, array)
  end
end

function core.from_table(_, dtype, values)
  local shape, first = {}, values
  while type(first) == "table" do
    if #shape == 8 then
      fail "the table is nested too deeply: an array has at most 8 axes"
    end
    shape[#shape + 1], first = #first, first[1]
  end
  Array.check_size(shape)
  local array = layout.new({}, numbers.check_dtype(dtype), shape)
  flatten(values, shape, 1, "values", array)
  return Array.new(array)
end

local function nested(array, axis, place)
  if axis > #array.shape then
    return array.data[place]
  end
  local items = {}
  for i = 1, array.shape[axis] do
    items[i] = nested(array, axis + 1, place + (i - 1) * array.strides[axis])
  end
  return items
end

function Array.methods.totable(self)
  local array = Array.check(self)
  return nested(array, 1, array.first)
end

function Array.methods.tobytes(self)
  local array = Array.check(self)
  local pieces = {}
  for i, value in ipairs(layout.read(array)) do
    pieces[i] = string.pack(numbers.dtypes[array.dtype].format, value)
  end
  return table.concat(pieces)
end

function core.from_bytes(_, dtype, bytes)
  local format = numbers.dtypes[numbers.check_dtype(dtype)].format
  local size, values = string.packsize(format), {}
  if #bytes % size ~= 0 then
    local message = "the string's %d bytes aren't a whole number of %s elements, of %d each"
    fail(message, #bytes, dtype, size)
  end
  for i = 1, #bytes // size do
    values[i] = string.unpack(format, bytes, (i - 1) * size + 1)
  end
  return Array.of(values, dtype, { #values })
end

return Array
