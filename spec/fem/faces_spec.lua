-- Conditions on faces that touch, overlap or lie inside the mesh.

local fixtures = require "spec.fem.support"
local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local assert_close, assert_raises = support.assert_close, support.assert_raises

local function at_x(place)
  return function(x)
    return math.abs(x - place) < 1e-9
  end
end

-- "pad" is the lower half of "xmax", and "corner" is that and a part of "ymin".
local function padded_square()
  local function pad(x, y)
    return x > 0.99 and y < 0.5
  end
  local function corner(x, y)
    return x > 0.5 and y < 0.5
  end
  return fixtures.unit_box(2, 2):tag("pad", { faces = pad }):tag("corner", { faces = corner })
end

describe("Dirichlet values by face", function()
  it("set only the components that are fixed on their own faces", function()
    local u, V, info = fem.solve {
      mesh = fixtures.unit_box(2, 2),
      elasticity = { young = 1, poisson = 0 },
      dirichlet = { x = { "xmin", "xmax" }, y = "ymin" },
      values = { xmax = 0.1, ymin = 0 },
    }
    assert.is_true(V:error(u, function(x)
      return 0.1 * x, 0
    end) < 1e-10)
    assert.equal(0, (info.operator:reaction(u, "ymin")))
  end)

  it("are refused on faces that only touch Dirichlet ones", function()
    local V = fem.space(fixtures.unit_box(2, 2), { dirichlet = "xmin" })
    assert_raises(function()
      fem.laplace(V):lift(V:zeros(), { ymin = 5 })
    end, 'no Dirichlet condition on the faces "ymin"')
  end)

  it("win on faces that lie within others, and are refused on other overlaps", function()
    local mesh = padded_square()
    local u, V = fem.solve { mesh = mesh, dirichlet = { all = 3, xmax = 2, pad = 1 } }
    assert_close({ 1, 2, 3 }, V:probe { { 1, 0.25 }, { 1, 0.75 }, { 0, 0.5 } }(u):totable(), 1e-12)
    assert_close(2, fem.solve({ mesh = mesh, dirichlet = { xmax = 2, corner = 2 } }):min(), 1e-9)
    assert_raises(function()
      fem.solve { mesh = mesh, dirichlet = { xmax = 2, corner = 1 } }
    end, 'two values for some faces: those of "corner" and "xmax"')
  end)

  it("are not taken for a list of tags or for a vector", function()
    local mesh = fixtures.unit_box(2, 2)
    assert_close(1, fem.solve({ mesh = mesh, dirichlet = { [3] = 1 } }):min(), 1e-9)
    assert_raises(function()
      fem.space(mesh, { dirichlet = { [3] = 1 } })
    end, "got the key 3")
    local V = fem.space(mesh, { components = 2, dirichlet = "all" })
    local b = fem.laplace(V):lift(V:zeros(), { [1] = 0, [2] = 0, ymax = { 7, 8 } })
    assert_close({ { 7, 8 } }, V:probe { 0.5, 1 }(b):totable(), 1e-12)
  end)
end)

describe("loads by face", function()
  it("are refused where a face has two", function()
    local mesh = padded_square()
    local V = fem.space(mesh)
    assert_close(1, V:source({ pad = 2 }, { boundary = "xmax" }):sum(), 1e-13)
    assert_raises(function()
      V:source({ xmax = 1, pad = 2 }, { boundary = "all" })
    end, 'the source has two values for some faces: those of "pad" and "xmax"')
    assert_raises(function()
      fem.solve { mesh = mesh, dirichlet = "xmin", neumann = { xmax = 1, pad = 2 } }
    end, "neumann has two values for some faces")
  end)

  it("must be vectors in an elastic problem", function()
    local problem = { mesh = fixtures.unit_box(2, 1), dirichlet = "xmin", neumann = { xmax = 5 } }
    problem.elasticity = { lambda = 1, mu = 1 }
    assert_raises(function()
      fem.solve(problem)
    end, 'the traction on "xmax" must be a vector')
    problem.neumann, problem.coefficient, problem.elasticity.coefficient = nil, 2, 3
    assert_raises(function()
      fem.solve(problem)
    end, 'unknown option "coefficient"')
  end)

  it("are balanced by the reactions where they touch Dirichlet faces", function()
    local mesh = fixtures.unit_box(2, 2)
    local u, V, info = fem.solve {
      mesh = mesh,
      source = 3,
      dirichlet = { xmin = 20 },
      neumann = { ymin = 2 },
      robin = { ymax = { coefficient = 10, ambient = 20 } },
    }
    local outflow = 10 * (V:integrate(u, { boundary = "ymax" }) - 20)
    assert_close(outflow - 5, info.operator:reaction(u, "xmin"), 1e-8)
    local A = fem.laplace(V) + fem.mass(V, { boundary = "ymax", coefficient = 10 })
    assert_close(outflow - 5, A:reaction(u, "xmin", 3, { ymin = 2, ymax = 200 }), 1e-8)
  end)
end)

describe("interior faces", function()
  it("have a flux only in a given sense", function()
    local mesh = fixtures.unit_box(2, 2):tag("ring", {
      interior = true,
      faces = function(x, y)
        return x + y < 1
      end,
    })
    local V = fem.space(mesh)
    local u = V:interpolate(function(x, y)
      return x + 3 * y
    end)
    assert_close(-2, V:flux(u, "ring", { towards = { 1, 1 } }), 1e-13)
    assert_close(1, V:flux(u, "ring", { towards = { 1, -1 } }), 1e-13)
    assert_raises(function()
      V:flux(u, "ring")
    end, "interior", "towards")
    assert_raises(function()
      V:flux(u, "ring", { towards = { 1, 0 } })
    end, "runs along one")
    assert_raises(function()
      V:source(function(_, _, _, nx)
        return nx
      end, { boundary = "ring" })
    end, "interior faces have no outward one")
  end)

  it("can't be fixed where they end in the middle of a coarser cell", function()
    local mesh = fixtures.unit_box(2, 2):refine { cells = { 1 } }
    local whole = mesh:tag("cut", { interior = true, faces = at_x(0.5) })
    assert.equal(5, fem.space(whole, { order = 2, dirichlet = "cut" }).dirichlet_dofs)
    assert_raises(function()
      fem.space(mesh:tag("cut", { interior = true, faces = at_x(0.25) }), { dirichlet = "cut" })
    end, "ends on a coarser cell")
  end)
end)

describe("a space", function()
  it("finds its own nodes far from the origin", function()
    local V = fem.space(
      fixtures.unit_box(3, 2):warp(function(...)
        local x, y, z = fixtures.bend(...)
        return 1e8 + x / 10, 1e8 + y / 10, z / 10
      end),
      { order = 2 }
    )
    local u = fixtures.random_field(V, 1)
    assert.is_true(gp.abs(V:probe(V:points())(u) - u):max() < 1e-4)
    assert_raises(function()
      V:probe { 1e8 - 1e-4, 1e8 + 0.05, 0.05 }
    end, "outside the mesh")
  end)

  it("says where a function to interpolate isn't finite", function()
    assert_raises(function()
      fem.space(fixtures.unit_box(2, 2), { components = 2 }):interpolate(function(x, y)
        return x, 1 / (x + y)
      end)
    end, "the function is infinite at (0, 0)")
  end)
end)
