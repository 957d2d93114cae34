-- The CPU has quick ways for these, for the usual values. Lua's own operators are the reference.

local gp = require "gpuport"
local support = require "spec.support"

local function single(value)
  return (("f"):unpack(("f"):pack(value)))
end

local function assert_each(expected, array)
  for k, value in ipairs(array:totable()) do
    local wanted = expected(k)
    if wanted == wanted or value == value then
      assert.equal(("%q"):format(wanted), ("%q"):format(value))
    end
  end
end

support.on_each_device("rests and casts", function()
  it("are exact next to the multiples of a float", function()
    for dtype, fit in pairs { f64 = tonumber, f32 = single } do
      local step = dtype == "f64" and 2 ^ -52 or 2 ^ -23
      for _, divisor in ipairs { 0.1, -0.1, 10.0, -3e-20, math.huge, 0.0 } do
        for _, scale in ipairs { 1, 0.25, 2e4, 1e13, 1e17 } do
          local b, as = fit(divisor), { 0.0, -0.0, 1e-30, -1e-30 }
          for k = 5, 100 do
            local near = math.random(-9, 9) * scale * (b < math.huge and b or 1)
            as[k] = near * (1 + math.random(-2, 2) * step)
          end
          local a = gp.array(as, { dtype = dtype })
          as = a:totable()
          for _, rests in ipairs { a % b, a % gp.full(100, b, { dtype = dtype }) } do
            assert_each(function(k)
              return fit(as[k] % b)
            end, rests)
          end
        end
      end
    end
  end)

  it("are exact for integers of every size", function()
    for dtype, limits in pairs { i32 = { 9, 1 << 30 }, i64 = { 9, (1 << 50) - 1, 1 << 62 } } do
      for _, limit in ipairs(limits) do
        for _, b in ipairs { 1, 7, -7, limit - 2 } do
          local as = { limit, -limit, limit - 2, limit - 3 }
          for k = 5, 40 do
            as[k] = math.random(-limit, limit)
          end
          local a = gp.array(as, { dtype = dtype })
          assert_each(function(k)
            return as[k] % b
          end, a % b)
          assert_each(function(k)
            return as[k] // b
          end, a // b)
        end
      end
    end
  end)

  it("reach the ends of an integer dtype, and no further", function()
    for dtype, ends in pairs { u8 = { 0, 255 }, i32 = { -1 << 31, (1 << 31) - 1 } } do
      assert.same(ends, gp.array({ ends[1] - 0.5, ends[2] + 0.5 }):astype(dtype):totable())
      for _, beyond in ipairs { ends[1] - 1, ends[2] + 1, 0 / 0 } do
        support.assert_raises(function()
          gp.array({ 1, beyond }):astype(dtype)
        end, "can't hold")
      end
    end
  end)
end)

support.on_each_device("integers by one number", function()
  it("divide and shift as Lua's do", function()
    math.randomseed(5)
    for dtype, bits in pairs { i32 = 31, i64 = 48 } do
      for _, b in ipairs { 1, 3, 7, 49, 1000003, (1 << 31) - 1 } do
        local most = ((1 << bits) - 2) // b
        local values = { -(1 << bits), (1 << bits) - 1 }
        for k = 3, 50 do -- Multiples, and their neighbours.
          values[k] = math.random(-most, most) * b + k % 3 - 1
        end
        local x, quotients, rests, halves = gp.array(values, { dtype = dtype }), {}, {}, {}
        for k, a in ipairs(values) do
          quotients[k], rests[k] = a // b, a % b
          halves[k] = (dtype == "i32" and a & 0xFFFFFFFF or a) >> 3
        end
        assert.same({ quotients, rests }, { (x // b):totable(), (x % b):totable() })
        assert.same(halves, (x >> 3):totable())
      end
    end
  end)
end)
