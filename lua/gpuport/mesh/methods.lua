-- The methods and fields of meshes that are written in Lua.

local check = require "gpuport.check"
local core = require "gpuport.core"
local facts = require "gpuport.mesh.facts"
local immersed = require "gpuport.mesh.immersed"
local shapes = require "gpuport.mesh.shapes"
local tags = require "gpuport.mesh.tags"

local class = core.classes.Mesh

---@class gpuport.Mesh
local Mesh = class.methods

---@alias gpuport.PointTest fun(x: number, y: number, z: number): boolean?

---The one key among some that is set.
---@param options table
---@param keys string[]
---@return string
local function only_key(options, keys)
  local given = {}
  for _, key in ipairs(keys) do
    given[#given + 1] = options[key] ~= nil and key or nil
  end
  if #given ~= 1 then
    local got = #given == 0 and "none" or table.concat(given, " and ")
    check.fail("give exactly one of the options %s; got %s", table.concat(keys, ", "), got)
  end
  return given[1]
end

---@param mesh gpuport.Mesh
---@param cells any
---@return integer[]
local function list_cells(mesh, cells)
  if type(cells) == "function" then
    return core.mesh_select_cells(mesh, cells)
  elseif check.is(cells, "Array") then
    if cells.dtype == "bool" or cells.dtype == "u8" then
      check.fail "cells must be cell numbers, not a mask or a u8 array; mask:nonzero() gives them"
    end
    return cells:totable()
  elseif type(cells) ~= "table" then
    check.expected(cells, "cells", "a list of cell numbers or a function")
  end
  return cells
end

---@class gpuport.RefineOptions
---@field where? gpuport.PointTest Splits the cells at whose centre this is true.
---@field cells? integer[]|gpuport.Array Splits the cells with these numbers.
---@field near? gpuport.Solid|gpuport.SolidTape Splits the cells that its surface may cross.
---@field distance? number With `near`: also those within this distance of it.
---@field times? integer With `where` or `near`: how often to choose and split; by default once.

---Splits the cells that `choose` lists, or all of them.
---@param mesh gpuport.Mesh
---@param times integer
---@param choose? fun(mesh: gpuport.Mesh): integer[]
---@return gpuport.Mesh
local function refine_in_rounds(mesh, times, choose)
  local refine = facts.is_immersed(mesh) and immersed.refine or core.mesh_refine_cells
  if times == 0 then
    return immersed.copy(mesh)
  end
  for round = 1, times do
    local _ <close> = round > 1 and mesh or nil
    mesh = refine(mesh, choose and choose(mesh))
  end
  return mesh
end

---A new mesh with cells split in 4 or 8: all of them a number of times, or those that the options
---choose and those that 2:1 balance, or among simplices conformity, then requires. The geometry
---and the tags stay as they are.
---@param how? integer|gpuport.RefineOptions By default, all cells once.
---@return gpuport.Mesh
function Mesh:refine(how)
  if type(how) ~= "table" and facts.is_immersed(self) then
    return refine_in_rounds(self, check.integer(how or 1, "the number of refinements", 0, 8))
  elseif type(how) ~= "table" then
    return core.mesh_refine(self, how)
  end
  local options = check.options(how, { "where", "cells", "near", "distance", "times" })
  local key = only_key(options, { "where", "cells", "near" })
  if options.distance and key ~= "near" then
    check.fail "distance needs the option near"
  elseif options.times and key == "cells" then
    check.fail "times can't be used with cells, since splitting renumbers them"
  end
  local times = check.integer(options.times or 1, "times", 0, 100)
  local choose = key == "near" and shapes.near(options.near, options.distance)
    or function(mesh)
      return list_cells(mesh, options.cells or check.type(options.where, "function", "where"))
    end
  return refine_in_rounds(self, times, choose)
end

---The next coarser mesh: every complete family of cells is merged, as far as 2:1 balance allows.
---Only a mesh of quadrilaterals or hexahedra has families.
---@return gpuport.Mesh? coarse Nil if there is none.
---@return integer[] cells For each cell, the coarse one that it is or lies in.
---@return integer[] children Which child of that it is, from 1, or 0 if it is the same cell.
function Mesh:coarsen()
  if facts.is_immersed(self) then
    check.fail "an immersed mesh can't be coarsened; immerse its shape with fewer cells"
  end
  return core.mesh_coarsen(self)
end

---The tag that a name has, or else a new one and the name to give it.
---@param mesh gpuport.Mesh
---@param kind gpuport._TagKind
---@param name any
---@return integer, string?
local function choose_tag(mesh, kind, name)
  if type(name) == "number" then
    return name --[[@as integer]]
  elseif type(name) ~= "string" or name == "" or name == "all" then
    check.expected(name, "the tag", 'an integer or a name other than "all"')
  end
  local known, highest = core.mesh_choose_tag(tags.wholes[mesh] or mesh, kind, name)
  return known or highest + 1, not known and name or nil
end

---The vertices at some points, which may be off by a little rounding.
---@param mesh gpuport.Mesh
---@param points any
---@return integer[]
local function vertices_at(mesh, points)
  points = check.is(points, "Array") and points:totable() or points
  if type(points) ~= "table" then
    check.expected(points, "points", "a function, a point or a list of points")
  end
  local bounds, size, found = mesh.bounds, 0, {}
  for axis, low in ipairs(bounds.min) do
    size = math.max(size, bounds.max[axis] - low)
  end
  for i, point in ipairs(type(points[1]) == "number" and { points } or points) do
    if type(point) ~= "table" or #point ~= mesh.dim then
      check.expected(point, "each point", ("a list of %d coordinates"):format(mesh.dim))
    end
    for _, coordinate in ipairs(point) do
      check.type(coordinate, "number", "each coordinate")
    end
    local least, nearest = math.huge, {}
    local function is_nearer(x, y, z)
      local square = (x - point[1]) ^ 2 + (y - point[2]) ^ 2 + (z and (z - point[3]) ^ 2 or 0)
      if square < least then
        least, nearest = square, { x, y, z }
      end
      return square == least
    end
    found[i] = table.remove(core.mesh_select_entities(mesh, is_nearer, "point"))
    if not (math.sqrt(least) <= 1e-5 * size) then
      local format = "no cell has a corner at (%s); the nearest is at (%s)"
      check.fail(format, table.concat(point, ", "), table.concat(nearest, ", "))
    end
  end
  return found
end

---@class gpuport.TagOptions
---@field faces? gpuport.PointTest Chooses the boundary faces at whose centre this is true. On an
---immersed mesh it chooses the surface point by point, and also gets the outward nx, ny and nz.
---@field interior? boolean With `faces`: choose among the interior faces instead.
---@field cells? gpuport.PointTest|integer[]|gpuport.Array Chooses cells by centre or by number.
---@field edges? gpuport.PointTest Chooses the edges at whose ends and middle this is true.
---@field points? gpuport.PointTest|number[]|number[][] Chooses cells' corners by test or by place.

---@param mesh gpuport.Mesh
---@param key string
---@param options gpuport.TagOptions
---@return gpuport._TagKind kind
---@return integer[] chosen
---@return string noun
local function choose_members(mesh, key, options)
  local given = options[key]
  if options.interior and key ~= "faces" then
    check.fail "interior needs the option faces"
  elseif key == "cells" then
    return "cell", list_cells(mesh, given), "cell"
  elseif key == "points" then
    local is_test = type(given) == "function"
    local chosen = is_test and core.mesh_select_entities(mesh, given, "point")
    return "point", chosen or vertices_at(mesh, given), "corner"
  end
  check.type(given, "function", key)
  if key == "edges" and mesh.dim == 3 then
    return "edge", core.mesh_select_entities(mesh, given, "edge"), "edge"
  end
  local interior = check.type(options.interior or false, "boolean", "interior")
  local noun = interior and "interior face" or "boundary face"
  return "face", core.mesh_select_faces(mesh, given, interior), noun
end

local function fail_to_match(mesh, noun, name, how)
  local bounds = mesh.bounds
  check.fail(
    "no %s matches for the tag %s%s; the mesh spans (%s) to (%s)",
    noun,
    check.describe(name),
    how,
    table.concat(bounds.min, ", "),
    table.concat(bounds.max, ", ")
  )
end

local function tag_surface(mesh, name, key, options)
  if key == "points" or key == "edges" and mesh.dim == 3 or options.interior then
    check.fail "an immersed mesh has tags only on cells and on its surface; choose with faces"
  end
  local test = check.type(options[key], "function", key)
  return immersed.tag_faces(mesh, test, choose_tag(mesh, "face", name))
    or fail_to_match(mesh, "piece of the surface", name, "")
end

---A new mesh in which some faces, edges, points or cells have a tag. Cells lose their other tags,
---and the rest keep theirs. In 2-D the edges are the faces. Raises if nothing is chosen.
---@param name string|integer A name or a tag, new or known.
---@param options gpuport.TagOptions
---@return gpuport.Mesh
function Mesh:tag(name, options)
  options = check.options(options, { "faces", "cells", "edges", "points", "interior" })
  local key = only_key(options, { "faces", "cells", "edges", "points" })
  local is_immersed = facts.is_immersed(self)
  if is_immersed and key ~= "cells" then
    return tag_surface(self, name, key, options) --[[@as gpuport.Mesh]]
  end
  local kind, chosen, noun = choose_members(self, key, options)
  local tag, new_name = choose_tag(self, kind, name)
  if next(chosen) == nil then
    local how = kind == "edge" and " at its ends and middle" or " by its centre"
    fail_to_match(self, noun, name, kind == "point" and "" or how)
  end
  ---@type function
  local apply = kind == "face" and core.mesh_tag_faces
    or kind == "cell" and (is_immersed and immersed.tag_cells or core.mesh_tag_cells)
    or core.mesh_tag_entities
  return apply(self, chosen, tag, new_name, kind)
end

---@class gpuport.Cell
---@field kind string "triangle", "quadrilateral", "tetrahedron", "pyramid", "prism", "hexahedron".
---@field centre number[] The image of the middle of its reference cell.
---@field nodes number[][] The points that define its geometry, the first axis fastest.
---@field tags integer[] Sorted.
---@field constraint_mask integer 0 unless it has hanging nodes.

---Facts about one cell.
---@param number integer From 1 to `mesh.cells`.
---@return gpuport.Cell
function Mesh:cell(number)
  local cell, stored = core.mesh_cell(self, number)
  cell.tags = tags.expand(self, stored)
  return cell
end

---The centres of the cells, as a cells x dim array on the current device.
---@return gpuport.Array
function Mesh:centres()
  return (core.mesh_spheres(self, require("gpuport").device(), self.dim))
end

for _, kind in ipairs { "face", "cell", "edge", "point" } do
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
  local kinds = {}
  for i, kind in ipairs(core.mesh_kind_counts(mesh)) do
    kinds[i] = ("%d %s"):format(kind.count, kind.count == 1 and kind.name or kind.plural)
  end
  local hanging, pieces = mesh.hanging_cells, mesh.pieces
  return ("Mesh of %s%s%s, geometry order %d; face tags: %s%s; cell tags: %s"):format(
    (table.concat(kinds, ", "):gsub(", ([^,]*)$", " and %1")),
    hanging > 0 and (" (%d with hanging nodes)"):format(hanging) or "",
    pieces > 1 and (" in %d disconnected pieces"):format(pieces) or "",
    mesh.geometry_order,
    tags.describe(tags.groups(mesh, "face")),
    tags.describe_edges_and_points(mesh),
    tags.describe(tags.groups(mesh, "cell"))
  )
end
