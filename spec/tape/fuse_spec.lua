local gp = require "gpuport"
local samples = require "spec.tape.samples"
local support = require "spec.support"

-- Each result is moderate and continuous, so that roundings stay small. `m` is gp or `plain`.
-- stylua: ignore
local steps = {
  function(_, a, b) return a + b end,
  function(_, a, b) return -a - b / 4 end,
  function(_, a, b, c) return c - a * b / 64 end,
  function(_, a, b, c) return 0.25 * a - c + -b * 0.5 end,
  function(_, a, b) return a / (1 + b * b) end,
  function(m, a) return m.sin(a) ^ 3 end,
  function(m, a, b) return m.exp(-a * a) * b end,
  function(m, a, b) return m.min(a, b) end,
  function(m, a) return m.max(0.5, a) end,
  function(m, a) return m.sqrt(m.abs(a) + 1) end,
  function(m, a, b, c) return m.where(m.lt(a, b), a - b, 0) + c end,
}

local plain = setmetatable({
  lt = function(a, b)
    return a < b
  end,
  where = function(test, a, b)
    return test and a or b
  end,
}, { __index = math })

-- A function of three numbers with two results, whose steps share their operands.
local function random_formula(length)
  local plan = {}
  for i = 1, length do
    plan[i] = { samples.pick(steps), math.random(i + 2), math.random(i + 2), math.random(i + 2) }
  end
  local second = math.random(length + 3)
  return function(m, ...)
    local values = { ... }
    for i, step in ipairs(plan) do
      values[i + 3] = step[1](m, values[step[2]], values[step[3]], values[step[4]])
    end
    return values[#values], values[second]
  end
end

local wave = function(a, x, z)
  return a * x + gp.sin(z) * gp.exp(-x * x)
end

local function lines_of(listing)
  return select(2, listing:gsub("\n", ""))
end

support.on_each_device("fused formulas", function(device)
  it("match plain loops, for random formulas on random views", function()
    math.randomseed(4)
    for _ = 1, support.is_emulated(device) and 15 or 40 do
      local formula = random_formula(math.random(25))
      local fused = gp.fuse(function(x, y, s)
        return formula(gp, x, y, s)
      end)
      local shape = math.random() < 0.2 and { 3, math.random(60, 700) } or samples.shape(4, 5)
      local y_shape, s = samples.narrower(shape), samples.number "f64"
      local x, xs = samples.array(shape, "f64")
      local y, ys = samples.array(y_shape, "f64")
      local first, second = {}, {}
      for i, value in ipairs(xs) do
        first[i], second[i] =
          formula(plain, value, ys[samples.broadcast_place(i, y_shape, shape)], s)
      end
      local outputs = { samples.view(shape, "f64"), x }
      for _, results in ipairs { { fused(x, y, s) }, fused:into(outputs, x, y, s) } do
        samples.assert_same(first, samples.elements(results[1]), "the first result", 1e-11)
        samples.assert_same(second, samples.elements(results[2]), "the second result", 1e-11)
      end
    end
  end)

  it("give a point the same bits wherever it is", function()
    local f = gp.fuse(wave)
    for _, dtype in ipairs { "f32", "f64" } do
      local x = gp.random(1100, { seed = 1, dtype = dtype })
      local whole = f(1.5, x, x)
      for _, range in ipairs { { 2, 2 }, { 4, 1050 }, { 1090, 3, -7 } } do
        local part = x:slice(range)
        assert.equal(whole:slice(range):tobytes(), f(1.5, part, part):tobytes())
      end
    end
  end)

  it("treat overlapping arguments as copies", function()
    local add = gp.fuse(function(a, b)
      return a + b
    end)
    local x = gp.arange(1, 2000)
    add:into(x:slice { 2, -1 }, x:slice { 1, -2 }, x:slice { 2, -1 })
    assert.same({ 1, 3, 5, 3999 }, { x[1], x[2], x[3], x[2000] })
    local m = gp.array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 2, 5 }, { 5, 8 } }, add:into(m, m, m:transpose()):totable())
    assert.same({ { 4, 10 }, { 7, 13 } }, add:into(m, m, m[1]):totable())

    local swap = gp.fuse(function(a, b)
      return b, a
    end)
    local left, right = m:slice({}, 1), m:slice({}, 2)
    swap:into({ left, right }, left, right)
    assert.same({ { 10, 4 }, { 13, 7 } }, m:totable())
  end)

  it("reduce with no temporary", function()
    local f = gp.fuse(function(x, y)
      return x * y, gp.gt(x, y)
    end)
    local x, y = gp.array { { 1, 2, 3 }, { 4, 5, 6 } }, gp.array { 1, 0, 7 }
    assert.same({ 68, 3 }, { f:sum(x, y) })
    assert.same({ 6, 2 }, { f:argmax(x, y) })
    assert.same({ true, false }, { f:all(x, 3) })
    assert.same({ 22, 46 }, f:sum(x, y, { axis = 2 }):totable())
  end)

  it("spill registers", function()
    local f = gp.fuse(function(x)
      local terms, forwards, backwards = {}, 0, 0
      for k = 1, 150 do
        terms[k] = gp.abs(x - k)
        forwards = forwards + terms[k]
      end
      for k = 150, 1, -1 do
        backwards = gp.max(backwards, terms[k] * forwards)
      end
      return backwards
    end)
    assert.matches("spill", f:listing())
    local x, expected = gp.arange(1, 300), {}
    for i = 1, 300 do
      expected[i] = f(i)
    end
    assert.same(expected, f(x):totable())
    assert.equal(f(300), f:max(x))
  end)

  it("hoist any number of values that depend only on numbers", function()
    local f = gp.fuse(function(x, s)
      for k = 1, 100 do
        x = x + (s + k) * k
      end
      return x
    end)
    assert.same({ f(1, 2), f(5, 2) }, f(gp.array { 1, 5 }, 2):totable())
    assert.same({ f(1, 0.5) }, f(gp.array { 1 }, 0.5):totable())
  end)

  it("store in an integer array only what it can hold", function()
    local half = gp.fuse(function(x)
      return x / 2
    end)
    local out = gp.zeros(2, { dtype = "i32" })
    assert.same({ 1, 2 }, half:into(out, gp.array { 2, 4 }):totable())
    support.assert_raises(function()
      half:into(out, gp.array { 8, 1 })
    end, "can't hold")
    assert.same({ 1, 2 }, out:totable())
    assert.same({ 3, 3 }, half:into(out, 6):totable())
  end)

  it("count masks as 0 and 1", function()
    local f = gp.fuse(function(x)
      return gp.gt(x, 0) - gp.lt(x, 0), x * (~gp.lt(x, 0) & gp.lt(x, 5)), gp.astype(x, "i32") // 2
    end)
    local sign, kept, halves = f(gp.array({ -3, 0, 3, 7 }, { dtype = "f32" }))
    assert.same({ -1, 0, 1, 1 }, sign:totable())
    assert.same({ "f32", { 0, 0, 3, 0 } }, { kept.dtype, kept:totable() })
    assert.same({ "i32", { -2, 0, 1, 3 } }, { halves.dtype, halves:totable() })
  end)

  it("leave x*x - y*y at 0 where x is y", function()
    local x = gp.random(100, { seed = 1 })
    local f = gp.fuse(function(a, b)
      return a * a - b * b
    end)
    assert.is_false(f:any(x, x:clone()))
  end)

  it("outlive their work on a stream", function()
    local x, y = gp.ones(100), gp.zeros(100)
    device:stream():run(function()
      local f <close> = gp.fuse(wave)
      f:into(y, 2, x, 0)
    end)
    assert.equal(200, y:sum())
  end)
end)

describe("gp.fuse", function()
  it("gives the same bits where it writes past the caches", function()
    for dtype, count in pairs { f32 = 6400077, f64 = 3200077 } do
      local x <close> = gp.random(count, { seed = 1, dtype = dtype, device = "omp" })
      -- stylua: ignore
      for _, body in ipairs {
        function(a, b) return a - b end,
        function(a, _, s) return s / a end,
        function(a, b, s) return a * s + b end,
        function(a, b) return gp.abs(a * b - 0.5) end,
      } do
        local f = gp.fuse(body, { arguments = 3 })
        local y <close> = x:slice({ -1, 1, -1 }):clone()
        local streamed <close> = f(x, y, 3)
        assert.is_true(gp.fuse(gp.eq):all(streamed, f:into(y, x, y, 3)))
      end
    end
  end)

  it("folds, merges, hoists and fuses", function()
    local f = gp.fuse(function(x, y, s)
      local unused = gp.sin(x)
      return (x + y) * (y + x) * 1 + (s * s + 1), gp.where(true, x / 4 + 2, unused)
    end)
    local x = gp.zeros(1)
    local expected = {
      "s1 = number1",
      "s2 = mul.f64 s1, s1",
      "s3 = add.f64 s2, 1",
      "r1 = add.f64 in1, in2",
      "out1 = fma.f64 r1, r1, s3",
      "out2 = fma.f64 in1, 0.25, 2",
      "",
    }
    assert.equal(table.concat(expected, "\n"), f:listing(x, x, 0.5))
    assert.matches("^formula of 3 arguments with 2 results\n", tostring(f))
  end)

  it("uses few registers for a formula built from a list of parts", function()
    local listing = gp.fuse(function(x)
      local parts = {}
      for k = 1, 200 do
        parts[k] = gp.abs(x - k)
      end
      return gp.min(table.unpack(parts))
    end):listing()
    assert.equal(599, lines_of(listing))
    assert.is_nil(listing:find "r3")
  end)

  it("compiles a chain of a million nodes #slow", function()
    local f = gp.fuse(function(x)
      for _ = 1, 500000 do
        x = x + 1
      end
      return x
    end)
    assert.same({ 500001 }, f(gp.ones(1, { device = "cpu" })):totable())
  end)

  it("runs on plain numbers, and inside other formulas", function()
    local f = gp.fuse(wave)
    assert.equal(wave(2, 3, 4), f(2, 3, 4))
    local g = gp.fuse(function(x)
      return f(2, x, 0) + 1
    end)
    assert.same({ 7 }, g(gp.array { 3 }):totable())
  end)

  it("names wrong arguments", function()
    local f, x = gp.fuse(wave), gp.zeros(2)
    -- stylua: ignore
    for action, text in pairs {
      [function() f(1, x) end] = "takes 3 arguments, got 2",
      [function() f(1, x, "z") end] = 'argument 3 must be an array or a number, got "z"',
      [function() f:into(1, 1, x, x) end] = "the output must be an array",
      [function() f:into({ x, x }, 1, x, x) end] = "1 result, but the list of outputs has 2",
      [function() f:into(x, 1, gp.zeros { 3, 2 }, x) end] = "{3, 2}",
      [function() f:sum(1, 2, 3) end] = "needs an array",
      [function() gp.fuse(gp.max) end] = "{arguments = 2}",
      [function() gp.fuse(3) end] = "must be a function",
    } do
      support.assert_raises(action, text)
    end
    f:free()
    support.assert_raises(function()
      f(1, x, x)
    end, "freed")
  end)
end)
