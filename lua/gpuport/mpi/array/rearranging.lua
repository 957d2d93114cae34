-- Rolls, flips, pads and differences of distributed arrays, which are made of slices.

local Blocks = require "gpuport.mpi.array.blocks"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local core = require "gpuport.core"
local rearranging = require "gpuport.array.rearranging"
local selectors = require "gpuport.array.selectors"

---@class gpuport.Distributed
local Distributed = class.methods

local function check_grid(array, name)
  if not class.check(array)._layout.boxes then
    check.fail(
      "the nodes of a distributed space have no common order, which :%s needs; use .part",
      name
    )
  end
  return array
end

local function allocate(device, dtype, shape)
  local blocks = Blocks.new(shape)
  return class.wrap(blocks, core.empty(device, dtype, blocks.own_shape))
end

---As `Array:roll`, but with several axes it needs one to be named.
---@param shift integer
---@param options? gpuport.AlongOptions
---@return gpuport.Distributed
function Distributed:roll(shift, options)
  local shape, axis = check_grid(self, "roll").shape, check.options(options, { "axis" }).axis
  if axis == nil and #shape > 1 then
    check.fail "a distributed array rolls along one axis; name it, as in {axis = 1}"
  end
  axis = selectors.axis(shape, axis or 1)
  return rearranging.roll_into(class.handlers.empty_like(self), self, shift, axis)
end

---A view, as `Array:flip` gives.
---@param options? gpuport.AxesOptions
---@return gpuport.Distributed
function Distributed:flip(options)
  return rearranging.flip(check_grid(self, "flip"), options)
end

---As `Array:pad`.
---@param width integer|integer[]
---@param options? gpuport.PadOptions
---@return gpuport.Distributed
function Distributed:pad(width, options)
  return rearranging.pad(check_grid(self, "pad"), width, options, allocate)
end

---As `Array:diff`.
---@param options? gpuport.DiffOptions
---@return gpuport.Distributed
function Distributed:diff(options)
  return rearranging.diff(check_grid(self, "diff"), options)
end
