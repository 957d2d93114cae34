local gp = require "gpuport"
local support = require "spec.support"

local raises, close = support.assert_raises, support.assert_close

-- The share of a point that each node gets, by the hat function of their distance.
local function hats(shape, point, boundary)
  local shares = { 1 }
  for axis, extent in ipairs(shape) do
    local longer = {}
    for _, share in ipairs(shares) do
      for node = 1, extent do
        local hat = 0
        if boundary == "periodic" then
          for turn = -1, 1 do
            hat = hat + math.max(1 - math.abs(point[axis] % extent + turn * extent - node), 0)
          end
        else
          hat = math.max(1 - math.abs(math.min(math.max(point[axis], 1), extent) - node), 0)
        end
        table.insert(longer, share * hat)
      end
    end
    shares = longer
  end
  return shares
end

local function points_for(shape, count, boundary)
  local extents, fractions = gp.array(shape), gp.random({ count, #shape }, { seed = 1 })
  local points = boundary == "raise" and 1 + fractions * (extents - 1)
    or (4 * fractions - 2) * extents
  points[1], points[2] = 1, shape
  return points
end

support.on_each_device("grids", function(device)
  if device.backend == "lua" then
    it("need the native core", function()
      raises(function()
        gp.zeros(3):interpolate { 1.5 }
      end, "needs the native core")
    end)
    return
  end

  local periodic = { boundary = "periodic" }

  for _, shape in ipairs { { 1 }, { 49 }, { 4, 7 }, { 3, 1, 5 }, { 6, 5, 4 } } do
    for _, boundary in ipairs { "raise", "periodic", "nearest" } do
      it(
        ("of {%s} interpolate and deposit, %s"):format(table.concat(shape, ", "), boundary),
        function()
          for count, dtype in pairs { [3] = "f64", [150] = "f64", [151] = "f32" } do
            local grid = gp.normal(shape, { seed = 2, dtype = dtype })
            local points, weights =
              points_for(shape, count, boundary), gp.normal(count, { seed = 3 })
            local nodes, sums, values = grid:flatten():totable(), grid:flatten():totable(), {}
            for k, point in ipairs(points:totable()) do
              local weight = weights[k]
              values[k] = 0
              for node, share in ipairs(hats(shape, point, boundary)) do
                values[k], sums[node] = values[k] + share * nodes[node], sums[node] + share * weight
              end
            end
            local options, tolerance = { boundary = boundary }, dtype == "f32" and 1e-5 or 1e-13
            local found = grid:interpolate(points, options)
            assert.equal(dtype, found.dtype)
            close(values, found:totable(), tolerance)
            close(sums, grid:deposit(points, weights, options):flatten():totable(), tolerance)
          end
        end
      )
    end
  end

  it("gives a point the same bits, whether its neighbours in the list are inside or not", function()
    for axes = 1, 3 do
      local shape, dtype = { table.unpack({ 90, 70, 80 }, 1, axes) }, axes == 2 and "f32" or "f64"
      local grid = gp.random(shape, { seed = axes, dtype = dtype })
      local points = 0.9 + gp.random({ 300, axes }, { seed = 4 }) * gp.array(shape)
      local mixed = gp.stack({ points, points + 500 }, { axis = 2 }):reshape { 600, axes }
      local found = {}
      for i, list in ipairs { points, mixed } do
        found[i] =
          grid:interpolate(axes > 1 and list or list:reshape(-1), { boundary = "periodic" })
      end
      assert.same(found[2]:slice({ 1, -1, 2 }):totable(), found[1]:totable())
    end
  end)

  it("take points in several forms, and may be views", function()
    local line, plane = gp.array { 10, 20, 40 }, gp.array({ { 1, 3 }, { 2, 4 } }):transpose()
    assert.same({ 15, 30 }, line:interpolate({ 1.5, 2.5 }):totable())
    assert.equal(25, line:astype("i32"):interpolate(2.25):get())
    assert.equal(2, plane:interpolate({ 1.5, 1 }):get())
    local rows, columns = gp.array { { 1 }, { 2 } }, gp.array { 1, 1.5 }
    assert.same({ { 1, 1.5 }, { 3, 3.5 } }, plane:interpolate({ rows, columns }):totable())
    assert.same({ { 2, 3 }, { 3, 4 } }, plane:deposit({ { 1, 1.5 } }, 2):totable())
    assert.same({ 0 }, line:interpolate(gp.empty(0)).shape)
    assert.same({ 10, 20, 40 }, line:deposit(gp.empty(0), 1):totable())
  end)

  local push = gp.fuse(function(x, v, field, density, current)
    v = v - 0.1 * field:interpolate(x, periodic)
    x = x + v
    density:deposit(x, 1, periodic)
    current:deposit({ x, 1.5 }, v, { boundary = "nearest" })
    return x, v
  end)

  local function pushed(count, on)
    local x = 16 * gp.random(count, { seed = 1, device = on })
    local v, field =
      gp.normal(count, { seed = 2, device = on }), gp.normal(16, { seed = 3, device = on })
    local density, current = gp.zeros(16, { device = on }), gp.zeros({ 16, 2 }, { device = on })
    local new_v = v - 0.1 * field:interpolate(x, periodic)
    local new_x = x + new_v
    push:into({ x, v }, x, v, field, density, current)
    assert.is_true((x - new_x):norm() + (v - new_v):norm() < 1e-10)
    return x, v, density, current
  end

  it("are fused with the formula around them", function()
    local x, v, density, current = pushed(support.is_emulated(device) and 300 or 20001, device)
    close(gp.zeros(16):deposit(x, 1, periodic):totable(), density:totable(), 1e-13)
    close(#x, density:sum(), 1e-13)
    close(v:sum() / 2, current:slice({}, 2):sum(), 1e-11)
    local square = gp.fuse(function(grid, point)
      return grid:interpolate(point, periodic) ^ 2
    end)
    close((density:interpolate(x, periodic) ^ 2):sum(), square:sum(density, x), 1e-13)
  end)

  if device.backend == "omp" then
    it("deposit the same bits on any number of threads", function()
      local _, _, density, current = pushed(100003, device)
      local _, _, alone, alone_current = pushed(100003, "cpu")
      assert.equal(
        alone:tobytes() .. alone_current:tobytes(),
        density:tobytes() .. current:tobytes()
      )
    end)
  end

  it("take weights of any size", function()
    for _, scale in ipairs { 1e-280, 1, 1e305 } do
      local weights = scale * gp.array { 1, 1, 1e-6, 1, -1 / 0, 0 / 0 }
      local sums = gp.zeros(10):deposit({ 1, 1.25, 3, 5.5, 6.5, 9.5 }, weights) / scale
      close({ 1.75, 0.25, 1e-6, 0, 0.5, -1 / 0, -1 / 0, 0 }, sums:slice({ 1, 8 }):totable(), 1e-15)
      close(1e-6, sums[3], 1e-15)
      assert.equal(2, gp.isnan(sums):count())
    end
  end)

  it("are read as they were before the call", function()
    local grid = gp.arange(1, 700)
    local flip = gp.fuse(function(values, point)
      values:deposit(point, 1)
      return values:interpolate(701 - point)
    end)
    assert.same(gp.arange(701, 2, -1):totable(), flip:into(grid, grid, grid):totable())
  end)

  it("can be captured where no point is refused", function()
    local grid, points = gp.zeros(4), gp.array { 0.5, 2 }
    local step <close> = device:capture(function()
      grid:deposit(points, 2, periodic)
    end)
    step:replay(3)
    assert.same({ 3, 6, 0, 3 }, grid:totable())
  end)

  it("refuse a point outside, and then change nothing", function()
    local grid = gp.zeros(3)
    for _, bad in ipairs { 0.999, 3.001, 0 / 0 } do
      raises(function()
        grid:deposit({ 1, 2, 2, 2, bad }, 1)
      end, "outside its grid", "periodic")
      raises(function()
        grid:interpolate { bad }
      end, "outside its grid")
    end
    assert.equal(0, grid:count())
    assert.is_true(gp.isnan(grid:interpolate({ 0 / 0, math.huge, -1e300 }, periodic)):all())
  end)

  it("say how they must be used", function()
    raises(function()
      gp.fuse(function(grid, x)
        return grid + grid:interpolate(x)
      end)
    end, "both as a grid and as a number")
    local captured = gp.zeros(3)
    raises(function()
      gp.fuse(function(x)
        return captured:interpolate(x)
      end)
    end, "pass the grid as an argument")
    raises(function()
      push(captured, captured, captured, captured, captured)
    end, "2 indices", "{3}")
    raises(function()
      push:sum(captured, captured, captured, captured, captured)
    end, "deposits")
    raises(function()
      captured:interpolate(captured, { boundary = "perodic" })
    end, 'did you mean "periodic"')
  end)
end)
