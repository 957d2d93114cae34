-- Fields at the nodes from a solution's derivatives: gradients, stresses and an error indicator.

local Quantity = require "gpuport.fem.quantity"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local facts = require "gpuport.mesh.facts"
local gp = require "gpuport"
local invariants = require "gpuport.fem.invariants"
local locking = require "gpuport.fem.locking"
local materials = require "gpuport.fem.materials"
local scales = require "gpuport.fem.cut.scales"
local sides = require "gpuport.sides"
local stand_ins = require "gpuport.fem.cut.stand_ins"
local terms = require "gpuport.fem.terms"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---@class gpuport.Space
local Space = require "gpuport.fem.space"

local recovery = {}

---The L2 projections of values at the Gauss points, as the columns of an array with a row for each
---node. Spaces of one order on one mesh have the same nodes, and lay out their cells alike.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param columns gpuport.Array|gpuport.Array[]
---@param weights? gpuport._Quantity Of the cells.
---@return gpuport.Array projections
---@return gpuport.Array? diagonal With weights, of the mass operator.
---@return userdata cells Of the scalar space.
local function project(layout, device, columns, weights)
  local scalar = layout.components == 1 and not layout.ring and layout
    or layout:derive(layout.order, 1, {})
  local mass <close> =
    built_in.mass(Space._wrap(scalar, device, scalar.mesh), { coefficient = weights })
  local unconstrained = mass:unconstrained()
  local projections = gp.empty({ layout.nodes, #columns }, { device = device })
  for column = 1, #columns do
    local moments <close> = scalar:zeros(device)
    core.fem_add_integrals(scalar:cells(device), moments, "gauss", columns[column], false)
    local b = scalar:wrap(scalar:add_up(moments))
    local solution <close> = gp.cg(unconstrained, b, { preconditioner = "jacobi" })
    projections:slice({}, column):assign(sides.without(scalar:own_rows(solution)))
  end
  return projections, weights and scalar:own_rows(unconstrained:diagonal()), scalar:cells(device)
end

---As `project`, for values at each cell's nodes: their means over the cells that meet there.
local function average(layout, device, columns, weights)
  local cells = layout:cells(device)
  local numbers <close> = layout:zeros(device)
  numbers:slice({}, 1):assign(gp.arange(1.0, layout.nodes, 1, { device = device }))
  local at_nodes <close> = core.fem_evaluate(cells, "lobatto", "values", numbers)
  local places <close> = gp.max(at_nodes[1] + 0.5, 1):astype "i64" -- Padding reads 0.
  local shares =
    gp.where(core.fem_labels(cells, "cell"), weights and weights:on(cells, "lobatto")[1] or 1.0, 0)
  if layout.is_immersed then -- A cell is as trustworthy as it is solid.
    local solid = Quantity.of_cells(scales.measures(layout, device)[2] + 1e-9, "a share")
    shares = shares * solid:on(cells, "lobatto")[1]
    -- A node that hangs reads a mixture of numbers, which only noise shows for sure.
    local noise <close> = gp.random(layout.shape, { seed = 1, device = device })
    local read <close> = core.fem_evaluate(cells, "lobatto", "values", noise)
    places:assign(gp.min(places, layout.nodes))
    shares = gp.where(gp.lt(gp.abs(read[1] - noise:slice({}, 1):gather(places)), 1e-12), shares, 0)
  end
  local function sum_at_nodes(values)
    local parts <close> = gp.where(shares, values * shares, 0)
    return layout:add_up(
      gp.zeros(layout.nodes, { device = device }):scatter(places, parts, { add = true })
    )
  end
  local counts, means = sum_at_nodes(1), gp.empty({ layout.nodes, #columns }, { device = device })
  for column = 1, #columns do
    local sums <close> = sum_at_nodes(columns[column])
    means:slice({}, column):assign(gp.where(counts, sums / counts, 0))
  end
  return means, counts
end

-- `finish` turns each material's values into the columns that are wanted.
local function recover(layout, device, quantities, columns, finish, method)
  local recovered = materials.recover(layout, device, quantities, columns, function(own, weights)
    local projections, diagonal = (method or project)(layout, device, own, weights)
    projections = weights and projections or stand_ins.give(layout, projections)
    return finish and finish(projections) or projections, diagonal
  end)
  return sides.in_solid(recovered) == recovered and stand_ins.give(layout, recovered) or recovered
end

---A problem's stress at the nodes. Averaging is much faster than a projection, but loses too much
---at order 1 and beside hanging nodes. Cut cells would make a projection slower still.
---@param solid gpuport._Solid
---@param u gpuport.Array
---@param finish? fun(stress: gpuport.Array): gpuport.Array
---@return gpuport.Array rows
function recovery.of_solid(solid, u, finish)
  local layout = solid.space:_layout()
  facts.check_stress(layout.mesh)
  local averages = layout.order > 1
    and (layout.is_immersed or layout:reduce(layout.has_hanging_nodes and 1 or 0, "max") == 0)
  local columns = solid:stress_at(u, averages and "lobatto" or "gauss")
  return recover(
    layout,
    solid.space.device,
    solid:materials(),
    columns,
    finish,
    averages and average
  )
end

---Those of each column, in all the materials.
---@param layout gpuport._Layout
---@param columns gpuport.Array
---@param which "min"|"max"
---@return gpuport.Array
function recovery.extremes(layout, columns, which)
  local versions = not layout.is_immersed and materials.sides_of(layout, columns)
    or { sides.in_solid(columns) }
  local is_used = layout:agree(gp.ones({ layout.nodes, 1 }, { device = columns.device }))
  local all <close> =
    gp.where(is_used, gp.stack(versions), which == "max" and -math.huge or math.huge)
  local rows <close> = all:reshape { -1, columns.shape[2] }
  return layout:reduce(rows[which](rows, { axis = 1 }), which)
end

---@param layout gpuport._Layout
---@param u any
---@return gpuport.Array
local function gradients_at_points(layout, u)
  u = layout:check_field(u, "the field")
  return materials.evaluate(layout, layout:cells(u.device), "gauss", "gradients", u)
end

---A field's gradient, projected onto the nodes within each material: nodes x dim, or nodes x
---components x dim.
---@param u gpuport.Array
---@return gpuport.Array
function Space:gradient(u)
  local layout = self:_layout()
  local gradients <close> = gradients_at_points(layout, u)
  local quantities =
    materials.with_those_of(layout, layout:check_field(u, "the field"), layout.moduli or {})
  local projected = recover(layout, gradients.device, quantities, gradients)
  local shape = { layout.nodes, layout.components, layout.dim }
  return layout:wrap(layout.components == 1 and projected or projected:reshape(shape))
end

---An error indicator for each cell: the L2 norm there of the difference between the gradient and
---its continuous projection. It is large where the gradient jumps between cells.
---@param u gpuport.Array
---@return gpuport.Array
function Space:indicator(u)
  local layout = self:_layout()
  local gradients <close> = gradients_at_points(layout, u)
  local projected, _, cells = project(layout, gradients.device, gradients)
  local weights <close> = Space._weights(cells, "gauss")
  local squares = 0
  for i = 1, #gradients do
    local smooth <close> = core.fem_evaluate(cells, "gauss", "values", projected:slice({}, i))
    squares = squares + (weights * (gradients[i] - smooth[1]) ^ 2):sum { axis = 2 }
  end
  return layout:all_cells(gp.sqrt(layout:sum_by_cell(cells, squares)))
end

---The sum of an operator's terms of one kind, at the Gauss points.
---@param state gpuport._OperatorState
---@param kind string
---@return any sum A number or an array, or nil if there are none.
local function modulus(state, kind)
  local cells, sum = state.layout:cells(state.device), nil
  for _, term in ipairs(state.terms) do
    if term.kind == kind then
      sum = (sum or 0) + term.factor * term.coefficient:on(cells, "gauss")[1]
    end
  end
  return sum
end

---@param operator gpuport.Operator
---@param u any
---@return gpuport.Array[] columns
local function stresses_at_points(operator, u)
  local state = operator:_state()
  facts.check_stress(state.layout.mesh)
  if state.solid then
    return state.solid:stress_at(u, "gauss")
  end
  local dim = state.layout.dim
  local lambda, mu = modulus(state, "lambda"), modulus(state, "mu")
  if not (lambda and mu) or terms.have_forms(state.terms) then
    check.fail("only an elasticity operator has a stress, got %s", operator)
  end
  locking.check(state.layout, "stress", lambda, mu)
  local gradients <close> = gradients_at_points(state.layout, u)
  ---@type fun(i: integer, j: integer): any
  local function slope(i, j)
    return (i <= dim and j <= dim) and gradients[(i - 1) * dim + j] or 0
  end
  local pressure =
    locking.pressure(state.layout, lambda, mu, slope(1, 1) + slope(2, 2) + slope(3, 3))
  local columns = {}
  for i = 1, 3 do
    local j = i % 3 + 1
    columns[i] = pressure + 2 * mu * slope(i, i)
    columns[3 + i] = (dim == 3 or i == 1) and mu * (slope(i, j) + slope(j, i)) or 0
  end
  return columns
end

---@param state gpuport._OperatorState
---@return gpuport._Quantity[]
local function moduli_of(state)
  local list = state.solid and state.solid:materials() or {}
  for _, term in ipairs(state.solid and {} or state.terms) do
    list[#list + 1] = term.kind ~= "mass" and term.coefficient or nil
  end
  return list
end

---The stress of a displacement under an elasticity operator, projected onto the nodes within each
---material. Its columns are in ParaView's order: xx, yy, zz, xy, yz, xz.
---@param u gpuport.Array
---@return gpuport.Array
function Operator:stress(u)
  local state = self:_state()
  local columns = stresses_at_points(self, u)
  return state.layout:wrap(recover(state.layout, state.device, moduli_of(state), columns))
end

---The von Mises stress at each node, from those stresses.
---@param u gpuport.Array
---@return gpuport.Array
function Operator:von_mises(u)
  local state, columns = self:_state(), stresses_at_points(self, u)
  local stress =
    recover(state.layout, state.device, moduli_of(state), columns, invariants.von_mises)
  return state.layout:wrap(stress:reshape { -1 })
end

return recovery
