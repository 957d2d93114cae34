-- Dense linear systems and determinants, on any device that has a library to factor them.
--
-- Rounding hides a singular matrix from the libraries, which report only an exact zero pivot, and
-- the GPUs' have no estimate of the condition number. So that is made here, from the factors.

local Batch = require "gpuport.linalg.batch"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"

local solvers = {}

local least_normal = { f32 = 2 ^ -126, f64 = 2 ^ -1022 }
local epsilons = { f32 = 2 ^ -23, f64 = 2 ^ -52 }

-- A matrix counts as singular once a solution could be wrong by this fraction of its size.
local USELESS_ERROR = 1 / 4

local LARGEST_SCALED = 3 -- No entry's magnitude exceeds it after scaling, which bounds the norm.
local MODEST = 200 -- Rows.
local PLAIN_CONDITION = 1e5 -- A random vector hides a singular matrix from it once in 1e10 times.

-- What rounding may have done to a symmetric matrix, as a fraction of its size.
solvers.max_asymmetry = { f32 = 1e-4, f64 = 1e-6 }

local fused, transposed = built_in.fused, Batch.transposed

-- The logarithm of the very largest numbers rounds up, and so needs a limit.
local function binade(magnitude, most)
  return gp.where(gp.gt(magnitude, 0), gp.exp2(gp.min(gp.floor(gp.log2(magnitude)), most)), 1)
end

---Powers of two near the largest magnitudes along an axis, to divide by without rounding.
---@param batch gpuport._Batch
---@param stack gpuport.Array
---@param axis integer
---@return gpuport.Array
local function scales_along(batch, stack, axis)
  local largest = batch:largest(stack, axis)
  return fused(binade):into(largest, largest, batch.precision == "f32" and 127 or 1023)
end

---The 2-norm of a linear map, from below, by a step and a half of the power method.
---@param apply fun(x: gpuport.Array, transposed: boolean): gpuport.Array
---@param start gpuport.Array
---@param length? fun(x: gpuport.Array): any By default the norm of the whole.
---@return any
function solvers.estimate_norm(apply, start, length)
  length = length or start.norm
  local x, norm = start, length(start)
  for step = 1, 3 do
    x = apply(x / norm, step == 2)
    norm = length(x)
  end
  return norm
end

---A condition number in words, if a matrix that has it counts as singular.
---@param condition number
---@param dtype string
---@return string?
function solvers.describe_if_singular(condition, dtype)
  if not (condition * epsilons[dtype] <= USELESS_ERROR) then
    return condition < math.huge and ("about %.1e"):format(condition) or "infinite"
  end
end

local function squared_magnitude(x)
  return gp.real(x * gp.conj(x))
end

local function length_of_each(x)
  return gp.sqrt(core.reduce(fused(squared_magnitude), "sum", 2, true, x))
end

---Gives the factors of a stack, and raises if a matrix is singular to working precision.
---@param batch gpuport._Batch
---@param stack gpuport.Array Scaled, so that the units of its unknowns don't count.
---@param routine string
---@param complaint string A format for the matrix's name and its condition number.
---@return any
local function factor(batch, stack, routine, complaint)
  local factors, unknowns = core.factor(stack, routine), stack.shape[3]
  local options = { seed = 1, device = stack.device, dtype = batch.precision }
  local start <close> = core.empty(stack.device, batch.dtype, { batch.count, unknowns, 1 })
  start:assign(gp.normal({ unknowns, 1 }, options))
  local length = batch.count > 1 and length_of_each or nil
  local inverse_norm = solvers.estimate_norm(function(x, is_transposed)
    return core.solve_factored(factors, x, not is_transposed)
  end, start, length)
  local most = LARGEST_SCALED * math.sqrt(stack.size / batch.count)
  most = most * (length and inverse_norm:max() or inverse_norm)
  if not solvers.describe_if_singular(most, batch.precision) then
    return factors
  end
  local conditions = inverse_norm
    * solvers.estimate_norm(function(x, is_transposed)
      return is_transposed and Batch.adjoint(gp.matmul(Batch.adjoint(x), stack))
        or gp.matmul(stack, x)
    end, start, length)
  local excess =
    solvers.describe_if_singular(length and conditions:max() or conditions, batch.precision)
  if excess then
    factors:free()
    check.fail(complaint, batch:name_of(length and conditions:argmax() or 1), excess)
  end
  return factors
end

---@param batch gpuport._Batch
---@param a gpuport.Array
---@return gpuport.Array scaled
---@return gpuport.Array row_scales
---@return gpuport.Array column_scales
local function equilibrate(batch, a)
  local row_scales = scales_along(batch, a, 3)
  local scaled = a / row_scales
  local column_scales = scales_along(batch, scaled, 2)
  return built_in.operation("div", 2):into(scaled, scaled, column_scales), row_scales, column_scales
end

local function sum_of_squares(x)
  return core.reduce(fused(squared_magnitude), "sum", nil, false, x)
end

---The factors of a lone matrix, if it is so far from singular that one solve with a random vector
---shows it. That saves scaling it and estimating its condition, which take longer than factoring.
local function factor_if_plain(batch, a)
  local is_modest = batch.count == 1 and batch.rows <= MODEST and batch.precision == "f64"
  if not (is_modest and check.is_native_host(batch.device)) then
    return nil
  end
  local factors = core.factor(a, "getrf")
  local start <close> =
    core.fill_normal(core.empty(a.device, "f64", { 1, batch.rows, 1 }), 1, 0, 0, 1)
  local probe <close> =
    core.solve_factored(factors, batch.dtype == "f64" and start or start:astype "c128")
  if sum_of_squares(a) * sum_of_squares(probe) <= PLAIN_CONDITION ^ 2 then
    return factors
  end
  factors:free()
end

---@param batch gpuport._Batch
---@param a gpuport.Array
---@param b? gpuport.Array By default the identity.
---@return gpuport.Array
local function solve_square(batch, a, b)
  -- The kernel's estimate is another, so it leaves those near the limit alone.
  local small = Batch.if_small("solution", a, b, USELESS_ERROR / 2 / epsilons[batch.precision])
  if small then
    return small
  end
  local plain <close> = factor_if_plain(batch, a)
  if plain then
    return core.solve_factored(plain, b or batch:stack(batch:identities(batch.rows, batch.rows)))
  end
  local near <close> = batch:for_library(a)
  local scaled <close>, row_scales, column_scales = equilibrate(batch, near)
  local complaint = "%s is singular to the precision of "
    .. batch.precision
    .. ": its condition number is %s"
  local factors <close> = factor(batch, scaled, "getrf", complaint)
  local given <close> = b and batch:for_library(b)
    or gp.eye(batch.rows, { device = near.device, dtype = batch.dtype })
  local scaled_b <close> = given / row_scales
  local x <close> = core.solve_factored(factors, scaled_b)
  return x / transposed(column_scales)
end

---Only the unknowns of a tall system, and the equations of a wide one, can be scaled freely.
---@param batch gpuport._Batch
---@param a gpuport.Array
---@param b gpuport.Array
---@return gpuport.Array
local function solve_full_rank(batch, a, b)
  local is_wide = batch.rows < batch.columns
  local tall <close> = batch:for_library(is_wide and Batch.adjoint(a) or a)
  local given <close> = batch:for_library(b)
  local scales = scales_along(batch, tall, 2)
  local scaled <close> = tall / scales
  local factors <close> = factor(
    batch,
    scaled,
    "geqrf",
    "%s is singular: its "
      .. (is_wide and "rows" or "columns")
      .. " depend on each other (the condition number is %s); pass rcond for a solution anyway"
  )
  if is_wide then
    return core.solve_factored(factors, given / transposed(scales), true)
  end
  return core.solve_factored(factors, given) / transposed(scales)
end

local function divided_if(is_kept, part, value)
  return gp.where(is_kept, part / value, 0)
end

---@param batch gpuport._Batch
---@param a gpuport.Array
---@param b gpuport.Array
---@param rcond number
---@return gpuport.Array x
---@return gpuport.Array ranks
local function solve_truncated(batch, a, b, rcond)
  local u <close>, values, vt = gp.svd(batch:result(a:slice(), batch.rows, batch.columns))
  local rank = math.min(batch.rows, batch.columns)
  values = values:reshape { batch.count, rank, 1 }
  local is_kept <close> = gp.gt(values, rcond * values:slice({}, { 1, 1 }))
  local parts <close> = gp.matmul(Batch.adjoint(u:reshape { batch.count, batch.rows, rank }), b)
  fused(divided_if):into(parts, is_kept, parts, values)
  return gp.matmul(Batch.adjoint(vt:reshape { batch.count, rank, batch.columns }), parts),
    is_kept:count { axis = { 2, 3 } }
end

---Makes the batch's shape that which it and the leading axes of b broadcast to.
---@param batch gpuport._Batch
---@param b_shape integer[]
---@param b_axes integer
---@return boolean fits
local function broadcast(batch, b_shape, b_axes)
  local shape = batch.shape
  for _ = #shape + 1, b_axes do
    table.insert(shape, 1, 1)
  end
  for axis = 1, b_axes do
    local own, extent = #shape - b_axes + axis, b_shape[axis]
    if shape[own] == 1 then
      shape[own], batch.count = extent, batch.count * extent
    elseif extent ~= 1 and extent ~= shape[own] then
      return false
    end
  end
  return true
end

local with_stacks

-- One matrix is factored once, for the columns of a whole batch.
local function solve_side_by_side(name, a, b, solve, rcond)
  local axes = #b.shape
  local order, back = { axes - 1 }, {}
  for axis = 1, axes - 2 do
    order[axis + 1], back[axis] = axis, axis + 1
  end
  order[axes], back[axes - 1], back[axes] = axes, 1, axes
  local wide <close> = b:transpose(order):clone()
  local x <close>, rank =
    with_stacks(name, Batch.of(name, a), a, wide:reshape { #a, -1 }, solve, rcond)
  return x:reshape({ #x, table.unpack(wide.shape, 2) }):transpose(back):clone(), rank
end

---Checks and converts a system, and gives `solve` stacks that aren't empty.
---@param name string
---@param batch gpuport._Batch
---@param a gpuport.Array
---@param b gpuport.Array
---@param solve function It takes the batch, two stacks and `rcond`, and gives x and any ranks.
---@param rcond? number
---@return gpuport.Array x
---@return any rank
function with_stacks(name, batch, a, b, solve, rcond)
  local shape = b.shape
  local axes = #shape
  local has_vectors = axes == 1 or axes == #batch.shape + 1
  local b_axes = axes - (has_vectors and 1 or 2)
  local is_shared = #batch.shape == 0 and b_axes > 0
  if b.device ~= batch.device then
    check.fail("%s: a and b are on different devices, %s and %s", name, batch.device, b.device)
  elseif shape[b_axes + 1] ~= batch.rows or not broadcast(batch, shape, b_axes) then
    local format = "%s needs a matrix, and a vector or matrix with as many rows, or "
      .. "batches of them; got shapes %s and %s"
    check.fail(format, name, a.shape, shape)
  end
  batch:promote(b.dtype)
  local columns = not has_vectors and shape[axes] or nil
  if a.size == 0 or b.size == 0 then
    local zeros = gp.zeros(
      batch:shape_with(batch.columns, columns),
      { device = batch.device, dtype = batch.dtype }
    )
    if batch.count * batch.rows * batch.columns == 0 then
      return zeros,
        rcond and batch:numbers(gp.zeros(batch.count, { device = batch.device, dtype = "i64" }))
    end
    -- The matrix still has a rank.
    local column = gp.zeros(batch.rows, { device = batch.device, dtype = batch.dtype })
    return zeros, select(2, with_stacks(name, batch, a, column, solve, rcond))
  elseif is_shared then
    return solve_side_by_side(name, a, b, solve, rcond)
  elseif has_vectors and batch.count > 1 then
    shape[axes + 1] = 1
    b = b:reshape(shape)
  end
  local matrices <close> = batch:stack(a)
  local given <close> = batch:stack(b, batch.rows, columns or 1)
  local x, ranks = solve(batch, matrices, given, rcond)
  return batch:result(x, batch.columns, columns), ranks and batch:numbers(ranks)
end

---@param a gpuport.Array
---@param b gpuport.Array
---@return gpuport.Array
function solvers.solve(a, b)
  local batch = Batch.of("solve", a, true, "; use lstsq")
  return (with_stacks("solve", batch, a, b, solve_square))
end

---@param a gpuport.Array
---@param b gpuport.Array
---@param rcond? number
---@return gpuport.Array x
---@return any rank
function solvers.lstsq(a, b, rcond)
  return with_stacks(
    "lstsq",
    Batch.of("lstsq", a),
    a,
    b,
    rcond and solve_truncated or solve_full_rank,
    rcond
  )
end

---@param a gpuport.Array
---@return gpuport.Array
function solvers.inv(a)
  local batch = Batch.of("inv", a, true)
  if a.size == 0 then
    return batch:identities(batch.rows, batch.rows)
  end
  local stack <close> = batch:stack(a)
  return batch:result(solve_square(batch, stack), batch.rows, batch.rows)
end

local function log_magnitude(pivot, row_scale, column_scale)
  local function log(x)
    return gp.log(gp.astype(x, "f64"))
  end
  return log(gp.abs(pivot)) + log(row_scale) + log(column_scale)
end

local function direction(pivot, row, own_row)
  return gp.where(gp.eq(pivot, 0), 0, gp.where(gp.eq(row, own_row), pivot, -pivot) / gp.abs(pivot))
end

---@param batch gpuport._Batch
---@param stack gpuport.Array
---@return gpuport.Array signs
---@return gpuport.Array logarithms In f64.
local function log_determinants(batch, stack)
  local n, count = batch.rows, batch.count
  if stack.size == 0 then
    local device = stack.device
    return gp.ones(count, { device = device, dtype = batch.dtype }),
      gp.zeros(count, { device = device })
  end
  local near <close> = batch:for_library(stack)
  local scaled <close>, row_scales, column_scales = equilibrate(batch, near)
  local packed <close>, rows = core.decompose(transposed(scaled), "getrf")
  local pivots <close> = transposed(packed):reshape({ count, n * n }):slice({}, { 1, -1, n + 1 })
  local own_rows <close> = gp.arange(1, n, { device = near.device, dtype = "i32" })
  local directions <close> = fused(direction)(pivots, rows, own_rows)
  local shape = { count, n }
  return directions:prod { axis = 2 },
    core.reduce(
      fused(log_magnitude),
      "sum",
      2,
      false,
      pivots,
      row_scales:reshape(shape),
      column_scales:reshape(shape)
    )
end

---@param a gpuport.Array
---@return any sign
---@return any logarithm
function solvers.slogdet(a)
  local batch = Batch.of("slogdet", a, true)
  local stack <close> = batch:stack(a)
  local small <close> = Batch.if_small("determinant", stack, nil, 0)
  local sizes <close> = small and gp.abs(small)
  if
    small
    and sizes
    and sizes:min() > least_normal[batch.precision]
    and sizes:max() < math.huge
  then
    return batch:numbers(gp.sign(small)), batch:numbers(gp.log(sizes))
  end
  local signs, logarithms = log_determinants(batch, stack)
  return batch:numbers(signs:astype(batch.dtype)), batch:numbers(logarithms:astype(batch.precision))
end

---@param a gpuport.Array
---@return any
function solvers.det(a)
  local batch = Batch.of("det", a, true)
  local stack <close> = batch:stack(a)
  local small = Batch.if_small("determinant", stack, nil, 0)
  if small then
    return batch:numbers(small)
  end
  local signs, logarithms = log_determinants(batch, stack)
  local wide = signs * gp.exp(logarithms)
  return batch:numbers(#batch.shape > 0 and wide:astype(batch.dtype) or wide)
end

return solvers
