local fixtures = require "spec.fem.support"
local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local assert_close, assert_raises = support.assert_close, support.assert_raises

describe("a voxelised ball #slow", function()
  it("has the integral of the round one's solution", function()
    local box = { min = { -1, -1, -1 }, max = { 1, 1, 1 }, cells = { 128, 128, 128 } }
    local mesh = fem.voxels(gp.geometry.sphere(1), box)
    local u, V = fem.solve { mesh = mesh, order = 1, source = 1, dirichlet = "all" }
    assert_close(4 * math.pi / 45, V:integrate(u), 0.03)
  end)
end)

support.on_each_device("a boundary value problem", function(device)
  it("has the known solution on the unit square and cube", function()
    -- One cell of order 2 has one free node, for which the integrals are known exactly.
    for dim, integral in pairs { [2] = 5 / 144, [3] = 25 / 1296 } do
      local V = fem.space(fixtures.unit_box(dim, 1), { order = 2, dirichlet = "all" })
      assert_close(integral, V:integrate(gp.cg(fem.laplace(V), V:source(1))), 1e-13)
    end
  end)

  it("is solved exactly where the solution is in the space", function()
    local function exact(x, y)
      return 1 + x * x + 2 * y
    end
    local u, V, info = fem.solve {
      mesh = fixtures.unit_box(2, 2):refine { cells = { 1 } },
      coefficient = function(x)
        return 1 + x
      end,
      mass = 3,
      source = function(x, y)
        return 3 * exact(x, y) - 2 - 4 * x
      end,
      dirichlet = { xmin = exact, ymin = exact },
      neumann = {
        ymax = function(x)
          return 2 + 2 * x
        end,
        xmax = function(x, y)
          return 4 + 5 * (exact(x, y) - 7)
        end,
      },
      robin = { xmax = { coefficient = 5, ambient = 7 } },
    }
    assert.is_true(V:error(u, exact) < 1e-9)
    assert.is_true(info.iterations > 0 and info.residual < 1e-9)
  end)

  it("stretches a bar as Hooke's law says", function()
    local u, V, info = fem.solve {
      mesh = fem.box { cells = { 2, 1, 1 }, max = { 2, 1, 0.5 } },
      order = 1,
      elasticity = { young = 200, poisson = 0.25 },
      dirichlet = { x = "xmin", y = "ymin", z = "zmin" },
      neumann = { xmax = { 10, 0, 0 } },
    }
    assert_close({ { 0.1, -0.0125, -0.00625 } }, V:probe { 2, 1, 0.5 }(u):totable(), 1e-9)
    assert_close({ 10, 0, 0, 0, 0, 0 }, info.operator:stress(u)[3]:totable(), 1e-8)
    assert_close(10, info.operator:von_mises(u):min(), 1e-8)
    assert_close(-5, (info.operator:reaction(u, "xmin")), 1e-9)
  end)

  it("balances its source by the reactions", function()
    local V = fem.space(fixtures.awkward_mesh(2, 1), { order = 2, dirichlet = "all" })
    local A = fem.laplace(V)
    assert_close(-3 * V.mesh:volume(), A:reaction(gp.cg(A, V:source(3)), "all", 3), 1e-9)
  end)

  it("takes Dirichlet values by tag, as vectors and as fields", function()
    local V = fem.space(fixtures.unit_box(2, 2), { components = 2, dirichlet = { "xmin", "xmax" } })
    local A = 1e-9 * fem.laplace(V)
    local expected = V:interpolate(function(x)
      return 1 + 2 * x, 5 * x
    end)
    for _, values in ipairs { { xmin = { 1, 0 }, [2] = { 3, 5 } }, expected } do
      assert_close(expected:totable(), gp.cg(A, A:lift(V:zeros(), values)):totable(), 1e-9)
    end
    assert_raises(function()
      A:lift(V:zeros(), { [9] = { 1, 1 } })
    end, "unknown face tag 9")
  end)

  for _, case in ipairs { { 2, 1 }, { 2, 2 }, { 2, 4 }, { 2, 8 }, { 3, 1 }, { 3, 3 }, { 3, 5 } } do
    local dim, order = table.unpack(case)
    if dim == 2 and order < 3 or not support.is_emulated(device) then
      it(("converges at order %d in %d-D"):format(order + 1, dim), function()
        local function exact(x, y, z)
          return gp.sin(4 * x + 1) * gp.cos(3 * y) * gp.exp(z)
        end
        local errors = {}
        for i, side in ipairs(order > 4 and { 2, 4 } or { 4, 8 }) do
          local u, V = fem.solve {
            mesh = fixtures.unit_box(dim, side):warp(fixtures.bend),
            order = order,
            source = function(...)
              return (dim == 2 and 25 or 24) * exact(...)
            end,
            dirichlet = "all",
            values = exact,
            solver = { rtol = 1e-14 },
          }
          errors[i] = V:error(u, exact)
        end
        assert.near(order + 1, math.log(errors[1] / errors[2], 2), 0.35)
      end)
    end
  end
end)
