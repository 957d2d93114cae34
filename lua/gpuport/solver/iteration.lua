-- The vectors and steps of one run of conjugate gradients. src/solver/cg_kernels.h has the steps.

local core = require "gpuport.core"
local gp = require "gpuport"

local outcomes = { [0] = "running", "converged", "curvature", "preconditioner", "not finite" }
local scalar_count = 9
local block_size, max_blocks = 4096, 1024

---@class (private) gpuport._Iteration
---@field apply fun(y: gpuport.Array, x: gpuport.Array)
---@field merging? table An operator that updates the direction while it is applied to it.
---@field precondition? fun(z: gpuport.Array, r: gpuport.Array)
---@field replays? boolean Whether steps may be captured and replayed.
---@field has_stepped? boolean
---@field capture? gpuport.Capture
---@field is_jacobi boolean
---@field scale number
---@field scalars gpuport.Array
---@field sums gpuport.Array
---@field x gpuport.Array
---@field r gpuport.Array
---@field p gpuport.Array
---@field ap gpuport.Array
---@field z gpuport.Array With Jacobi, the inverse of the diagonal.
local Iteration = {}
Iteration.__index = Iteration

---@class (private) gpuport._Preconditioning
---@field inverse_diagonal? gpuport.Array
---@field apply? fun(z: gpuport.Array, r: gpuport.Array)
---@field has_even_rows? boolean Whether the rows are known to be of much the same size.
---@field needs_lua? boolean Whether `apply` is more than the same work on the device each time.

---A power of two near a residual's norm, whose inverse the dtype can hold.
---@param norm number
---@param dtype string
---@return number
local function scale_for(norm, dtype)
  return 2.0 ^ math.max(math.floor(math.log(norm, 2)), dtype == "f32" and -120 or -1000)
end

---Room for the partial sums of a step on such vectors.
---@param vector gpuport.Array
---@return gpuport.Array
function Iteration.new_sums(vector)
  local blocks = math.min(vector.size // block_size + 1, max_blocks)
  return gp.zeros({ 2, blocks }, { device = vector.device })
end

---Takes over x and its residual r, which it scales to about 1, so that no square overflows.
---@param apply fun(y: gpuport.Array, x: gpuport.Array)
---@param preconditioning gpuport._Preconditioning
---@param x gpuport.Array
---@param r gpuport.Array
---@param norm number Of r.
---@param tolerance number For that.
---@return gpuport._Iteration
function Iteration.new(apply, preconditioning, x, r, norm, tolerance)
  local scale = scale_for(norm, x.dtype)
  local scalars = { 0, -1, 0, (tolerance / scale) ^ 2, scale, 1 }
  for i = #scalars + 1, scalar_count do
    scalars[i] = 0
  end
  return setmetatable({
    apply = apply,
    precondition = preconditioning.apply,
    is_jacobi = preconditioning.inverse_diagonal ~= nil,
    scale = scale,
    scalars = gp.array(scalars, { device = x.device }),
    sums = Iteration.new_sums(x),
    x = x,
    r = r:scale(1 / scale),
    p = gp.zeros_like(x),
    ap = gp.zeros_like(x),
    z = preconditioning.inverse_diagonal or preconditioning.apply and gp.empty_like(x) or r,
  }, Iteration)
end

function Iteration:vectors()
  return self.x, self.r, self.p, self.ap, self.z
end

---@param step "curvature"|"residual"|"search"|"direction"
---@param sums gpuport.Array
---@param ... gpuport.Array The vectors.
function Iteration:run(step, sums, ...)
  core.cg_run_step(step, self.is_jacobi, self.scalars, sums, ...)
end

---Advances the scalars. For them, no preconditioner is the same as Jacobi's with ones.
---@param step "curvature"|"residual"|"search"
---@param sums gpuport.Array
function Iteration:finish(step, sums)
  core.cg_finish_step(step, not self.precondition, self.scalars, sums, self:vectors())
end

---@param step "curvature"|"residual"|"search"
function Iteration:measure(step)
  self:run(step, self.sums, self:vectors())
  self:finish(step, self.sums)
end

---Waits for the device.
---@return string outcome
---@return integer iterations
---@return number norm Of the residual.
---@return number curvature
function Iteration:status()
  local scalars = self.scalars:totable()
  local iterations = math.tointeger(scalars[2]) --[[@as integer]]
  return outcomes[scalars[1]], iterations, math.sqrt(scalars[3]) * self.scale, scalars[9]
end

---Also moves x along the old direction, so it must end the run.
function Iteration:update_direction()
  self:run("direction", self.sums, self:vectors())
end

-- It starts with the preconditioner, so that one look at the residual decides whether that runs.
function Iteration:take_step()
  if self.precondition then
    self.precondition(self.z, self.r)
    self:measure "search"
  end
  if self.merging then
    self.merging:_apply_to_direction(self.is_jacobi, self.scalars, self.sums, self:vectors())
  else
    self:update_direction()
    self.apply(self.ap, self.p)
  end
  self:measure "curvature"
  self:measure "residual"
end

---The first step may still set things up, so it is the second that is captured.
function Iteration:step()
  if self.capture then
    self.capture:replay()
  elseif self.replays and self.has_stepped then
    self.capture = core.run_and_capture(self.x.device, self.take_step, self)
  else
    self:take_step()
    self.has_stepped = true
  end
end

---Frees what it made.
function Iteration:__close()
  if self.capture then
    self.capture:free()
  end
  self.p:free()
  self.ap:free()
  if self.precondition then
    self.z:free()
  end
end

return Iteration
