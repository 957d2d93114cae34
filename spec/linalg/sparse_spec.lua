local gp = require "gpuport"
local support = require "spec.support"

local function random_matrix(rows, columns, bound)
  local matrix = {}
  for i = 1, rows do
    matrix[i] = {}
    for j = 1, columns do
      matrix[i][j] = math.random(-bound, bound)
    end
  end
  return matrix
end

-- Small integers, so that every product is exact. Gives the dense matrix too.
local function random_sparse(rows, columns, count, dtype)
  local dense = random_matrix(rows, columns, 0)
  local options = { shape = { rows, columns }, rows = {}, cols = {}, values = {}, dtype = dtype }
  for k = 1, count do
    local i, j, value = math.random(rows), math.random(columns), math.random(-9, 9)
    options.rows[k], options.cols[k], options.values[k] = i, j, value
    dense[i][j] = dense[i][j] + value
  end
  return gp.sparse(options), dense
end

local function product(a, b)
  local c = random_matrix(#a, #b[1], 0)
  for i, row in ipairs(c) do
    for j = 1, #row do
      for k = 1, #b do
        row[j] = row[j] + a[i][k] * b[k][j]
      end
    end
  end
  return c
end

support.on_each_device("sparse matrices", function()
  local function example()
    return gp.sparse {
      shape = { 2, 3 },
      rows = { 2, 1, 1, 2 },
      cols = { 3, 2, 1, 3 },
      values = { 1, 0.5, 4, 2 },
    }
  end

  for _, dtype in ipairs { "f32", "f64" } do
    it("multiply as their dense forms do in " .. dtype, function()
      math.randomseed(8)
      for _, case in ipairs { { 1, 1, 1 }, { 9, 5, 0 }, { 300, 20, 500 }, { 11, 150, 2000 } } do
        local S, dense = random_sparse(case[1], case[2], case[3], dtype)
        assert.same(dense, S:dense():totable())
        assert.same(dense, S:transpose():dense():transpose():totable())
        for _, width in ipairs { 1, 3, 43 } do
          local x = random_matrix(case[2], width, 9)
          assert.same(product(dense, x), S(gp.array(x, { dtype = dtype })):totable())
        end
      end
    end)
  end

  it("share long rows and many short ones among threads", function()
    local n, rows, cols, values, expected = 9000, {}, {}, {}, {}
    for i = 1, n do
      rows[i], cols[i], values[i] = 1, i, 1
      rows[n + i], cols[n + i], values[n + i] = i, i, i
      expected[i] = i
    end
    expected[1] = n + 1
    local S = gp.sparse { shape = { n, n }, rows = rows, cols = cols, values = values }
    assert.same(expected, S(gp.ones(n)):totable())
  end)

  it("describe themselves", function()
    local S = example()
    assert.same({ 2, 3 }, S.shape)
    assert.equal(3, S.nonzeros)
    assert.same({ 4, 0 }, S:diagonal():totable())
    assert.same({ { 4, 0.5, 0 }, { 0, 0, 3 } }, S:to("cpu"):dense():totable())
    assert.matches("Sparse {2, 3} with 3 entries of f64", tostring(S), 1, true)
  end)

  it("take their entries from arrays, and columns past 32 bits", function()
    local S = gp.sparse {
      shape = { 2, 1 << 40 },
      rows = gp.array({ 2, 2 }, { dtype = "i32" }),
      cols = gp.array({ (1 << 32) + 2, 2 }, { dtype = "i64" }),
      values = gp.array({ 5, 7 }, { dtype = "f32" }),
    }
    assert.same({ 0, 7 }, S:diagonal():totable())
  end)

  it("write to views, and over their input", function()
    local x = gp.array { 1, 2, 3 }
    example():into(x:slice { 2, 3 }, x)
    assert.same({ 1, 5, 9 }, x:totable())
    example():add_into(x:slice { 1, 3, 2 }, x, -1)
    assert.same({ -5.5, 5, -18 }, x:totable())
    assert.same({ 4.5, 3 }, example():into(gp.full(2, 0 / 0), gp.ones(3)):totable())
  end)

  it("may be empty", function()
    local S = gp.sparse { shape = { 2, 0 }, rows = {}, cols = {}, values = {} }
    assert.same({ 0, 0 }, S(gp.zeros(0)):totable())
    assert.same({ 0 }, S:transpose()(gp.zeros(2)).shape)
  end)

  it("save as Matrix Market", function()
    local path = os.tmpname()
    example():save(path)
    local file <close> = assert(io.open(path))
    os.remove(path)
    assert.equal(
      "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 4\n1 2 0.5\n2 3 3\n",
      file:read "a"
    )
  end)

  it("name what doesn't fit", function()
    support.assert_raises(function()
      gp.sparse { shape = { 2, 2 }, rows = { 1, 3 }, cols = { 1, 1 }, values = { 1, 1 } }
    end, "entry 2 is in row 3, but the matrix has 2 rows")
    support.assert_raises(function()
      gp.sparse { shape = { 2, 2 }, rows = { 1 }, cols = { 0 }, values = { 1 } }
    end, "column 0")
    support.assert_raises(function()
      gp.sparse { shape = { 2, 2 }, rows = { 1 }, cols = {}, values = { 1 } }
    end, "got 1, 0 and 1")
    support.assert_raises(function()
      example()(gp.zeros(2))
    end, "{2, 3}", "{2}")
    support.assert_raises(function()
      example():into(gp.zeros(3), gp.zeros(3))
    end, "the output has shape {3}")
    support.assert_raises(function()
      example()(gp.zeros(3, { dtype = "f32" }))
    end, "holds f64, but the array holds f32")
  end)
end)

describe("on several threads", function()
  local omp = { device = "omp" }

  local function entries_of(matrix)
    return require("gpuport.core").sparse_entries(matrix, matrix.device)
  end

  it("a transpose has the swapped entries", function()
    local rows = gp.randint(150000, 1, 700, { seed = 1, device = "omp" })
    local cols = gp.randint(150000, 1, 9001, { seed = 2, device = "omp" })
    for _, dtype in ipairs { "f64", "f32" } do
      local entries = { shape = { 700, 9003 }, rows = rows, cols = cols, dtype = dtype }
      entries.values, entries.device = gp.arange(150000, omp), "omp"
      local transposed = gp.sparse(entries):transpose()
      entries.shape, entries.rows, entries.cols = { 9003, 700 }, cols, rows
      local found, expected = { entries_of(transposed) }, { entries_of(gp.sparse(entries)) }
      for k = 1, 3 do
        assert.is_true(gp.eq(found[k], expected[k]):all())
      end
    end
  end)
end)
