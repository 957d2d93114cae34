-- Transforms, grids of nodes and files, beside NumPy and SciPy. See bench/wide.lua.

local inputs = {
  x = "gp.random(n, {seed = 1}):astype(dtype)",
  square = "x:reshape{math.sqrt(n), -1}",
  nodes = "x:slice{1, 256}:clone()",
  density = "gp.zeros(256)",
  axis = "gp.arange(1.0, 256.0)",
  places = "gp.random(n, {seed = 2}) * 255 + 1",
  path = { "scratch_file '.npy'", "os.path.join(folder.name, 'x.npy')" },
  saved = { "(x:save(path) or true) and path", "np.save(path, x) or path" },
}

local F, ONE = "f64 f32", "f64"

local cases = {
  { "fft", "c128", "gp.fft(x)", "fft.fft(x)" },
  { "fft 2-D", "c128", "gp.fft(square)", "fft.fft2(square)" },
  { "ifft", "c128", "gp.ifft(x)", "fft.ifft(x)" },
  { "rfft", F, "gp.rfft(x)", "fft.rfft(x)" },
  { "rfft 2-D", F, "gp.rfft(square)", "fft.rfft2(square)" },
  { "dct 2-D", ONE, "gp.dct(square)", "fft.dctn(square)" },
  { "dst of rows", ONE, "gp.dst(square, {axis = 2})", "fft.dst(square)" },
  { "interpolate", ONE, "nodes:interpolate(places)", "np.interp(places, axis, nodes)" },
  {
    "deposit",
    ONE,
    "density:deposit(places, 1)",
    "i = places.astype(int); f = places - i; np.bincount(i - 1, 1 - f, 256) + np.bincount(i, f)",
  },
  { "save .npy", ONE, "x:save(path)", "np.save(path, x)" },
  { "load .npy", ONE, "gp.load(saved)", "np.load(saved)" },
}

return {
  imports = "import os, tempfile, numpy as np, scipy.fft as fft; "
    .. "folder = tempfile.TemporaryDirectory()",
  inputs = inputs,
  cases = cases,
}
