-- fem.modes and fem.buckling, against closed forms and other programs.

local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local assert_close, assert_raises = support.assert_close, support.assert_raises

local function assert_relative(expected, values, tolerance)
  for i, value in ipairs(expected) do
    assert_close(value == 0 and 0 or 1, values[i] / (value == 0 and 1e-300 or value), tolerance)
  end
end

local function with(problem, changes)
  for key, value in pairs(problem) do
    changes[key] = changes[key] == nil and value or changes[key] or nil
  end
  return changes
end

support.on_each_device("fem.modes", function()
  it("finds a cell's modes", function()
    local mesh = fem.box { cells = { 1, 1 } }
    local hertz = fem.modes { mesh = mesh, order = 1, density = 3, dirichlet = "xmin" }
    assert_relative({ 1, math.sqrt(5) }, 2 * math.pi * hertz, 1e-12)
  end)
end)

describe("fem.modes #numerics", function()
  local rollers = { x = { "xmin", "xmax" }, y = { "ymin", "ymax" } }

  -- Between rollers a square has waves of shear and of pressure, with mu = 1 and density 1.
  local function square_hertz(lambda)
    local pressure = math.sqrt(lambda + 2) / 2
    local list = { pressure, pressure, 2 ^ 0.5 / 2, 5 ^ 0.5 / 2, 5 ^ 0.5 / 2, 8 ^ 0.5 / 2 }
    table.sort(list)
    return { table.unpack(list, 1, 4) }
  end

  it("finds a square's waves in any units, with shapes of unit mass", function()
    for _, units in ipairs { { 1, 8e10, 7800 }, { 1000, 8e4, 7.8e-9 }, { 1e-6, 8e10, 2330 } } do
      local side, mu, density = table.unpack(units)
      local hertz, shapes, V = fem.modes {
        mesh = fem.box { cells = { 3, 3 }, max = { side, side } },
        order = 4,
        elasticity = { lambda = mu, mu = mu },
        density = density,
        dirichlet = rollers,
        count = 4,
      }
      assert_relative(square_hertz(1), hertz * side * math.sqrt(density / mu), 1e-4)
      assert_close(1, density * V:norm(shapes[2]) ^ 2, 1e-8)
    end
  end)

  it("doesn't lock", function()
    local problem =
      { mesh = fem.box { cells = { 6, 6 }, simplices = true }, density = 1, count = 4 }
    problem.elasticity = { lambda = 5000, mu = 1 }
    local held = fem.modes(with(problem, { dirichlet = rollers, count = 2 }))
    assert_relative({ 2 ^ 0.5 / 2, 5 ^ 0.5 / 2 }, held, 5e-3)
    assert_relative({ 0, 0, 0 }, fem.modes(problem), 0)
  end)

  it("gives each loose piece its rigid motions", function()
    local problem = { elasticity = { young = 2e11, poisson = 0 }, density = 8000 }
    local rod = fem.box { cells = { 6, 1, 1 }, max = { 1, 0.02, 0.02 } }
    local hertz = fem.modes(with(problem, { mesh = rod, order = 3, count = 8 }))
    local bending = 4.73004 ^ 2 / (2 * math.pi) * 5000 * 0.02 / math.sqrt(12)
    assert_relative({ 0, 0, 0, 0, 0, 0, bending, bending }, hertz, 3e-3)
    local block = fem.box { cells = { 6, 5, 4 }, simplices = true }
    local _, _, _, info = fem.modes(with(problem, { mesh = block, order = 1, count = 7 }))
    assert.is_true(info.iterations < 25)
    local voxels = gp.array({ { 1, 1, 0, 1, 1 }, { 1, 1, 0, 1, 1 } }, { dtype = "u8" })
    hertz = fem.modes(with(problem, { mesh = fem.voxels(voxels), count = 8 }))
    assert_relative({ 0, 0, 0, 0, 0, 0, hertz[8] }, hertz, 1e-8)
    assert.is_true(hertz[7] > 100)
  end)

  it("takes a density by tag, and an axisymmetric model", function()
    local strip = fem.box({ cells = { 2, 1 }, max = { 2, 0.1 } }):tag("light", { cells = { 2 } })
    local problem = { mesh = strip, order = 6, dirichlet = "xmin", count = 1 }
    local hertz = fem.modes(with(problem, { density = { [1] = 4, light = 1 } }))
    local k = 2 * math.pi * hertz[1]
    assert_close(2, math.tan(2 * k) * math.tan(k), 1e-7)
    hertz = fem.modes(with(problem, { model = "axisymmetric", density = 1, dirichlet = "xmax" }))
    assert_close(2.404825557695773 / 2, 2 * math.pi * hertz[1], 1e-8)
  end)

  it("honours sliding and periodic faces", function()
    local square = fem.box { cells = { 4, 4 } }
    local turned = square:warp(function(x, y)
      return 0.8 * x - 0.6 * y, 0.6 * x + 0.8 * y
    end)
    local problem = { mesh = turned, order = 3, density = 1, count = 4 }
    problem.elasticity, problem.sliding = { lambda = 1, mu = 1 }, { "xmin", "xmax", "ymin", "ymax" }
    local hertz, shapes, V = fem.modes(problem)
    assert_relative(square_hertz(1), hertz, 1e-4)
    assert_close(1, V:norm(shapes[1]), 1e-8)
    hertz = fem.modes(with(problem, { elasticity = { lambda = 5000, mu = 1 }, count = 1 }))
    assert_relative({ 2 ^ 0.5 / 2 }, hertz, 1e-4)
    local upright = fem.modes(with(problem, { mesh = square, sliding = "xmin" })):totable()
    assert_relative(
      { 0, table.unpack(upright, 2) },
      fem.modes(with(problem, { sliding = "xmin" })),
      1e-8
    )
    local periodic = { xmin = "xmax", ymin = "ymax" }
    hertz = fem.modes { mesh = square, order = 4, density = 1, periodic = periodic }
    assert_relative({ 0, 1, 1, 1, 1, 2 ^ 0.5 }, hertz, 1e-5)
  end)

  it("names a mistake", function()
    local problem = { mesh = fem.box { cells = { 1, 1 } }, density = 1, dirichlet = "xmin" }
    for message, changes in pairs {
      ["need a density"] = { density = false },
      ["density must be positive"] = { density = -1 },
      ["the density"] = { density = {} },
      ["leave out source"] = { source = 1 },
      ["only 6 unknowns"] = { count = 7 },
    } do
      assert_raises(function()
        fem.modes(with(problem, changes))
      end, message)
    end
  end)

  local function check_rows(folder, is_chosen)
    for _, row in ipairs(support.read_tsv(folder .. "/simplex/modes.tsv")) do
      if is_chosen(row) then
        local hertz = fem.modes {
          mesh = fem.load(folder .. "/simplex/meshes/" .. row.mesh:gsub("%*", "v41-bin")),
          order = row.order,
          elasticity = { young = 1000, poisson = 0.3 },
          density = 1,
          dirichlet = "fixed",
        }
        assert_relative({ row.f1, row.f2, row.f3, row.f4, row.f5, row.f6 }, hertz, row.tolerance)
      end
    end
  end

  support.it_with_data("matches modes.tsv in 2-D at order 2", function(folder)
    check_rows(folder, function(row)
      return row.dim + row.order == 4
    end)
  end)

  support.it_with_data("matches the rest of modes.tsv #slow", function(folder)
    check_rows(folder, function(row)
      return row.dim + row.order > 4
    end)
  end)

  support.it_with_data("matches NAFEMS FV32", function(folder)
    local output =
      support.run { "lua5.4", "examples/nafems/fv32.lua", folder .. "/nafems/fv32.msh" }
    for _, row in ipairs(support.read_tsv(folder .. "/nafems/targets.tsv")) do
      if row.mesh == "fv32.msh" then
        assert_close(row.order2, tonumber(output:match(row.quantity:sub(2) .. " is (%S+)")), 1e-5)
      end
    end
  end)
end)

describe("fem.buckling #numerics", function()
  local depth = 0.01
  local euler = math.pi ^ 2 * depth ^ 3 / 12 -- For a length and a modulus of 1, between pins.
  local function column(changes)
    return with({
      mesh = fem.box { cells = { 10, 1 }, max = { 1, depth } },
      order = 3,
      model = "plane stress",
      elasticity = { young = 1, poisson = 0, expansion = 1e-5 },
      dirichlet = "xmin",
      count = 2,
    }, changes)
  end

  it("finds Euler's loads", function()
    local factors, shapes = fem.buckling(column { force = { xmax = { -1e-3, 0 } } })
    assert_relative({ euler / 4, 9 * euler / 4 }, 1e-3 * factors, 1e-3)
    assert_close(1, shapes[1]:max(), 1e-15)
    local post = fem.box { cells = { 8, 1, 1 }, max = { 1, 0.02, 0.02 } }
    factors =
      fem.buckling(column { mesh = post, model = false, neumann = { xmax = { -1e6, 0, 0 } } })
    local stress = math.pi ^ 2 * 0.02 ^ 2 / 48
    assert_relative({ stress, stress }, 1e6 * factors, 1e-3)
  end)

  it("counts weight, heat and displaced supports", function()
    local factors = fem.buckling(column { gravity = { -1, 0 }, density = 1 / depth, count = 1 })
    assert_relative({ 7.8373 * depth ^ 3 / 12 }, factors, 1e-3)
    local strain = 4 * euler / depth
    factors = fem.buckling(column { dirichlet = { "xmin", "xmax" }, temperature = 1 })
    assert_relative({ strain / 1e-5 }, factors, 2e-3)
    factors = fem.buckling(column { dirichlet = { xmin = 0, xmax = { -1, 0 } } })
    assert_relative({ strain }, factors, 2e-3)
  end)

  it("turns a pressure with a ring's wall, and keeps a traction's direction", function()
    local outer = 1 + depth / 2
    local ring = column {
      mesh = fem
        .box({ cells = { 1, 12 }, min = { 1 - depth / 2, 0 }, max = { outer, math.pi / 2 } })
        :warp(function(r, angle)
          return r * math.cos(angle), r * math.sin(angle)
        end),
      dirichlet = false,
      sliding = { "ymin", "ymax" },
      count = 1,
    }
    local bending = depth ^ 3 / 12
    assert_relative({ 3 * bending }, fem.buckling(with(ring, { pressure = { xmax = 1 } })), 1e-2)
    ring.neumann = {
      xmax = function(x, y)
        return -x, -y
      end,
    }
    assert_relative({ 4 * bending }, fem.buckling(ring), 2e-2)
  end)

  it("finds Zoelly's pressure for a sphere", function()
    local shell = fem.box {
      cells = { 1, 40 },
      min = { 1 - depth / 2, 0 },
      max = { 1 + depth / 2, math.pi / 2 },
    }
    local factors = fem.buckling(column {
      mesh = shell:warp(function(r, angle)
        return r * math.abs(math.cos(angle)), r * math.sin(angle)
      end),
      model = "axisymmetric",
      dirichlet = { x = "ymax", y = "ymin" },
      pressure = { xmax = 1 },
      count = 1,
    })
    assert_relative({ 2 * depth ^ 2 / math.sqrt(3) }, factors, 3e-2)
  end)

  it("shifts the frequencies of a body under load, to zero where it buckles", function()
    for _, poisson in ipairs { 0, 0.499 } do
      local bar = column { density = 1, count = 1, model = "plane strain" }
      bar.mesh = fem.box { cells = { 80, 1 }, max = { 1, depth } }
      bar.elasticity = { young = 1 - poisson ^ 2, poisson = poisson }
      bar.dirichlet = { x = "xmin", y = "xmax" } -- Half of a beam between pins, whose length is 2.
      local unloaded = fem.modes(bar)[1]
      for _, share in ipairs { -3, 0.75 } do
        bar.force = { xmax = { -share * euler / 4, 0 } }
        assert_relative({ unloaded * math.sqrt(1 - share) }, fem.modes(bar), 5e-3)
      end
      bar.force = { xmax = { -euler / 3, 0 } }
      assert_raises(function()
        fem.modes(bar)
      end, "unstable", "fem.buckling")
    end
  end)

  it("honours a slanted wall", function()
    local mesh = column({}).mesh:warp(function(x, y)
      return 0.8 * x - 0.6 * y, 0.6 * x + 0.8 * y
    end)
    local factors =
      fem.buckling(column { mesh = mesh, sliding = "xmax", temperature = 1, count = 1 })
    assert_relative({ euler / depth / 1e-5 }, factors, 1e-3)
  end)

  it("says if nothing buckles", function()
    for _, case in ipairs {
      { "only stretches", { force = { xmax = { 1, 0 } } } },
      {
        "only stretches",
        { force = { xmax = { 1, 0 } }, elasticity = { young = 1, poisson = 0.3 } },
      },
      { "hardly stresses", { temperature = 5, dirichlet = { x = "xmin", y = "ymin" } } },
      { "no stress", {} },
      { "may flutter", { pressure = { xmax = 1 } } },
      { "needs elasticity", { elasticity = false } },
    } do
      assert_raises(function()
        fem.buckling(column(case[2]))
      end, case[1])
    end
  end)
end)
