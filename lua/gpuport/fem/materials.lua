-- Values that jump between materials, such as stresses.
--
-- They are recovered within each material. An array has one value at a node, so between materials
-- it gets the largest in size, and the layout remembers the others. Probes, integrals and files
-- know such an array, or its columns, by its values at those nodes.

local Quantity = require "gpuport.fem.quantity"
local core = require "gpuport.core"
local gp = require "gpuport"

local materials = {}

local MAX_MATERIALS = 32 -- With more, the coefficient counts as graded.
local MAX_REMEMBERED = 16

---@class (private) gpuport._Jump
---@field of_cells gpuport.Array Each cell's material, from 1.
---@field rows gpuport.Array The nodes that several materials have.
---@field merged gpuport.Array Rows x columns.
---@field sides gpuport.Array Materials x rows x columns.

-- A number for each cell that differs where the quantity jumps: batches x 1 x lanes, or 0.
local function key_of(quantity, cells, least)
  if quantity.factors then
    return math.pi * key_of(quantity.factors[1], cells, least)
      + key_of(quantity.factors[2], cells, least)
  elseif quantity.constant then
    return 0
  end
  local values = quantity:on(cells, "gauss")[1]
  local low = values:min { axis = 2, keepdims = true }
  if least(gp.eq(values, low):all() and 1 or 0) == 1 then
    return low
  end
  local parts = {}
  for number, part in ipairs(quantity.by_tag or {}) do
    parts[number] = { tags = part.tags, quantity = Quantity.uniform(number, 1, "a tag") }
  end
  local numbered = setmetatable({ what = quantity.what, width = 1, by_tag = parts }, Quantity)
  return #parts > 0 and numbered:on(cells, "gauss")[1] or 0
end

-- Each position's material, or 0 for padding, and how many there are.
local function classify(quantities, cells, least)
  ---@type any
  local keys = 0
  for _, quantity in ipairs(quantities) do
    keys = math.exp(1) * keys + key_of(quantity, cells, least)
  end
  if type(keys) == "number" then
    return nil, 1
  end
  keys = gp.where(core.fem_labels(cells, "cell"), keys, math.huge)
  local numbers = gp.zeros_like(keys)
  for count = 0, MAX_MATERIALS do
    local next_key = least(keys.size > 0 and keys:min() or math.huge)
    if next_key == math.huge then
      return numbers, count
    end
    local is_next = gp.eq(keys, next_key)
    numbers, keys = gp.where(is_next, count + 1, numbers), gp.where(is_next, math.huge, keys)
  end
  return nil, 1
end

local function remember(layout, jump)
  layout.jumps = {
    jump,
    table.unpack(layout.jumps or {}, 1, math.min(#(layout.jumps or {}), MAX_REMEMBERED - 1)),
  }
end

---@class (private) gpuport._Recovery
---@field project fun(columns: any, weights?: any): any, any Also gives the mass's diagonal.
---@field least fun(value: number): number Over the ranks.
---@field finish? fun(projections: gpuport.Array): gpuport.Array Gives nodes x columns.

---Values at the Gauss points, brought to the nodes: nodes x columns.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param quantities gpuport._Quantity[] Where one of these jumps, so may the values.
---@param columns gpuport.Array|gpuport.Array[]
---@param how gpuport._Recovery
---@return gpuport.Array
function materials.recover(layout, device, quantities, columns, how)
  local cells = layout:cells(device)
  local finish = how.finish or function(projections)
    return projections
  end
  local numbers, count = classify(quantities, cells, how.least)
  if count <= 1 then
    return finish((how.project(columns)))
  end
  ---@cast numbers gpuport.Array
  local of_cells, sides, diagonals = layout:sum_by_cell(cells, numbers:slice({}, 1, {})), {}, {}
  for material = 1, count do
    local is_own, own = gp.eq(numbers, material), {}
    for column = 1, #columns do
      own[column] = gp.where(is_own, columns[column], 0.0)
    end
    -- The other cells keep a trace of mass, so that the operator stays definite.
    local weights =
      { what = "a weight", width = 1, by_cell = gp.where(gp.eq(of_cells, material), 1, 1e-40) }
    sides[material], diagonals[material] = how.project(own, setmetatable(weights, Quantity))
    sides[material] = finish(sides[material])
  end
  diagonals = gp.stack(diagonals)
  local has_node = gp.gt(diagonals, 1e-20 * diagonals:max { axis = 1 })
  sides = gp.where(has_node:reshape { count, layout.nodes, 1 }, gp.stack(sides), 0)
  local low, high = sides:min { axis = 1 }, sides:max { axis = 1 }
  local merged = gp.where(gp.gt(-low, high), low, high)
  local rows = gp.gt(has_node:sum { axis = 1 }, 1):nonzero()
  if #rows > 0 then
    remember(layout, {
      of_cells = of_cells,
      rows = rows,
      merged = merged:gather(rows),
      sides = sides:gather(rows, { axis = 2 }),
    })
  end
  return merged
end

---Each material's version of an array, if some of its columns were recovered here.
---@param layout gpuport._Layout
---@param columns gpuport.Array Nodes x columns, in f64.
---@return gpuport.Array? sides Materials x nodes x columns.
---@return gpuport.Array of_cells
function materials.sides_of(layout, columns)
  for _, jump in ipairs(layout.jumps or {}) do
    local own, sides = columns:gather(jump.rows:to(columns.device)):to(jump.rows.device), nil
    for column = 1, columns.shape[2] do
      local values = own:slice({}, { column, column })
      local matches = gp.eq(values, jump.merged):all { axis = 1 }
      if values:any() and matches:any() then
        sides = sides
          or gp.empty({ #jump.sides, table.unpack(columns.shape) }, { device = columns.device })
            :assign(columns)
        local known = jump.sides:slice({}, {}, matches:argmax()):to(columns.device)
        sides:slice({}, {}, column):scatter(jump.rows:to(columns.device), known, { axis = 2 })
      end
    end
    if sides then
      return sides, jump.of_cells:to(columns.device)
    end
  end
  return nil, columns
end

---An array's values at points, each from the material that it is in: points x columns.
---@param layout gpuport._Layout
---@param matrix gpuport.Sparse The points' probe.
---@param points gpuport.Array
---@param columns gpuport.Array
---@return gpuport.Array
function materials.sample(layout, matrix, points, columns)
  local values, sides, of_cells = matrix(columns), materials.sides_of(layout, columns)
  if sides then
    local cells <close> =
      core.fem_probe(layout.numbering, columns.device, points, false, true, true)
    local numbers = cells(of_cells):reshape { #points, 1 }
    for material = 1, #sides do
      values:assign(gp.where(gp.eq(numbers, material), matrix(sides[material]), values))
    end
  end
  return values
end

return materials
