-- Each result is checked by the equations that define it, with products made of plain sums.
local gp = require "gpuport"
local support = require "spec.support"

local tolerances = { f32 = 2e-4, f64 = 1e-12, c64 = 2e-4, c128 = 1e-12 }

local function random(shape, dtype, seed)
  local function part(offset)
    return gp.random(shape, { seed = (seed or 1) + offset, device = "cpu" }) - 0.5
  end
  return (dtype:find "^c" and gp.complex(part(0), part(100)) or part(0)):astype(dtype)
end

local function with_axis(array, place)
  local shape = array.shape
  table.insert(shape, #shape + 2 + place, 1)
  return array:to("cpu"):reshape(shape)
end

local function times(a, b)
  return (with_axis(a, -1) * with_axis(b, -3)):sum { axis = -2 }
end

local function adjoint(a)
  local order = { 1, 2, 3, 4 }
  local axes = #a.shape
  order[axes - 1], order[axes] = axes, axes - 1
  return gp.conj(a:to "cpu"):transpose { table.unpack(order, 1, axes) }
end

local function identity(n, dtype)
  return gp.eye(n, { device = "cpu" }):astype(dtype)
end

local function assert_near(expected, found, dtype)
  local error = gp.abs(found:to "cpu" - expected):max()
  assert(
    error <= tolerances[dtype] * math.max(gp.abs(expected):max(), 1),
    ("off by %g"):format(error)
  )
end

local function assert_orthonormal(columns, dtype)
  assert_near(
    identity(columns.shape[#columns.shape], dtype),
    times(adjoint(columns), columns),
    dtype
  )
end

local function assert_upper(matrices)
  local shape = matrices.shape
  local options = { device = "cpu" }
  local rows = gp.arange(1, shape[#shape - 1], options):reshape { -1, 1 }
  assert.is_false(
    (gp.gt(rows, gp.arange(1, shape[#shape], options)) & gp.ne(matrices:to "cpu", 0)):any()
  )
end

-- The leading axes, and the order: for the kernels of each size, and for the libraries.
local squares = {
  f64 = { { 1 }, { 2, 3, 2 }, { 17, 3 }, { 2, 4 }, { 2, 7 }, { 49 } },
  f32 = { { 2, 3 }, { 2, 6 } },
}

local function each_square(dtype, check)
  for _, size in ipairs(squares[dtype] or { { 2, 5 } }) do
    local n = size[#size]
    local shape = { table.unpack(size) }
    shape[#shape + 1] = n
    check(random(shape, dtype, n), n)
  end
end

support.on_each_device("dense decompositions", function(device)
  for dtype in pairs(tolerances) do
    it("give eigenpairs in " .. dtype, function()
      each_square(dtype, function(a, n)
        local symmetric = a + adjoint(a)
        local values, vectors = gp.eigh(symmetric:to(device))
        assert.same({ dtype, device, a.shape }, { vectors.dtype, vectors.device, vectors.shape })
        assert_near(times(symmetric, vectors), vectors:to "cpu" * with_axis(values, -2), dtype)
        assert_orthonormal(vectors, dtype)
        assert.is_true(n == 1 or values:diff():min() >= 0)
        assert_near(values:to "cpu", gp.eigh(symmetric:to(device), { vectors = false }), dtype)

        values, vectors = gp.eig(a:to(device))
        assert_near(times(a, vectors), vectors:to "cpu" * with_axis(values, -2), dtype)
        assert_near(gp.ones(1, { device = "cpu" }), vectors:norm { axis = -2 }, dtype)
        assert_near(
          values:to("cpu"):sum { axis = -1 },
          gp.eig(a:to(device), { vectors = false }):sum { axis = -1 },
          dtype
        )
      end)
    end)

    it("give Cholesky factors, inverses, determinants and solutions in " .. dtype, function()
      each_square(dtype, function(a, n)
        local definite = times(a, adjoint(a)) + identity(n, dtype)
        local lower = gp.cholesky(definite:to(device))
        assert_near(definite, times(lower, adjoint(lower)), dtype)
        assert_upper(adjoint(lower))

        local regular = (a / n + identity(n, dtype)):flip { axis = -1 }
        local there = regular:to(device)
        assert_near(identity(n, dtype), times(regular, gp.inv(there)), dtype)
        assert_near(a, gp.solve(there, times(regular, a):to(device)), dtype)
        local vectors = a:sum { axis = -1 }
        local products = times(regular, with_axis(vectors, -1)):sum { axis = -1 }
        assert_near(vectors, gp.solve(there, products:to(device)), dtype)

        local batch = there:reshape { -1, n, n }
        local expected = gp.eig(batch):to("cpu"):prod { axis = 2 }
        local signs, logarithms = gp.slogdet(batch)
        assert_near(expected, gp.det(batch), dtype)
        assert_near(expected, signs * gp.exp(logarithms), dtype)
      end)
    end)

    it("give singular values, QR factors and fits in " .. dtype, function()
      for _, shape in ipairs { { 1, 1 }, { 6, 3 }, { 2, 3, 5 } } do
        local a = random(shape, dtype)
        local rows, columns = table.unpack(shape, #shape - 1)
        local u, values, vt = gp.svd(a:to(device))
        assert_near(a, times(u:to "cpu" * with_axis(values, -2), vt), dtype)
        assert_near(values:to "cpu", gp.svd(a:to(device), { vectors = false }), dtype)
        for _, full in ipairs { false, true } do
          local left, _, right = gp.svd(a:to(device), { full = full })
          local q, r = gp.qr(a:to(device), { full = full })
          local inner = full and rows or math.min(rows, columns)
          assert.same({ inner, inner }, { left.shape[#shape], q.shape[#shape] })
          assert.equal(full and columns or inner, right.shape[#shape - 1])
          for _, basis in ipairs { left, adjoint(right), q } do
            assert_orthonormal(basis, dtype)
          end
          assert_near(a, times(q, r), dtype)
          assert_upper(r)
        end
        local b = random({ 2, rows, 2 }, dtype, 7)
        local x = gp.lstsq(a:to(device), b:to(device))
        assert_near(times(adjoint(a), b), times(adjoint(a), times(a, x)), dtype)
        assert_near(x:to "cpu", gp.lstsq(a:to(device), b:to(device), { rcond = 1e-5 }), dtype)
      end
    end)

    it("multiply batches that broadcast in " .. dtype, function()
      -- stylua: ignore
      for _, shapes in ipairs {
        { { 5, 3, 3 }, { 5, 3, 3 } }, { { 3, 9, 4 }, { 4, 2 } }, { { 1, 2 }, { 3, 2, 4 } },
        { { 2, 1, 6, 5 }, { 3, 5, 7 } }, { { 3, 2, 1, 6 }, { 3, 1, 6, 5 } },
        { { 2, 5, 5 }, { 2, 5, 1 } }, { { 3, 8, 8 }, { 3, 8, 8 } }, { { 2, 3, 16 }, { 2, 16, 16 } },
        { { 2, 2, 3 }, { 2, 3, 11 } }, { { 2, 3, 17 }, { 2, 17, 5 } },
      } do
        local a, b = random(shapes[1], dtype, 1), random(shapes[2], dtype, 2)
        for _, portable in ipairs { false, true } do
          local product = gp.matmul(a:to(device), b:to(device), { portable = portable })
          assert.same(times(a, b).shape, product.shape)
          assert_near(times(a, b), product, dtype)
          product = gp.matmul(a:to(device):flip(), b:to(device):flip(), { portable = portable })
          assert_near(times(a:flip(), b:flip()), product, dtype)
        end
      end
      local a, x = random({ 2, 5, 5 }, dtype), random({ 5 }, dtype)
      assert_near((a * x):sum { axis = 3 }, gp.matmul(a:to(device), x:to(device)), dtype)
      assert_near(
        (a * x:reshape { 5, 1 }):sum { axis = 2 },
        gp.matmul(x:to(device), a:to(device)),
        dtype
      )
    end)
  end

  it("have the values of textbook matrices", function()
    local second_difference = gp.array { { 2, -1, 0 }, { -1, 2, -1 }, { 0, -1, 2 } }
    support.assert_close(
      { 2 - 2 ^ 0.5, 2, 2 + 2 ^ 0.5 },
      gp.eigh(second_difference):totable(),
      1e-15
    )
    support.assert_close(4, gp.det(second_difference), 1e-15)
    support.assert_close(
      { 1, -1 },
      gp.eig(gp.array { { 0, -1 }, { 1, 0 } }):imag():totable(),
      1e-15
    )
    support.assert_close(
      { 45 ^ 0.5, 5 ^ 0.5 },
      gp.svd(gp.array { { 3, 0 }, { 4, 5 } }, { vectors = false }):totable(),
      1e-15
    )
    assert.same(
      { { 2, 0 }, { 1, 3 } },
      gp.cholesky(gp.array({ { 4, 2 }, { 2, 10 } }, { dtype = "i32" })):totable()
    )
    assert.same({ 0, 0 }, { gp.det(gp.ones { 3, 3 }), gp.det(gp.ones { 50, 50 }) })
    assert.same({ 0, -math.huge }, { gp.slogdet(gp.zeros { 2, 2 }) })
    support.assert_close(
      { -1, 600 * math.log(10) },
      { gp.slogdet(gp.array { { 0, 1e300 }, { 1e300, 0 } }) },
      1e-15
    )
    support.assert_close(
      1,
      gp.det(gp.array { { 1e300, 0, 0 }, { 0, 1e100, 0 }, { 0, 0, 1e-300 } }) / 1e100,
      1e-15
    )
    support.assert_close(
      { -1, 1 },
      (gp.eigh(gp.array { { 0, 1e-300 }, { 1e-300, 0 } }) * 1e300):totable(),
      1e-15
    )
  end)

  it("keep a determinant whose cofactors leave the range, or cancel", function()
    for _, scale in ipairs { 1e170, 1e-170 } do
      local a = gp.array { { scale, 0, 0 }, { 0, 1 / scale, 0 }, { 0, 0, 1 / scale } }
      assert.near(1, gp.det(a) * scale, 1e-14)
    end
    assert.equal(0, gp.det(gp.array { { 0.1, 0.7, 0.3 }, { 0.9, 0.2, 0.6 }, { 0.1, 0.7, 0.3 } }))
  end)

  it("give the determinants of many 3 x 3 matrices, of which one is singular", function()
    local factors = gp.arange(1, 200)
    local stack = factors:reshape { -1, 1, 1 } * gp.array { { 2, 1, 0 }, { 1, 3, 1 }, { 0, 1, 4 } }
    stack[130] = { { 0.1, 0.2, 0.3 }, { 0.7, 0.5, 0.9 }, { 0.1, 0.2, 0.3 } }
    assert.same((18 * factors ^ 3):set(130, 0):totable(), gp.det(stack):totable())
  end)

  it("may be empty", function()
    local u, values, vt = gp.svd(gp.zeros { 2, 0 }, { full = true })
    assert.same(
      { { { 1, 0 }, { 0, 1 } }, { 0 }, { 0, 0 } },
      { u:totable(), values.shape, vt.shape }
    )
    for _, action in ipairs { gp.inv, gp.cholesky, gp.qr } do
      assert.same({ 0, 3, 3 }, action(gp.zeros { 0, 3, 3 }).shape)
    end
    assert.same(
      { { 4, 0 }, { 0, 2 } },
      { gp.eigh(gp.zeros { 4, 0, 0 }).shape, gp.eig(gp.zeros { 0, 2, 2 }).shape }
    )
    assert.equal(1, gp.det(gp.zeros { 0, 0 }))
  end)

  it("name the matrix of a batch that is unfit", function()
    for _, n in ipairs { 3, 6, 50 } do
      local function spoiled(value, row, column)
        return gp.zeros({ 2, 3, n, n }):assign(gp.eye(n)):set(2, 1, row, column, value)
      end
      local cases = {
        { gp.inv, spoiled(0, 2, 2), "singular" },
        { gp.cholesky, spoiled(-1, 2, 2), "positive definite, but its first 2 x 2 block" },
        { gp.cholesky, spoiled(0.1, 1, 2), "must be symmetric" },
        { gp.eigh, spoiled(0.1, 1, 2), "gp.eig takes" },
      }
      for _, action in ipairs { gp.inv, gp.det, gp.cholesky, gp.eigh, gp.eig, gp.svd, gp.qr } do
        table.insert(cases, { action, spoiled(0 / 0, 1, 3), "holds NaN" })
        table.insert(cases, { action, spoiled(math.huge, 3, 3), "holds infinity" })
      end
      for _, case in ipairs(cases) do
        support.assert_raises(function()
          case[1](case[2])
        end, "a[2][1]", case[3])
      end
    end
  end)
end)
