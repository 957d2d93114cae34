-- What multigrid does about thin cells: its smoothers solve exactly along their strong couplings,
-- and a body that is itself thin is solved directly.

local Operator = require "gpuport.fem.operator"
local coefficients = require "gpuport.fem.multigrid.coefficients"
local core = require "gpuport.core"
local gp = require "gpuport"
local terms = require "gpuport.fem.terms"

-- Of a cell's length to its thickness. Clusters save more time than they take once a share of the
-- cells has the first, or any has the second.
local thin_stretch, severe_stretch = 7, 50
local clustered_share, aligned_share, thin_body_share = 0.001, 0.01, 0.05
local aligned_contrast = 10 -- Of the stiffness in a cell, for which its mean can still stand.
local least_slenderness = 3 -- Of the cells' length to the body's thickness.
-- A direct solve takes about 10 multiplications for the cube of the unknowns across the body, and
-- 30 numbers for their square. The iterations that it saves grow with the slenderness.
local widest_section, work_per_unknown = 3000, 3e4

---@class (private) gpuport._Thinness
---@field stretch number The greatest of any cell.
---@field short_edged number The share of the cells that are simplices with a short edge.
---@field slenderness? number If the body is thin, and clusters aren't enough for it.
---@field section? integer The cells across it.
local Thinness = {}
Thinness.__index = Thinness

---@param state gpuport._OperatorState
---@return gpuport._Thinness? thinness Nil if too few cells are thin.
function Thinness.of(state)
  local layout = state.layout
  local mesh, times = layout:coarse_mesh()
  local stretch, thin, short_edged = core.multigrid_stretch(mesh, thin_stretch)
  local share = thin / mesh.cells
  if layout.is_immersed or stretch < severe_stretch and share < clustered_share then
    return nil
  end
  local self = setmetatable({ stretch = stretch, short_edged = short_edged / mesh.cells }, Thinness)
  if share > thin_body_share and (not layout.is_tensor or coefficients.has(state, "mu")) then
    local slenderness, section = core.multigrid_measure_body(mesh)
    slenderness, section = slenderness / 2 ^ times, section << (mesh.dim - 1) * times
    if slenderness > least_slenderness then
      self.slenderness, self.section = slenderness, section
    end
  end
  return self
end

---The same space with equally spaced nodes, if it has many thin simplices. Only such nodes lie in
---lines and planes, so that a field on one cluster can be constant along the short edges.
---@param state gpuport._OperatorState
---@return gpuport._Layout?
function Thinness:aligned_layout(state)
  local layout = state.layout
  if layout.order < 3 or self.short_edged < aligned_share then
    return nil
  end
  local contrasts = coefficients.contrasts(state)
  if layout:reduce(contrasts and contrasts:max() or 0.0, "max") > aligned_contrast then
    return nil
  end
  local aligned = layout:derive(layout.order, layout.components, layout.conditions)
  core.multigrid_space_evenly(aligned.numbering)
  return aligned
end

---@param layout gpuport._Layout
---@return boolean
function Thinness:suits_direct_solve(layout)
  local total = layout.total
  if not self.slenderness or total.fixed_count == total.dofs then
    return false
  end
  local across = self.section * total.dofs / total.cells / layout.order
  return across <= widest_section
    and 10 * across ^ 3 <= work_per_unknown * self.slenderness * total.dofs
end

---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan
---@param is_whole boolean Whether all the nodes make one cluster.
---@return userdata? factors
---@return any labels An array with each node's cluster, or -1.
local function factor(hierarchy, plan, is_whole)
  local state, changes = hierarchy.state, coefficients.on_host(hierarchy.state)
  changes.layout, changes.terms = plan.layout, plan.terms
  local on_host = plan.layout:with_ghosts(Operator._derive(state, changes):_state())
  local factors, cells <close>, labels =
    core.multigrid_find_clusters(plan.layout.numbering, changes.device, is_whole)
  if not factors then
    return nil, nil
  end
  hierarchy.keep(factors)
  local kernel <close> = terms.new_kernel(on_host, nil, cells) --[[@as any]]
  local expansion <close> = state.restraints and state.restraints:on(plan.layout):matrix()
  local device, dtype = state.device, hierarchy.dtype
  core.multigrid_factor_clusters(factors, kernel, hierarchy.scale, device, dtype, expansion)
  return factors, labels
end

---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan
---@param inverse gpuport.Array The diagonal's.
---@return gpuport._Clusters?
function Thinness.clusters(hierarchy, plan, inverse)
  local layout = plan.layout
  local factors, labels = factor(hierarchy, plan, false)
  if layout:reduce(factors and 1 or 0, "max") == 0 then
    return nil
  end
  local own = layout:own_rows(inverse)
  local is_alone = not factors and 1 or gp.lt(labels, 0):to(own.device):reshape { layout.nodes, 1 }
  local by_node = own:reshape { layout.nodes, layout.components }
  local outside = hierarchy.keep(gp.where(is_alone, by_node, 0):reshape(own.shape))
  local function add_solved(out, length, b, product)
    out = layout:own_rows(out)
    if factors then
      core.solve_clusters(factors, out, length, layout:own_rows(b), layout:own_rows(product))
    end
    layout:agree(out)
  end
  return { add_solved = add_solved, inverse = layout:wrap(outside) }
end

---A last level, which is solved exactly.
---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan
---@return table
function Thinness.direct_level(hierarchy, plan)
  local factors = factor(hierarchy, plan, true)
  local options = { device = hierarchy.state.device, dtype = hierarchy.dtype }
  local b = hierarchy.keep(gp.empty({ plan.layout.dofs }, options))
  local x = hierarchy.keep(gp.empty_like(b))
  local function solve()
    core.solve_clusters(factors, x:fill(0), 1, b)
    return x
  end
  local level, restraints = { b = b, solve = solve }, hierarchy.state.restraints
  if restraints then
    restraints:on(plan.layout):surround(level)
  end
  return level
end

return Thinness
