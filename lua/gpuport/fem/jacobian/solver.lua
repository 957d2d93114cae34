-- Solves with a Jacobian that changes. It chooses the method, and keeps the preconditioner while
-- that pays. Costs are counted in iterations and never timed, so that results repeat.

local BlockInverse = require "gpuport.fem.jacobian.block_inverse"
local FieldInverse = require "gpuport.fem.jacobian.field_inverse"
local Packing = require "gpuport.fem.form.packing"
local Scales = require "gpuport.fem.jacobian.scales"
local check = require "gpuport.check"
local direct = require "gpuport.linalg.direct"
local faults = require "gpuport.fem.jacobian.faults"
local find_loose_field = require "gpuport.fem.jacobian.supports"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local pressures = require "gpuport.fem.jacobian.pressures"
local restrain_matrix = require "gpuport.fem.restraint.matrix"

-- Up to this many unknowns, factoring beats the set-up and iterations of multigrid. By dimension.
local small = { field = { [2] = 2000, [3] = 1000 }, system = { [2] = 40000, [3] = 4000 } }
local max_unknowns_to_factor = { [2] = 1 << 20, [3] = 1 << 18 }
local max_flops, max_bytes = 2e12, 4e9
local flops_per_entry = 40 -- Of a factorisation, in the time of an iteration with multigrid.
local first_review = { field = 60, system = 150 } -- Iterations before it considers factoring.
local setup_cost = { direct = 15, other = 8 } -- In iterations.
local loosest_without_cg = 1e-3 -- There a residual says less about the error.
local max_iterations = 10000
local max_drift = 8 -- Between the growths of two rows, beyond which an old multigrid doesn't pay.

---@class (private) gpuport._JacobianSolver
---@field packing gpuport._Packing
---@field choice? "multigrid"|"direct"|"jacobi" The user's.
---@field operator table
---@field model any
---@field iterations integer Of all the solves.
---@field setups integer How many preconditioners it has built.
---@field method? string The last solve's.
---@field floating? gpuport._Floating
---@field kind? "multigrid"|"direct"|"jacobi" Of the preconditioner.
---@field preconditioner? table Nil if one is due.
---@field is_fresh? boolean Whether that was built for this operator.
---@field is_indefinite? boolean Whether cg has failed on this operator.
---@field pace? number Its iterations for each digit when it was fresh.
---@field excess number The iterations that its age has cost.
---@field made_scales? gpuport._Scales
---@field old_rows? gpuport.Array A single field's sizes, when its multigrid was built.
---@field plan? gpuport._DirectPlan|false False if the operator can't be factored.
---@field entries? integer Of the plan's matrix.
local Solver = {}
Solver.__index = Solver

local Map = {}
Map.__index = Map

function Map:into(y, x)
  self.apply(y, x)
  return y
end

local function map(apply, is_symmetric)
  return setmetatable({ apply = apply, is_symmetric = is_symmetric }, Map)
end

---P' J P. Residuals are then zero on dependent DoFs, and preconditioners give those their values.
local function restrained(packing, operator)
  return not packing.restraints and operator
    or map(function(y, x)
      local whole <close> = packing:expand(x:clone())
      packing:collect(operator:into(y, whole))
    end, operator.is_symmetric)
end

---@param packing gpuport._Packing
---@param choice? any The option `preconditioner`.
---@return gpuport._JacobianSolver
function Solver.new(packing, choice)
  local self = { packing = Packing.new(packing), iterations = 0, setups = 0, excess = 0 }
  self.choice = choice
    and check.choice(choice, "preconditioner", { "multigrid", "direct", "jacobi" })
  if choice == "direct" and direct.missing() then
    check.fail("%s", direct.missing())
  end
  return setmetatable(self, Solver)
end

function Solver:release(name)
  local object = self[name]
  self[name] = nil
  if object and object.free then
    object:free()
  elseif name == "plan" then
    local _ <close> = object
  end
end

function Solver:__close()
  self:release "preconditioner"
  self:release "old_rows"
  self:release "made_scales"
  self:release "plan"
end

---Changes the operator. Both arguments stay the caller's, who may free them after the next `set`.
---@param operator table Anything with `:into` and `is_symmetric`.
---@param model? any An operator from `linearize` that is close to it, from which preconditioners
---are built, or a function that gives one when it is needed. By default the operator itself.
function Solver:set(operator, model)
  self:release "made_scales"
  self:release "plan"
  self.operator, self.model = restrained(self.packing, operator), model or operator
  self.is_fresh, self.is_indefinite = false, false
  if self.excess > (setup_cost[self.kind] or setup_cost.other) then
    self:release "preconditioner"
  elseif self.preconditioner and self.preconditioner.system then
    self.preconditioner.system = operator._coupling and operator or self:get_model()
  end
end

function Solver:get_model()
  self.model = type(self.model) == "function" and self.model() or self.model
  return self.model
end

---@return gpuport._Scales
function Solver:scales()
  self.made_scales = self.made_scales or Scales.new(self.operator, self.packing)
  return self.made_scales
end

function Solver:dim()
  return self.packing.spaces[self.packing.names[1]].dim
end

function Solver:assemble()
  local matrix = self:get_model():assemble()
  if self.floating then
    local free <close> = matrix
    matrix = self.floating:pin(free, self:scales().pivots)
  end
  local _ <close> = self.packing.restraints and matrix
  return self.packing.restraints and restrain_matrix(matrix, self.packing) or matrix
end

---What factoring would cost in iterations, which is infinite if it can't be done.
---@return number
function Solver:cost_of_factors()
  if self.plan == nil then
    local is_small = self.choice or self.packing.dofs <= max_unknowns_to_factor[self:dim()]
    local is_allowed = (self.choice or "direct") == "direct" and not direct.missing()
    local matrix <close> = is_small and is_allowed and self:assemble()
    self.plan, self.entries = matrix and direct.plan(matrix), matrix and matrix.nonzeros or nil
  end
  local plan = self.plan
  return plan
      and (self.choice or plan.fits and plan.flops < max_flops and plan.bytes < max_bytes)
      and plan.flops / (flops_per_entry * self.entries)
    or math.huge
end

function Solver:first_kind()
  local limit = small[self.packing.is_single and "field" or "system"][self:dim()]
  return self.choice or self.packing.dofs <= limit and "direct" or "multigrid"
end

local build = {}

function build.direct(self)
  if self:cost_of_factors() == math.huge then
    return nil
  end
  local plan <close> = self.plan
  self.plan = nil
  local factors, message = plan:factor()
  return factors, message and "the Jacobian" .. message:match " is singular.*"
end

function build.multigrid(self)
  local model = self:get_model()
  if self.packing.is_single then
    return (faults.try(FieldInverse.new, model, self.choice))
  end
  return (faults.try(BlockInverse.new, model, false))
end

local Diagonal = { name = "jacobi" }
Diagonal.__index = Diagonal

local function product(a, b)
  return a * b
end

local function quotient(a, b)
  return a / b
end

function Diagonal:into(z, r)
  return fused(product):into(z, self.inverse, r)
end

function build.jacobi(self)
  local inverse, scales = self:get_model():diagonal(), self:scales()
  for name, field in pairs(self.packing:split(inverse)) do
    local size = scales.rows[name][name]
    local least = gp.where(gp.gt(size, 0), size / 4, scales.pivots[name])
    field:assign(1 / gp.copysign(gp.max(gp.abs(field), least), field))
  end
  return setmetatable({ inverse = inverse }, Diagonal)
end

---Builds the first kind of preconditioner that the operator allows.
---@param first string
---@return string? fault
function Solver:set_up(first)
  local model = self:get_model()
  local fault = find_loose_field(model)
  self.floating = not self.packing.is_single and pressures.floating(model) or nil
  self:release "preconditioner"
  for _, kind in ipairs { first, first == "direct" and "multigrid" or "direct", "jacobi" } do
    if not (fault or self.preconditioner) then
      self.preconditioner, fault = build[kind](self)
      self.kind = self.preconditioner and kind or self.kind
    end
  end
  self.is_fresh, self.pace, self.excess, self.setups = true, nil, 0, self.setups + 1
  local scales = self.packing.is_single and self.kind == "multigrid" and self.made_scales
  self:release "old_rows"
  self.old_rows = scales and scales.vectors[1]:clone() or nil
  return fault
end

local function growth(old, new)
  return gp.where(gp.gt(old, 0), new / old, 0)
end

function Solver:has_drifted()
  if self.is_fresh or not (self.old_rows and self.made_scales) then
    return false
  end
  local old, new = self.old_rows, self.made_scales.vectors[1]
  return fused(growth):max(old, new) * fused(growth):max(new, old) > max_drift
end

---Readies the preconditioner, and finds the floating pressures.
---@return string? fault
function Solver:prepare()
  if not self.preconditioner or self:has_drifted() then
    return self:set_up(self.kind == "direct" and "direct" or self:first_kind())
  end
end

---Applies the preconditioner.
---@param z gpuport.Array
---@param r gpuport.Array
---@return gpuport.Array z
function Solver:approximate(z, r)
  if self.kind == "direct" then
    self.preconditioner:_solve(z, r, "plain")
  else
    self.preconditioner:into(z, r)
  end
  self.packing:expand(z)
  if self.floating then
    self.floating:centre(z)
  end
  return z
end

function Solver:run_cg(b, rtol, options)
  local inverse = self.preconditioner --[[@as table]]
  if inverse.has_even_rows then
    options.rtol, options.atol = 0, rtol * b:norm()
  else
    options.rtol = rtol
  end
  options.preconditioner = inverse.map
  local signed <close> = inverse.sign * b
  local function apply(y, x)
    self.operator:into(y, x)
    return inverse.sign == 1 or y:scale(-1)
  end
  return gp.cg(map(apply, true), signed, options)
end

---The rows are weighted, so that no field's units hide another's residual.
function Solver:run_gmres(b, rtol, options)
  local weights <close> = self:scales():weights(b)
  local weighted <close> = weights * b
  local plain <close> = gp.empty_like(b)
  options.rtol, options.atol = 0, rtol * weighted:norm()
  options.preconditioner = map(function(z, r)
    self:approximate(z, fused(quotient):into(plain, r, weights))
  end)
  local function apply(y, x)
    self.operator:into(y, x)
    if self.floating then
      self.floating:balance(y)
    end
    fused(product):into(y, y, weights)
  end
  return gp.gmres(map(apply), weighted, options)
end

---Gives a function of an iteration's progress that tells whether to give it up for a better one.
---@param digits number To be gained.
---@return fun(iterations: integer, residual: number): boolean
function Solver:patience(digits)
  local review = first_review[self.packing.is_single and "field" or "system"]
  return function(iterations, residual)
    local gained = math.max(-math.log(residual, 10), 0.1)
    local left = iterations * (digits / gained - 1)
    local cost = setup_cost[self.kind] or setup_cost.other
    if not self.is_fresh then
      return iterations > (self.pace or 0) * digits + cost and left > cost / 2
    elseif self.kind == "direct" or iterations < review then
      return false
    end
    review = 1.5 * iterations
    return left > review / 4 and self:cost_of_factors() < math.min(left, 4 * iterations)
  end
end

---@param b gpuport.Array
---@param rtol number
---@return gpuport.Array? x
---@return string? fault
function Solver:iterate(b, rtol)
  local uses_cg = self.operator.is_symmetric and self.preconditioner.map and not self.is_indefinite
  rtol = uses_cg and rtol or math.min(rtol, loosest_without_cg)
  local digits, before = math.max(-math.log(rtol, 10), 1), self.iterations
  local gives_up = self:patience(digits)
  local options = { max_iterations = self.kind == "direct" and 100 or max_iterations }
  function options.progress(iterations, residual)
    self.iterations = before + iterations
    if gives_up(iterations, residual) then
      check.fail "the iteration did not converge soon enough"
    end
  end
  local x, info = faults.try(uses_cg and self.run_cg or self.run_gmres, self, b, rtol, options)
  if not x and uses_cg and info:find "definite" then
    self.is_indefinite = true
    return self:iterate(b, rtol)
  elseif not x then
    return nil, (info:gsub("the operator", "the Jacobian"):gsub("; .*", ""))
  end
  local gained = math.max(-math.log(math.max(info.residual, rtol / 10), 10), 1)
  self.pace = self.pace or info.iterations / gained
  self.excess = self.excess + math.max(info.iterations - self.pace * gained, 0)
  self.method = self.kind == "direct" and "direct"
    or ("%s with %s"):format(uses_cg and "cg" or "gmres", self.preconditioner.name)
  return x
end

---A new x with J x = b, or nil and the reason.
---@param b gpuport.Array Zero on Dirichlet and dependent DoFs. It loses what no pressure balances.
---@param rtol number For the residual.
---@return gpuport.Array? x
---@return string? fault
function Solver:solve(b, rtol)
  local fault = self:prepare()
  if self.floating then
    self.floating:balance(b)
  end
  while not fault do
    local x, reason = self:iterate(b, rtol)
    if x then
      return self.packing:expand(x)
    elseif not self.is_fresh then
      self:release "preconditioner"
      fault = self:prepare()
    elseif self.kind ~= "direct" and self:cost_of_factors() < math.huge then
      fault = self:set_up "direct"
    else
      local advice = self.kind ~= "direct" and not self.choice and direct.missing()
      fault = advice and ("%s; %s"):format(reason, advice) or reason
    end
  end
  self:release "preconditioner"
  return nil, fault
end

return Solver
