local geometry = require "spec.geometry.support"
local gp = require "gpuport"
local support = require "spec.support"

local geo, pi = gp.geometry, math.pi

local function step_of(box, axis)
  return (box.max[axis] - box.min[axis]) / box.cells[axis]
end

local function cell_of(box)
  local volume = 1
  for axis in ipairs(box.cells) do
    volume = volume * step_of(box, axis)
  end
  return volume
end

local function along(array, axis, range)
  local ranges = { {}, {}, {}, {} }
  ranges[axis] = range
  return array:slice(table.unpack(ranges, 1, axis))
end

local function assert_closed(cut, box)
  for axis in ipairs(box.cells) do
    local low, high = along(cut.face[axis], axis, { 1, -2 }), along(cut.face[axis], axis, { 2, -1 })
    local flux = cut.area
      * along(cut.normal, #box.cells + 1, axis)
      * (step_of(box, axis) / cell_of(box))
    assert.is_true(gp.abs(high - low + flux):max() < 1e-14)
  end
end

-- The relative errors of the volume and the area.
local function errors(shape, box, volume, area)
  local cut = shape:fractions(box)
  assert_closed(cut, box)
  return math.abs(cut.volume:sum() * cell_of(box) / volume - 1), math.abs(cut.area:sum() / area - 1)
end

local function assert_measures(shape, box, volume, area, tolerance)
  local of_volume, of_area = errors(shape, box, volume, area)
  assert(of_volume < tolerance and of_area < tolerance, of_volume .. " and " .. of_area)
end

local function turned(shape)
  return shape:rotate({ 1, 2, 3 }, 0.7):translate { 0.013, 0.02, -0.031 }
end

support.on_each_device("fractions", function(device)
  it("of a triangle, in cells that aren't square", function()
    local box = { min = { 0, 0 }, max = { 4, 1 }, cells = { 2, 1 } }
    local cut = geo.plane({ 1, 2, 0 }, 1 / 5 ^ 0.5):compile():fractions(box)
    local function close(expected, actual)
      assert.equal(device, actual.device)
      assert.same(gp.array(expected).shape, actual.shape)
      assert.is_true(gp.abs(gp.array(expected) - actual):max() < 1e-11)
    end
    close({ { 1 / 8 }, { 0 } }, cut.volume)
    close({ { { -1 / 3, -1 / 3 } }, { { 0, 0 } } }, cut.centroid)
    close({ { 0.5 }, { 0 }, { 0 } }, cut.face[1])
    close({ { 0.5, 0 }, { 0, 0 } }, cut.face[2])
    close({ { 1.25 ^ 0.5 }, { 0 } }, cut.area)
    close({ { { 1 / 5 ^ 0.5, 2 / 5 ^ 0.5 } }, { { 0, 0 } } }, cut.normal)
    close({ { { -0.25, -0.25 } }, { { 0, 0 } } }, cut.surface_centroid)
    assert.same({ { 1, 1 } }, cut.cells.index:totable())
  end)

  it("follow a parameter, in f32", function()
    local tape =
      geo.sphere(geo.parameter("r", 0.5)):translate({ 1000, 0, 0 }):compile { dtype = "f32" }
    local box = { min = { 999, -1, -1 }, max = { 1001, 1, 1 }, cells = { 6, 5, 4 } }
    local cut = tape:set({ r = 0.9 }):fractions(box)
    assert.equal("f32", cut.volume.dtype)
    support.assert_close(4 / 3 * pi * 0.9 ^ 3, cut.volume:sum() * cell_of(box), 0.02)
  end)

  it("keep the edges of polyhedra, from a formula, a mesh and a union", function()
    local box = geometry.cube(1.25, 2, 1, 2)
    assert_measures(turned(geo.box { 1, 1.2, 1.4 }), box, 1.68, 8.56, 1e-3)
    local corners = { { 0, 0, 0 }, { 3, 0, 0 }, { 0, 3, 0 }, { 0, 0, 3 } }
    local mesh = geo.mesh(corners, { { 1, 3, 2 }, { 1, 2, 4 }, { 2, 3, 4 }, { 1, 4, 3 } })
    local slab = { min = { -0.3, -0.2, 1 }, max = { 1, 1, 1.5 }, cells = { 1, 1, 1 } }
    local cut = mesh:fractions(slab)
    support.assert_close(0.5 - 0.125 / 6, cut.volume:sum() * cell_of(slab), 1e-9)
    local squares = {}
    for k = 1, 20 do
      squares[k] = geo.rectangle({ 0.5, 0.5 }):rotate(k):translate { k, 0, 0 }
    end
    local strip = { min = { 0.5, -0.6 }, max = { 2.5, 0.7 }, cells = { 3, 2 } }
    assert_measures(geo.union(squares), strip, 0.5, 4, 1e-3)
  end)

  it("follow a jump in the field, and raise for a wall that is too thin", function()
    local corner = { min = { 0, 0 }, max = { 1.1, 1.2 }, cells = { 1, 1 } }
    local jump = geo.shape(function(x, y)
      return gp.where(gp.lt(x * x + y * y, 1), -1, 1)
    end)
    assert_measures(jump, corner, pi / 4, pi / 2, 1e-3)
    support.assert_raises(function()
      geo.circle(1):shell(1e-6):fractions(corner)
    end, "too thin", "0.55, ")
  end)

  it("may have no cut cell", function()
    local cut = geo.sphere(9):fractions(geometry.cube(1, 2))
    assert.same({ 8, 12, 0 }, { cut.volume:sum(), cut.face[3]:sum(), cut.normal:max() })
  end)
end)

describe("fractions #numerics", function()
  local function cube(cells)
    return geometry.cube(1.25, cells)
  end

  it("converge at second order", function()
    local formula = geo.shape(function(x, y, z)
      return 1e3 * (x * x + y * y + z * z - 1)
    end)
    for _, ball in ipairs { geo.sphere(1), formula } do
      local coarse = { errors(ball, cube(16), 4 / 3 * pi, 4 * pi) }
      local fine = { errors(ball, cube(32), 4 / 3 * pi, 4 * pi) }
      assert.is_true(fine[1] < coarse[1] / 3.8 and fine[2] < coarse[2] / 3.8 and fine[1] < 2e-3)
    end
    assert_measures(turned(geo.torus(0.8, 0.3)), cube(64), 0.144 * pi ^ 2, 0.96 * pi ^ 2, 1e-3)
    local square = { min = { -2, -2 }, max = { 2, 2 }, cells = { 200, 150 } }
    assert_measures(geo.circle(1), square, pi, 2 * pi, 5e-5)
  end)

  it("keep sharp edges", function()
    local box = geometry.cube(1.25, 17, 9, 12)
    assert_measures(turned(geo.box { 1, 1.2, 1.4 }), box, 1.68, 8.56, 2e-5)
    assert_measures(turned(geo.cylinder(0.7, 1.2)), cube(32), 0.588 * pi, 2.66 * pi, 5e-4)
    local mesh = geo.load "spec/geometry/files/pyramid.obj"
    assert_measures(turned(mesh), geometry.cube(3, 9, 10, 11), mesh.volume, mesh.area, 1e-4)
  end)

  it("give a surface on a grid plane to the cell inside, and none to a joint", function()
    local step = geo.box { 1, 1, 1 } | geo.box({ 0.5, 0.5, 0.5 }):translate { 0.75, 0.25, 0 }
    for _, cells in ipairs { 5, 10, 16 } do
      assert_measures(step, cube(cells), 1.125, 7, 1e-10)
    end
    local cut = geo.box({ 2.5, 2.5, 2.5 }):fractions(cube(3))
    assert.same({ 27, 18 }, { cut.volume:sum(), cut.face[1]:sum() })
    support.assert_close({ 0, 0, -1 }, cut.normal[2][2][1]:totable(), 1e-14)
    support.assert_close({ 0, 0, -0.5 }, cut.surface_centroid[2][2][1]:totable(), 1e-14)
  end)

  it("have the centroids of a tetrahedron", function()
    local corners = { { 0.1, 0, 0 }, { 1, 0.2, 0 }, { 0, 1, 0.3 }, { -0.4, 0, 1 } }
    local mesh = geo.mesh(corners, { { 1, 3, 2 }, { 1, 2, 4 }, { 2, 3, 4 }, { 1, 4, 3 } })
    local cells, h = mesh:fractions(cube(4)).cells, 2.5 / 4
    for axis, mean in ipairs { 0.175, 0.3, 0.325 } do
      local place = (cells.index:slice({}, axis) - 0.5 + cells.centroid:slice({}, axis)) * h - 1.25
      support.assert_close(mean, (place * cells.volume):sum() / cells.volume:sum(), 1e-4)
    end
  end)

  it("find thin walls and small bodies, or raise", function()
    assert_measures(turned(geo.box { 1, 1, 1e-3 }), cube(8), 1e-3, 2.004, 2e-3)
    local square = { min = { -2, -2 }, max = { 2, 2 }, cells = { 23, 23 } }
    assert_measures(geo.circle(1):shell(0.002), square, 0.004 * pi, 4 * pi, 2e-3)
    local bump = geo.shape(function(x, y, z)
      return 0.5 - 2 ^ (-((x - 0.11) ^ 2 + (y - 0.07) ^ 2 + (z - 0.05) ^ 2) / 4e-4)
    end)
    for _, speck in ipairs { geo.sphere(0.02):translate { 0.11, 0.07, 0.05 }, bump } do
      assert_measures(speck, cube(16), 4 / 3 * pi * 8e-6, 16e-4 * pi, 0.02)
    end
    for _, case in ipairs { { geo.sphere(1), cube(4) }, { geo.circle(1), square } } do
      support.assert_raises(function()
        case[1]:shell(1e-6):fractions(case[2])
      end, "too thin", "more cells")
    end
  end)

  it("take NaN as outside, and follow a jump", function()
    local root = geo.shape(function(x, y)
      return -gp.sqrt(1 - x * x - y * y)
    end)
    local jump = geo.shape(function(x, y)
      return gp.where(gp.lt(x * x + y * y, 1), -1, 1)
    end)
    for _, disc in ipairs { root, jump } do
      assert_measures(
        disc,
        { min = { -2, -2 }, max = { 2, 2 }, cells = { 9, 8 } },
        pi,
        2 * pi,
        1e-4
      )
    end
  end)

  it("have the same bits on any number of threads", function()
    local shape = turned(geo.box { 1, 1.2, 1.4 } - geo.sphere(0.7))
    local one = shape:compile({ device = "cpu" }):fractions(cube(24)).cells
    local many = shape:compile({ device = "omp" }):fractions(cube(24)).cells
    for _, name in ipairs { "index", "volume", "area", "normal", "centroid" } do
      assert.same(one[name]:totable(), many[name]:totable())
    end
  end)

  support.it_with_data("measure CAD parts #slow", function(data)
    for _, case in ipairs(support.read_tsv(data .. "/cut/cases.tsv")) do
      local part = geo.load(data .. "/cut/" .. case.stl)
      local box = { min = part.bounds.min, max = part.bounds.max, cells = { 24, 16, 12 } }
      assert_measures(part, box, case.volume, case.area, 5e-4)
    end
  end)
end)
