-- Solutions of forms against NGSolve's values, and the published ones of a cylinder in a channel.

local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem

-- Each case gives its quantities by name.
local cases = {}

local function value_at(V, u, x, y)
  return V:probe { { x, y } }(u):reshape(-1)[1]
end

local function integrals(V, u)
  local sums = {
    V:integrate(function(q)
      return V.components > 1 and q.u:dot(q.u) or q.u ^ 2, q.u
    end, { u = u }),
  }
  local found = { integral_u2 = sums[1], integral_u = sums[2] }
  found.integral_ux, found.integral_uy, found.integral_uz = table.unpack(sums, 2)
  return found
end

function cases.nonlinear_heat(mesh, order, preconditioner)
  local V = fem.space(mesh, { order = order, dirichlet = "fixed" })
  local F = fem.form(V, function(q)
    return -10, (1 + q.u ^ 2) * q.grad_u
  end)
  return integrals(V, F:solve { preconditioner = preconditioner })
end

function cases.advection(mesh, order, preconditioner)
  local walls = { "fixed", "free", mesh.face_names.hole and "hole" or nil }
  local V = fem.space(mesh, { order = order, dirichlet = walls })
  local F = fem.form(V, function(q)
    local wind = gp.vector { 1, 0.5 * q.x[1] - 0.3, mesh.dim == 3 and 0.25 or nil }
    return wind:dot(q.grad_u) - 1, 0.05 * q.grad_u
  end)
  return integrals(V, F:solve { preconditioner = preconditioner })
end

function cases.neo_hooke(mesh, order, preconditioner)
  local dim, mu, lambda = mesh.dim, 1000 / 2.6, 300 / 0.52
  local V = fem.space(mesh, { order = order, components = dim, dirichlet = "fixed" })
  local E = fem.energy(V, function(q)
    local F = gp.identity(dim) + q.grad_u
    local log_j = gp.log(F:det())
    local work = (dim == 2 and -20 or -3) * q.u[dim]
    return mu / 2 * (F:dot(F) - dim) - mu * log_j + lambda / 2 * log_j ^ 2 - work
  end)
  return integrals(V, E:solve { preconditioner = preconditioner })
end

local function taylor_hood(mesh, order)
  local walls = { "inlet", "wall", "obstacle" }
  return fem.space(mesh, { order = order, components = 2, dirichlet = walls }),
    fem.space(mesh, { order = order - 1 })
end

function cases.stokes(mesh, order, preconditioner)
  local W, Q = taylor_hood(mesh, order)
  local F = fem.form({ u = W, p = Q }, function(q)
    return { u = { 0, q.grad_u - q.p * gp.identity(2) }, p = { -q.grad_u:trace() } }
  end)
  local function inflow(_, y)
    return 4 * y * (1 - y), 0
  end
  local flow = F:solve { values = { u = { inlet = inflow } }, preconditioner = preconditioner }
  local found = { integral_p = Q:integrate(flow.p) }
  found.integral_ux2, found.integral_uy2 = W:integrate(function(q)
    return q.u[1] ^ 2, q.u[2] ^ 2
  end, { u = flow.u })
  found["ux(1.6,0.5)"] = value_at(W, flow.u, 1.6, 0.5)
  found["p(0.4,0.5)"] = value_at(Q, flow.p, 0.4, 0.5)
  return found
end

function cases.cylinder(mesh, order, preconditioner)
  local W, Q = taylor_hood(mesh, order)
  local F = fem.form({ u = W, p = Q }, function(q)
    local stress = 0.001 * q.grad_u - q.p * gp.identity(2)
    return { u = { q.grad_u * q.u, stress }, p = { -q.grad_u:trace() } }
  end)
  local function inflow(_, y)
    return 1.2 * y * (0.41 - y) / 0.41 ^ 2, 0
  end
  local flow = F:solve { values = { u = { inlet = inflow } }, preconditioner = preconditioner }
  local on_obstacle = fem.space(mesh, { order = order, components = 2, dirichlet = "obstacle" })
  local reactions = F:residual(flow, { constrained = false }).u
  local force = gp.where(on_obstacle:dirichlet_mask(), reactions, 0):sum { axis = 1 }
  return {
    drag = -500 * force[1],
    lift = -500 * force[2],
    pressure_difference = value_at(Q, flow.p, 0.15, 0.2) - value_at(Q, flow.p, 0.25, 0.2),
  }
end

local function solve(folder, row, preconditioner)
  return cases[row.case](fem.load(folder .. "/forms/" .. row.mesh), row.order, preconditioner)
end

local function check_rows(folder, preconditioner, is_chosen)
  local solved = {}
  for _, row in ipairs(support.read_tsv(folder .. "/forms/cases.tsv")) do
    local name = ("%s of order %d on %s"):format(row.case, row.order, row.mesh)
    if is_chosen(row) then
      solved[name] = solved[name] or solve(folder, row, preconditioner)
      local difference = math.abs(solved[name][row.quantity] / row.value - 1)
      assert(
        difference <= row.tolerance,
        ("%s: %s is off by %g"):format(name, row.quantity, difference)
      )
    end
  end
  assert.is_not_nil(next(solved))
end

local function is_smallest(row)
  return row.order == 1 and row.mesh:find "tri"
end

local function is_small(row)
  return row.order == 1 or row.order == 2 and row.case == "stokes"
end

support.on_each_device("the reference solutions of forms", function(device)
  local is_emulated = support.is_emulated(device)
  support.it_with_data("match the small rows", function(folder)
    check_rows(folder, nil, (is_emulated or device.backend == "cpu") and is_smallest or is_small)
  end)

  for _, preconditioner in ipairs { false, "multigrid" } do
    local name = ("match the rows with %s #slow"):format(preconditioner or "the defaults")
    support.it_with_data(name, function(folder)
      check_rows(folder, preconditioner or nil, function(row)
        return is_smallest(row) or not is_emulated
      end)
    end)
  end
end)

describe("flow past a cylinder #numerics", function()
  support.it_with_data("has Schaefer and Turek's drag, lift and pressure #slow", function(folder)
    local row = { case = "cylinder", order = 3, mesh = "meshes/cylinder-o2-v41-ascii.msh" }
    local found = solve(folder, row)
    assert.near(1, found.drag / 5.57953523384, 3e-6)
    assert.near(1, found.lift / 0.010618948146, 5e-5)
    assert.near(1, found.pressure_difference / 0.11752016697, 4e-4)
  end)
end)
