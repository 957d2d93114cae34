local gp = require "gpuport"
local samples = require "spec.tape.samples"
local support = require "spec.support"

local smooth = [[abs sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh
  cosh tanh asinh atanh erf erfc floor pow atan2 hypot copysign min max]]

support.on_each_device("gradients", function()
  it("match finite differences for every operation", function()
    -- stylua: ignore
    local formulas = {
      acosh = function(x, y) return gp.acosh(1 + x * y) end,
      arithmetic = function(x, y) return -x / y - x * x + (3 * x) % y + x ^ 3 end,
      where = function(x, y) return gp.where(gp.lt(x, y), x * y, 2) end,
    }
    for name in smooth:gmatch "%S+" do
      formulas[name] = function(x, y)
        local is_binary = (" pow atan2 hypot copysign min max "):find(" " .. name .. " ")
        return gp[name](table.unpack({ x * y, y - x + 0.4 }, 1, is_binary and 2 or 1))
      end
    end
    local xs, ys, h = { 0.3, 0.8, 0.55 }, { 0.7, 0.45, 0.9 }, 1e-6
    for name, f in pairs(formulas) do
      local expected = { {}, {}, {} }
      for i, x in ipairs(xs) do
        local y = ys[i]
        expected[1][i] = f(x, y)
        expected[2][i] = (f(x + h, y) - f(x - h, y)) / (2 * h)
        expected[3][i] = (f(x, y + h) - f(x, y - h)) / (2 * h)
      end
      for k, result in ipairs { gp.fuse(f):gradient()(gp.array(xs), gp.array(ys)) } do
        samples.assert_same(expected[k], result:totable(), name, 1e-7)
      end
    end
  end)

  it("don't wrap on integer arrays", function()
    local f = gp.fuse(function(a, b)
      return gp.atan(b), gp.atan2(a, b), a % b, gp.erf(b)
    end)
    local a, b = { 200, 90 }, { 16, 7 }
    local gradient = f:gradient { by = 2 }
    local exact = { gradient(gp.array(a), gp.array(b)) }
    local narrow = { gradient(gp.array(a, { dtype = "u8" }), gp.array(b, { dtype = "u8" })) }
    support.assert_close({ 1 / 257, 1 / 50 }, narrow[5]:totable(), 1e-15)
    for k = 6, 8 do
      support.assert_close(exact[k]:totable(), narrow[k]:totable(), 1e-15)
    end
  end)

  it("are 0, not NaN, where a length stays 0", function()
    local length = gp.fuse(function(x, y)
      return gp.sqrt(gp.max(x, 0) ^ 2 + gp.max(y, 0) ^ 2)
    end)
    local _, slope = length:gradient { by = 1 }(gp.array { -1, 3 }, gp.array { -1, 4 })
    support.assert_close({ 0, 0.6 }, slope:totable(), 1e-15)
  end)
end)

describe("gradients", function()
  it("take plain numbers, and can be taken again", function()
    local cube = gp.fuse(function(x)
      return x ^ 3
    end)
    assert.same({ 8, 12, 12, 12 }, { cube:gradient():gradient()(2) })
    support.assert_raises(function()
      cube:gradient { by = 2 }
    end, "no argument 2")
  end)
end)

describe("intervals", function()
  it("bound a formula", function()
    local f = gp.fuse(function(x, y)
      return x * x - y, gp.sqrt(x)
    end)
    samples.assert_same({ -3, 1, 0 / 0, 0 / 0 }, { f:bounds({ -1, 2 }, 3) }, "the bounds")
    support.assert_raises(function()
      f:bounds({ 2, 1 }, 0)
    end, "{2, 1}")
  end)

  for _, isa in ipairs { "baseline", "avx2", "avx512" } do
    it("hold every value in their boxes, which shortening keeps, up to " .. isa, function()
      local output, succeeded = support.run(
        { support.build .. "/random-tapes" },
        { GPUPORT_ISA = isa }
      )
      assert(succeeded, output)
    end)
  end
end)
