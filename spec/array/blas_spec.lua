local gp = require "gpuport"
local samples = require "spec.tape.samples"
local support = require "spec.support"

local function random_values(count)
  local values = {}
  for i = 1, count do
    values[i] = math.random(-1000, 1000) / 64 -- Exact in f32, as are their products with 0.5.
  end
  return values
end

support.on_each_device("vector operations", function()
  for _, dtype in ipairs { "f32", "f64" } do
    it("match plain loops in " .. dtype, function()
      math.randomseed(1)
      for _, count in ipairs { 0, 1, 7, 64, 2049, 40001 } do
        local xs, ys = random_values(count), random_values(count)
        local x, y = gp.array(xs, { dtype = dtype }), gp.array(ys, { dtype = dtype })
        local dot, sum, squares, updated = 0, 0, 0, {}
        for i = 1, count do
          dot, sum, squares = dot + xs[i] * ys[i], sum + xs[i], squares + xs[i] ^ 2
          updated[i] = -2 * (ys[i] + 0.5 * xs[i])
        end
        assert.equal(dot, x:dot(y))
        assert.equal(sum, x:sum())
        assert.equal(math.sqrt(squares), x:norm())
        support.assert_close(updated, y:axpy(0.5, x):scale(-2):totable(), 0)
        assert.equal(3 * count, y:fill(3):sum())
      end
    end)
  end

  it("match plain loops on any view, in any dtype", function()
    math.randomseed(2)
    for _, dtype in ipairs(samples.dtypes) do
      for _ = 1, 6 do
        local shape = samples.shape(3, 5)
        local x, xs = samples.array(shape, dtype)
        local y, ys = samples.array(shape, dtype)
        local dot, squares, updated = 0, 0, {}
        for i = 1, #xs do
          dot, squares = dot + xs[i] * ys[i], squares + xs[i] ^ 2
          updated[i] = samples.stored(3 * (ys[i] + 2 * xs[i]), dtype)
        end
        assert.equal(dot, x:dot(y))
        assert.equal(math.sqrt(squares), x:norm())
        assert.same(updated, samples.elements(y:axpy(2, x):scale(3.0)))
        assert.equal(7 * #xs, y:fill(7):sum())
      end
    end
  end)

  it("treat an overlapping x as a copy", function()
    local m = gp.array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 2, 5 }, { 5, 8 } }, m:axpy(1, m:transpose()):totable())
    local x = gp.ones(100)
    x:slice({ 2, -1 }):axpy(1, x:slice { 1, -2 })
    assert.equal(199, x:sum())
    x:slice({ 1, -1, 2 }):fill(0)
    assert.equal(100, x:sum())
  end)

  it("keep integers exact", function()
    local x = gp.array({ (1 << 53) + 1, 3 }, { dtype = "i64" })
    assert.equal((1 << 54) + 2, x:scale(2.0)[1])
    support.assert_raises(function()
      x:scale(0.25)
    end, "can't hold")
    support.assert_raises(function()
      x:fill(0.5)
    end, "0.5")
  end)

  it("give a norm whose squares overflow or underflow", function()
    support.assert_close(5e200, gp.array({ 3e200, 4e200 }):norm(), 1e-15)
    support.assert_close(5e-200, gp.array({ 3e-200, 4e-200 }):norm(), 1e-15)
  end)

  it("name mismatched lengths and devices", function()
    support.assert_raises(function()
      gp.zeros(3):axpy(1, gp.zeros(4))
    end, "{3} and {4}")
    support.assert_raises(function()
      gp.zeros(3):dot(gp.zeros(3, { device = gp.device().backend == "cpu" and "debug" or "cpu" }))
    end, "different devices")
  end)
end)
