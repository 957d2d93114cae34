local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

local NAN, INF = 0 / 0, math.huge

-- The positions that sort a list stably, with NaN last.
local function order_of(values, descending)
  local order = {}
  for position = 1, #values do
    order[position] = position
  end
  table.sort(order, function(i, j)
    local a, b = values[i], values[j]
    if a == b or (a ~= a and b ~= b) then
      return i < j
    end
    return b ~= b or (descending and a > b) or (not descending and a < b)
  end)
  return order
end

local function permuted(values, order)
  local result = {}
  for rank, position in ipairs(order) do
    result[rank] = values[position]
  end
  return result
end

local function check_sort(values, dtype, descending)
  local x, order = model.to_array(values, dtype), order_of(values, descending)
  model.assert_equal(order, x:argsort { descending = descending })
  model.assert_equal(permuted(values, order), x:sorted { descending = descending })
end

local function random_case(dtype)
  local values = model.random(model.random_shape(math.random(4), 6), dtype)
  return values, model.to_view(values, dtype), math.random(#values.shape)
end

support.on_each_device("cumsum", function(device)
  it("matches a plain loop on random views", function()
    model.trials(25, function(dtype)
      local values, x, axis = random_case(dtype)
      local expected = model.build(values.shape, function(indices)
        local line, total = model.line(values, indices, axis), 0
        for index = 1, indices[axis] do
          total = total + line[index]
        end
        return total
      end)
      local sums = x:cumsum { axis = axis }
      model.assert_equal(expected, sums)
      assert.equal(dtype:find "^f" and dtype or "i64", sums.dtype)
    end)
  end)

  it("carries totals across segments and tiles", function()
    local long = support.is_emulated(device) and 4001 or 70001
    local shapes = { { 1, long, 1 }, { 3, 1793, 1 }, { 2, long // 2, 2 }, { 1, 70, 515 } }
    for case, shape in ipairs(shapes) do
      for _, dtype in ipairs { "f64", model.dtypes[case] } do
        local x = gp.array(gp.randint(shape, 0, 9, { seed = case }):totable(), { dtype = dtype })
        local expected, width = model.of(x), shape[3]
        for position = 1, #expected do
          if (position - 1) // width % shape[2] > 0 then
            expected[position] = expected[position] + expected[position - width]
          end
        end
        model.assert_equal(expected, x:cumsum { axis = 2 })
      end
    end
  end)

  it("flattens by default, keeps i64 exact and adds f32 in f64", function()
    model.assert_equal({ 1, 4, 6, 10 }, gp.array({ { 1, 2 }, { 3, 4 } }):transpose():cumsum())
    local big = gp.ones(200, { dtype = "i64" }):set(1, 0x7ff0000000000001)
    assert.equal(0x7ff0000000000001 + 199, big:cumsum()[200])
    assert.equal(2 ^ 24 + 200, gp.ones(201, { dtype = "f32" }):set(1, 2 ^ 24):cumsum()[201])
  end)
end)

support.on_each_device("sorting", function(device)
  it("matches table.sort along any axis of random views", function()
    model.trials(15, function(dtype)
      local values, x, axis = random_case(dtype)
      local options = { axis = axis, descending = math.random(2) == 1 }
      local order = model.build(values.shape, function(indices)
        return order_of(model.line(values, indices, axis), options.descending)[indices[axis]]
      end)
      local sorted = model.build(values.shape, function(indices, position)
        return model.line(values, indices, axis)[order[position]]
      end)
      model.assert_equal(order, x:argsort(options))
      model.assert_equal(sorted, x:sorted(options))
      model.assert_equal(values, x)
      assert.equal(x, x:sort(options))
      model.assert_equal(sorted, x)
    end)
  end)

  it("puts extremes, zeros and NaN in their places", function()
    for _, descending in ipairs { false, true } do
      local reals = { NAN, 0.0, -INF, -0.0, 2 ^ -140, -NAN, INF, -1.5, 0.0, -2 ^ -140, 2 ^ 120 }
      check_sort(reals, "f64", descending)
      check_sort(reals, "f32", descending)
      check_sort(
        { math.maxinteger, 0, math.mininteger, math.maxinteger - 1, -1 },
        "i64",
        descending
      )
      check_sort({ 2 ^ 31 - 1, 0, -2 ^ 31, -1, 2 ^ 31 - 1 }, "i32", descending)
    end
  end)

  it("matches table.sort at lengths around those of the host's networks", function()
    for k, length in ipairs { 8, 9, 17, 33, 100, 257, 1025, 2048, 2049, 4097 } do
      local dtype = ({ "f64", "f32", "i64", "i32" })[k % 4 + 1]
      local spread = gp.normal(length, { seed = k, std = 1e4 })
      for _, x in ipairs { spread, gp.arange(length) % 5 - 2 } do
        local values = x:astype(dtype)
        local expected = values:totable()
        table.sort(expected)
        assert.same(expected, values:sorted():totable())
        assert.same(expected, values:sorted({ descending = true }):flip():totable())
      end
    end
  end)

  it("is stable on long vectors", function()
    model.trials(5, function(dtype)
      local length = math.random(2049, 7000)
      check_sort(model.random({ length }, dtype), dtype, length % 2 == 0)
    end)
  end)

  it("keeps long rows apart", function()
    for _, length in ipairs { 300, 2050 } do
      local x = gp.normal({ 3, length }, { seed = length })
      local order = x:argsort()
      for row = 1, 3 do
        model.assert_equal(order_of(x[row]:totable()), order[row])
      end
    end
  end)

  it("copes with skewed values, on several threads #slow", function()
    math.randomseed(1)
    local values = {}
    for position = 1, support.is_emulated(device) and 20000 or 300000 do
      local kind = position % 10
      values[position] = kind == 0 and 2.0 ^ math.random(-1000, 1000)
        or kind < 5 and 1 + math.random() * 2.0 ^ -math.random(30, 50)
        or kind < 8 and -3.0
        or math.random()
    end
    check_sort(values, "f64", false)
    local x = gp.array(values)
    for _, fraction in ipairs { 0, 0.2, 0.6, 0.97 } do
      local rank = math.floor(fraction * (#values - 1))
      support.assert_close(x:sorted()[rank + 1], x:quantile(rank / (#values - 1)), 1e-9)
    end
  end)
end)

support.on_each_device("quantile", function()
  local function quantile_of(line, fraction)
    table.sort(line)
    local place = 1 + fraction * (#line - 1)
    local low, high = line[math.floor(place)], line[math.ceil(place)]
    return low + (high - low) * (place % 1)
  end

  it("matches the definition, whole and along an axis", function()
    model.trials(10, function(dtype)
      local values = model.random({ math.random(60), math.random(3) }, dtype)
      local x, fraction = model.to_view(values, dtype), math.random()
      local tolerance, expected = dtype == "f32" and 1e-5 or 1e-13, { {}, {} }
      for column = 1, values.shape[2] do
        expected[1][column] = quantile_of(model.line(values, { 1, column }, 1), fraction)
        expected[2][column] = quantile_of(model.line(values, { 1, column }, 1), 1)
      end
      support.assert_close(expected, x:quantile({ fraction, 1 }, { axis = 1 }):totable(), tolerance)
      support.assert_close(quantile_of(values, fraction), x:quantile(fraction), 1e-13)
    end)
  end)

  it("handles lists, infinities and NaN", function()
    local x = gp.array({ 4, 1, 3, 2 }, { dtype = "i32" })
    assert.equal(2.5, x:median())
    model.assert_equal({ 1, 1.75, 4 }, x:quantile { 0, 0.25, 1 })
    assert.equal(INF, gp.array({ 1, INF, INF, INF }):median())
    assert.equal(1, gp.array({ 1, INF, -INF }):median())
    local median = gp.random(5000, { seed = 1 }):set(77, NAN):median()
    assert.is_true(median ~= median)
    model.assert_equal({ NAN, 2 }, gp.array({ { NAN, 1, 2 }, { 3, 1, 2 } }):median { axis = 2 })
  end)

  it("refuses bad fractions and empty arrays", function()
    support.assert_raises(function()
      gp.ones(3):quantile(50)
    end, "from 0 to 1, got 50")
    support.assert_raises(function()
      gp.zeros(0):median()
    end, "at least one element")
  end)
end)

support.on_each_device("histogram", function()
  local function counts_of(values, edges)
    local counts = {}
    for bin = 1, #edges - 1 do
      counts[bin] = 0
      for _, value in ipairs(values) do
        local is_below = value < edges[bin + 1] or (bin == #edges - 1 and value == edges[#edges])
        counts[bin] = counts[bin] + (value >= edges[bin] and is_below and 1 or 0)
      end
    end
    return counts
  end

  it("agrees with its own edges, even or not", function()
    model.trials(15, function(dtype)
      local values = model.random({ math.random(40), math.random(20) }, dtype)
      local bins = model.pick { math.random(30), { -INF, -3, 0, 0, 0.125, 50, 77 } }
      local counts, edges = model.to_view(values, dtype):histogram { bins = bins }
      model.assert_equal(counts_of(values, edges:totable()), counts)
      assert.is_true(type(bins) == "table" or counts:cumsum()[bins] == #values)
    end)
  end)

  it("counts many values in few or many bins", function()
    local x = gp.arange(0, 39999)
    for _, bins in ipairs { 4, 10000 } do
      local counts = x:histogram { bins = bins, min = 0, max = 40000 }
      model.assert_equal(model.of(gp.full(bins, 40000 // bins)), counts)
    end
  end)

  it("skips NaN within a given range, and widens an empty one", function()
    local x = gp.array { 0, NAN, 1, 2, 3, INF }
    model.assert_equal({ 1, 2 }, (x:histogram { bins = 2, min = 0, max = 2 }))
    support.assert_raises(function()
      x:histogram()
    end, "needs the options min and max")
    local counts, edges = gp.ones(3):histogram { bins = 2 }
    model.assert_equal({ 0, 3 }, counts)
    model.assert_equal({ 0.5, 1, 1.5 }, edges)
    model.assert_equal({ 0, 0 }, (gp.zeros(0):histogram { bins = 2 }))
    support.assert_raises(function()
      x:histogram { bins = { 1, 3, 2 } }
    end, "edge 3 is 2")
  end)
end)

describe("sorting many elements with few values", function()
  it("gives each as often as it occurs", function()
    for _, dtype in ipairs { "u8", "i32", "i64" } do
      local low = dtype == "u8" and 0 or -100
      local x = gp.randint(70001, low, low + 255, { seed = 1, device = "omp" })
      x = (x // 3 * 3):astype(dtype) -- Some values are missing.
      local sorted = x:gather(x:argsort())
      assert.equal(sorted:tobytes(), x:sorted():tobytes())
      assert.equal(sorted:flip():tobytes(), x:sorted({ descending = true }):tobytes())
    end
  end)
end)
