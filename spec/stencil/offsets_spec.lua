-- Traced values at offsets, and walls.

local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

local function laplacian(v)
  return v(1, 0) + v(-1, 0) + v(0, 1) + v(0, -1) - 4 * v
end

support.on_each_device("a traced value at an offset", function()
  it("is its formula with every tap moved, at any boundary", function()
    local function written_out(u, r)
      local function inner(i, j)
        local sum = u(i + 1, j) + u(i - 1, j) + u(i, j + 1) + u(i, j - 1) - 4 * u(i, j)
        return r * sum * u(i, j)
      end
      return inner(1, 0) + inner(-1, 0) + inner(0, 1) + inner(0, -1) - 4 * inner(0, 0) + u(1, 0) ^ 2
    end
    local random, u = model.generator(3), gp.random({ 7, 21 }, { seed = 1 })
    for _ = 1, 6 do
      local boundary = model.random_boundary(random, 2)
      local stencil = gp.stencil(function(v, r)
        return laplacian(r * laplacian(v) * v) + (v * v)(1, 0)
      end, { boundary = boundary })
      local expected = model.step(written_out, boundary, u.shape, { u:totable(), 0.5 })
      support.assert_close(expected[1], stencil(u, 0.5):totable(), 1e-13)
    end
  end)

  it("is computed once, by the interpreter and by generated code alike", function()
    local shape, boundary = { 11, 260 }, { { low = "fixed", high = "odd" }, "periodic" }
    local stencil, arguments, body = model.problem("conserving", shape, 1, boundary)
    local expected, found = model.step(body, boundary, shape, model.tables(arguments)), {}
    for i, generate in ipairs { "off", "on" } do
      local previous = gp.configure { generate = generate }
      found[i] = model.tables { stencil(table.unpack(arguments)) }
      gp.configure(previous)
    end
    support.assert_close(expected, found[1], 1e-13)
    assert.same(found[1], found[2])
  end)

  it("holds only the cells from which the result reads outside", function()
    local u = gp.array { 1, 4, 9, 16 }
    local backward = gp.stencil(function(v)
      return (v(1) - v)(-1)
    end)
    assert.same({ 1, 3, 5, 7 }, backward(u):totable())
    local scaled = gp.stencil(function(v, r)
      return (r * v(1))(-1)
    end)
    assert.same({ 2, 8, 18, 32 }, scaled(u, 2):totable())
  end)

  it("may be a mask", function()
    local stencil = gp.stencil(function(u, solid)
      return gp.where((solid | solid(1))(-1), 0, ~solid * u)
    end, { boundary = 0 })
    local solid = gp.array({ 0, 1, 0, 0 }, { dtype = "bool" })
    assert.same({ 2, 0, 0, 2 }, stencil(gp.full(4, 2), solid):totable())
  end)

  it("may be nested as far as a stencil reaches", function()
    local function power(times)
      return gp.stencil(function(u)
        for _ = 1, times do
          u = laplacian(u)
        end
        return u
      end, { boundary = "periodic" })
    end
    local wave = gp.cos(gp.arange(1, 12) * math.pi / 2) * gp.ones { 3, 1 }
    assert.is_true(gp.abs(power(8)(wave) - 256 * wave):max() < 1e-7)
    support.assert_raises(function()
      power(9)
    end, "reaches at most 8 cells")
  end)

  it("moves the index too, around a periodic axis", function()
    for boundary, expected in pairs { nearest = { 4, 9, 16 }, periodic = { 4, 9, 1 } } do
      local stencil = gp.stencil(function(u)
        return (u * gp.index(1) ^ 2)(1)
      end, { boundary = boundary })
      assert.same(expected, stencil(gp.ones(3)):totable())
    end
  end)

  it("leaves a number as it is beyond the edge", function()
    local stencil = gp.stencil(function(u, r)
      return (r * u)(1)
    end, { boundaries = { "nearest", 0 } })
    assert.same({ 6, 6 }, stencil(gp.array { 1.0, 2.0 }, 3):totable())
  end)
end)

support.on_each_device("a wall", function()
  it("holds its value on the face of the last cell", function()
    local ends = { low = { wall = 300 }, high = { wall = 400 } }
    local profile = 300 + 100 * (gp.arange(1, 10) - 0.5) / 10
    for _, stencil in ipairs {
      gp.stencil({ 1, -2, 1 }, { boundary = ends }),
      gp.laplacian(1, { boundary = ends, order = 4 }),
    } do
      assert.is_true(gp.abs(stencil(profile)):max() < 1e-12)
    end
  end)

  it("agrees with a padded array, beside any other end", function()
    local random = model.generator(11)
    for case = 1, 9 do
      local shape, name = ({ { 19 }, { 6, 11 }, { 5, 6, 9 } })[case % 3 + 1], model.body_names[case]
      local boundary = model.vary_boundary(random, model.random_boundary(random, #shape))
      for _, ends in ipairs(boundary) do
        for side, mode in pairs(ends ~= "periodic" and ends or {}) do
          ends[side] = mode == "fixed" and { wall = 1 } or mode
        end
      end
      local stencil, arguments, body = model.problem(name, shape, random(2), boundary)
      local expected = model.step(body, boundary, shape, model.tables(arguments))
      support.assert_close(expected, model.tables { stencil(table.unpack(arguments)) }, 1e-12)
    end
  end)

  it("isn't given to a coefficient", function()
    support.assert_raises(function()
      gp.stencil(function(u, old, k)
        return (k * u)(1) - old, u
      end, { boundary = { wall = 300 } })(gp.ones(4), gp.ones(4), gp.ones(4))
    end, "coefficients included")
    support.assert_raises(function()
      gp.stencil(function(T, k)
        return (k * T)(1) - k * T
      end, { boundary = { wall = 300 } })(gp.ones(4), gp.ones(4))
    end, '{boundaries = {{wall = 300}, "nearest"}}')
  end)
end)

describe("stages", function()
  local function count_stages(stencil, is_cpu)
    local body, slots = stencil._body, {}
    for argument = 1, stencil.arguments do
      slots[argument] = argument < stencil.arguments and argument or nil
    end
    local target = { slots = slots, fields = #slots, axes = 2, is_cpu = is_cpu, ends = body.ends }
    target.is_gpu = not is_cpu
    target.reach, target.masks = body.reach, {}
    return #require "gpuport.stencil.compile"(body, target).stages
  end

  it("are found in bodies that never ask for one, where they pay", function()
    for name, stages in pairs { heat = 1, conductive = 1, separating = 2, conserving = 5 } do
      for _, is_cpu in ipairs { true, false } do
        assert.equal(stages, count_stages(model.problem(name, { 4, 4 }, 1, 0), is_cpu), name)
      end
    end
  end)
end)
