-- A sample of every family's operations, which operations_spec.lua runs on streams, after
-- gp.finalize(), and with every allocation failing in turn. Each gets the current device, makes all
-- that it needs, and gives a number or text that depends on all of its work. Keep them tiny: each
-- runs hundreds of times.

local gp = require "gpuport"

local operations = {}

function operations.vectors()
  local x, y = gp.array { 1, 2, 3 }, gp.ones(3)
  return y:axpy(2, x):dot(x) + y:norm()
end

function operations.formulas()
  local f = gp.fuse(function(x, n)
    return gp.sin(x) * n, n // gp.astype(x, "i32")
  end)
  local x = gp.array { { 1, 2 }, { 3, 4 } }
  f:into({ x, gp.zeros { 2, 2 } }, x:transpose(), 7)
  return x:max({ axis = 1 }):sum() + f:gradient({ by = 1 })(1, 2) + f:bounds(1, 2) + #f:listing()
end

function operations.complex_numbers()
  local z = gp.complex(gp.array { 1, 2, 3 }, 1)
  return tostring((z / z:gather { 3, 2, 1 }):prod() + z:sum())
end

function operations.noise()
  gp.seed(1)
  local f = gp.fuse(function(x)
    return x * gp.noise.normal()
  end)
  return f:sum(f(gp.ones(3)))
end

function operations.grids()
  local grid = gp.zeros({ 2, 3 }):transpose():deposit({ { 1.5, 2 } }, 4)
  local line = gp.zeros(2):deposit(gp.linspace(0, 1, 5), 1, { boundary = "periodic" })
  return grid:interpolate({ 2, 1.25 }):get() + line[1]
end

function operations.forms()
  local mesh = gp.fem.box { cells = { 1, 1 }, simplices = true }
  local V, Q = gp.fem.space(mesh, { order = 2, dirichlet = "xmin" }), gp.fem.space(mesh)
  local F = gp.fem.form({ u = V, p = Q }, function(q)
    return { u = { q.p, q.u * q.grad_u }, p = { q.p } }
  end)
  local fields = { u = V:interpolate(1), p = Q:interpolate(2) }
  local J = F:linearize(fields)
  return J:assemble()(J(J:pack(F:residual(fields)))):dot(J:diagonal())
end

function operations.views()
  local x = gp.array { { 1, 2, 3 }, { 4, 5, 6 } }
  return tostring(x:transpose():clone():slice({ 2, 3 }, {}))
end

function operations.streams(device)
  local x, y = gp.ones(5), gp.zeros(5)
  local start = device:stream(1):record()
  device:stream(1):run(y.axpy, y, 2, x)
  device:stream(2):wait(start)
  device:stream(2):run(x.axpy, x, 3, y)
  assert(device:stream(2):record():since(start) >= 0)
  return x:sum()
end

function operations.copies(device)
  local pinned = gp.full(4, 2, { memory = "pinned" })
  local managed = pinned:to(device, { memory = "managed" }):advise "read_mostly"
  return managed:to("debug:1"):to("cpu"):sum()
end

function operations.sparse()
  local S = gp.sparse { shape = { 2, 2 }, rows = { 1, 2 }, cols = { 2, 1 }, values = { 3, 4 } }
  return S:transpose()(gp.ones(2)):dot(gp.array { 1, 2 }) + S:diagonal():sum()
end

function operations.sparse_solves()
  local S = gp.sparse { shape = { 2, 2 }, rows = { 1, 2 }, cols = { 2, 1 }, values = { 3, 4 } }
  return gp.solve(S, gp.ones(2))[1] + gp.gmres(S, gp.ones(2))[2]
end

function operations.small_matrices()
  local a = gp.array { { { 2, 1 }, { 1, 3 } }, { { 4, 1 }, { 1, 3 } } }
  return gp.matmul(gp.inv(a), gp.cholesky(a)):sum() + gp.det(a):sum() + gp.eigh(a):sum()
end

function operations.decompositions()
  local a = gp.array { { 2, 1 }, { 1, 3 }, { 0, 1 } }
  return gp.svd(a):sum() + gp.qr(a):sum() + gp.eig(a:slice { 1, 2 }):real():sum()
end

function operations.matmul()
  local a = gp.array { { 1, 2 }, { 3, 4 } }
  return gp.matmul(a, a:transpose(), { portable = true }):sum()
end

function operations.surrogates()
  local sum = 0
  for _, rule in ipairs { "clenshaw-curtis", "gauss-legendre", "localp" } do
    local grid = gp.surrogate.grid { rule = rule, dims = 1, depth = 1 }
    grid:fit(grid:points())
    sum = sum + grid({ 0.5 }):sum() + grid:variance():sum() + grid:weights():sum()
    sum = sum + (rule == "localp" and grid:refine { tolerance = 0, criterion = "stable" } or 0)
  end
  return sum
end

function operations.profile()
  local sum
  gp.profile(function()
    sum = gp.ones(3):sum()
  end, { quiet = true })
  return sum
end

function operations.statistics()
  local x = gp.random({ 3, 5 }, { seed = 1 })
  local sorted = gp.concat({ x, x:cumsum { axis = 2 } }):sorted { axis = 2 }
  return tostring(sorted:gather(gp.array({ 2, 1 }, { dtype = "i64" }))) .. x:median()
end

function operations.lookups()
  local x = gp.arange(1, 5)
  local values = gp.interp(x:pad(1, { mode = "reflect" }):roll(2), x, x * x)
  return x:searchsorted(values):unique():sum() + values:select(gp.gt(values, 4)):diff():max()
end

-- A path with that ending, whose file goes when the second result is closed.
local function scratch(ending)
  local stem = os.tmpname()
  local function remove()
    os.remove(stem)
    os.remove(stem .. ending)
  end
  return stem .. ending, setmetatable({}, { __close = remove })
end

for _, ending in ipairs { ".npy", ".csv", ".mtx", ".png" } do
  operations["files of " .. ending .. (ending == ".png" and " #png" or "")] = function()
    local path, _ <close> = scratch(ending)
    gp.array({ { 1, 2 }, { 3, 4 } }):save(path)
    return gp.load(path):sum()
  end
end

operations["archives #zip"] = function()
  local path, _ <close> = scratch ".npz"
  gp.save(path, { u = gp.linspace(0, 1, 5), step = 3 })
  return gp.load(path).u:sum()
end

operations["plots #png"] = function()
  local path, _ <close> = scratch ".png"
  gp.animate(path, { { 1, 2 } }, { style = "both", size = 120, font = 4 })
  return gp.load(path):sum()
end

function operations.sparse_files()
  local path, _ <close> = scratch ".mtx"
  gp.save(path, gp.sparse { shape = { 2, 2 }, rows = { 2 }, cols = { 1 }, values = { 3 } })
  return gp.load(path)(gp.ones(2)):sum()
end

function operations.stencils()
  local blur = gp.stencil({ 1, 2, 1 }, { boundary = "mirror" })
  local limit = gp.stencil(function(u, most)
    return gp.min(u(1), most)
  end)
  local u, out = blur(gp.array { 1, 2, 3 }), gp.zeros(2)
  limit:iterate(2, blur:into(u, u), 35, { record = { at = { 1 }, out = out } })
  return u:sum() + out:sum()
end

function operations.stencils_in_stages()
  local staged = gp.stencil(function(u)
    local flux = gp.exp(u * u(1))
    return flux - flux(-1)
  end, { boundary = 0 })
  return staged(gp.array { 0.5, 1, 0.25 })[2]
end

function operations.geometry()
  local geo = gp.geometry
  local radius, balls = geo.parameter("radius", 0.3), {}
  for i = 1, 32 do
    balls[i] = geo.sphere(0.2):translate { i / 32, 0, 0 }
  end
  local shape = geo.load "spec/geometry/files/pyramid.obj" - geo.union(balls) - geo.sphere(radius)
  local tape = shape:compile():set { radius = 0.4 }
  local box = { min = { 0, 0, 0 }, max = { 1, 1, 1 }, cells = { 1, 1, 2 } }
  return tape:surface(box).area + tape:gradient({ { 1, 1, 1 } }):sum()
end

function operations.fractions()
  local box = { min = { 0, 0 }, max = { 1, 1 }, cells = { 1, 2 } }
  return gp.geometry.circle(0.7):compile():fractions(box).volume:sum()
end

function operations.cut_cells()
  local mesh = gp.fem.immerse(gp.geometry.circle(1), { cells = 2 })
  mesh = mesh:tag("top", {
    faces = function(_, y)
      return y > 0.3
    end,
  })
  local V = gp.fem.space(mesh)
  local u = V:interpolate(gp.abs)
  return gp.fem.laplace(V)(u):sum() + V:source(gp.abs, { boundary = "top" }):sum()
end

function operations.forms_on_cut_cells()
  local V =
    gp.fem.space(gp.fem.immerse(gp.geometry.circle(1), { cells = 2, refine = 0 }), { order = 1 })
  local u = V:zeros():fill(1)
  local form = gp.fem.form(V, function(q)
    return gp.abs(q.w), q.grad_u
  end, { inputs = { w = { space = V, field = u } } })
  return form:residual(u):sum()
end

function operations.meshes()
  local fem = require "gpuport.mesh"
  local mesh = fem.load("spec/mesh/files/block.inp"):refine { cells = { 1 } }
  local voxels = fem.voxels(gp.ones({ 2, 2 }, { dtype = "u8" }), nil, { keep = "largest" })
  return tostring(mesh:tag("first", { cells = { 1 } }):coarsen()) .. tostring(voxels)
end

function operations.simplices()
  local box = gp.fem.box { cells = { 1, 1 }, simplices = true }
  local V = gp.fem.space(box:refine():refine { cells = { 1 } })
  return box:volume() + V:probe({ { 0.3, 0.6 } }):gradient(V:points()):sum()
end

function operations.edges_and_points()
  local mesh = gp.fem.box { cells = { 1, 1, 1 } }:tag("edge", {
    edges = function(x, y)
      return x + y == 0
    end,
  })
  local V = gp.fem.space(mesh:refine(1):coarsen() --[[@as any]], { dirichlet = "edge" })
  return V:_spread("edge"):sum()
end

function operations.restraints()
  local core, host = require "gpuport.core", gp.device "cpu"
  local V = gp.fem.space(gp.fem.box { cells = { 1, 1 } }, { device = host })
  local numbering, point = V:_layout().numbering, gp.zeros(3, { device = host })
  local sum = core.fem_label_pieces(numbering, "\0", host):sum()
  for _, task in ipairs { "normals", "samples", "projection" } do
    sum = sum + #core.fem_surface(numbering, host, { 1 }, task, point)
  end
  local mass = gp.fem.mass(V)
  local level = core.multigrid_assemble(require("gpuport.fem.terms").kernel(mass:_state()), 1)
  return sum + select(2, core.multigrid_restrain(level, mass:assemble()))
end

function operations.mesh_files()
  local cells = 0
  for name in ("frame.inp ring-nurbs.mesh strip-periodic.mesh mixed-o2.vtk"):gmatch "%S+" do
    cells = cells + require("gpuport.mesh").load("spec/mesh/files/" .. name).cells
  end
  return cells
end

function operations.finite_elements()
  local mesh = gp.fem.box({ cells = { 2, 1 } }):refine { cells = { 1 } }
  local V = gp.fem.space(mesh, { dirichlet = "xmin" })
  local A = gp.fem.laplace(V) + gp.fem.mass(V, { boundary = "ymax" })
  local u = gp.cg(A, V:source(1), { preconditioner = "jacobi", rtol = 0.5 })
  return V:probe { 0.3, 0.6 }(u)[1] + A:assemble().nonzeros
end

operations["restarts and pictures #png"] = function()
  local path = os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      for _, ending in ipairs { "", ".vtu", ".png" } do
        os.remove(path .. ending)
      end
    end,
  })
  local V = gp.fem.space(gp.fem.box { cells = { 1, 1 } })
  V:save(path .. ".vtu", V:points())
  return V:render(path .. ".png", { field = V:load(path .. ".vtu"), bar = false, size = 30 }).max
end

function operations.multigrid()
  local V = gp.fem.space(gp.fem.box { cells = { 2, 1 } }, { order = 2, dirichlet = "xmin" })
  return gp.cg(gp.fem.laplace(V), V:source(1), { rtol = 1e-3 }):sum()
end

function operations.multigrid_on_thin_cells()
  local mesh = gp.fem.box { cells = { 1, 2 }, max = { 1, 0.1 } }
  local V = gp.fem.space(mesh, { order = 2, components = 2, dirichlet = "xmin" })
  return gp.fem.laplace(V):multigrid()(V:source(1)):sum()
end

function operations.transforms()
  local x = gp.ones { 3, 32 }
  return gp.idct(gp.irfft(gp.rfft(gp.dct(x)))):sum()
end

function operations.elliptic_stencils()
  local conduction <close> = gp.stencil(function(u, k)
    return (k + k(1)) * (u - u(1)) + (k + k(-1)) * (u - u(-1))
  end, { boundary = "nearest" })
  local b, even, rough = gp.linspace(-1, 1, 5), gp.ones(5), gp.linspace(1, 9, 5)
  return gp.cg(conduction:operator(b, even), b)[1] + gp.cg(conduction:operator(b, rough), b)[1]
end

function operations.captures(device)
  local x = gp.ones(3)
  local recorded = device:capture(function()
    x[1] = 2
    x:axpy(2, x + 1)
  end)
  recorded:replay(2)
  return x:sum()
end

-- A GPU fuses only with generated code.
function operations.fused_captures(device)
  local is_host = device.backend == "cpu" or device.backend == "omp"
  local x, y = gp.ones(is_host and 1 << 16 or 300), gp.ones(is_host and 1 << 16 or 300)
  local recorded = device:capture(function()
    y:axpy(0.5, x)
    x:axpy(-0.25, y)
  end)
  local previous = gp.configure { generate = not is_host and "on" or nil }
  local ok, problem = pcall(recorded.replay, recorded, 8)
  gp.configure(previous)
  assert(ok, problem)
  return x[1]
end

return operations
