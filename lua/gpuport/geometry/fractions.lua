-- Volume and face fractions. C lists the cut cells, and arrays over all cells are made when read.

local along = require("gpuport.array.storage").along
local arguments = require "gpuport.geometry.arguments"
local check = require "gpuport.check"
local constructors = require "gpuport.array.constructors"
local dispatch = require "gpuport.dispatch"
local object = require "gpuport.object"

---The cut cells alone, with a row for each. Units are as in `Fractions`.
---@class gpuport.CutCells
---@field index gpuport.Array Each cell's number along each axis, from 1.
---@field volume gpuport.Array The share that is inside.
---@field centroid gpuport.Array Of that part.
---@field face gpuport.Array[] For each axis, two columns: the low face and the high one.
---@field area gpuport.Array Of the surface.
---@field normal gpuport.Array The surface's mean.
---@field surface_centroid gpuport.Array Of the surface.

---How a shape cuts a box's cells. Arrays are indexed [x][y][z], and then by a vector's component.
---@class gpuport.Fractions
---@field volume gpuport.Array The share of each cell that is inside the shape.
---@field centroid gpuport.Array Of that part, from the cell's centre, in cells: -0.5 to 0.5.
---@field face gpuport.Array[] The open share of each face across an axis, with one more along it.
---@field area gpuport.Array Of the surface in the cell, in the box's units. In a plane, a length.
---@field normal gpuport.Array The mean of the outward unit normal over that surface.
---@field surface_centroid gpuport.Array Of that surface, measured as `centroid` is.
---@field cells gpuport.CutCells The same for the cut cells alone.
---@field _inside gpuport.Array Right for the cells that aren't cut.
local Fractions = {}

local fields = {}
object.class(Fractions --[[@as table]], "Fractions", "a shape's fractions", fields)

function Fractions.__tostring(cut)
  local cells = table.concat(cut._inside.shape, " x ")
  return ("Fractions of %s cells, of which %d are cut"):format(cells, #cut.cells.volume)
end

-- The columns of gp_cut_row.
local function cut_cells(rows, axes, dtype)
  local function columns(first, count, type)
    return rows:slice({}, count and { first, first + count - 1 } or first):astype(type or dtype)
  end
  local face = {}
  for axis = 1, axes do
    face[axis] = columns(13 + 2 * axis, 2)
  end
  return {
    index = columns(1, axes, "i64"),
    volume = columns(4),
    centroid = columns(5, axes),
    area = columns(8),
    normal = columns(9, axes),
    surface_centroid = columns(12, axes),
    face = face,
  }
end

local function zeros(cut, shape)
  return constructors.zeros(shape, { dtype = cut.cells.volume.dtype, device = cut._inside.device })
end

-- Writes a row of values for each cut cell, or for the cell after it along the axis `onwards`.
local function place(cut, array, values, onwards)
  local index, shape = cut.cells.index, array.shape
  local numbers, count = 0, 1
  for axis = 1, #cut.cells.face do
    numbers = numbers * shape[axis] + (index:slice({}, axis) - (axis == onwards and 0 or 1))
    count = count * shape[axis]
  end
  array:reshape({ count, values.shape[2] }):scatter(numbers + 1, values)
  return array
end

local makers = {}

function makers.volume(cut)
  return place(cut, zeros(cut, cut._inside.shape):assign(cut._inside), cut.cells.volume)
end

function makers.area(cut)
  return place(cut, zeros(cut, cut._inside.shape), cut.cells.area)
end

for _, name in ipairs { "centroid", "normal", "surface_centroid" } do
  makers[name] = function(cut)
    local shape = cut._inside.shape
    shape[#shape + 1] = #shape
    return place(cut, zeros(cut, shape), cut.cells[name])
  end
end

function makers.face(cut)
  local faces = {}
  for axis, sides in ipairs(cut.cells.face) do
    local shape = cut._inside.shape
    shape[axis] = shape[axis] + 1
    faces[axis] = zeros(cut, shape)
    along(faces[axis], axis, { 1, -2 }):assign(cut._inside)
    along(faces[axis], axis, -1):assign(along(cut._inside, axis, -1))
    place(cut, faces[axis], sides:slice({}, 1))
    place(cut, faces[axis], sides:slice({}, 2), axis)
  end
  return faces
end

for name, make in pairs(makers) do
  fields[name] = function(cut)
    cut[name] = make(cut)
    return cut[name]
  end
end

---@param tape gpuport.SolidTape
---@param sdf any Its own.
---@param box gpuport.Box
---@return gpuport.Fractions
return function(tape, sdf, box)
  local ends, cells = arguments.grid(box)
  if dispatch.find("on_grid", box) then
    check.fail "fractions can't share a box among ranks; give each rank a plain box of its own"
  end
  -- Floats can't place a surface within a small cell that is far from the origin.
  local precise <close> = tape.dtype ~= "f64" and tape:_precise()
  local padded, rows = (precise or sdf):fractions(ends, cells, tape.device)
  for axis = 1, #cells do
    padded = along(padded, axis, { 2, -2 })
  end
  local cut = { cells = cut_cells(rows, #cells, tape.dtype), _inside = padded }
  rows:free()
  return setmetatable(cut, Fractions --[[@as table]])
end
