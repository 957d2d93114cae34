-- The steps of conjugate gradients, as src/solver/cg_kernels.h has them.

local core = require("gpuport.fallback.objects").core

local OUTCOME, ITERATIONS, RR, THRESHOLD, SCALE, RZ, ALPHA, BETA, CURVATURE =
  1, 2, 3, 4, 5, 6, 7, 8, 9
local RUNNING, CONVERGED, BAD_CURVATURE, BAD_PRECONDITIONER, NOT_FINITE = 0, 1, 2, 3, 4

-- Each step updates vectors and forms up to two sums. With Jacobi, z is the diagonal's inverse.
function core.cg_run_step(step, is_jacobi, scalars, sums, x, r, p, ap, z)
  local alpha, first, second = scalars[ALPHA], 0, 0
  if step == "direction" and (scalars[OUTCOME] == RUNNING or alpha ~= 0) then
    x:axpy(scalars[SCALE] * alpha, p) -- The last update comes after the outcome is decided.
    p:scale(scalars[BETA]):axpy(1, is_jacobi and z * r or z)
  elseif scalars[OUTCOME] ~= RUNNING then
    return
  elseif step == "curvature" then
    first = p:dot(ap)
  elseif step == "search" then
    first, second = r:dot(z), ap:dot(z)
  else
    r:axpy(-alpha, ap)
    first = r:dot(r)
    second = is_jacobi and r:dot(z * r) or first
  end
  sums:set(1, 1, first):set(2, 1, second)
end

local function take_rz(scalars, rz, beta_numerator)
  scalars[BETA], scalars[RZ] = beta_numerator / scalars[RZ], rz
  if not (rz > 0) and scalars[OUTCOME] == RUNNING then
    scalars[OUTCOME] = BAD_PRECONDITIONER
  end
end

function core.cg_finish_step(step, is_jacobi, scalars, sums)
  local first, second = sums:get(1, 1), sums:get(2, 1)
  if scalars[OUTCOME] ~= RUNNING then
    scalars[ALPHA] = step == "curvature" and 0 or scalars[ALPHA]
  elseif step == "curvature" then
    scalars[CURVATURE], scalars[ALPHA] = first, first > 0 and scalars[RZ] / first or 0
    scalars[OUTCOME] = first > 0 and RUNNING or BAD_CURVATURE
  elseif step == "search" then
    take_rz(scalars, first, -scalars[ALPHA] * second) -- Polak and Ribiere's beta.
  else
    scalars[ITERATIONS], scalars[RR] = scalars[ITERATIONS] + 1, first
    scalars[OUTCOME] = first <= scalars[THRESHOLD] and CONVERGED
      or first < 1e300 and RUNNING
      or NOT_FINITE
    if is_jacobi then
      take_rz(scalars, second, second)
    end
  end
end
