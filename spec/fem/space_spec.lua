local fixtures = require "spec.fem.support"
local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local assert_close, assert_raises = support.assert_close, support.assert_raises

local function quadratic(x, y, z)
  return 1 + x * x - 2 * x * y + 3 * y + z * y
end

local function quadratic_gradient(x, y, z)
  return 2 * x - 2 * y, 3 - 2 * x + z, y
end

support.on_each_device("a space", function()
  for dim = 2, 3 do
    it(("reproduces polynomials across hanging nodes in %d-D"):format(dim), function()
      local V = fem.space(fixtures.awkward_mesh(dim, 2), { order = 2 })
      local u = V:interpolate(quadratic)
      local function gradient(...)
        return table.unpack({ quadratic_gradient(...) }, 1, dim)
      end
      local value_error, gradient_error = V:error(u, quadratic, gradient)
      assert.is_true(value_error < 1e-13 and gradient_error < 1e-12)
      assert.is_true(V:indicator(u):max() < 1e-8)
      local points = V:points():transpose()
      local expected = gp.stack { gradient(points[1], points[2], dim == 3 and points[3] or 0) }
      assert_close(expected:transpose():totable(), V:gradient(u):totable(), 1e-7)
      -- By the divergence theorem, with a Laplacian of 2.
      assert_close(-2 * V.mesh:volume(), V:flux(u, "all"), 1e-12)
      local outward = V:source(function(x, _, _, nx)
        return x * nx
      end, { boundary = "all" })
      assert_close(V.mesh:volume(), outward:sum(), 1e-12)
    end)
  end

  it("integrates fields and sources over cells and faces", function()
    local V = fem.space(fem.box { cells = { 3, 2, 1 }, max = { 2, 1, 3 } }, { order = 2 })
    local x = V:points():slice({}, 1)
    assert_close(6, V:integrate(x), 1e-14)
    assert_close(math.sqrt(8), V:norm(x), 1e-14)
    assert_close(8, V:source(x):dot(x), 1e-14)
    assert_close(12, V:source(2):sum(), 1e-14)
    assert_close(6 + 2, V:integrate(x, { boundary = { "xmax", "zmin" } }), 1e-14)
    assert_close(3 * 5 + 2 * 7, V:source({ xmin = 5, zmax = 7 }, { boundary = "all" }):sum(), 1e-14)
    assert_close(math.sqrt(8), V:error(x, 0), 1e-14)
    assert_close(-15, V:flux(x, "xmax", { coefficient = 5 }), 1e-13)
  end)

  it("takes a number or a table by tag as the exact gradient of a vector", function()
    local V = fem.space(fixtures.unit_box(2, 2), { components = 2 })
    assert_close(2, select(2, V:error(V:zeros(), 0, 1)), 1e-14)
    assert_close(5, select(2, V:error(V:zeros(), 0, { { 3, 0, 0, 4 } })), 1e-14)
  end)

  it("has vector fields of nodes x components", function()
    local V = fem.space(fixtures.unit_box(2, 2), { components = 3, dirichlet = { z = "all" } })
    assert.same({ 9, 3, 27, 8 }, { V.shape[1], V.shape[2], V.dofs, V.dirichlet_dofs })
    assert_close({ 1, 2, 0.75 }, V:source({ 1, 2, 3 }):sum({ axis = 1 }):totable(), 1e-14)
    local u = V:interpolate(function(x, y)
      return { x, 2 * y, 7 }
    end)
    assert_close({ 0.5, 1, 7 }, { V:integrate(u) }, 1e-14)
    assert_close({ { 0.3, 0.8, 7 } }, V:probe { 0.3, 0.4 }(u):totable(), 1e-14)
  end)

  it("cuts a picture's worth of values through a field", function()
    local mesh = fem.voxels(gp.array({ { { 1 }, { 1 } }, { { 1 }, { 0 } } }, { dtype = "u8" }))
    local V = fem.space(mesh, { components = 3 })
    local height = V:points():slice({}, 2) + 10 * V:points():slice({}, 3)
    local picture = V:section(height, { pixels = 2, at = 0.2 })
    assert.same({ { 0, 1 }, { 0, 0 } }, gp.isnan(picture):totable())
    assert_close({ 2.75, 2.25 }, picture:slice({}, 1):totable(), 1e-14)
    assert_close(
      { { 7.75, 7.75 }, { 2.75, 2.75 } },
      V:section(height, { pixels = 2, across = "y", at = 0.25 }):totable(),
      1e-14
    )
  end)

  it("probes curved cells, up to their boundary", function()
    local V = fem.space(fem.load "examples/meshes/elbow.msh", { order = 2 })
    local nodes = V:points():slice { 1, -1, 37 }
    local y = V:points():slice({}, 2)
    local probe = V:probe(nodes)
    assert_close(nodes:slice({}, 2):totable(), probe(y):totable(), 1e-12)
    assert.is_true(gp.abs(probe:gradient(y) - gp.array { 0, 1, 0 }):max() < 1e-11)
    assert_raises(function()
      V:probe { nodes[1]:totable(), { 50, 0, 0 } }
    end, "point 2, (50, 0, 0), is outside the mesh")
  end)
end)

describe("a space", function()
  local mesh = fixtures.unit_box(2, 2)

  it("names what is wrong with its options", function()
    local function fails(options, ...)
      assert_raises(function()
        fem.space(mesh, options)
      end, ...)
    end
    fails({ order = 9 }, "from 1 to 8, got 9")
    fails({ dirichlet = { "xmin", 7 } }, "unknown face tag 7", '1 "xmin", 2 "xmax"')
    fails({ dirichlet = { y = "xmin" } }, 'got the key "y"')
    fails({ oder = 2 }, 'did you mean "order"')
  end)

  it("names what is wrong with a field or a function", function()
    local V = fem.space(mesh, { components = 2 })
    assert_raises(function()
      V:norm(gp.zeros { 2, 9 })
    end, "{2, 9}", "{9, 2}")
    assert_raises(function()
      V:source(function(x)
        return x
      end)
    end, "must give 2 values, got 1")
    assert_raises(function()
      V:interpolate(function(x)
        return x == 0 and 1 or 2, 0
      end)
    end, "gp.where")
  end)

  it("counts an interior face once, whichever sides its tags are on", function()
    local middle = {
      faces = function(x)
        return math.abs(x - 0.5) < 1e-9
      end,
      interior = true,
    }
    for cell = 1, 2 do
      local halves = fem.box({ cells = { 2, 1 } }):tag("early", middle):refine { cells = { cell } }
      local V = fem.space(halves:tag("late", middle))
      for _, tags in ipairs { "early", "late", { "early", "late" } } do
        assert_close(1, V:source(1, { boundary = tags }):sum(), 1e-14)
      end
    end
  end)

  it("marks the cells that hold most of the error", function()
    local indicator = gp.array { 1, 5, 2, 4 }
    assert.same({ 2 }, fem.mark(indicator))
    assert.same({ 2, 4 }, fem.mark(indicator, 0.8))
    assert.same({ 2, 4, 3, 1 }, fem.mark(indicator, 1))
    assert.same({ 2, 4 }, fem.mark(1e-200 * indicator, 0.8))
    support.assert_raises(function()
      fem.mark(indicator / 0)
    end, "the indicator holds a NaN or an infinity")
  end)
end)

describe("a function that is given again", function()
  it("has the present values of what it reads", function()
    local V, height, calls = gp.fem.space(gp.fem.box { cells = { 2, 2 } }), 1, 0
    local outside = coroutine.wrap(function() -- Which no tracer sees into.
      while true do
        coroutine.yield(calls)
      end
    end)
    local function f(x)
      return height * x + outside()
    end
    assert.same({ 1, 1 }, { V:interpolate(f):max(), V:interpolate(f):max() })
    height = 2
    assert.equal(2, V:interpolate(f):max())
    calls = 3
    assert.equal(5, V:interpolate(f):max())
    assert.near(4, V:source(f, { boundary = "ymin" }):sum(), 1e-14)
  end)
end)
