-- What meshes ask of the shapes of gp.geometry.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"

local shapes = {}

---@param shape any
---@param what string
---@return gpuport.SolidTape
function shapes.compile(shape, what)
  local is_object, compile, inside = pcall(function()
    return shape.compile, shape.inside
  end)
  if not (is_object and (compile or inside)) then
    check.expected(shape, what, "a shape of gp.geometry")
  end
  return inside and shape or shape:compile { dtype = "f64" }
end

---Gives a box the shape's bounds where it has none.
---@param box any
---@param bounds gpuport.Box
---@return table
function shapes.bounded_box(box, bounds)
  box = check.options(box, { "cells", "min", "max" })
  local given = type(box.cells) == "table" and box.cells or box.min or box.max
  local dim = type(given) == "table" and #given or #bounds.min
  local min, max = {}, {}
  for axis = 1, math.min(dim, 3) do
    min[axis] =
      check.type(check.type(box.min or bounds.min, "table", "min")[axis], "number", "each of min")
    max[axis] =
      check.type(check.type(box.max or bounds.max, "table", "max")[axis], "number", "each of max")
    if math.abs(max[axis] - min[axis]) == math.huge then
      check.fail("the box has no end along %s; give it min and max", ("xyz"):sub(axis, axis))
    elseif not (min[axis] < max[axis]) then -- luacheck: ignore 581
      check.fail("a box needs min below max, got %g and %g", min[axis], max[axis])
    end
  end
  return { cells = box.cells, min = box.min or min, max = box.max or max }
end

---Likewise. One number of cells is for the longest side, and the others grow about their middles to
---fit whole cubes.
---@param given any
---@param bounds gpuport.Box
---@return gpuport.BoxOptions
function shapes.fit_box(given, bounds)
  local box = shapes.bounded_box(given, bounds)
  if type(box.cells) ~= "number" then
    return box
  end
  local min, max, longest = { table.unpack(box.min) }, { table.unpack(box.max) }, 0
  for axis, low in ipairs(min) do
    longest = math.max(longest, check.type(max[axis], "number", "each of max") - low)
  end
  local width, cells = longest / check.integer(box.cells, "cells", 1), {}
  for axis, low in ipairs(min) do
    cells[axis] = math.max(1, math.ceil((max[axis] - low) / width - 1e-9))
    local margin = (cells[axis] * width - (max[axis] - low)) / 2
    min[axis], max[axis] = low - margin, max[axis] + margin
  end
  return { cells = cells, min = min, max = max }
end

---A box as the core takes it: cells, min and max, axis by axis.
---@param box gpuport.BoxOptions
---@return number ...
function shapes.unpack_box(box)
  local cells, min, max = box.cells, box.min or {}, box.max or {}
  local axes = { cells[1], min[1], max[1], cells[2], min[2], max[2], cells[3], min[3], max[3] }
  return table.unpack(axes, 1, 3 * #cells)
end

---A bit for each side of a box that doesn't cut through a shape's bounds.
---@param box gpuport.BoxOptions
---@param bounds gpuport.Box
---@return integer
function shapes.uncut_sides(box, bounds)
  local sides = 0
  for axis = 1, #box.cells do
    local low, high = box.min[axis], box.max[axis]
    local slack = 1e-6 * (high - low)
    local ends = (bounds.min[axis] > low - slack and 1 or 0)
      | (bounds.max[axis] < high + slack and 2 or 0)
    sides = sides | ends << 2 * (axis - 1)
  end
  return sides
end

-- The voxels that are filled, and have an empty neighbour.
local function outer_layer(filled)
  local layer = gp.zeros_like(filled)
  for axis, count in ipairs(filled.shape) do
    local function part(array, first)
      local ranges = { {}, {}, {} }
      ranges[axis] = { first, first + count - 2 }
      return array:slice(table.unpack(ranges, 1, axis))
    end
    for first = 1, count > 1 and 2 or 0 do
      part(layer, first):assign(part(layer, first) | ~part(filled, 3 - first))
    end
  end
  return layer & filled
end

---Whether a shape's surface is anywhere curved or slanted where its voxels end.
---@param field gpuport.SolidTape
---@param box gpuport.BoxOptions
---@param filled gpuport.Array
---@return boolean
function shapes.crosses_obliquely(field, box, filled)
  local places = outer_layer(filled):nonzero() - 1
  if #places == 0 then
    return false
  end
  local centres = gp.zeros({ #places, 3 }, { dtype = field.dtype, device = field.device })
  for axis = #box.cells, 1, -1 do
    local count = box.cells[axis]
    local width = (box.max[axis] - box.min[axis]) / count
    centres:slice({}, axis):assign(box.min[axis] + width * (places % count + 0.5))
    places = places // count
  end
  local slopes = gp.abs(field:gradient(centres))
  return gp.gt(slopes:sum { axis = 2 }, 1.001 * slopes:max { axis = 2 }):any()
end

---A function that lists the cells of a mesh that may come within a distance of the surface.
---@param shape any
---@param distance any
---@return fun(mesh: gpuport.Mesh): integer[]
function shapes.near(shape, distance)
  distance = check.type(distance or 0, "number", "distance")
  if distance < 0 or distance ~= distance then
    check.expected(distance, "distance", "at least 0")
  end
  local field = shapes.compile(shape, "near")
  return function(mesh)
    local centres <close>, radius_array <const> = core.mesh_spheres(mesh, field.device, 3)
    local points <close> = centres:astype(field.dtype)
    local radii, values = radius_array:totable(), field(points):totable()
    local gradients = field:gradient(points):reshape({ 3 * #values }):totable()
    local cells = {}
    for cell, value in ipairs(values) do
      -- A formula need not be a distance, so its slope, where it has one, sets the scale.
      local x, y, z = table.unpack(gradients, 3 * cell - 2, 3 * cell)
      local slope = math.sqrt(x * x + y * y + z * z)
      slope = slope > 0 and slope < math.huge and slope or 1
      cells[#cells + 1] = math.abs(value) <= slope * (radii[cell] + distance) and cell or nil
    end
    return cells
  end
end

return shapes
