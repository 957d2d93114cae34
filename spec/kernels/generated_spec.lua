-- Each case runs on the interpreter and as generated code, which must give the same bits.

local gp = require "gpuport"
local model = require "spec.stencil.model"
local samples = require "spec.tape.samples"
local support = require "spec.support"

-- One NaN is as good as another.
local function bits_of(results)
  local lines = {}
  for _, result in ipairs(results) do
    local values = type(result) == "number" and { result }
      or result:clone():reshape({ result.size }):totable()
    for _, value in ipairs(values) do
      table.insert(lines, value ~= value and "nan" or ("%q"):format(value))
    end
  end
  return lines
end

local function run_with(setting, action)
  local previous = gp.configure { generate = setting }
  local results = { pcall(action) }
  gp.configure(previous)
  assert(table.remove(results, 1), results[1])
  return bits_of(results)
end

local function assert_conforms(action)
  local expected, before = run_with("off", action), gp.generated()
  local actual = run_with("on", action)
  local after, problem = gp.generated()
  assert.is_nil(problem)
  assert.is_true(after > before, "no generated code ran")
  assert.same(expected, actual)
end

local special = { 0.0, -0.0, 1, -1, 0.5, math.huge, -math.huge, 0 / 0, 1e-310, 1e30 }

local function awkward(dtype)
  if dtype:find "^f" then
    return math.random() < 0.15 and samples.pick(special) or 8 * math.random() - 4
  end
  return samples.number(dtype)
end

local unary = "abs sign floor ceil round trunc sqrt cbrt exp exp2 expm1 log log2 log10 log1p "
  .. "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc"

local function every_operation(x, y, scale)
  local results = { -x / y, x // y, x % y, x ^ y, x ^ 1.5, x * y + scale, 3 - x * y, x * y - x }
  for name in ("min max hypot copysign lt le eq ne"):gmatch "%S+" do
    table.insert(results, gp.where(gp.lt(x, 1), gp[name](x, y) * scale, y))
  end
  local i = 0
  for name in unary:gmatch "%S+" do -- Some share a result, for want of room.
    local place = 17 + i % 12
    results[place] = gp.where(gp.lt(y, 0), results[place] or y, gp[name](x * scale))
    i = i + 1
  end
  return table.unpack(results)
end

-- Values of several sizes take turns in few registers, between calls of libm.
local function mixture(a, b, i, u)
  local narrow = gp.sin(a)
  local wide = gp.astype(narrow * a, "f64") * b
  local whole = gp.abs(i * i - u) // 7 ~ (i << 2)
  return gp.exp(wide) + gp.astype(gp.cos(a) + 1, "f64"),
    whole + gp.astype(u + u, "i64"),
    gp.lt(a, b) & gp.ne(i, u)
end

local function laplacian(u)
  return u(0, -1) + u(0, 1) + u(-1, 0) + u(1, 0) - 4 * u(0, 0)
end

local function csg()
  local geo = gp.geometry
  local parts = { geo.sphere(0.7), geo.box({ 1, 0.4, 0.6 }):rotate(3, 0.4), geo.torus(0.8, 0.1) }
  return geo.smooth_union(parts, 0.1) - geo.cylinder(0.2, 3):translate { 0.1, 0, 0 }
end

support.on_each_device("generated code", function(device)
  local is_host = device.backend == "cpu" or device.backend == "omp"
  -- The devices of a kind share their code, and a GPU's compiler is slow.
  local slow = (is_host or device.backend == "debug") and "" or " #slow"
  before_each(function()
    math.randomseed(10)
  end)

  it("has complex numbers, noise and grids" .. slow, function()
    local f = gp.fuse(function(z, x, field, density)
      local point = 2 + gp.noise.uniform() + field:interpolate(x, { boundary = "periodic" })
      density:deposit({ point, 1.5 }, gp.noise.normal())
      return z / (z:conj() + gp.complex(x, point)), point
    end)
    local g = gp.fuse(function(x, field)
      return field:interpolate(x, { boundary = "nearest" }) * gp.noise.normal()
    end)
    assert_conforms(function()
      gp.seed(3)
      local x, field, density = gp.normal(203), gp.random(5), gp.zeros { 4, 2 }
      local z = gp.complex(x, 2)
      f:into({ z, x }, z, x, field, density)
      return z:real(), z:imag(), x, density, g(x, field), g:sum(x, field)
    end)
  end)

  for _, dtype in ipairs { "f64", "f32" } do
    local tag = dtype == "f32" and " #slow" or slow
    it("has the interpreter's bits for every operation on " .. dtype .. tag, function()
      local x, y = samples.array({ 7, 43 }, dtype, awkward), samples.array({ 43 }, dtype, awkward)
      local formula = gp.fuse(every_operation)
      assert_conforms(function()
        return formula(x, y, 0.75)
      end)
    end)
  end

  it("has them for rests and casts, with or without a value that is hard" .. slow, function()
    for dtype, step in pairs { f64 = 2 ^ -52, f32 = 2 ^ -23 } do
      local formula = gp.fuse(function(x, b)
        local cell = gp.floor(gp.min(gp.abs(x), 1e6)) % 200
        return x % b, gp.astype(cell - 0.9, "u8"), gp.astype(-cell * 3.5, "i64"), cell - 100
      end)
      local function outputs(x)
        local function empty(kind)
          return gp.empty(#x, { dtype = kind })
        end
        return { x, empty "u8", empty "i64", empty "i32" }
      end
      local values = { 0.0, -0.0, 1e-30, -1e-30 }
      for k = 5, 3000 do -- At and beside multiples of a quarter of the divisor.
        local quarters = math.random(-20, 20) * (k % 3 == 0 and 40000 or 1)
        values[k] = 0.1 * quarters / 4 * (1 + math.random(-2, 2) * step)
      end
      values[2000] = 1e20
      for _, b in ipairs { 0.1, -0.1, 0.0, math.huge, 3e38, 1e-310 } do
        assert_conforms(function()
          local x = gp.array(values, { dtype = dtype })
          return table.unpack(formula:into(outputs(x), x, b))
        end)
      end
      local x = gp.array(values, { dtype = dtype })
      x[700] = 0 / 0
      support.assert_raises(function()
        run_with("on", function()
          formula:into(outputs(x), x, 0.1)
        end)
      end, "can't hold")
    end
    local wrap = gp.fuse(function(x)
      return (x + 1) % 7.5
    end)
    assert_conforms(function()
      local x = gp.arange(1, 2000) * 1.1
      x[900] = 1e200
      return wrap:into(x, x)
    end)
  end)

  it("has them for mixed dtypes, in place, and in a reduction" .. slow, function()
    local inputs = {}
    for k, dtype in ipairs { "f32", "f64", "i32", "u8" } do
      inputs[k] = samples.array({ 1203 }, dtype, awkward)
    end
    local formula = gp.fuse(function(x)
      return gp.cos(x) * x + 1
    end)
    local finite = gp.linspace(0, 9, 1203)
    assert_conforms(function()
      local x = finite:clone()
      return formula:sum(x), formula:into(x, x), gp.fuse(mixture)(table.unpack(inputs))
    end)
  end)

  it("has them around the maths library, in both precisions at once" .. slow, function()
    local x, y = samples.array({ 1203 }, "f32", awkward), samples.array({ 1203 }, "f64", awkward)
    local formula = gp.fuse(function(single, double, scale)
      local wave = gp.sin(gp.tanh(single))
      return wave, gp.lt(gp.exp(-double * wave), scale), gp.erf(double) + wave * gp.cos(scale)
    end)
    assert_conforms(function()
      return formula(x, y, 0.75)
    end)
  end)

  it("has them for views of any alignment, and for their extremes" .. slow, function()
    local formula = gp.fuse(function(x, y)
      return x * x - 3 * y
    end)
    local store = gp.random({ 6, 48 }, { seed = 1, dtype = "f32" })
    local aligned, shifted = store:slice({}, { 1, 44 }), store:slice({}, { 2, 45 })
    local row, column = store:slice(2, { 5, 48 }), store:slice({}, { 7, 7 })
    assert_conforms(function()
      local out = gp.zeros({ 6, 48 }, { dtype = "f32" })
      formula:into(out:slice({}, { 4, 47 }), aligned, row)
      local flat = store:reshape({ -1 }):slice { 1, 287 }
      return out,
        formula(flat, flat),
        formula(aligned, shifted),
        formula(aligned, row),
        formula(shifted, column),
        formula(aligned:transpose(), shifted:transpose()),
        formula:max(aligned, row),
        formula:min(flat, flat)
    end)
  end)

  it("reports an integer's fault" .. slow, function()
    local n = gp.array({ 1, 2 }, { dtype = "i32" })
    local formula = gp.fuse(function(i)
      return 5 // (i - 2) + i
    end)
    support.assert_raises(function()
      run_with("on", function()
        local _ = formula(n)
      end)
    end, "integer division by zero")
  end)

  it("has them for stencils, whose weights may change" .. slow, function()
    local react = gp.stencil(function(u, v, feed)
      local reaction = u * v * v
      return u + 0.16 * laplacian(u) - reaction + feed * (1 - u), v + feed * laplacian(v) + reaction
    end, { boundary = "periodic" })
    local limit = gp.stencil(function(u, most)
      return gp.min(laplacian(u) / 3 + gp.tanh(u(1, 1)), most)
    end, { boundary = "mirror" })
    local start = gp.random({ 9, is_host and 211 or 21 }, { seed = 1 })
    assert_conforms(function()
      local u, v = start:clone(), start:clone()
      react:iterate(3, u, v, 0.04)
      react:iterate(2, u, v, 1)
      react:iterate(2, u, v, 0.03)
      limit:iterate(2, u, 0.5)
      return u, v
    end)
  end)

  if not is_host then -- There they are never generated, since their kernels are as fast.
    for number, name in ipairs(model.body_names) do
      it(("has them for a %s stencil, at any boundary #slow"):format(name), function()
        local random = model.generator(number)
        for i, shape in ipairs { { 2100 }, { 19, 131 }, { 18, 9, 35 }, { 5, 5, 5 } } do
          local reach, dtype = random(i == 3 and 2 or 4), (i + number) % 2 == 0 and "f32" or nil
          local boundary = model.random_boundary(random, #shape)
          local stencil, arguments = model.problem(name, shape, reach, boundary, dtype)
          assert_conforms(function()
            return stencil(table.unpack(arguments))
          end)
        end
      end)
    end
  end

  for _, dtype in ipairs { "f64", "f32" } do
    local tag = dtype == "f32" and " #slow" or slow
    it("has them for shapes in " .. dtype .. tag, function()
      local shape = csg():compile { dtype = dtype }
      local points = 2 * gp.random({ 301, 3 }, { seed = 2, dtype = dtype }) - 1
      assert_conforms(function()
        return shape(points), dtype == "f32" and shape:gradient(points) or nil
      end)
    end)
  end

  it("has them for many primitives, which share loops #slow", function()
    local scenes = require "bench.problems.geometry"
    local solid = scenes.csg(scenes.csg_rows(is_host and 30 or 10))
    for _, dtype in ipairs { "f64", "f32" } do
      local shape = solid:compile { dtype = dtype }
      local points = 2 * gp.random({ is_host and 2501 or 99, 3 }, { seed = 4, dtype = dtype }) - 1
      assert_conforms(function()
        return shape(points), shape(gp.round(4 * points) / 4)
      end)
    end
  end)

  it("has them for shapes at awkward points, and as parameters change" .. slow, function()
    local geo = gp.geometry
    local part = geo.capsule(geo.parameter("radius", 0.2), 1):rotate(1, geo.parameter("tilt", 0))
    local solid = part:translate { geo.parameter("shift", 0), 0, 0 } | csg()
    local ordinary = 2 * gp.random({ 37, 3 }, { seed = 3 }) - 1
    local settings = { { 0.2, 0, 0 }, { 0, 0, 0 }, { 0.3, 0.5, 0 }, { 0.2, 0, 1 }, { 1e18, 0, 0 } }
    local rows = {}
    for _, value in ipairs(special) do -- One at a time, since a whole block may be interpreted.
      table.insert(rows, gp.array { { value, 0.25, -0.0 }, { 0.0, value, 0.5 }, { 0, 0, value } })
    end
    for _, shape in ipairs { solid:compile(), (solid | geo.cone(0.5, 1)):compile() } do
      assert_conforms(function()
        local results = {}
        for _, values in ipairs(settings) do
          shape:set { radius = values[1], tilt = values[2], shift = values[3] }
          table.insert(results, shape(ordinary))
          for _, points in ipairs(rows) do
            table.insert(results, shape(points))
          end
        end
        shape:set { radius = 0.2, tilt = 0, shift = 0 }
        return table.unpack(results)
      end)
    end
  end)

  it("has them for a finite element coefficient #slow", function()
    local V = gp.fem.space(gp.fem.box { cells = { 3, 2 } })
    assert_conforms(function()
      return V:source(function(x, y)
        return gp.sin(4 * x) * y + x * x
      end)
    end)
  end)
end)

describe("generated code", function()
  local script = [[
    local f = gp.fuse(function(x) for i = 1, 20 do x = x * x / 2 + i % 2 / 4 end return x end)
    local x, calls = gp.ones(20000, {device = "cpu"}), 0
    local first = f(x)[1]
    while gp.generated() == 0 and calls < 3000 do assert(f(x)[1] == first) calls = calls + 1 end
    assert(f(x)[1] == first)
    print(calls, gp.generated())]]

  local function with_empty_cache()
    local folder = support.temporary_folder()
    finally(function()
      local _ <close> = folder
    end)
    return { GPUPORT_GENERATE = "auto", GPUPORT_CACHE_DIR = folder.path }
  end

  it("comes by itself once it pays, and at once from the cache", function()
    local variables, calls = with_empty_cache(), {}
    for run = 1, 2 do
      local output = support.run_lua(script, variables)
      calls[run] = tonumber(output:match "^(%d+)\t2\tnil\n$") or error(output)
    end
    assert.is_true(calls[1] > 50 and calls[1] < 3000 and calls[2] < 5, table.concat(calls, " "))
  end)

  it("is compiled in the background for the next run, if this one is short", function()
    local variables = with_empty_cache()
    -- These calls are too few to wait for a compiler. Whether it ends before them is a race.
    assert.matches("^%d%d+\t[012]\t", (support.run_lua(script:gsub("3000", "100"), variables)))
    assert.matches("^%d\t2\t", (support.run_lua(script, variables)))
  end)

  it("comes by itself for a stencil whose weights take turns", function()
    local stages = [[
      local stage = gp.stencil(function(u, keep) return keep * u + (1 - keep) * u(1, 0) end)
      local u, v, calls = gp.ones { 256, 256 }, gp.ones { 256, 256 }, 0
      while gp.generated() == 0 and calls < 20000 do
        stage:into(v, u, calls % 2 / 2)
        calls = calls + 1
      end
      print(gp.generated() > 0)]]
    assert.equal("true\n", (support.run_lua(stages, with_empty_cache())))
  end)

  it("comes by itself for a shape too", function()
    local output = support.run_lua(
      [[
      local geo, calls = gp.geometry, 0
      local solid = geo.sphere(1) | geo.torus(1, 0.5) | geo.box { 1, 2, 3 }
      local shape = solid:compile { device = "cpu" }
      local points = gp.random({ 100000, 3 }, { seed = 1, device = "cpu" })
      local first = shape(points):sum()
      while gp.generated() == 0 and calls < 3000 do shape(points):free() calls = calls + 1 end
      print(calls, shape(points):sum() == first, gp.generated())]],
      with_empty_cache()
    )
    local calls = tonumber(output:match "^(%d+)\ttrue\t2\tnil\n$")
    assert.is_true(calls and calls > 10 and calls < 3000, output)
  end)

  it("leaves the interpreter to go on where there is no compiler", function()
    local variables = { GPUPORT_GENERATE = "on", GPUPORT_CC = "/nonexistent/cc" }
    local output = support.run_lua(script:gsub("3000", "3"), variables)
    assert.matches('^3\t0\tthe C compiler "/nonexistent/cc" is missing', output)
  end)

  it("passes the other specs of formulas, stencils and shapes #slow", function()
    local specs = { "tape/fuse", "stencil/iterate", "geometry/parameters" }
    local command = { "lua5.4", arg[0], "--exclude-tags=slow", "--filter-out=random" }
    for _, name in ipairs(specs) do
      table.insert(command, "spec/" .. name .. "_spec.lua")
    end
    local output, ok =
      support.run(command, { GPUPORT_GENERATE = "on", GPUPORT_TEST_DEVICES = "omp" })
    assert.is_true(ok, output:sub(-2000))
  end)
end)
