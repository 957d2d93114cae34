-- What a grid does on the host: its points, statistics, refinement and errors.
local gp = require "gpuport"
local support = require "spec.support"

local grid_of = gp.surrogate.grid

describe("sparse grids", function()
  it("have Tasmanian's points, in its order", function()
    local grid = grid_of { depth = 1, domain = { { 0, 1 }, { -2, 2 } } }
    assert.same(
      { { 0.5, 0 }, { 0.5, -2 }, { 0.5, 2 }, { 0, 0 }, { 1, 0 } },
      grid:points():totable()
    )
    assert.matches("global, clenshaw%-curtis; dims 2", tostring(grid))
    assert.same({ 0, 2 }, grid:fit({ 1, 2, 3, 4, 5 }):points().shape)
    assert.same({ { 1 }, { 2 }, { 3 }, { 4 }, { 5 } }, grid:values():totable())
  end)

  it("have as many points as Tasmanian's for every type, with weights", function()
    local sizes = {
      level = 289,
      iptotal = 55,
      qptotal = 17,
      curved = 233,
      ipcurved = 41,
      qpcurved = 17,
      hyperbolic = 67,
      iphyperbolic = 11,
      qphyperbolic = 9,
      tensor = 5525,
      iptensor = 135,
      qptensor = 135,
    }
    for name, size in pairs(sizes) do
      local weights = name:find "curved" and { 2, 1, 3, 1, 0, -1 } or { 2, 1, 3 }
      local depth = name:find "tensor" and 2 or 7
      assert.equal(
        size,
        grid_of({ type = name, dims = 3, depth = depth, weights = weights }).size,
        name
      )
    end
    assert.equal(15713, grid_of({ dims = 8, depth = 5 }).size)
    assert.equal(3, grid_of({ dims = 2, depth = 9, limits = { 1, 0 } }).size)
  end)

  it("put points exactly on the ends of the domain", function()
    local points = grid_of({ depth = 3, domain = { { 0.1, 0.7 } } }):points()
    assert.same({ 0.1, 0.7 }, { points:min(), points:max() })
  end)

  it("give the Ishigami function's known moments", function()
    local side = { -math.pi, math.pi }
    local alone = { (1 + 0.1 * math.pi ^ 4 / 5) ^ 2 / 2, 49 / 8, 0 }
    local together = 0.01 * math.pi ^ 8 * 8 / 225
    local variance = alone[1] + alone[2] + together
    local cases = {
      { 1e-9, rule = "clenshaw-curtis", type = "iptotal", depth = 22 },
      { 1e-9, rule = "gauss-legendre", type = "tensor", depth = 22 },
      { 1e-9, family = "sequence", type = "iptotal", depth = 26 },
      { 1e-3, family = "localp", order = 3, depth = 8 },
    }
    for _, options in ipairs(cases) do
      local tolerance = table.remove(options)
      options.domain = { side, side, side }
      local grid = grid_of(options):fit(function(x)
        return math.sin(x[1]) * (1 + 0.1 * x[3] ^ 4) + 7 * math.sin(x[2]) ^ 2
      end)
      support.assert_close({ 3.5 }, grid:mean():totable(), tolerance)
      support.assert_close({ 3.5 * (2 * math.pi) ^ 3 }, grid:integrate():totable(), tolerance)
      support.assert_close({ variance }, grid:variance():totable(), tolerance)
      local first, total = grid:sobol()
      support.assert_close(alone, (first[1] * variance):totable(), tolerance)
      local involved = { alone[1] + together, alone[2], together }
      support.assert_close(involved, (total[1] * variance):totable(), tolerance)
    end
  end)

  it("give the exact variance and indices of a refined local interpolant", function()
    for order = 0, 3 do
      local grid = grid_of { family = "localp", order = order, dims = 2, depth = 1, outputs = 2 }
      for _ = 1, 3 do
        grid:fit(function(x)
          return math.exp(-9 * (x[1] - 0.3) ^ 2 - 2 * (x[2] + x[1]) ^ 2), 1e6 + x[2]
        end)
        grid:refine { tolerance = 0.05, output = 1 }
      end
      -- Four Gauss points in each of the finest cells integrate its square exactly.
      local gauss = grid_of { rule = "gauss-legendre", domain = { { 0, 1 } }, depth = 3 }
      local cells, nodes, weights = order == 0 and 27 or 8, {}, {}
      for cell = 0, cells - 1 do
        for k = 1, 4 do
          table.insert(nodes, 2 * (cell + gauss:points():get(k, 1)) / cells - 1)
          table.insert(weights, gauss:weights()[k] / cells)
        end
      end
      local points = {}
      for _, x in ipairs(nodes) do
        for _, y in ipairs(nodes) do
          table.insert(points, { x, y })
        end
      end
      local w = gp.array(weights)
      local values = grid(points):slice({}, 1):reshape { #nodes, #nodes }
      local mean = gp.matmul(w, gp.matmul(values, w))
      local variance = gp.matmul(w, gp.matmul((values - mean) ^ 2, w))
      local by_x = w:dot((gp.matmul(values, w) - mean) ^ 2) / variance
      local by_y = w:dot((gp.matmul(w, values) - mean) ^ 2) / variance
      local first, total = grid:sobol()
      support.assert_close({ mean, variance }, { grid:mean()[1], grid:variance()[1] }, 1e-13)
      support.assert_close({ by_x, by_y }, first[1]:totable(), 1e-12)
      support.assert_close({ 1 - by_y, 1 - by_x }, total[1]:totable(), 1e-12)
      support.assert_close({ 0, 1 }, first[2]:totable(), 1e-9)
    end
  end)

  it("take normal inputs with a Gauss-Hermite rule", function()
    local domain = { { mean = 1, deviation = 0.5 }, { -2, 2 } } -- Both have that deviation.
    local grid = grid_of { rule = "gauss-hermite", domain = domain, type = "tensor", depth = 16 }
    grid:fit(function(x)
      return math.exp(x[1]) + x[2]
    end)
    support.assert_close(math.exp(1.125) - 2, grid:mean()[1], 1e-13)
    support.assert_close((math.exp(0.25) - 1) * math.exp(2.25) + 0.25, grid:variance()[1], 1e-13)
    support.assert_close(grid:mean()[1] * math.pi / 2, grid:integrate()[1], 1e-14)
    support.assert_close(math.exp(2) - 3, grid({ 2, -3 })[1], 1e-9)
  end)

  it("give a constant no variance", function()
    for _, rule in ipairs { "clenshaw-curtis", "gauss-hermite", "localp", "fourier" } do
      local grid = grid_of { rule = rule, dims = 3, depth = 2 }
      grid:fit(gp.full(grid.size, 0.1))
      assert.same({ 0.1, 0 }, { grid:mean()[1], grid:variance()[1] })
      assert.same({ { 0, 0, 0 } }, grid:sobol():totable())
    end
  end)

  it("give the same Sobol indices in any units", function()
    for _, rule in ipairs { "clenshaw-curtis", "localp" } do
      local grid = grid_of({ rule = rule, dims = 2, depth = 2, outputs = 3 }):fit(function(x)
        return 1e-200 * (x[1] + 2 * x[2]), 1e200 * (x[1] + 2 * x[2]), 0
      end)
      support.assert_close({ { 0.2, 0.8 }, { 0.2, 0.8 }, { 0, 0 } }, grid:sobol():totable(), 1e-14)
    end
  end)

  it("stay accurate at high levels", function()
    local depths = { ["clenshaw-curtis"] = 10, ["gauss-legendre"] = 255, leja = 120, fourier = 6 }
    for rule, depth in pairs(depths) do
      local function model(x)
        return 1 / (1.25 + math.cos(2 * math.pi * x[1]))
      end
      local grid = grid_of({ rule = rule, domain = { { 0, 1 } }, depth = depth }):fit(model)
      assert.near(model { 0.123 }, grid({ 0.123 }):get(1, 1), 1e-11, rule)
      assert.near(4 / 3, grid:mean()[1], 1e-12, rule)
      assert.near(4 / 3, grid:weights():dot(grid:values():reshape { grid.size }), 1e-12, rule)
    end
  end)

  it("reproduce a polynomial that needs the fine levels", function()
    local function model(points)
      local x, y = points:slice({}, 1), points:slice({}, 2)
      return gp.stack({ gp.cos(250 * gp.acos(x)) + x * gp.cos(101 * gp.acos(y)), y }, { axis = 2 })
    end
    local grid = gp.surrogate.grid { dims = 2, depth = 8, outputs = 2 }
    local points = gp.random({ 50, 2 }, { seed = 1 }) * 2 - 1
    assert.is_true(gp.abs(grid:fit(model(grid:points()))(points) - model(points)):max() < 1e-10)
  end)

  it("refine until they interpolate to the tolerance, by every criterion", function()
    local function model(x)
      return math.exp(-3 * (x[1] - 0.2) ^ 2) * (1 + x[2] / 4), 0
    end
    local cases = { { family = "sequence", depth = 2 } }
    for _, criterion in ipairs { "classic", "parents", "direction", "fds", "stable" } do
      table.insert(cases, { criterion, family = "localp", order = 2, depth = 2 })
    end
    for _, options in ipairs(cases) do
      local criterion = table.remove(options)
      options.dims, options.outputs = 2, 2
      local grid = grid_of(options)
      repeat
        grid:fit(model)
      until grid:refine { tolerance = 1e-5, criterion = criterion } == 0
      assert.is_true(grid.size < 1500)
      assert.near(model { 0.37, -0.81 }, grid({ 0.37, -0.81 })[1], 1e-4)
      support.assert_close(grid:values():totable(), grid(grid:all_points()):totable(), 1e-13)
    end
  end)

  it("stop refining a jump at their limits", function()
    for limit, rounds in pairs { [-1] = 30, [4] = 4 } do
      local grid, count = grid_of { family = "localp", dims = 1, depth = 1 }, 0
      repeat
        grid:fit(function(x)
          return x[1] < 0.3 and 0 or 1
        end)
        count = count + 1
      until grid:refine { tolerance = 0.01, limits = { limit } } == 0
      assert.equal(rounds, count)
      assert.same({ { 0 }, { 1 } }, grid({ 0.24, 0.4 }):totable())
    end
  end)

  it("take a model's outputs as numbers, a list that it reuses, or an array", function()
    local grid, list = grid_of { dims = 1, depth = 1, outputs = 2 }, {}
    for _, pack in ipairs { table.unpack, gp.array, table.move } do
      grid:fit(function(x)
        list[1], list[2] = x[1], 5
        return pack == table.move and list or pack(list), pack == table.unpack and 5 or nil
      end)
      assert.same({ { 0, 5 }, { -1, 5 }, { 1, 5 } }, grid:values():totable())
    end
  end)

  it("refuse bad values, and keep their fit", function()
    local grid = grid_of({ dims = 2, depth = 1 }):fit { 1, 1, 1, 1, 1 }
    local cases = {
      { { 1, 2, 3 }, "must have shape {5, 1}, a row for each point, but have shape {3}" },
      { gp.zeros { 5, 2 }, "have shape {5, 2}" },
      { { 1, 2, 0 / 0, 4, 5 }, "output 1 at point 3 is NaN" },
      { { 1e308, -1e308, 0, 0, 0 }, "overflow" },
      { "sin", "the values must be an array" },
    }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        grid:fit(case[1])
      end, case[2])
    end
    support.assert_raises(function()
      grid:fit(function(x)
        return 1 / (x[2] - 1)
      end)
    end, "output 1 at {0, 1} must be a finite number")
    support.assert_raises(function()
      grid:fit(function()
        return 1, 2
      end)
    end, "outputs, 1, but gave 2 at {0, 0}")
    assert.same({ 1 }, grid({ 0.5, 0.5 }):totable())
  end)

  it("need a fit first", function()
    local grid = grid_of { family = "localp", dims = 2, depth = 1 }
    for _, action in ipairs { grid, grid.gradient, grid.integrate, grid.variance, grid.sobol } do
      support.assert_raises(function()
        action(action == grid and { 0, 0 } or grid, action ~= grid and { 0, 0 } or nil)
      end, "needs values", "5 points")
    end
    support.assert_raises(function()
      grid:refine { tolerance = 1 }
    end, "needs values")
  end)

  it("refuse options that make no sense, and grids that are too large", function()
    local cases = {
      { { dims = 20, depth = 12 }, "too large: it needs more than 5000000 points" },
      { { dims = 1000, depth = 3, family = "sequence" }, "too large" },
      { { dims = 8, depth = 20, rule = "gauss-legendre" }, "too large" },
      { { dims = 2, depth = 1e9 }, "too large: dimension 2 needs a level above 13" },
      { { dims = 1001, depth = 1 }, "1 to 1000 dimensions" },
      { { dims = 2 }, "depth must be an integer" },
      { { depth = 2 }, "needs a domain" },
      { { depth = 2, domain = { 0, 1 } }, "domain[1] must be two numbers" },
      { { depth = 2, domain = { { 0, 1 }, { 3, 3 } } }, "dimension 2 must run", "{3, 3}" },
      { { depth = 2, dims = 2, rule = "fejer2" }, '"fejer2" is not supported', "clenshaw-curtis" },
      { { depth = 2, dims = 2, family = "wavelet" }, 'unknown family "wavelet"' },
      { { depth = 2, dims = 2, type = "iptotl" }, 'did you mean "iptotal"' },
      { { depth = 2, dims = 2, order = 2 }, "only localp grids have an order" },
      { { depth = 2, dims = 2, family = "localp", order = 4 }, "order 4" },
      { { depth = 2, dims = 2, weights = { 1 } }, "weights must hold 2 entries, got 1" },
      { { depth = 2, dims = 2, weights = { 1, 0 } }, "each weight must be an integer from 1" },
    }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        grid_of(case[1])
      end, table.unpack(case, 2))
    end
    support.assert_raises(function()
      grid_of({ dims = 1, depth = 0 }):fit({ 1 }):refine { tolerance = 1 }
    end, "only localp and sequence grids")
  end)
end)
