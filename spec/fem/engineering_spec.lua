-- Models, materials, loads and results of fem.solve, against closed forms.

local gp = require "gpuport"
local mixed = require "spec.fem.mixed"
local support = require "spec.support"

local fem, close = gp.fem, support.assert_close

local steel = { young = 200, poisson = 0.3 }
local rollers = { { x = "xmin", y = "ymin" }, { x = "xmin", y = "ymin", z = "zmin" } }

local function solve(problem)
  problem.mesh = problem.mesh or fem.box { cells = { 2, 1 } }
  problem.dirichlet = problem.dirichlet or rollers[problem.mesh.dim - 1]
  problem.solver = { rtol = 1e-11 }
  return fem.solve(problem)
end

local function stress_of(problem, point)
  return select(3, solve(problem)).stress:at({ point or { 0.3, 0.6 } })[1]:totable()
end

-- Of a pipe with the radii 1 and 2.
local function wall(cells, simplices)
  return fem.box { cells = cells, min = { 1, 0 }, max = { 2, 0.25 }, simplices = simplices }
end

local function ring(simplices)
  local options = { cells = { 8, 16 }, min = { 1, 0 }, max = { 2, math.pi / 2 } }
  options.simplices = simplices
  return fem.box(options):warp(function(r, angle)
    return r * math.cos(angle), r * math.sin(angle)
  end)
end

support.on_each_device("a problem", function()
  it("has the right stress across a plane model", function()
    for model, across in pairs { ["plane stress"] = 0, ["plane strain"] = 30 } do
      local u, V, info = solve { model = model, elasticity = steel, pressure = { xmax = -100 } }
      close({ 100, 0, across, 0, 0, 0 }, info.stress:at({ { 0.3, 0.6 } })[1]:totable(), 1e-8)
      assert.near(across, info.operator:stress(u):slice({}, 3):max(), 1e-6)
      close({ 100, across, 0 }, { info.stress:principal():max() }, 1e-7)
      close(math.sqrt(1e4 + across ^ 2 - 100 * across), info.stress:von_mises():min(), 1e-8)
      close((100 - 0.3 * across) / 200, V:probe { 1, 1 }(u)[1][1], 1e-8)
    end
  end)

  it("expands a nearly incompressible ring freely, and no more", function()
    local elasticity = { young = 1, poisson = 0.4999, expansion = 0.01 }
    local u, V, info = solve {
      mesh = wall { 1, 1 },
      model = "axisymmetric",
      elasticity = elasticity,
      temperature = 2,
      dirichlet = { y = "ymin" },
    }
    assert.is_true(gp.abs(u - 0.02 * V:points()):max() < 1e-8)
    assert.is_true(info.stress:von_mises():max() < 1e-7 and info.stress:max() < 1e-5)
  end)
end)

describe("a problem #numerics", function()
  it("conducts through a pipe's wall, and weighs its space's integrals", function()
    local T, V, info = solve {
      mesh = wall { 8, 1 },
      order = 4,
      model = "axisymmetric",
      coefficient = 3,
      dirichlet = { xmin = 100 },
      robin = { xmax = { coefficient = 5, ambient = 20 } },
    }
    local flow = 2 * math.pi * 0.25 * 80 / (math.log(2) / 3 + 1 / 10)
    close({ flow, flow }, { info.operator:reaction(T, "xmin"), V:flux(T, "xmax") }, 1e-5)
    local one, volume = V:interpolate(1), math.pi * 3 * 0.25
    local by_form = fem.form(V, function(q)
      return q.u
    end)
    local volumes =
      { V:integrate(one), V:norm(one) ^ 2, V:source(1, { constrained = false }):sum() }
    volumes[4] = by_form:residual(one, { constrained = false }):sum()
    close({ volume, volume, volume, volume }, volumes, 1e-12)
    close(-flow / (2 * math.pi * 0.25 * 3 * 1.5), V:probe { 1.5, 0.1 }(V:gradient(T))[1][1], 1e-4)
  end)

  it("gives Lame's stresses in a pipe, however incompressible", function()
    for _, poisson in ipairs { 0.3, 0.45, 0.4999, 0.499999 } do
      for _, simplices in ipairs { false, true } do
        local expected = { -1, 2 * poisson / 3, 5 / 3, 0, 0, 0 }
        local problem = { elasticity = { young = 1, poisson = poisson }, pressure = { xmin = 1 } }
        problem.mesh, problem.model = wall({ 16, 2 }, simplices), "axisymmetric"
        problem.dirichlet = { y = { "ymin", "ymax" } }
        close(expected, stress_of(problem, { 1, 0.125 }), 0.01)
        problem.mesh, problem.model, problem.dirichlet =
          ring(simplices), nil, { y = "ymin", x = "ymax" }
        local u, _, info = solve(problem)
        close(5 / 3, info.stress:component("yy"):at { { 1, 0 } }[1], 0.02)
        close(-1, select(2, info.operator:reaction(u, "ymin")), 1e-7)
        assert.is_true(info.iterations < 40)
      end
    end
  end)

  it("squeezes a thin bonded disc of rubber in few iterations", function()
    local u, _, info = solve {
      mesh = fem.box { cells = { 40, 2 }, max = { 40, 1 } },
      model = "axisymmetric",
      elasticity = { young = 3, poisson = 0.499999 },
      dirichlet = { "ymin", "ymax", x = "xmin" },
      values = { ymax = { 0, -1 } },
    }
    -- Gent and Lindley's modulus is 6 mu (R / 2 h)^2.
    close(1, select(2, info.operator:reaction(u, "ymin")) / (math.pi * 40 ^ 2 * 2400), 0.02)
    assert.is_true(info.iterations < 30)
  end)

  it("lets the pressure jump between two rubbers and steel", function()
    local mesh =
      fem.box({ cells = { 2, 3 } }):tag("a", { cells = { 3, 4 } }):tag("b", { cells = { 5, 6 } })
    local young, poisson = { 100, a = 1, b = 5 }, { 0.3, a = 0.4999, b = 0.499 }
    local _, _, info = solve {
      mesh = mesh,
      elasticity = { young = young, poisson = poisson },
      dirichlet = { x = { "xmin", "xmax" }, y = "ymin" },
      values = function(x)
        return 0.01 * x, 0
      end,
    }
    for k, key in ipairs { 1, "a", "b" } do
      local xx = 0.01 * young[key] / (1 - poisson[key] ^ 2)
      local point = mesh:cell(2 * k).centre
      close({ xx, 0, poisson[key] * xx, 0, 0, 0 }, info.stress:at({ point })[1]:totable(), 1e-6)
    end
  end)

  it("is stressed by a computed temperature, on every kind of cell", function()
    local mesh = mixed.bar(3, 1)
    local T, S = fem.solve {
      mesh = mesh,
      dirichlet = "all",
      values = 10,
      order = 1,
      solver = { rtol = 1e-12 },
    }
    local elasticity = { young = 200, poisson = 0.3, expansion = 1e-3 }
    local same_order = fem.space(mesh, { order = 2 }):interpolate(10)
    for _, temperature in ipairs { { space = S, field = T }, same_order, 10 } do
      local problem =
        { mesh = mesh, elasticity = elasticity, dirichlet = "all", temperature = temperature }
      local stress = select(3, solve(problem)).stress
      close({ -5, -5, -5, 0, 0, 0 }, { stress:max() }, 1e-8)
      close({ -5, -5, -5, 0, 0, 0 }, { stress:min() }, 1e-8)
    end
  end)

  it("has an orthotropic material's compliance, along any axes", function()
    -- stylua: ignore
    local wood = {
      young_x = 10, young_y = 2, young_z = 1, poisson_xy = 0.3, poisson_yz = 0.4, poisson_xz = 0.2,
      shear_xy = 0.8, shear_yz = 0.3, shear_xz = 0.6,
      expansion_x = 1, expansion_y = 2, expansion_z = 3,
    }
    local function strains(problem)
      problem.elasticity, problem.mesh = wood, problem.mesh or fem.box { cells = { 1, 1, 1 } }
      local u, V = solve(problem)
      return V:probe({ table.unpack({ 1, 1, 1 }, 1, V.components) })(u)[1]:totable()
    end
    close({ 0.1, -0.03, -0.02 }, strains { force = { xmax = { 1, 0, 0 } } }, 1e-8)
    close({ 1, 2, 3 }, strains { temperature = 1 }, 1e-8)
    wood.axis_x, wood.axis_y = { 0, 0, 2 }, { 1, 0, 1 }
    close({ 0.5, -0.2, -0.03 }, strains { force = { xmax = { 1, 0, 0 } } }, 1e-8)
    close({ 2, 3, 1 }, strains { temperature = 1 }, 1e-8)
    wood.axis_x, wood.axis_y = { 1, 1 }, nil
    local mesh = fem.box { cells = { 2, 2 } }
    local u, V = solve {
      mesh = mesh,
      model = "plane stress",
      elasticity = wood,
      neumann = { xmax = { 1, 0 }, xmin = { -1, 0 } },
      mass = 1e-7,
      dirichlet = {},
    }
    local slope = V:probe({ 0.5, 0.5 }):gradient(u)[1][1][1]
    close((0.1 + 0.5 - 0.06 + 1 / 0.8) / 4, slope, 1e-5)
  end)

  it("balances weight, pressure and a total force, in each model", function()
    for model, volume in pairs { ["plane stress"] = 0.25, axisymmetric = 0.75 * math.pi } do
      local u, _, info = solve {
        mesh = wall({ 2, 2 }, true),
        model = model,
        elasticity = steel,
        dirichlet = "ymin",
        density = 3,
        gravity = { 0, -10 },
        pressure = { ymax = 2 },
        force = { xmax = { 0, -7 } },
      }
      close(30 * volume + 8 * volume + 7, select(2, info.operator:reaction(u, "ymin")), 1e-8)
    end
  end)

  it("shares a corner's force between a slanted wall and a clamp", function()
    local mesh = fem.box({ cells = { 4, 4 } }):warp(function(x, y)
      return x, y * (1 + x / 2)
    end)
    local u, _, info = solve {
      mesh = mesh,
      elasticity = { young = 1, poisson = 0.3, expansion = 1 },
      temperature = 1,
      sliding = { "ymin", "ymax" },
      dirichlet = { "xmin", "xmax" },
    }
    close({ 1.25, -2.5 }, { info.operator:reaction(u, "ymax") }, 1e-9)
    close({ -3.75, 0 }, { info.operator:reaction(u, "xmax") }, 1e-9)
  end)

  it("has a solid shaft's stress on its axis, and where nodes hang", function()
    for _, mesh in ipairs {
      fem.box { cells = { 2, 2 } },
      fem.box({ cells = { 2, 2 } }):refine { cells = { 1 } },
    } do
      local problem = { mesh = mesh, model = "axisymmetric", elasticity = steel }
      problem.dirichlet, problem.pressure = { y = "ymin" }, { xmax = 2, ymax = 5 }
      close({ -2, -5, -2, 0, 0, 0 }, stress_of(problem, { 0, 0.4 }), 1e-7)
    end
  end)

  it("gives results that probes, integrals and files take", function()
    local _, V, info =
      solve { elasticity = steel, model = "plane stress", force = { xmax = { 4, 0 } } }
    local mises = info.stress:von_mises()
    close(
      { 4, 4, 4 },
      { V:integrate(mises), V:probe { 0.2, 0.2 }(mises)[1], mises:at { 0.2, 0.2 }[1] },
      1e-8
    )
    local folder <close> = support.temporary_folder()
    V:save(folder.path .. "/s.vtu", { stress = info.stress, mises = mises })
    assert.matches('Name="stress"', support.read(folder.path .. "/s.vtu"), 1, true)
  end)

  it("follows loads that change in time", function()
    local times = {}
    local T, V = fem.solve {
      mesh = fem.box({ cells = { 2, 1 } }):tag("b", { cells = { 2 } }),
      capacity = { 2, b = 6 },
      initial = 1,
      source = {
        b = function(_, _, _, t)
          return 4 * t
        end,
      },
      neumann = {
        xmin = function(_, _, _, t)
          return t ^ 2
        end,
        xmax = function(_, _, _, nx, _, _, t)
          return -nx * t
        end,
      },
      time = {
        to = 3,
        every = 1.5,
        rtol = 1e-7,
        call = function(t, u, space)
          table.insert(times, space:integrate(u) > 0 and t)
        end,
      },
    }
    assert.same({ 1.5, 3 }, times)
    local heat = V:integrate(function(q)
      return q.c * q.T
    end, { T = T, c = { 2, b = 6 } })
    close(4 + 9 + 9 - 4.5, heat, 1e-6)
  end)

  local halves = fem.box({ cells = { 2, 1 } }):tag("b", { cells = { 2 } })

  it("shares thermal stress and pressure among supports that meet", function()
    for _, model in ipairs { "plane strain", "axisymmetric" } do
      for _, poisson in ipairs { 0.3, 0.499 } do
        local u, _, info = solve {
          mesh = wall { 2, 2 },
          model = model,
          elasticity = { young = 1 - 2 * poisson, poisson = poisson, expansion = 1 },
          temperature = 4,
          dirichlet = { "xmin", "xmax", "ymin", "ymax" },
        }
        local force = model == "axisymmetric" and -4 * math.pi or -1
        close({ force, 0 }, { info.operator:reaction(u, "xmax") }, 1e-7)
      end
    end
  end)

  it("takes each cell's side of a function that jumps", function()
    local function step(x)
      return gp.where(gp.gt(x, 0.5), 10, 1)
    end
    local _, _, info =
      solve { elasticity = { young = step, poisson = 0 }, force = { xmax = { 1, 0 } } }
    close({ 1, 1 }, { info.stress:von_mises():min(), info.stress:von_mises():max() }, 1e-8)
    _, _, info = solve {
      elasticity = { young = 1, poisson = 0, expansion = 1 },
      temperature = step,
      dirichlet = { x = "xmin", y = { "ymin", "ymax" } },
    }
    close(
      { -1, -10 },
      info.stress:component("yy"):at({ { 0.49, 0.5 }, { 0.51, 0.5 } }):totable(),
      1e-8
    )
  end)

  it("needs no constants along z in plane stress", function()
    local ply = { young_x = 140, young_y = 10, poisson_xy = 0.3, shear_xy = 5 }
    ply.expansion_x, ply.expansion_y = 1, 2
    local u, V = solve {
      model = "plane stress",
      elasticity = ply,
      temperature = 1,
      force = { xmax = { 140, 0 } },
    }
    close({ 2, 1.7 }, V:probe { 1, 1 }(u)[1]:totable(), 1e-8)
  end)

  it("gives its stress to a form, with each material's values", function()
    local u, V, info = solve {
      mesh = halves,
      elasticity = { young = { 1, b = 3 }, poisson = 0 },
      dirichlet = { x = "xmin", y = { "ymin", "ymax" } },
      values = { ymax = { 0, 1 } },
    }
    local inputs = { s = info.stress, mises = info.stress:von_mises(), g = V:gradient(u) }
    inputs.k = { gp.identity(2), b = gp.matrix { { 1, 4 }, { 0, 1 } } }
    function inputs.b(x)
      return 1, x
    end
    local found = {
      V:integrate(function(q)
        return q.s[2] ^ 2, q.mises ^ 2, q.g[2][2], q.k[1][2], q.b[2]
      end, inputs),
    }
    close({ 5, 5, 1, 2, 0.5 }, found, 1e-8)
  end)

  it("keeps the heat of a start that goes by tag", function()
    local T = fem.solve {
      mesh = halves,
      capacity = { 1, b = 3 },
      initial = { 0, b = 100 },
      time = { to = 10 },
    }
    close({ 75, 75 }, { T:min(), T:max() }, 1e-4)
  end)

  local function in_time(keys)
    return function()
      keys.mesh, keys.capacity, keys.initial, keys.time = halves, keys.capacity or 1, 0, { to = 1 }
      fem.solve(keys)
    end
  end

  local function problem(keys)
    return function()
      keys.elasticity = keys.elasticity or steel
      solve(keys)
    end
  end
  local astride = fem.box { cells = { 2, 1 }, min = { -1, 0 } }
  local rubber = { young = 1, poisson = 0.4999 }
  -- stylua: ignore
  for _, mistake in ipairs {
    { problem { gravity = { 0, -9.81 } }, "needs a density" },
    { problem { model = "axisymmetric", mesh = astride }, "negative radius" },
    { problem { model = "axisymmetric", dirichlet = { x = "xmin" } }, "singular", "y" },
    { problem { elasticity = rubber, dirichlet = { x = "xmin" } }, "singular" },
    { problem { model = "plane stress", mesh = fem.box { cells = { 1, 1, 1 } } }, "2-D mesh" },
    { problem { temperature = 5 }, "needs an expansion" },
    { problem { pressure = { lid = 1 } }, '"lid"' },
    { problem { force = { xmax = 5 } }, "a list of 2 numbers" },
    { problem { elasticity = { young = 1, poisson = { 0.5 } } }, "below 0.5" },
    { problem { elasticity = { young_x = 1, young_y = 1 } }, "needs young_z" },
    { problem { elasticity = rubber, order = 1 }, "above 0.4902", "use order = 2" },
    { function() fem.solve { mesh = astride, pressure = { xmin = 1 } } end, "needs elasticity" },
    { function() fem.solve { mesh = astride, time = { to = 1 } } end, "needs capacity" },
    { in_time { density = 7800 }, "density * specific heat" },
    { in_time { capacity = { 1, b = -1 } }, "must not be negative" },
    { in_time { source = function(x, y, t) return x * y * t end }, "would get z as its t" },
    { in_time { neumann = { xmin = function(t) return t end } }, "would get x as its t" },
    { in_time { coefficient = function(T) return T end }, "not the field T" },
    { problem { pressure = { xmax = function(x, y, nx) return x * y * nx end } }, "z as its nx" },
  } do
    it("says: " .. mistake[2], function()
      support.assert_raises(table.unpack(mistake))
    end)
  end
end)
