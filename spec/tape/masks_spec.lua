local gp = require "gpuport"
local support = require "spec.support"

support.on_each_device("masks", function()
  it("give the same values fused and unfused", function()
    local x = gp.array({ 0.1, 0.9, -0.2 }, { dtype = "f32" })
    -- stylua: ignore
    for _, case in ipairs {
      { function(r) return 2 * gp.lt(r, 0.5) - 1 end, { 1, -1, 1 }, "i64" },
      { function(r) return -gp.lt(r, 0.5) * 9.81 end, { -9.81, 0, -9.81 }, "f64" },
      { function(r) return gp.gt(r, 0) - gp.lt(r, 0) end, { 1, 1, -1 }, "i64" },
      { function(r) return 300 * gp.gt(r, 0) + gp.gt(r, 0.5) end, { 300, 301, 0 }, "i64" },
      { function(r) return gp.gt(r, 0) * gp.sign(r) end, { 1, 1, 0 }, "f32" },
      { function(r) return ~gp.gt(r, 0) | gp.gt(r, 0.5) end, { 0, 1, 1 }, "bool" },
      { function(r) return ~(gp.gt(r, 0) * gp.lt(r, 0.5)) end, { 0, 1, 1 }, "bool" },
      { function(r) return gp.astype(r - 0.1, "bool") end, { 0, 1, 1 }, "bool" },
    } do
      for _, result in ipairs { case[1](x), gp.fuse(case[1])(x) } do
        assert.same({ case[2], case[3] }, { result:totable(), result.dtype })
      end
    end
  end)

  it("stay masks through copies and joins, and hold only 0 and 1", function()
    local mask = gp.array({ true, false, 1 }, { dtype = "bool" })
    for _, copy in ipairs {
      mask:clone(),
      gp.concat { mask },
      mask:reshape({ 1, 3 }):max { axis = 1 },
    } do
      assert.same({ -1, 0, -1 }, (-copy):totable())
    end
    assert.same({ 0, 1, 0 }, mask:assign(gp.array { 0, 1, 0 }):totable())
    for _, value in ipairs { 2, 0.5, -1, 256 } do
      assert.has_error(function()
        mask[1] = value
      end)
      assert.has_error(function()
        mask:assign(gp.full(3, value))
      end)
    end
    assert.same({ 0, 1, 0 }, mask:totable())
  end)

  it("can't be added to", function()
    support.assert_raises(function()
      gp.zeros(2, { dtype = "bool" }):scatter({ 1, 1 }, 1, { add = true })
    end, "can't be added to")
  end)

  it("may be u8 arrays", function()
    local bytes = gp.array({ 0, 7 }, { dtype = "u8" })
    assert.same({ { 2, 1 }, { 1, 0 } }, { gp.where(bytes, 1, 2):totable(), (~bytes):totable() })
  end)

  it("are never Lua's booleans", function()
    local a = gp.array { 0, 1, 0 }
    -- stylua: ignore
    for _, action in ipairs {
      function() local _ = gp.where(a == 0, 5, a) end,
      function() return a * (a == 1) end,
      function() return gp.gt(a, -1) & (a ~= 1) end,
    } do
      support.assert_raises(action, "gp.eq")
    end
  end)
end)

support.on_each_device("a function's further argument", function()
  it("is used as in Lua and NumPy", function()
    local y, x = gp.array { 1 }, gp.array { -1 }
    support.assert_close(3 * math.pi / 4, gp.atan(y, x)[1], 1e-15)
    assert.equal(math.atan(1, -1), gp.atan(1, -1))
    assert.same({ 3, 3 }, { gp.log(8 * y, 2)[1], gp.log(1000, 10) })
    support.assert_close(4, gp.log(81 * y, 3 * y)[1], 1e-14)
    assert.same({ 1.3, -0.1, 1e308 }, gp.round(gp.array { 1.26, -0.14, 1e308 }, 1):totable())
    assert.same({ 1200, 1400 }, gp.round(gp.array { 1250, 1350 }, -2):totable())
  end)

  it("is refused where it would be ignored", function()
    local x = gp.ones(2)
    -- stylua: ignore
    for _, action in ipairs {
      function() local _ = gp.sqrt(x, 3) end,
      function() local _ = gp.hypot(x, x, x) end,
      function() local _ = gp.where(x, 1, 2, 3) end,
      function() local _ = gp.fuse(function(t) return gp.exp(t, t) end) end,
      function() x:axpy(1, x, x) end,
    } do
      support.assert_raises(action, "argument")
    end
  end)
end)

support.on_each_device("// in f32", function()
  it("takes the floor of the exact quotient", function()
    assert.same({ -45, 44 }, (gp.array({ -4.4, 4.4 }, { dtype = "f32" }) // 0.1):totable())
  end)
end)
