-- Mesh constructors, and the parts of meshes that are written in Lua.

local check = require "gpuport.check"
local core = require "gpuport.core"
local tags = require "gpuport.fem.tags"

---@class gpuport.fem.meshes
local meshes = {}

local class = core.classes.Mesh

---@class gpuport.BoxOptions
---@field cells integer[] How many cells lie along each of 2 or 3 axes.
---@field min? number[] The low corner; by default the origin.
---@field max? number[] The high corner; by default all ones.

---A mesh of a rectangle or box. Its faces have the tags 1 to 6 and the names "xmin", "xmax",
---"ymin", "ymax", "zmin" and "zmax".
---@param options gpuport.BoxOptions
---@return gpuport.Mesh
function meshes.box(options)
  options = check.options(options, { "cells", "min", "max" })
  local cells = options.cells
  if type(cells) ~= "table" then
    check.expected(cells, "cells", "a list of 2 or 3 counts, such as {8, 8, 8}")
  elseif #cells ~= 2 and #cells ~= 3 then
    check.fail("cells must hold 2 or 3 counts, got %d", #cells)
  end
  local function corner(name, default)
    local point = options[name]
    if point == nil then
      return { default, default, default }
    elseif #check.type(point, "table", name) ~= #cells then
      check.fail("%s must hold %d numbers, as cells does, got %d", name, #cells, #point)
    end
    return point
  end
  local min, max = corner("min", 0), corner("max", 1)
  local axes = { cells[1], min[1], max[1], cells[2], min[2], max[2], cells[3], min[3], max[3] }
  return core.mesh_box(table.unpack(axes, 1, 3 * #cells))
end

---Reads a mesh of quadrilaterals or hexahedra from a Gmsh, MFEM, legacy VTK or Abaqus file, with
---its tags and their names. The format is told from the contents.
---@param path string
---@return gpuport.Mesh
function meshes.load(path)
  return core.mesh_load(path)
end

for _, kind in ipairs { "face", "cell" } do
  for _, part in ipairs { "tags", "names", "counts" } do
    class.fields[kind .. "_" .. part] = function(mesh)
      return tags.groups(mesh, kind)[part]
    end
  end
end

function class.meta.__tostring(mesh)
  if mesh.freed then
    return "Mesh (freed)"
  end
  local nouns = mesh.dim == 2 and { "quadrilateral", "quadrilaterals" }
    or { "hexahedron", "hexahedra" }
  return ("Mesh of %d %s, geometry order %d; face tags: %s; cell tags: %s"):format(
    mesh.cells,
    nouns[math.min(mesh.cells, 2)],
    mesh.geometry_order,
    tags.describe(tags.groups(mesh, "face")),
    tags.describe(tags.groups(mesh, "cell"))
  )
end

return meshes
