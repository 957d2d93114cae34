-- The C interface, beside NumPy's calls into an array that exists. See bench/wide.lua.

local inputs = {
  x = "gp.random(n, {seed = 1, dtype = dtype})",
  y = "gp.random(n, {seed = 2, dtype = dtype})",
  out = "x:clone()",
  given = { "{host.get_array(x), host.get_array(y)}", "None" },
  results = { "{host.get_array(out)}", "None" },
  sum = { "host.get_kernel(function(a, b) return a + b end, given)", "None" },
  wave = { "host.get_kernel(function(a, b) return a * gp.sin(b) end, given)", "None" },
  periodic = { "{boundary = 'periodic'}", "None" },
  slope = {
    "host.get_kernel(gp.stencil(function(u, v) return u(1) - v(0) end, periodic), given)",
    "None",
  },
}

local F = "f64 f32"

local cases = {
  { "add", F, "host.evaluate_here(sum, given, results)", "np.add(x, y, out=out)" },
  {
    "formula",
    F,
    "host.evaluate_here(wave, given, results)",
    "np.multiply(x, np.sin(y, out=out), out=out)",
  },
  {
    "stencil",
    F,
    "host.evaluate_here(slope, given, results)",
    "np.subtract(x[1:], y[:-1], out=out[:-1]); out[-1] = x[0] - y[-1]",
  },
}

return { imports = "import numpy as np", inputs = inputs, cases = cases }
