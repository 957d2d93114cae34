-- Random arrays for property tests, each with its elements as a plain list.

local gp = require "gpuport"
local model = require "spec.array.model"

local samples = {}

samples.dtypes, samples.pick, samples.size = model.dtypes, model.pick, model.size

function samples.shape(most_axes, longest)
  local shape = {}
  for axis = 1, math.random(most_axes) do
    shape[axis] = math.random(longest)
  end
  return shape
end

-- Floats are multiples of 1/8, so that sums and small products are exact.
function samples.number(dtype)
  if dtype == "u8" then
    return math.random(0, 255)
  end
  return dtype:find "^f" and math.random(-80, 80) / 8 or math.random(-1000, 1000)
end

-- An array of that shape, whose axes lie in memory in any order, direction and spacing.
function samples.view(shape, dtype)
  local order, inverse, storage, ranges = {}, {}, {}, {}
  for axis = 1, #shape do
    table.insert(order, math.random() < 0.6 and axis or math.random(axis), axis)
  end
  for place, axis in ipairs(order) do
    local step, margin = samples.pick { 1, 1, 1, 2, -1, -3 }, samples.pick { 0, 0, 1 }
    local span = (shape[axis] - 1) * math.abs(step) + 1
    storage[place], inverse[axis] = span + margin, place
    ranges[place] = step > 0 and { 1 + margin, span + margin, step } or { span, 1, step }
  end
  return gp.zeros(storage, { dtype = dtype }):slice(table.unpack(ranges)):transpose(inverse)
end

-- Such a view with random elements, and those in row-major order.
function samples.array(shape, dtype, draw)
  local values = {}
  for i = 1, samples.size(shape) do
    values[i] = (draw or samples.number)(dtype)
  end
  local source = gp.array(values, { dtype = dtype }):reshape(shape)
  return samples.view(shape, dtype):assign(source), values
end

function samples.elements(array)
  return array:clone():reshape(array.size):totable()
end

-- A shape that broadcasts to `shape`.
function samples.narrower(shape)
  local result = table.move(shape, math.random(#shape), #shape, 1, {})
  for axis = 1, #result do
    result[axis] = math.random() < 0.3 and 1 or result[axis]
  end
  return result
end

-- The place in an array of shape `from` that element `place` of its broadcast to `to` repeats.
function samples.broadcast_place(place, from, to)
  local rest, result, stride = place - 1, 1, 1
  for back = 0, #from - 1 do
    local extent = from[#from - back]
    result = result + rest % to[#to - back] % extent * stride
    rest, stride = rest // to[#to - back], stride * extent
  end
  return result
end

-- What an element of that dtype holds once it is given this value.
function samples.stored(value, dtype)
  if type(value) == "boolean" then
    return value and 1 or 0
  elseif dtype == "f32" then
    return (string.unpack("f", string.pack("f", value)))
  elseif dtype == "u8" then
    return value & 255
  elseif dtype == "i32" then
    return (value + (1 << 31)) % (1 << 32) - (1 << 31)
  end
  return dtype == "f64" and value * 1.0 or value
end

-- Compares lists element by element, where NaN equals NaN.
function samples.assert_same(expected, actual, what, tolerance)
  assert(#expected == #actual, ("%s has %d elements, expected %d"):format(what, #actual, #expected))
  for i, wanted in ipairs(expected) do
    local got = actual[i]
    local is_close = tolerance
      and math.abs((got - wanted) / math.max(math.abs(wanted), 1)) <= tolerance
    if not (got == wanted or is_close or (got ~= got and wanted ~= wanted)) then
      error(("element %d of %s is %.17g, expected %.17g"):format(i, what, got, wanted), 2)
    end
  end
end

return samples
