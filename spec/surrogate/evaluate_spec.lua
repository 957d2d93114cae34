-- The kernels, against functions that a grid reproduces exactly and against their own definitions.
local gp = require "gpuport"
local support = require "spec.support"

local domain = { { 0, 1 }, { -2, 2 }, { 1, 4 } }

local function random_points(count, dtype)
  local unit = gp.random({ count, 3 }, { seed = count, dtype = dtype })
  return unit * gp.array({ 1, 4, 3 }, { dtype = dtype }) + gp.array({ 0, -2, 1 }, { dtype = dtype })
end

-- Each gives output k's value and gradient.
local function polynomial(x, k)
  local a, b, c = table.unpack(x)
  return k + a * b * c + k * b ^ 2 - c, { b * c, a * c + 2 * k * b, a * b - 1 }
end

local function multilinear(x, k)
  local a, b, c = table.unpack(x)
  return k + a * b * c + k * b, { b * c, a * c + k, a * b }
end

local function waves(x, k)
  local a, b = 2 * math.pi * x[1], math.pi * x[2] / 2
  local slopes = { 4 * math.pi * math.cos(2 * a) * math.cos(b), 0, 0 }
  slopes[2] = math.pi / 2 * (k * math.cos(b) - math.sin(2 * a) * math.sin(b))
  return math.sin(2 * a) * math.cos(b) + k * math.sin(b), slopes
end

local function each_output(model, x, outputs)
  local values, gradients = {}, {}
  for k = 1, outputs do
    values[k], gradients[k] = model(x, k)
  end
  return values, gradients
end

local function fitted(options, model, outputs)
  local all = { domain = domain, depth = 3, outputs = outputs }
  for name, value in pairs(options) do
    all[name] = value
  end
  return gp.surrogate.grid(all):fit(function(x)
    return (each_output(model, x, outputs))
  end)
end

local cases = {
  ["Clenshaw-Curtis"] = { { rule = "clenshaw-curtis" }, polynomial },
  ["Gauss-Legendre"] = { { rule = "gauss-legendre" }, polynomial },
  ["Gauss-Hermite"] = { { rule = "gauss-hermite" }, polynomial },
  ["R-Leja"] = { { family = "sequence", rule = "rleja" }, polynomial },
  Fourier = { { family = "fourier" }, waves },
  linear = { { family = "localp", order = 1 }, multilinear },
  quadratic = { { family = "localp", order = 2 }, polynomial },
  cubic = { { family = "localp", order = 3 }, polynomial },
}

support.on_each_device("evaluation", function(device)
  for name, case in pairs(cases) do
    it("reproduces the functions of a " .. name .. " grid, for any number of outputs", function()
      for outputs, count in pairs { [1] = 261, [2] = 7, [3] = 30, [61] = 5 } do
        local grid, points = fitted(case[1], case[2], outputs), random_points(count)
        local values, gradients = {}, {}
        for i, x in ipairs(points:totable()) do
          values[i], gradients[i] = each_output(case[2], x, outputs)
        end
        support.assert_close(values, grid(points):totable(), 1e-13)
        support.assert_close(gradients, grid:gradient(points):totable(), 1e-12)
      end
    end)
  end

  it("finds the few functions of deeply refined tensors, and their slopes", function()
    for order = 0, 3 do
      local outputs = order + 1
      local options = { family = "localp", order = order, dims = 2, depth = 2, outputs = outputs }
      local grid = gp.surrogate.grid(options)
      for _ = 1, order == 0 and 3 or 6 do
        grid:fit(function(x)
          local peak = 1 / (1 + 30 * math.abs(x[1] - 0.3) + 30 * math.abs(x[2] - 0.1))
          return { table.unpack({ peak, 1 - peak, x[1], peak ^ 2 }, 1, outputs) }
        end)
        grid:refine { tolerance = 0.05, output = 1 }
      end
      support.assert_close(grid:values():totable(), grid(grid:all_points()):totable(), 1e-14)
      local x, y, step = 0.31234, 0.10987, 1e-7
      local slopes = grid:gradient({ x, y }):transpose():totable()
      local near = grid { { x + step, y }, { x - step, y }, { x, y + step }, { x, y - step } }
      local differences = (near:slice { 1, 3, 2 } - near:slice { 2, 4, 2 }) / (2 * step)
      support.assert_close(differences:totable(), slopes, 1e-7)
    end
  end)

  it("is constant in each cell at order 0", function()
    local grid =
      gp.surrogate.grid { family = "localp", order = 0, domain = { { 0, 9 } }, depth = 2 }
    grid:fit(grid:points())
    local values = grid({ 0, 0.9, 1.1, 4.2, 7.9, 9 }):reshape { 6 }
    support.assert_close({ 0.5, 0.5, 1.5, 4.5, 7.5, 8.5 }, values:totable(), 1e-15)
  end)

  it("follows the points' dtype and device, and takes views", function()
    local grid = fitted({ device = "cpu" }, polynomial, 3)
    local points = random_points(9)
    local expected = grid(points:to "cpu"):totable()
    local single = grid(points:astype "f32")
    assert.same({ "f32", device }, { single.dtype, single.device })
    support.assert_close(expected, single:totable(), 1e-6)
    local out = gp.zeros { 3, 9 }
    grid:into(out:transpose(), points:transpose():clone():transpose())
    support.assert_close(expected, out:transpose():totable(), 1e-14)
    support.assert_close(expected[2], grid:into(out:slice({}, 1), points[2]):totable(), 1e-14)
    support.assert_close(expected, grid:into(points, points):totable(), 1e-14)
    assert.same({ 0, 3, 3 }, grid:gradient(gp.zeros { 0, 3 }).shape)
  end)

  it("gives each point the same bits in any company, and uses the latest fit", function()
    for _, name in ipairs { "Clenshaw-Curtis", "cubic" } do
      local grid = fitted(cases[name][1], waves, 5)
      local points = random_points(support.is_emulated(device) and 40 or 3000)
      assert.equal(
        grid(points):slice({ 24, 30 }):tobytes(),
        grid(points:slice { 24, 30 }):tobytes()
      )
      assert.equal(2, grid:fit(gp.full({ grid.size, 5 }, 2))(points):max())
    end
  end)

  it("refuses points outside the domain, unless asked to extrapolate", function()
    for _, name in ipairs { "Clenshaw-Curtis", "Fourier", "linear" } do
      local options, model = table.unpack(cases[name])
      local grid = fitted(options, model, 1)
      local points = gp.array { { 0, -2, 4 }, { 0.5, 2.25, 2 }, { 0.5, 0, 0 / 0 } }
      local out = gp.zeros { 3, 1 }
      support.assert_raises(function()
        grid:into(out, points)
      end, "point 2 is outside the domain: its coordinate 2 is 2.25, not in [-2, 2]")
      assert.equal(0, out:norm())
      support.assert_raises(function()
        grid:gradient(points[3])
      end, "coordinate 3 of point 1 is NaN")
      grid:into(out, points, { extrapolate = true })
      assert.near(model({ 0.5, 2.25, 2 }, 1), out:get(2, 1), 1e-13)
      assert.same({ { 0 }, { 0 }, { 1 } }, gp.isnan(out):totable())
      assert.equal(3, gp.isnan(grid:gradient(points, { extrapolate = true })):sum())
    end
  end)

  it("forgives the rounding of a domain's ends", function()
    local grid = gp.surrogate.grid({ domain = { { 0, 0.3 } }, depth = 0 }):fit { 7 }
    assert.equal(7, grid(gp.array { 0.1 + 0.2 }):sum())
    assert.equal(7, grid(gp.array({ 0.3 }, { dtype = "f32" })):sum())
  end)

  it("names points and outputs that don't fit", function()
    local grid = fitted({ depth = 1 }, polynomial, 1)
    support.assert_raises(function()
      grid(gp.zeros { 4, 2 })
    end, "must have shape {n, 3}, got {4, 2}")
    support.assert_raises(function()
      grid(gp.ones({ 4, 3 }, { dtype = "i32" }))
    end, "f32 or f64, got i32")
    support.assert_raises(function()
      grid:into(gp.zeros(4), gp.ones { 4, 3 })
    end, "{4, 1} and {4}")
    grid:free()
    support.assert_raises(function()
      grid(gp.ones { 4, 3 })
    end, "freed")
  end)
end)

describe("evaluation on a GPU", function()
  it("works through more points than its memory could cache at once", function()
    local output = support.run_lua [[
      gp.configure { debug_memory = 4e6 }
      gp.use "debug"
      for _, rule in ipairs { "clenshaw-curtis", "localp" } do
        local grid = gp.surrogate.grid { rule = rule, dims = 1, depth = 8 }
        local points = gp.random({ 3001, 1 }, { seed = 1 })
        print(gp.abs(grid:fit(grid:points())(points) - points):max() < 1e-13)
      end]]
    assert.equal("true\ntrue\n", output)
  end)
end)
