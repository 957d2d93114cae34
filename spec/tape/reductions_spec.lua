local gp = require "gpuport"
local samples = require "spec.tape.samples"
local support = require "spec.support"

local NAN = 0 / 0

local function fold(start, combine)
  return function(values)
    local total = start or values[1]
    for _, value in ipairs(values) do
      total = combine(total, value)
    end
    return total
  end
end

local function place_of(extreme)
  return function(values)
    local wanted = extreme(values)
    for place, value in ipairs(values) do
      if value == wanted then
        return place
      end
    end
  end
end

-- stylua: ignore
local references = {
  sum = fold(0, function(a, b) return a + b end),
  count = fold(0, function(a, b) return a + (b ~= 0 and 1 or 0) end),
  any = fold(0, function(a, b) return b ~= 0 and 1 or a end),
  all = fold(1, function(a, b) return b ~= 0 and a or 0 end),
  min = fold(nil, math.min),
  max = fold(nil, math.max),
}
references.argmin, references.argmax = place_of(references.min), place_of(references.max)

function references.mean(values)
  return references.sum(values) / #values
end

local function squares_about(centre, values)
  return fold(0, function(total, value)
    return total + (value - centre) ^ 2
  end)(values)
end

function references.var(values)
  return squares_about(references.mean(values), values) / #values
end

function references.norm(values)
  return math.sqrt(squares_about(0, values))
end

-- The values that each result reduces.
local function groups_of(values, shape, axes)
  local kept = table.move(shape, 1, #shape, 1, {})
  for _, axis in ipairs(axes) do
    kept[axis] = 1
  end
  local groups = {}
  for place, value in ipairs(values) do
    local group = samples.broadcast_place(place, kept, shape)
    groups[group] = groups[group] or {}
    table.insert(groups[group], value)
  end
  return groups, kept
end

local function check_reductions(x, values, axes, names)
  local groups, kept = groups_of(values, x.shape, axes)
  for name, reference in pairs(names or references) do
    local expected = {}
    for k, group in ipairs(groups) do
      expected[k] = reference(group)
    end
    local result = x[name](x, { axis = axes, keepdims = true })
    assert.same(kept, result.shape)
    local what = ("%s of %s {%s}"):format(name, x.dtype, table.concat(x.shape, ", "))
    samples.assert_same(
      expected,
      samples.elements(result),
      what,
      x.dtype == "f32" and 1e-7 or 1e-13
    )
  end
end

support.on_each_device("reductions", function(device)
  it("match plain loops over any axes of any view", function()
    math.randomseed(2)
    for _ = 1, support.is_emulated(device) and 15 or 60 do
      local shape, axes = samples.shape(4, 5), {}
      for axis = 1, #shape do
        axes[#axes + 1] = math.random() < 0.5 and axis or nil
      end
      local x, values = samples.array(shape, samples.pick(samples.dtypes))
      check_reductions(x, values, axes)
      for name, reference in pairs(references) do
        local whole = samples.stored(x[name](x), "f64")
        samples.assert_same({ reference(values) }, { whole }, name, 1e-13)
      end
    end
  end)

  it("match plain loops where the work is split into parts", function()
    math.randomseed(3)
    local names = { sum = references.sum, min = references.min, argmax = references.argmax }
    for _, shape in ipairs { { 9001, 2 }, { 270, 33 }, { 2, 1100 } } do
      local _, values = samples.array(shape, "i32")
      local x = gp.array(values, { dtype = samples.pick { "f64", "i32" } }):reshape(shape)
      local across = x:transpose():clone():transpose()
      for _, axes in ipairs { { 1 }, { 1, 2 } } do
        check_reductions(x, values, axes, names)
        check_reductions(across, values, axes, names)
      end
    end
  end)

  it("match plain loops in each layout that the host has a loop for", function()
    math.randomseed(4)
    local names = { sum = references.sum, mean = references.mean, max = references.max }
    names.argmin, names.count = references.argmin, references.count
    local dtypes = support.is_emulated(device) and { "u8" } or samples.dtypes
    for _, dtype in ipairs(dtypes) do
      for _, case in ipairs {
        { { 300, math.random(2, 7) }, { 2 } },
        { { math.random(70, 300), math.random(1, 15) }, { 1 } },
        { { 3, math.random(8, 700) }, { 2 } },
        { { 3, 6, math.random(8, 40) }, { 2 } },
        { { 40, 3, math.random(2, 9) }, { 1, 3 } },
      } do
        local view, values = samples.array(case[1], dtype)
        check_reductions(view, values, case[2], names)
        check_reductions(view:clone(), values, case[2], names)
      end
    end
  end)

  it("find the first NaN or extreme wherever it lies", function()
    for _, dtype in ipairs { "f32", "f64" } do
      for _, length in ipairs { 3, 20, 70, 300 } do
        local x = gp.full({ 3, length }, -math.huge, { dtype = dtype })
        x:set(2, length - 1, NAN):set(2, length, NAN):set(2, 1, math.huge)
        x:set(3, length // 2 + 1, 1):set(3, length, 1)
        local expected = { 1, length - 1, length // 2 + 1 }
        assert.same(expected, x:argmax({ axis = 2 }):totable())
        assert.same(expected, x:transpose():clone():argmax({ axis = 1 }):totable())
        assert.same({ 0, 1, 0 }, gp.isnan(x:transpose():clone():min { axis = 1 }):totable())
      end
    end
  end)

  it("give NumPy's dtypes, and drop the axes", function()
    local bytes = gp.full({ 2, 3 }, 200, { dtype = "u8" })
    local expected =
      { sum = "i64", prod = "i64", min = "u8", mean = "f64", any = "bool", std = "f64" }
    for name, dtype in pairs(expected) do
      assert.equal(dtype, bytes[name](bytes, { axis = -1 }).dtype)
    end
    assert.same({ 8000000, 8000000 }, bytes:prod({ axis = 2 }):totable())
    assert.equal("f32", bytes:astype("f32"):mean({ axis = 1 }).dtype)
    assert.equal("integer", math.type(bytes:sum()))
    assert.is_true(bytes:all())
    assert.is_false(gp.zeros(3):any())
    assert.equal((1 << 53) + 1, gp.array({ 1 << 53, 1 }, { dtype = "i64" }):sum())
    assert.equal(2, gp.array({ 1, 3, 5 }):std { ddof = 1 })
  end)

  it("keep each column's NaN or extreme, in whichever row it lies", function()
    for _, dtype in ipairs { "f32", "f64" } do
      local x, lows, highs = gp.zeros({ 21, 43 }, { dtype = dtype }), {}, {}
      for column = 1, 43 do
        local value = column % 2 == 0 and NAN or column - 20.0
        x:set(column // 2 % 21 + 1, column, value)
        lows[column], highs[column] = math.min(value, 0.0), math.max(value, 0.0)
      end
      samples.assert_same(lows, x:min({ axis = 1 }):totable(), "min")
      samples.assert_same(highs, x:max({ axis = 1 }):totable(), "max")
    end
  end)

  it("propagate NaN from any place", function()
    for _, place in ipairs { 1, 17, 600, 20000 } do
      local x = gp.arange(1, 20000)
      x[place], x[20000] = NAN, NAN
      samples.assert_same({ NAN, NAN, NAN }, { x:min(), x:max(), x:sum() }, "the extremes")
      assert.same({ place, place }, { x:argmin(), x:argmax() })
    end
    local x = gp.array { { 1, NAN }, { math.huge, 0 }, { math.huge, -1 } }
    samples.assert_same({ 1, NAN }, x:min({ axis = 1 }):totable(), "min")
    assert.same({ 2, 1 }, x:argmax({ axis = 1 }):totable())
    assert.equal(1, gp.full(40, math.huge):argmin())
  end)

  it("handle empty arrays", function()
    local empty = gp.zeros { 0, 2 }
    assert.same(
      { 0, 1, false, true, 0 },
      { empty:sum(), empty:prod(), empty:any(), empty:all(), empty:norm() }
    )
    assert.same({ 0, 0 }, empty:sum({ axis = 1 }):totable())
    assert.same({ 0 }, empty:max({ axis = 2 }).shape)
    samples.assert_same({ NAN, NAN }, { empty:mean(), empty:var() }, "the moments")
    support.assert_raises(function()
      empty:min()
    end, "min needs at least one element", "{0, 2}")
  end)

  it("name a bad axis or option", function()
    local x = gp.zeros { 2, 3 }
    for options, text in pairs {
      [{ axis = 3 }] = "no axis 3",
      [{ axis = { 1, -2 } }] = "axis 1 is listed twice",
      [{ axes = 1 }] = 'did you mean "axis"',
      [1] = "{axis = 1}",
    } do
      support.assert_raises(function()
        x:sum(options)
      end, text)
    end
  end)

  it("keep a norm in range along an axis", function()
    local norms = gp.array({ { 3e200, 4e200 }, { 3e-200, 4e-200 } }):norm { axis = 2 }
    support.assert_close(5e200, norms[1], 1e-15)
    support.assert_close(5e-200, norms[2], 1e-15)
    for _, scale in ipairs { 0, 0x1p-1070, 0x1p-540, 0x1p-460, 0x1p520 } do
      local rows = gp.array { { 3 * scale, 4 * scale }, { 0, 0 }, { 5, 12 } }
      assert.same({ 5 * scale + 0.0, 0, 13 }, rows:norm({ axis = 2 }):totable())
    end
  end)
end)

describe("large reductions", function()
  it("have the same bits on one thread as on all", function()
    local x = gp.random({ 700, 900 }, { seed = 1, device = "cpu" })
    local threaded = x:to "omp"
    for _, axis in ipairs { 1, 2, { 1, 2 } } do
      assert.equal(x:mean({ axis = axis }):tobytes(), threaded:mean({ axis = axis }):tobytes())
    end
  end)

  it("give the mean of 1e8 f32 values", function()
    local x <close> = gp.full(1e8, 0.1, { dtype = "f32", device = "omp" })
    support.assert_close(x[1], x:mean(), 1e-13)
  end)

  it("index more than 2^31 elements #slow", function()
    local count = (1 << 31) + 100
    local x <close> = gp.ones(count, { dtype = "u8", device = "omp" })
    x[count - 1] = 9
    local doubled = gp.fuse(function(v)
      return v + v
    end):into(x, x)
    assert.equal(2 * (count + 8), doubled:sum())
    assert.equal(count - 1, doubled:argmax())
  end)
end)
