local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

support.on_each_device("a derivative's default edges", function()
  for _, order in ipairs { 2, 4, 6, 8 } do
    it(("are exact for polynomials at order %d"):format(order), function()
      local x, y = gp.linspace(0, 1, 11):reshape { 11, 1 }, gp.linspace(-1, 1, 21)
      local options, p, q = { order = order, spacing = 0.1 }, order, order + 1
      local function assert_is(expected, actual)
        assert.is_true(gp.abs(actual - expected):max() < 1e-9)
      end
      local dx, dy = gp.gradient(2, options)(x ^ p * y + y ^ p)
      assert_is(p * x ^ (p - 1) * y, dx)
      assert_is(x ^ p + p * y ^ (p - 1), dy)
      assert_is(p * x ^ (p - 1) * y + p * y ^ (p - 1), gp.divergence(2, options)(x ^ p * y, y ^ p))
      local u = x ^ q + y ^ q + 100
      assert_is(q * p * (x ^ (p - 1) + y ^ (p - 1)), gp.laplacian(2, options):into(u, u))
    end)
  end

  it("are NumPy's with edge_order = 2, for any dtype", function()
    local u = gp.array({ 9, 4, 2, 1 }, { dtype = "u8" })
    support.assert_close({ -6.5, -3.5, -1.5, -0.5 }, gp.gradient(1)(u):totable(), 1e-15)
  end)

  it("leave a uniform field alone", function()
    local L, u = gp.laplacian(2), gp.ones { 6, 6 }
    for _ = 1, 5 do
      u = u + 0.1 * L(u)
    end
    assert.same({ 1, 1 }, { u:min(), u:max() })
  end)

  it("say what to write where they can't serve", function()
    local L, u = gp.laplacian(1), gp.ones(8)
    -- stylua: ignore
    for action, text in pairs {
      [function() L(gp.ones(3)) end] = "need 4 cells",
      [function() L:iterate(2, u) end] = "give it a boundary",
      [function() gp.cg(L, u) end] = "give it a boundary",
    } do
      support.assert_raises(action, text)
    end
  end)
end)

support.on_each_device("a boundary for each argument", function()
  local function conduction(T, k)
    return (k(1) + k) / 2 * (T(1) - T) - (k(-1) + k) / 2 * (T - T(-1))
  end

  it("keeps a wall's temperature from the conductivity", function()
    local T, k = gp.full(4, 290), gp.ones(4)
    local stencil = gp.stencil(conduction, { boundaries = { 300, "nearest" } })
    assert.same({ 10, 0, 0, 10 }, stencil(T, k):totable())
    for _, mode in ipairs { 300, "odd" } do
      support.assert_raises(function()
        gp.stencil(conduction, { boundary = mode })(T, k)
      end, "boundaries = {")
    end
    assert.same({ 10, 0, 0, 10 }, gp.stencil(conduction, { boundary = 300 })(T, 1):totable())
  end)

  it("reads each argument as a stencil with that boundary would", function()
    local random = model.generator(5)
    local function without_fixed(axes)
      local ends = model.random_boundary(random, axes)
      for _, sides in ipairs(ends) do
        for name, mode in pairs(type(sides) == "table" and sides or {}) do
          sides[name] = mode == "fixed" and 2 or mode
        end
      end
      return ends
    end
    for case = 1, 12 do
      local shape = ({ { 7 }, { 4, 5 }, { 4, 4, 5 } })[case % 3 + 1]
      local offset, ends = {}, { without_fixed(#shape), without_fixed(#shape) }
      for axis = 1, #shape do
        offset[axis] = random(7) - 4
      end
      local function shifted(u)
        return u(table.unpack(offset))
      end
      local u, v = gp.random(shape, { seed = 1 }), gp.random(shape, { seed = 2 })
      local results = {
        gp.stencil(function(a, b)
          return shifted(a), shifted(b)
        end, { boundaries = ends })(u, v),
      }
      for k, argument in ipairs { u, v } do
        model.assert_same_bits(gp.stencil(shifted, { boundary = ends[k] })(argument), results[k])
      end
    end
  end)

  it("refuses what it can't honour", function()
    support.assert_raises(function()
      gp.stencil(conduction, { boundaries = { 0, "fixed" } })
    end, "can't be combined")
    support.assert_raises(function()
      gp.stencil(conduction, { boundaries = { 0, "mirror" } })(gp.ones(1), gp.ones(1))
    end, "more than 1 cells")
  end)
end)
