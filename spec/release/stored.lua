-- The objects behind the files in 0.1.0/. That release wrote those, with `write`, and on two ranks
-- `write_pieces`. So this uses only its calls.

local gp = require "gpuport"
local fem, geo = gp.fem, gp.geometry

local stored = {}

stored.dtypes = { "f32", "f64", "i32", "i64", "u8" }
stored.rows = { { 0, 1, 2 }, { 3, 4, 255 } }
stored.points = { { 0.1, 0.2, 0.3 }, { 0.9, -0.4, 0 }, { 0.3, 0.9, -0.8 } }

function stored.sparse()
  return gp.sparse { shape = { 2, 3 }, rows = { 1, 2 }, cols = { 3, 1 }, values = { 1 / 3, -1e-9 } }
end

function stored.shape()
  return geo.sphere(0.7) - geo.sphere(0.4):translate { 0.5, 0, 0 }
end

function stored.surface()
  local corners = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 2, 0 }, { 0, 0, 3 } }
  return geo.mesh(corners, { { 1, 3, 2 }, { 1, 2, 4 }, { 2, 3, 4 }, { 1, 4, 3 } })
end

function stored.model(x)
  return { math.exp(x[1]) * math.cos(x[2]), x[1] * x[2] }
end

-- A local grid still needs the values of its last refinement.
function stored.grid(family)
  local grid =
    gp.surrogate.grid { family = family, outputs = 2, depth = 2, domain = { { 0, 1 }, { -2, 2 } } }
  grid:fit(stored.model)
  if family == "localp" then
    grid:refine { tolerance = 1e-2 }
  end
  return grid
end

function stored.mesh(dim)
  local mesh = fem.box { cells = dim == 2 and { 2, 2 } or { 2, 1, 1 } }
  mesh = mesh:tag("copper", {
    cells = function(x)
      return x < 0.5
    end,
  })
  return dim == 2 and mesh:refine { cells = { 1 } } or mesh -- With hanging nodes.
end

function stored.fields(V)
  return { u = gp.sin(3 * V:points():sum { axis = 2 }), v = V:points() ^ 2 }
end

function stored.write(folder)
  for _, dtype in ipairs(stored.dtypes) do
    gp.array(stored.rows, { dtype = dtype }):save(folder .. dtype .. ".npy")
  end
  gp.gt(gp.array(stored.rows), 2):save(folder .. "mask.npy")
  gp.array(stored.rows):save(folder .. "matrix.png")
  stored.sparse():save(folder .. "sparse.mtx")
  stored.shape():save(folder .. "shape.vm")
  for _, name in ipairs { "binary.stl", "text.stl", "binary.ply", "text.ply", "surface.obj" } do
    stored.surface():save(folder .. name, name:find "^text" and { text = true } or nil)
  end
  for _, family in ipairs { "global", "sequence", "localp", "fourier" } do
    stored.grid(family):save(folder .. family .. ".tsg")
  end
  stored.grid("localp"):save(folder .. "localp.txt", { format = "ascii" })
  for dim = 2, 3 do
    local V = fem.space(stored.mesh(dim), { order = 2 })
    local fields = stored.fields(V)
    fields.by_cell = gp.arange(V.mesh.cells)
    V:save(("%slinear%d.vtu"):format(folder, dim), fields)
    V:save(("%shigh%d.vtu"):format(folder, dim), fields, { high_order = true })
  end
  local V = fem.space(stored.mesh(3), { order = 1 })
  V:series(folder .. "series.pvd"):save(0.5, stored.fields(V))
end

function stored.write_pieces(folder)
  local V = fem.space(require("gpuport.mpi").distribute(stored.mesh(3)), { order = 2 })
  V:save(folder .. "pieces.pvtu", { v = V:points() ^ 2 })
end

return stored
