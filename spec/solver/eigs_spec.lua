-- gp.eigs, against closed forms.

local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local assert_close, assert_raises = support.assert_close, support.assert_raises

local function assert_relative(expected, values, tolerance)
  assert.equal(#expected, #values)
  for i, value in ipairs(expected) do
    assert_close(value == 0 and 0 or 1, values[i] / (value == 0 and 1e-300 or value), tolerance)
  end
end

local function list(count, item)
  local items = {}
  for k = 1, count do
    items[k] = item(k)
  end
  return items
end

-- All the sums of one value for each axis, as far as `count`.
local function lowest_sums(values, axes, count)
  local sums = { 0 }
  for _ = 1, axes do
    sums = list(#sums * #values, function(k)
      return sums[(k - 1) // #values + 1] + values[(k - 1) % #values + 1]
    end)
  end
  table.sort(sums)
  return { table.unpack(sums, 1, count) }
end

-- Of second differences on n cells between zeros.
local function chain_values(n, count, shift)
  return list(count, function(k)
    return 4 * math.sin(k * math.pi / (2 * n + 2)) ^ 2 + (shift or 0)
  end)
end

local function chain(n, shift, dtype)
  local rows, cols, values = {}, {}, {}
  for i = 1, n do
    for j = math.max(i - 1, 1), math.min(i + 1, n) do
      rows[#rows + 1], cols[#cols + 1], values[#values + 1] = i, j, i == j and 2 + shift or -1
    end
  end
  return gp.sparse { shape = { n, n }, rows = rows, cols = cols, values = values, dtype = dtype }
end

-- Of linear elements on n cells of a unit length, with their consistent mass.
local function element_values(n, first)
  return list(n - 1, function(k)
    local c = math.cos((k - 1 + first) * math.pi / n)
    return 6 * n ^ 2 * (1 - c) / (2 + c)
  end)
end

local function assert_pairs(K, M, values, vectors, tolerance)
  for i, x in ipairs(vectors) do
    local heavy = M and M(x) or x
    assert.is_true((K(x) - values[i] * heavy):norm() < tolerance * values[i] * heavy:norm())
    for j = 1, i do
      assert.near(i == j and 1 or 0, vectors[j]:dot(heavy), 1e-9)
    end
  end
end

support.on_each_device("gp.eigs", function()
  it("finds a matrix's pairs", function()
    local K = chain(5, 0)
    local values, vectors = gp.eigs(K, { count = 2 })
    assert_relative(chain_values(5, 2), values, 1e-13)
    assert_pairs(K, nil, values, vectors, 1e-8)
    assert_close(1 / math.sqrt(3), vectors[1][3], 1e-8)
  end)
end)

describe("gp.eigs #numerics", function()
  local function square(cells, dirichlet, options)
    local V = fem.space(fem.box { cells = { cells, cells } }, { order = 1, dirichlet = dirichlet })
    return fem.laplace(V, options), fem.mass(V, options), V
  end

  it("finds repeated values, and none of Dirichlet DoFs", function()
    local K, M = square(24, "all")
    local values, vectors, info = gp.eigs(K, { mass = M, count = 9 })
    assert_relative(lowest_sums(element_values(24, 1), 2, 9), values, 1e-12)
    assert_pairs(K, M, values, vectors, 1e-6)
    assert.equal("multigrid", info.preconditioner)
    assert.is_true(info.iterations < 25)
    local again, same = gp.eigs(K, { mass = M, count = 9 })
    assert.same({ values:totable(), vectors[3]:totable() }, { again:totable(), same[3]:totable() })
    K, M = square(8, "all", { dtype = "f32" })
    assert_relative(lowest_sums(element_values(8, 1), 2, 6), gp.eigs(K, { mass = M }), 1e-5)
  end)

  it("leaves Dirichlet DoFs out of exported matrices", function()
    local K, M = square(6, "all")
    local expected = lowest_sums(element_values(6, 1), 2, 6)
    local S, T = K:assemble(), M:assemble()
    local removed = K:assemble { dirichlet = "remove" }
    assert.same({ 25, 25 }, { table.unpack(removed.shape) })
    assert_relative(expected, gp.eigs(S, { mass = T }), 1e-12)
    assert_relative(expected, gp.eigs(S:dense(), { mass = T:dense() }), 1e-12)
    assert_relative(
      expected,
      gp.eigs(removed, { mass = M:assemble { dirichlet = "remove" } }),
      1e-12
    )
    assert_relative(
      gp.eigs(removed, { count = 25 }):totable(),
      gp.eigs(S:to "cpu":to(S.device), { count = 25 }),
      1e-12
    )
    -- These rows of the identity are the user's own.
    local own = gp.array { { 1, 0, 0 }, { 0, 4, -1 }, { 0, -1, 4 } }
    local masses = gp.array { { 1, 0, 0 }, { 0, 2, 0 }, { 0, 0, 2 } }
    assert_relative({ 1, 1.5, 2.5 }, gp.eigs(own, { mass = masses }), 1e-13)
    assert_relative({ 1, 1.5, 2.5 }, gp.eigs(own, { mass = gp.array { 1, 2, 2 } }), 1e-13)
  end)

  local function through_file(matrix)
    local stem = os.tmpname()
    matrix:save(stem .. ".mtx")
    local loaded = gp.load(stem .. ".mtx")
    os.remove(stem .. ".mtx")
    os.remove(stem)
    return loaded
  end

  it("gives Dirichlet DoFs no mass in a file, so that they aren't modes", function()
    for _, cells in ipairs { 6, 40 } do
      local K, M = square(cells, "all")
      local expected = lowest_sums(element_values(cells, 1), 2, 6)
      local S, T = through_file(K:assemble()), through_file((2 * M):assemble():to "cpu")
      assert_relative(expected, 2 * gp.eigs(S, { mass = T }), 1e-10)
      assert.equal(4 * cells, gp.eq(T:diagonal(), 0):sum())
      for _, whole in ipairs { (K + M):assemble(), M:assemble { dirichlet = "identity" } } do
        assert.equal(4 * cells, gp.eq(through_file(whole):diagonal(), 1):sum())
      end
    end
  end)

  it("refuses to save a dense mass that would give false modes", function()
    local K, M = square(6, "all")
    local stem = os.tmpname()
    local dense = M:assemble():dense()
    for _, extension in ipairs { ".npy", ".csv", ".mtx", ".npz" } do
      assert.error_matches(function()
        gp.save(stem .. extension, extension == ".npz" and { M = dense } or dense)
      end, 'dirichlet = "remove"')
      assert.is_nil(io.open(stem .. extension))
    end
    dense:save(stem .. ".png")
    dense:assign(dense * gp.ne(dense, 1)) -- The user's own cure.
    local identity, removed = { dirichlet = "identity" }, { dirichlet = "remove" }
    local matrices = { K:assemble(), M:assemble(identity), M:assemble(removed) }
    for i = 0, #matrices do
      local array = i == 0 and dense or matrices[i]:dense()
      array:save(stem .. ".npy")
      assert.same(array:totable(), gp.load(stem .. ".npy"):totable())
    end
    for _, extension in ipairs { "", ".npy", ".png" } do
      os.remove(stem .. extension)
    end
  end)

  it("treats the Dirichlet DoFs of several fields alike", function()
    local mesh = gp.fem.box { cells = { 6, 6 } }
    local spaces = {
      a = gp.fem.space(mesh, { order = 1, dirichlet = "all" }),
      b = gp.fem.space(mesh, { order = 1, dirichlet = "all" }),
    }
    local rest = { a = spaces.a:zeros(), b = spaces.b:zeros() }
    local K = gp.fem
      .form(spaces, function(q)
        return { a = { 0, q.grad_a }, b = { 0, q.grad_b } }
      end)
      :linearize(rest)
    local M = gp.fem
      .form(spaces, function(q)
        return { a = { q.a }, b = { 0.01 * q.b } }
      end)
      :linearize(rest)
    local expected = lowest_sums(element_values(6, 1), 2, 6)
    local S, T = through_file(K:assemble()), through_file(M:assemble())
    assert_relative(expected, gp.eigs(S, { mass = T }), 1e-10)
    local rule = { dirichlet = "remove" }
    assert.equal(50, K:assemble(rule).shape[1])
    assert_relative(expected, gp.eigs(K:assemble(rule), { mass = M:assemble(rule) }), 1e-10)
  end)

  it("takes singular and indefinite operators", function()
    local K, M = square(12)
    local expected = lowest_sums(element_values(12, 0), 2, 6)
    assert_relative(expected, gp.eigs(K, { mass = M }), 1e-11)
    assert_relative(expected, gp.eigs(K:assemble(), { mass = M:assemble() }), 1e-11)
    local lowered = list(6, function(k)
      return expected[k] - 15
    end)
    assert_relative(lowered, gp.eigs(K - 15 * M, { mass = M }), 1e-11)
    assert_relative(chain_values(300, 4, -3), gp.eigs(chain(300, -3), { count = 4 }), 1e-12)
    assert_relative({ 0, 0 }, gp.eigs(gp.zeros { 9, 9 }, { count = 2 }), 0)
  end)

  it("factors a matrix on which Jacobi's method is slow", function()
    local values, _, info = gp.eigs(chain(3000, 0), { count = 3 })
    assert_relative(chain_values(3000, 3), values, 1e-8)
    assert.equal("direct", info.preconditioner)
  end)

  it("takes stencils, functions and objects", function()
    local function body(u)
      return 4 * u - u(1, 0) - u(-1, 0) - u(0, 1) - u(0, -1)
    end
    local like, walled = gp.zeros { 20, 20 }, gp.stencil(body, { boundary = 0 })
    local expected = lowest_sums(chain_values(20, 6), 2, 6)
    local values, vectors = gp.eigs(walled:operator(like))
    assert_relative(expected, values, 1e-12)
    assert_pairs(walled, nil, values, vectors, 1e-6)
    local waves = list(20, function(k)
      return k < 20 and 4 * math.sin(k * math.pi / 20) ^ 2 or 0
    end)
    local periodic = gp.stencil(body, { boundary = "periodic" })
    assert_relative(lowest_sums(waves, 2, 6), gp.eigs(periodic, { like = like }), 1e-11)
    local function times(x)
      return walled(x)
    end
    assert_relative(expected, gp.eigs(times, { like = like }), 1e-12)
    local object = {
      into = function(_, y, x)
        walled:into(y, x)
      end,
      diagonal = function()
        return like + 4
      end,
    }
    assert_relative(expected, gp.eigs(object), 1e-12)
  end)

  it("finds any number of values, up to all", function()
    for _, count in ipairs { 1, 13, 38, 39, 40 } do
      assert_relative(chain_values(40, count), gp.eigs(chain(40, 0), { count = count }), 1e-11)
    end
    assert_relative({ 7 }, gp.eigs(gp.array { { 7 } }), 1e-15)
    assert_raises(function()
      gp.eigs(chain(4, 0), { count = 5 })
    end, "count is 5, but there are only 4 unknowns")
  end)

  it("works in any units, and with rows of any size", function()
    local K, M = square(6, "all")
    local expected = lowest_sums(element_values(6, 1), 2, 6)
    for _, units in ipairs { { 1e40, 1e-30 }, { 1e-25, 1e20 } } do
      local values = gp.eigs(units[1] * K, { mass = units[2] * M })
      assert_relative(expected, values * units[2] / units[1], 1e-12)
    end
    local free, heavy, V = square(6)
    local penalised = free + fem.mass(V, { boundary = "all", coefficient = 1e18 })
    assert_relative(expected, gp.eigs(penalised, { mass = heavy }), 1e-10)
    assert_relative(expected, gp.eigs(penalised:assemble(), { mass = heavy:assemble() }), 1e-10)
  end)

  it("tells a thin body's lowest modes from zero", function()
    local V =
      fem.space(fem.box { cells = { 10, 1 }, max = { 1, 3e-4 } }, { order = 4, components = 2 })
    local values =
      gp.eigs(fem.elasticity(V, { young = 12, poisson = 0 }), { mass = fem.mass(V), count = 4 })
    assert_relative({ 0, 0, 0, 4.7300407 ^ 4 * 3e-4 ^ 2 }, values, 1e-5)
  end)

  it("takes a mass that is singular", function()
    local mass =
      gp.sparse { shape = { 29, 29 }, rows = { 10, 20 }, cols = { 10, 20 }, values = { 1, 1 } }
    assert_relative({ 0.1, 0.3 }, gp.eigs(chain(29, 0), { mass = mass, count = 2 }), 1e-11)
    assert_raises(function()
      gp.eigs(chain(29, 0), { mass = mass, count = 3 })
    end, "only 2 eigenvalues are finite")
  end)

  it("raises for what it can't do", function()
    local K = chain(50, 0)
    for message, case in pairs {
      ["didn't converge in 2 iterations"] = { K, { max_iterations = 2 } },
      ["the operator to be symmetric"] = { gp.array { { 1, 2 }, { 0, 1 } } },
      ["mass"] = { K, { mass = chain(50, -2) } },
      ["like = "] = { print },
      ["NaN"] = { gp.array { { 0 / 0, 0 }, { 0, 1 } } },
      ["square"] = { gp.ones { 2, 3 } },
      ["preconditioner must be positive definite"] = { K, { preconditioner = chain(50, -9) } },
    } do
      assert_raises(function()
        gp.eigs(case[1], case[2])
      end, message)
    end
  end)
end)
