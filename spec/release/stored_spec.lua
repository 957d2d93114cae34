-- Files that release 0.1.0 wrote open whole.

local gp = require "gpuport"
local stored = require "spec.release.stored"
local support = require "spec.support"
local fem, geo = gp.fem, gp.geometry

local folder = "spec/release/0.1.0/"

local function assert_alike(expected, actual)
  assert.same({ table.unpack(expected.shape) }, { table.unpack(actual.shape) })
  support.assert_close(expected:totable(), actual:totable(), 1e-13)
end

describe("files of release 0.1.0", function()
  it("give their arrays, pictures and sparse matrices", function()
    for _, dtype in ipairs(stored.dtypes) do
      local array = gp.load(folder .. dtype .. ".npy")
      assert.same({ dtype, stored.rows }, { array.dtype, array:totable() })
    end
    assert.equal(262, gp.where(gp.load(folder .. "mask.npy"), gp.array(stored.rows), 0):sum())
    local pixels = support.read_png(folder .. "matrix.png"):slice({}, {}, { 1, 3 })
    assert.same(pixels:totable(), gp.load(folder .. "matrix.png"):totable())
    assert.same({ 1, -1e-9 }, gp.load(folder .. "sparse.mtx")(gp.arange(3)):totable())
  end)

  it("give their shapes and surfaces", function()
    local points = gp.array(stored.points)
    assert_alike(stored.shape():compile()(points), geo.load(folder .. "shape.vm"):compile()(points))
    for _, name in ipairs { "binary.stl", "text.stl", "binary.ply", "text.ply", "surface.obj" } do
      local surface = geo.load(folder .. name)
      assert.near(1, surface.volume, 1e-14)
      assert_alike(stored.surface():compile()(points), surface:compile()(points))
    end
  end)

  it("give their surrogates, with the points that need values", function()
    local points = gp.array(stored.points):slice({}, { 1, 2 })
    for name in ("global.tsg sequence.tsg fourier.tsg localp.tsg localp.txt"):gmatch "%S+" do
      local expected, grid = stored.grid(name:match "%a+"), gp.surrogate.load(folder .. name)
      assert.same({ expected.size, expected.needed }, { grid.size, grid.needed })
      assert_alike(expected(points), grid(points))
      expected:fit(stored.model)
      grid:fit(stored.model)
      assert_alike(expected(points), grid(points))
    end
  end)

  it("give their fields, from one process or two", function()
    for name, dim in pairs { linear2 = 2, high2 = 2, linear3 = 3, high3 = 3 } do
      local V, path = fem.space(stored.mesh(dim), { order = 2 }), folder .. name .. ".vtu"
      for key, field in pairs(stored.fields(V)) do
        assert_alike(field, V:load(path, key))
      end
      assert_alike(gp.arange(V.mesh.cells), V:load(path, "by_cell"))
    end
    local V = fem.space(stored.mesh(3), { order = 2 })
    assert_alike(stored.fields(V).v, V:load(folder .. "pieces.pvtu", "v"))
  end)

  it("give their meshes, with the cells' tags", function()
    for name, cells in pairs { linear3 = 16, high3 = 2 } do
      local mesh = fem.load(folder .. name .. ".vtu")
      local V = fem.space(mesh, { order = 1 })
      assert.same({ cells, 2 }, { mesh.cells, #mesh:regions() })
      assert.near(1, V:integrate(V:interpolate(1)), 1e-14)
    end
  end)

  it("keep their steps when a series goes on", function()
    local copy <close> = support.temporary_folder()
    support.run { "sh", "-c", 'cp "$0"series* "$1"', folder, copy.path }
    local V = fem.space(stored.mesh(3), { order = 1 })
    V:series(copy.path .. "/series.pvd"):save(1, { u = V:zeros() })
    local files = support.read(copy.path .. "/series.pvd"):gmatch 'file="(.-)"'
    assert_alike(stored.fields(V).u, V:load(copy.path .. "/" .. files()))
    assert_alike(V:zeros(), V:load(copy.path .. "/" .. files()))
  end)
end)
