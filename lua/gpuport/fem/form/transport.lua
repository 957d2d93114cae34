-- An operator seen as the transport of each component by diffusion, a wind and a reaction, which is
-- what preconditioners go by.

local Quantity = require "gpuport.fem.quantity"
local Setup = require "gpuport.fem.form.setup"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local gp = require "gpuport"
local identity = require "gpuport.fem.form.identity"
local operator_terms = require "gpuport.fem.form.operator_terms"

local transport = {}

local zero = expression.zero

---The sum over an operator's terms in the cells. Nil if there is nothing to add.
---@param state gpuport._OperatorState
---@param name string For the caches.
---@param entry_of fun(block: gpuport._JacobianBlock): gpuport._Node A form's share.
---@param weights? table<string, number> Those of the built-in kinds.
---@return gpuport._Quantity?
function transport.sum(state, name, entry_of, weights)
  local sum
  for _, term in ipairs(state.terms) do
    local node = term.block and entry_of(term.block) or zero
    local factor = term.factor * (term.block and 1 or weights and weights[term.kind] or 0)
    if not (term.faces or factor == 0 or term.block and identity.fingerprint(node) == 0) then
      local part = term.block and operator_terms.quantity(term, name, node) or term.coefficient
      part = part:times(Quantity.uniform(factor, 1, name))
      sum = sum and sum:plus(part) or part
    end
  end
  return sum
end

local function mean(block, entry_of, skipped)
  local sum, count = zero, 0
  for i = 1, #block.leaves do
    if i ~= skipped then
      sum, count = sum + entry_of(i), count + 1
    end
  end
  return expression.constant(1 / count) * sum
end

local function diffusion_of(block)
  local sum, dim = zero, block.integral.dim
  for axis = 1, dim do
    sum = sum
      + mean(block, function(i)
        return block:entry(i, axis, i, axis)
      end, #block.leaves == dim and axis)
  end
  return expression.constant(1 / dim) * sum
end

-- A velocity's gradient adds to some components' reaction what it takes from the others'.
local function reaction_of(block)
  local least = block:entry(1, 0, 1, 0)
  for i = 2, #block.leaves do
    least = expression.operation("min", least, block:entry(i, 0, i, 0))
  end
  return least
end

---@class (private) gpuport._Transport
---@field diffusion gpuport._Quantity
---@field reaction gpuport._Quantity
---@field wind? gpuport._Quantity[] By axis.

---Across a vector's own axis, all the ways to write its diffusion and its advection agree.
---@param state gpuport._OperatorState
---@return gpuport._Transport
function transport.of(state)
  local nothing, wind, blows = Quantity.uniform(0, 1, "nothing"), {}, false
  for axis = 1, state.layout.dim do
    local speed = transport.sum(state, "wind " .. axis, function(block)
      return mean(block, function(i)
        return block:entry(i, 0, i, axis) - block:entry(i, axis, i, 0)
      end, #block.leaves == block.integral.dim and axis)
    end)
    wind[axis], blows = speed or nothing, blows or speed ~= nil
  end
  return {
    diffusion = transport.sum(state, "diffusion", diffusion_of, { laplace = 1, mu = 1 }) or nothing,
    reaction = transport.sum(state, "reaction", reaction_of, { mass = 1 }) or nothing,
    wind = blows and wind or nil,
  }
end

---A quantity's mean on each cell of the whole mesh.
---@param state gpuport._OperatorState
---@param quantity gpuport._Quantity
---@return gpuport.Array
function transport.means(state, quantity)
  local layout, cells = state.layout, state.layout:cells(state.device)
  local values = quantity:on(cells, "gauss", "anchors")[1] --[[@as any]]
  local means = type(values) == "number" and values or values:mean { axis = 2 }
  return layout:all_cells(layout:sum_by_cell(cells, means))
end

---Each cell's side, if it were a cube.
---@param state gpuport._OperatorState
---@return gpuport.Array
function transport.cell_sizes(state)
  local dim = state.layout.dim
  local size = Quantity.computed("a cell's size", true, function(cells)
    return Setup.new({ geometry.cell_size(dim) }, {}, dim):at_points(cells, {})[1]
  end)
  return transport.means(state, size)
end

---The parts' sizes on each cell of the whole mesh.
---@class (private) gpuport._TransportByCell
---@field diffusion gpuport.Array
---@field reaction gpuport.Array
---@field speed gpuport.Array
---@field sign 1|-1 Of the diffusion.
---@field length number The mesh's.

---@param state gpuport._OperatorState
---@param parts gpuport._Transport
---@return gpuport._TransportByCell
function transport.by_cell(state, parts)
  local diffusion, bounds = transport.means(state, parts.diffusion), state.layout:bounds()
  local sign = diffusion:sum() < 0 and -1 or 1
  local cells = { diffusion = gp.abs(diffusion), speed = gp.zeros_like(diffusion), length = 0 }
  cells.sign, cells.reaction = sign, gp.max(sign * transport.means(state, parts.reaction), 0)
  for axis, high in ipairs(bounds.max) do
    cells.length = math.max(cells.length, high - bounds.min[axis])
    cells.speed = parts.wind and gp.hypot(cells.speed, transport.means(state, parts.wind[axis]))
      or cells.speed
  end
  return cells
end

return transport
