local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

-- These take an array and a model, and give the same random view of both.

local function random_slice(array, values)
  local arguments, ranges, shape = {}, {}, {}
  for axis, extent in ipairs(values.shape) do
    local first, last = math.random(math.max(extent, 1)), math.random(math.max(extent, 1))
    local step = math.random(2) * (last < first and -1 or 1)
    if extent == 0 or math.random(3) == 1 then
      arguments[axis], first, last, step = {}, 1, extent, 1
    elseif math.random(4) == 1 then
      arguments[axis] = first
    else
      arguments[axis] = { first, math.random(2) == 1 and last or last - extent - 1, step }
    end
    ranges[axis] = { first = first, step = step }
    if type(arguments[axis]) == "table" then
      table.insert(shape, (last - first) // step + 1)
      ranges[axis].axis = #shape
    end
  end
  return array:slice(table.unpack(arguments)),
    model.build(shape, function(indices)
      local source = {}
      for axis, range in ipairs(ranges) do
        source[axis] = range.first + ((indices[range.axis] or 1) - 1) * range.step
      end
      return model.at(values, source)
    end)
end

local function random_transpose(array, values)
  local order, shape = model.random_order(#values.shape), {}
  for axis, source in ipairs(order) do
    shape[axis] = values.shape[source]
  end
  return array:transpose(order),
    model.build(shape, function(indices)
      local source = {}
      for axis, index in ipairs(indices) do
        source[order[axis]] = index
      end
      return model.at(values, source)
    end)
end

-- Splitting an axis never needs a copy.
local function random_split(array, values)
  local shape, axis = { table.unpack(values.shape) }, math.random(#values.shape + 1)
  if #shape == 8 then
    return array, values
  end
  local factor = shape[axis] and shape[axis] % 2 == 0 and 2 or 1
  shape[axis] = shape[axis] and shape[axis] // factor
  table.insert(shape, axis, factor)
  return array:reshape(shape), table.move(values, 1, #values, 1, { shape = shape })
end

-- A view, and for each of its elements the position in the array.
local function random_view(array)
  local positions = model.build(array.shape, function(_, position)
    return position
  end)
  for _ = 1, math.random(3) do
    array, positions = model.pick { random_slice, random_transpose, random_split }(array, positions)
  end
  return array, positions
end

local function read_through(values, positions)
  return model.build(positions.shape, function(_, item)
    return values[positions[item]]
  end)
end

support.on_each_device("views", function(device)
  it("read and write the elements that plain loops name", function()
    model.trials(60, function(dtype)
      local axes = math.random(8)
      local values = model.random(model.random_shape(axes, axes > 3 and 2 or 9), dtype)
      local x = model.to_array(values, dtype)
      local view, positions = random_view(x)
      model.assert_equal(read_through(values, positions), view)

      local fresh = model.random(positions.shape, dtype)
      view:assign(model.to_view(fresh, dtype, model.pick { device, "cpu", "debug:1" }))
      for item, position in ipairs(positions) do
        values[position] = fresh[item]
      end
      model.assert_equal(values, x)
    end)
  end)

  it("assign as a copy would where they overlap", function()
    model.trials(40, function(dtype)
      local values = model.random({ 10, 10 }, dtype)
      local x, size = model.to_array(values, dtype), math.random(9)
      local function random_square()
        local row, column = math.random(11 - size), math.random(11 - size)
        local ranges = { { row, row + size - 1 }, { column + size - 1, column, -1 } }
        return random_transpose(
          x:slice(table.unpack(ranges)),
          model.build({ size, size }, function(at)
            return 10 * (row + at[1] - 2) + column + size - at[2]
          end)
        )
      end
      local to, targets = random_square()
      local from, sources = random_square()
      for item, value in ipairs(read_through(values, sources)) do
        values[targets[item]] = value
      end
      to:assign(from)
      model.assert_equal(values, x)
    end)
  end)

  it("shift, and add a transpose, in place", function()
    local x = gp.arange(5000)
    x:slice({ 2, -1 }):assign(x:slice { 1, -2 })
    model.assert_equal(model.of(gp.arange(4999)), x:slice { 2, -1 })
    local square = gp.array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 2, 5 }, { 5, 8 } }, square:axpy(1, square:transpose()):totable())
  end)

  it("transpose across the edges of tiles", function()
    model.trials(10, function(dtype)
      local values =
        model.random({ math.random(2), math.random(8, 70), math.random(8, 140) }, dtype)
      local x = math.random(3) == 1 and model.to_view(values, dtype)
        or model.to_array(values, dtype)
      local expected = model.build({ #x, x.shape[3], x.shape[2] }, function(at)
        return model.at(values, { at[1], at[3], at[2] })
      end)
      model.assert_equal(expected, x:transpose { 1, 3, 2 })
    end)
  end)

  it("broadcast what is assigned", function()
    local x = gp.zeros({ 2, 3 }, { dtype = "i32" })
    assert.same({ { 1, 2, 3 }, { 1, 2, 3 } }, x:assign({ 1, 2, 3 }):totable())
    assert.same({ { 4, 4, 4 }, { 5, 5, 5 } }, x:assign(gp.array { { 4 }, { 5 } }):totable())
    x[1], x[2] = 7, { 1, 0, 1 }
    x[2][2] = 9
    x:set(1, 3, -1):diagonal():assign(6)
    assert.same({ { 6, 7, -1 }, { 1, 6, 1 } }, x:totable())
  end)

  it("keep their storage alive", function()
    local x = gp.arange(6)
    local tail = x:slice { -2, -1 }
    x:free()
    collectgarbage()
    model.assert_equal({ 5, 6 }, tail)
    model.assert_refusals { { "after it was freed", x.totable, x } }
  end)

  it("work with ipairs and the table library, and keep i64 exact", function()
    local seen = {}
    for index, row in ipairs(gp.array({ { 1, math.maxinteger }, { 3, 4 } }, { dtype = "i64" })) do
      seen[index] = table.concat(row, " ")
    end
    assert.same({ "1 9223372036854775807", "3 4" }, seen)
    assert.is_nil(gp.zeros(0)[1])
    for index, value in pairs(gp.arange(4):reshape({ 2, 2 }):transpose():flatten()) do
      seen[index] = value
    end
    assert.same({ 1, 3, 2, 4 }, seen)
  end)

  it("refuse bad indices, shapes and values by name", function()
    local x, bytes = gp.zeros { 3, 4 }, gp.zeros(2, { dtype = "u8" })
    local function get(array, key)
      return array[key]
    end
    local keys = { [0] = "count from 1", [5] = "index 5", [-1] = "back", [1.5] = "1.5" }
    for key, text in pairs(keys) do
      support.assert_raises(function()
        get(x, key)
      end, text)
    end
    support.assert_raises(function()
      bytes[3] = 1
    end, "index 3", "{2}")
    model.assert_refusals {
      { "index 5 is out of range for axis 2", x.get, x, 1, 5 },
      { "one index for each axis", x.get, x, 1 },
      { "slices don't clamp", x.slice, x, { 2, 9 } },
      { "step can't be 0", x.slice, x, { 1, 2, 0 } },
      { "3 arguments", x.slice, x, 1, 1, 1 },
      { "12 and 10 elements", x.reshape, x, { 5, 2 } },
      { "x:clone():reshape", x.reshape, x:transpose(), 12 },
      { "each axis", x.transpose, x, { 1, 1 } },
      { "{3} to {3, 4}", x.assign, x, gp.ones(3) },
      { "got 0.5", x.set, bytes, 1, 0.5 },
      { "can't hold 0.5", x.assign, bytes, gp.array { 1, 0.5 } },
      { "can't hold -1", x.assign, bytes, gp.array({ -1, 1 }, { dtype = "i32" }) },
      { "can't hold", x.assign, bytes, gp.array { 1, 0 / 0 } },
      { "can't hold", x.assign, gp.zeros(1, { dtype = "i64" }), gp.array { 2.0 ^ 63 } },
      { "with a colon", x.clone },
    }
    model.assert_equal({ 0, 0 }, bytes)
  end)
end)

describe("large arrays", function()
  it("transpose and copy past the cache, at any alignment", function()
    for _, dtype in ipairs { "f64", "i32", "u8" } do
      local rows = dtype == "f64" and 1031 or dtype == "i32" and 2051 or 8209
      local x = gp.randint({ rows, 1027 }, 0, 255, { seed = 1, device = "omp,cpu" }):astype(dtype)
      local turned = x:transpose():clone()
      assert.is_true(gp.eq(turned, x:transpose()):all())
      local tail = x:reshape(-1):slice { 2, -1 }
      assert.is_true(tail:clone():tobytes() == tail:tobytes())
    end
  end)

  it("hold more than 2^31 elements #slow", function()
    local count = (1 << 31) + 1000
    local x <close> = gp.ones(count, { dtype = "u8", device = "omp,cpu" })
    x[count], x[(1 << 31) + 1] = 9, 0
    assert.same({ count, count + 7, count }, { #x, x:sum(), x:argmax() })
    assert.same({ 9, 0, 1 }, x:gather({ count, (1 << 31) + 1, 1 }):totable())
    assert.same({ 1, count - 2, 1 }, x:histogram({ bins = { 0, 1, 2, 9 } }):totable())
    assert.matches("{1, 1, 1, ..., 1, 1, 9}", tostring(x), 1, true)

    local turned <close> = x:reshape({ 8, -1 }):transpose():clone()
    assert.same({ 9, 0 }, { turned:get(count // 8, 8), turned:get(count // 8 - 999, 8) })
    turned:reshape(-1):assign(x:slice { -1, 1, -1 })
    assert.same({ 9, 0, 1 }, turned:reshape(-1):gather({ 1, 1000, count }):totable())
  end)
end)
