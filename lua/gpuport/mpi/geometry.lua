-- Boxes whose cells are shared among the ranks, for sampling shapes.

local Blocks = require "gpuport.mpi.array.blocks"
local along = require("gpuport.array.storage").along
local arguments = require "gpuport.geometry.arguments"
local box = require "gpuport.mpi.array.box"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"

local layouts = setmetatable({}, { __mode = "k" }) -- By box.

local function skipped_by(layout)
  local skipped = {}
  for axis in ipairs(layout.shape) do
    skipped[axis] = layout.own and layout.own[axis][1] - 1 or 0
  end
  return skipped
end

-- Each rank takes its own block, if it has one.
local function on_grid(tape, whole, ends, task)
  local layout = layouts[whole]
  local own, skipped = layout.own, skipped_by(layout)
  local result = own
    and tape._compiled.sdf:on_grid(ends, whole.cells, task, skipped, box.shape(own))
  if task == "count" then
    local count = collectives.allreduce(result and result[1] or 0)
    return gp.full(1, count, { dtype = "i64", device = "cpu" })
  end
  local options = { dtype = task == "sample" and tape.dtype or "bool", device = tape.device }
  return class.wrap(layout, result or gp.empty(layout.own_shape, options))
end

---A layout with other extents along an axis: one more face than cells, or a vector's components.
local function widened(layout, axis, extent)
  local shape, boxes = { table.unpack(layout.shape) }, {}
  for i, cells in ipairs(layout.boxes) do
    local range = cells and (cells[axis] or { 1 })
    local last = range and (range[2] == shape[axis] and extent or range[2])
    boxes[i] = range and box.with(cells, axis, range[1], last)
  end
  shape[axis] = extent
  return Blocks.of(shape, boxes)
end

---@param whole table
---@param cells integer[]
---@return gpuport._BoxShare
local function share(whole, cells)
  local layout = layouts[whole]
  local function wrap(part, axis)
    local own = axis and widened(layout, axis, cells[axis] + 1)
      or #part.shape > #cells and widened(layout, #cells + 1, #cells)
      or layout
    if not own.own then
      part = gp.empty(own.own_shape, { dtype = part.dtype, device = part.device })
    elseif axis then
      part = along(part, axis, { 1, own.own_shape[axis] }):clone()
    end
    return class.wrap(own, part)
  end
  return {
    cells = cells,
    skipped = skipped_by(layout),
    block = layout.own and layout.own_shape or nil,
    together = collectives._together,
    wrap = wrap,
  }
end

local meta = { __name = "gpuport.DistributedBox", __gpuport = { on_grid = on_grid, share = share } }

---@param whole any A gpuport.Box.
---@param grid? integer[]
---@return table
return function(whole, grid)
  local _, cells = arguments.grid(whole)
  local min, max = { table.unpack(whole.min) }, { table.unpack(whole.max) }
  local distributed = setmetatable({ min = min, max = max, cells = cells }, meta)
  layouts[distributed] = Blocks.new(cells, grid)
  return distributed
end
