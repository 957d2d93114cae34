-- Newton's method for F(u) = offset, with a line search and inexact linear solves.
--
-- Dirichlet values are reached by the steps, like the rest of the solution. So the first step is
-- linearised where the fields are smooth, and spreads the values over the whole mesh.

local gp = require "gpuport"
local object = require "gpuport.object"

local max_iterations, max_halvings, shortest_step = 40, 20, 1e-20
local loosest_forcing, first_forcing, tightest_forcing = 0.03, 0.003, 1e-13
-- The way to a solution often leads uphill, as when a step bends a beam and so stretches it.
local bold_steps, bold_growth = 4, 30
local rounding = 100 * 2 ^ -52 -- Of a field.
local settled = 1e-4 -- Of a field. A longer step is never put down to rounding.

---@class (private) gpuport._Newton
---@field form gpuport.Form In f64.
---@field is_linear boolean
---@field has_kink boolean
---@field packing gpuport._Packing
---@field solver gpuport._JacobianSolver
---@field fixed gpuport.Array
---@field report fun(residual: number, length: number) Is told of each step.
---@field jacobian? table
---@field offset? gpuport.Array
---@field first_weights? gpuport.Array Those of the residuals that are reported,
---@field first_norm? number and what they are relative to.
local Newton = {}
Newton.__index = Newton

---@class (private) gpuport._NewtonStep
---@field u gpuport.Array Where it starts.
---@field b gpuport.Array Minus the residual there, with what the Dirichlet values still add to it.
---@field lift? gpuport.Array That part of the residual.
---@field weights gpuport.Array
---@field norm number Of b, with those.
---@field change gpuport.Array
---@field scales gpuport._Scales

---@param settings table The fields from `form` to `report`.
---@return gpuport._Newton
function Newton.new(settings)
  return setmetatable(settings, Newton)
end

function Newton:__close()
  local _ <close> = self.jacobian
end

local function weighted_norm(weights, vector)
  local weighted <close> = weights * vector
  return weighted:norm()
end

local function free_arrays(step)
  for _, name in ipairs { "b", "lift", "weights", "change" } do
    local _ <close> = step[name]
  end
end

---@param u gpuport.Array
---@return gpuport.Array
function Newton:residual(u)
  local residual = self.packing:to_vector(self.form:residual(self.packing:to_fields(u)))
  return self.packing:collect(self.offset and residual:axpy(-1, self.offset) or residual)
end

---@param u gpuport.Array
function Newton:linearize(u)
  if not (self.is_linear and self.jacobian) then
    local _ <close> = self.jacobian
    self.jacobian = self.form:linearize(self.packing:to_fields(u))
    self.solver:set(self.jacobian)
  end
end

---The fields and their residual, some way along a step, and how much of its residual is left.
---@param step gpuport._NewtonStep
---@param length number
---@return {u: gpuport.Array, residual: gpuport.Array, rest: gpuport.Array, ratio: number}
function Newton:try(step, length)
  local u = step.u:clone():axpy(length, step.change)
  local residual = self:residual(u)
  local rest = step.lift and length ~= 1 and residual:clone():axpy(1 - length, step.lift)
    or residual
  if self.solver.floating then
    self.solver.floating:balance(rest)
  end
  local norm = weighted_norm(step.weights, rest)
  return { u = u, residual = residual, rest = rest, ratio = norm == 0 and 0 or norm / step.norm }
end

---The largest of the fields' errors after a full step, over what is allowed, and over the field.
---@param step gpuport._NewtonStep
---@param trial table
---@param rtol number
---@param floors table<string, number> Errors that count as none.
---@return number excess
---@return number relative
function Newton:estimate_error(step, trial, rtol, floors)
  local packing, ratio = self.packing, trial.ratio
  local share_left = ratio < 0.9 and ratio / (1 - ratio) or 10
  local changes, least = packing:sizes(step.change), step.scales:least_changes(trial.rest)
  local sizes = step.scales:spread(packing:sizes(trial.u))
  local excess, relative, is_rounded = 0, 0, self.is_linear
  for name, field in object.in_order(packing:split(trial.u)) do
    -- A temperature of 300 that varies by 0.01 needs the digits of the 0.01.
    local variation <close> = field - field:mean()
    local size = variation:norm() / math.sqrt(field.size)
    local floor = rounding * sizes[name] + floors[name]
    local estimate = math.max(share_left * changes[name], least[name])
    if estimate > 0 then
      excess = math.max(excess, estimate / (rtol * size + floor))
      relative = math.max(relative, estimate / math.max(size + floor / rtol, changes[name]))
    end
    is_rounded = is_rounded and least[name] <= floor / 10 and ratio < settled
  end
  return is_rounded and 0 or excess, relative
end

---Whether a step has failed only because rounding hides it. Then a far longer one does just what
---the Jacobian predicts.
---@param step gpuport._NewtonStep
---@return boolean
function Newton:is_lost_in_rounding(step)
  local sizes = self.packing:sizes(step.u)
  for name, layout in pairs(self.packing.spaces) do
    if layout.components == layout.dim then -- A displacement's gradient gets added to the identity.
      local bounds = layout:bounds()
      sizes[name] = math.max(sizes[name], 1e-9 * (bounds.max[1] - bounds.min[1]))
    end
  end
  step.scales:spread(sizes)
  for name, change in pairs(self.packing:sizes(step.change)) do
    if not (change <= settled * sizes[name]) then
      return false
    end
  end
  local length = 1e4
  local predicted <close> = self.packing:collect(self.jacobian(step.change):scale(length))
  local mismatch <close> = self:try(step, length).rest:axpy(-1, predicted)
  return weighted_norm(step.weights, mismatch) <= 0.01 * weighted_norm(step.weights, predicted)
end

---Gives a function that compares a residual with the step's own by the corrections that they call
---for. Unlike their norms, that doesn't favour what is rough.
---@param step gpuport._NewtonStep
---@return fun(residual: gpuport.Array): number
function Newton:natural_ratio(step)
  local packing, first = self.packing, nil
  local function correction(residual)
    local z <close> = self.solver:approximate(packing:zeros(), residual)
    return packing:sizes(z)
  end
  return function(residual)
    if not first then
      first = step.scales:spread(correction(step.b))
    end
    local ratio = 0
    for name, size in pairs(correction(residual)) do
      ratio = first[name] > 0 and math.max(size / first[name], ratio) or ratio
    end
    return ratio
  end
end

---@param step gpuport._NewtonStep
---@param trial table The full step's.
---@param max_growth number Of the residual, in a full step that is taken all the same.
---@return table? trial Nil if no length will do.
---@return number length
---@return boolean? is_bold
function Newton:search(step, trial, max_growth)
  local length, natural_ratio = 1.0, self:natural_ratio(step)
  local tries_when_mild = 8
  while length >= shortest_step and tries_when_mild > 0 do
    local enough, ratio = 1 - length / 10, trial.ratio
    if ratio > enough and ratio < math.huge then
      ratio = math.min(ratio, natural_ratio(trial.rest))
    end
    if ratio <= enough and ratio < 1 or length == 1 and ratio < max_growth then
      return trial, length, ratio > enough
    end
    tries_when_mild = tries_when_mild - (ratio < 2 and 1 or 0)
    length = length * ((ratio > 100 or length < 0.01) and 0.2 or 0.5)
    trial = self:try(step, length)
  end
  return nil, length
end

---Fills in a step but for its change.
---@param step table With `u`.
---@param residual gpuport.Array
---@param pending? gpuport.Array What the Dirichlet values still have to change by.
---@return string? fault
function Newton:begin(step, residual, pending)
  self:linearize(step.u)
  step.scales = self.solver:scales()
  for name, pivot in object.in_order(step.scales.pivots) do
    local layout = self.packing.spaces[name]
    if not (pivot < math.huge) then
      return "the Jacobian holds a NaN or an infinity"
    elseif
      pivot == 0
      and self.packing.is_single
      and layout.total.fixed_count < layout.total.dofs
    then
      return "the Jacobian is zero"
    end
  end
  local fault = self.solver:prepare()
  step.lift = pending
    and self.packing:collect(gp.where(self.fixed, 0, self.jacobian:unconstrained()(pending)))
  step.b = (step.lift and residual + step.lift or residual:clone()):scale(-1)
  if self.solver.floating then
    self.solver.floating:balance(step.b)
  end
  step.weights = step.scales:weights(step.b)
  step.norm = weighted_norm(step.weights, step.b)
  if not self.first_weights then
    self.first_weights, self.first_norm = step.weights:clone(), step.norm
  end
  return fault
end

function Newton:tell(residual, length)
  local norm = weighted_norm(self.first_weights, residual)
  self.report(norm > 0 and norm / self.first_norm or 0.0, length)
end

---@param u gpuport.Array The start, which isn't changed.
---@param values gpuport.Array The Dirichlet ones.
---@param rtol number
---@param is_undamped? boolean Whether to take every full step that has a finite residual.
---@return gpuport.Array? solution
---@return string? fault
---@return boolean? is_at_start Whether that is a fault of the start, whatever the load.
function Newton:run(u, values, rtol, is_undamped)
  local residual, floors = self:residual(u), self.packing:sizes(u)
  if not (residual:norm() < math.huge) then
    return nil, "the residual is NaN or infinite", true
  end
  for name, size in pairs(floors) do
    floors[name] = 1e-25 * size -- For a solution of zero.
  end
  local forcing = (self.is_linear or is_undamped) and rtol / 100 or first_forcing
  local halvings, bold_left = 0, bold_steps
  for iteration = 1, max_iterations do
    local gap <close> = gp.where(self.fixed, values - u, 0)
    local pending = gap:any() and self.packing:expand(gap) or nil
    local step <close> = setmetatable({ u = u }, { __close = free_arrays })
    local fault = self:begin(step, residual, pending)
    if not fault then
      step.change, fault = self.solver:solve(step.b, math.max(forcing, tightest_forcing))
    end
    if fault then
      return nil, fault, iteration == 1
    end
    self.packing:expand(step.change:assign(gp.where(self.fixed, gap, step.change)))
    local trial = self:try(step, 1)
    local excess, relative = math.huge, 1
    if trial.ratio < math.huge then
      excess, relative = self:estimate_error(step, trial, rtol, floors)
    end
    if excess <= 1 or trial.ratio > 0.5 and self:is_lost_in_rounding(step) then
      self:tell(trial.rest, 1.0)
      return gp.where(self.fixed, values, trial.u)
    end
    local max_growth = is_undamped and math.huge or bold_left > 0 and bold_growth or 0
    local found, length, is_bold = self:search(step, trial, max_growth)
    if not found then
      return nil, "no step along its direction lowers the residual"
    end
    self:tell(found.rest, length)
    bold_left = bold_left - (is_bold and 1 or 0)
    halvings = halvings - (iteration > 1 and math.log(length, 2) or 0) -- The start has no scale.
    if halvings > max_halvings then
      return nil, "its steps stay short"
    end
    u, residual = length == 1 and gp.where(self.fixed, values, found.u) or found.u, found.residual
    -- No more digits than the next step can gain, or than are still missing.
    forcing = is_undamped and forcing
      or length < 1 and loosest_forcing
      or math.min(loosest_forcing, math.max(self.is_linear and 0 or relative / 3, 0.1 / excess))
  end
  return nil, ("%d iterations were not enough"):format(max_iterations)
end

return Newton
