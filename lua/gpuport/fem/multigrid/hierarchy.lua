-- Builds multigrid's levels: lower orders without a matrix, and then those below order 1.

local Level = require "gpuport.solver.level"
local Operator = require "gpuport.fem.operator"
local Patches = require "gpuport.fem.multigrid.patches"
local Thinness = require "gpuport.fem.multigrid.thin"
local add_assembled_levels = require "gpuport.fem.multigrid.assembled"
local advection = require "gpuport.fem.multigrid.advection"
local check = require "gpuport.check"
local coefficients = require "gpuport.fem.multigrid.coefficients"
local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local terms = require "gpuport.fem.terms"

local single_precision_spread = 1e8 -- Of the diagonal.
local single_precision_stretch = 1000 -- Of a cell.
local own_kernel_limit = 1e100 -- Of the diagonal, and of its inverse, where it isn't scaled.
local even_spread = 1e4 -- Up to this, a residual's norm speaks for all the rows.
-- Of the smoothers. Aggregates are three nodes wide, which leaves more to the level above them.
local degrees = { top = 4, own_kernel = 2, lower = 3, above_aggregates = 8 }

---@class (private) gpuport._Hierarchy
---@field state gpuport._OperatorState
---@field keep fun(object: any): any
---@field dtype "f32"|"f64"
---@field scale number The levels are of this times the operator.
---@field shares_kernel? boolean Whether the top level is the operator itself.
---@field has_even_rows boolean
---@field is_advected? boolean
---@field thinness? gpuport._Thinness
---@field levels gpuport._Level[]
---@field summary gpuport.MultigridLevel[]
local Hierarchy = { degrees = degrees }
Hierarchy.__index = Hierarchy

local function unless_fixed(diagonal, fixed, filler)
  return gp.where(fixed, filler, diagonal)
end

local function inverted(diagonal, fixed, scale)
  return gp.where(gp.gt(gp.where(fixed, 0, diagonal), 0), 1 / (scale * diagonal), 0)
end

---@param state gpuport._OperatorState
---@param layout gpuport._Layout
---@param list gpuport._Term[]
---@return gpuport.Array
local function diagonal_of(state, layout, list)
  local changes = { layout = layout, terms = list, dtype = "f64" }
  changes.constrained = layout.is_immersed
  return Operator._derive(state, changes):diagonal()
end

---A CPU keeps the matrices of such cells. Its kernel is hardly faster in f32, and a second one
---would take as long to make as the solve.
---@param state gpuport._OperatorState
---@return boolean
local function suits_own_kernel(state)
  local layout = state.layout
  return layout.order == 1
    and layout.components == 1
    and layout.is_tensor
    and not (layout.is_divided or layout.is_immersed)
    and state.dtype == "f64"
    and check.is_native_host(state.device)
end

---Chooses a scale that centres the diagonal on 1, and a dtype that then has room for everything.
---@param diagonal gpuport.Array
function Hierarchy:choose_units(diagonal)
  local layout = self.state.layout
  local fixed = layout:wrap(layout:fixed(self.state.device))
  local least, largest = 1.0, 1.0
  if layout.total.fixed_count < layout.total.dofs then
    least = fused(unless_fixed):min(diagonal, fixed, math.huge)
    largest = fused(unless_fixed):max(diagonal, fixed, 0)
  end
  if least < 0 then
    check.fail("the operator is indefinite: its diagonal holds %g", least)
  elseif least == 0 then
    check.fail "the operator is singular or indefinite: its diagonal holds a zero"
  elseif not (largest < math.huge) then
    check.fail "the operator's diagonal holds a NaN or an infinity"
  end
  self.scale = 2.0 ^ -math.floor((math.log(least, 2) + math.log(largest, 2)) / 2)
  self.has_even_rows = largest <= even_spread * least
  local bounds = layout:bounds()
  local is_ordinary_size = math.abs(math.log(bounds.max[1] - bounds.min[1], 10)) < 12
  local thinness = self.thinness
  local is_delicate = layout.is_immersed
    or thinness and (thinness.slenderness or thinness.stretch > single_precision_stretch)
  local is_mild = is_ordinary_size and not is_delicate and not terms.barely_hold(self.state.terms)
  self.dtype = is_mild and largest < single_precision_spread * least and "f32" or "f64"
  if
    suits_own_kernel(self.state)
    and not (self.is_advected or terms.have_forms(self.state.terms))
    and 1 / own_kernel_limit < least
    and largest < own_kernel_limit
  then
    self.shares_kernel, self.scale, self.dtype = true, 1.0, "f64"
  end
end

---@param level table
---@param transfer gpuport._Transfer?
---@param description gpuport.MultigridLevel
function Hierarchy:append(level, transfer, description)
  local above = self.levels[#self.levels]
  if above then
    above.coarser, above.transfer = level, transfer
  end
  table.insert(self.levels, level)
  table.insert(self.summary, description)
end

---A transfer between this process's rows, as one between fields. It may change what it restricts.
---@param transfer gpuport._Transfer
---@param coarse gpuport._Layout
---@param fine gpuport._Layout
---@return gpuport._Transfer
function Hierarchy.between_fields(transfer, coarse, fine)
  return not fine.is_divided and transfer
    or {
      restrict = function(to, from)
        transfer.restrict(coarse:own_rows(to), fine:keep_owned(fine:own_rows(from)))
        coarse:add_up(coarse:own_rows(to))
      end,
      add_prolonged = function(to, from)
        transfer.add_prolonged(fine:own_rows(to), coarse:own_rows(from))
      end,
    }
end

---@param coarse gpuport._Layout
---@param fine gpuport._Layout
---@return gpuport._Transfer
function Hierarchy:embedding(coarse, fine)
  local embedding =
    self.keep(core.fem_embedding(coarse.numbering, fine.numbering, self.state.device, self.dtype))
  return Hierarchy.between_fields({
    restrict = function(to, from)
      core.fem_embed(embedding, true, to, from)
    end,
    add_prolonged = function(to, from)
      core.fem_embed(embedding, false, to, from)
    end,
  }, coarse, fine)
end

---What a matrix-free level is made from.
---@class (private) gpuport._LevelPlan
---@field layout gpuport._Layout
---@field terms gpuport._Term[]
---@field advection? gpuport._Term[] What those symmetric ones leave out,
---@field advected? gpuport._Term[] and the whole.
---@field kind string
---@field transfer? gpuport._Transfer From the level above.
---@field diagonal? gpuport.Array If it is known. The level frees it.

---@param plan gpuport._LevelPlan
---@return gpuport.MultigridLevel
function Hierarchy.describe(plan)
  return { kind = plan.kind, unknowns = plan.layout.total.dofs - plan.layout.total.fixed_count }
end

---@param layout gpuport._Layout
---@return integer
function Hierarchy:degree_for(layout)
  if #self.summary > 0 then
    return degrees.lower
  elseif self.thinness then
    return degrees.top
  end
  local is_dear = layout.order == 2 and (layout.is_immersed or not layout.is_tensor)
  return self.shares_kernel and degrees.own_kernel or is_dear and degrees.lower or degrees.top
end

---@param plan gpuport._LevelPlan
---@param operator table|userdata
---@param inverse gpuport.Array Of its diagonal.
function Hierarchy:add_smoothed(plan, operator, inverse)
  -- Aggregates follow thin cells below order 1, but ranks undo refinements instead.
  local is_clustered = self.thinness and (plan.layout.order > 1 or plan.layout.is_divided)
  local clusters = is_clustered and Thinness.clusters(self, plan, inverse)
    or plan.layout.is_immersed and Patches.of_cut_cells(self, plan, inverse)
    or nil
  local level = Level.new(operator, inverse, self:degree_for(plan.layout), self.keep, clusters)
  self:append(level, plan.transfer, Hierarchy.describe(plan))
  if self.state.restraints then
    self.state.restraints:on(plan.layout):surround(level)
  end
end

---A top level that leaves everything to the next, which has the same fields in another basis.
function Hierarchy:add_change_of_basis()
  local options = { device = self.state.device, dtype = self.dtype }
  local layout = self.state.layout
  local b =
    layout:wrap(self.keep(gp.empty(layout.is_divided and layout.shape or layout.dofs, options)))
  local x = self.keep(gp.empty_like(b))
  local function solve(level)
    level.transfer.restrict(level.coarser.b, b)
    level.transfer.add_prolonged(x:fill(0), level.coarser:solve())
    return x
  end
  table.insert(self.levels, { b = b, solve = solve })
end

---@param plan gpuport._LevelPlan
---@return boolean is_added
function Hierarchy:try_direct(plan)
  if self.is_advected or not (self.thinness and self.thinness:suits_direct_solve(plan.layout)) then
    return false
  end
  local description = Hierarchy.describe(plan)
  local direct_level = plan.layout.direct_level or Thinness.direct_level
  self:append(direct_level(self, plan), plan.transfer, description)
  table.insert(self.summary, { kind = "direct", unknowns = description.unknowns })
  return true
end

---@param plan gpuport._LevelPlan
function Hierarchy:add_matrix_free(plan)
  advection.stabilise(plan)
  local layout, device = plan.layout, self.state.device
  local diagonal = plan.diagonal or diagonal_of(self.state, layout, plan.terms)
  local expansion = self.state.restraints and self.state.restraints:on(layout)
  if expansion then
    expansion:apply("square", diagonal)
  end
  local inverse = gp.empty(layout.shape, { device = device, dtype = self.dtype })
  fused(inverted):into(inverse, layout:own_rows(diagonal), layout:fixed(device), self.scale)
  diagonal:free()
  -- The assembled levels take flat vectors.
  inverse = layout.is_divided and layout:wrap(layout:agree(inverse))
    or self.keep(inverse):reshape(-1)
  local function operator_of(list)
    local changes = { layout = layout, terms = terms.scaled(list, self.scale), dtype = self.dtype }
    local operator = self.shares_kernel
        and Operator._derive(self.state, { kernels = self.state.kernels })
      or self.keep(Operator._derive(self.state, changes))
    return expansion and expansion:level_operator(operator) or operator, operator
  end
  local symmetric, kernels = operator_of(plan.terms)
  self:add_smoothed(plan, symmetric, inverse)
  if plan.advected then
    kernels:free()
    self.levels[#self.levels]:advect((operator_of(plan.advected)))
  end
end

---@param state gpuport._OperatorState With Dirichlet conditions, if its layout has any.
---@param keep fun(object: any): any Is given all that must be freed with the levels.
---@return gpuport._Hierarchy
function Hierarchy.new(state, keep)
  local self = setmetatable({ state = state, keep = keep, levels = {}, summary = {} }, Hierarchy)
  local plan = { layout = state.layout, terms = state.terms, kind = "order " .. state.layout.order }
  advection.stabilise(plan)
  self.is_advected, plan.diagonal =
    plan.advected ~= nil, diagonal_of(state, plan.layout, plan.terms)
  self.thinness = Thinness.of(state)
  self:choose_units(plan.diagonal)

  local coarsened = state.layout.order > 1 and coefficients.coarsened(state)
  local function trim(layout)
    return layout ~= state.layout and layout:trim()
  end
  local is_done = self:try_direct(plan)
  local aligned = not is_done and self.thinness and self.thinness:aligned_layout(state)
  if aligned then
    plan.diagonal:free()
    plan = { layout = aligned, terms = coarsened, kind = plan.kind }
    plan.transfer = self:embedding(aligned, state.layout)
    self:add_change_of_basis()
  end
  while plan.layout.order > 1 and not is_done do
    self:add_matrix_free(plan)
    local finer = plan.layout
    local layout = finer:derive(finer.order // 2, finer.components, finer.conditions)
    plan = { layout = layout, terms = coarsened, kind = "order " .. layout.order }
    plan.transfer = self:embedding(layout, finer)
    trim(finer)
    is_done = self:try_direct(plan)
  end
  if not is_done then
    (plan.layout.add_lowest_levels or add_assembled_levels)(self, plan)
  end
  trim(plan.layout)
  return self
end

return Hierarchy
