-- Volume and face fractions. C lists the cut cells, and arrays over all cells are made when read.

local along = require("gpuport.array.storage").along
local arguments = require "gpuport.geometry.arguments"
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

---The cells of a box that this process has.
---@class (private) gpuport._BoxShare
---@field cells integer[] All of the box's.
---@field skipped integer[] Those before its block, along each axis.
---@field block? integer[] Its block's, if it has one.
---@field together fun(action: function) Runs what may fail on some ranks only.
---@field wrap fun(part: gpuport.Array, axis?: integer): any With an axis, for the faces across it.

---How a shape cuts a box's cells. Arrays are indexed [x][y][z], and then by a vector's component.
---@class gpuport.Fractions
---@field volume gpuport.Array The share of each cell that is inside the shape.
---@field centroid gpuport.Array Of that part, from the cell's centre, in cells: -0.5 to 0.5.
---@field face gpuport.Array[] The open share of each face across an axis, with one more along it.
---@field area gpuport.Array Of the surface in the cell, in the box's units. In a plane, a length.
---@field normal gpuport.Array The mean of the outward unit normal over that surface.
---@field surface_centroid gpuport.Array Of that surface, measured as `centroid` is.
---@field cells gpuport.CutCells The same for the cut cells alone; of a shared box, this rank's.
---@field _inside gpuport.Array Right for the cells that aren't cut.
---@field _share gpuport._BoxShare
local Fractions = {}

local fields = {}
object.class(Fractions --[[@as table]], "Fractions", "a shape's fractions", fields)

function Fractions.__tostring(cut)
  local cells = table.concat(cut._share.cells, " x ")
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
    local first = cut._share.skipped[axis] + (axis == onwards and 0 or 1)
    numbers = numbers * shape[axis] + (index:slice({}, axis) - first)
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
    faces[axis] = cut._share.wrap(faces[axis], axis)
  end
  return faces
end

for name, make in pairs(makers) do
  fields[name] = function(cut)
    cut[name] = name == "face" and make(cut) or cut._share.wrap(make(cut))
    return cut[name]
  end
end

local function unshared(_, cells)
  return {
    cells = cells,
    skipped = { 0, 0, cells[3] and 0 },
    block = cells,
    together = function(action)
      action()
    end,
    wrap = function(part)
      return part
    end,
  }
end

---@param tape gpuport.SolidTape
---@param sdf any Its own.
---@param box gpuport.Box
---@return gpuport.Fractions
return function(tape, sdf, box)
  local ends, cells = arguments.grid(box)
  local share = (dispatch.find("share", box) or unshared)(box, cells)
  -- Floats can't place a surface within a small cell that is far from the origin.
  local precise <close> = tape.dtype ~= "f64" and tape:_precise()
  local padded, rows
  share.together(function()
    local block = share.block or { 1, 1, cells[3] and 1 }
    padded, rows = (precise or sdf):fractions(ends, cells, share.skipped, block)
  end)
  for axis = 1, #cells do
    padded = along(padded, axis, { 2, -2 })
  end
  local own = cut_cells(share.block and rows or rows:slice { 1, 0 }, #cells, tape.dtype)
  own.index = own.index + constructors.array(share.skipped, { dtype = "i64", device = tape.device })
  local cut = { cells = own, _inside = padded, _share = share }
  rows:free()
  return setmetatable(cut, Fractions --[[@as table]])
end
