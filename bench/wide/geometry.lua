-- Shapes and triangle meshes, beside NumPy, JAX, scikit-image and trimesh. See bench/wide.lua.

local inputs = {
  side = "n <= 4096 and 24 or 128",
  box = { "{min = {-4, -4, -4}, max = {4, 4, 4}, cells = {side, side, side}}", "None" },
  axis = "gp.linspace(-4 + 4 / side, 4 - 4 / side, side):astype(dtype)",
  x = "axis:reshape{-1, 1, 1}",
  y = "axis:reshape{1, -1, 1}",
  z = "axis:reshape{1, 1, -1}",
  points = "(gp.random({n // 4, 3}, {seed = 1}) * 4 - 2):astype(dtype)",
  gyroid = {
    [[gp.geometry.shape(function(x, y, z)
      return gp.sin(x) * gp.cos(y) + gp.sin(y) * gp.cos(z) + gp.sin(z) * gp.cos(x)
    end):compile(o)]],
    "lambda np, x, y, z: np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)",
  },
  cube = {
    "gp.geometry.box{2, 2, 2}",
    "lambda np, q: np.linalg.norm(np.maximum(q, 0), axis=1) + np.minimum(q.max(axis=1), 0)",
  },
  csg = {
    "(cube - gp.geometry.sphere(1.2)):compile(o)",
    "lambda np, p: np.maximum(cube(np, abs(p) - 1), 1.2 - np.linalg.norm(p, axis=1))",
  },
  surface = { "gyroid:surface(box)", "None" },
  vertices = "(surface:arrays()):astype 'f64'",
  faces = "({surface:arrays()})[2] - 1",
  triangles = { "surface", "trimesh.Trimesh(vertices, faces, process=False)" },
  solid = { "gp.geometry.mesh(surface:arrays()):compile(o)", "None" },
  picture = { "scratch_file '.png'", "None" },
}

local F, ONE = "f64 f32", "f64"

-- stylua: ignore
local cases = {
  { "csg at points", F, "csg(points)", "csg(np, points)" },
  { "gyroid sample", F, "gyroid:sample(box)", "gyroid(np, x, y, z)" },
  { "gyroid inside", F, "gyroid:inside(box)", "gyroid(np, x, y, z) < 0" },
  { "gyroid volume", F, "gyroid:volume(box)", "np.count_nonzero(gyroid(np, x, y, z) < 0)" },
  { "gyroid surface", ONE, "gyroid:surface(box)", "marching_cubes(gyroid(np, x, y, z), 0)" },
  { "gyroid fractions", ONE, "gyroid:fractions(box)" },
  { "mesh from arrays", ONE, "gp.geometry.mesh(vertices, faces + 1).is_closed",
    "trimesh.Trimesh(vertices, faces).is_watertight" },
  { "render csg", ONE, "csg:render(picture, {size = 256})" },
  { "render a mesh", ONE, "solid:render(picture, {size = 256})" },
}

for _, format in ipairs { "stl", "ply", "obj" } do
  inputs[format] =
    { ("scratch_file '.%s'"):format(format), ("os.path.join(folder.name, 'a.%s')"):format(format) }
  inputs["saved_" .. format] = {
    ("(triangles:save(%s) or true) and %s"):format(format, format),
    ("triangles.export(%s) and %s"):format(format, format),
  }
  for name, statements in pairs {
    save = { "triangles:save(%s)", "triangles.export(%s)" },
    load = { "gp.geometry.load(saved_%s)", "trimesh.load_mesh(saved_%s)" },
  } do
    table.insert(
      cases,
      { name .. " ." .. format, ONE, statements[1]:format(format), statements[2]:format(format) }
    )
  end
end

return {
  imports = "import os, tempfile, numpy as np, trimesh; "
    .. "from skimage.measure import marching_cubes; folder = tempfile.TemporaryDirectory()",
  inputs = inputs,
  cases = cases,
}
