-- Mesh constructors.

local check = require "gpuport.check"
local core = require "gpuport.core"
local facts = require "gpuport.mesh.facts"
local gmsh = require "gpuport.mesh.gmsh"
local immersed = require "gpuport.mesh.immersed"
local shapes = require "gpuport.mesh.shapes"

require "gpuport.mesh.extents"
require "gpuport.mesh.methods"

---@class gpuport.fem.meshes
local meshes = {}

---@class gpuport.BoxOptions
---@field cells integer[] How many cells lie along each of 2 or 3 axes.
---@field min? number[] The low corner; by default the origin.
---@field max? number[] The high corner; by default all ones.

---@class gpuport.BoxMeshOptions: gpuport.BoxOptions
---@field simplices? boolean Cuts each of those cells into 2 triangles or 6 tetrahedra.

---Checks a box, and fills in its defaults.
---@param options any
---@param default_cells? integer[]
---@return gpuport.BoxOptions
local function complete_box(options, default_cells)
  options = check.options(options, { "cells", "min", "max" })
  local cells = options.cells or default_cells
  if type(cells) ~= "table" then
    check.expected(cells, "cells", "a list of 2 or 3 counts, such as {8, 8, 8}")
  elseif #cells ~= 2 and #cells ~= 3 then
    check.fail("cells must hold 2 or 3 counts, got %d", #cells)
  end
  local function corner(name, default)
    local point = options[name] or { default, default, #cells == 3 and default or nil }
    if #check.type(point, "table", name) ~= #cells then
      check.fail("%s must hold %d numbers, as cells does, got %d", name, #cells, #point)
    end
    return point
  end
  return { cells = cells, min = corner("min", 0), max = corner("max", 1) }
end

---A mesh of a rectangle or box. Its faces have the tags 1 to 6 and the names "xmin", "xmax",
---"ymin", "ymax", "zmin" and "zmax".
---@param options gpuport.BoxMeshOptions
---@return gpuport.Mesh
function meshes.box(options)
  options = check.options(options, { "cells", "min", "max", "simplices" })
  local box = complete_box { cells = options.cells, min = options.min, max = options.max }
  local simplices = check.type(options.simplices or false, "boolean", "simplices")
  return (simplices and core.mesh_simplex_box or core.mesh_box)(shapes.unpack_box(box))
end

---@class gpuport.MeshFileOptions
---@field coincident? "merge"|"keep" Joins nodes that are in one place, or keeps their crack.
---@field ignore? gpuport.FileFact|gpuport.FileFact[] What problems may leave out.
---@field includes? "folder"|"anywhere" Where included files may be; by default the mesh's folder.

---Reads a mesh, with its tags and their names, from a Gmsh, MFEM, VTK, .vtu, Abaqus or UCD file,
---which it knows by its contents. The gmsh program reads .unv, .med and Nastran files for it.
---@param path string
---@param options? gpuport.MeshFileOptions
---@return gpuport.Mesh
function meshes.load(path, options)
  return gmsh.convert(path, options) or core.mesh_load(path, facts.read_options(options))
end

---@class gpuport.MeshingOptions: gpuport.MeshFileOptions
---@field size? number The longest that cells' edges should be; by default Gmsh chooses.
---@field order? integer Of the cells' shapes, from 1 to 6; by default 2, and for .stl 1.
---@field per_circle? integer The fewest cells along a full turn of a curved face; by default 12.
---@field unit? gpuport.Unit What a .step or .iges file is converted to; by default "mm".

---Meshes a .step, .iges, .brep, .stl or .geo file with the gmsh program. Each face and each solid
---gets a tag, which `mesh:faces()` and `mesh:regions()` list. Solids that touch are joined.
---@param path string
---@param options? gpuport.MeshingOptions
---@return gpuport.Mesh
function meshes.mesh(path, options)
  return gmsh.mesh(path, options)
end

---@class gpuport.VoxelBox
---@field cells? integer[]|integer The count along each axis, or of cubes along the longest.
---@field min? number[] The low corner; by default the shape's, or for an array the origin.
---@field max? number[] The high corner; by default the shape's, or for an array all ones.

---@class gpuport.VoxelOptions
---@field grading? integer Away from the surface, cells are up to 2^grading voxels wide; default 0.
---@field keep? "all"|"largest" Which disconnected pieces to keep; by default all.

---A mesh of the cells of a box whose centres are inside a shape, or whose entries in a mask,
---indexed [x][y][z], aren't 0. Faces on the box's sides are named as in `fem.box`. The boundary is
---"surface", except where the box cuts the shape. `mesh.pieces` tells whether it holds together.
---@param shape gpuport.Solid|gpuport.SolidTape|gpuport.Array
---@param box? gpuport.VoxelBox
---@param options? gpuport.VoxelOptions
---@return gpuport.Mesh
function meshes.voxels(shape, box, options)
  options = check.options(options, { "grading", "keep" })
  local grading = check.integer(options.grading or 0, "grading", 0, 20)
  local keep = check.choice(options.keep or "all", "keep", { "all", "largest" })
  local source = shape --[[@as any]]
  local is_array = check.is(source, "Array")
  if not is_array then
    source = shapes.compile(source, "the shape")
  elseif source.dtype ~= "bool" and source.dtype ~= "u8" then
    check.expected(source.dtype, "the voxels' dtype", '"bool" or "u8"')
  end
  local grid = is_array and complete_box(box, source.shape)
    or complete_box(shapes.fit_box(box, source.bounds))
  local filled <close> = is_array and source:clone() or source:inside(grid --[[@as table]])
  local uncut = is_array and 0 or shapes.uncut_sides(grid, source.bounds)
  local is_staircase = not is_array and shapes.crosses_obliquely(source, grid, filled)
  return core.mesh_voxels(
    filled,
    grading,
    keep == "largest",
    uncut,
    is_staircase,
    shapes.unpack_box(grid)
  )
end

---@class gpuport.ImmerseOptions
---@field cells? integer|integer[] Along the longest side, or along each axis. By default, so many
---that the shape reaches about 3,000.
---@field min? number[] The grid's low corner; by default the shape's.
---@field max? number[] Its high corner, likewise.
---@field refine? integer How often to halve the cells at the surface. By default, those at holes
---and fillets are halved until the stress there is right.
---@field max_cells? integer How large the mesh may grow for that. With too few, a stress raises.
---@field gap? number Gaps narrower than this may close. By default none may.

---A grid whose cells a shape cuts, on which problems are solved in the true shape, at orders 1 to
---3. The shape's boundary is "surface". Flat faces at the ends of its bounds, and those where the
---grid cuts it off, are named as in `fem.box`. Cells are halved where they would bridge a gap.
---@param shape gpuport.Solid|gpuport.SolidTape
---@param options? gpuport.ImmerseOptions
---@return gpuport.Mesh
function meshes.immerse(shape, options)
  options = check.options(options, { "cells", "min", "max", "refine", "gap", "max_cells" })
  if options.cells ~= nil and type(options.cells) ~= "number" then
    complete_box { cells = options.cells, min = options.min, max = options.max }
  end
  return immersed.new(shape, options)
end

return meshes
