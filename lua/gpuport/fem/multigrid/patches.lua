-- Exact solves on the cells in which the coefficient jumps, before and after each cycle.
--
-- Such a cell has fields that cost almost nothing, since they are flat wherever it is stiff. Its
-- diagonal hides them from the smoother, and its mean coefficient from the lower orders.

local Operator = require "gpuport.fem.operator"
local coefficients = require "gpuport.fem.multigrid.coefficients"
local core = require "gpuport.core"
local gp = require "gpuport"
local nitsche = require "gpuport.fem.cut.nitsche"
local scales = require "gpuport.fem.cut.scales"
local operators = require "gpuport.solver.operators"
local terms = require "gpuport.fem.terms"

-- Of the stiffness within a cell. Once one cell has the first, all that have the second are solved.
local severe_contrast, rough_contrast = 5e3, 30
local most_cell_dofs = 400
-- Of the cells' matrices. Setting them up takes about 100 bytes for each.
local free_entries, entries_per_dof = 2 ^ 24, 8
local power_steps = 12
-- Of a cell, by order. The diagonal is a good enough smoother for one with more solid.
local small_cuts = { 0.3, 0.6, 0.9 }
local cut_weight = 2 -- It brings the eigenvalues of those cells' solves up to the diagonal's.

---@class (private) gpuport._Patches
---@field operator gpuport.Operator In f64.
---@field inverse any
---@field damping number
---@field cells integer
---@field b gpuport.Array This and the next two are flat, in f64.
---@field x gpuport.Array
---@field r gpuport.Array
local Patches = {}
Patches.__index = Patches

---A flag for each cell that needs a solve of its own; or nil if none does, or that costs too much.
---@param state gpuport._OperatorState
---@return gpuport.Array?
local function rough_cells(state)
  local layout = state.layout
  local cell_dofs = layout.components * core.multigrid_cell_nodes(layout.numbering)
  if layout.is_divided or layout.is_immersed or layout.order == 1 or cell_dofs > most_cell_dofs then
    return nil
  end
  local contrasts = coefficients.contrasts(state)
  if not (contrasts and contrasts:max() > severe_contrast) then
    return nil
  end
  local rough = gp.gt(contrasts, rough_contrast)
  local fits = rough:sum() * cell_dofs ^ 2 <= free_entries + entries_per_dof * layout.dofs
  return fits and rough or nil
end

---@param state gpuport._OperatorState
---@param flags string
---@param more_diagonal? gpuport.Array
---@return any matrix
---@return gpuport.Array diagonal
local function invert(state, flags, more_diagonal)
  local on_host = Operator._derive(state, coefficients.on_host(state)):_state()
  local cells <close> = core.multigrid_cells_around(state.layout.numbering, on_host.device, flags)
  local kernel <close> = terms.new_kernel(on_host, nil, cells) --[[@as any]]
  return core.multigrid_invert_on_cells(kernel, flags, state.device, more_diagonal)
end

---On a subdomain, it stands in for the cells that are missing around a patch.
local function other_ranks_diagonal(state)
  local layout = state.layout
  if layout.is_divided then
    local own = layout:zeros(state.device)
    terms.add_diagonal(state, own)
    return (layout:add_up(own:clone()) - own):to "cpu"
  end
end

---Such solves on the cut cells, in a smoother.
---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan
---@param inverse gpuport.Array The diagonal's.
---@return gpuport._Clusters
function Patches.of_cut_cells(hierarchy, plan, inverse)
  local layout, device = plan.layout, hierarchy.state.device
  local changes = { layout = layout, terms = terms.scaled(plan.terms, hierarchy.scale) }
  local state = Operator._derive(hierarchy.state, changes):_state()
  local flags = gp.lt(scales.measures(layout, device)[2], small_cuts[layout.order])
  for _, support in ipairs(nitsche.supports(layout)) do
    flags = flags | gp.gt(layout:sum_by_cell(layout:cells(device, support.faces), 1), 0)
  end
  flags = flags & gp.gt(layout:sum_by_cell(layout:cells(device), 1), 0) -- No ghosts.
  local sum, diagonal = invert(state, flags:tobytes(), other_ranks_diagonal(state))
  hierarchy.keep(sum)
  local own = layout:own_rows(inverse)
  local residual, solved = hierarchy.keep(gp.empty_like(own)), hierarchy.keep(gp.empty_like(own))
  local flat_residual, flat_solved =
    hierarchy.keep(residual:reshape(-1)), hierarchy.keep(solved:reshape(-1))
  local function add_solved(out, length, b, product)
    residual:assign(layout:own_rows(b))
    if product then
      residual:axpy(-1, layout:own_rows(product))
    end
    sum:into(flat_solved, flat_residual)
    layout:own_rows(out):axpy(cut_weight * length, layout:add_up(solved))
  end
  local outside = gp.where(layout:add_up(diagonal:reshape(own.shape)), 0, own)
  return { overlap = true, add_solved = add_solved, inverse = layout:wrap(hierarchy.keep(outside)) }
end

---Of the inverse times the operator, by the power method. It is a little too low.
---@return number
function Patches:largest_eigenvalue()
  local noise <close> = operators.noise(self.x)
  local x, r, largest = self.x:assign(noise), self.r, 1
  for _ = 1, power_steps do
    local energy = self.operator:into(r, x):dot(x)
    if not (energy > 0) then
      break
    end
    self.inverse:into(x, r)
    largest = x:dot(r) / energy
  end
  return math.max(largest, 1)
end

---@param state gpuport._OperatorState With Dirichlet conditions, if its layout has any.
---@param keep fun(object: any): any Is given all that must be freed with the levels.
---@return gpuport._Patches?
function Patches.new(state, keep)
  local rough = rough_cells(state)
  if not rough then
    return nil
  end
  local self = setmetatable({ cells = rough:sum() }, Patches)
  self.inverse = keep((invert(state, rough:tobytes())))
  self.operator = state.dtype == "f64" and Operator._derive(state, { kernels = state.kernels })
    or keep(Operator._derive(state, { dtype = "f64" }))
  for _, name in ipairs { "b", "x", "r" } do
    self[name] = keep(gp.empty({ state.layout.dofs }, { device = state.device }))
  end
  self.damping = 1.4 / self:largest_eigenvalue() -- A step of 2 or more would make errors grow.
  return self
end

---@return gpuport.Array
function Patches:residual()
  return self.operator:into(self.r, self.x):scale(-1):axpy(1, self.b)
end

---Writes an approximate solution for r to z, which has its shape.
---@param z gpuport.Array
---@param r gpuport.Array
---@param cycle fun(field: gpuport.Array) Replaces a residual by its correction.
---@return gpuport.Array z
function Patches:around(z, r, cycle)
  local b <close> = self.b:reshape(r.shape)
  local x <close> = self.x:reshape(r.shape)
  b:assign(r)
  self.inverse:into(self.x, self.b)
  self.x:scale(self.damping)
  cycle(self:residual())
  self.x:axpy(1, self.r)
  self.inverse:add_into(self.x, self:residual():scale(self.damping))
  return z:assign(x)
end

return Patches
