-- Dense and sparse matrices, beside NumPy and SciPy. See bench/wide.lua.

local inputs = {
  -- The work on a matrix grows faster than its elements, so a large one has a sixteenth of them.
  side = "n <= 1024 and 32 or math.sqrt(n) // 4 | 0",
  a = "(gp.random({side, side}, {seed = 1}) + gp.eye(side) * side ^ 0.5):astype(dtype)",
  definite = "gp.matmul(a, a:transpose())",
  b = "gp.random(side, {seed = 2}):astype(dtype)",
  square = "gp.random(n, {seed = 3, dtype = dtype}):reshape{math.sqrt(n), -1}",
  row = "square[1]:clone()",
  points = "gp.random({n // 3, 3}, {seed = 4, dtype = dtype})",
  turn = "gp.random({3, 3}, {seed = 5, dtype = dtype})",
  design = "gp.random({n // 16, 16}, {seed = 6, dtype = dtype})",
  measured = "design:sum{axis = 2}",
  count = "math.min(n // 9, 50000)",
  threes = "gp.random({count, 3, 3}, {seed = 7, dtype = dtype}) + 3 * gp.eye(3, o)",
  definite_threes = "gp.matmul(threes, threes:transpose{1, 3, 2})",
  vectors = "threes:slice({}, {}, {1, 1}):clone()",
  eights = "gp.random({n // 256, 8, 8}, {seed = 8, dtype = dtype}) + 8 * gp.eye(8, o)",
  order = "n // 8",
  i = { "gp.randint(n, 1, order, {seed = 9})", "np.random.randint(0, order, n, np.int32)" },
  j = { "gp.randint(n, 1, order, {seed = 10})", "np.random.randint(0, order, n, np.int32)" },
  entries = "square:flatten()",
  x = "entries:slice{1, order}:clone()",
  S = {
    "gp.sparse{shape = {order, order}, rows = i, cols = j, values = entries, dtype = dtype}",
    "csr_array((entries, (i, j)), (order, order))",
  },
}

local F, FC, ONE = "f64 f32", "f64 f32 c128", "f64"

local cases = {
  { "matmul", FC, "gp.matmul(a, a)", "a @ a" },
  { "matrix times vector", F, "gp.matmul(square, row)", "square @ row" },
  { "vector times matrix", F, "gp.matmul(row, square)", "row @ square" },
  { "tall matmul", F, "gp.matmul(points, turn)", "points @ turn" },
  { "Gram matrix", ONE, "gp.matmul(points:transpose(), points)", "points.T @ points" },
  { "solve", FC, "gp.solve(a, b)", "la.solve(a, b)" },
  { "lstsq", ONE, "gp.lstsq(design, measured)", "la.lstsq(design, measured)" },
  { "inv", F, "gp.inv(a)", "la.inv(a)" },
  { "slogdet", ONE, "gp.slogdet(a)", "la.slogdet(a)" },
  { "cholesky", F, "gp.cholesky(definite)", "la.cholesky(definite)" },
  { "qr", ONE, "gp.qr(a)", "la.qr(a)" },
  { "eigh", FC, "gp.eigh(definite)", "la.eigh(definite)" },
  { "eig", ONE, "gp.eig(a)", "la.eig(a)" },
  { "svd", ONE, "gp.svd(a)", "la.svd(a)" },

  { "3 x 3 matmul", F, "gp.matmul(threes, threes)", "threes @ threes" },
  { "3 x 3 solve", F, "gp.solve(threes, vectors)", "la.solve(threes, vectors)" },
  { "3 x 3 inv", F, "gp.inv(threes)", "la.inv(threes)" },
  { "3 x 3 det", F, "gp.det(threes)", "la.det(threes)" },
  { "3 x 3 cholesky", ONE, "gp.cholesky(definite_threes)", "la.cholesky(definite_threes)" },
  { "3 x 3 eigh", ONE, "gp.eigh(definite_threes)", "la.eigh(definite_threes)" },
  { "3 x 3 svd", ONE, "gp.svd(threes)", "la.svd(threes)" },
  { "8 x 8 matmul", F, "gp.matmul(eights, eights)", "eights @ eights" },
  { "8 x 8 inv", ONE, "gp.inv(eights)", "la.inv(eights)" },

  {
    "sparse build",
    ONE,
    "gp.sparse{shape = {order, order}, rows = i, cols = j, values = entries}",
    "csr_array((entries, (i, j)), (order, order))",
  },
  { "sparse product", F, "S(x)", "S @ x" },
  { "sparse transpose", ONE, "S:transpose()", "S.T.tocsr()" },
}

return {
  imports = "import numpy as np, numpy.linalg as la; from scipy.sparse import csr_array",
  inputs = inputs,
  cases = cases,
}
