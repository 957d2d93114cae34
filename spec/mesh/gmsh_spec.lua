-- The gmsh program. Each run takes a fraction of a second, most of it to start.
local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem

-- A plate with a hole and a smaller block against its side, a thin tube, and a cube's mesh.
local models = [[
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 20, 10, 4}; Cylinder(2) = {10, 5, 0, 0, 0, 4, 3};
BooleanDifference{Volume{1}; Delete;}{Volume{2}; Delete;}
Box(2) = {20, 2, 0, 5, 4, 2};
Save "plate.step";
Delete All; SetFactory("OpenCASCADE");
Cylinder(1) = {0, 0, 0, 0, 0, 10, 10}; Cylinder(2) = {0, 0, 0, 0, 0, 10, 9.7};
BooleanDifference{Volume{1}; Delete;}{Volume{2}; Delete;}
Save "tube.brep";
Delete All; SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 2, 3}; MeshSize{:} = 9;
Physical Volume("steel", 5) = {1}; Physical Surface("inlet", 3) = {1};
Mesh 3; SetOrder 2;
Save "block.unv";
]]

local square = [[
Point(1) = {0, 0, 0}; Point(2) = {side, 0, 0}; Point(3) = {side, side, 0}; Point(4) = {0, side, 0};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 1};
Curve Loop(1) = {1:4}; Plane Surface(1) = {1};
]]

describe("the gmsh program", function()
  local folder

  local function file(name, contents)
    local path = folder.path .. "/" .. name
    if contents then
      support.write(path, contents)
    end
    return path
  end

  setup(function()
    folder = support.temporary_folder()
    local words = { "env", "-u", "LD_PRELOAD", "gmsh", "-", file("models.geo", models) }
    local output, ok = support.run(words)
    assert(ok, output)
  end)

  teardown(function()
    local _ <close> = folder
  end)

  it("joins touching solids, curves cells, and tags each face and solid", function()
    local mesh = fem.mesh(file "plate.step", { size = 0.4, unit = "cm" })
    assert.same({ 2, 1, { 1, 2 } }, { mesh.geometry_order, mesh.pieces, mesh.cell_tags })
    local regions, hole = mesh:regions(), nil
    assert.near(0.8 - 0.036 * math.pi, regions[1].volume, 1e-4)
    support.assert_close({ 2.25, 0.4, 0.1 }, regions[2].centre, 1e-12)
    assert.equal(13, #mesh:faces())
    for _, face in ipairs(mesh:faces()) do
      hole = face.min[1] > 0.69 and face.max[1] < 1.31 and face or hole
    end
    assert.near(0.24 * math.pi, hole.area, 1e-3)
    assert.matches(hole.tag .. ": area 0.75%d*, centre %(", tostring(mesh:faces()))
  end)

  it("refines a thin curved wall until its cells are valid #slow", function()
    local mesh = fem.mesh(file "tube.brep")
    assert.near(1, mesh:volume() / (10 * math.pi * (100 - 9.7 ^ 2)), 1e-3)
  end)

  it("fills an STL file, and tags the faces between its sharp edges", function()
    local mesh = fem.mesh("spec/geometry/files/pyramid.stl", { size = 1 })
    local base = 0
    for _, face in ipairs(mesh:faces()) do
      base = base + (face.max[3] < 1e-12 and face.area or 0)
    end
    assert.near(3, base, 1e-12)
    assert.near(3, mesh:volume(), 1e-12)
  end)

  it("fills an STL file of four triangles", function()
    local corners = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }
    gp.geometry
      .mesh(corners, { { 1, 3, 2 }, { 1, 2, 4 }, { 2, 3, 4 }, { 1, 4, 3 } })
      :save(file "4.stl")
    assert.near(1 / 6, fem.mesh(file "4.stl"):volume(), 1e-12)
  end)

  it("keeps the volume of a round STL file, which coarse faces would cut #slow", function()
    local box = { min = { -2, -2, -2 }, max = { 2, 2, 2 }, cells = { 12, 12, 12 } }
    local ball = gp.geometry.sphere(1.5):compile():surface(box):save(file "ball.stl")
    assert.near(1, fem.mesh(file "ball.stl"):volume() / ball.volume, 0.01)
  end)

  it("keeps a hole in an STL file round, though it takes little of the volume #slow", function()
    local geo = gp.geometry
    local plate = geo.box { 100, 40, 6 } - geo.cylinder(8, 20)
    local box = { min = { -53, -23, -4.1 }, max = { 53, 23, 4.1 }, cells = { 60, 26, 5 } }
    plate:surface(box):save(file "plate.stl")
    local V = fem.space(fem.mesh(file "plate.stl"), { order = 2, components = 3 })
    support.assert_raises(function()
      fem.elasticity(V, { young = 1, poisson = 0.3 }):stress(V:zeros())
    end, "flat faces", "fem.immerse")
    local points = V:points()
    assert.near(8, gp.sqrt((points:slice({}, { 1, 2 }) ^ 2):sum { axis = 2 }):min(), 0.2)
  end)

  it("keeps a script's groups and includes, and takes any file name as text", function()
    file("side.geo", "side = 2;\n")
    local name = "-a \"b'; $(c) %s.GEO"
    file(name, 'Include "side.geo";\n' .. square .. 'Physical Curve("bottom", 7) = {1};\n')
    local code = [[require("lfs").chdir(%q)
      local mesh = fem.mesh(%q, { order = 3, size = 1 })
      print(mesh.geometry_order, mesh:faces(), mesh:regions())]]
    local scratch <close> = support.temporary_folder()
    assert.equal(
      '3\t7 "bottom": area 2, centre (1, 0), from (0, 0) to (2, 0)'
        .. "\t1: volume 4, centre (1, 1), from (0, 0) to (2, 2)\n",
      (
        support.run_lua(
          "local fem = gp.fem " .. code:format(folder.path, name),
          { TMPDIR = scratch.path }
        )
      )
    )
    assert.same({}, support.files_in(scratch.path))
  end)

  it("runs all of a script that has no last line end", function()
    local script = 'SetFactory("OpenCASCADE"); Disk(1) = {0, 0, 0, 1}; Disk(2) = {3, 0, 0, 1};'
    assert.equal(2, fem.mesh(file("disks.geo", script)).pieces)
  end)

  it("reads UNV files for fem.load", function()
    local mesh = fem.load(file "block.unv")
    assert.same({ { inlet = 3 }, { steel = 5 } }, { mesh.face_names, mesh.cell_names })
    assert.equal(2, mesh.geometry_order)
    assert.near(6, mesh:volume(), 1e-12)
  end)

  it("reads Nastran decks, but for what it would get wrong", function()
    local deck = [[
$ One tetrahedron
BEGIN BULK
GRID           1              0.      0.      0.
GRID           2              1.      0.      0.
GRID,3,,0.,2.,0.
GRID,4,0,0.,0.,3.
CTETRA         1       8       1       2       3       4
]]
    local mesh = fem.load(file("deck.nas", deck .. "RBE2,9,1,123,2\n"), { ignore = "constraints" })
    assert.same({ 8 }, mesh.cell_tags)
    assert.near(1, mesh:volume(), 1e-14)
    for text, cause in pairs {
      [deck:gsub("4,0,", "4,2,")] = "coordinate system 2",
      [deck .. "INCLUDE 'more.bdf'\n"] = "INCLUDE",
      [deck .. "ctetra,2,8,1,2,3,4\n"] = "1 of the 2 cells",
    } do
      support.assert_raises(function()
        fem.load(file("deck.bdf", text))
      end, "deck.bdf", cause)
    end
  end)

  it("passes on what is wrong", function()
    local function refuses(path, options, ...)
      support.assert_raises(function()
        fem.mesh(path, options)
      end, ...)
    end
    refuses(file("broken.geo", square), nil, "broken.geo', line 1", "Unknown variable 'side'")
    refuses(file("broken.step", "ISO-10303-21;\n"), nil, "Could not read file", "broken.step'")
    refuses(file "plate.step", { size = 0.001 }, "size 0.001", "the limit is 2^26")
    refuses(file "none.step", nil, "none.step", "No such file")
    refuses(file "plate.step", { size = 0 }, "size", "positive")
    refuses("part.msh", nil, ".step", "fem.load")
    support.assert_raises(function()
      fem.load(file "plate.step")
    end, "fem.mesh")
  end)

  it("is named when it is missing", function()
    local code = ('require("gpuport").fem.mesh(%q)'):format(file "plate.step")
    local lua = support.run({ "sh", "-c", "command -v lua5.4" }):match "[^\n]+"
    local output = support.run { "env", "PATH=" .. folder.path, lua, "-e", code }
    assert.matches("install the package gmsh", output)
  end)

  it("is stopped by Ctrl-C, and leaves no files", function()
    local scratch <close> = support.temporary_folder()
    local code = [[local mesh = gp.fem.mesh
      print(pcall(function() os.execute "(sleep 0.3; kill -INT $PPID) &" mesh(%q) end))]]
    local path = file("slow.geo", "Sleep 1000;\n")
    assert.matches("interrupted!", (support.run_lua(code:format(path), { TMPDIR = scratch.path })))
    assert.same({}, support.files_in(scratch.path))
  end)
end)
