-- Answers the names that people know from NumPy with what to write. Other unknown names stay nil.

local check = require "gpuport.check"

local guesses = {}

-- stylua: ignore
local functions = {
  concatenate = "gp.concat {a, b}", vstack = "gp.concat {a, b}", append = "gp.concat {a, b}",
  hstack = "gp.concat({a, b}, {axis = -1})", column_stack = "gp.stack({a, b}, {axis = 2})",
  pi = "math.pi", e = "math.exp(1)", inf = "math.huge", nan = "0 / 0",
  asarray = "gp.array(values)", asnumpy = "x:totable()", copy = "x:clone()", ravel = "x:flatten()",
  full_like = "gp.empty_like(x):fill(value)", rand = "gp.random(shape)", randn = "gp.normal(shape)",
  clip = "gp.clamp(x, low, high)", minimum = "gp.min(a, b)", maximum = "gp.max(a, b)",
  power = "x ^ y", square = "x ^ 2", mod = "x % y", absolute = "gp.abs(x)",
  arcsin = "gp.asin(x)", arccos = "gp.acos(x)", arctan = "gp.atan(x)", arctan2 = "gp.atan(y, x)",
  equal = "gp.eq(a, b)", less = "gp.lt(a, b)", greater = "gp.gt(a, b)",
  logical_and = "a & b", logical_or = "a | b", logical_not = "~mask",
  take = "x:gather(indices)", percentile = "x:quantile(fraction)", count_nonzero = "x:count()",
  eigvals = "gp.eig(a, {vectors = false})", eigvalsh = "gp.eigh(a, {vectors = false})",
  svdvals = "gp.svd(a, {vectors = false})", inverse = "gp.inv(a)", chol = "gp.cholesky(a)",
  pinv = "gp.lstsq(a, gp.eye(#a), {rcond = 1e-12})", linalg = "gp.solve, gp.eigh, gp.svd and so on",
  loadtxt = "gp.load(path)", genfromtxt = "gp.load(path)", imread = "gp.load(path)",
  savetxt = 'x:save "x.csv"', savez = 'gp.save("state.npz", {u = u})',
  imshow = 'x:save("x.png", {axes = true})', semilogy = 'gp.plot(path, {y = y, log = "y"})',
  loglog = 'gp.plot(path, {x = x, y = y, log = "xy"})',
  float32 = '"f32"', float64 = '"f64"', int32 = '"i32"', int64 = '"i64"',
}

-- stylua: ignore
local methods = {
  copy = "x:clone()", ravel = "x:flatten()", tolist = "x:totable()", item = "x:get(i, j)",
  T = "x:transpose()", ndim = "#x.shape", take = "x:gather(indices)",
  clip = "gp.clamp(x, low, high)", matmul = "gp.matmul(a, b)", percentile = "x:quantile(fraction)",
}

for name in ("abs sqrt exp log sin cos tan tanh round floor ceil sign fft det inv"):gmatch "%S+" do
  methods[name] = ("gp.%s(x)"):format(name)
end

---Raises for a guess at a name in gp.
---@param name any
---@param array_methods table<string, function>
function guesses.in_module(name, array_methods)
  local advice = functions[name] or array_methods[name] and ("x:%s(...)"):format(name)
  if advice then
    check.fail("there is no gp.%s; write %s", name, advice)
  end
end

---Raises for a guess at a method or a field of an array.
---@param name any
function guesses.in_array(name)
  if methods[name] then
    check.fail("an array has no %s; write %s", name, methods[name])
  end
end

return guesses
