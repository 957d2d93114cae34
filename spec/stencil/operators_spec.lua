local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

-- The coordinates of a grid, one broadcasting array for each axis.
local function coordinates(shape, spacing)
  local axes = {}
  for axis, extent in ipairs(shape) do
    local layout = { 1, 1, 1 }
    layout[axis] = extent
    axes[axis] = (gp.arange(extent) * spacing[axis]):reshape(layout)
  end
  return table.unpack(axes)
end

support.on_each_device("the ready-made derivatives", function()
  for order = 2, 8, 2 do
    it(("are exact on polynomials of degree %d"):format(order), function()
      local shape, spacing, n = { 10, 10, 11 }, { 0.1, 0.125, 0.08 }, order
      local options = { order = order, spacing = spacing }
      local x, y, z = coordinates(shape, spacing)
      local u = x ^ n + 2 * y ^ n + x * z ^ n
      local function assert_inside(expected, actual)
        local inner = { 1 + order // 2, -1 - order // 2 }
        local wanted = gp.zeros(shape):assign(expected):slice(inner, inner, inner)
        support.assert_close(wanted:totable(), actual:slice(inner, inner, inner):totable(), 1e-11)
      end
      local laplacian = n * (n - 1) * (x ^ (n - 2) + 2 * y ^ (n - 2) + x * z ^ (n - 2))
      assert_inside(laplacian, gp.laplacian(3, options)(u))
      local dx, dy, dz = gp.gradient(3, options)(u)
      assert_inside(n * x ^ (n - 1) + z ^ n, dx)
      assert_inside(2 * n * y ^ (n - 1), dy)
      assert_inside(n * x * z ^ (n - 1), dz)
      assert_inside(dx + 2 * dy - dz, gp.divergence(3, options)(u, 2 * u, -u))
    end)
  end

  it("work on lines and planes, with a boundary", function()
    local u = gp.array { 1, 4, 9 }
    assert.same({ 1, 8, 9 }, gp.laplacian(1, { spacing = 0.5, boundary = "fixed" })(u):totable())
    assert.same({ 1.5, 4, 2.5 }, gp.gradient(1, { boundary = "nearest" })(u):totable())
    local plane = u:reshape { 1, 3 }
    assert.same({ { 11, 2, -13 } }, gp.laplacian(2, { boundary = "periodic" })(plane):totable())
  end)
end)

support.on_each_device("a linear stencil as an operator", function()
  local function poisson(u)
    return 4 * u - u(1, 0) - u(-1, 0) - u(0, 1) - u(0, -1)
  end

  local function conduction(u, k, mass)
    local sum = mass * u
    for axis = 1, 2 do
      for distance = -1, 1, 2 do
        local face = k + model.along(2, k, axis, distance)
        sum = sum + face * (u - model.along(2, u, axis, distance))
      end
    end
    return sum
  end

  it("works in gp.cg as it is", function()
    for _, boundary in ipairs { 0, "fixed" } do
      local A, solution =
        gp.stencil(poisson, { boundary = boundary }), gp.random({ 6, 7 }, { seed = 1 })
      support.assert_close(solution:totable(), gp.cg(A, A(solution)):totable(), 1e-8)
    end
  end)

  it("works there with coefficients, and offers its diagonal", function()
    local solution, k = table.unpack(model.random_arrays(2, { 6, 5 }))
    local A = gp.stencil(conduction, { boundary = "reflect" }):operator(solution, k, 0.5)
    local x, info = gp.cg(A, A(solution))
    support.assert_close(solution:totable(), x:totable(), 1e-8)
    assert.equal("jacobi", info.preconditioner)
  end)

  it("has the diagonal that unit vectors give", function()
    for _, boundary in ipairs { { "periodic", "odd" }, { "fixed", "nearest" } } do
      local stencil, arguments = model.problem("conductive", { 5, 2 }, 2, boundary)
      local A = stencil:operator(table.unpack(arguments))
      local expected = {}
      for i = 1, 5 do
        expected[i] = {}
        for j = 1, 2 do
          local unit = gp.zeros { 5, 2 }
          unit:set(i, j, 1)
          expected[i][j] = A(unit):get(i, j)
        end
      end
      assert.same(expected, A:diagonal():totable())
    end
  end)

  it("says so if its stencil has been freed", function()
    local stencil = gp.stencil(poisson)
    local A = stencil:operator(gp.ones { 4, 4 })
    stencil:free()
    support.assert_raises(function()
      A:diagonal()
    end, "freed")
  end)

  it("is refused if it isn't linear", function()
    support.assert_raises(function()
      gp.cg(gp.stencil(poisson, { boundary = 1 }), gp.ones { 4, 4 })
    end, "isn't linear", "right-hand side")
  end)
end)
