local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

-- An array, an axis and indices, and for each element of their gather the position that it reads.
local function random_case(dtype)
  local values = model.random(model.random_shape(math.random(3), 5), dtype)
  local axis = math.random(#values.shape)
  local extent = values.shape[axis]
  local index_shape = extent == 0 and { 0 } or model.random_shape(math.random(0, 2), 5)
  local indices = model.build(index_shape, function()
    return math.random(extent)
  end)
  local shape = { table.unpack(values.shape, 1, axis - 1) }
  table.move(index_shape, 1, #index_shape, axis, shape)
  table.move(values.shape, axis + 1, #values.shape, #shape + 1, shape)
  local positions = model.build(shape, function(at)
    local source = { table.unpack(at, 1, axis - 1) }
    source[axis] = model.at(indices, { table.unpack(at, axis) })
    table.move(at, axis + #index_shape, #at, axis + 1, source)
    return model.position(values.shape, source)
  end)
  return values, axis, model.to_view(indices, model.pick(model.dtypes)), positions
end

support.on_each_device("gather and scatter", function(device)
  it("gather as plain loops do", function()
    model.trials(40, function(dtype)
      local values, axis, indices, positions = random_case(dtype)
      local expected = model.build(positions.shape, function(_, item)
        return values[positions[item]]
      end)
      model.assert_equal(expected, model.to_view(values, dtype):gather(indices, { axis = axis }))
    end)
  end)

  it("scatter as plain loops do, duplicates included", function()
    model.trials(40, function(dtype)
      local values, axis, indices, positions = random_case(dtype)
      local x, list = model.to_view(values, dtype), model.random(positions.shape, dtype)
      local adds = math.random(2) == 1
      for item, position in ipairs(positions) do
        local value = list[item] + (adds and values[position] or 0)
        values[position] = dtype == "u8" and value % 256 or value
      end
      x:scatter(indices, model.to_view(list, dtype), { axis = axis, add = adds })
      model.assert_equal(values, x)
    end)
  end)

  it("add in the order of the indices, however the work is shared", function()
    local count = support.is_emulated(device) and 200 or 3000
    local indices = gp.randint(count, 1, 7, { seed = 1 })
    local rows = gp.normal({ count, 16 }, { seed = 2 })
    local expected, terms = model.of(gp.zeros { 7, 16 }), model.of(rows)
    for item, index in ipairs(indices:totable()) do
      for column = 1, 16 do
        local position = 16 * (index - 1) + column
        expected[position] = expected[position] + terms[16 * (item - 1) + column]
      end
    end
    local sums = gp.zeros({ 7, 16 }):scatter(indices, rows, { add = true })
    model.assert_equal(expected, sums)
    local turned = gp.zeros({ 16, 7 }):scatter(indices, rows:transpose(), { add = true, axis = 2 })
    model.assert_equal(expected, turned:transpose())
    model.assert_equal(
      model.of(rows:gather(indices)),
      rows:transpose():clone():transpose():gather(indices)
    )
  end)

  it("take long lists of every dtype on a vector, whether or not the caches hold it", function()
    local count = support.is_emulated(device) and 300 or 20011
    for i, dtype in ipairs { "i32", "i64", "f64", "f32" } do
      local extent = i % 2 == 0 and 7 or count * 15
      local places = gp.randint(count, 1, extent, { seed = i })
      if dtype == "i64" then -- They mostly take turns.
        places = (gp.arange(1, count) % 2 + gp.arange(1, count) // 50 + places // 7) % 7 + 1
      end
      local indices, terms = places:astype(dtype), gp.normal(count, { seed = 5 })
      assert.equal(0, gp.ne(gp.arange(1, extent):gather(indices), places):sum())
      local sums, values, found = {}, terms:totable(), gp.zeros(extent)
      for item, place in ipairs(places:totable()) do
        sums[place] = (sums[place] or 0) + values[item]
      end
      local totals = found:scatter(indices, terms, { add = true }):gather(indices):totable()
      for item, place in ipairs(places:totable()) do
        assert(totals[item] == sums[place])
      end
      local before = found:clone()
      indices[count - 40] = extent + 1
      for _, method in ipairs { "gather", "scatter" } do
        support.assert_raises(function()
          found[method](found, indices, method == "scatter" and 1 or nil)
        end, "at position " .. count - 40)
      end
      assert.equal(0, gp.ne(before, found):sum())
    end
  end)

  it("keep the order where threads share out a vector", function()
    local count = device.backend == "omp" and 270001 or 301
    local items = gp.arange(1, count)
    local terms = gp.normal(count, { seed = 1 })
    local values = terms:totable()
    for dtype, places in pairs {
      i32 = 5 + items // 300 + items % 2 * 40, -- Few stretches are on both sides of a border.
      f64 = gp.randint(count, 1, 3 * count, { seed = 2 }),
    } do
      local sums, last = {}, {}
      for item, place in ipairs(places:totable()) do
        sums[place], last[place] = (sums[place] or 0) + values[item], values[item]
      end
      for adds, expected in pairs { [true] = sums, [false] = last } do
        local found = gp.zeros(3 * count):scatter(places:astype(dtype), terms, { add = adds })
        for place, value in ipairs(found:totable()) do
          if value ~= (expected[place] or 0) then
            assert.equal(expected[place] or 0, value)
          end
        end
      end
    end
  end)

  it("take tables and numbers, and arguments that overlap the array", function()
    model.assert_equal({ 30, 10, 30 }, gp.array({ 10, 20, 30 }):gather { 3, 1, 3 })
    model.assert_equal({ 2, 0, 1 }, gp.zeros(3):scatter({ 1, 3, 1 }, 1, { add = true }))
    local x = gp.array({ 2, 3, 1 }, { dtype = "i64" })
    model.assert_equal({ 1, 2, 3 }, x:scatter(x, x))
  end)

  it("name the first bad index, and change nothing", function()
    local x = gp.ones(3)
    local cases = {
      { { 1, 4, 9 }, "index 4, at position 2 of the indices, is out of range" },
      { { 0 }, "indices count from 1" },
      { { math.mininteger }, "-9223372036854775808" },
      { gp.array { 2, 1.5 }, "1.5, at position 2 of the indices, is not an integer" },
      { gp.array { 0 / 0 }, "index nan" },
      { gp.array { 1e300 }, "out of range" },
      { "1", "an array or a table" },
    }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        x:gather(case[1])
      end, case[2])
      support.assert_raises(function()
        x:scatter(case[1], 5)
      end, case[2])
    end
    support.assert_raises(function()
      x:scatter({ 1, 2 }, { 1, 2, 3 })
    end, "{3} to {2}")
    model.assert_equal({ 1, 1, 1 }, x)
  end)

  it("find a bad index anywhere in a long list", function()
    for _, bad in ipairs { 0, -1, 4, 1.5, 2 + 2 ^ -20, 1e300, 1 / 0, 0 / 0 } do
      for _, dtype in ipairs { "f64", "f32", math.type(bad) == "integer" and "i32" or nil } do
        local indices = gp.full(100, 3, { dtype = dtype })
        assert.equal(100, gp.ones(3):gather(indices):sum())
        indices[40] = bad
        support.assert_raises(function()
          gp.ones(3):gather(indices)
        end, "position 40")
      end
    end
  end)

  it("find the marks of a long mask", function()
    local places = gp.arange(1, 40003, { dtype = "i64" })
    assert.same(gp.arange(3, 40003, 1000):totable(), gp.eq(places % 1000, 3):nonzero():totable())
    assert.is_true(gp.eq(places:nonzero(), places):all())
  end)

  it("select by a mask", function()
    local x = gp.array { { 1, -2 }, { 0, 0 / 0 }, { 5, 6 } }
    model.assert_equal({ 1, 2, 4, 5, 6 }, x:nonzero())
    model.assert_equal({ 1, 5, 6 }, x:select(gp.gt(x, 0)))
    assert.same({ { 1, -2 }, { 5, 6 } }, x:select(gp.array { 1, 0, 1 }):totable())
    model.assert_equal({}, x:select(gp.gt(x, 9)))
    support.assert_raises(function()
      x:select(gp.ones(2))
    end, "{2}", "{3, 2}")
  end)
end)

support.on_each_device("joining", function()
  it("concatenates random views", function()
    model.trials(15, function(dtype)
      local shape, parts, sources = model.random_shape(math.random(3), 4), {}, {}
      local axis = math.random(#shape)
      for index = 1, math.random(3) do
        shape[axis] = math.random(0, 3)
        local values = model.random({ table.unpack(shape) }, dtype)
        parts[index] = model.to_view(values, dtype)
        for place = 1, shape[axis] do
          table.insert(sources, { values = values, place = place })
        end
      end
      shape[axis] = #sources
      local expected = model.build(shape, function(indices)
        local source = sources[indices[axis]]
        indices[axis] = source.place
        return model.at(source.values, indices)
      end)
      model.assert_equal(expected, gp.concat(parts, { axis = axis }))
    end)
  end)

  it("stacks long columns, which the host does in bands", function()
    local x = gp.arange(1, gp.device().backend == "debug" and 100 or 200001)
    local points = gp.stack({ x, -x, x }, { axis = -1 })
    assert.is_true(gp.eq(points, x:reshape { -1, 1 } * gp.array { 1, -1, 1 }):all())
  end)

  it("stacks along any axis, and promotes", function()
    local a, b = gp.array({ 1, 2 }, { dtype = "i32" }), gp.array({ 0.5, 4 }, { dtype = "f32" })
    assert.same({ { 1, 2 }, { 0.5, 4 } }, gp.stack({ a, b }):totable())
    assert.same({ { 1, 0.5 }, { 2, 4 } }, gp.stack({ a, b }, { axis = -1 }):totable())
    assert.equal("f64", gp.concat({ b, a }).dtype)
    assert.equal("f32", gp.concat({ b, gp.zeros(1, { dtype = "u8" }) }).dtype)
  end)

  it("names what doesn't fit", function()
    support.assert_raises(function()
      gp.concat { gp.ones { 2, 3 }, gp.ones { 2, 4 } }
    end, "only along axis 1", "item 2 has {2, 4}")
    support.assert_raises(function()
      gp.stack { gp.ones(2), gp.ones(3) }
    end, "must agree")
    support.assert_raises(function()
      gp.concat(gp.ones(2), gp.ones(2))
    end, "such as {a, b}")
    support.assert_raises(function()
      gp.stack { gp.ones(2), axis = 2 }
    end, "options go in another table")
    support.assert_raises(function()
      gp.concat {}
    end, "at least one")
  end)
end)
