-- What multigrid needs to know about the coefficients of an operator's terms.

local Quantity = require "gpuport.fem.quantity"
local gp = require "gpuport"
local terms = require "gpuport.fem.terms"

local coefficients = {}

---A term's coefficient at its points, without its factor.
---@param state gpuport._OperatorState
---@param term gpuport._Term
---@return any values A number or an array.
local function values_of(state, term)
  local cells = state.layout:cells(state.device, term.faces)
  return state.layout.is_immersed and term.coefficient:on(cells, term.quadrature, "anchors")[1]
    or terms.values(term, cells)
end

---The mean of that on each cell of the mesh. Faces add theirs to their cells.
---@param state gpuport._OperatorState
---@param term gpuport._Term
---@return gpuport.Array
function coefficients.by_cell(state, term)
  local values = values_of(state, term)
  local means = type(values) == "number" and values or values:mean { axis = 2 }
  return state.layout:sum_by_cell(state.layout:cells(state.device, term.faces), means)
end

---A sum of the cells' coefficients, with a weight for each kind.
---@param state gpuport._OperatorState
---@param weights table<string, number>
---@return any sum A number, or an array at the points; by cell, if the terms' points differ.
local function weighted_sum(state, weights)
  local chosen, share_points = {}, true
  for _, term in ipairs(state.terms) do
    if weights[term.like or term.kind] and not term.faces then
      table.insert(chosen, term)
      share_points = share_points and term.quadrature == chosen[1].quadrature
    end
  end
  ---@type any
  local sum = 0
  for _, term in ipairs(chosen) do
    local values = share_points and values_of(state, term) or coefficients.by_cell(state, term)
    sum = sum + weights[term.like or term.kind] * term.factor * values
  end
  return sum
end

---The extremes of that.
---@param state gpuport._OperatorState
---@param weights table<string, number>
---@return number least
---@return number largest
function coefficients.range(state, weights)
  local sum = weighted_sum(state, weights)
  if type(sum) == "number" then
    return sum, sum
  elseif sum.size == 0 then -- On a rank with no cells.
    return math.huge, -math.huge
  end
  return sum:min(), sum:max()
end

-- The weights that give the stiffness against a wave of pressure.
coefficients.stiffness = { laplace = 1, lambda = 1, mu = 2 }

---Each cell's largest stiffness over its least, or nil if no cell's varies.
---@param state gpuport._OperatorState
---@return gpuport.Array?
function coefficients.contrasts(state)
  local sum = weighted_sum(state, coefficients.stiffness)
  if type(sum) == "number" or #sum.shape < 3 or sum.shape[2] == 1 then
    return nil
  end
  local least, largest = sum:min { axis = 2 }, sum:max { axis = 2 }
  local contrasts = gp.where(gp.gt(largest, 0), largest / gp.max(least, 1e-16 * largest), 1)
  return state.layout:sum_by_cell(state.layout:cells(state.device), contrasts)
end

---The changes to an operator under which the host can assemble it.
---@param state gpuport._OperatorState
---@return table
function coefficients.on_host(state)
  local host = state.device.backend == "cpu" and state.device or gp.device "omp,cpu"
  return { dtype = "f64", device = host, is_atomic = false }
end

---Whether the terms of a kind add up to anything.
---@param state gpuport._OperatorState
---@param kind string
---@return boolean
function coefficients.has(state, kind)
  local least, largest = coefficients.range(state, { [kind] = 1 })
  return least ~= 0 or largest ~= 0
end

---The terms for lower orders. A coefficient becomes its mean on each cell, since fewer points could
---miss a stiff layer or hit a pole.
---@param state gpuport._OperatorState
---@return gpuport._Term[]
function coefficients.coarsened(state)
  local list = {}
  for i, term in ipairs(state.terms) do
    local changes = { quadrature = "gauss", values = setmetatable({}, { __mode = "k" }) }
    if not (term.faces or term.block or term.coefficient.constant) then
      changes.coefficient =
        Quantity.of_cells(coefficients.by_cell(state, term), term.coefficient.what)
    end
    list[i] = terms.changed(term, changes)
  end
  return list
end

return coefficients
