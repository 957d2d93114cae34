-- Sliding, periodic and tied faces.

local gp = require "gpuport"
local meshes = require "spec.mesh.support"
local support = require "spec.support"
local shapes = require "spec.fem.restrained"

local fem = gp.fem
local rubber = { young = 1, poisson = 0.25 }

support.on_each_device("restraints", function()
  it("pass a slanted patch test", function()
    shapes.check_slanted_patch(shapes.slanted_box(2))
  end)
end)

describe("sliding faces #numerics", function()
  for _, case in ipairs { { 2, true }, { 3, false }, { 3, true } } do
    it(
      ("pass a slanted patch test in %d-D, with simplices = %s"):format(table.unpack(case)),
      function()
        shapes.check_slanted_patch(shapes.slanted_box(case[1], case[2]))
      end
    )
  end

  it("follow hanging nodes", function()
    shapes.check_slanted_patch(shapes.slanted_box(3):refine { cells = { 1 } })
  end)

  it("keep a heated body of every kind of cell from moving", function()
    local mesh = fem.load("spec/mesh/files/mixed-o2-v40.msh"):warp(function(x, y, z)
      return x + 0.2 * y, y - 0.3 * z, z + 0.1 * x
    end)
    local material = { young = 1, poisson = 0.25, expansion = 1 }
    local u = fem.solve { mesh = mesh, elasticity = material, temperature = 1, sliding = "all" }
    shapes.assert_small(u:norm(), 1e-8)
  end)

  it("keep a Dirichlet value from pushing through them", function()
    for _, slope in ipairs { 0, 0.5 } do
      local mesh = fem.box({ cells = { 2, 2 } }):warp(function(x, y)
        return x, y + slope * x
      end)
      local u, V = fem.solve {
        mesh = mesh,
        elasticity = rubber,
        sliding = "ymin",
        dirichlet = { x = "xmin" },
        values = 2,
      }
      shapes.assert_small(V:error(u, { 2, 2 * slope }), 1e-8)
    end
  end)

  it("serve a nearly incompressible material, beside a Dirichlet component", function()
    local function source_flow(x, y)
      return x / (x * x + y * y), y / (x * x + y * y)
    end
    local u, V = fem.solve {
      mesh = shapes.sector({ 4, 8 }, 0.5),
      elasticity = { lambda = 5000, mu = 1 },
      sliding = { "ymin", "ymax" },
      dirichlet = { x = "xmin" },
      values = { xmin = source_flow },
      pressure = { xmin = 2, xmax = 0.5 },
      solver = { max_iterations = 100 },
    }
    shapes.assert_small(V:error(u, source_flow), 1e-3)
  end)

  it("let a ring turn in its sleeve, which doesn't hold it", function()
    local problem = { mesh = shapes.ring(), elasticity = rubber, sliding = "outer" }
    problem.pressure = { inner = 1 }
    support.assert_raises(function()
      fem.solve(problem)
    end, "free to rotate")
    local function turned(x, y)
      return -y, x
    end
    problem.dirichlet, problem.pressure = { inner = turned }, nil
    local u, V = fem.solve(problem)
    shapes.assert_small(V:error(u, turned), 1e-7)
  end)
end)

describe("periodic faces #numerics", function()
  it("repeat a field in two directions, whether the nodes match or not", function()
    for _, skew in ipairs { 0, 0.3 } do
      for _, simplices in ipairs { false, true } do
        shapes.check_waves(shapes.tile(8, skew, simplices))
      end
    end
  end)

  it("turn a sector's displacements", function()
    local u, V = fem.solve {
      mesh = shapes.sector({ 6, 16 }, 0.4),
      elasticity = { lambda = 1, mu = 1 },
      periodic = { ymin = "ymax" },
      dirichlet = "xmin",
      neumann = {
        xmax = function(x, y)
          return -y / 4, x / 4
        end,
      },
    }
    shapes.assert_small(
      V:error(u, function(x, y)
        local angle = 1 - 1 / (x * x + y * y)
        return -y * angle, x * angle
      end),
      1e-3
    )
  end)

  it("come from a Gmsh file, in which they need no tags", function()
    local nodes = "$Nodes\n6\n1 0 0 0\n2 1 0 0\n3 2 0 0\n4 0 1 0\n5 1 1 0\n6 2 1 0\n$EndNodes\n"
    local mesh = meshes.load_text(
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
        .. nodes
        .. "$Elements\n2\n1 3 2 1 1 1 2 5 4\n2 3 2 1 1 2 3 6 5\n$EndElements\n"
        .. "$Periodic\n1\n1 2 4\nAffine 1 0 0 2 0 1 0 0 0 0 1 0 0 0 0 1\n"
        .. "2\n3 1\n6 4\n$EndPeriodic\n"
    )
    assert.same({}, mesh.face_tags)
    local u, V = fem.solve {
      mesh = mesh,
      mass = 1,
      source = function(x)
        return x
      end,
    }
    support.assert_close({ 1, 1 }, V:probe { { 0, 0.3 }, { 2, 0.3 } }(u):totable(), 1e-8)
  end)

  it("come from an MFEM file", function()
    local mesh = fem.load "spec/mesh/files/strip-periodic.mesh"
    local u, V = fem.solve {
      mesh = mesh:refine(1),
      mass = 1,
      source = function(x)
        return x
      end,
    }
    local low, high = mesh.bounds.min, mesh.bounds.max
    local ends = V:probe { { low[1], high[2] }, { high[1], high[2] } }(u)
    support.assert_close({ (low[1] + high[1]) / 2, (low[1] + high[1]) / 2 }, ends:totable(), 1e-8)
  end)

  it("keep multigrid's iterations flat", function()
    for _, cells in ipairs { 16, 64 } do
      local _, _, info = fem.solve {
        mesh = shapes.tile(cells, 0, true),
        elasticity = rubber,
        periodic = { xmin = "xmax" },
        dirichlet = "ymin",
        source = function(x, y)
          return x, y
        end,
      }
      assert.is_true(info.iterations < 22, tostring(info))
    end
  end)

  it("keep the direct solve of a thin plate", function()
    local u, V, info = fem.solve {
      mesh = fem.box { cells = { 6, 6, 1 }, max = { 1, 1, 0.005 } },
      order = 3,
      elasticity = { young = 12 / 0.005 ^ 2, poisson = 0 },
      periodic = { ymin = "ymax" },
      dirichlet = "xmin",
      source = { 0, 0, 8 },
    }
    support.assert_close(1, V:probe { 1, 0, 0 }(u)[1][3], 1e-3)
    assert.is_true(info.iterations < 10, tostring(info))
  end)

  it("must match, and leave nothing free", function()
    local function refuses(mesh, ...)
      support.assert_raises(function()
        fem.solve { mesh = mesh, periodic = { xmin = "xmax" }, source = 1 }
      end, ...)
    end
    local square = fem.box { cells = { 4, 4 } }
    refuses(square, "free to take any constant")
    refuses(
      square:warp(function(x, y)
        return x, y * (1 + x)
      end),
      '"xmin" and "xmax" don\'t match'
    )
  end)
end)

describe("tied faces #numerics", function()
  it("pass a uniform stress on, whether the nodes match or not", function()
    shapes.check_tie(shapes.stack(2, 2), 1e-8, { seat = "pad" })
    shapes.check_tie(shapes.stack(2, 3, true), 1e-2)
  end)

  it("of a file are refused where they would be left apart", function()
    support.assert_raises(function()
      fem.space(shapes.stack(1, 1, true))
    end, "has ties")
  end)

  it("join just where they overlap, but not across a gap or along a line", function()
    local function solve(cells, shift, tilt)
      local mesh = shapes.stack(4, cells, false, function(x, y, z)
        return x + shift, y, z + (tilt or 0) * x
      end)
      local problem =
        { mesh = mesh, order = 1, dirichlet = { base = 0, top = 1 }, tied = { seat = "pad" } }
      local u, _, info = fem.solve(problem)
      return info.operator:reaction(u, "top")
    end
    local mask = gp.ones({ 6, 4, 8 }, { dtype = "u8" })
    mask:slice({ 5, 6 }, {}, { 1, 4 }):fill(0)
    mask:slice({ 1, 2 }, {}, { 5, 8 }):fill(0)
    local whole = fem.voxels(mask, { min = { 0, 0, 0 }, max = { 1.5, 1, 2 } })
    local u, _, info = fem.solve { mesh = whole, order = 1, dirichlet = { zmin = 0, zmax = 1 } }
    assert.near(info.operator:reaction(u, "zmax"), solve(4, 0.5), 1e-7)
    assert.near(solve(4, 0.5), solve(7, 0.5), 1e-2)
    for _, case in ipairs { { 4, 1 }, { 4, 0, 0.2 } } do
      support.assert_raises(function()
        solve(table.unpack(case))
      end, "leave a gap, or overlap by under")
    end
  end)

  it("must touch, and hold only what they touch", function()
    local problem = { mesh = shapes.stack(1, 1), elasticity = rubber, tied = { base = "top" } }
    support.assert_raises(function()
      fem.solve(problem)
    end, "don't touch")
    problem.tied, problem.dirichlet = { seat = "pad" }, { z = "base" }
    support.assert_raises(function()
      fem.solve(problem)
    end, "free to")
  end)
end)
