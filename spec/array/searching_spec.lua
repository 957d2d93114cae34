local gp = require "gpuport"
local support = require "spec.support"

local NAN, INF = 0 / 0, math.huge

support.on_each_device("searching", function()
  it("finds where values belong, on either side of their equals", function()
    local wanted = { -INF, 0, 0.5, 1, 2, 3, 4, INF }
    for count = 0, 9 do
      local list, left, right = {}, {}, {}
      for i = 1, count do
        list[i] = i // 3
      end
      for k, value in ipairs(wanted) do
        left[k], right[k] = 1, 1
        for _, item in ipairs(list) do
          left[k] = left[k] + (item < value and 1 or 0)
          right[k] = right[k] + (item <= value and 1 or 0)
        end
      end
      assert.same(left, gp.array(list):searchsorted(wanted):totable())
      assert.same(right, gp.array(list):searchsorted(wanted, { side = "right" }):totable())
    end
    assert.equal(3, gp.array({ 1, INF, NAN }):searchsorted(NAN))
    local large = 1 << 60
    assert.equal(2, gp.array({ large, large + 1 }, { dtype = "i64" }):searchsorted(large + 1))
    support.assert_raises(function()
      gp.array({ 2, 1 }):searchsorted(1)
    end, "isn't sorted")
  end)

  it("searches views of any dtype, and finds disorder anywhere", function()
    for _, dtype in ipairs { "f32", "i32", "u8" } do
      local evens = gp.arange(0, 199, { dtype = dtype }):slice { 1, -1, 2 }
      local wanted = gp.arange(0, 198, { dtype = dtype }):flip()
      assert.same(((wanted + 1) // 2 + 1):totable(), evens:searchsorted(wanted):totable())
      for _, place in ipairs { 1, 50, 99 } do
        support.assert_raises(function()
          evens:clone():set(place, 250):searchsorted(wanted)
        end, "isn't sorted")
      end
    end
  end)

  it("finds one pair out of order at each place of a long vector", function()
    local rising = gp.arange(1, 150)
    for place = 1, 149 do
      assert.is_false(pcall(rising.searchsorted, rising:clone():set(place, place + 1.5), 7))
    end
  end)

  it("checks the order again after any kind of write", function()
    local reverse = gp.stencil(function(u)
      return -u(0)
    end)
    -- stylua: ignore
    for _, write in ipairs {
      function(x) x[2] = 9 end,
      function(x) x:slice { 1, 2 }:fill(9) end,
      function(x) x:scale(-1) end,
      function(x) x:assign(x:flip()) end,
      function(x) x:scatter({ 1 }, 9) end,
      function(x) x:sort { descending = true } end,
      function(x) reverse:into(x, x:clone()) end,
      function(x) reverse:iterate(1, x) end,
      function(x) x.device:stream(1):run(x.scale, x, -1) end,
    } do
      local x = gp.arange(1, 5)
      assert.same({ 3, 3 }, { x:searchsorted(2.5), x:searchsorted(2.5) })
      write(x)
      support.assert_raises(function()
x:searchsorted(2.5)
end, "isn't sorted")
    end
  end)

  it("checks the order again after a capture's replay", function()
    local x = gp.arange(1, 5)
    local negate <close> = x.device:capture(x.scale, x, -1)
    assert.equal(3, x:searchsorted(2.5))
    negate:replay()
    support.assert_raises(function()
      x:searchsorted(2.5)
    end, "isn't sorted")
  end)

  it("counts the distinct elements", function()
    local values, counts = gp.array({ { 3, NAN, 0 }, { 3, NAN, -0.0 } }):unique()
    assert.same({ 0, 3 }, values:slice({ 1, 2 }):totable())
    assert.same({ 2, 2, 2 }, counts:totable())
    assert.same({ 7 }, gp.array({ 7 }):unique():totable())
    assert.equal(0, gp.zeros(0):unique().size)
  end)

  it("interpolates in a table", function()
    local knots, values = { 0, 1, 3 }, { 0, 10, 2 }
    local x = gp.array { { -1, 0, 0.5, 1 }, { 2.5, 3, 4, INF } }
    assert.same({ { 0, 0, 5, 10 }, { 4, 2, 2, 2 } }, gp.interp(x, knots, values):totable())
    assert.same({ 7, 8 }, gp.interp({ -1, 4 }, knots, values, { left = 7, right = 8 }):totable())
    assert.equal(1, gp.interp(0, { 0, 1 }, { 1, INF }))
    assert.is_true(gp.isnan(gp.interp(NAN, { 0, 1 }, { 1, 1 })))
    support.assert_raises(function()
      gp.interp(1, { 0, 2, 1 }, values)
    end, "must rise")
  end)

  it("compares within tolerances", function()
    local x = gp.array { 1, 100, INF }
    assert.is_true(gp.allclose(x * (1 + 9e-6), x))
    assert.is_false(gp.allclose(x * (1 + 2e-5), x))
    assert.is_false(gp.allclose(gp.array { 1, 100, 5 }, x))
    assert.is_false(gp.allclose(gp.array { NAN }, NAN))
    assert.is_true(gp.allclose(gp.array({ 1 }, { dtype = "u8" }), 2, { atol = 1 }))
    assert.same({ true, false }, { gp.allclose(1e-9, 0), gp.allclose(1e-7, 0) })
  end)
end)

describe("a name from NumPy", function()
  it("raises with the one to use, while others stay nil", function()
    local x = gp.zeros(1)
    for advice, guess in pairs {
      ["gp.concat {"] = { gp, "concatenate" },
      ["math.pi"] = { gp, "pi" },
      ["x:sum("] = { gp, "sum" },
      ["x:clone()"] = { x, "copy" },
      ["gp.abs(x)"] = { x, "abs" },
    } do
      support.assert_raises(function()
        local _ = guess[1][guess[2]]
      end, advice)
    end
    assert.is_nil(gp.unheard_of or x.unheard_of)
  end)
end)
