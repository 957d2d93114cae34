-- Values of the surface for the nodes outside an immersed solid, so that a field's minimum and
-- maximum are those of the solid. gpuport.sides carries them.

local core = require "gpuport.core"
local gp = require "gpuport"
local sides = require "gpuport.sides"

local stand_ins = {}

local OUTSIDE = 1 -- Of gp_node_place.

local function sampler(layout, device)
  return layout:cached("stand-ins", device, function()
    local locations <close>, places = core.fem_locate_stand_ins(layout.numbering, device)
    return {
      values = core.fem_probe(locations, device, "values"),
      cells = core.fem_probe(locations, device, "cells"),
      places = places:reshape { -1, 1 },
      free = function(self)
        self.values:free()
        self.cells:free()
      end,
    }
  end)
end

local function at_surface(layout, rows, found)
  local made, shape = sampler(layout, rows.device), { #rows, -1 }
  local function sample(version)
    return made.values(sides.without(version):astype("f64"):reshape(shape))
  end
  local values = sample(rows)
  local numbers = found and made.cells(found.of_cells:astype("f64"):to(rows.device)):reshape(shape)
  for material, version in ipairs(found and found.versions or {}) do
    values = gp.where(gp.eq(numbers, material), sample(version), values)
  end
  values = layout:add_up(gp.where(gp.eq(made.places, OUTSIDE), values, 0))
  values = gp.where(made.places, values, sides.without(rows):reshape(shape))
  return values:astype(rows.dtype):reshape(rows.shape)
end

---Gives them to a new array with a row for each node, if the mesh is immersed, and returns it.
---@generic T
---@param layout gpuport._Layout
---@param array T A distributed one, or this process's rows.
---@return T
function stand_ins.give(layout, array)
  local rows = layout.is_immersed and (layout:own_rows(array) or array)
  if rows and #rows == layout.nodes then
    local found = sides.of(rows, layout.mesh.cells)
    local versions = found and found.versions or { sides.without(rows):clone() }
    versions = { table.unpack(versions) }
    table.insert(versions, at_surface(layout, rows, found))
    sides.give(rows, versions, found and found.of_cells or gp.ones(layout.mesh.cells), true)
  end
  return array
end

return stand_ins
