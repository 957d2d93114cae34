-- Problems on immersed meshes, against closed forms and other programs.

local gp = require "gpuport"
local support = require "spec.support"

local fem, geo = gp.fem, gp.geometry
local assert_close, assert_raises = support.assert_close, support.assert_raises

local function assert_within(share, expected, actual)
  assert(
    math.abs(actual / expected - 1) <= share,
    ("expected %.9g, got %.9g"):format(expected, actual)
  )
end

-- Its grid has no symmetry in common with a shape about the origin.
local function immerse(shape, cells)
  local min, max = { -1.03, -1.07, -1.01 }, { 1.09, 1.05, 1.11 }
  min[shape.dim + 1], max[shape.dim + 1] = nil, nil
  return fem.immerse(shape, { cells = cells, min = min, max = max })
end

local function disc(cells)
  return immerse(geo.circle(1), cells)
end

local function bowl(x, y, z)
  return 1 + x - x * x - 2 * y * y + y * z
end

local function neo_hooke(q)
  local F = gp.identity(#q.u) + q.grad_u
  return F:dot(F) / 2 - gp.log(F:det()) + 2 * gp.log(F:det()) ^ 2
end

support.on_each_device("immersed meshes", function()
  it("hold a quadratic exactly, with every kind of condition", function()
    local mesh = immerse(geo.rectangle({ 1.5, 1 }):rotate(0.4), 3):tag("left", {
      faces = function(_, _, _, nx)
        return nx < -0.9
      end,
    })
    mesh = mesh:tag("rest", {
      faces = function(_, _, _, nx)
        return nx >= -0.9
      end,
    })
    local function flux(x, y, _, nx, ny)
      return (1 - 2 * x) * nx - 4 * y * ny
    end
    local u, V, info = fem.solve {
      mesh = mesh,
      source = 6,
      dirichlet = { left = bowl },
      neumann = { rest = flux },
    }
    assert.is_true(V:error(u, bowl) < 1e-6)
    assert_close(
      -9 - V:source(flux, { boundary = "rest", constrained = false }):sum(),
      info.operator:reaction(u, "left"),
      1e-6
    )
  end)

  it("take a function only for what it is in the solid", function()
    local V = fem.space(disc(8), { order = 2 })
    local function depth(x, y)
      return 1 - x * x - y * y
    end
    local function root(x, y)
      return gp.sqrt(depth(x, y))
    end
    local function masked(x, y)
      return gp.where(gp.gt(depth(x, y), 0), bowl(x, y, 0), 100)
    end
    assert_close(V:source(bowl):totable(), V:source(masked), 1e-14)
    assert_close(V:interpolate(bowl):totable(), V:interpolate(masked), 1e-14)
    local on_surface = { boundary = "surface" }
    assert_close(V:source(bowl, on_surface):totable(), V:source(masked, on_surface), 1e-14)
    assert_within(2e-3, 2 * math.pi / 3, V:source(root):sum())
    local height, sign = V:integrate(function(q)
      return root(q.x[1], q.x[2]), gp.sign(q.depth)
    end, { depth = depth })
    assert_within(2e-3, 2 * math.pi / 3, height)
    assert_within(1e-4, math.pi, sign)
    local size, slope = V:integrate(function(q)
      return gp.abs(q.u), gp.min(q.grad_u:dot(q.grad_u), 4)
    end, { u = V:interpolate(depth) })
    assert_close({ math.pi / 2, 2 * math.pi }, { size, slope }, 1e-4)
  end)

  it("integrate the energy of a solid's stretch", function()
    local mesh = immerse(geo.box({ 1, 1.2, 0.8 }):rotate({ 1, 2, 3 }, 0.5), 2)
    for order = 1, 2 do
      local V = fem.space(mesh, { order = order, components = 3 })
      local u = V:interpolate(function(x, y)
        return 2 * x + y, 0, 0
      end)
      local form = fem.form(V, function(q)
        return 0, q.grad_u
      end)
      assert_close(13 * 0.96, fem.elasticity(V, { lambda = 1, mu = 1 })(u):dot(u), 1e-6)
      assert_close(5 * 0.96, form:residual(u):dot(u), 1e-6)
    end
  end)
end)

describe("fem.immerse #numerics", function()
  local function wave(x, y, z)
    return gp.sin(2 * x) * gp.cos(1.5 * y + 0.3) * gp.exp(0.5 * z)
  end

  it("measures a ball and a disc", function()
    for dim, shape in pairs { [2] = geo.circle(1), [3] = geo.sphere(1) } do
      local mesh = immerse(shape, 8)
      local volume = dim == 2 and math.pi or 4 / 3 * math.pi
      assert_within(1e-5, volume, mesh:volume())
      assert_within(1e-5, dim * volume, fem.space(mesh):source(1, { boundary = "surface" }):sum())
    end
  end)

  for _, case in ipairs { { 2, 1, 16 }, { 2, 2, 12 }, { 2, 3, 8 }, { 3, 1, 6 }, { 3, 2, 4 } } do
    local dim, order, cells = table.unpack(case)
    it(("converges at the optimal rate in %d-D at order %d"):format(dim, order), function()
      local errors = {}
      for k = 1, 2 do
        local u, V = fem.solve {
          mesh = immerse(dim == 2 and geo.circle(1) or geo.sphere(1), k * cells),
          order = order,
          source = function(x, y, z)
            return (dim == 2 and 6.25 or 6) * wave(x, y, z)
          end,
          dirichlet = { surface = wave },
        }
        errors[k] = V:error(u, wave)
      end
      assert.is_true(math.log(errors[1] / errors[2], 2) > order + 0.85)
    end)
  end

  it("continues each kind of branch from the solid, and keeps clear of each pole", function()
    local V = fem.space(disc(12), { order = 2 })
    -- Each is a function of s = 1 - r^2, with its integral from 0 to 1.
    -- stylua: ignore
    for _, case in ipairs {
      { gp.abs, 1 / 2 }, { gp.sign, 1 }, { gp.ceil, 1 },
      { function(s) return gp.max(s, 0) + gp.min(0, s) end, 1 / 2 },
      { function(s) return (s / 2) % 1 + s // 2 end, 1 / 4 },
      { function(s) return gp.copysign(1, s) end, 1 },
      { function(s) return gp.astype(s / 2 + 1, "i64") & 1 end, 1 },
      { function(s) return gp.atan2(s, -1) end, 3 * math.pi / 4 + math.log(2) / 2 },
      { function(s) return gp.tanh(1e3 * (s + 0.02)) end, 1 },
      { function(s) return s ^ 1.5 end, 0.4, 1e-4 },
      { function(s) return gp.acos(1 - s) end, 1, 1e-3 },
      { function(s) return gp.log(s + 0.1) end, math.log(1.1 ^ 1.1 * 10 ^ 0.1) - 1, 2e-3 },
      { function(s) return 1 / (s + 0.1) end, math.log(11), 1e-2 },
    } do
      local integral = V:source(function(x, y)
        return case[1](1 - x * x - y * y)
      end):sum()
      assert_within(case[3] or 2e-5, math.pi * case[2], integral)
    end
  end)

  it("takes a value on a flat face there, and not beside it", function()
    local box = { cells = 5, min = { -1.2, -1.3 }, max = { 1.1, 1.4 } }
    local V = fem.space(fem.immerse(geo.rectangle { 2, 2 }, box), { order = 2 })
    local function right(x)
      return gp.where(gp.ge(x, 1), 1, 0)
    end
    assert_close(2, V:source(right, { boundary = "surface" }):sum(), 1e-9)
  end)

  it("solves with a coefficient that is negative just outside, or that jumps", function()
    local function source(x, y)
      return 4.04 - 8 * (x * x + y * y)
    end
    local function conductivity(x, y)
      return 1.01 - x * x - y * y
    end
    local u, V =
      fem.solve { mesh = disc(16), coefficient = conductivity, source = source, dirichlet = "all" }
    assert_within(1e-5, math.pi / 2, V:integrate(u))
    u, V = fem.solve {
      mesh = immerse(geo.sphere(1), 5),
      coefficient = function(x, y)
        return gp.where(gp.gt(x + 0.3 * y, 0), 10, 1)
      end,
      dirichlet = {
        surface = function(_, _, z)
          return z
        end,
      },
    }
    assert_within(0.01, math.sqrt(4 * math.pi / 15), V:norm(u))
  end)

  it("gives no stress if it had too few cells for a hole, and says how many it needs", function()
    local plate = geo.rectangle { 60, 60 } - geo.circle(1):translate { 10, 0, 0 }
    local function peak(mesh)
      local _, _, info = fem.solve {
        mesh = mesh,
        elasticity = { young = 1, poisson = 0 },
        dirichlet = { x = "xmin", y = "ymin" },
        pressure = { xmax = -1 },
      }
      return info.stress:von_mises():max()
    end
    local short = fem.immerse(plate, { cells = 20, max_cells = 500 })
    local _, message = pcall(peak, short)
    assert.near(10, tonumber(message:match "hole or fillet near %((.-),"), 2)
    local max_cells = tonumber(message:match "max_cells = (%d+)")
    assert_within(0.02, 3, peak(fem.immerse(plate, { cells = 20, max_cells = max_cells })))
    assert_within(
      0.03,
      3,
      peak(short:refine { near = geo.circle(1):translate { 10, 0, 0 }, distance = 1, times = 3 })
    )
  end)

  it("is indifferent to where the grid falls, down to cuts of a billionth", function()
    for _, sliver in ipairs { 0.5, 1e-2, 2e-4, 1e-4, 1e-6, 1e-9, 0, -1e-9 } do
      for order = 1, 3 do
        local side = 1 + sliver / 4
        local mesh = fem.immerse(
          geo.rectangle { side, side },
          { cells = 16, min = { -1, -1 }, max = { 1, 1 } }
        )
        local u, V, info = fem.solve { mesh = mesh, order = order, source = 1, dirichlet = "all" }
        assert_within(order == 1 and 0.03 or 3e-4, 0.0351442537 * side ^ 4, V:integrate(u))
        assert.is_true(info.iterations <= 25)
      end
    end
  end)

  it("names a stiffness that vanishes at the surface", function()
    local function solve(least)
      local function fading(x, y)
        return least + (1 - gp.sqrt(x * x + y * y)) ^ 3
      end
      local problem = { order = 3, coefficient = fading, source = 1, dirichlet = "all" }
      problem.mesh = fem.immerse(geo.circle(1), { cells = 31 })
      return fem.solve(problem)
    end
    assert_raises(function()
      solve(0)
    end, "a stiffness that vanishes at the surface")
    assert.is_true(solve(1e-3):max() > 0)
  end)

  it("stays definite where a fillet touches a plane of the grid", function()
    for _, case in ipairs { { 9, 4 }, { 9, 12 }, { 6, 7.3 }, { 12, 5.1 }, { 9, 9.7 } } do
      local corner = 50 + case[1] + case[2]
      local inside = geo.rectangle({ 100, 100 }):offset(case[2]):translate { corner, corner, 0 }
      local angle = geo.rectangle({ 60, 50 }):translate { 30, 25, 0 } - inside
      local problem = {
        mesh = fem.immerse(angle, { cells = 20 }),
        elasticity = { young = 1, poisson = 0.3 },
        dirichlet = "ymax",
        force = { xmax = { 0, -1 } },
      }
      local quadratic = fem.solve(problem):min()
      problem.order = 3
      assert_within(0.002, quadratic, fem.solve(problem):min())
    end
  end)

  it("gives Kirsch's stress at a hole", function()
    local plate = geo.rectangle({ 20, 20 }):translate { 10, 10, 0 } - geo.circle(1)
    local mesh = fem.immerse(plate)
    local _, _, info = fem.solve {
      mesh = mesh,
      model = "plane stress",
      elasticity = { young = 1, poisson = 0.3 },
      dirichlet = { x = "xmin", y = "ymin" },
      pressure = { xmax = -1 },
    }
    assert_within(0.03, 3, info.stress:at({ 0, 1 }):get(1, 1))
    assert_within(0.03, 3, info.stress:von_mises():max())
  end)

  it("finds a small hole, and takes a faceted one for the circle that it stands for", function()
    local corners = {}
    for k = 1, 24 do
      corners[k] = { math.cos(k * math.pi / 12), math.sin(k * math.pi / 12) }
    end
    for width, hole in pairs { [300] = geo.circle(1), [60] = geo.polygon(corners) } do
      local _, _, info = fem.solve {
        mesh = fem.immerse(geo.rectangle { width, width } - hole:translate { 0.1, 0.23, 0 }),
        elasticity = { young = 1, poisson = 0 },
        dirichlet = { x = "xmin", y = "ymin" },
        pressure = { xmax = -1 },
      }
      assert_within(width == 300 and 0.01 or 0.06, 3, info.stress:von_mises():max())
    end
  end)

  it("gives Lamé's ring under pressure, even in rubber", function()
    local ring = (geo.circle(2) - geo.circle(1)) & geo.rectangle({ 3, 3 }):translate { 1.5, 1.5, 0 }
    local mesh = fem.immerse(ring, { cells = 16 }):tag("bore", {
      faces = function(x, y, _, nx, ny)
        return x * nx + y * ny < -0.5
      end,
    })
    for _, poisson in ipairs { 0.3, 0.4999 } do
      local u, _, info = fem.solve {
        mesh = mesh,
        elasticity = { young = 1, poisson = poisson },
        dirichlet = { x = "xmin", y = "ymin" },
        pressure = { bore = 1 },
      }
      assert_within(0.02, 5 / 3, info.stress:principal(1):at({ 0.6, 0.8 })[1])
      assert_within(1e-5, -1, (info.operator:reaction(u, "xmin")))
    end
  end)

  it("lets a held solid expand freely where it can, and moves it by its values", function()
    local mesh = fem.immerse(geo.rectangle { 2, 1 } - geo.circle(0.3), { cells = 12 })
    for _, poisson in ipairs { 0.3, 0.499 } do
      local function grown(x, y)
        return 0.1 + (1 + poisson) * x, (1 + poisson) * y
      end
      local u, V, info = fem.solve {
        mesh = mesh,
        elasticity = { young = 1, poisson = poisson, expansion = 1 },
        temperature = 1,
        dirichlet = { xmin = grown },
      }
      assert.is_true(V:error(u, grown) < 1e-4)
      assert.is_true(math.abs((info.stress:component "xx"):max()) < 1e-2)
    end
  end)

  it("cools a ball through its true surface, also as a figure of revolution", function()
    local half = geo.circle(1) & geo.rectangle({ 2, 4 }):translate { 1, 0, 0 }
    for model, mesh in pairs {
      solid = immerse(geo.sphere(1), 5),
      axisymmetric = fem.immerse(half, { cells = 8 }),
    } do
      local u = fem.solve {
        mesh = mesh,
        model = mesh.dim == 2 and model or nil,
        source = 6,
        robin = { surface = { coefficient = 4, ambient = 20 } },
      }
      assert_within(3e-4, 20.5, u:min())
      assert_within(2e-3, 21.5, u:max())
    end
  end)

  it("takes extremes in the solid, though some nodes are outside it", function()
    local V = fem.space(disc(6), { order = 2, dirichlet = "all" })
    local u = gp.cg(fem.laplace(V), V:source(4))
    assert.is_true(math.min(table.unpack(u:totable())) < -0.1)
    assert.is_true(math.abs(u:min()) < 2e-4)
    assert_close(1, (1 - u):max(), 2e-4)
    local exact = V:interpolate(function(x, y)
      return 1 - x * x - y * y
    end)
    assert.is_true(gp.abs(u - exact):max() < 2e-4)
    assert_close({ 1, 1 }, V:points():max { axis = 1 }, 1e-2)
  end)

  it("keeps materials apart in a stress", function()
    local mesh = fem.immerse(
      geo.rectangle { 2, 0.9 },
      { cells = { 4, 3 }, min = { -1, -0.6 }, max = { 1, 0.7 } }
    )
    mesh = mesh:tag("soft", {
      cells = function(x)
        return x > 0
      end,
    })
    local _, _, info = fem.solve {
      mesh = mesh,
      elasticity = { young = { [1] = 3, soft = 1 }, poisson = 0 },
      dirichlet = {
        surface = function(_, y)
          return 0, y
        end,
      },
    }
    assert_close({ 1, 3 }, { info.stress:von_mises():min(), info.stress:von_mises():max() }, 1e-5)
  end)

  it("finds a drum's modes, and a free ring's three zeros", function()
    local hertz = fem.modes { mesh = disc(12), density = 1, dirichlet = "all", count = 6 }
    local roots = { 2.404826, 3.831706, 3.831706, 5.135622, 5.135622, 5.520078 }
    assert_close(roots, 2 * math.pi * hertz, 1e-3)
    local ring = immerse(geo.circle(1) - geo.circle(0.6), 12)
    hertz =
      fem.modes { mesh = ring, density = 1, elasticity = { young = 1, poisson = 0.3 }, count = 5 }
    assert_close({ 0, 0, 0 }, hertz:slice { 1, 3 }, 0)
    assert_within(1e-3, hertz[4], hertz[5])
  end)

  it("buckles Euler's column", function()
    local column = geo.rectangle { 1, 0.05 }
    local factors = fem.buckling {
      mesh = fem.immerse(column, { cells = 40, min = { -0.5, -0.04 }, max = { 0.5, 0.05 } }),
      model = "plane stress",
      elasticity = { young = 1, poisson = 0 },
      dirichlet = "xmin",
      force = { xmax = { -1, 0 } },
      count = 1,
    }
    assert_within(5e-3, math.pi ^ 2 * 0.05 ^ 3 / 48, factors[1])
  end)

  it("solves a nonlinear form with advection, in one step or several", function()
    local V = fem.space(disc(16), { order = 2, dirichlet = "all" })
    local F = fem.form(V, function(q)
      local x, y = q.x[1], q.x[2]
      local slope, exact = gp.vector { 1 - 2 * x, -4 * y }, bowl(x, y, 0)
      local source = 6 * (1 + exact ^ 2) - 2 * exact * slope:dot(slope) + 30 * slope[1]
      return 30 * q.grad_u[1] - source, (1 + q.u ^ 2) * q.grad_u
    end)
    for _, options in ipairs {
      { preconditioner = "direct" },
      { preconditioner = "multigrid", steps = 3 },
    } do
      options.values = bowl
      local u = F:solve(options)
      assert.is_true(V:error(u, bowl) < 2e-6)
      assert.is_true(F:residual(u, { values = bowl }):norm() < 1e-6 * F:residual(u):norm())
    end
  end)

  it("gives a linear form a residual that is its Jacobian's product, with either sign", function()
    local V = fem.space(disc(5), { order = 2, components = 2, dirichlet = { x = "all" } })
    local u = gp.random(V.shape, { seed = 1 })
    local function body(q)
      return q.grad_u * gp.vector { 1, 2 }, (2 + q.x[1]) * q.grad_u + q.grad_u:transpose()
    end
    local F = fem.form(V, body)
    local negated = fem.form(V, function(q)
      local source, flux = body(q)
      return -source, -flux
    end)
    local residual = F:residual(u)
    assert_close(residual:totable(), F:linearize(u)(u), 1e-11)
    assert_close(residual:totable(), -negated:residual(u), 1e-11)
    assert_close(residual:reshape(-1):totable(), F:linearize(u):assemble()(u:reshape(-1)), 1e-11)
  end)

  it("gives Couette's flow between cylinders, and its torque", function()
    local mesh = immerse(geo.circle(1) - geo.circle(0.5), 20):tag("shaft", {
      faces = function(x, y)
        return x * x + y * y < 0.5
      end,
    })
    local function swirl(x, y)
      local rate = (1 / (x * x + y * y) - 1) / 3
      return -rate * y, rate * x
    end
    local V, P = fem.space(mesh, { order = 2, components = 2, dirichlet = "all" }), fem.space(mesh)
    local F = fem.form({ u = V, p = P }, function(q)
      local stress = q.grad_u + q.grad_u:transpose() - q.p * gp.identity(2)
      return { u = { gp.vector { 0, 1 }, stress }, p = { -q.grad_u:trace() } }
    end)
    for _, preconditioner in ipairs { "direct", "multigrid" } do
      local fields, info = F:solve { values = { u = swirl }, preconditioner = preconditioner }
      assert.is_true(V:error(fields.u, swirl) < 2e-4)
      assert_close({ -1, 1 }, { fields.p:min(), fields.p:max() }, 0.01)
      assert.is_true(info.linear_iterations < 60)
      local on_shaft = fem.space(mesh, { order = 2, components = 2, dirichlet = "shaft" })
      local turn = V:interpolate(function(x, y)
        return -y, x
      end)
      local reactions = F:residual(fields, { constrained = false }).u
      assert_within(2e-3, 4 * math.pi / 3, (reactions * on_shaft:dirichlet_mask()):dot(turn))
    end
  end)

  it("twists a rubber disc by load steps", function()
    local mesh = immerse(geo.circle(1), 6)
    local V = fem.space(mesh, { order = 2, components = 2, dirichlet = "all" })
    local function turned(x, y)
      return 0.6 * x - 0.9 * y - x, 0.9 * x + 0.6 * y - y
    end
    local energy = fem.energy(V, neo_hooke)
    assert.is_true(V:error(energy:solve { values = turned, steps = 4 }, turned) < 1e-5)
  end)

  it("twists a clamped rubber rod by a quarter turn #slow", function()
    local mesh = fem.immerse(geo.cylinder(1, 3), { cells = 7 })
    local V = fem.space(mesh, { order = 2, components = 3, dirichlet = { "zmin", "zmax" } })
    local function twist(x, y)
      return -y - x, x - y, 0.5
    end
    local u, info = fem.energy(V, neo_hooke):solve { values = { zmax = twist } }
    assert_close({ 0, 0, 0.25 }, V:probe({ 0, 0, 0 })(u)[1], 0.01)
    assert.is_true(info.iterations <= 15)
  end)

  it("follows heat in time, with values that move", function()
    local function exact(x, y, _, t)
      return x * x + y * y + 4 * t
    end
    local u, V = fem.solve {
      mesh = disc(8),
      capacity = 1,
      initial = function(x, y)
        return exact(x, y, 0, 0)
      end,
      dirichlet = { surface = exact },
      time = { to = 0.5 },
    }
    assert_close(2, V:probe({ 0, 0 })(u)[1], 1e-4)
    assert_close(3, u:max(), 1e-4)
    local info
    u, V, info = fem.solve {
      mesh = disc(8),
      capacity = 1,
      initial = 1,
      dirichlet = "all",
      time = { to = 0.3 },
    }
    assert_within(3e-3, 0.282487, V:probe({ 0, 0 })(u)[1])
    assert_within(5e-3, -2.21824, info.operator:reaction(u, "all"))
  end)

  it("adds up the reactions of faces that meet", function()
    local mesh =
      fem.immerse(geo.rectangle { 1, 1 }, { cells = 7, min = { -0.6, -0.7 }, max = { 0.8, 0.7 } })
    local u, _, info = fem.solve { mesh = mesh, source = 1, dirichlet = { "xmin", "ymin" } }
    local first, second = info.operator:reaction(u, "xmin"), info.operator:reaction(u, "ymin")
    assert_close(-1, first + second, 1e-6)
    assert_within(2e-3, -0.5, first)
  end)

  it("keeps its tags and its surface when it is refined", function()
    local mesh = disc(6):tag("top", {
      faces = function(_, y)
        return y > 0.5
      end,
    })
    for _, finer in ipairs { mesh:refine(), mesh:refine { cells = { 1, 7 } }, mesh:refine(0) } do
      local u, V = fem.solve { mesh = finer, source = 6, dirichlet = { surface = bowl } }
      assert.is_true(V:error(u, bowl) < 1e-4)
      assert_within(
        1e-5,
        2 * math.pi / 3,
        V:source(1, { boundary = "top", constrained = false }):sum()
      )
    end
  end)

  it("keeps the sides of a narrow slot apart, or says where it is", function()
    local function fork(width)
      return geo.rectangle { 2, 1 } - geo.rectangle({ 2, width }):translate { 0.5, 0.013, 0 }
    end
    local function opening(mesh)
      mesh = mesh:tag("tip", {
        faces = function(x, y)
          return x > 0.999 and y > 0.013
        end,
      })
      local u, V = fem.solve { mesh = mesh, dirichlet = "xmin", neumann = { tip = 1 } }
      local values = V:probe({ { 1, 0.3 }, { 1, -0.3 } })(u)
      return values[1] - values[2]
    end
    local width = 0.04
    assert_within(
      0.01,
      opening(fem.immerse(fork(width), { cells = 128 })),
      opening(fem.immerse(fork(width), { cells = 10 }))
    )
    assert_raises(function()
      fem.immerse(fork(1e-3), { cells = 10 })
    end, "a gap near (", "0.013)")
    assert.is_true(opening(fem.immerse(fork(1e-3), { cells = 10, gap = 0.01 })) < 1)
  end)

  it("keeps a wall that is much thinner than its cells", function()
    local tube = geo.circle(1) - geo.circle(0.99)
    assert_within(1e-4, math.pi * (1 - 0.99 ^ 2), immerse(tube, 8):volume())
  end)

  it("probes, saves, loads and draws only the solid", function()
    local folder <close> = support.temporary_folder()
    for dim, shape in pairs { [2] = geo.circle(1), [3] = geo.sphere(1) } do
      local V = fem.space(immerse(shape, 4), { order = 2 })
      local u, path = V:interpolate(bowl), folder.path .. "/u.vtu"
      local point = { table.unpack({ 0.75, 0.75, 0.1 }, 1, dim) }
      assert_raises(function()
        V:probe(point)
      end, "outside the mesh")
      for _, high_order in ipairs { false, true } do
        V:save(path, { u = u }, { high_order = high_order })
        assert.is_true(gp.eq(u, V:load(path)):all())
      end
      local shown = V:render(folder.path .. "/u.png", { field = u, size = 200 })
      assert_close({ u:min(), u:max() }, { shown.min, shown.max }, 1e-12)
    end
  end)

  support.it_with_data("matches the STL parts of the reference data #slow", function(folder)
    local parts = require "bench.problems.parts"
    for _, case in ipairs(support.read_tsv(folder .. "/cut/cases.tsv")) do
      local errors, info, mesh = parts.stress(folder, case, case.stl == "plate.stl" and 1 or nil)
      assert.is_true(info.iterations <= 60)
      local heat = parts.heat(mesh, case)
      assert.near(0, errors.compliance, 5e-3)
      assert.near(0, errors.stress, 0.03)
      assert.near(0, heat.volume, 5e-4)
      assert.near(0, heat.area, 5e-3)
      assert.near(0, heat.temperature, 0.01)
    end
  end)

  it("stays definite on random plates with holes", function()
    for seed = 1, 24 do
      local r = gp.random(6, { seed = seed, device = "cpu" })
      local plate = geo.rectangle({ 1.6, 1.3 }):rotate(r[1]) - geo.circle(0.3 + 0.2 * r[2])
      local box = { min = { -1.2 - r[3] / 8, -1.2 - r[4] / 8 }, max = { 1.2, 1.2 } }
      box.cells, box.refine = 8 + seed // 2, 0
      local function tilt(x, y)
        return x + 2 * y
      end
      local u, V, info = fem.solve {
        mesh = fem.immerse(plate, box),
        order = 1 + seed % 3,
        dirichlet = { surface = tilt },
      }
      assert.is_true(V:error(u, tilt) < 1e-3 and info.iterations <= 40)
    end
  end)

  it("refuses what it can't do, and says what to write", function()
    local mesh, steel = disc(4), { young = 1, poisson = 0.3 }
    for message, action in pairs {
      ["from 1 to 3"] = function()
        fem.space(mesh, { order = 4 })
      end,
      ["plane of symmetry"] = function()
        fem.solve { mesh = mesh, elasticity = steel, sliding = "surface" }
      end,
      ["leave out quadrature"] = function()
        fem.mass(fem.space(mesh), { quadrature = "lobatto" })
      end,
      ["singular"] = function()
        fem.solve { mesh = mesh, source = 1 }
      end,
      ["no piece of the surface"] = function()
        mesh:tag("far", {
          faces = function(x)
            return x > 2
          end,
        })
      end,
      ["the shape is empty"] = function()
        fem.immerse(geo.circle(1), { min = { 2, 2 }, max = { 3, 3 } })
      end,
      ["give it min and max"] = function()
        fem.immerse(geo.cylinder(1))
      end,
    } do
      assert_raises(action, message)
    end
  end)
end)
