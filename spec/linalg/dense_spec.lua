local gp = require "gpuport"
local support = require "spec.support"

local tolerances = { f32 = 1e-3, f64 = 1e-11 }

-- Small integers, so that every product is exact.
local function integers(shape, dtype, seed)
  return gp.floor(gp.random(shape, { seed = seed, dtype = dtype }) * 19 - 9)
end

local function plain_product(a, b)
  local left, right, product = a:totable(), b:transpose():totable(), {}
  for i, row in ipairs(left) do
    product[i] = {}
    for j, column in ipairs(right) do
      local sum = 0
      for k = 1, #row do
        sum = sum + row[k] * column[k]
      end
      product[i][j] = sum
    end
  end
  return product
end

local function transposed_copy(matrix)
  return matrix:transpose():clone():transpose()
end

for _, portable in ipairs { false, true } do
  support.on_each_device(portable and "portable matmul" or "matmul", function(device)
    local options = { portable = portable }

    for _, dtype in ipairs { "f32", "f64" } do
      it("matches plain loops in " .. dtype .. ", whichever operand is transposed", function()
        local sizes = { { 1, 1, 1 }, { 5, 1, 3 }, { 1, 37, 9 }, { 21, 70, 1 }, { 131, 19, 67 } }
        if not support.is_emulated(device) then
          table.insert(sizes, { 13, 300, 35 })
        end
        for _, size in ipairs(sizes) do
          local a = integers({ size[1], size[2] }, dtype, 1)
          local b = integers({ size[2], size[3] }, dtype, 2)
          local expected = plain_product(a, b)
          for _, left in ipairs { a, transposed_copy(a) } do
            for _, right in ipairs { b, transposed_copy(b) } do
              support.assert_close(expected, gp.matmul(left, right, options):totable(), 0)
            end
          end
        end
      end)
    end

    it("takes blocks, strides and reversed axes", function()
      local whole = integers({ 12, 12 }, "f64", 3)
      local views = {
        whole:slice({ 2, 5 }, { 3, 6 }),
        whole:slice({ 1, 10, 3 }, { 2, 8, 2 }),
        whole:slice({ 4, 1, -1 }, { 1, 4 }),
        whole:slice({ 1, 4 }, { 9, 6, -1 }):transpose(),
      }
      for _, a in ipairs(views) do
        for _, b in ipairs(views) do
          assert.same(plain_product(a, b), gp.matmul(a, b, options):totable())
          local column = b:slice({}, { 2, 2 })
          assert.same(plain_product(a, column), gp.matmul(a, column, options):totable())
        end
      end
    end)

    it("treats vectors as NumPy does", function()
      local a = gp.array { { 1, 2, 3 }, { 4, 5, 6 } }
      assert.same({ 14, 32 }, gp.matmul(a, a[1], options):totable())
      assert.same({ 17, 22, 27 }, gp.matmul(a:slice({}, 1), a, options):totable())
      assert.equal(32, gp.matmul(a[1], a[2], options))
    end)

    it("writes over its operands, and to views", function()
      local a = gp.array { { 1, 2 }, { 3, 4 } }
      assert.equal(a, gp.matmul(a, a, { out = a, portable = portable }))
      assert.same({ { 7, 10 }, { 15, 22 } }, a:totable())
      local out = gp.full({ 2, 2 }, 0 / 0)
      gp.matmul(a, gp.eye(2), { out = out:transpose(), portable = portable })
      assert.same({ { 7, 15 }, { 10, 22 } }, out:totable())
    end)

    it("sums nothing to zero, promotes, and keeps NaN in its row", function()
      assert.same(
        { { 0 }, { 0 } },
        gp.matmul(gp.zeros { 2, 0 }, gp.zeros { 0, 1 }, options):totable()
      )
      assert.same({ 0, 3 }, gp.matmul(gp.zeros { 0, 2 }, gp.zeros { 2, 3 }, options).shape)
      assert.equal("f64", gp.matmul(gp.eye(2, { dtype = "f32" }), gp.eye(2), options).dtype)
      local product = gp.matmul(gp.array { { 0 / 0, 1 }, { 1, 1 } }, gp.zeros { 2, 2 }, options)
      assert.same({ { 1, 1 }, { 0, 0 } }, gp.isnan(product):totable())
    end)
  end)
end

describe("the portable matmul", function()
  it("agrees with the library across blocks and threads, in the same bits on any number", function()
    local a = gp.random({ 203, 530 }, { seed = 1, device = "omp" })
    local b = gp.random({ 530, 801 }, { seed = 2, device = "omp" })
    local portable = gp.matmul(a, b, { portable = true })
    assert.is_true((portable - gp.matmul(a, b)):norm() < 1e-14 * portable:norm())
    local serial = gp.matmul(a:to "cpu", b:to "cpu", { portable = true })
    assert.equal(serial:tobytes(), portable:tobytes())
    for _, matrix in ipairs { a, b:transpose() } do
      local on_one = matrix.contiguous and matrix:to "cpu" or b:to("cpu"):transpose()
      assert.equal(gp.matmul(on_one, a[1]:to "cpu"):tobytes(), gp.matmul(matrix, a[1]):tobytes())
    end
  end)
end)

support.on_each_device("dense systems", function(device)
  for dtype, tolerance in pairs(tolerances) do
    it("are solved in " .. dtype, function()
      local a, x = integers({ 23, 23 }, dtype, 4), integers({ 23, 3 }, dtype, 5)
      local b = gp.array(plain_product(a, x), { dtype = dtype })
      local before = a:totable()
      local found = gp.solve(a, b)
      assert.same({ dtype, device }, { found.dtype, found.device })
      support.assert_close(x:totable(), found:totable(), tolerance)
      support.assert_close(
        x:slice({}, 2):totable(),
        gp.solve(a, b:slice({}, 2)):totable(),
        tolerance
      )
      assert.same(before, a:totable())
    end)

    it("are fitted by least squares in " .. dtype, function()
      local function array(values)
        return gp.array(values, { dtype = dtype })
      end
      local tall = array { { 1, 1 }, { 1, 2 }, { 1, 3 }, { 1, 4 } }
      support.assert_close({ 3.5, 1.4 }, gp.lstsq(tall, array { 6, 5, 7, 10 }):totable(), tolerance)
      local least_norm = gp.lstsq(tall:transpose(), array { { 4, 10 }, { 10, 30 } })
      support.assert_close(tall:totable(), least_norm:totable(), tolerance)

      local dependent = array { { 1, 2 }, { 2, 4 }, { 2, 4 } }
      local x, rank = gp.lstsq(dependent, array { 5, 10, 10 }, { rcond = 1e-5 })
      support.assert_close({ 1, 2 }, x:totable(), tolerance)
      assert.equal(1, rank)
      x = gp.lstsq(dependent:transpose(), array { 9, 18 }, { rcond = 1e-5 })
      support.assert_close({ 1, 2, 2 }, x:totable(), tolerance)
      support.assert_raises(function()
        gp.lstsq(dependent, array { 1, 2, 3 })
      end, "singular", "columns depend", "rcond")
    end)

    it("are refused if singular in " .. dtype .. ", even when rounding hides it", function()
      local singular = {
        { { 0, 0 }, { 0, 0 } },
        { { 1, 2 }, { 2, 4 } },
        { { 0.1, 0.2, 0.3 }, { 0.4, 0.5, 0.6 }, { 0.7, 0.8, 0.9 } },
        plain_product(integers({ 20, 19 }, dtype, 6), integers({ 19, 20 }, dtype, 7)),
      }
      for _, rows in ipairs(singular) do
        support.assert_raises(function()
          gp.solve(gp.array(rows, { dtype = dtype }), gp.ones(#rows, { dtype = dtype }))
        end, "singular to the precision of " .. dtype)
      end
    end)
  end

  it("may mix units", function()
    local a = gp.array { { 2e-30, 1e10 }, { 1e-60, 3e-20 } }
    local x = gp.solve(a, gp.array { 4, 7e-30 })
    support.assert_close({ 1, 2 }, { x[1] / 1e30, x[2] / 1e-10 }, 1e-14)
    x = gp.lstsq(gp.array { { 1e-30, 0 }, { 0, 1e30 }, { 1e-30, 1e30 } }, gp.array { 1, 2, 3 })
    support.assert_close({ 1, 2 }, { x[1] / 1e30, x[2] / 1e-30 }, 1e-14)
  end)

  it("may hold the largest and the smallest numbers", function()
    local largest = 0x1.fffffffffffffp1023
    assert.same({ largest, 1 }, gp.solve(gp.eye(2), gp.array { largest, 1 }):totable())
    local a = gp.array { { 5e-324, 0 }, { 0, largest } }
    support.assert_close({ 2, 1 }, gp.solve(a, gp.array { 1e-323, largest }):totable(), 1e-15)
  end)

  it("may be empty, or of integers", function()
    assert.same({ 0 }, gp.solve(gp.zeros { 0, 0 }, gp.zeros(0)).shape)
    assert.same({ 0, 0 }, gp.lstsq(gp.zeros { 0, 2 }, gp.zeros(0)):totable())
    local none, rank = gp.lstsq(gp.ones { 3, 2 }, gp.zeros { 3, 0 }, { rcond = 1e-9 })
    assert.same({ { 2, 0 }, 1 }, { none.shape, rank })
    local two = gp.full({ 1, 1 }, 2, { dtype = "i32" })
    assert.same({ 0.5 }, gp.solve(two, gp.ones(1, { dtype = "i32" })):totable())
  end)

  it("run on the current stream", function()
    local a, b = gp.array { { 2, 0 }, { 0, 4 } }, gp.array { { 2, 2 }, { 4, 8 } }
    local first, second = device:stream(1), device:stream(2)
    local x = first:run(gp.solve, a, b)
    local back = second:run(gp.matmul, a, x)
    assert.same(b:totable(), back:totable())
  end)

  it("name what doesn't fit", function()
    local cases = {
      { gp.matmul, gp.zeros { 2, 3 }, gp.zeros { 2, 3 }, "got {2, 3} and {2, 3}" },
      { gp.matmul, gp.eye(2), { 1, 2 }, "b in matmul(a, b) must be an array" },
      { gp.matmul, gp.eye(2, { dtype = "i32" }), gp.eye(2, { dtype = "i32" }), "got i32" },
      { gp.solve, gp.zeros { 2, 3 }, gp.zeros(2), "square matrix, got shape {2, 3}" },
      { gp.solve, gp.eye(2), gp.zeros(3), "{2, 2} and {3}" },
      { gp.solve, gp.array { { 1, 0 / 0 }, { 0, 1 } }, gp.zeros(2), "holds NaN" },
      { gp.lstsq, gp.array { { math.huge }, { 1 } }, gp.zeros(2), "holds infinity" },
    }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        case[1](case[2], case[3])
      end, case[4])
    end
  end)
end)

describe("without libraries", function()
  local missing = { GPUPORT_BLAS_LIBRARY = "/nonexistent", GPUPORT_LAPACK_LIBRARY = "/nonexistent" }

  it("matmul still works, and solve says what to install", function()
    local output = support.run_lua(
      [[gp.use "cpu"
        print(gp.matmul(gp.ones { 2, 3 }, gp.ones { 3, 2 }):sum(), gp.linalg_libraries().blas)
        gp.solve(gp.eye(64), gp.ones(64))]],
      missing
    )
    assert.matches("12.0\tnil", output, 1, true)
    assert.matches("LAPACK is missing.*install libopenblas0", output)
  end)
end)

describe("a product of several bands #slow", function()
  for _, rows in ipairs { 2561, 2562 } do
    it(("has each of %d rows of a product with that row alone"):format(rows), function()
      local a = gp.random({ 4000, rows }, { seed = 1, dtype = "f32", device = "cpu" }):transpose()
      local b = gp.random({ 4000, 4000 }, { seed = 2, dtype = "f32", device = "cpu" })
      for _, portable in ipairs { false, true } do
        local product = gp.matmul(a, b, { portable = portable })
        for _, row in ipairs { 1, 2560, 2561, rows } do
          assert.is_true(gp.abs(product[row] / gp.matmul(a[row], b) - 1):max() < 1e-4)
        end
      end
    end)
  end
end)

describe("long lists", function()
  it("of a few coordinates have the moments that sums give, on any number of threads", function()
    for _, case in ipairs { { 3, 3, "f64" }, { 2, 4, "f32" }, { 4, 2, "f64" } } do
      local options = { device = "omp", dtype = case[3] }
      local p = gp.randint({ 9001, case[1] }, -9, 9, { seed = 1 }):to("omp"):astype(case[3])
      local q = gp.empty({ case[2], 9001 }, options):assign(gp.randint({ case[2], 9001 }, -9, 9))
      local sums = (p:transpose():clone():reshape { case[1], 1, 9001 } * q):sum { axis = 3 }
      assert.same(sums:totable(), gp.matmul(p:transpose(), q:transpose()):totable())
      assert.same(
        sums:totable(),
        gp.matmul(p:transpose():to "cpu", q:transpose():to "cpu"):totable()
      )
    end
  end)

  it("of right-hand sides are shared among threads", function()
    local a = gp.random({ 131, 131 }, { seed = 1, device = "omp" })
    local one = gp.eye(131, { device = "omp" })
    assert.is_true(gp.abs(gp.matmul(a, gp.inv(a)) - one):max() < 1e-10)
  end)
end)

describe("factors in panels", function()
  for dtype, tolerance in pairs { f32 = 1e-2, f64 = 1e-10, c64 = 1e-2, c128 = 1e-10 } do
    it("solve systems that need pivoting, in " .. dtype, function()
      for _, n in ipairs { 192, 259 } do
        local options = { seed = n, device = "omp" }
        local a = gp.normal({ n, n }, options)
        a = (dtype:find "^c" and gp.complex(a, a:flip()) + gp.normal({ n, 1 }, options) or a)
        a = a:astype(dtype)
        a:diagonal():fill(0)
        local x = gp.normal(n, options):astype(dtype)
        local b = (a * x):sum { axis = 2 }
        assert.is_true((gp.solve(a, b) - x):norm() < tolerance * x:norm())
      end
    end)
  end

  it("give one thread's determinant, and refuse a singular matrix", function()
    local a = gp.normal({ 200, 200 }, { seed = 1, device = "cpu" })
    support.assert_close({ gp.slogdet(a) }, { gp.slogdet(a:to "omp") }, 1e-11)
    a = a:to "omp"
    a[150] = a[3] + a[70] / 3
    support.assert_raises(function()
      gp.inv(a)
    end, "singular")
    a:slice({}, 100):fill(0)
    assert.equal(0, gp.det(a))
  end)
end)
