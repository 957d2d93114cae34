-- Distributed forms against the same problem in one process.

local assert = require "luassert"
local gp = require "gpuport"
local mixed = require "spec.fem.mixed"
local mpi = require "gpuport.mpi"

local fem = gp.fem

local function conduction(q)
  return gp.vector({ 1, 0.5 }):dot(q.grad_u) - 3, (q.k + q.u ^ 2) * q.grad_u
end

local function radiation(q)
  return q.u ^ 4
end

local function neo_hooke(q)
  local F = gp.identity(2) + q.grad_u
  return F:dot(F) / 2 - gp.log(F:det()) + 2 * gp.log(F:det()) ^ 2 + 0.05 * q.u[2]
end

local function flow(q)
  local stress = 0.02 * q.grad_u - q.p * gp.identity(2)
  return { u = { q.grad_u * q.u, stress }, p = { -q.grad_u:trace() } }
end

local function lid(x)
  return 4 * x * (1 - x), 0
end

return function(checks)
  local it, compare = checks.it, checks.compare
  local hanging = fem.box({ cells = { 3, 2 } }):refine { cells = { 1, 4 } }

  it("gives a form's residual, Jacobian and matrix", function()
    for _, coarse in ipairs { hanging, mixed.bar(2, 1) } do
      compare(coarse, 1, 1e-11, function(mesh)
        local V, S = fem.space(mesh, { order = 2, dirichlet = 1 }), fem.space(mesh)
        local u, k = V:points():sum { axis = 2 } ^ 2, { space = S, field = S:interpolate(1) + 1 }
        local F = fem.form(V, conduction, { inputs = { k = k } })
          + fem.form(V, radiation, { boundary = "all" })
        local J = F:linearize(u)
        local matrix = J:assemble()
        local by_cell = V:integrate(radiation, { u = u, by_cell = true })
        return { F:residual(u):dot(u), J(u):norm(), matrix(gp.arange(1.0, V.dofs)), by_cell }
      end)
    end
  end)

  it("scales and negates forms and operators", function()
    compare(hanging, 0, 1e-11, function(mesh)
      local V = fem.space(mesh, { order = 2, dirichlet = 1 })
      local u, F = V:points():sum { axis = 2 }, fem.form(V, conduction, { inputs = { k = 1 } })
      local J, G = F:linearize(u), 3 * F - F / 4 + -F * 2
      local A = 3 * J - fem.mass(V) / 4 + -fem.laplace(V) * 2
      local fields = { u = fem.space(mesh, { order = 2, components = 2 }), p = V }
      local at = { u = fields.u:interpolate(lid), p = u }
      local S = fem.form(fields, flow):linearize(at)
      return { G:residual(u):norm(), A(u):norm(), A:diagonal():sum(), (2 * S - S / 4)(at).p:norm() }
    end)
  end)

  if checks.is_small then
    return
  end

  for _, preconditioner in ipairs { "direct", "multigrid" } do
    it("solves nonlinear forms with " .. preconditioner, function()
      compare(hanging, 2, 1e-7, function(mesh)
        local V = fem.space(mesh, { order = 2, dirichlet = "xmin" })
        local F = fem.form(V, conduction, { inputs = { k = gp.linspace(1, 2, mesh.cells) } })
          + fem.form(V, radiation, { boundary = "xmax" })
        local u = F:solve { values = 1, preconditioner = preconditioner }
        local W = fem.space(mesh, { order = 2, components = 2, dirichlet = "xmin" })
        local d, info = fem.energy(W, neo_hooke):solve { preconditioner = preconditioner }
        assert.is_true(info.linear_iterations <= 12 * info.iterations)
        return { V:norm(u), W:norm(d) }
      end)
    end)

    it("solves a flow whose pressure floats, with " .. preconditioner, function()
      compare(fem.box { cells = { 3, 3 }, simplices = true }, 1, 1e-6, function(mesh)
        local W = fem.space(mesh, { order = 2, components = 2, dirichlet = "all" })
        local Q = fem.space(mesh, { order = 1 })
        local fields = fem
          .form({ u = W, p = Q }, flow)
          :solve { values = { u = { ymax = lid } }, preconditioner = preconditioner }
        return { W:norm(fields.u), fields.p:max() }
      end)
    end)
  end

  it("steps fields in time", function()
    compare(fem.box { cells = { 3, 2 } }, 1, 1e-3, function(mesh)
      local V = fem.space(mesh, { order = 2, dirichlet = "xmin" })
      local F = fem.form({ a = V, b = V }, function(q)
        return { a = { q.a * q.b, q.grad_a }, b = { -q.a, 0.1 * q.grad_b } }
      end)
      local function rising(_, y, _, t)
        return t * y
      end
      local fields = F:evolve({ a = 0, b = 0 }, { to = 0.5, atol = 1e-3, values = { a = rising } })
      return { V:norm(fields.a), V:norm(fields.b) }
    end)
  end)

  it("collects a system's vector in the order of one process", function()
    local function packed(mesh)
      local W, Q = fem.space(mesh, { order = 2, components = 2 }), fem.space(mesh)
      local fields = { u = W:interpolate(lid), p = Q:points():sum { axis = 2 } }
      return fem.form({ u = W, p = Q }, flow):linearize(fields):pack(fields)
    end
    local whole = mpi.broadcast(packed(mpi.distribute(hanging)):collect())
    checks.close(packed(hanging), whole, 1e-14, "the vector")
  end)
end
