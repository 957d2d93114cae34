-- What a mesh's file or shape says that its cells can't. A problem that would ignore it is refused.

local check = require "gpuport.check"
local core = require "gpuport.core"
local immersed = require "gpuport.mesh.immersed"
local tags = require "gpuport.mesh.tags"

local facts = {}

---@alias gpuport.FileFact
---| "axisymmetry"
---| "plane stress"
---| "periodic links"
---| "constraints"
---| "other elements"
---| "hanging nodes"

-- In the order of gp_file_fact.
-- stylua: ignore
local names = {
  "axisymmetry", "plane stress", "periodic links", "constraints", "other elements",
  "hanging nodes",
}
local COINCIDENT, PLANE_STRAIN, TIES, STAIRCASE = 1 << #names, 2 << #names, 4 << #names, 8 << #names
local IMMERSED, FLAT_FACES = 16 << #names, 32 << #names

local bits = {}
for i, name in ipairs(names) do
  bits[name] = 1 << (i - 1)
end

local for_every_problem = {
  { "periodic links", "links periodic faces, which only fem.solve joins" },
  { "constraints", "has ties, contacts or equations, which would be left out" },
  { "other elements", "has beams, shells, springs or the like, which would be left out" },
  { "hanging nodes", "has nodes in the middle of other cells' edges, which would leave cracks" },
}

local function refuse(name, problem)
  check.fail(
    'the mesh\'s file %s; to go on without that, write fem.load(path, {ignore = "%s"})',
    problem,
    name
  )
end

---The options of fem.load, as the core takes them.
---@param options any
---@return integer ignored
---@return boolean merges_nodes
---@return boolean includes_anywhere
function facts.read_options(options)
  options = check.options(options, { "coincident", "ignore", "includes" })
  local choice = options.coincident ~= nil
    and check.choice(options.coincident, "value of coincident", { "merge", "keep" })
  local ignored = choice == "keep" and COINCIDENT or 0
  for _, name in pairs(type(options.ignore) == "table" and options.ignore or { options.ignore }) do
    ignored = ignored | bits[check.choice(name, "thing to ignore", names)]
  end
  local reach =
    check.choice(options.includes or "folder", "value of includes", { "folder", "anywhere" })
  return ignored, choice == "merge", reach == "anywhere"
end

---@param mesh gpuport.Mesh
---@param joins_seams? boolean
function facts.check_space(mesh, joins_seams)
  local found = core.mesh_facts(mesh) & ~(joins_seams and bits["periodic links"] or 0)
  for _, fact in ipairs(for_every_problem) do
    if found & bits[fact[1]] ~= 0 then
      refuse(fact[1], fact[2])
    end
  end
  if found & TIES ~= 0 and not joins_seams then
    refuse("constraints", "has ties, which only fem.solve joins")
  elseif found & COINCIDENT ~= 0 then
    check.fail(
      "some of the mesh's nodes coincide, and leave a crack that nothing crosses; write "
        .. 'fem.load(path, {coincident = "merge"}) to join them, or "keep" if the crack is meant'
    )
  end
end

---@param mesh gpuport.Mesh
---@return boolean
function facts.is_immersed(mesh)
  return core.mesh_facts(mesh) & IMMERSED ~= 0
end

local function refuse_staircase(problem)
  check.fail(
    "a shape's voxels have a staircase for a surface, so %s; write fem.immerse in place of "
      .. "fem.voxels, to solve on the true surface",
    problem
  )
end

---@param mesh gpuport.Mesh
function facts.check_stress(mesh)
  mesh = tags.wholes[mesh] or mesh
  local found, fault = core.mesh_facts(mesh), immersed.stress_fault(mesh)
  if fault then
    check.fail("%s", fault)
  elseif found & STAIRCASE ~= 0 then
    refuse_staircase "the stress there grows without bound as they get smaller"
  elseif found & FLAT_FACES ~= 0 then
    check.fail(
      "the mesh of an STL file has flat faces at holes and fillets, which make the stress there a "
        .. "tenth too high; write fem.immerse(gp.geometry.load(path)), or mesh a STEP file"
    )
  end
end

local function is_flat(low, high)
  for axis = 1, #low do
    if high[axis] - low[axis] <= 1e-12 * math.abs(high[axis]) then
      return true
    end
  end
  return false
end

---Raises if an integral over some faces would be one over a staircase.
---@param mesh gpuport.Mesh
---@param faces gpuport._Faces
function facts.check_area(mesh, faces)
  mesh = tags.wholes[mesh] or mesh
  if core.mesh_facts(mesh) & STAIRCASE == 0 then
    return
  end
  local are_flat = faces ~= true
  for _, extent in pairs(are_flat and core.mesh_extents(mesh, true, faces) or {}) do
    are_flat = are_flat and is_flat(extent[3], extent[4])
  end
  if not are_flat then
    refuse_staircase "a tag's area is too large unless its faces are in one plane"
  end
end

---The model that the types of a plane mesh's elements ask for.
---@param mesh gpuport.Mesh
---@param is_elastic boolean Otherwise plane stress and plane strain are the same.
---@return "plane strain"|"plane stress"|"axisymmetric"
function facts.model(mesh, is_elastic)
  local found = core.mesh_facts(mesh)
  local rings, stress = found & bits.axisymmetry ~= 0, found & bits["plane stress"] ~= 0
  local strain = found & PLANE_STRAIN ~= 0
  if rings and (stress or strain) or is_elastic and stress and strain then
    check.fail(
      "the mesh's file has generalised elements, or those of several models; choose one for all, "
        .. 'as in fem.solve{model = "plane strain", ...}'
    )
  end
  return rings and "axisymmetric" or stress and "plane stress" or "plane strain"
end

return facts
