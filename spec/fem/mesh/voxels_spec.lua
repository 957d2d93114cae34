local fem = require "gpuport.fem"
local gp = require "gpuport"
local meshes = require "spec.fem.mesh.support"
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
      ['must be "u8", got "f64"'] = { gp.ones { 2, 2 } },
      ["must be a shape"] = { "part.stl", { cells = { 2, 2 } } },
    } do
      support.assert_raises(function()
        fem.voxels(table.unpack(arguments))
      end, message)
    end
  end)
end)
