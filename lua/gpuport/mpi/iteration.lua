-- The steps of conjugate gradients on distributed vectors: solver/iteration.lua's counterpart.
-- Every sum passes through MPI, so the scalars are on the host.

local LocalIteration = require "gpuport.solver.iteration"
local collectives = require "gpuport.mpi.collectives"
local fused = require("gpuport.formulas.built_in").fused
local gp = require "gpuport"

local Iteration = {}
Iteration.__index = Iteration

local function product(a, b)
  return a * b
end

-- A space's field has rows that the rank doesn't own. With zeros in those that mean nothing, the
-- plain dot product is quickest, less the few terms of shared nodes.

local function cleared(vector)
  local layout = vector._layout
  if layout.other_rows then
    vector.part:scatter(layout:other_rows(vector.device).unused, 0)
  end
  return vector
end

local function dot(a, b)
  if not a._layout.other_rows then
    return a:dot(b)
  end
  local copies = a._layout:other_rows(a.device).copies
  local a_copies <close> = a.part:gather(copies)
  local b_copies <close> = b.part:gather(copies)
  return collectives.allreduce(a.part:dot(b.part) - a_copies:dot(b_copies))
end

function Iteration.new(apply, preconditioning, x, r, norm, tolerance)
  local scale = LocalIteration.scale_for(norm, x.dtype)
  local inverse, precondition = preconditioning.inverse_diagonal, preconditioning.apply
  return setmetatable({
    apply = apply,
    precondition = precondition or inverse and function(z, residual)
      fused(product):into(z, inverse, residual)
    end,
    is_flexible = precondition ~= nil,
    scale = scale,
    threshold = (tolerance / scale) ^ 2,
    outcome = "running",
    iterations = -1,
    alpha = 0,
    rz = 1,
    x = x,
    r = cleared(r):scale(1 / scale),
    p = gp.zeros_like(x),
    ap = gp.zeros_like(x),
    z = (inverse or precondition) and gp.empty_like(x) or r,
  }, Iteration)
end

local function turned(z, beta, p)
  return z + beta * p
end

function Iteration:status()
  return self.outcome, self.iterations, math.sqrt(self.rr) * self.scale, self.curvature
end

---Measures the residual, and from it updates the direction. This alone starts the run.
function Iteration:turn()
  self.iterations, self.rr = self.iterations + 1, dot(self.r, self.r)
  if self.rr <= self.threshold or not (self.rr < 1e300) then
    self.outcome = self.rr <= self.threshold and "converged" or "not finite"
    return
  end
  local rz = self.rr
  if self.precondition then
    self.precondition(self.z, self.r)
    rz = dot(self.r, cleared(self.z))
  end
  -- Polak and Ribiere's beta tolerates a preconditioner that rounds or varies.
  local beta = (self.is_flexible and -self.alpha * dot(self.ap, self.z) or rz) / self.rz
  self.rz, self.outcome = rz, rz > 0 and "running" or "preconditioner"
  fused(turned):into(self.p, self.z, self.iterations > 0 and beta or 0, self.p)
end

function Iteration:step()
  if self.outcome ~= "running" then
    return
  end
  self.apply(self.ap, self.p)
  self.curvature = dot(self.p, cleared(self.ap))
  if not (self.curvature > 0) then
    self.outcome = "curvature"
    return
  end
  self.alpha = self.rz / self.curvature
  self.x:axpy(self.alpha * self.scale, self.p)
  self.r:axpy(-self.alpha, self.ap)
  self:turn()
end

Iteration.__close = LocalIteration.__close

return Iteration
