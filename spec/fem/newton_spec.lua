-- Newton's method on forms of one field.

local gp = require "gpuport"
local mixed = require "spec.fem.mixed"
local support = require "spec.support"

local fem = gp.fem

local function square(cells, order, dirichlet, components)
  local mesh = fem.box { cells = { cells, cells } }
  return fem.space(mesh, { order = order, dirichlet = dirichlet, components = components })
end

local function assert_close(expected, actual, tolerance)
  support.assert_close(expected:totable(), actual:totable(), tolerance)
end

-- With a conductivity of 1 + u, u + u^2 / 2 is harmonic.
local function conduction(V, unit, factor, dtype)
  return fem.form(V, function(q)
    return 0, factor * (1 + q.u / unit) * q.grad_u
  end, { dtype = dtype })
end

local function rubber(V, gravity)
  local dim = V.components
  return fem.energy(V, function(q)
    local F = gp.identity(dim) + q.grad_u
    local log_j = gp.log(F:det())
    return (F:dot(F) - dim) / 2 - log_j + 2 * log_j ^ 2 + (gravity or 0) * q.u[dim]
  end)
end

local function bratu(V, strength)
  return fem.form(V, function(q)
    return -strength * gp.exp(q.u), q.grad_u
  end)
end

support.on_each_device("Newton's method", function()
  it("finds a solution that the space holds, on every kind of cell", function()
    local V = fem.space(mixed.bar(3, 1), { order = 2, dirichlet = { 1, 2 } })
    local F = fem.form(V, function(q)
      return 1, (1 + q.u) * q.grad_u
    end)
    local exact = V:interpolate(function(x)
      return x
    end)
    for preconditioner, method in pairs {
      multigrid = "gmres with multigrid",
      jacobi = "gmres with jacobi",
    } do
      local u, info = F:solve { values = exact, preconditioner = preconditioner }
      assert_close(exact, u, 1e-8)
      assert.equal(method, info.method)
    end
  end)
end)

local function carried(V, diffusion, is_conservative)
  return fem.form(V, function(q)
    local x, y = 2 * q.x[1] - 1, 2 * q.x[2] - 1
    local wind = gp.vector { y * (1 - x ^ 2), -x * (1 - y ^ 2) }
    if is_conservative then
      return -1, diffusion * q.grad_u - q.u * wind
    end
    return wind:dot(q.grad_u) - 1, diffusion * q.grad_u
  end)
end

support.on_each_device("multigrid with advection", function()
  it("solves a vortex in few iterations", function()
    local F = carried(square(4, 2, "all"), 0.01)
    local u, info = F:solve { preconditioner = "multigrid", rtol = 1e-4 }
    assert.is_true(info.linear_iterations < 16)
    assert.is_true(F:residual(u):norm() < 1e-6)
  end)
end)

describe("Newton's method #numerics", function()
  it("follows a wind on every kind of level, however the form writes it", function()
    for _, simplices in ipairs { false, true } do
      local mesh = fem.box { cells = { 48, 48 }, simplices = simplices }
      local V = fem.space(mesh, { order = simplices and 1 or 2, dirichlet = "all" })
      local _, info = carried(V, 0.002, simplices):solve { preconditioner = "multigrid" }
      assert.is_true(info.linear_iterations < 40)
    end
  end)

  it("renews its multigrid as fast as a p-Laplacian changes", function()
    for _, cells in ipairs { 16, 48 } do
      local mesh = fem.box { cells = { cells, cells }, simplices = true }
      local E = fem.energy(fem.space(mesh, { order = 2, dirichlet = "all" }), function(q)
        return (1e-8 + q.grad_u:dot(q.grad_u)) ^ 0.6 / 1.2 - q.u
      end)
      local _, info = E:solve { preconditioner = "multigrid" }
      assert.is_true(info.linear_iterations < 5 * info.iterations)
    end
  end)

  it("presses a string onto a stiff obstacle", function()
    local V =
      fem.space(fem.box { cells = { 40, 1 } }, { order = 1, dirichlet = { "xmin", "xmax" } })
    local u = fem
      .form(V, function(q)
        return 8 - 1e9 * gp.max(-0.25 - q.u, 0), q.grad_u
      end)
      :solve()
    support.assert_close(
      { -0.16, -0.25 },
      V:probe { { 0.1, 0.5 }, { 0.5, 0.5 } }(u):totable(),
      2e-3
    )
  end)

  it("names the cells that no integral covers", function()
    local mesh = fem.box({ cells = { 2, 1 } }):tag(7, { cells = { 2 } })
    local F = fem.form(fem.space(mesh, { order = 1, dirichlet = "xmin" }), function(q)
      return -1, q.grad_u
    end, { cells = 1 })
    support.assert_raises(function()
      F:solve()
    end, "covers the cells of tag 7")
  end)

  it("converges at the space's order", function()
    local function exact(x, y)
      return gp.sin(2 * x + y)
    end
    for order = 1, 3 do
      local errors = {}
      for level = 1, 2 do
        local mesh = fem.box { cells = { 4 * level, 4 * level }, simplices = order ~= 2 }
        local V = fem.space(mesh, { order = order, dirichlet = "all" })
        local u = fem
          .form(V, function(q)
            local s = exact(q.x[1], q.x[2])
            return 10 * s * (1 - s ^ 2) - 5 * s * (1 + s ^ 2), (1 + q.u ^ 2) * q.grad_u
          end)
          :solve { values = exact }
        errors[level] = V:integrate(function(q)
          return (q.u - exact(q.x[1], q.x[2])) ^ 2
        end, { u = u }) ^ 0.5
      end
      assert.near(order + 1, math.log(errors[1] / errors[2], 2), 0.2)
    end
  end)

  it("reports each iteration", function()
    local calls = {}
    local _, info = bratu(square(6, 2, "all"), 5):solve {
      progress = function(...)
        table.insert(calls, { ... })
      end,
    }
    local linear = 0
    for k, entry in ipairs(info.history) do
      assert.same({ k, entry.residual, 1.0 }, calls[k])
      linear = linear + entry.linear_iterations
    end
    assert.same({ #calls, linear, 1 }, { info.iterations, info.linear_iterations, info.steps })
    assert.is_true(info.iterations <= 6 and info.residual < 1e-7)
    assert.matches("Newton iterations", tostring(info))
  end)

  it("solves a linear form in one step, whatever its sign", function()
    local V = square(24, 2, "xmin")
    local expected = gp.cg(fem.laplace(V), V:source(1))
    for _, sign in ipairs { 1, -1 } do
      local u, info = fem
        .form(V, function(q)
          return -sign, sign * q.grad_u
        end)
        :solve()
      assert.same({ 1, "cg with multigrid" }, { info.iterations, info.method })
      assert_close(expected, u, 1e-9)
    end
  end)

  it("doesn't take a source that jumps for a linear one", function()
    local V = square(8, 1, "all")
    local F = fem.form(V, function(q)
      return gp.where(gp.gt(q.u, 0.03), -2, -1), q.grad_u
    end)
    assert.is_true(F:residual(F:solve()):norm() < 1e-9)
  end)

  it("is accurate in any units, in f64 and f32", function()
    local V = square(8, 2, { "xmin", "xmax" })
    local expected = conduction(V, 1, 1):solve { values = { xmax = 3 }, rtol = 1e-13 }
    for _, case in ipairs { { 1e-20, 1e-15 }, { 1e20, 1e15 }, { 1e-15, 1e20 } } do
      for dtype, tolerance in pairs { f64 = 1e-8, f32 = 2e-7 } do
        local unit = case[1]
        local u = conduction(V, unit, case[2], dtype):solve {
          values = { xmax = 3 * unit },
          preconditioner = dtype == "f64" and "multigrid" or nil,
        }
        assert.equal(dtype, u.dtype)
        assert_close(expected, u:astype "f64" / unit, tolerance)
      end
    end
  end)

  it("is accurate in a poor conductor beside a good one", function()
    local V = square(8, 2, "xmin")
    local F = fem.form(V, function(q)
      local is_poor = gp.gt(q.x[1], 0.5)
      return gp.where(is_poor, -1e-9, -1), gp.where(is_poor, 1e-10 * (1 + q.u ^ 2), 1) * q.grad_u
    end)
    local expected = F:solve { rtol = 1e-13 }
    assert_close(expected, F:solve { preconditioner = "multigrid" }, 1e-7)
  end)

  it("accepts a start that is the solution, and finds a solution of zero", function()
    local V, W = square(6, 2, "all"), square(3, 2, "xmin", 2)
    local F = bratu(V, 5)
    local u = F:solve { rtol = 1e-15 }
    local again, info = F:solve { x0 = u }
    assert.equal(1, info.iterations)
    assert_close(u, again, 1e-13)
    assert.equal(0, conduction(V, 1, 1):solve():norm())
    assert.is_true(conduction(V, 1, 1):solve({ x0 = 0.5 }):norm() < 1e-20)
    assert.is_true(rubber(W):solve({ x0 = gp.random(W.shape, { seed = 1 }) / 100 }):norm() < 1e-13)
  end)

  it("goes as far as rounding allows with tiny strains", function()
    local W = square(4, 2, "xmin", 2)
    local A = fem.elasticity(W, { mu = 1, lambda = 4 })
    local expected = gp.cg(A, W:source { 0, -1e-10 })
    assert_close(expected, rubber(W, 1e-10):solve(), 1e-4)
  end)

  it("spreads a large stretch or squeeze before it imposes it", function()
    local W = square(8, 2, { x = { "xmin", "xmax" }, y = "ymin" }, 2)
    for _, stretch in ipairs { 3, 0.75 } do
      local u, info = rubber(W):solve { values = { xmax = { stretch - 1, 0 } } }
      local width = 1 + u:slice({}, 2):sum() / W:points():slice({}, 2):sum()
      assert.near(0, width ^ 2 - 1 + 4 * math.log(stretch * width), 1e-7)
      assert.equal(1, info.steps)
    end
  end)

  it("shortens a step that gives a NaN or overshoots", function()
    local V = square(4, 1)
    local u, info = fem
      .form(V, function(q)
        return gp.log(q.u), q.grad_u
      end)
      :solve { x0 = 100 }
    assert_close(V:interpolate(1), u, 1e-10)
    assert.is_true(info.history[1].length < 1)
    u = fem
      .form(V, function(q)
        return gp.exp(q.u) - 1e9, q.grad_u
      end)
      :solve()
    assert_close(V:interpolate(math.log(1e9)), u, 1e-10)
  end)

  it("starts elsewhere if the form is singular or NaN at zero", function()
    local V = square(4, 2)
    local body = fem.form(V, function(q)
      return -4e3, 200 * q.grad_u
    end) + fem.form(V, function(q)
      return 5.67e-8 * q.u ^ 4
    end, { boundary = "all" })
    local radiated = V:integrate(function(q)
      return 5.67e-8 * q.u ^ 4
    end, { u = body:solve(), boundary = "all" })
    assert.near(4e3, radiated, 1e-4)
    V = square(8, 3, { "xmin", "xmax" })
    local u = fem
      .form(V, function(q)
        return 0, q.grad_u / q.u
      end)
      :solve { values = { xmin = 300, xmax = 600 } }
    assert.near(300 / math.log(2), V:integrate(u), 1e-5)
  end)

  it("ramps the load and the values in steps", function()
    local F, loads = rubber(square(4, 2, { "xmin", "xmax" }, 2), 1), {}
    local values = { xmax = { 0.5, 0.2 } }
    local u, info = F:solve { values = values, steps = 4 }
    for _, entry in ipairs(info.history) do
      loads[4 * entry.load] = entry.load
    end
    assert.same({ 0.25, 0.5, 0.75, 1 }, loads)
    assert.equal(4, info.steps)
    assert_close(F:solve { values = values }, u, 1e-7)
  end)

  it("cuts the step by itself, and tells how far it came", function()
    local F = bratu(square(4, 2, "all"), 10) -- Above 6.81 there is no solution.
    support.assert_raises(function()
      F:solve()
    end, "Newton's method failed beyond 31", "no solution", "step length")
  end)

  it("leaves cg when the Jacobian is indefinite", function()
    local V = square(12, 2, "all")
    local F = fem.form(V, function(q)
      return -60 * q.u - 1, q.grad_u
    end)
    local expected = gp.minres(F:linearize(V:zeros()), V:source(1))
    local u, info = F:solve { preconditioner = "multigrid" }
    assert.matches("gmres", info.method)
    assert_close(expected, u, 1e-7)
  end)

  it("solves where advection dominates", function()
    local V = square(40, 2, { "xmin", "ymin" })
    local function exact(x, y)
      return x * y
    end
    local u = fem
      .form(V, function(q)
        return q.grad_u[1] + 0.5 * q.grad_u[2] - q.x[2] - 0.5 * q.x[1],
          1e-5 * (q.grad_u - gp.vector { q.x[2], q.x[1] })
      end)
      :solve()
    assert_close(V:interpolate(exact), u, 1e-7)
  end)

  it("takes as many iterations on a finer mesh, with few set-ups", function()
    local counts = {}
    for level, cells in ipairs { 12, 48 } do
      local _, info =
        rubber(square(cells, 2, "xmin", 2), 0.1):solve { preconditioner = "multigrid" }
      counts[level] = info.linear_iterations / info.iterations
      assert.is_true(info.setups < info.iterations)
    end
    assert.is_true(counts[2] < counts[1] + 2)
  end)

  it("names what makes a form singular, even if the load is balanced", function()
    for _, preconditioner in ipairs { false, "multigrid" } do
      local function refuses(F, ...)
        support.assert_raises(function()
          F:solve { preconditioner = preconditioner or nil }
        end, "singular", ...)
      end
      local V = square(4, 2)
      for _, strength in ipairs { 0, 1 } do
        refuses(
          fem.form(V, function(q)
            return q.x[1] - 0.5, (1 + strength * q.u ^ 2) * q.grad_u
          end),
          "no Dirichlet face"
        )
      end
      refuses(
        fem.form(V, function(q)
          return q.grad_u[1], q.grad_u
        end),
        "no Dirichlet face"
      )
      refuses(rubber(square(3, 1, nil, 2), 1), "no Dirichlet face")
      refuses(rubber(square(3, 1, { y = "ymin" }, 2), 1), "the component x")
    end
  end)

  it("refuses bad options", function()
    local F = bratu(square(2, 1, "xmin"), 1)
    for text, options in pairs {
      ["rtol must be"] = { rtol = 0 },
      ["steps must be"] = { steps = 0 },
      ["x0 holds a NaN"] = { x0 = gp.full(9, 0 / 0) },
      ["x0 has the shape"] = { x0 = gp.zeros(5) },
      ["no Dirichlet condition on the faces"] = { values = { xmax = 1 } },
      ["multigrid"] = { preconditioner = "multgrid" },
    } do
      support.assert_raises(function()
        F:solve(options)
      end, text)
    end
  end)
end)
