-- Coefficients that jump or have a kink within a cut cell. Its rule has negative weights, which
-- such a one would turn into an indefinite operator.

local Quantity = require "gpuport.fem.quantity"
local core = require "gpuport.core"
local gp = require "gpuport"
local scales = require "gpuport.fem.cut.scales"

local rough = {}

local function by_cell(layout, cells, values, reduction)
  return layout:sum_by_cell(cells, values[reduction](values, { axis = 2 }))
end

---A mask of the cut cells in which the branches differ, on the faces too.
local function find_rough_cells(layout, device, branches)
  local cells, faces = layout:cells(device), layout:cells(device, true)
  local within = branches:on(cells, "gauss", "anchors")[1]
  local least = by_cell(layout, cells, within, "min")
  local on_faces = branches:on(faces, "gauss", "anchors")[1]
    - Quantity.of_cells(least, branches.what):on(faces, "gauss")[1]
  local differ = gp.ne(by_cell(layout, cells, within, "max"), least)
    | gp.ne(by_cell(layout, faces, gp.abs(on_faces), "max"), 0)
  return differ & gp.lt(scales.measures(layout, device)[2], 1)
end

---Gives a scalar coefficient its mean in each such cell.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param quantity gpuport._Quantity
---@return gpuport._Quantity
function rough.flattened(layout, device, quantity)
  local branches = layout.is_immersed and quantity:branches()
  local is_rough = branches and find_rough_cells(layout, device, branches)
  if not is_rough or layout:reduce(is_rough:count(), "max") == 0 then
    return quantity
  end
  local cells = layout:cells(device)
  local values = quantity:on(cells, "gauss", "anchors")[1]
  local weights <close> = core.fem_evaluate(cells, "gauss", "weights")
  local means = by_cell(layout, cells, weights[1] * quantity:on(cells, "gauss")[1], "sum")
    / by_cell(layout, cells, weights[1], "sum")
  means = gp.max(means, by_cell(layout, cells, values, "min"))
  means = gp.min(means, by_cell(layout, cells, values, "max"))
  return quantity
    :times(Quantity.of_cells(gp.where(is_rough, 0.0, 1.0), quantity.what))
    :plus(Quantity.of_cells(gp.where(is_rough, means, 0), quantity.what))
end

return rough
