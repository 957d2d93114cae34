-- Dense and sparse linear algebra.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"

---@class gpuport.linalg
local linalg = {}

---@param name string
---@param a any
---@param b any
local function check_operands(name, a, b)
  if not check.is(a, "Array") then
    check.expected(a, ("a in %s(a, b)"):format(name), "an array")
  elseif not check.is(b, "Array") then
    check.expected(b, ("b in %s(a, b)"):format(name), "an array")
  end
end

---@param name string
---@param a any
---@return gpuport.Array
local function check_matrix(name, a)
  if not check.is(a, "Array") then
    check.expected(a, ("a in %s(a)"):format(name), "an array")
  end
  return a
end

local function flag(options, name, default)
  if options[name] == nil then
    return default
  end
  return check.type(options[name], "boolean", name)
end

-- The portable kernels see only real numbers.
local function multiply_by_parts(a, b, out)
  local function times(left, right)
    return core.matmul(left, right, true)
  end
  local product = require("gpuport").complex(
    times(a:real(), b:real()) - times(a:imag(), b:imag()),
    times(a:real(), b:imag()) + times(a:imag(), b:real())
  )
  if
    out
    and not (check.is(out, "Array") and out.shape == product.shape and out.dtype == product.dtype)
  then
    check.expected(out, "out", ("an array of %s of shape %s"):format(product.dtype, product.shape))
  end
  return out and out:assign(product) or product
end

local function number_or_array(product)
  return product.size == 1 and #product.shape == 0 and product:get() or product
end

local matmul_names = { "out", "portable" }

---@class gpuport.MatmulOptions
---@field out? gpuport.Array Where to put the product. It may overlap an operand.
---@field portable? boolean Whether to use gpuport's own kernel even if the device has a library.

---The matrix product. A vector is a row on the left and a column on the right, and two vectors give
---a number. Axes before the last two are a batch, and broadcast. Transposed views and blocks of a
---matrix are read in place.
---@param a gpuport.Array
---@param b gpuport.Array
---@param options? gpuport.MatmulOptions
---@return any
function linalg.matmul(a, b, options)
  check_operands("matmul", a, b)
  local dtype = a.dtype
  if options == nil and (dtype == "f64" or dtype == "f32") and dtype == b.dtype then
    return number_or_array(core.matmul(a, b))
  end
  options = check.options(options, matmul_names)
  if dtype ~= b.dtype then
    local is_single = (dtype == "f32" or dtype == "c64") and (b.dtype == "f32" or b.dtype == "c64")
    dtype = is_single and "c64" or core.common_dtype(core.common_dtype(dtype, "f64"), b.dtype)
    a = a.dtype == dtype and a or a:astype(dtype)
    b = b.dtype == dtype and b or b:astype(dtype)
  end
  local is_portable = flag(options, "portable", false)
  local is_complex = dtype == "c64" or dtype == "c128"
  local product = is_complex
      and (is_portable or not core.linalg_library(a.device, false))
      and multiply_by_parts(a, b, options.out)
    or core.matmul(a, b, is_portable, options.out)
  return options.out and product or number_or_array(product)
end

---The x with `a` x = `b`, for a square matrix and a vector or a matrix of columns. Raises if `a` is
---singular to the precision of its dtype. A sparse one is factored on the host. For a batch of
---matrices, a `b` with one axis less is a batch of vectors.
---@param a gpuport.Array|gpuport.Sparse
---@param b gpuport.Array
---@return gpuport.Array
function linalg.solve(a, b)
  if check.is(a, "Sparse") then
    local factors <close> = (a --[[@as gpuport.Sparse]]):factor()
    return factors(b)
  end
  check_operands("solve", a, b)
  return require("gpuport.linalg.solvers").solve(a --[[@as gpuport.Array]], b)
end

---The x that brings `a` x closest to `b`, and of several such the one of least norm. Raises if `a`
---lacks full rank, unless `rcond` is given: then singular values up to `rcond` times the largest
---count as zero.
---@param a gpuport.Array
---@param b gpuport.Array
---@param options? {rcond?: number}
---@return gpuport.Array x
---@return any rank With `rcond`, how many singular values were kept.
function linalg.lstsq(a, b, options)
  check_operands("lstsq", a, b)
  local rcond = check.options(options, { "rcond" }).rcond
  if rcond ~= nil and not (type(rcond) == "number" and rcond >= 0 and rcond < 1) then
    check.expected(rcond, "rcond", "a number from 0 up to 1")
  end
  return require("gpuport.linalg.solvers").lstsq(a, b, rcond)
end

---The inverse of a square matrix, or of each in a batch. Raises if it is singular to the precision
---of its dtype. `gp.solve` is quicker and more accurate than multiplying by the inverse.
---@param a gpuport.Array
---@return gpuport.Array
function linalg.inv(a)
  return require("gpuport.linalg.solvers").inv(check_matrix("inv", a))
end

---The determinant of a square matrix as a number, or those of a batch as an array.
---@param a gpuport.Array
---@return any
function linalg.det(a)
  return require("gpuport.linalg.solvers").det(check_matrix("det", a))
end

---The sign of the determinant and the logarithm of its magnitude, which don't overflow as it may.
---@param a gpuport.Array
---@return any sign 1, -1 or 0, or a complex number of magnitude 1.
---@return any logarithm
function linalg.slogdet(a)
  return require("gpuport.linalg.solvers").slogdet(check_matrix("slogdet", a))
end

---The Cholesky factor: the lower triangular L with a = L L'. Raises unless the matrix, or each in a
---batch, is symmetric (or Hermitian) and positive definite.
---@param a gpuport.Array
---@return gpuport.Array
function linalg.cholesky(a)
  return require("gpuport.linalg.decompositions").cholesky(check_matrix("cholesky", a))
end

---The QR factors of a matrix, or of each in a batch: a = q r, where q has orthonormal columns and r
---is upper triangular.
---@param a gpuport.Array
---@param options? {full?: boolean} With `full`, q is square even for a tall matrix.
---@return gpuport.Array q
---@return gpuport.Array r
function linalg.qr(a, options)
  local is_full = flag(check.options(options, { "full" }), "full", false)
  return require("gpuport.linalg.decompositions").qr(check_matrix("qr", a), is_full)
end

---@class gpuport.EigenOptions
---@field vectors? boolean With false, only the values are found and returned, which is quicker.

---The eigenvalues of a symmetric or Hermitian matrix in rising order, and its orthonormal
---eigenvectors. It takes a batch too, and raises if a matrix isn't symmetric.
---@param a gpuport.Array
---@param options? gpuport.EigenOptions
---@return gpuport.Array values
---@return gpuport.Array vectors Its columns, so `vectors:slice({}, i)` belongs to `values[i]`.
function linalg.eigh(a, options)
  local has_vectors = flag(check.options(options, { "vectors" }), "vectors", true)
  return require("gpuport.linalg.decompositions").eigh(check_matrix("eigh", a), has_vectors)
end

---The eigenvalues and eigenvectors of any square matrix, or of each in a batch. Both are always
---complex, and in no particular order.
---@param a gpuport.Array
---@param options? gpuport.EigenOptions
---@return gpuport.Array values
---@return gpuport.Array vectors Its columns, each of length 1.
function linalg.eig(a, options)
  local has_vectors = flag(check.options(options, { "vectors" }), "vectors", true)
  return require("gpuport.linalg.decompositions").eig(check_matrix("eig", a), has_vectors)
end

---@class gpuport.SvdOptions: gpuport.EigenOptions
---@field full? boolean Whether u and vt are both square.

---The singular value decomposition of a matrix, or of each in a batch: a is the product of
---`u * values` and `vt`. The values fall, and are as many as the shorter side.
---@param a gpuport.Array
---@param options? gpuport.SvdOptions
---@return gpuport.Array u
---@return gpuport.Array values
---@return gpuport.Array vt
function linalg.svd(a, options)
  options = check.options(options, { "vectors", "full" })
  local amount = flag(options, "full", false) and "all" or "thin"
  amount = flag(options, "vectors", true) and amount or "none"
  return require("gpuport.linalg.decompositions").svd(check_matrix("svd", a), amount)
end

---@class gpuport.LinalgLibraries
---@field blas? string The library that `matmul` calls. Without one, it runs a portable kernel.
---@field lapack? string The library that `solve`, `eigh` and the others call.
---@field missing string[] Why there is none, and what to install.

---Opens a device's libraries of dense linear algebra, and names them.
---@param device? gpuport.Device|string By default the current one.
---@return gpuport.LinalgLibraries
function linalg.linalg_libraries(device)
  device = devices.device(device)
  local libraries = { missing = {} }
  for _, kind in ipairs { "blas", "lapack" } do
    local name, reason = core.linalg_library(device, kind == "lapack")
    libraries[kind] = name
    if reason ~= libraries.missing[1] then
      libraries.missing[#libraries.missing + 1] = reason
    end
  end
  return libraries
end

---@class gpuport.Sparse
local Sparse = core.classes.Sparse.methods

---@class gpuport.SparseOptions
---@field shape integer[] The numbers of rows and columns.
---@field rows integer[]|gpuport.Array Each entry's row, from 1.
---@field cols integer[]|gpuport.Array Each entry's column, from 1.
---@field values number[]|gpuport.Array Each entry's value.
---@field device? gpuport.Device|string By default the current one.
---@field dtype? "f32"|"f64" By default "f64".

---@param list any
---@param what string
---@param dtype string
---@return gpuport.Array
local function entry_list(list, what, dtype)
  if type(list) == "table" then
    return core.from_table(devices.device "cpu", dtype, list)
  elseif not check.is(list, "Array") then
    check.expected(list, what, "a list or an array")
  end
  return list
end

---A sparse matrix from entries in any order. Entries in the same place add up.
---@param options gpuport.SparseOptions
---@return gpuport.Sparse
function linalg.sparse(options)
  options = check.options(options, { "shape", "rows", "cols", "values", "device", "dtype" })
  return core.sparse(
    devices.device(options.device),
    options.dtype or "f64",
    options.shape,
    entry_list(options.rows, "rows", "i64"),
    entry_list(options.cols, "cols", "i64"),
    entry_list(options.values, "values", "f64")
  )
end

---A copy of the matrix on a device.
---@param device gpuport.Device|string
---@return gpuport.Sparse
function Sparse:to(device)
  local copy = core.sparse_to(self, devices.device(device))
  local known = require("gpuport.linalg.fixed_rows").known
  known[copy] = known[self]
  return copy
end

---The matrix as a dense array.
---@return gpuport.Array
function Sparse:dense()
  local dense = core.sparse_dense(self)
  require("gpuport.linalg.fixed_rows").guard_export(self, dense)
  return dense
end

---Writes the matrix in Matrix Market's coordinate format.
---@param path string
function Sparse:save(path)
  local copy <close> = require("gpuport.linalg.fixed_rows").for_file(self)
  core.sparse_save(copy or self, path)
end

---The LU factors of a square matrix, to solve with many times. Raises if it is singular, or if they
---wouldn't fit in the host's memory.
---@return gpuport.SparseFactors
function Sparse:factor()
  if not check.is(self, "Sparse") then
    check.expected(self, "the method's object", "a sparse matrix")
  end
  return require("gpuport.linalg.direct").factor(self)
end

function core.classes.Sparse.meta.__tostring(matrix)
  if matrix.freed then
    return "Sparse (freed)"
  end
  local shape = matrix.shape
  return ("Sparse {%d, %d} with %d entries of %s on %s"):format(
    shape[1],
    shape[2],
    matrix.nonzeros,
    matrix.dtype,
    matrix.device.label
  )
end

return linalg
