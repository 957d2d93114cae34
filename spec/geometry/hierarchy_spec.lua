local geometry = require "spec.geometry.support"
local gp = require "gpuport"
local support = require "spec.support"

local geo = gp.geometry

-- The union, from groups that are too small for a hierarchy.
local function least_of(shapes, points)
  local least
  for first = 1, #shapes, 20 do
    local values = geo.union(table.move(shapes, first, first + 19, 1, {})):compile()(points)
    least = least and gp.min(least, values) or values
  end
  return least:totable()
end

support.on_each_device("a union of many shapes", function()
  local near, far = geometry.random_points(300, 1.2), geometry.random_points(20, 300, 2)
  local points = table.move(far, 1, #far, #near + 1, near)

  it("goes through a hierarchy, with the same values", function()
    local shapes = geometry.scattered(300, function(i)
      return i % 2 == 0 and geo.sphere(0.0005 * i) or geo.box({ 0.3, 0.1, 0.05 }):rotate("y", i)
    end)
    local tape = geo.union(shapes):compile()
    assert.is_true(tape.length <= 2)
    assert.same(least_of(shapes, points), tape(points):totable())
  end)

  it("keeps the values of members that aren't distances, or have no bounds", function()
    local shapes = {}
    for _, shape in pairs(geometry.gallery()) do
      for k = -1, 1, 2 do
        table.insert(shapes, shape:scale(0.2):translate { k * 0.5, #shapes / 30 - 0.8, 0 })
      end
    end
    local expected = least_of(shapes, points)
    for i, value in ipairs(geo.union(shapes):compile()(points):totable()) do
      assert.near(expected[i], value, 1e-12)
    end
  end)

  it("serves for plane figures, for holes, and for copies of itself", function()
    local discs = geometry.scattered(60, function()
      return geo.circle(0.05)
    end)
    assert.same(least_of(discs, points), geo.union(discs):compile()(points):totable())

    local sieve = geo.sphere(1000)
    for _, disc in ipairs(discs) do
      sieve = sieve - disc
    end
    assert.is_true(sieve:compile().length < 10)
    assert.same(least_of(discs, near), (-sieve:compile()(near)):totable())

    local copies = geometry.scattered(40, function()
      return geo.union(discs):scale(0.3)
    end)
    local few = table.move(points, 1, 10, 1, {})
    assert.same(least_of(copies, few), geo.union(copies):compile()(few):totable())
  end)

  it("copes with members that coincide", function()
    local shapes = {}
    for i = 1, 100 do
      shapes[i] = geo.sphere(1)
    end
    assert.same({ -1, 4 }, geo.union(shapes):compile()({ { 0, 0, 0 }, { 3, 4, 0 } }):totable())
  end)
end)
