-- Small, valid values for the monkey: by annotated type, and by name where a type says too little.
-- Fields, points and vectors all have sizes that fit each other, so that most calls get past the
-- checks of their arguments.

local gp = require "gpuport"

local samples = {}

local function pick(list)
  return list[math.random(#list)]
end
samples.pick = pick

local function one_of(...)
  local list = { ... }
  return function()
    return pick(list)
  end
end

local function list_of(...)
  local list = { ... }
  return function()
    return { table.unpack(list) }
  end
end

local function unit_box()
  return { min = { -1, -1, -1 }, max = { 1, 1, 1 }, cells = { 2, 2, 2 } }
end

local function array()
  local shape = pick { 9, 9, 9, 9, { 3, 3 }, { 3, 3 }, { 9, 2 }, 3, { 2, 2, 2 }, 0 }
  local dtype = pick {
    "f64",
    "f64",
    "f64",
    "f64",
    "f64",
    "f64",
    "f64",
    "f32",
    "i32",
    "i64",
    "u8",
    "c64",
    "c128",
  }
  local made = gp.ones(shape, { dtype = dtype }):cumsum { axis = 1 }
  return math.random(6) == 1 and made:transpose() or made
end

local function vector()
  return gp.linspace(1, 2, 9)
end

-- Each gets a function that gives a value of another type.
samples.of_type = {
  Array = array,
  Box = unit_box,
  Complex = function()
    return gp.complex(1, 0.5)
  end,
  Tensor = function()
    return pick { gp.vector { 1, 2, 3 }, gp.matrix { { 1, 2 }, { 3, 4 } } }
  end,
  GridPoints = function()
    return pick { { 1, 1.5 }, gp.ones { 9, 2 }, vector() }
  end,
  Device = function()
    return gp.device()
  end,
  Stream = function()
    return gp.device():stream(math.random(2))
  end,
  Event = function(get)
    return get("Stream"):record()
  end,
  Formula = function()
    return gp.fuse(function(x, y)
      return x * y + 1
    end)
  end,
  Kernel = function()
    return gp.kernel "GP_KERNEL nothing(const double *x) { (void)x; }"
  end,
  Capture = function()
    local x = vector()
    return (gp.device():capture(x.scale, x, 2))
  end,
  Stencil = function()
    return gp.stencil(pick {
      { -1, 3, -1 },
      function(u)
        return gp.max(u(1), u(-1))
      end,
    })
  end,
  StencilOperator = function()
    return gp.stencil({ -1, 3, -1 }):operator(vector())
  end,
  Sparse = function()
    local all = { 1, 2, 3, 4, 5, 6, 7, 8, 9 }
    return gp.sparse { shape = { 9, 9 }, rows = all, cols = all, values = all }
  end,
  SparseFactors = function(get)
    return get("Sparse"):factor()
  end,
  Mesh = function()
    return gp.fem.box { cells = { 2, 2 } }
  end,
  Space = function(get)
    return gp.fem.space(get "Mesh", { order = 1, dirichlet = "xmin" })
  end,
  Operator = function(get)
    return gp.fem.laplace(get "Space")
  end,
  Multigrid = function(get)
    return get("Operator"):multigrid()
  end,
  Form = function(get)
    return gp.fem.form(get "Space", function(q)
      return q.u ^ 3 - 1, q.grad_u
    end)
  end,
  SystemOperator = function(get)
    local V = get "Space"
    local F = gp.fem.form({ a = V, b = V }, function(q)
      return { a = { q.b, q.grad_a }, b = { q.a, q.grad_b } }
    end)
    return F:linearize { a = V:zeros(), b = V:zeros() }
  end,
  Result = function(get)
    local problem = { mesh = get "Mesh", elasticity = { lambda = 1, mu = 1 }, dirichlet = "xmin" }
    return select(3, gp.fem.solve(problem)).stress
  end,
  Probe = function(get)
    return get("Space"):probe { { 0.2, 0.3 } }
  end,
  Series = function(get)
    return get("Space"):series "series.pvd"
  end,
  LinearMap = function(get)
    return get(pick { "Operator", "Sparse", "StencilOperator", "function" })
  end,
  Grid = function()
    local rule = pick { "clenshaw-curtis", "localp", "leja" }
    local grid = gp.surrogate.grid { rule = rule, dims = 2, depth = 1 }
    grid:fit(function(x)
      return x[1]
    end)
    return grid
  end,
  Parameter = function()
    return gp.geometry.parameter("xmin", 0.5)
  end,
  Solid = function(get)
    return pick { gp.geometry.sphere(get "Parameter"), gp.geometry.circle(0.7), get "Surface" }
  end,
  Surface = function()
    local corners = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }
    return gp.geometry.mesh(corners, { { 1, 3, 2 }, { 1, 2, 4 }, { 2, 3, 4 }, { 1, 4, 3 } })
  end,
  Corners = function()
    return { { 0, 0 }, { 1, 0 }, { 0, 1 } }
  end,
  SolidTape = function(get)
    return get("Solid"):compile()
  end,
  Fractions = function()
    return gp.geometry.circle(0.7):fractions { min = { 0, 0 }, max = { 1, 1 }, cells = { 2, 2 } }
  end,
  string = one_of("xmin", "all"),
  integer = one_of(1, 1, 2, 2, 3),
  number = one_of(0.25, 0.5, 1, 2),
  boolean = one_of(true, false),
  table = list_of(1, 2, 3),
}

local extensions = {}
for extension in ("npy npz csv mtx png svg vti vtu pvd stl ply obj vm tsg"):gmatch "%S+" do
  table.insert(extensions, extension)
end

samples.of_name = {
  path = function()
    return "file." .. pick(extensions)
  end,
  device = one_of("cpu", "debug:0"),
  list = one_of("cpu", "debug:0"),
  rule = one_of("clenshaw-curtis", "localp", "gauss-legendre", "leja", "fourier"),
  type = one_of("level", "iptotal", "tensor", 1, 2, 3, 4),
  bytes = one_of(("\0"):rep(72)),
  points = function()
    return pick { { { 0.1, 0.2 } }, { { 0.1, 0.2, 0.3 } }, gp.zeros { 9, 2 }, gp.zeros { 9, 3 } }
  end,
  u = vector,
  out = vector,
}

-- Optional fields whose defaults make a call slow, or without which it fails.
samples.always_given = { size = true, pixels = true, dims = true, rule = true }

return samples
