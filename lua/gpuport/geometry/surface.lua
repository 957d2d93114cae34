-- Shapes that are triangle meshes.

local arguments = require "gpuport.geometry.arguments"
local check = require "gpuport.check"
local constructors = require "gpuport.array.constructors"
local core = require "gpuport.core"
local devices = require "gpuport.device"
local extent = require "gpuport.geometry.extent"
local object = require "gpuport.object"
local solid = require "gpuport.geometry.solid"
require "gpuport.geometry.booleans" -- Its operators are inherited below.

local surface = {}

---A triangle mesh. It is a shape like any other, whose field is the signed distance to it.
---@class gpuport.Surface: gpuport.Solid
---@field vertex_count integer Vertices in the same place count once.
---@field triangle_count integer Once polygons have been split.
---@field is_closed boolean Whether it has no holes.
---@field area number Of all the triangles.
---@field volume number What it encloses, if it is closed.
---@field unit? gpuport.Unit Of its coordinates, if its file states one.
---@field _mesh any
local Surface = {}

local fields = { bounds = solid.fields.bounds }

-- It takes longer than loading, so it waits to be asked for.
function fields.volume(shape)
  shape.volume = shape._mesh:enclosed_volume()
  return shape.volume
end

object.class(Surface, "Surface", "a mesh", fields)
object.inherit(Surface, solid.methods)

function Surface.__tostring(shape)
  local kind = shape.is_closed and "closed" or "open"
  return ("%s, %s, of %d triangles"):format(
    solid.methods.__tostring(shape),
    kind,
    shape.triangle_count
  )
end

local kind = { name = "mesh", class = Surface }

function kind.emit(shape, builder, frame)
  builder.part_of[shape] = builder.part_of[shape] or builder:add_hierarchy(shape._mesh)
  return builder:in_own_coordinates(frame, function(x, y, z)
    return builder:node("mesh", x, y, z, builder.part_of[shape])
  end)
end

-- The sign jumps across the mouth of a hole.
function kind.measure(shape)
  return extent.new(shape._low, shape._high, 1, shape.is_closed and 1 or math.huge)
end

---@param mesh any The Triangles of src/bindings/geometry/triangles.c.
---@return gpuport.Surface
function surface.wrap(mesh)
  local facts = { mesh:facts() }
  local is_empty = facts[2] == 0
  return solid.new(kind, {
    _mesh = mesh,
    _has_seams = facts[3] == 0 or nil,
    vertex_count = facts[1],
    triangle_count = facts[2],
    is_closed = facts[3] == 0,
    area = facts[4],
    volume = facts[3] > 0 and facts[5] or nil,
    _low = is_empty and { 0, 0, 0 } or { table.unpack(facts, 6, 8) },
    _high = is_empty and { 0, 0, 0 } or { table.unpack(facts, 9, 11) },
  })
end

---@alias gpuport.Unit "um"|"mm"|"cm"|"m"|"inch"|"ft"

local units = { "um", "mm", "cm", "m", "inch", "ft" }
local micrometres = { um = 1, mm = 1e3, cm = 1e4, m = 1e6, inch = 25400, ft = 304800 }

---@param path string
---@param format string
---@param unit any
---@return gpuport.Surface
function surface.load(path, format, unit)
  local wanted = unit ~= nil and micrometres[check.choice(unit, "unit", units)] or 0
  local mesh, length = core.load_triangles(path, format, wanted)
  local shape = surface.wrap(mesh)
  for _, name in ipairs(units) do
    if micrometres[name] == length then
      rawset(shape, "unit", name)
    end
  end
  return shape
end

local function rows_of(value, what)
  return check.type(check.is(value, "Array") and value:totable() or value, "table", what)
end

local function coordinate(value, what)
  return check.type(value, "number", what)
end

local function is_matrix(value)
  return check.is(value, "Array") and #value.shape == 2 and value.size > 0
end

-- Anything else goes through lists, whose checks name the fault.
local function are_sound_arrays(vertices, faces)
  return is_matrix(vertices)
    and is_matrix(faces)
    and vertices.device.backend ~= "lua"
    and vertices.shape[2] == 3
    and vertices.dtype:find "^f"
    and faces.dtype:find "^i"
    and faces:min() >= 1
    and faces:max() <= #vertices
end

---@param vertices any
---@param faces any
---@return gpuport.Surface
function surface.from_lists(vertices, faces)
  if are_sound_arrays(vertices, faces) then
    local polygons <close> = constructors.zeros(
      { #faces, faces.shape[2] + 1 },
      { device = faces.device, dtype = "f64" }
    )
    polygons:slice({}, { 1, -2 }):assign(faces)
    return surface.wrap(core.make_triangles(vertices:astype("f64"):tobytes(), polygons:tobytes()))
  end
  local coordinates, corners = {}, {}
  vertices, faces = rows_of(vertices, "the vertices"), rows_of(faces, "the faces")
  for i = 1, #vertices do
    local vertex = arguments.vector(vertices[i], "a vertex", coordinate)
    table.move(vertex, 1, 3, 3 * i - 2, coordinates)
  end
  for i = 1, #faces do
    for k = 1, #check.type(faces[i], "table", "each face") do
      corners[#corners + 1] = check.integer(faces[i][k], "each corner of a face", 1, #vertices)
    end
    corners[#corners + 1] = 0
  end
  return surface.wrap(core.make_triangles(coordinates, corners))
end

local function mesh_of(shape)
  if getmetatable(shape) ~= Surface then
    check.expected(shape, "the method's object", "a mesh")
  end
  return shape._mesh
end

---Writes the mesh as .stl, .ply or .obj. Binary STL holds floats; the others keep every bit.
---@param path string
---@param options? {text?: boolean} With `text`, STL and PLY are written as text.
---@return gpuport.Surface self
function Surface:save(path, options)
  local as_text = check.type(check.options(options, { "text" }).text or false, "boolean", "text")
  mesh_of(self):save(path, arguments.extension(path, "save", { "stl", "ply", "obj" }), as_text)
  return self
end

---The vertices, as n x 3 of f64, and the triangles' vertex numbers from 1, as m x 3 of i32.
---@param options? {device?: gpuport.Device|string}
---@return gpuport.Array vertices
---@return gpuport.Array faces
function Surface:arrays(options)
  local device = devices.device(check.options(options, { "device" }).device)
  return mesh_of(self):vertices(device), mesh_of(self):faces(device) + 1
end

---Frees the triangles. Tapes that have been compiled from them still work, except to render.
function Surface:free()
  mesh_of(self):free()
  self._tape = nil
end

return surface
