-- Distributed meshes. Every rank has the coarse mesh, and refines only its own subdomain.

local Layout = require "gpuport.mpi.fem.layout"
local Subdomain = require "gpuport.mpi.fem.subdomain"
local check = require "gpuport.check"
local core = require "gpuport.core"
local facts = require "gpuport.mesh.facts"
local native = require "gpuport.mpi.load"
local object = require "gpuport.object"
local unsupported = require "gpuport.mpi.unsupported"

require "gpuport.mesh" -- For the methods of ordinary meshes.

-- With fewer cells for each rank, the shares would be uneven.
local WANTED_CELLS = 16

---A mesh whose cells are shared among the ranks, for `fem.space` and `fem.solve`.
---@class gpuport.DistributedMesh
---@field cells integer On all the ranks together.
---@field dim integer 2 or 3.
---@field _whole gpuport.Mesh Reading it raises once the mesh is freed.
---@field _times integer
---@field _made? gpuport._Subdomain
local Mesh = {}

local fields = {}
object.class(Mesh, "DistributedMesh", "a distributed mesh", fields)

-- These don't change in a uniform refinement.
local unchanged = "bounds face_tags face_names cell_tags cell_names pieces geometry_order"
  .. " edge_tags edge_names point_tags point_names"
for name in unchanged:gmatch "%S+" do
  fields[name] = function(mesh)
    return mesh._whole[name]
  end
end

function fields._whole()
  check.fail "a mesh was used after it was freed"
end

function Mesh.__tostring(mesh)
  if not rawget(mesh, "_whole") then
    return "Mesh (freed)"
  end
  return ("Mesh of %d cells on %d ranks"):format(mesh.cells, native.size)
end

local function new(whole, times)
  local cells = Subdomain.count_cells(whole, times)
  if cells > native.size * 2 ^ 26 then
    check.fail("a mesh can have at most 2^26 cells for each rank, not %.15g in all", cells)
  end
  local mesh = { _whole = whole:refine(0), _times = times, dim = whole.dim }
  mesh.cells = math.tointeger(cells)
  return setmetatable(mesh, Mesh)
end

---A new mesh with every cell split. If it is immersed, or with the options of
---`Mesh:refine`, every rank refines the whole
---mesh, which is then shared out anew.
---@param times? integer|gpuport.RefineOptions By default once.
---@return gpuport.DistributedMesh
function Mesh:refine(times)
  if type(times) == "table" or facts.is_immersed(self._whole) then
    local whole <close> = self._whole:refine(self._times)
    return new(whole:refine(times), 0)
  end
  return new(
    self._whole,
    self._times + check.integer(times or 1, "the number of refinements", 0, 30)
  )
end

---The volume, or in 2-D the area.
---@return number
function Mesh:volume()
  return self._whole:volume()
end

---Lets go of the mesh now. Spaces that were made on the mesh keep what they need.
function Mesh:free()
  self._made, self._whole = nil, nil
end

---@return gpuport._Subdomain
function Mesh:_subdomain()
  if not self._made then
    local whole, times = self._whole, self._times
    while times > 0 and whole.cells < (times > 1 and WANTED_CELLS or 1) * native.size do
      whole, times = whole:refine(1), times - 1
    end
    self._made = Subdomain.new(whole, times)
  end
  return self._made
end

Mesh.__gpuport = { subdomain = Mesh._subdomain, divide = Layout.divide }
local advice = "call it on an ordinary one, before mpi.distribute"
unsupported(Mesh, core.classes.Mesh.methods, "a distributed mesh", advice)

return { new = new }
