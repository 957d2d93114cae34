-- Eigenvalues, singular values, and the factors of Cholesky and QR, for each matrix of a batch.

local Batch = require "gpuport.linalg.batch"
local check = require "gpuport.check"
local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local solvers = require "gpuport.linalg.solvers"

local decompositions = {}

local transposed = Batch.transposed

local function asymmetry(entry, mirrored, largest)
  return gp.where(gp.gt(largest, 0), gp.abs(entry - gp.conj(mirrored)) / largest, 0)
end

---@param batch gpuport._Batch
---@param stack gpuport.Array
---@param advice string
local function check_symmetric(batch, stack, advice)
  local largest <close> = batch:largest(stack)
  local mirrored <close> = transposed(stack):clone()
  local worst <close> =
    core.reduce(fused(asymmetry), "max", { 2, 3 }, false, stack, mirrored, largest)
  if not (worst:max() <= solvers.max_asymmetry[batch.precision]) then
    check.fail(
      "%s must be %s, but differs from its %stranspose by %.1e of its largest entry; %s",
      batch:name_of(worst:argmax()),
      batch.dtype == batch.precision and "symmetric" or "Hermitian",
      batch.dtype == batch.precision and "" or "conjugate ",
      worst:max(),
      advice
    )
  end
end

---The first matrix for which LAPACK reports a failure, and its report.
---@param batch gpuport._Batch
---@param info gpuport.Array
---@return string?
---@return integer?
local function first_failure(batch, info)
  local _ <close> = info
  if info:any() then
    local index = info:nonzero()[1]
    return batch:name_of(index), info[index]
  end
end

local function check_converged(batch, info, what)
  local name = first_failure(batch, info)
  if name then
    check.fail("the %s of %s didn't converge", what, name)
  end
end

local function if_not_below(entry, row, column)
  return gp.where(gp.le(row, column), entry, 0)
end

---Clears what is below the diagonals, in place.
local function keep_upper(stack)
  local options, shape =
    { device = stack.device, dtype = stack.dtype == "f32" and "i32" or "i64" }, stack.shape
  local rows <close> = gp.arange(1, shape[2], options)
  local columns <close> = gp.arange(1, shape[3], options)
  return fused(if_not_below):into(stack, stack, rows:reshape { shape[2], 1 }, columns)
end

local function no_values(batch, length, dtype)
  return gp.zeros(batch:shape_with(length), { device = batch.device, dtype = dtype })
end

---@param a gpuport.Array
---@return gpuport.Array
function decompositions.cholesky(a)
  local batch = Batch.of("cholesky", a, true)
  local n = batch.rows
  if a.size == 0 then
    return batch:identities(n, n)
  end
  local stack <close> = batch:stack(a)
  local lower = Batch.if_small("cholesky", stack, nil, solvers.max_asymmetry[batch.precision])
  if not lower then
    local near <close> = batch:for_library(stack)
    check_symmetric(batch, near, "gp.solve and gp.qr take any matrix")
    -- The transpose is column-major, and so its upper factor is the lower one that is wanted.
    local upper <close>, _, info = core.decompose(transposed(near), "potrf")
    local name, order = first_failure(batch, info)
    if name then
      check.fail(
        "%s must be positive definite, but its first %d x %d block isn't",
        name,
        order,
        order
      )
    end
    lower = transposed(keep_upper(upper))
  end
  return batch:result(lower, n, n)
end

---@param a gpuport.Array
---@param has_vectors boolean
---@return gpuport.Array values
---@return any vectors
function decompositions.eigh(a, has_vectors)
  local batch = Batch.of("eigh", a, true)
  local n = batch.rows
  local values, vectors
  if a.size == 0 then
    values, vectors = no_values(batch, n, batch.precision), batch:identities(n, n)
  else
    local stack <close> = batch:stack(a)
    values, vectors = Batch.if_small(
      "eigenpairs",
      stack,
      nil,
      solvers.max_asymmetry[batch.precision],
      not has_vectors
    )
    if not values then
      local near <close> = batch:for_library(stack)
      check_symmetric(batch, near, "gp.eig takes any square matrix")
      local info
      vectors, values, info =
        core.decompose(Batch.adjoint(near), "syevd", has_vectors and "all" or "none")
      check_converged(batch, info, "eigenvalues")
    end
  end
  if has_vectors then
    return batch:result(values, n), batch:result(vectors --[[@as gpuport.Array]], n, n)
  end
  return batch:result(values, n)
end

---Decomposes the matrices, which must be finite. It gives what `core.decompose` does.
local function decompose(batch, a, routine, vectors, transposes)
  local stack <close> = batch:stack(a)
  local near <close> = batch:for_library(stack, routine == "geev")
  batch:largest(near):free()
  return core.decompose(transposes and transposed(near) or near, routine, vectors)
end

---@param a gpuport.Array
---@param has_vectors boolean
---@return gpuport.Array values
---@return any vectors
function decompositions.eig(a, has_vectors)
  local batch = Batch.of("eig", a, true)
  local n, dtype = batch.rows, core.common_dtype(batch.dtype, "c64")
  local values, vectors
  if a.size == 0 then
    values, vectors = no_values(batch, n, dtype), batch:identities(n, n, dtype)
  else
    local spoiled, info
    spoiled, values, info, vectors = decompose(batch, a, "geev", has_vectors and "all" or "none")
    spoiled:free()
    check_converged(batch, info, "eigenvalues")
  end
  if has_vectors then
    return batch:result(values, n), batch:result(vectors, n, n)
  end
  return batch:result(values, n)
end

---@param a gpuport.Array
---@param vectors "none"|"thin"|"all"
---@return gpuport.Array u Or the values, if they come alone.
---@return any values
---@return any vt
function decompositions.svd(a, vectors)
  local batch = Batch.of("svd", a)
  local rows, columns = batch.rows, batch.columns
  local rank = math.min(rows, columns)
  local u_columns, vt_rows = vectors == "all" and rows or rank, vectors == "all" and columns or rank
  local u, values, vt
  if a.size == 0 then
    values = no_values(batch, rank, batch.precision)
    u, vt = batch:identities(rows, u_columns), batch:identities(vt_rows, columns)
  else
    local spoiled, info
    spoiled, values, info, u, vt = decompose(batch, a, "gesvd", vectors, rows < columns)
    spoiled:free()
    check_converged(batch, info, "singular values")
    if u and rows < columns then
      u, vt = transposed(vt), transposed(u)
    end
  end
  if vectors == "none" then
    return batch:result(values, rank)
  end
  return batch:result(u, rows, u_columns),
    batch:result(values, rank),
    batch:result(vt, vt_rows, columns)
end

---@param a gpuport.Array
---@param is_full boolean
---@return gpuport.Array q
---@return gpuport.Array r
function decompositions.qr(a, is_full)
  local batch = Batch.of("qr", a)
  local rows, columns = batch.rows, batch.columns
  local inner = is_full and rows or math.min(rows, columns)
  if a.size == 0 then
    return batch:identities(rows, inner), batch:identities(inner, columns)
  end
  local packed <close>, _, _, q = decompose(batch, a, "geqrf", is_full and "all" or "thin")
  local r = keep_upper(packed:slice({}, { 1, inner }):clone())
  return batch:result(q, rows, inner), batch:result(r, inner, columns)
end

return decompositions
