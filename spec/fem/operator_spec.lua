local fixtures = require "spec.fem.support"
local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local assert_close, assert_raises = support.assert_close, support.assert_raises

local function varying(x, y, z)
  return 1 + x * x + 0.5 * y + z
end

local function assert_same_field(expected, actual, tolerance)
  assert.same(expected.shape, actual.shape)
  local difference = gp.abs(expected:to "cpu" - actual:to "cpu"):max()
  assert(difference <= tolerance * gp.abs(expected):max(), "the fields differ by " .. difference)
end

support.on_each_device("an operator", function(device)
  it("keeps f32's precision at the narrow end of a tapered cell", function()
    for axis = 1, 3 do
      local mesh = fem.box({ cells = { 1, 1, 1 } }):warp(function(...)
        local point = { ... }
        local width = 1 - 0.999 * point[axis]
        for other = 1, 3 do
          point[other] = point[other] * (other == axis and 1 or width)
        end
        return table.unpack(point)
      end)
      local V = fem.space(mesh, { order = 2 })
      local u = fixtures.random_field(V, axis)
      local single = fem.laplace(V, { quadrature = "lobatto", dtype = "f32" })(u:astype "f32")
      assert_same_field(fem.laplace(V, { quadrature = "lobatto" })(u), single, 5e-5)
    end
  end)

  for dim = 2, 3 do
    for order = 1, 8 do
      it(("equals Kronecker products on a box in %d-D at order %d"):format(dim, order), function()
        local box = dim == 2 and { cells = { 3, 2 }, max = { 1.5, 0.8 } }
          or { cells = { 2, 1, order < 4 and 3 or 1 }, max = { 1.5, 0.8, 2 } }
        local V = fem.space(fem.box(box), { order = order })
        local u = fixtures.random_field(V, order)
        local one = function(x)
          return 1 + 0 * x -- A function, so that the factors are kept at points.
        end
        for _, kind in ipairs { "gauss", "lobatto" } do
          local mass, laplace = fixtures.box_reference(V, box, kind, u)
          for _, options in ipairs {
            { quadrature = kind },
            { quadrature = kind, coefficient = one, scatter = "atomic" },
            { quadrature = kind, coefficient = one, dtype = "f32" },
          } do
            local x, tolerance = u:astype(options.dtype or "f64"), options.dtype and 1e-5 or 1e-13
            assert_close(mass, fem.mass(V, options)(x):totable(), tolerance)
            assert_close(laplace, fem.laplace(V, options)(x):totable(), tolerance)
          end
        end
      end)
    end

    -- The set-up kernels that give energies here share no contraction with the operator's.
    for _, order in ipairs(dim == 2 and { 1, 2, 3, 5, 8 } or { 1, 2, 3 }) do
      it(
        ("has its form's energy on an awkward %d-D mesh at order %d"):format(dim, order),
        function()
          local mesh = fixtures.awkward_mesh(dim, order)
          local V = fem.space(mesh, { order = order, components = dim })
          local u = fixtures.random_field(V, 1)
          local data = fem.mass(V):data()
          local points = data.q_points:reshape { data.JxW.size, dim }
          local weights = data.JxW:reshape { data.JxW.size }
          local k =
            varying(points:slice({}, 1), points:slice({}, 2), dim == 3 and points:slice({}, 3) or 0)
          local probe = V:probe(points)
          local values, gradients = probe(u), probe:gradient(u)
          local strains = (gradients + gradients:transpose { 1, 3, 2 }) / 2
          local divergence = 0
          for i = 1, dim do
            divergence = divergence + gradients:slice({}, i, i)
          end
          local function squares(array)
            return (array ^ 2):reshape({ #array, array.size // #array }):sum { axis = 2 }
          end

          local M, K =
            fem.mass(V, { coefficient = varying }), fem.laplace(V, { coefficient = varying })
          local E = fem.elasticity(V, { lambda = varying, mu = 3 })
          local mass, diffusion =
            weights:dot(k * squares(values)), weights:dot(k * squares(gradients))
          local elastic = weights:dot(k * divergence ^ 2 + 6 * squares(strains:clone()))
          assert_close(mass, u:dot(M(u)), 1e-11)
          assert_close(diffusion, u:dot(K(u)), 1e-11)
          assert_close(elastic, u:dot(E(u)), 1e-11)
          assert_close(200 * mass + diffusion / 2, u:dot((200 * M + K / 2)(u)), 1e-11)
          assert_close(200 * mass - diffusion + elastic, u:dot((M * 200 - K + E)(u)), 1e-11)
        end
      )
    end

    it(("is symmetric, and equals its matrix and diagonal, in %d-D"):format(dim), function()
      local order = support.is_emulated(device) and 4 - dim or 5 - dim
      local mesh = fixtures.awkward_mesh(dim, 7):tag("side", {
        faces = function(x)
          return x > 0.2
        end,
      })
      local V = fem.space(mesh, { order = order, components = dim, dirichlet = { y = "side" } })
      local A = fem.elasticity(V, { young = varying, poisson = 0.3 })
        + fem.mass(V, { quadrature = "lobatto" })
        + fem.mass(V, { boundary = "all", coefficient = varying })
      local u, v = fixtures.random_field(V, 1), fixtures.random_field(V, 2)
      for _, operator in ipairs { A, A:unconstrained() } do
        local matrix = operator:assemble()
        assert_close(u:dot(operator(v)), v:dot(operator(u)), 1e-12)
        assert_same_field(matrix(u:reshape { V.dofs }):reshape(V.shape), operator(u), 1e-13)
        assert_same_field(matrix:diagonal():reshape(V.shape), operator:diagonal(), 1e-13)
      end
    end)

    it(("gives rigid motions no elastic energy in %d-D, at any order"):format(dim), function()
      local mesh = fem.box({ cells = { 2, 1, dim == 3 and 1 or nil } }):warp(fixtures.bend)
      for order = 1, 8 do
        local V = fem.space(mesh, { order = order, components = dim })
        local rigid = V:interpolate(function(x, y, z)
          return table.unpack({ 1 - y + z, 2 + x, 3 - x }, 1, dim)
        end)
        local stretch = V:interpolate(function(x)
          return table.unpack({ x, 0, 0 }, 1, dim)
        end)
        for _, dtype in ipairs { "f64", "f32" } do
          local A = fem.elasticity(V, { lambda = 2, mu = 3, dtype = dtype })
          local tolerance = dtype == "f32" and 1e-4 or 1e-12
          assert.is_true(gp.abs(A(rigid:astype(dtype))):max() < tolerance)
          assert_close(8 * mesh:volume(), (stretch * A(stretch:astype(dtype))):sum(), tolerance)
        end
      end
    end)
  end

  it("gives a trilinear cell the factors that it would get at its points", function()
    local mesh = fem.box({ cells = { 2, 1, 1 } }):warp(fixtures.bend)
    local function two(x)
      return 2 + 0 * x
    end
    for order = 1, 8 do
      local V = fem.space(mesh, { order = order, components = 3 })
      local u = fixtures.random_field(V, order)
      local stored = fem.laplace(V) + 1e-30 * fem.elasticity(V, { lambda = 0, mu = two })
      assert_same_field(stored(u), fem.laplace(V)(u), 1e-13)
      local M = fem.mass(V, { coefficient = two })
      assert_same_field(M(u), (2 * fem.mass(V))(u), 1e-13)
      assert_same_field(stored(u) + M(u), (fem.laplace(V) + M)(u), 1e-13)
    end
  end)

  it("agrees with the cpu on many cells, with either scatter and dtype", function()
    local mesh = fixtures.unit_box(3, 6):warp(fixtures.bend):refine { cells = { 1, 100 } }
    for order = 1, 2 do
      local V = fem.space(mesh, { order = order, dirichlet = { "xmin", "zmax" } })
      local u = fixtures.random_field(V, 1)
      local expected = fem.laplace(V, { device = "cpu" }):assemble()(u:to "cpu")
      assert_same_field(expected, fem.laplace(V)(u), 1e-13)
      assert_same_field(expected, fem.laplace(V, { scatter = "atomic" })(u), 1e-13)
      assert_same_field(expected, fem.laplace(V, { dtype = "f32" })(u:astype "f32"), 1e-5)
    end
  end)

  it("has the identity's Dirichlet rows and columns, in sums and on faces too", function()
    local V = fem.space(fixtures.unit_box(2, 3), { order = 2, dirichlet = { "xmin", 4 } })
    local fixed, u = V:dirichlet_mask(), fixtures.random_field(V, 1)
    assert.equal(13, V.dirichlet_dofs)
    for _, A in ipairs {
      fem.mass(V) + 0.25 * fem.laplace(V),
      fem.laplace(V, { scatter = "atomic" }),
      fem.mass(V, { boundary = "xmax" }),
    } do
      local expected = gp.where(fixed, u, A:unconstrained()(gp.where(fixed, 0, u)))
      assert_same_field(expected, A(u), 1e-14)
      assert.equal(13, gp.where(fixed, A:diagonal(), 0):sum())
    end
  end)

  it("takes views, and an output that overlaps its input", function()
    local V = fem.space(fixtures.unit_box(2, 3), { order = 2 })
    local A, u = fem.laplace(V), fixtures.random_field(V, 1)
    local expected, columns = A(u), gp.zeros { V.dofs, 2 }
    columns:slice({}, 1):assign(u)
    A:into(columns:slice({}, 2), columns:slice({}, 1))
    assert.same(expected:totable(), columns:slice({}, 2):totable())
    assert.same(expected:totable(), A:into(u, u):totable())
  end)

  it("isn't disturbed by one of another order", function()
    local mesh = fixtures.awkward_mesh(2, 3)
    local V, W = fem.space(mesh, { order = 2 }), fem.space(mesh, { order = 5 })
    local A, u = fem.laplace(V), fixtures.random_field(V, 1)
    local before = A(u):totable()
    fem.laplace(W)(fixtures.random_field(W, 1))
    assert.same(before, A(u):totable())
  end)

  it("takes coefficients by tag, by name and by cell", function()
    local mesh = fixtures.unit_box(2, 4):tag("left", {
      cells = function(x)
        return x < 0.25
      end,
    })
    local V = fem.space(mesh, { order = 2 })
    local ones = V:interpolate(1)
    local function total(coefficient)
      return ones:dot(fem.mass(V, { coefficient = coefficient })(ones))
    end
    assert_close(0.25 * 8 + 0.75 * 2, total { left = 8, [1] = 2 }, 1e-14)
    local linear = function(x)
      return x
    end
    assert_close(0.25 * 8 + 15 / 32, total { left = 8, [1] = linear }, 1e-14)
    assert_close(8.5, total(gp.arange(1, 16)), 1e-14)
    assert_raises(function()
      total { left = 8 }
    end, "no value for the cells of tag 1")
  end)

  it("describes its cells, colour by colour", function()
    local mesh = fixtures.awkward_mesh(3, 1)
    local V = fem.space(mesh, { order = 2 })
    local data = fem.laplace(V):data()
    assert.same({ mesh.cells, 27, true }, { data.n_cells, data.padding_length, data.use_coloring })
    assert.same({ mesh.cells, 64, 3, 3 }, data.inv_jacobian.shape)
    assert_close(mesh:volume(), data.JxW:sum(), 1e-13)
    assert.is_true(data.constraint_mask:any())
    local rows = data.local_to_global:totable()
    for colour, first in ipairs(data.row_start) do
      local seen = {}
      for row = first, (data.row_start[colour + 1] or #rows + 1) - 1 do
        for _, dof in ipairs(rows[row]) do
          assert(not seen[dof] and dof >= 1 and dof <= V.dofs)
          seen[dof] = true
        end
      end
    end
    local box = fem.laplace(fem.space(fem.box { cells = { 2, 1 }, max = { 1, 4 } })):data()
    assert_close({ { 2, 0 }, { 0, 0.25 } }, box.inv_jacobian[2][5]:totable(), 1e-14)
  end)
end)

describe("an operator", function()
  local mesh = fixtures.unit_box(2, 2)

  it("gives the same bits on any number of threads", function()
    local big = fixtures.unit_box(3, 12):warp(fixtures.bend)
    local results = {}
    for _, name in ipairs { "cpu", "omp", "omp" } do
      local V = fem.space(big, { order = 3, device = name })
      local A = fem.laplace(V)
      table.insert(results, A(fixtures.random_field(V, 1)):tobytes() .. A:diagonal():tobytes())
    end
    assert.is_true(results[1] == results[2] and results[2] == results[3])
  end)

  it("names what is wrong with a vector", function()
    local A = fem.laplace(fem.space(mesh, { device = "cpu" }))
    assert_raises(function()
      A(gp.zeros(8, { device = "cpu" }))
    end, "{8}", "{9}")
    assert_raises(function()
      A(gp.zeros(9, { device = "debug" }))
    end, "debug:0", "cpu")
    assert_raises(function()
      A(gp.zeros(9, { device = "cpu", dtype = "f32" }))
    end, "f32", "f64")
  end)

  it("names what is wrong with its definition", function()
    local V = fem.space(mesh)
    local function fails(make, options, ...)
      assert_raises(function()
        make(V, options)
      end, ...)
    end
    fails(fem.laplace, { quadrature = "lobato" }, 'did you mean "lobatto"')
    fails(fem.laplace, { coefficient = 0 / 0 }, "the coefficient must be finite")
    fails(fem.mass, { boundary = "top" }, 'unknown face tag "top"', '"ymax"')
    fails(fem.elasticity, { lambda = 1, mu = 1 }, "components = 2")
    fails(fem.laplace, {
      coefficient = function(x)
        return gp.sqrt(x - 0.5)
      end,
    }, "the coefficient is NaN at (0.0")
    assert_raises(function()
      return fem.mass(V) + fem.mass(fem.space(mesh))
    end, "different spaces")
  end)

  it("outlives its space and mesh, but not its own :free()", function()
    local own = fixtures.unit_box(2, 2)
    local V = fem.space(own)
    local A, ones = fem.mass(V), V:interpolate(1)
    own:free()
    V:free()
    assert_close(1, A(ones):sum(), 1e-14)
    assert.matches("Operator mass of order 1: 9 DoFs", tostring(A))
    A:free()
    assert_raises(function()
      A(ones)
    end, "used after :free()")
  end)
end)
