local geometry = require "spec.geometry.support"
local gp = require "gpuport"
local scenes = require "bench.problems.geometry"
local support = require "spec.support"

local geo = gp.geometry

local function assert_same_values(expected, actual)
  local agree = gp.eq(expected, actual) | (gp.isnan(expected) & gp.isnan(actual))
  assert.equal(expected.size, agree:sum())
end

-- Lists of points aren't pruned, so they are the brute force.
local function assert_like_brute_force(tape, box, centres)
  local values = tape(centres or geometry.centres(box)):reshape(box.cells)
  local is_tie = gp.lt(gp.abs(values), tape.dtype == "f64" and 1e-12 or 0) -- These go either way.
  local inside, cell = gp.where(is_tie, tape:inside(box), gp.lt(values, 0)), 1
  for axis, cells in ipairs(box.cells) do
    cell = cell * (box.max[axis] - box.min[axis]) / cells
  end
  assert_same_values(values, tape:sample(box))
  assert_same_values(inside, tape:inside(box))
  support.assert_close(inside:sum() * cell, tape:volume(box), 1e-14)
end

support.on_each_device("grids", function(device)
  local is_small = support.is_emulated(device)

  it("are indexed [x][y][z] at cell centres", function()
    local tape = geo
      .shape(function(x, y, z)
        return 100 * x + 10 * y + z - 100
      end)
      :compile()
    local box = { min = { 0, 0, 0 }, max = { 2, 1, 2 }, cells = { 2, 1, 2 } }
    assert.same({ { { -44.5, -43.5 } }, { { 55.5, 56.5 } } }, tape:sample(box):totable())
    assert.same({ { { 1, 1 } }, { { 0, 0 } } }, tape:inside(box):totable())
    assert.equal("bool", tape:inside(box).dtype)
    assert.equal(2, tape:volume(box))
    box = { min = { 0, 0 }, max = { 2, 2 }, cells = { 2, 2 } }
    assert.same({ { -45, -35 }, { 55, 65 } }, tape:sample(box):totable())
  end)

  it("give the bits of brute force where functions take one coordinate", function()
    local lattice = geo.shape(function(x, y, z)
      local wave = gp.sin(3 * x + 1)
      return wave * gp.cos(y) + gp.exp(wave) * x - gp.sin(y + z) * gp.tanh(z) ^ 2
    end)
    for _, shape in ipairs { lattice, lattice & geo.sphere(0.977) } do
      for _, cells in
        ipairs(
          is_small and { { 9, 6, 10 } }
            or { { 9, 6, 10 }, { 40, 33, 30 }, { 20, 1, 70 }, { 40, 40, 2 } }
        )
      do
        for _, dtype in ipairs { "f32", "f64" } do
          assert_like_brute_force(
            shape:compile { dtype = dtype },
            geometry.cube(1.6, table.unpack(cells))
          )
        end
      end
    end
  end)

  it("give the bits of brute force for every kind of shape", function()
    local box = is_small and geometry.cube(1.6, 9, 6, 10) or geometry.cube(1.6, 21, 18, 19)
    local centres = gp.array(geometry.centres(box))
    local dtype = (device.id == 1 or device.backend == "cpu") and "f32" or "f64"
    geometry.for_gallery(function(shape)
      assert_like_brute_force(shape:compile { dtype = dtype }, box, centres)
    end)
  end)

  it("give the bits of brute force on thin, long and flat grids", function()
    local tape = scenes.csg(scenes.csg_rows(10)):compile { dtype = "f32" }
    for _, cells in ipairs { { 1, 1, 1 }, { 1, 5000, 1 }, { 3, 2, 700 }, { 70, 65, 1 } } do
      assert_like_brute_force(tape, geometry.cube(1, table.unpack(cells)))
    end
    assert_like_brute_force(tape, { min = { -1, -0.5 }, max = { 1, 0.5 }, cells = { 97, 50 } })
  end)

  it("keep NaN, which is never inside, through pruning", function()
    local root = geo.shape(function(x, y)
      return gp.sqrt(x) + gp.log(y + 0.5) + 50
    end)
    local box = { min = { -1, -1 }, max = { 1, 1 }, cells = { 64, 48 } }
    assert_like_brute_force((root | geo.circle(0.9)):compile(), box)
  end)

  it("measure a volume with no grid in memory", function()
    local box = geometry.cube(1.5, is_small and 40 or 400)
    support.assert_close(
      4 / 3 * math.pi,
      geo.sphere(1):compile():volume(box),
      is_small and 2e-2 or 5e-4
    )
  end)

  it("run programs with more registers than a GPU thread keeps", function()
    local wide = geo.shape(function(x, y, z)
      local terms, sum = {}, 0
      for k = 1, 70 do
        terms[k] = gp.abs(x * k + y) - z
        sum = sum + terms[k]
      end
      for k = 1, 70 do
        sum = gp.min(sum * 0.9, sum + terms[k])
      end
      return sum
    end)
    local points = geometry.random_points(200, 1)
    local on_cpu = wide:compile { device = "cpu" }
    support.assert_close(on_cpu(points):totable(), wide:compile()(points):totable(), 1e-13)
    assert_like_brute_force(wide:compile(), geometry.cube(1, 7))
  end)

  it("follow streams", function()
    local tape = geo.sphere(geo.parameter("radius", 1)):compile()
    local stream, box, before, after = device:stream(), geometry.cube(1, 1), nil, nil
    stream:run(function()
      before = tape:sample(box)
      tape:set { radius = 2 }
      after = tape { { 0, 0, 0 } }
      tape:free()
    end)
    assert.same({ -1, -2 }, { before:sum(), after:sum() })
  end)
end)

describe("an interval", function()
  it("holds every value in its box", function()
    local unit = (gp.array(geometry.random_points(40, 0.5, 4), { device = "cpu" }) + 0.5)
    unit:slice({ 1, 8 }, {}):assign(gp.array(geometry.cube_lists(), { device = "cpu" }) / 2 + 0.5)
    geometry.for_gallery(function(shape)
      for _, dtype in ipairs { "f32", "f64" } do
        local tape = shape:compile { device = "cpu", dtype = dtype }
        for i, low in ipairs(geometry.random_points(24, 1, 5)) do
          local side = 2.0 ^ -(i % 8 * i % 23)
          local at = unit * side + gp.array(low, { device = "cpu" })
          local box = { min = at[1]:totable(), max = at[8]:totable() }
          local values, least, most = tape(at), tape:interval(box)
          assert(least <= values:min() and values:max() <= most, "a value is outside")
        end
      end
    end)
  end)

  it("is tight for a distance, and NaN where a value may be", function()
    local box = { min = { 2, -0.1, -0.1 }, max = { 2.2, 0.1, 0.1 } }
    local low, high = geo.box({ 2, 2, 2 }):rotate("x", 1):compile():interval(box)
    assert.is_true(low > 0.92 and high < 1.28)
    low = geo
      .shape(function(_, y)
        return gp.sqrt(y)
      end)
      :compile()
      :interval(box)
    assert.is_true(low ~= low)
  end)
end)

describe("the omp device", function()
  it("sweeps short formulas of any coordinates, in boxes that end mid-patch", function()
    local formulas = {
      function(x, y, z)
        return gp.sin(x) * gp.cos(y) + gp.sin(y) * gp.cos(z) + gp.sin(z) * gp.cos(x)
      end,
      function(x)
        return gp.sin(3 * x) - 0.1
      end,
      function(x, y, z)
        return gp.max(gp.exp(y * z) - x - 1, gp.cos(x) * (gp.cos(x) + z) - gp.sin(x * y))
      end,
      function(_, y, z)
        return gp.tanh(y) - z * z
      end,
    }
    for _, dtype in ipairs { "f64", "f32" } do
      for _, formula in ipairs(formulas) do
        local tape = geo.shape(formula):compile { device = "omp", dtype = dtype }
        for _, cells in ipairs { { 67, 19, 15 }, { 1, 1, 300 }, { 5, 256, 1 } } do
          local box = { min = { -2, -1, -1.5 }, max = { 2, 1.5, 1 }, cells = cells }
          assert_like_brute_force(tape, box)
        end
      end
    end
  end)

  it("gives the bits of one thread", function()
    local box, points = geometry.cube(1.2, 40), geometry.random_points(3000, 1.2)
    for _, shape in ipairs { scenes.csg(scenes.csg_rows(20)), geometry.gallery().crowd } do
      local one, all = shape:compile { device = "cpu" }, shape:compile { device = "omp" }
      assert_same_values(one:sample(box), all:sample(box):to "cpu")
      assert_same_values(one(points), all(points):to "cpu")
      assert.equal(one:volume(box), all:volume(box))
    end
  end)
end)
