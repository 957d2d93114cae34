-- A list of ops for the kernels' accumulator machine, which src/stencil/program.h describes.

local codes = {
  set = 0,
  add = 1,
  multiply = 2,
  scale_add = 3,
  constant = 4,
  offset = 5,
  scale = 6,
  store = 7,
  keep = 8,
  add_temporary = 9,
  multiply_temporary = 10,
}

---@class gpuport.stencil._Program
---@field axes integer
---@field ops integer[] For each op: its code, its slot and an offset along each axis.
---@field weights gpuport.stencil._Weight[] For each op, or else for each scalar input of the graph.
---@field graph? gpuport._Graph The body, if it runs on a tape.
---@field kinds? integer[] For each of the graph's inputs, 1 if it is a scalar and else 0.
---@field copies integer[] For each output, the field that it just copies, or 0.
---@field scalars gpuport.stencil._Scalars
local Program = {}
Program.__index = Program

---@param axes integer
---@param scalars gpuport.stencil._Scalars
---@return gpuport.stencil._Program
function Program.new(axes, scalars)
  local program = { axes = axes, ops = {}, weights = {}, copies = {}, scalars = scalars }
  return setmetatable(program, Program)
end

---@param name string
---@param weight? gpuport.stencil._Weight
---@param slot? integer
---@param offset? integer[]
function Program:append(name, weight, slot, offset)
  table.insert(self.ops, codes[name])
  table.insert(self.ops, slot or 1)
  for axis = 1, self.axes do
    table.insert(self.ops, offset and offset[axis] or 0)
  end
  table.insert(self.weights, weight or 1.0)
end

---Roughly the work for each cell, in ops.
---@return integer
function Program:cost()
  return self.graph and 4 * #self.graph.op or #self.weights
end

---The weights for the arguments of a call.
---@param arguments any[]
---@return number[]
function Program:weights_for(arguments)
  self.scalars:evaluate(arguments)
  local values = {}
  for i, weight in ipairs(self.weights) do
    values[i] = self.scalars.value_of(weight)
  end
  return values
end

return Program
