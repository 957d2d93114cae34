local fem = require "gpuport.fem"
local gp = require "gpuport"
local meshes = require "spec.mesh.support"
local support = require "spec.support"

-- An array of voxels, and how many are filled.
local function sample(cells, is_inside)
  local values, count = {}, 0
  for x = 1, cells[1] do
    for y = 1, cells[2] do
      for z = 1, cells[3] or 1 do
        values[#values + 1] = is_inside(x, y, z) and 1 or 0
        count = count + values[#values]
      end
    end
  end
  return gp.array(values, { dtype = "u8" }):reshape(cells), count
end

describe("fem.voxels of an array", function()
  it("meshes the filled voxels, indexed by x first", function()
    local filled = gp.array({ { 1, 1, 0 }, { 0, 9, 0 } }, { dtype = "u8" })
    local mesh = fem.voxels(filled, { max = { 2, 3 } })
    assert.same({ { 0.5, 0.5 }, { 0.5, 1.5 }, { 1.5, 1.5 } }, mesh:centres():totable())
    assert.same({ 2, 1, 1, [7] = 4 }, mesh.face_counts)
    assert.equal(7, mesh.face_names.surface)
    assert.same(
      { min = { 0, 0 }, max = { 2, 2 } },
      fem.voxels(filled:transpose(), { max = { 3, 2 } }).bounds
    )
  end)

  it("counts pieces that share no face, and can keep the largest", function()
    local filled = gp.array({ { 1, 0, 0, 1 }, { 0, 1, 0, 0 }, { 0, 1, 1, 0 } }, { dtype = "u8" })
    assert.matches("5 quadrilaterals in 3 disconnected pieces", tostring(fem.voxels(filled)))
    local mesh = fem.voxels(filled, { max = { 3, 4 } }, { keep = "largest" })
    assert.same({ 1, 3, { 1, 1 } }, { mesh.pieces, mesh.cells, mesh.bounds.min })
    assert.same({ [2] = 2, [7] = 6 }, mesh.face_counts)
  end)

  for _, cells in ipairs { { 29, 23 }, { 9, 10, 7 } } do
    local dim = #cells
    local filled, count = sample(cells, function(x, y, z)
      return x + y + z > 6 and (x ~= 8 or y ~= 9)
    end)
    local box = { max = cells }

    it(("grades a %d-D mesh without changing its surface"):format(dim), function()
      local plain, graded = fem.voxels(filled, box), fem.voxels(filled, box, { grading = 3 })
      assert.is_true(graded.cells < plain.cells and plain.cells == count)
      support.assert_close(count, graded:volume(), 1e-14)
      assert.same(plain.face_counts, graded.face_counts)
      assert.equal(#meshes.boundary(plain), #meshes.boundary(graded))
      assert.equal(1, graded.pieces)
      meshes.assert_constraints_hold(graded, 4 - dim)
    end)

    it(("coarsens and refines a %d-D mesh without changing its boundary"):format(dim), function()
      math.randomseed(dim)
      local function boundary_area(mesh)
        local boxes, sum = meshes.boxes(mesh), 0
        for _, face in ipairs(meshes.boundary(mesh)) do
          sum = sum + boxes[face // 6 + 1].width ^ (dim - 1)
        end
        return sum
      end
      local mesh, levels = fem.voxels(filled, box), 0
      local area = boundary_area(mesh)
      mesh = mesh:refine { cells = meshes.random_cells(mesh, 10) }
      while mesh do
        support.assert_close({ count, area }, { mesh:volume(), boundary_area(mesh) }, 1e-13)
        meshes.assert_constraints_hold(mesh, 1)
        mesh, levels = mesh:coarsen(), levels + 1
      end
      assert.is_true(levels >= 3)
    end)
  end

  it("refuses what makes no sense", function()
    local empty = gp.zeros({ 2, 2 }, { dtype = "u8" })
    for message, arguments in pairs {
      ["no voxel is filled"] = { empty },
      ["the shape {2, 2}, but the box has the cells {2, 3}"] = { empty, { cells = { 2, 3 } } },
      ['must be "bool" or "u8", got "f64"'] = { gp.ones { 2, 2 } },
      ["must be a shape"] = { "part.stl", { cells = { 2, 2 } } },
    } do
      support.assert_raises(function()
        fem.voxels(table.unpack(arguments))
      end, message)
    end
  end)
end)

describe("fem.voxels of a shape", function()
  local geo = gp.geometry

  it("keeps the cells whose centres are inside, in 2-D and 3-D", function()
    local ball = geo.sphere(0.9):translate { 0.2, 0, 0 }
    for _, cells in ipairs { { 12, 10 }, { 12, 10, 8 } } do
      local dim = #cells
      local filled = sample(cells, function(x, y, z)
        z = dim == 3 and (z - 4.5) / 4 or 0
        return ((x - 6.5) / 6 - 0.2) ^ 2 + ((y - 5.5) / 5) ^ 2 + z ^ 2 < 0.81
      end)
      local box = { cells = cells, min = { -1, -1, dim == 3 and -1 or nil } }
      box.max = { 1, 1, dim == 3 and 1 or nil }
      local expected = fem.voxels(filled, box):centres():totable()
      assert.same(expected, fem.voxels(ball, box):centres():totable())
      assert.same(expected, fem.voxels(ball:compile { dtype = "f32" }, box):centres():totable())
    end
  end)

  it("counts the box's sides as surface unless they cut the shape", function()
    local cube = geo.box { 2, 2, 2 }
    assert.equal(6 * 4, fem.voxels(cube, { cells = 2 }).face_counts[7])
    assert.equal(4 + 4 * 2, fem.voxels(cube, { cells = 2, min = { 0, -1, -1 } }).face_counts[7])
  end)

  it("takes the shape's bounds by default", function()
    local brick = geo.box { 2, 1, 0.5 }
    assert.equal(8 * 4 * 2, fem.voxels(brick, { cells = 8 }).cells)
    support.assert_close(1, fem.voxels(brick, { cells = { 3, 3, 3 } }):volume(), 1e-9)
    local ball = fem.voxels(geo.sphere(1), { cells = 32 }, { grading = 2 })
    support.assert_close(4 * math.pi / 3, ball:volume(), 0.01)
    support.assert_raises(function()
      fem.voxels(
        geo.shape(function(x)
          return x
        end),
        { cells = 4 }
      )
    end, "give it min and max")
  end)
end)

describe("refinement near a shape", function()
  local geo = gp.geometry
  local square = fem.box { cells = { 8, 8 }, min = { -1, -1 } }

  local function gap_to_circle(box)
    local nearest, farthest = 0, 0
    for _, low in ipairs(box.low) do
      nearest = nearest + math.max(0, low, -low - box.width) ^ 2
      farthest = farthest + math.max(-low, low + box.width) ^ 2
    end
    return math.max(0, math.sqrt(nearest) - 0.6, 0.6 - math.sqrt(farthest))
  end

  it("splits every cell that the surface crosses, however its formula is scaled", function()
    local steep = geo.shape(function(x, y)
      return 1000 * (x * x + y * y - 0.36)
    end)
    for _, shape in ipairs { geo.sphere(0.6), steep } do
      for _, box in ipairs(meshes.boxes(square:refine { near = shape, times = 3 })) do
        local gap = gap_to_circle(box)
        assert.is_true(box.width == 1 / 32 and gap < 0.1 or box.width > 1 / 32 and gap > 0)
      end
    end
  end)

  it("reaches a distance from it", function()
    local mesh = square:refine { near = geo.sphere(0.6), distance = 0.2 }
    for _, box in ipairs(meshes.boxes(mesh)) do
      assert.is_true(box.width == 1 / 8 or gap_to_circle(box) > 0.2)
    end
    assert.is_true(mesh.cells < 4 * 64)
  end)
end)

describe("fem.voxels of a plane figure", function()
  it("takes one count of cells", function()
    assert.equal(208, gp.fem.voxels(gp.geometry.circle(1), { cells = 16 }).cells)
  end)
end)

support.on_each_device("the staircase of a shape's voxels", function()
  local geo = gp.geometry
  local steel = { young = 200, poisson = 0 }

  it("has no stress", function()
    local plate = geo.polygon { { 0, -1 }, { 4, -1 }, { 4, 1 }, { 0, 1 } }
    local mesh = fem.voxels(plate - geo.circle(0.5):translate { 2, 0 }, { cells = 16 }):refine()
    local u, V, info = fem.solve {
      mesh = mesh,
      order = 1,
      elasticity = steel,
      dirichlet = "xmin",
      neumann = { xmax = { 1, 0 } },
    }
    assert.is_true(u:max() > 4 / 200) -- The plate's stretch without its hole.
    for _, stress in ipairs { info.stress, fem.elasticity(V, steel) } do
      support.assert_raises(function()
        stress:von_mises(stress ~= info.stress and u or nil):max()
      end, "staircase", "fem.immerse")
    end
  end)

  it("has no area", function()
    local mesh = fem.voxels(geo.sphere(1), { cells = 6 })
    local V = fem.space(mesh, { order = 1 })
    local function mass(q)
      return q.u
    end
    for _, faces in ipairs { "surface", "all" } do
      local options = { boundary = faces }
      for _, call in ipairs {
        { fem.solve, { mesh = mesh, source = 1, robin = { [faces] = { coefficient = 1 } } } },
        { V.source, V, 1, options },
        { V.source, V, V:zeros(), options },
        { V.integrate, V, V:zeros(), options },
        { fem.form, V, mass, options },
      } do
        support.assert_raises(function()
          call[1](table.unpack(call, 2))
        end, "staircase", "area")
      end
    end
  end)

  it("isn't there if the shape follows the grid", function()
    local step = geo.box { 4, 2, 2 } - geo.box({ 2, 2, 4 }):translate { 2, 1, 0 }
    local V = fem.space(fem.voxels(step, { cells = 4 }), { order = 1, components = 3 })
    local u = V:interpolate(function(x)
      return x / 100, 0, 0
    end)
    assert.near(2, fem.elasticity(V, steel):von_mises(u):max(), 1e-6)
    assert.near(3 * 38, V:source(1, { boundary = "all", constrained = false }):sum(), 1e-11)
  end)
end)
