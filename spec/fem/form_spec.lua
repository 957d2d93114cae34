-- Users' forms: residuals against integrals and built-in operators, Jacobians against differences.

local fixtures = require "spec.fem.support"
local gp = require "gpuport"
local mixed = require "spec.fem.mixed"
local support = require "spec.support"

local fem = gp.fem

local function small_field(V, seed)
  return gp.where(V:dirichlet_mask(), 0, 0.02 * fixtures.random_field(V, seed))
end

local function assert_near(expected, actual, tolerance)
  local distance = (expected:reshape(-1) - actual:reshape(-1)):norm()
  assert.is_true(expected:norm() > 0 and distance <= tolerance * expected:norm(), distance)
end

local function neo_hooke(q)
  local F = gp.identity(#q.x) + q.grad_u
  local log_j = gp.log(F:det())
  return 1.5 * F:dot(F) - 3 * log_j + 2.5 * log_j ^ 2 - q.u[1]
end

local function radiation(q)
  return (1 + q.u) ^ 4 + q.grad_u:dot(q.normal), q.u * q.normal
end

local function advection(q)
  return q.x:dot(q.grad_u) + gp.where(gp.gt(q.x[1], 0.3), gp.sin(q.u), 0),
    (q.h + q.u ^ 2) * q.grad_u
end

local function check_jacobian(F, V)
  local u, v = small_field(V, 1), small_field(V, 2)
  local J = F:linearize(u)
  assert_near((F:residual(u + 1e-4 * v) - F:residual(u - 1e-4 * v)) / 2e-4, J(v), 1e-7)
  local matrix = J:assemble()
  assert_near(matrix(v:reshape(-1)), J(v), 1e-13)
  assert_near(matrix:diagonal(), J:diagonal(), 1e-13)
end

local meshes = {
  ["cells of every kind"] = function(dim)
    return mixed.bar(dim, 1), 1
  end,
  ["curved and hanging cells"] = function(dim)
    return fixtures.awkward_mesh(dim, 1)
  end,
}

support.on_each_device("a form", function(device)
  local is_emulated = support.is_emulated(device)
  for name, make in pairs(meshes) do
    for dim = 2, 3 do
      local order = is_emulated and 4 - dim or 5 - dim
      local title = ("on %s in %d-D%s"):format(
        name,
        dim,
        is_emulated and dim == 3 and " #slow" or ""
      )
      it("has its exact Jacobian " .. title, function()
        local mesh, fixed = make(dim)
        local V = fem.space(mesh, { order = order, dirichlet = fixed })
        check_jacobian(fem.form(V, advection) - 2 * fem.form(V, radiation, { boundary = "all" }), V)
        local W = fem.space(mesh, { order = order, components = dim, dirichlet = fixed })
        check_jacobian(fem.energy(W, neo_hooke), W)
      end)

      it("gives the integral of its fluxes " .. title, function()
        local V = fem.space(make(dim), { order = order })
        local u, v = small_field(V, 1), small_field(V, 2)
        local expected = V:integrate(function(q)
          local f0, f1 = advection(q)
          return f0 * q.v + f1:dot(q.grad_v)
        end, { u = u, v = v, degree = 5 })
        local actual = fem.form(V, advection, { degree = 5 }):residual(u):dot(v)
        support.assert_close(1, actual / expected, 1e-11)
      end)
    end
  end

  it("has a linear form's residual as its Jacobian on simplices, with any rule", function()
    for size = 0, is_emulated and 0 or 5 do
      local dim, order = 2 + size // 3, 2 + size % 3
      local mesh = fem.box { cells = { 2, 1, dim == 3 and 1 or nil }, simplices = true }
      local W = fem.space(mesh, { order = order, components = dim })
      local u, k = small_field(W, 1), gp.arange(1.0, mesh.cells)
      for _, case in ipairs { { 0 }, { 0, degree = 1 }, { 1 }, { 1, degree = 5 } } do
        local F = fem.form(W, function(q)
          local flux = q.k * q.grad_u + q.grad_u[1]:outer(q.w)
          return case[1] == 1 and q.grad_u * q.x + q.u or 0, flux
        end, {
          inputs = { k = k, w = gp.vector { 1, -2, dim == 3 and 3 or nil } },
          degree = case.degree,
        })
        assert_near(F:residual(u), F:linearize(u)(u), 1e-12)
      end
    end
  end)

  it("couples fields of different orders", function()
    local mesh = mixed.bar(2, 1)
    local W, Q = fem.space(mesh, { order = 2, components = 2, dirichlet = 1 }), fem.space(mesh)
    local function flow(inertia)
      return fem.form({ u = W, p = Q }, function(q)
        local stress = 0.1 * q.grad_u - q.p * gp.identity(2)
        return { u = { inertia * q.grad_u * q.u, stress }, p = { -q.grad_u:trace() } }
      end)
    end
    assert.same({ true, true }, { flow(0).is_symmetric, flow(0).is_linear })
    local F = flow(1) + fem.form(Q, radiation, { boundary = 2 })
    assert.same({ false, false }, { F.is_symmetric, F.is_linear })
    local at = { u = small_field(W, 1), p = small_field(Q, 2) }
    local J = F:linearize(at)
    local x, v = J:pack(at), J:pack { u = small_field(W, 3), p = small_field(Q, 4) }
    local function residual(vector)
      return J:pack(F:residual(J:unpack(vector)))
    end
    assert_near((residual(x + 1e-4 * v) - residual(x - 1e-4 * v)) / 2e-4, J(v), 1e-8)
    local linear = flow(0):linearize(at)
    local free = gp.eq(J:pack { u = W:dirichlet_mask():astype "f64" }, 0)
    assert_near(free * (1.75 * J(v) - linear(v)), free * (2 * J - J / 4 + -linear)(v), 1e-13)
    assert_near(J(v), J:into(v, v), 1e-15)
  end)

  it("gives the same in f32", function()
    local W = fem.space(mixed.bar(2, 1), { order = 2, components = 2 })
    local u, v = small_field(W, 1), small_field(W, 2)
    local expected = fem.energy(W, neo_hooke):linearize(u)(v)
    local single = fem.energy(W, neo_hooke, { dtype = "f32" })
    assert_near(expected, single:linearize(u)(v:astype "f32"), 1e-6)
    assert.equal("f32", single:residual(u).dtype)
  end)

  it("is the built-in operators, where it is their equation", function()
    local mesh = mixed.bar(2, 1)
    local W = fem.space(mesh, { order = 2, components = 2, dirichlet = 1 })
    local u, density = small_field(W, 1), gp.arange(1.0, mesh.cells)
    local function energy(q)
      local strain = q.grad_u:sym()
      return 2 * strain:dot(strain) + 1.5 * strain:trace() ^ 2 + q.density * q.u:dot(q.u) / 2
    end
    local A = fem.elasticity(W, { lambda = 3, mu = 2 }) + fem.mass(W, { coefficient = density })
    for degree, kinds in pairs { [false] = "mass + lambda + mu", [6] = "form" } do
      local F = fem.energy(W, energy, { inputs = { density = density }, degree = degree or nil })
      assert_near(A(u), F:residual(u), 1e-13)
      assert_near(A(u), F:linearize(u)(u), 1e-13)
      assert.matches(kinds, tostring(F:linearize(u)), 1, true)
    end
  end)

  it("takes new inputs, and leaves its operators the old ones", function()
    local mesh = fem.box({ cells = { 2, 2 }, simplices = true }):tag("left", {
      cells = function(x)
        return x < 0.5
      end,
    })
    local V, S = fem.space(mesh, { order = 2 }), fem.space(mesh, { order = 3 })
    local u = V:interpolate(1)
    local F = fem.form(V, function(q)
      return (q.c + q.t) * q.u ^ 2
    end, { cells = "left", inputs = { c = 2 } })
    local J = F:linearize(u)
    local function square(_, y)
      return y * y
    end
    local values = {
      { 3, 1.5 },
      { { left = 5, [1] = 7 }, 2.5 },
      { square, 1 / 6 },
      { { space = S, field = S:interpolate(square) }, 1 / 6 },
    }
    for _, case in ipairs(values) do
      support.assert_close(case[2], F:set({ c = case[1] }):residual(u):sum(), 1e-14)
    end
    support.assert_close(2 + 1 / 6, F:set({ t = 4 }):residual(u):sum(), 1e-14)
    support.assert_close(2, J(u):sum(), 1e-14)
  end)

  it("integrates any function, in all or by cell", function()
    local V = fem.space(fem.box { cells = { 2, 1 }, max = { 2, 1 } }, { order = 2 })
    local u = V:interpolate(function(x, y)
      return x * y
    end)
    local function moments(q)
      return q.u ^ 2, q.grad_u, q.h
    end
    support.assert_close({ 8 / 9, 1, 2, 2 }, { V:integrate(moments, { u = u }) }, 1e-14)
    support.assert_close(
      { 1 / 9, 7 / 9 },
      V:integrate(moments, { u = u, by_cell = true }):totable(),
      1e-14
    )
    support.assert_close(
      4,
      V:integrate(function(q)
        return q.x:dot(q.normal)
      end, { boundary = "all" }),
      1e-14
    )
  end)

  it("lets a coefficient be a field or a matrix", function()
    local mesh = mixed.bar(2, 1)
    local V, S = fem.space(mesh, { order = 2 }), fem.space(mesh)
    local function ramp(x, y)
      return 1 + x + 2 * y
    end
    local u = V:interpolate(ramp)
    local K = fem.laplace(V, { coefficient = { space = S, field = S:interpolate(ramp) } })
    support.assert_close(5 * 10.5, K(u):dot(u), 1e-13)
    support.assert_close(10.5, fem.mass(V, { coefficient = u })(V:interpolate(1)):sum(), 1e-13)
    local function varying(x)
      return gp.matrix { { 2 * x, 1 }, { 1, 3 } }
    end
    local rows = { { 3, 1 }, { 1, 3 } }
    for _, k in ipairs { rows, { [1] = gp.matrix(rows) }, varying } do
      local T = fem.space(mesh, { order = 2 })
      local A = fem.laplace(T, { coefficient = k })
      assert.is_true(A.is_symmetric)
      support.assert_close(3 * (3 + 4 + 12), A(u):dot(u), 1e-13)
      support.assert_close(k == varying and -8 or -5, T:flux(u, 2), 1e-12)
    end
  end)
end)

describe("a form #numerics", function()
  local V = fem.space(fem.box { cells = { 3, 3 } }, { order = 2, dirichlet = "xmin" })

  it("has a finite Jacobian where a gradient's length is zero", function()
    local F = fem.energy(V, function(q)
      return q.grad_u:dot(q.grad_u) / 2 + q.grad_u:norm() ^ 3
    end)
    local v = small_field(V, 1)
    assert_near(fem.laplace(V)(v), F:linearize(V:zeros())(v), 1e-14)
    assert.equal(0, F:residual(V:zeros()):norm())
  end)

  it("gets multigrid whose iterations stay flat", function()
    for _, simplices in ipairs { false, true } do
      local counts = {}
      for i, side in ipairs { 16, 64 } do
        local mesh = fem.box { cells = { side, side }, simplices = simplices }
        local W = fem.space(mesh, { order = 2, components = 2, dirichlet = "xmin" })
        local J = fem.energy(W, neo_hooke):linearize(W:interpolate(function(x, y)
          return 0.1 * x * y, 0.2 * x * x
        end))
        counts[i] = select(2, gp.cg(J, W:source { 0, 1 })).iterations
      end
      assert.is_true(counts[1] <= 20 and counts[2] <= counts[1] + 4, table.concat(counts, " "))
    end
  end)

  local function form(body, options)
    return function()
      fem.form(V, body, options)
    end
  end
  -- stylua: ignore
  local mistakes = {
    { form(function(q) return q.grad_u end), "test function, must be a scalar, got a vector" },
    { form(function(q) return 0, q.u end), "must be a vector of 2, got a scalar" },
    { form(function(q) return q.k end), 'no "k", only grad_u, h, t, u, x' },
    { form(function(q) return q.normal[1] end), "give the form a boundary" },
    { form(function(q) return q.u end, { inputs = { x = 1 } }), "q.x has a meaning already" },
    { form(function(q) return q.u end, { inputs = { b = { 1, 2 } } }), "gp.vector" },
    { function() fem.form(V, function(q) return q.u end):set { load = 1 } end, "load" },
    { function() fem.form({ u = V }, function(q) return q.u end) end, "{u = {f0, f1}}" },
    { function() fem.energy(V, function(q) return q.u, q.grad_u end) end, "one scalar" },
    { function() fem.laplace(V, { coefficient = { { 1, 2 }, { 0, 1 } } }) end, "be symmetric" },
    { function() fem.form(V, advection); V:flux(V:zeros(), "xmin") end, "coefficient = k" },
  }
  for _, mistake in ipairs(mistakes) do
    it("says: " .. mistake[2], function()
      support.assert_raises(mistake[1], mistake[2])
    end)
  end

  it("raises once a captured value has changed", function()
    local load = 1
    local F = fem.form(V, function(q)
      return -load, q.grad_u
    end)
    load = 2
    support.assert_raises(function()
      F:residual(V:zeros())
    end, '"load" has changed', "inputs")
  end)
end)
