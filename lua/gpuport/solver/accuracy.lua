-- Decides when a solution is good enough, and refines one that isn't.
--
-- A run of a Krylov method stops on the norm of a residual that it updates. That can mislead in
-- two ways: rounding makes it drift from the true residual, and rows that are far heavier than the
-- rest are all that the norm sees.

local check = require "gpuport.check"
local gp = require "gpuport"
local operators = require "gpuport.solver.operators"

local accuracy = {}

-- A true relative residual below `trusted` needs no second opinion. Above it, a solution is
-- accepted only if solving for its error gives less than `settled` of it.
accuracy.precisions = {
  f32 = { epsilon = 2 ^ -23, rtol = 1e-5, trusted = 1e-4, settled = 1e-3 },
  f64 = { epsilon = 2 ^ -52, rtol = 1e-10, trusted = 1e-8, settled = 1e-6 },
}

local drift = 2 -- A true residual may exceed the tolerance by this factor.
local imbalance = 10 -- The relative residual may grow by this factor when rows are weighed alike.

---@class (private) gpuport._Solve
---@field method gpuport._Method Its `run` adds to an x the solution for r, which it spoils.
---@field operator gpuport.LinearMap
---@field system? gpuport._System The same, if it is a stencil's.
---@field preconditioning gpuport._Preconditioning
---@field iterations integer So far, in all the runs.
---@field limit integer For those.
---@field progress? function
---@field restart? integer GMRES's option.
---@field cycle_length? integer GMRES's, as it has grown.
---@field has_default_preconditioner boolean
---@field may_be_unsymmetric? boolean Whether the method needs symmetry, and that is still in doubt.
---@field rescue? gpuport._Rescue
---@field x gpuport.Array
---@field r gpuport.Array
---@field norm number Of r.
---@field reference number What residuals are relative to.
---@field tolerance number For the norm.
---@field weights? gpuport.Array The inverse of each row's size, and 0 for Dirichlet DoFs.
---@field b gpuport.Array
---@field fixed? gpuport.Array The Dirichlet DoFs.
---@field is_regular? boolean Whether the operator has shown that it isn't singular.
---@field apply fun(y: gpuport.Array, x: gpuport.Array)

---Computes r and its norm from x.
---@param solve gpuport._Solve
function accuracy.update_residual(solve)
  solve.apply(solve.r, solve.x)
  solve.norm = solve.r:scale(-1):axpy(1, solve.b):norm()
end

---@param weights gpuport.Array
---@param vector gpuport.Array
---@return number
local function weighted_norm(weights, vector)
  local weighted <close> = weights * vector
  return weighted:norm()
end

---@param solve gpuport._Solve
---@return number rtol
---@return boolean is_small Whether the residual needs no second opinion.
local function judge_norm(solve)
  local precision = accuracy.precisions[solve.x.dtype]
  local rtol = math.max(solve.tolerance / solve.reference, precision.epsilon)
  return rtol, solve.norm <= math.max(drift * rtol, precision.trusted) * solve.reference
end

---The norm that the residual still has to reach, or nil if it is small enough.
---@param solve gpuport._Solve
---@return number?
local function next_target(solve)
  local rtol, is_small = judge_norm(solve)
  if not solve.weights then
    return not is_small and rtol * solve.reference or nil
  end
  local reference = weighted_norm(solve.weights, solve.b)
  local allowed = imbalance * math.max(rtol, solve.norm / solve.reference) * reference
  if is_small and weighted_norm(solve.weights, solve.r) <= allowed then
    return nil
  end
  -- This is enough even if all of the residual is in the lightest row.
  return rtol * math.min(solve.reference, reference / solve.weights:max())
end

---A run can go no further than this without an underflow.
---@param solve gpuport._Solve
---@param target number
---@return number
local function within_reach(solve, target)
  return math.max(target, accuracy.precisions[solve.x.dtype].epsilon ^ 2 * solve.norm)
end

---Rounding in a sliver of a cut cell disturbs its nodes outside the solid, where nobody looks.
---@param solve gpuport._Solve
---@param vector gpuport.Array
---@return number
local function size_of(solve, vector)
  local in_solid = operators.member(solve.operator, "_norm_in_solid")
  local norm = in_solid and in_solid(solve.operator, vector)
  return norm and norm > 0 and norm or vector:norm() -- A thin solid may hold no node.
end

---Solves for the error apart from x, in which small steps would be rounded away, and removes it.
---@param solve gpuport._Solve
---@param target number
---@return number share The error over the solution.
local function refine(solve, target)
  local correction <close> = gp.zeros_like(solve.x)
  solve.method.run(solve, correction, target)
  solve.x:axpy(1, correction)
  accuracy.update_residual(solve)
  return size_of(solve, correction) / size_of(solve, solve.x)
end

---The drift is a share of the largest that the residual has been, so a far guess takes more runs.
---@param solve gpuport._Solve
local function approach(solve)
  local guess_is_far = true
  while solve.norm > solve.tolerance and guess_is_far do
    local first_norm = solve.norm
    solve.method.run(solve, solve.x, within_reach(solve, solve.tolerance))
    accuracy.update_residual(solve)
    guess_is_far = first_norm > 10 * solve.reference and solve.norm < first_norm / 10
  end
end

---Rounding its entries can make a singular matrix regular, and its huge solution then settles too.
---Such an x has less energy than an error of one unit in each diagonal entry would give it.
---@param solve gpuport._Solve
local function check_energy(solve)
  local _, is_small = judge_norm(solve)
  if is_small or solve.is_regular then
    return
  end
  local x <close> = solve.fixed and gp.where(solve.fixed, 0, solve.x) or solve.x:clone()
  local product <close> = gp.empty_like(x)
  solve.apply(product, x:scale(1 / x:norm()))
  local rounding = accuracy.precisions[x.dtype].epsilon * operators.diagonal_energy(solve.apply, x)
  local energy = x:dot(product)
  if (solve.method.is_definite and energy or math.abs(energy)) < rounding then
    local format = "the operator is singular, or too close to it for %s: the relative residual "
      .. "is %.3g, and rounding the operator's entries would change the solution altogether"
    check.fail(format, x.dtype, solve.norm / solve.reference)
  end
end

---Improves x until it is as accurate as was asked or as rounding allows, or raises.
---@param solve gpuport._Solve
function accuracy.converge(solve)
  approach(solve)
  local dtype = solve.x.dtype
  local target, last_share = next_target(solve), math.huge
  while target do
    local reach = within_reach(solve, target)
    local is_complete = reach == target
    local share = refine(solve, reach)
    -- In an ill-conditioned problem even the exact solution has a large residual once it is
    -- rounded. Unlike a singular problem's, it stays where it is.
    if is_complete and share <= accuracy.precisions[dtype].settled then
      check_energy(solve)
      return
    end
    target = next_target(solve)
    if target and not (share < last_share / 2) then
      if not is_complete then
        check.fail("the operator's rows differ too much in size for %s", dtype)
      end
      local format = "the operator is singular, or too close to it for %s: the relative residual "
        .. "is %.3g, and the error stays at about %.3g of the solution"
      check.fail(format, dtype, solve.norm / solve.reference, share)
    end
    last_share = share
  end
end

return accuracy
