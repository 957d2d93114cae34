-- Meshes CAD files, and converts other programs' meshes, with the gmsh program.

local check = require "gpuport.check"
local core = require "gpuport.core"
local facts = require "gpuport.mesh.facts"
local nastran = require "gpuport.mesh.nastran"
local scripts = require "gpuport.mesh.gmsh_scripts"

local gmsh = {}

local MAX_HALVINGS, MAX_GAP = 2, 1e-3 -- For STL files. The gap is a share of the part's diagonal.
local ROUNDING = 1e-6 -- Likewise, of the file's floats.

-- Gmsh tells a format by the extension, and runs whatever it doesn't know as a script.
local shapes = {
  step = "step",
  stp = "step",
  iges = "iges",
  igs = "iges",
  brep = "brep",
  stl = "stl",
  geo = "geo",
}
local foreign = { unv = "unv", med = "med", bdf = "bdf", nas = "bdf" }

local function extension_of(path)
  return check.type(path, "string", "the path"):lower():match "%.(%w+)$"
end

---The cause of a failure, without places in files that the user never sees.
---@param message string
---@param path string
---@return string
local function tidy(message, path)
  message = message:gsub("^mesh%.msh: at byte %d+: ", ""):gsub("^mesh%.msh:%d*:? ", "")
  message = message:gsub("'[^']*/gpuport%-%w+/script%.geo', line %d+: ", "")
  return (
    message:gsub("'[^']*/gpuport%-%w+/input%.%w+'", function()
      return ("'%s'"):format(path)
    end)
  )
end

---@param options any
---@param format string
---@return gpuport._GmshSettings
local function read_settings(options, format)
  local size = options.size
  if size ~= nil and not (check.type(size, "number", "size") > 0 and size < math.huge) then
    check.expected(size, "size", "a positive length")
  end
  if options.unit ~= nil and format ~= "step" and format ~= "iges" then
    check.fail("a .%s file states no unit to convert from", format)
  end
  local units = { "um", "mm", "cm", "m", "inch", "ft" }
  local order, per_circle = options.order, options.per_circle
  if per_circle ~= nil and format == "stl" then
    check.fail "an .stl file has no curved faces for per_circle; give a size"
  end
  return {
    size = size,
    order = order ~= nil and check.integer(order, "order", 1, 6) or nil,
    per_circle = per_circle ~= nil and check.integer(per_circle, "per_circle", 0, 1000) or nil,
    unit = options.unit ~= nil and check.choice(options.unit, "unit", units):upper() or nil,
  }
end

---@alias gpuport._GmshRun fun(settings: gpuport._GmshSettings): gpuport.Mesh?, string, boolean

-- What Gmsh says when the faces of a thin wall cross, or its curved cells can't be untangled.
local function is_too_coarse(cause)
  return cause:find "PLC Error" or cause:find "overlapping facets" or cause:find "critical value"
end

---Tries again with finer cells on curved faces.
---@param run gpuport._GmshRun
---@param settings gpuport._GmshSettings
---@return gpuport.Mesh?, string
local function mesh_shape(run, settings)
  local mesh, cause, is_invalid = run(settings)
  if not mesh and cause:find "closed loop" then -- Sewing leaves gaps where fillets end in a point.
    settings.drops_slivers = true
    mesh, cause, is_invalid = run(settings)
  end
  for _ = 1, 2 do
    if mesh or not (is_invalid and cause:find "Jacobian" or is_too_coarse(cause)) then
      return mesh, cause
    end
    settings.per_circle = math.max(2 * (settings.per_circle or 12), 12)
    mesh, cause, is_invalid = run(settings)
  end
  return mesh, ("%s, even with per_circle = %d"):format(cause, settings.per_circle)
end

---How far the middles of the boundary's edges are from a surface.
---@param mesh gpuport.Mesh
---@param surface gpuport.Solid
---@return number
local function largest_gap(mesh, surface)
  local gp = require "gpuport"
  local V <close> = gp.fem.space(mesh, { order = 2, dirichlet = "all" })
  local distance <close> = surface:compile { dtype = "f64" }
  return gp.where(V:dirichlet_mask(), gp.abs(distance(V:points())), 0):max()
end

---New faces cut corners, so they are halved until the volume is right and, unless the user gave a
---size, holes and fillets are round. If the volume stays wrong, the file's own triangles serve.
---@param run gpuport._GmshRun
---@param settings gpuport._GmshSettings
---@param path string
---@return gpuport.Mesh?, string
local function mesh_facets(run, settings, path)
  local surface <close> = require("gpuport").geometry.load(path) --[[@as gpuport.Surface]]
  local volume, min, max = surface.volume, surface.bounds.min, surface.bounds.max
  local across = math.sqrt((max[1] - min[1]) ^ 2 + (max[2] - min[2]) ^ 2 + (max[3] - min[3]) ^ 2)
  local size, is_sized = math.min(settings.size or math.huge, across / 10), settings.size ~= nil
  settings.order, settings.volume = settings.order or 1, volume
  local halvings, finest = 0, nil
  while true do
    settings.size = settings.keeps_facets and size or size / 2 ^ halvings
    local mesh, cause = run(settings)
    local found = mesh and mesh:volume()
    local is_last = settings.keeps_facets or halvings == MAX_HALVINGS
    if mesh and math.abs(found - volume) <= 0.01 * volume then
      local gap = largest_gap(mesh, surface)
      if settings.keeps_facets or gap > ROUNDING * across then
        core.mesh_note_flat_faces(mesh)
      end
      if is_sized or is_last or gap <= MAX_GAP * across then
        return mesh, ""
      end
      finest = mesh
    elseif finest then
      return finest, ""
    elseif mesh then
      mesh:free()
      cause = ("the cells fill a volume of %.4g, but the surface holds %.4g"):format(found, volume)
    end
    if settings.keeps_facets or not finest and cause:find "the limit is" then
      return nil, cause
    end
    settings.keeps_facets = not mesh or is_last
    halvings = halvings + 1
  end
end

---@param path string
---@param options any
---@return gpuport.Mesh
function gmsh.mesh(path, options)
  local format = shapes[extension_of(path)]
  if not format then
    check.fail(
      'can\'t mesh "%s": the name must end in .step, .stp, .iges, .igs, .brep, .stl or .geo; '
        .. "fem.load reads finished meshes",
      path
    )
  end
  options =
    check.options(options, { "size", "order", "per_circle", "unit", "coincident", "ignore" })
  local ignored, merges =
    facts.read_options { coincident = options.coincident, ignore = options.ignore }
  local settings = read_settings(options, format)
  local kind = (format == "stl" or format == "geo") and format or "cad"
  local alias = "input." .. format
  local function run(tried)
    return core.mesh_with_gmsh(path, alias, scripts.mesh(kind, alias, tried), ignored, merges)
  end
  local mesh, cause = (kind == "stl" and mesh_facets or mesh_shape)(run, settings, path)
  if not mesh then
    local advice = ""
    if cause:find "No elements in volume" then
      advice = "; faces must enclose one body, with no gaps. STEP files may have several"
    elseif kind == "geo" and cause:find "with the status 0" then
      advice = "; remove the script's Exit"
    end
    check.fail("Gmsh can't mesh %s: %s%s", path, tidy(cause, path), advice)
  end
  return mesh --[[@as gpuport.Mesh]]
end

---Gives nothing unless the file is in one of the formats that Gmsh reads for us.
---@param path string
---@param options any
---@return gpuport.Mesh?
function gmsh.convert(path, options)
  local extension = extension_of(path)
  if shapes[extension] then
    check.fail("%s is a shape, not a mesh; fem.mesh meshes it", path)
  elseif not foreign[extension] then
    return nil
  end
  local alias = "input." .. foreign[extension]
  local mesh, cause =
    core.mesh_with_gmsh(path, alias, scripts.convert(alias), facts.read_options(options))
  if not mesh then
    check.fail("can't load %s through Gmsh: %s", path, tidy(cause, path))
  elseif foreign[extension] == "bdf" then
    nastran.check(path, mesh, options and options.ignore)
  end
  return mesh
end

return gmsh
