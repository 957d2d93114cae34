-- Solving forms of several fields.

local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem

local function assert_close(expected, actual, tolerance)
  support.assert_close(expected:totable(), actual:totable(), tolerance)
end

local function taylor_hood(cells, walls, simplices)
  local mesh = fem.box { cells = cells, simplices = simplices }
  return fem.space(mesh, { order = 2, components = #cells, dirichlet = walls }),
    fem.space(mesh, { order = 1 })
end

local function stokes(W, Q, viscosity, sign)
  return fem.form({ u = W, p = Q }, function(q)
    local stress = (viscosity or 1) * q.grad_u - q.p * gp.identity(W.components)
    return { u = { 0, stress }, p = { (sign or -1) * q.grad_u:trace() } }
  end)
end

local function parabola(speed)
  return function(_, y)
    return speed * y * (1 - y), 0
  end
end

local function channel_pressure(Q, drop, zero_at)
  return Q:interpolate(function(x)
    return drop * (zero_at - x)
  end)
end

support.on_each_device("a system", function()
  it("gives the flow in a closed channel a pressure of mean zero", function()
    local W, Q = taylor_hood({ 2, 2 }, "all", true)
    for _, preconditioner in ipairs { false, "multigrid" } do
      local flow, info =
        stokes(W, Q):solve { values = { u = parabola(1) }, preconditioner = preconditioner or nil }
      assert_close(W:interpolate(parabola(1)), flow.u, 1e-8)
      assert_close(channel_pressure(Q, 2, 0.5), flow.p, 1e-8)
      assert.equal(1, info.iterations)
    end
  end)
end)

describe("a system #numerics", function()
  it("is solved in any units, and with either sign of the constraint", function()
    local W, Q = taylor_hood({ 4, 4 }, { "xmin", "ymin", "ymax" })
    for _, case in ipairs { { 1e21, 1e-10, -1 }, { 1e-12, 1e9, 1e-20 } } do
      for _, preconditioner in ipairs { false, "multigrid" } do
        local viscosity, speed, sign = table.unpack(case)
        local flow = stokes(W, Q, viscosity, sign):solve {
          values = { u = { xmin = parabola(speed) } },
          preconditioner = preconditioner or nil,
        }
        assert_close(W:interpolate(parabola(1)), flow.u / speed, 1e-8)
        assert_close(channel_pressure(Q, 2, 1), flow.p / (viscosity * speed), 1e-8)
      end
    end
  end)

  it("may have a field that is zero", function()
    local W, Q = taylor_hood({ 4, 4 }, "all")
    local F = stokes(W, Q)
      + fem.form(W, function(q)
        return q.grad_u * q.u + gp.vector { 10, 0 }
      end)
    for _, preconditioner in ipairs { false, "multigrid" } do
      local rest = F:solve { preconditioner = preconditioner or nil }
      assert_close(channel_pressure(Q, 10, 0.5), rest.p, 1e-8)
      assert.is_true(rest.u:norm() < 1e-11)
      assert.equal(1, select(2, F:solve { x0 = rest }).iterations)
    end
  end)

  it("converges to Kovasznay's flow at the elements' orders", function()
    local rate = 10 - math.sqrt(100 + 4 * math.pi ^ 2)
    local function velocity(x, y)
      local decay, angle = gp.exp(rate * x), 2 * math.pi * y
      return 1 - decay * gp.cos(angle), rate / (2 * math.pi) * decay * gp.sin(angle)
    end
    local errors = {}
    for level = 1, 2 do
      local W, Q = taylor_hood({ 6 * level, 6 * level }, "all")
      local flow = (stokes(W, Q, 1 / 20) + fem.form(W, function(q)
        return q.grad_u * q.u
      end)):solve { values = { u = velocity } }
      errors[level] = {
        W:integrate(function(q)
          local miss = q.u - gp.vector { velocity(q.x[1], q.x[2]) }
          local exact = ((math.exp(2 * rate) - 1) / (2 * rate) - gp.exp(2 * rate * q.x[1])) / 2
          return miss:dot(miss), (q.p - exact) ^ 2
        end, { u = flow.u, p = { space = Q, field = flow.p } }),
      }
    end
    assert.near(3, math.log(errors[1][1] / errors[2][1], 4), 0.2)
    assert.is_true(math.log(errors[1][2] / errors[2][2], 4) > 1.9)
  end)

  it("takes as many iterations for Stokes flow on a finer mesh", function()
    local counts = {}
    for level, cells in ipairs { 8, 32 } do
      local W, Q = taylor_hood({ cells, cells }, "all", true)
      local _, info =
        stokes(W, Q):solve { values = { u = { ymax = { 1, 0 } } }, preconditioner = "multigrid" }
      counts[level] = info.linear_iterations
      assert.equal("gmres with block multigrid", info.method)
    end
    assert.is_true(counts[2] <= counts[1] + 4 and counts[2] < 50)
  end)

  it("takes few iterations for a fast flow, and for a short time step", function()
    local mesh = fem.box({ cells = { 24, 6 }, max = { 6, 1 } }):warp(function(x, y)
      return x, y * (1 - 0.4 * gp.exp(-(x - 2) ^ 2))
    end)
    local W = fem.space(mesh, { order = 2, components = 2, dirichlet = { "xmin", "ymin", "ymax" } })
    local Q = fem.space(mesh, { order = 1 })
    for rate, most in pairs { [0] = 70, [1000] = 20 } do
      local F = stokes(W, Q, 0.005, 1)
        + fem.form(W, function(q)
          return q.grad_u * q.u + rate * q.u
        end)
      local values = { u = { xmin = parabola(1) } }
      local flow, info = F:solve { values = values, preconditioner = "multigrid" }
      assert_close(F:solve({ values = values }).u, flow.u, 1e-7)
      assert.is_true(info.linear_iterations < most * info.iterations)
    end
  end)

  it("solves nearly incompressible elasticity", function()
    local W, Q = taylor_hood({ 2, 2, 2 }, { x = "xmin", y = "ymin", z = "zmin" })
    local lambda = 1e7
    local E = fem.energy({ u = W, p = Q }, function(q)
      local strain = q.grad_u:sym()
      return strain:dot(strain) - q.p * strain:trace() - q.p ^ 2 / (2 * lambda)
    end) + fem.energy(W, function(q)
      return -q.u[1]
    end, { boundary = "xmax" })
    local young, poisson = (3 * lambda + 2) / (lambda + 1), lambda / (2 * lambda + 2)
    local expected = W:interpolate(function(x, y, z)
      return x / young, -poisson * y / young, -poisson * z / young
    end)
    assert_close(expected, E:solve({ preconditioner = "multigrid" }).u, 1e-8)
  end)

  it("solves coupled diffusion of fields that differ greatly in size", function()
    local V = fem.space(fem.box { cells = { 6, 6 } }, { order = 2, dirichlet = "xmin" })
    local function solve(unit, factor, preconditioner)
      return fem
        .form({ a = V, b = V }, function(q)
          local reaction = 5 * q.a * q.b / unit
          return {
            a = { reaction - 1, q.grad_a },
            b = { factor * reaction, factor / unit * q.grad_b },
          }
        end)
        :solve { values = { b = unit }, preconditioner = preconditioner }
    end
    local expected, found = solve(1, 1), solve(1e-14, 1e-18, "multigrid")
    assert_close(expected.a, found.a, 1e-8)
    assert_close(expected.b, found.b / 1e-14, 1e-8)
  end)

  it("may be one space with many components", function()
    local mesh = fem.box { cells = { 4, 2 } }
    local V = fem.space(mesh, { order = 2, components = 5, dirichlet = "xmin" })
    local function chain(q) -- Each species decays into the next.
      local rates = {}
      for k = 1, 5 do
        rates[k] = q.u[k] - (k > 1 and q.u[k - 1] or 0)
      end
      return gp.vector(rates), q.grad_u
    end
    local F = fem.form(V, chain)
      + 2 * fem.energy(V, function(q)
        return q.u[5] ^ 4
      end, { boundary = "xmax" })
    local u = F:solve { values = { xmin = { 1, 0, 0, 0, 0 } } }
    assert.same(V.shape, { table.unpack(u.shape) })
    assert.near(1 / ((math.exp(1) + math.exp(-1)) / 2), V:probe { 1, 0.5 }(u)[1][1], 1e-5)
    assert.near(0, F:residual(u):norm(), 1e-9)
    local v = gp.where(V:dirichlet_mask(), 0, gp.random(V.shape))
    assert_close(
      (F:residual(u + 1e-4 * v) - F:residual(u - 1e-4 * v)) / 2e-4,
      F:linearize(u)(v),
      1e-7
    )

    local free, calls = fem.space(mesh, { components = 5 }), 0
    local start = free:interpolate(function()
      return 1, 0, 0, 0, 0
    end)
    fem.form(free, chain):evolve(start, {
      times = { 1, 2 },
      rtol = 1e-6,
      call = function(t, now)
        calls = calls + 1
        assert.near(t ^ 4 / 24 * math.exp(-t), select(5, free:integrate(now)), 1e-6)
      end,
    })
    assert.equal(2, calls)
    local function third(q)
      return q.c[3]
    end
    assert.near(2 * math.exp(-2), free:integrate(third, { c = start }), 1e-5)
    support.assert_raises(function()
      fem.laplace(V)
    end, "for forms only")
  end)

  it("solves a chain of 200 species", function()
    local V = fem.space(fem.box { cells = { 2, 2 } }, { components = 200, dirichlet = "xmin" })
    local expected = {}
    for k = 1, 200 do
      expected[k] = k
    end
    local F = fem.form(V, function(q)
      local rates = {}
      for k = 1, 200 do
        rates[k] = 0.1 * (q.u[k] - 1 - (k > 1 and q.u[k - 1] or 0))
      end
      return gp.vector(rates), q.grad_u
    end)
    assert_close(V:interpolate(expected), F:solve { values = expected }, 1e-8)
  end)

  it("solves one whose own blocks are zero", function()
    local V = fem.space(fem.box { cells = { 4, 4 } }, { order = 2, dirichlet = "all" })
    local F = fem.form({ a = V, b = V }, function(q)
      return { a = { -1, q.grad_b }, b = { -q.b, q.grad_a } }
    end)
    local b = gp.cg(fem.laplace(V), V:source(1))
    local a = gp.cg(fem.laplace(V), fem.mass(V)(b))
    for _, preconditioner in ipairs { false, "multigrid" } do
      assert_close(a * 1e3, F:solve({ preconditioner = preconditioner or nil }).a * 1e3, 1e-7)
    end
  end)

  it("goes to the linear solvers as it is", function()
    local W, Q = taylor_hood({ 6, 6 }, { "xmin", "ymin", "ymax" })
    local F = stokes(W, Q) + fem.form(W, function(q)
      return gp.vector { -q.x[2], 0 }
    end)
    local zero = { u = W:zeros(), p = Q:zeros() }
    local J = F:linearize(zero)
    local b, expected = -J:pack(F:residual(zero)), J:pack(F:solve())
    for _, solver in ipairs { gp.gmres, gp.minres } do
      local x, info = solver(J, b)
      assert_close(expected, x, 1e-7)
      assert.is_true(info.iterations < 90)
    end
    local matrix = J:assemble()
    assert_close(J(expected), matrix(expected), 1e-12)
    assert_close(matrix:diagonal(), J:diagonal(), 1e-12)
    support.assert_raises(function()
      gp.cg(J, b)
    end, "indefinite")

    local V = fem.space(W.mesh, { order = 2, dirichlet = "xmin" })
    J = fem
      .energy({ a = V, b = V }, function(q)
        return q.grad_a:dot(q.grad_a) + q.grad_b:dot(q.grad_b) + (q.a - q.b) ^ 2
      end)
      :linearize { a = V:zeros(), b = V:zeros() }
    b = J:pack { a = V:source(1) }
    local x, info = gp.cg(J, b)
    assert.is_true(info.iterations < 20 and (J(x) - b):norm() < 1e-9 * b:norm())
  end)

  it("says why it has no solution", function()
    local W, Q = taylor_hood({ 4, 4 }, "all")
    support.assert_raises(function()
      stokes(W, Q):solve { values = { u = { xmin = parabola(1) } } }
    end, "inflow and outflow differ by 0.167")
    support.assert_raises(function()
      stokes(W, Q):solve { values = { xmin = parabola(1) } }
    end, "xmin", "isn't one of the form's fields: p, u")
    support.assert_raises(function()
      stokes(W, Q):solve { values = { p = 1 } }
    end, "the space of p has no Dirichlet")
    support.assert_raises(function()
      stokes(taylor_hood { 4, 4 }):solve()
    end, "singular in u", "no Dirichlet face")
    support.assert_raises(function()
      stokes(fem.space(W.mesh, { components = 2, dirichlet = "all" }), Q):solve {
        values = { u = { ymax = { 1, 0 } } },
      }
    end, "singular")
  end)
end)
