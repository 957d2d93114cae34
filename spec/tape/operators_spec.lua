local gp = require "gpuport"
local samples = require "spec.tape.samples"
local support = require "spec.support"

local NAN = 0 / 0

-- numpy.result_type of each pair, in the order of samples.dtypes.
local promotions = {
  f32 = { "f32", "f64", "f64", "f64", "f32" },
  f64 = { "f64", "f64", "f64", "f64", "f64" },
  i32 = { "f64", "f64", "i32", "i64", "i32" },
  i64 = { "f64", "f64", "i64", "i64", "i64" },
  u8 = { "f32", "f64", "i32", "i64", "u8" },
}

-- The name, the operation on arrays, the same in plain Lua, and what kind of dtype it gives.
-- stylua: ignore
local operations = {
  { "+", function(a, b) return a + b end },
  { "-", function(a, b) return a - b end },
  { "*", function(a, b) return a * b end },
  { "//", function(a, b) return a // b end },
  { "%", function(a, b) return a % b end },
  { "/", function(a, b) return a / b end, nil, "float" },
  { "min", gp.min, math.min },
  { "max", gp.max, math.max },
  { "lt", gp.lt, function(a, b) return a < b end, "mask" },
  { "le", gp.le, function(a, b) return a <= b end, "mask" },
  { "gt", gp.gt, function(a, b) return a > b end, "mask" },
  { "ge", gp.ge, function(a, b) return a >= b end, "mask" },
  { "eq", gp.eq, function(a, b) return a == b end, "mask" },
  { "ne", gp.ne, function(a, b) return a ~= b end, "mask" },
}

local function nonzero(dtype)
  local value = samples.number(dtype)
  return value ~= 0 and value or value + 1
end

local function erf(x)
  local sum, term = 0, x
  for n = 0, 60 do
    sum, term = sum + term / (2 * n + 1), -term * x * x / (n + 1)
  end
  return 2 / math.sqrt(math.pi) * sum
end

local exp, log, sqrt = math.exp, math.log, math.sqrt
-- stylua: ignore
local functions = {
  sqrt = sqrt, exp = exp, log = log, sin = math.sin, cos = math.cos, tan = math.tan,
  asin = math.asin, acos = math.acos, atan = math.atan, erf = erf,
  erfc = function(x) return 1 - erf(x) end,
  cbrt = function(x) return x < 0 and -(-x) ^ (1 / 3) or x ^ (1 / 3) end,
  exp2 = function(x) return 2 ^ x end,
  expm1 = function(x) return exp(x) - 1 end,
  log2 = function(x) return log(x, 2) end,
  log10 = function(x) return log(x, 10) end,
  log1p = function(x) return log(1 + x) end,
  sinh = function(x) return (exp(x) - exp(-x)) / 2 end,
  cosh = function(x) return (exp(x) + exp(-x)) / 2 end,
  tanh = function(x) return (exp(2 * x) - 1) / (exp(2 * x) + 1) end,
  asinh = function(x) return log(x + sqrt(x * x + 1)) end,
  acosh = function(x) return x < 1 and NAN or log(x + sqrt(x * x - 1)) end,
  atanh = function(x) return log((1 + x) / (1 - x)) / 2 end,
  abs = math.abs, floor = math.floor, ceil = math.ceil,
  trunc = function(x) return (math.modf(x)) end,
  round = function(x) return tonumber(("%.0f"):format(x)) end,
  sign = function(x) return x > 0 and 1 or x < 0 and -1 or 0 end,
  pow = function(x, y) return x ^ y end,
  atan2 = math.atan,
  hypot = function(x, y) return sqrt(x * x + y * y) end,
  copysign = function(x, y) return y < 0 and -math.abs(x) or math.abs(x) end,
}
local is_binary = { pow = true, atan2 = true, hypot = true, copysign = true }

support.on_each_device("operators", function(device)
  it("match plain loops for every pair of dtypes, on broadcast views", function()
    math.randomseed(1)
    for _, a_dtype in ipairs(samples.dtypes) do
      for column, b_dtype in ipairs(samples.dtypes) do
        local shape = samples.shape(3, 6)
        local b_shape = samples.narrower(shape)
        local a, as = samples.array(shape, a_dtype)
        local b, bs = samples.array(b_shape, b_dtype, nonzero)
        for _, operation in ipairs(operations) do
          local name, on_arrays, on_numbers, kind = table.unpack(operation, 1, 4)
          local dtype = promotions[a_dtype][column]
          dtype = kind == "mask" and "bool" or kind == "float" and dtype ~= "f32" and "f64" or dtype
          local expected = {}
          for i, value in ipairs(as) do
            local other = bs[samples.broadcast_place(i, b_shape, shape)]
            expected[i] = samples.stored((on_numbers or on_arrays)(value, other), dtype)
          end
          local result = on_arrays(a, b)
          assert.equal(dtype, result.dtype)
          assert.same(shape, result.shape)
          samples.assert_same(expected, samples.elements(result), a_dtype .. name .. b_dtype)
        end
      end
    end
  end)

  it("give the usual functions, on arrays and on numbers", function()
    local xs, ys = {}, {}
    for i = 1, 37 do
      xs[i], ys[i] = (i - 17) / 8, (i % 7 - 3) / 2
    end
    for name, reference in pairs(functions) do
      local expected, direct = {}, {}
      for i, x in ipairs(xs) do
        expected[i] = is_binary[name] and reference(x, ys[i]) or reference(x)
        direct[i] = gp[name](x, is_binary[name] and ys[i] or nil)
      end
      samples.assert_same(expected, direct, name, 1e-14)
      for dtype, tolerance in pairs { f32 = 1e-6, f64 = 1e-14 } do
        local second = is_binary[name] and gp.array(ys, { dtype = dtype }) or nil
        local result = gp[name](gp.array(xs, { dtype = dtype }), second)
        assert.equal(dtype, result.dtype)
        samples.assert_same(expected, result:totable(), name, tolerance)
      end
    end
  end)

  it("give tanh in f32 to 4 units in the last place, at all sizes", function()
    local sizes = gp.concat { gp.exp(gp.linspace(-80, 4, 500)), gp.linspace(0.01, 11, 1500) }
    local x = gp.concat({ sizes, -sizes }):astype "f32"
    local exact = gp.tanh(x:astype "f64")
    assert.is_true(gp.abs(gp.tanh(x) / exact - 1):max() < 4 * 2 ^ -24)
    local ends = gp.tanh(gp.array({ -math.huge, 1e30, -0.0, 0 / 0 }, { dtype = "f32" })):totable()
    assert.same({ -1, 1, -math.huge, true }, { ends[1], ends[2], 1 / ends[3], ends[4] ~= ends[4] })
  end)

  it("let a Lua number take the array's dtype, as NumPy 2 does", function()
    local single, bytes = gp.array({ 0.1 }, { dtype = "f32" }), gp.array({ 200 }, { dtype = "u8" })
    assert.equal("f32", (2.5 * single + 1).dtype)
    assert.same({ 1 }, gp.eq(single, 0.1):totable())
    assert.same({ 44 }, (bytes + 100):totable())
    assert.equal("f64", (bytes + 1.0).dtype)
    assert.equal("f64", (bytes ^ 2).dtype)
    assert.same({ 1 }, gp.lt(bytes, 300):totable())
    assert.same({ 1 }, gp.gt(bytes, -1):totable())
    assert.equal("i64", gp.where(bytes, 1, 2).dtype)
    assert.equal("f32", gp.where(bytes, single, 2).dtype)
    support.assert_raises(function()
      local _ = bytes + 300
    end, "u8 can't hold 300")
  end)

  it("keep i64 exact, with Lua's division and shifts", function()
    local values = { math.maxinteger, math.mininteger, (1 << 53) + 1, -7, 7, 0 }
    local x = gp.array(values, { dtype = "i64" })
    -- stylua: ignore
    local cases = {
      function(v) return v + 1 end, function(v) return v * 3 end, function(v) return -v end,
      function(v) return v // -1 end, function(v) return v % -1 end, function(v) return v // -2 end,
      function(v) return v % 5 end, function(v) return v % -5 end, function(v) return ~v end,
      function(v) return v & 6 | 1 ~ v end, function(v) return v << 3 end,
      function(v) return v >> 3 end, function(v) return v << -1 end, function(v) return v >> 64 end,
    }
    for _, case in ipairs(cases) do
      local expected = {}
      for i, value in ipairs(values) do
        expected[i] = case(value)
      end
      assert.same(expected, case(x):totable())
    end
  end)

  it("refuse integer division by zero, and go on working", function()
    for _, dtype in ipairs { "i32", "i64", "u8" } do
      local x, divisor = gp.full(1000, 7, { dtype = dtype }), gp.ones(1000, { dtype = dtype })
      assert.equal(7000, (x // divisor):sum())
      divisor[999] = 0
      for _, zero in ipairs { divisor, 0 } do
        support.assert_raises(function()
          local _ = x // zero
        end, "integer division by zero")
        support.assert_raises(function()
          local _ = x % zero
        end, "integer division by zero")
      end
    end
    assert.same({ math.huge }, (gp.ones(1) // 0):totable())
  end)

  it("combine masks", function()
    local x = gp.array { -1, 0, 2, NAN, math.huge }
    assert.same({ 0, 1, 1, 1, 1 }, (~gp.lt(x, 0)):totable())
    assert.same({ 0, 1, 1, 0, 0 }, (gp.ge(x, 0) & gp.isfinite(x)):totable())
    assert.same({ 0, 0, 0, 1, 1 }, (gp.isnan(x) | gp.isinf(x)):totable())
    assert.same({ 5, 6, 5, 5, 5 }, gp.where(x, 5, 6):totable())
    samples.assert_same({ 0, 0, 1, NAN, 1 }, gp.clamp(x, 0, 1):totable(), "clamp")
    samples.assert_same({ 1, 1, 2, NAN, math.huge }, gp.max(1, x, 0):totable(), "max")
    support.assert_raises(function()
      local _ = x & 1
    end, "masks or integers, got f64")
  end)

  it("give exact powers where they exist", function()
    local x = gp.array { 3, -2, 10 }
    assert.same({ 9, 4, 100 }, (x ^ 2):totable())
    assert.same({ 243, -32, 1e5 }, (x ^ 5):totable())
    assert.same({ 8, 0.25, 1024 }, (2 ^ x):totable())
  end)

  it("convert between all dtypes", function()
    for _, from in ipairs(samples.dtypes) do
      for _, to in ipairs(samples.dtypes) do
        local x, values = samples.array({ 3, 7 }, from, function()
          return math.random(0, 255)
        end)
        assert.equal(to, x:astype(to).dtype)
        assert.same(values, samples.elements(x:astype(to)))
      end
    end
    assert.same({ -1, 0, 2 }, gp.array({ -1.9, -0.5, 2.9 }):astype("i32"):totable())
    assert.same({ 255, 0 }, gp.array({ -1, 256 }, { dtype = "i32" }):astype("u8"):totable())
    local cases = { { 3e9, "i32", "3000000000" }, { NAN, "i64", "nan" }, { -1, "u8", "-1" } }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        gp.array({ 1, case[1] }):astype(case[2])
      end, case[2] .. " can't hold", case[3])
    end
  end)

  it("work on empty arrays and on those with no axes", function()
    assert.same({ 0, 3 }, (gp.zeros { 0, 3 } + gp.ones(3)).shape)
    assert.same({ 0 }, gp.sin(gp.zeros(0)):astype("i32").shape)
    assert.equal(6, (gp.full({}, 2) * 3):totable())
    assert.same({ 3, 3 }, (gp.full({}, 2) + gp.ones(2)):totable())
  end)

  it("name what doesn't fit together", function()
    local x = gp.zeros { 2, 3 }
    local elsewhere = gp.zeros(3, { device = device.backend == "cpu" and "debug" or "cpu" })
    for other, text in pairs {
      [gp.zeros(4)] = "{2, 3} and {4}",
      [elsewhere] = "different devices",
      [{ 1, 2, 3 }] = "an array or a number, got a table",
      [print] = "an array or a number, got a function",
    } do
      support.assert_raises(function()
        local _ = x + other
      end, text)
    end
    support.assert_raises(function()
      return x < 0
    end, "gp.lt")
  end)
end)

support.on_each_device("functions at points where they are exact", function()
  for _, dtype in ipairs { "f64", "f32" } do
    -- `case` gives the operands and then the result, for each k.
    local function assert_exact(operation, first, last, case)
      local columns = { {}, {}, {} }
      for k = first, last do
        for i, value in ipairs { case(k) } do
          table.insert(columns[i], value)
        end
      end
      local arrays = {}
      for i, column in ipairs(columns) do
        arrays[i] = column[1] and gp.array(column, { dtype = dtype })
      end
      local expected = table.remove(arrays)
      assert.same(expected:totable(), operation(table.unpack(arrays)):totable())
    end

    local function power(base, exponent)
      return base ^ exponent
    end

    it("are exact in " .. dtype, function()
      local is_single = dtype == "f32"
      assert_exact(gp.log2, is_single and -149 or -1074, is_single and 127 or 1023, function(k)
        return 2.0 ^ k, k
      end)
      assert_exact(gp.log10, is_single and -37 or -300, is_single and 38 or 300, function(k)
        return tonumber("1e" .. k), k
      end)
      assert_exact(gp.cbrt, -250, 250, function(k)
        return k * k * k / 8, k / 2
      end)
      assert_exact(power, -126, 127, function(k)
        return 2, k, 2.0 ^ k
      end)
      assert_exact(power, 0, is_single and 10 or 22, function(k)
        return 10, k, tonumber("1e" .. k)
      end)
      assert_exact(power, -27, 27, function(k)
        return k, 5, k * k * k * k * k
      end)
    end)
  end

  it("are still right just beside them", function()
    local x = gp.array { 1e14 - 1, 2 ^ 40 - 2 ^ -5, 1 + 2 ^ -40 }
    assert.same({ 13.0, 12.0, 0.0 }, gp.floor(gp.log10(x)):totable())
    assert.same({ 46.0, 39.0, 0.0 }, gp.floor(gp.log2(x)):totable())
  end)
end)
