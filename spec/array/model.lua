-- Arrays as plain Lua, which the property specs compare with. A model is a list of its elements
-- in row-major order, with a field `shape`.

local assert = require "luassert"
local gp = require "gpuport"

local model = {}

model.dtypes = { "f32", "f64", "i32", "i64", "u8" }
model.pack_codes = { f32 = "f", f64 = "d", i32 = "i4", i64 = "i8", u8 = "B" }

function model.pick(list)
  return list[math.random(#list)]
end

function model.size(shape)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  return size
end

-- The row-major position of a list of indices.
function model.position(shape, indices)
  local position = 0
  for axis, extent in ipairs(shape) do
    position = position * extent + indices[axis] - 1
  end
  return position + 1
end

-- A model whose elements are `element(indices, position)`.
function model.build(shape, element)
  local values = { shape = shape }
  for position = 1, model.size(shape) do
    local indices, rest = {}, position - 1
    for axis = #shape, 1, -1 do
      indices[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
    end
    values[position] = element(indices, position)
  end
  return values
end

function model.at(values, indices)
  return values[model.position(values.shape, indices)]
end

-- The elements at `indices` with one axis running.
function model.line(values, indices, axis)
  local line, moving = {}, { table.unpack(indices) }
  for index = 1, values.shape[axis] do
    moving[axis] = index
    line[index] = model.at(values, moving)
  end
  return line
end

-- Small enough that sums are exact in every dtype but u8.
function model.random_value(dtype)
  if dtype == "u8" then
    return math.random(0, 255)
  end
  return dtype:find "^f" and math.random(-800, 800) / 8 or math.random(-100, 100)
end

-- Now and then an extent is 0.
function model.random_shape(axes, largest)
  local shape = {}
  for axis = 1, axes do
    shape[axis] = math.random(30) == 1 and 0 or math.random(largest)
  end
  return shape
end

function model.random(shape, dtype)
  return model.build(shape, function()
    return model.random_value(dtype)
  end)
end

function model.random_order(count)
  local order = {}
  for index = 1, count do
    table.insert(order, math.random(index), index)
  end
  return order
end

-- A contiguous array with a model's elements.
function model.to_array(values, dtype, device)
  local flat = table.move(values, 1, #values, 1, {})
  return gp.array(flat, { dtype = dtype, device = device }):reshape(values.shape or #values)
end

-- A view with a model's elements, whose axes lie in a random order and have gaps and reversals.
function model.to_view(values, dtype, device)
  local order, shape, ranges = model.random_order(#values.shape), {}, {}
  for axis, extent in ipairs(values.shape) do
    local step = model.pick { 1, 1, 2, -1, -2 }
    shape[order[axis]] = extent * math.abs(step)
    ranges[axis] = { nil, nil, step }
  end
  local storage = gp.full(shape, 77, { dtype = dtype, device = device })
  local view = storage:transpose(order):slice(table.unpack(ranges))
  return view:assign(model.to_array(values, dtype, device))
end

function model.of(array)
  local values, bytes, code =
    { shape = array.shape },
    array:tobytes(),
    model.pack_codes[array.dtype == "bool" and "u8" or array.dtype]
  for position = 1, array.size do
    values[position] = code:unpack(bytes, (position - 1) * code:packsize() + 1)
  end
  return values
end

-- NaN equals NaN here.
function model.assert_equal(expected, array)
  local actual = model.of(array)
  assert.same(expected.shape or { #expected }, actual.shape)
  for position, wanted in ipairs(expected) do
    local got = actual[position]
    if wanted ~= got and (wanted == wanted or got == got) then
      error(("element %d of %s is %s, expected %s"):format(position, array, got, wanted), 2)
    end
  end
end

-- Asserts that each case's call raises its text: {text, function, arguments...}.
function model.assert_refusals(cases)
  for _, case in ipairs(cases) do
    local ok, message = pcall(table.unpack(case, 2))
    assert.is_false(ok, "expected the error: " .. case[1])
    assert.matches("model%.lua:%d+: ", message) -- The caller's line.
    assert.matches(case[1], message, 1, true)
  end
end

-- What a call writes to the default output.
function model.output_of(action, ...)
  local previous, file <close> = io.output(), io.tmpfile()
  io.output(file)
  local ok, message = pcall(action, ...)
  io.output(previous)
  assert(ok, message)
  file:seek "set"
  return file:read "a"
end

-- Runs `trial(dtype)` many times from a fixed seed.
function model.trials(count, trial)
  for seed = 1, count do
    math.randomseed(seed)
    trial(model.dtypes[seed % #model.dtypes + 1])
  end
end

return model
