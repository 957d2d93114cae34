-- Solves the stages of a step: scale * M (u - start) + F(u, t) = known. It is Newton's method with
-- a Jacobian that is kept, from step to step too, for as long as the iteration is quick.

local Block = require "gpuport.fem.form.jacobian_block"
local boundary = require "gpuport.fem.transient.boundary"
local expression = require "gpuport.fem.form.expression"
local gp = require "gpuport"

local ERROR_LEFT = 0.01 -- As a share of the tolerance.
local SLOW_RATE = 0.1
local FORCING = 1e-3
local MAX_ITERATIONS = { controlled = 8, fixed = 40 }

---@class (private) gpuport._Stages
---@field form gpuport.Form In f64.
---@field packing gpuport._Packing
---@field solver gpuport._JacobianSolver
---@field values any The option.
---@field is_controlled boolean Whether the step can be shortened.
---@field mass gpuport._Mass
---@field tolerance gpuport._Tolerance
---@field fixed gpuport.Array
---@field supported gpuport.Array Where the values show, even if they fix nothing.
---@field is_linear boolean
---@field varies boolean Whether the Jacobian depends on the time.
---@field jacobian table
---@field shifted? gpuport._Shifted
---@field start gpuport.Array
---@field scale number
---@field still_values? gpuport.Array The Dirichlet values, if they don't move.
---@field is_stale? boolean Whether the next iteration needs a new Jacobian.
---@field rate number By which the last iterations reduced the error.
---@field solves integer
---@field jacobians integer
local Stages = {}
Stages.__index = Stages

local function depends_on_time(integral, test, trial)
  local block = Block.of(integral, test, trial)
  return not block:all_entries(function(i, a, j, b)
    for _, node in ipairs(expression.walk { block:entry(i, a, j, b) }) do
      if node.name == "t" then
        return false
      end
    end
    return true
  end)
end

---@param self table The fields from `form` to `is_controlled`. The caller adds the next two.
---@param u gpuport.Array
---@param t number
---@return gpuport._Stages
function Stages.new(self, u, t)
  self.fixed, self.is_linear, self.varies = self.packing:fixed(), self.form.is_linear, false
  self.supported = self.packing:build(function(_, layout)
    return layout:supported(self.packing.device)
  end, "u8")
  for _, part in ipairs(self.form:_state().parts) do
    for test in pairs(part.names) do
      for trial in pairs(part.names) do
        self.varies = self.varies or depends_on_time(part.integral, test, trial)
      end
    end
  end
  self.jacobian = self.form:set({ t = t }):linearize(self.packing:to_fields(u))
  self.rate, self.solves, self.jacobians = 1, 0, 1
  return setmetatable(self, Stages)
end

function Stages:__close()
  local _ <close> = self.jacobian
  local _ <close> = self.shifted
  local _ <close> = self.mass
end

---@param u gpuport.Array
---@param t number
---@return gpuport.Array
function Stages:residual(u, t)
  boundary.impose(self.form:_state(), self.values, t)
  return self.packing:to_vector(self.form:set({ t = t }):residual(self.packing:to_fields(u)))
end

---A new scale * M (u - start).
---@param u gpuport.Array
---@return gpuport.Array
function Stages:inertia(u)
  local change <close> = u - self.start
  return self.mass:times(change):scale(self.scale)
end

---A new copy of some fields, with the Dirichlet values of a time.
---@param u gpuport.Array
---@param t number
---@param where? gpuport.Array By default the fixed DoFs.
---@return gpuport.Array
function Stages:with_values(u, t, where)
  local values = self.still_values
  if not values then
    local moves
    values, moves = boundary.at(self.packing, self.values, t)
    self.still_values = not moves and values or nil
  end
  return self.packing:expand(gp.where(where or self.fixed, values, u))
end

function Stages:shift()
  local _ <close> = self.shifted
  self.shifted = self.mass:shift(self.scale, self.jacobian)
  self.solver:set(self.shifted, self.shifted.model)
end

---@param start gpuport.Array
---@param scale number
function Stages:begin(start, scale)
  self.start, self.scale = start, scale
  self:shift()
end

---At the time of the last residual.
---@param u gpuport.Array
function Stages:linearize(u)
  local _ <close> = self.jacobian
  self.jacobian = self.form:linearize(self.packing:to_fields(u))
  self.is_stale, self.jacobians = false, self.jacobians + 1
  self:shift()
end

---@param u gpuport.Array
---@param t number
---@param known gpuport.Array
---@param rtol number For the linear solve.
---@return gpuport.Array? change
---@return string? fault
function Stages:correction(u, t, known, rtol)
  local residual <close> = self:residual(u, t)
  local b <close> = self.packing:collect(self:inertia(u):axpy(1, residual):scale(-1):axpy(1, known))
  local norm = b:norm()
  if not (norm < math.huge) then
    return nil, "the residual is NaN or infinite"
  elseif norm == 0 then
    return self.packing:zeros()
  elseif self.is_stale or self.is_linear and self.varies then
    self:linearize(u)
  end
  self.solves = self.solves + 1
  return self.solver:solve(b, rtol)
end

---@param u gpuport.Array The first guess, which becomes the solution.
---@param t number
---@param known gpuport.Array
---@return string? fault
function Stages:iterate(u, t, known)
  local previous, was_fresh
  self.rate = math.max(self.rate, FORCING) ^ 0.8 -- An old rate is trusted less and less.
  for _ = 1, MAX_ITERATIONS[self.is_controlled and "controlled" or "fixed"] do
    local is_fresh = self.is_stale
    local change <close>, fault = self:correction(u, t, known, FORCING)
    if not change then
      return fault
    end
    local size = self.tolerance:measure(change, u:axpy(1, change))
    self.rate = previous and size / previous or self.rate
    if size <= ERROR_LEFT / 100 or self.rate * size <= ERROR_LEFT * (1 - self.rate) then
      return nil
    elseif previous and self.rate >= 1 and not is_fresh then
      u:axpy(-1, change)
      size = previous
    elseif previous and self.rate >= 1 and was_fresh and self.is_controlled then
      break
    end
    self.is_stale = previous and self.rate > SLOW_RATE
    previous, was_fresh = size, is_fresh
  end
  return "Newton's method doesn't converge"
end

---@param guess gpuport.Array Which it frees.
---@param t number
---@param known gpuport.Array
---@param is_near? boolean Whether the guess is within the tolerance, if the step is short enough.
---@return gpuport.Array? u
---@return string? fault
function Stages:solve(guess, t, known, is_near)
  local u = self:with_values(guess, t)
  guess:free()
  if self.is_linear then
    local rtol = is_near and self.is_controlled and FORCING or self.tolerance.rtol / 30
    local change <close>, fault = self:correction(u, t, known, math.max(rtol, 1e-13))
    return change and u:axpy(1, change), fault
  end
  local fault = self:iterate(u, t, known)
  if fault and not self.is_controlled then -- The guess may have overshot.
    u, self.is_stale, self.rate = self:with_values(self.start, t), true, 1
    fault = self:iterate(u, t, known)
  end
  if fault then
    self.is_stale, self.rate = true, 1
  end
  return not fault and u or nil, fault
end

return Stages
