-- How large an integral's terms are in each cell of an immersed mesh, which its penalties follow.

local Setup = require "gpuport.fem.form.setup"
local core = require "gpuport.core"
local expression = require "gpuport.fem.form.expression"
local gp = require "gpuport"
local terms = require "gpuport.fem.terms"

local scales = {}

-- The ghost penalty for each unit of stiffness and of mass. Their ratio puts its own frequencies
-- above those that the cells resolve.
local GHOST, GHOST_MASS = 0.01, 2e-4
-- The share of it that a linear term gets, by order. More would cost iterations.
local LINEAR = { 0.1, 0.1, 0.005 }
-- More of it, where a cell has some negative solid to outweigh. A fillet that touches a plane of
-- the grid needs about half of this.
local OVERHANG = { 500, 5000, 2.7e5 }
local NITSCHE = 12 -- Times the order's square. At 4, cubic elements turn indefinite.
local BORROWED = 1e-5 -- The share of its root's solid that the ghost penalty lends a cell.
local WIND = 0.05 -- The stiffness that a unit of speed across a unit of length counts as.

---Each cell's volume, the share of it that is solid, that of its root, and its overhang.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@return gpuport.Array
function scales.measures(layout, device)
  return layout:cached("cut measures", device, function()
    return core.mesh_cut_measures(layout.mesh, device)
  end)
end

local function widths(layout, device)
  return scales.measures(layout, device)[1] ^ (1 / layout.dim)
end

local function mean_by_cell(layout, cells, values)
  return layout:sum_by_cell(cells, type(values) == "number" and values or values:mean { axis = 2 })
end

---The means on each cell of some expressions of a term's block.
local function means_of(term, layout, device, name, make_nodes)
  local cells, means = term.block.integral:cells(layout, device), {}
  local values <close> = term.block
    :cached(name, function()
      return Setup.new(make_nodes(term.block), term.given, layout.dim)
    end)
    :at_points(cells, term.given)
  values:assign(gp.where(gp.isfinite(values), values, 0))
  for k = 1, #values do
    means[k] = mean_by_cell(layout, cells, values[k])
  end
  return table.unpack(means)
end

---For the stiffness, the mass and the wind: the largest entry that pairs a component with itself.
---Then the sums of the first two's entries.
local function sizes_of(block)
  local zero, seen = expression.zero, {}
  local sizes = { zero, zero, zero, zero, zero }
  block:all_entries(function(i, a, j, b)
    local kind = a == b and (a > 0 and 1 or 2) or a * b == 0 and 3 or 0
    local entry = i == j and kind > 0 and block:entry(i, a, j, b) or zero
    if entry ~= zero and seen[entry] ~= kind then
      local size = expression.operation("max", entry, -entry)
      sizes[kind] = sizes[kind] == zero and size or expression.operation("max", sizes[kind], size)
      sizes[kind + 3], seen[entry] = kind < 3 and sizes[kind + 3] + entry or nil, kind
    end
    return true
  end)
  return sizes
end

-- A form may be written with either sign, but has the same one everywhere.
local function sign_of(layout, values)
  return layout:reduce(values:sum()) < 0 and -1 or 1
end

local function mean_of(term, layout, cells)
  return mean_by_cell(layout, cells, term.coefficient:on(cells, "gauss", "anchors")[1])
end

local function of_kind(term, sizes)
  local is_mass = term.kind == "mass" or term.kind == "ghost"
  return is_mass and 0 or term.kind == "mu" and 2 * sizes or sizes, is_mass and sizes or 0
end

---A term's stiffness and mass, without its factor.
---@param term gpuport._Term
---@param layout gpuport._Layout
---@param device gpuport.Device
---@return any stiffness
---@return any mass
function scales.of_term(term, layout, device)
  if term.block then
    local stiffness, mass, wind, stiffnesses, masses =
      means_of(term, layout, device, "scales", sizes_of)
    return sign_of(layout, stiffnesses) * (stiffness + WIND * wind * widths(layout, device)),
      sign_of(layout, masses) * mass
  end
  return of_kind(term, mean_of(term, layout, layout:cells(device)))
end

---The coefficient with which a term between two fields takes a divergence, or minus a gradient.
---@param term gpuport._Term
---@param layout gpuport._Layout
---@param device gpuport.Device
---@return gpuport.Array
function scales.of_coupling(term, layout, device)
  return (
    means_of(term, layout, device, "coupling", function(block)
      local i, j = #block.leaves == 1 and 1 or 0, #block.leaves == 1 and 0 or 1
      return { block:entry(1, i, 1, j) - block:entry(1, j, 1, i) }
    end)
  )
end

---The mass that has the ghost penalty of a stiffness and a mass.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param stiffness any
---@param mass any
---@return gpuport.Array
function scales.inertia(layout, device, stiffness, mass)
  return mass + GHOST / GHOST_MASS * stiffness / widths(layout, device) ^ 2
end

---Each cell's weight in the ghost penalty.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param stiffness any
---@param mass any
---@param is_linear? boolean Whether it only steadies a term's small cuts.
---@return gpuport.Array
function scales.ghost_weights(layout, device, stiffness, mass, is_linear)
  local share = is_linear and LINEAR[layout.order] or 1
  local measures = scales.measures(layout, device)
  local strength = GHOST_MASS * (share + OVERHANG[layout.order] * measures[4])
  return strength * scales.inertia(layout, device, stiffness, mass) * measures[1]
end

---What a built-in term adds to each cell's weights in the ghost penalty and the damping. Its rule
---is exact only if the coefficient is constant, and the error has either sign.
---@param term gpuport._Term
---@param layout gpuport._Layout
---@param device gpuport.Device
---@return any
function scales.of_variation(term, layout, device)
  if term.block or not term.coefficient:varies_within_cells() then
    return 0
  end
  local cells = layout:cells(device)
  local values = terms.values(term, cells) --[[@as gpuport.Array]]
  local ranges = values:max { axis = 2 } - values:min { axis = 2 }
  ranges = gp.copysign(layout:sum_by_cell(cells, ranges), mean_of(term, layout, cells))
  return scales.ghost_weights(layout, device, of_kind(term, ranges))
end

---Each cell's penalty on some faces, for a unit of stiffness. It must exceed the ratio of a
---gradient's squares on the faces and in the solid, to which the ghost penalty adds a little.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param faces gpuport._Faces All those with the condition.
---@param order integer
---@return gpuport.Array
function scales.penalties(layout, device, faces, order)
  return layout:cached(("penalties %d %s"):format(order, terms.faces_key(faces)), device, function()
    local cells, measures = layout:cells(device, faces), scales.measures(layout, device)
    local weights <close> = core.fem_evaluate(cells, "gauss", "weights")
    local areas = layout:sum_by_cell(cells, weights[1]:sum { axis = 2 })
    local solid = measures[1] * (measures[2] + BORROWED * measures[3])
    return NITSCHE * order ^ 2 * gp.max(areas / solid, 1 / widths(layout, device))
  end)
end

return scales
