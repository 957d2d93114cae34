-- One level of a multigrid V-cycle, with Chebyshev smoothing on top of Jacobi's, or of exact solves
-- on clusters of unknowns.

local check = require "gpuport.check"
local core = require "gpuport.core"
local estimate_spectrum = require "gpuport.solver.spectrum"
local gp = require "gpuport"
local operators = require "gpuport.solver.operators"

local margin = 1.1 -- Lanczos's estimate is too low, and an eigenvalue out of range would grow.
-- An upwinded operator's eigenvalues fill a disc that touches 0. The polynomial of a range over 3
-- would amplify some of them.
local advected_range = 2

---@class (private) gpuport._Transfer
---@field restrict fun(coarse: gpuport.Array, fine: gpuport.Array)
---@field add_prolonged fun(fine: gpuport.Array, coarse: gpuport.Array)

---@class (private) gpuport._Clusters
---@field add_solved fun(out: any, length: number, b: any, product?: any) Of length (b - product).
---@field inverse gpuport.Array The diagonal's, with 0 on the clusters.
---@field overlap? boolean If they do, a few eigenvalues lie a little above the rest.

---@class (private) gpuport._Level
---@field operator table|userdata
---@field is_order_1? boolean
---@field is_advected? boolean
---@field fused_relax? function
---@field inverse gpuport.Array
---@field clusters? gpuport._Clusters
---@field largest number The largest eigenvalue over the diagonal, or the clusters.
---@field steps {momentum: number, length: number}[]
---@field corrections integer How often a cycle visits the coarser level.
---@field b gpuport.Array
---@field x gpuport.Array
---@field old gpuport.Array
---@field product gpuport.Array
---@field coarser? {b: gpuport.Array, solve: fun(self: table): gpuport.Array}
---@field transfer? gpuport._Transfer
local Level = {}
Level.__index = Level

---The three-term recurrence that damps eigenvalues from `low` to `high` best.
---@param degree integer
---@param low number
---@param high number
---@return {momentum: number, length: number}[]
local function chebyshev_steps(degree, low, high)
  local centre, half_width = (high + low) / 2, (high - low) / 2
  local steps, rho = { { momentum = 0, length = 1 / centre } }, half_width / centre
  for k = 2, degree do
    local next_rho = 1 / (2 * centre / half_width - rho)
    steps[k] = { momentum = next_rho * rho, length = 2 * next_rho / half_width }
    rho = next_rho
  end
  return steps
end

---@param operator table|userdata With `:into`.
---@param inverse gpuport.Array The diagonal's inverse, and 0 for unknowns that take no part.
---@param degree integer
---@param keep fun(object: any): any Is given all but the operator that must be freed later.
---@param clusters? gpuport._Clusters
---@return gpuport._Level
function Level.new(operator, inverse, degree, keep, clusters)
  local least, largest = estimate_spectrum(operator, keep(inverse), clusters)
  if least < -1e-3 * largest then
    check.fail "the operator is indefinite: u . A u is negative for some field u"
  end
  local level = setmetatable({ operator = operator, inverse = inverse, largest = largest }, Level)
  if clusters then
    level.inverse, level.clusters = clusters.inverse, clusters
  end
  level.corrections, level.fused_relax =
    1, not clusters and (operators.fused_steps(operator) or {}).relax or nil
  level:set_degree(degree)
  for _, name in ipairs { "b", "x", "old", "product" } do
    level[name] = keep(gp.empty_like(level.inverse))
  end
  return level
end

---@param degree integer Of the smoother.
function Level:set_degree(degree)
  -- The rest of the spectrum is left to the coarser levels.
  local range = self.is_advected and advected_range or 1.2 * degree ^ 2 + 2
  self.steps = chebyshev_steps(degree, margin * self.largest / range, margin * self.largest)
end

---Changes to an operator that adds upwinded advection.
---@param operator table|userdata
---@param inverse? gpuport.Array If its diagonal has changed.
function Level:advect(operator, inverse)
  self.operator, self.is_advected = operator, true
  self.fused_relax = self.fused_relax and operators.fused_steps(operator).relax
  if inverse then
    self.inverse, self.largest = self.inverse:assign(inverse), math.max(self.largest, 2)
  end
  self:set_degree(#self.steps)
end

---Takes a step of core.relax, whose product is that of the operator and x.
---@param ... any The step's other arguments.
function Level:relax(...)
  if self.fused_relax then
    self.fused_relax(self.product, self.x, ...)
  else
    self.operator:into(self.product, self.x)
    core.relax(self.product, ...)
  end
end

---@param is_zero boolean Whether to start from zero, rather than from x.
function Level:smooth(is_zero)
  for k, step in ipairs(self.steps) do
    local x, old = self.x, self.old
    local has_product = k > 1 or not is_zero
    if not has_product then
      core.relax(nil, old, self.b, step.length, self.inverse)
    else
      local earlier = k > (is_zero and 2 or 1) and old or nil
      self:relax(
        old,
        self.b,
        step.length,
        self.inverse,
        1 + step.momentum,
        x,
        -step.momentum,
        earlier
      )
    end
    if self.clusters then
      self.clusters.add_solved(old, step.length, self.b, has_product and self.product or nil)
    end
    self.x, self.old = old, x
  end
end

function Level:correct_from_coarser()
  self:relax(self.product, self.b, 1)
  self.transfer.restrict(self.coarser.b, self.product)
  self.transfer.add_prolonged(self.x, self.coarser:solve())
end

---One cycle for the right-hand side `b`. The result is valid until the next one.
---@return gpuport.Array
function Level:solve()
  self:smooth(true)
  for _ = 1, self.corrections do
    if self.coarser then
      self:correct_from_coarser()
    end
    self:smooth(false)
  end
  return self.x
end

---The transfer of a matrix and its transpose.
---@param prolongator gpuport.Sparse
---@param restrictor gpuport.Sparse
---@return gpuport._Transfer
function Level.matrix_transfer(prolongator, restrictor)
  return {
    restrict = function(to, from)
      restrictor:into(to, from)
    end,
    add_prolonged = function(to, from)
      prolongator:add_into(to, from)
    end,
  }
end

return Level
