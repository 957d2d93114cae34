-- Boxes whose cells are shared among the ranks, for sampling shapes.

local Blocks = require "gpuport.mpi.array.blocks"
local Tape = require "gpuport.geometry.tape"
local arguments = require "gpuport.geometry.arguments"
local box = require "gpuport.mpi.array.box"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local extend = require "gpuport.mpi.extend"
local gp = require "gpuport"

local meta = { __name = "gpuport.DistributedBox" }

local function is_box(_, value)
  return getmetatable(value) == meta
end

local function own_box(whole)
  local own, part = whole._layout.own, { min = {}, max = {} }
  for axis, range in ipairs(own) do
    local low, step = whole.min[axis], (whole.max[axis] - whole.min[axis]) / whole.cells[axis]
    part.min[axis] = low + (range[1] - 1) * step
    part.max[axis] = range[2] == whole.cells[axis] and whole.max[axis] or low + range[2] * step
  end
  part.cells = box.shape(own)
  return part
end

for name, dtype in pairs { sample = false, inside = "u8" } do
  extend(Tape, name, is_box, function(tape, whole)
    local layout, options = whole._layout, { dtype = dtype or tape.dtype, device = tape.device }
    local part = layout.own and tape[name](tape, own_box(whole))
    return class.wrap(layout, part or gp.empty(layout.own_shape, options))
  end)
end

extend(Tape, "volume", is_box, function(tape, whole)
  return collectives.allreduce(whole._layout.own and tape:volume(own_box(whole)) or 0.0)
end)

---@param whole any A gpuport.Box.
---@param grid? integer[]
---@return table
return function(whole, grid)
  local _, cells = arguments.grid(whole)
  local min, max = { table.unpack(whole.min) }, { table.unpack(whole.max) }
  return setmetatable(
    { min = min, max = max, cells = cells, _layout = Blocks.new(cells, grid) },
    meta
  )
end
