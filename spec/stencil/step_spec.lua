local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

local function assert_matches_model(name, shape, reach, boundary, dtype)
  local stencil, arguments, body = model.problem(name, shape, reach, boundary, dtype)
  local results = { stencil(table.unpack(arguments)) }
  local expected = model.step(body, boundary, shape, model.tables(arguments))
  support.assert_close(expected, model.tables(results), dtype == "f32" and 1e-5 or 1e-13)
  assert.equal(dtype or "f64", results[1].dtype)
end

local stars = { "heat", "leapfrog", "damped" }

local function assert_matches_tape(name, shape, reach, dtype)
  local stencil, arguments, body = model.problem(name, shape, reach, "mirror", dtype)
  local on_tape = gp.stencil(function(...)
    return gp.max(body(...), -100)
  end, { boundary = "mirror", arguments = #arguments })
  local result, copy = stencil(table.unpack(arguments))
  if copy then
    model.assert_same_bits(arguments[1], copy)
  end
  local difference = result - on_tape(table.unpack(arguments))
  assert.is_true(gp.abs(difference):max() < (dtype == "f32" and 2e-6 or 1e-14))
end

support.on_each_device("a step of a stencil", function(device)
  support.it_with_data("gives SciPy's results", function(folder)
    local cases = support.read_tsv(folder .. "/stencil/cases.tsv")
    assert.equal(21, #cases)
    for _, case in ipairs(cases) do
      local function load(part)
        return gp.load(("%s/stencil/%s.%s.npy"):format(folder, case.case, part))
      end
      local modes = {}
      for mode in tostring(case.boundary):gmatch "[^,]+" do
        table.insert(modes, tonumber(mode) or mode)
      end
      local stencil = gp.stencil(load "weights", { boundary = #modes > 1 and modes or modes[1] })
      local u = stencil:iterate(case.steps, load "u")
      local error = gp.abs(u - load "result"):max()
      assert.is_true(error <= 1e-12, ("%s is off by %g"):format(case.case, error))
    end
  end)

  if not support.is_emulated(device) then
    it("ends a star's rows rightly, however far they fill their last vectors", function()
      for width = 64, 99 do
        local random = model.generator(width)
        local shape = width % 3 == 0 and { 3, width } or { 3, 2, width }
        local boundary = model.random_boundary(random, #shape)
        local dtype = random(2) == 1 and "f32" or nil
        assert_matches_model(stars[random(3)], shape, random(4), boundary, dtype)
      end
    end)
  end

  it("follows a star whose axes come to differ, and to agree again", function()
    local previous = gp.configure { generate = "off" }
    finally(function()
      gp.configure(previous)
    end)
    local function body(u, f, across, along)
      return 0.5 * u(0, 0) + across * (u(1, 0) + u(-1, 0)) + along * (u(0, 1) + u(0, -1)) + f(0, 0)
    end
    local shape = { 3, 70 }
    local u, f = table.unpack(model.random_arrays(2, shape, "f64", 1))
    for _, generate in ipairs { "off", "on" } do
      gp.configure { generate = generate }
      local stencil = gp.stencil(body, { boundary = "periodic" })
      for _, along in ipairs { 0.1, 0.3, 0.1 } do
        local expected =
          model.step(body, "periodic", shape, { u:totable(), f:totable(), 0.1, along })
        support.assert_close(expected, { stencil(u, f, 0.1, along):totable() }, 1e-13)
      end
    end
  end)

  it("reads each kind of boundary", function()
    local u = gp.array { 1, 2, 4 }
    local expected = {
      { "periodic", { 2, 4, 1 }, { 4, 1, 2 } },
      { "nearest", { 1, 1, 1 }, { 4, 4, 4 } },
      { "reflect", { 2, 1, 1 }, { 4, 4, 2 } },
      { "mirror", { 4, 2, 1 }, { 4, 2, 1 } },
      { "odd", { -4, -2, 1 }, { 4, -2, -1 } },
      { 7, { 7, 7, 1 }, { 4, 7, 7 } },
      { "fixed", { 1, 2, 1 }, { 4, 2, 4 } },
    }
    for _, case in ipairs(expected) do
      for side, offset in ipairs { -2, 2 } do
        local shift = gp.stencil(function(v)
          return v(offset)
        end, { boundary = case[1] })
        assert.same(case[side + 1], shift(u):totable())
      end
    end
  end)

  it("pads corners along axis 1 first", function()
    local corner = { { 1, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }
    local u = gp.ones { 2, 2 }
    assert.same({ { 5, 3 }, { 5, 1 } }, gp.stencil(corner, { boundary = { 3, 5 } })(u):totable())
    assert.same(
      { { -3, 3 }, { -1, 1 } },
      gp.stencil(corner, { boundary = { 3, "odd" } })(u):totable()
    )
    assert.same(
      { { 5, -1 }, { 5, 1 } },
      gp.stencil(corner, { boundary = { "odd", 5 } })(u):totable()
    )
  end)

  for number, name in ipairs(model.body_names) do
    it("agrees with plain Lua on a " .. name .. " body", function()
      local random = model.generator(number)
      for i, shape in ipairs { { 41 }, { 9, 13 }, { 5, 4, 6 }, { 2, 1, 3 } } do
        local reach, dtype = random(i == 3 and 2 or 8), (i + number) % 3 == 0 and "f32" or nil
        assert_matches_model(name, shape, reach, model.random_boundary(random, #shape), dtype)
      end
    end)
  end

  it("agrees with plain Lua for every body, reach and dtype, across tiles #slow", function()
    local random = model.generator(99)
    for _, name in ipairs(model.body_names) do
      for _, reach in ipairs { 1, 2, 3, 4, 8 } do
        local shapes = { { 2500 }, { 3, 300 }, { 37, 9 }, { 3, 10, 35 }, { 19, 3, 4 } }
        local shape = shapes[random(5)]
        local dtype = random(2) == 1 and "f32" or "f64"
        assert_matches_model(name, shape, reach, model.random_boundary(random, #shape), dtype)
      end
    end
  end)

  it("gives the same with a star's kernel as on the tape", function()
    -- Each is a reach and a number of axes.
    local cases = { { 1, 3 }, { 2, 3 }, { 3, 3 }, { 4, 3 }, { 7, 3 }, { 1, 2 }, { 4, 2 } }
    for _, dtype in ipairs { "f32", "f64" } do
      for _, case in ipairs(cases) do
        local shape = case[2] == 3 and { 5, 9, 34 } or { 6, 260 }
        for _, name in ipairs(support.is_emulated(device) and { "heat" } or stars) do
          assert_matches_tape(name, shape, case[1], dtype)
        end
      end
    end
  end)

  if not support.is_emulated(device) then
    it("gives it too where results go straight to memory #slow", function()
      assert_matches_tape("leapfrog", { 70, 130, 256 }, 4, "f32")
      assert_matches_tape("heat", { 1100, 4096 }, 1, "f64")
    end)
  end

  it("takes views, and gives what a copy would when they overlap", function()
    for _, name in ipairs { "heat", "lopsided", "taped" } do
      local stencil, arguments = model.problem(name, { 4, 5, 6 }, 2, "reflect")
      local expected = stencil(table.unpack(arguments))
      local store = gp.zeros { 13, 5, 9 }
      local view = store:slice({ 12, 2, -2 }, {}, { 2, 8, 2 }):transpose()
      arguments[1] = view:assign(arguments[1])
      local out =
        { gp.zeros({ 6, 5, 4 }):transpose(), stencil.results > 1 and expected:clone() or nil }
      assert.equal(out, stencil:into(out, table.unpack(arguments)))
      model.assert_same_bits(expected, out[1])
      out[1] = view
      stencil:into(out, table.unpack(arguments))
      model.assert_same_bits(expected, view)
      assert.equal(0, store:slice({ 1, 13, 2 }):norm())
    end

    local line = gp.array { 1, 2, 3, 4, 5 }
    gp.stencil({ 1, 1, 1 }, { boundary = 0 }):into(line:slice { 2, 5 }, line:slice { 1, 4 })
    assert.same({ 1, 3, 6, 9, 7 }, line:totable())
  end)

  it("swaps its arguments in place", function()
    local a, b = gp.array { 1, 2 }, gp.array { 3, 4 }
    gp.stencil(function(u, v)
      return v, u
    end):into({ a, b }, a, b)
    assert.same({ { 3, 4 }, { 1, 2 } }, model.tables { a, b })
  end)

  it("updates in place what views and captures of its arrays see", function()
    for _, name in ipairs { "heat", "leapfrog", "reacting" } do
      local stencil, arguments = model.problem(name, { 9, 40 }, 1, "periodic")
      local state = { table.unpack(arguments, 1, stencil.results) }
      local row, seen, capture = state[1][3], gp.empty_like(state[1]), nil
      for step = 1, 6 do
        local expected = { stencil(table.unpack(arguments)) }
        if step % 2 == 0 then
          stencil:iterate(1, table.unpack(arguments))
        else
          stencil:into(state, table.unpack(arguments))
        end
        for k, array in ipairs(state) do
          model.assert_same_bits(expected[k], array)
        end
        model.assert_same_bits(expected[1][3], row)
        if capture then
          capture:replay()
          model.assert_same_bits(expected[1], seen)
        elseif step == 3 and device.backend ~= "lua" then
          capture = device:capture(seen.assign, seen, state[1])
        end
      end
    end
  end)

  it("broadcasts coefficients, which may also be numbers", function()
    local stencil = gp.stencil(function(u, k)
      return (k(1, 0) + k(0, -1)) * u(0, 1)
    end, { boundary = "periodic" })
    local u = gp.array { { 1, 2, 3 }, { 4, 5, 6 } }
    assert.same({ { 6, 9, 3 }, { 15, 18, 12 } }, stencil(u, gp.array { { 1 }, { 2 } }):totable())
    assert.same({ { 8, 9, 5 }, { 20, 18, 20 } }, stencil(u, gp.array { 1, 2, 3 }):totable())
    assert.same({ { 2, 3, 1 }, { 5, 6, 4 } }, stencil(u, 0.5):totable())
  end)

  it("follows its scalars from call to call", function()
    local function linear(u, a, b)
      return gp.where(gp.lt(a, 0), 1, a / b) * u(1) + gp.sqrt(b)
    end
    local function taped(u, a, b)
      return gp.abs(linear(u, a, b))
    end
    for _, body in ipairs { linear, taped } do
      local stencil, u = gp.stencil(body, { boundary = 0 }), gp.array { 1, 2 }
      local first, second, third = stencil(u, 8, 4), stencil(u, -1, 4), stencil(u, 8, 16)
      assert.same({ { 6, 2 }, { 4, 2 }, { 5, 4 } }, model.tables { first, second, third })
    end
  end)

  it("is right where merged weights would overflow or vanish", function()
    local ratio = gp.stencil(function(u, unit)
      return (u / unit) * (u(1) / unit)
    end, { boundary = "periodic" })
    for _, case in ipairs {
      { "f32", -70 },
      { "f32", 0 },
      { "f32", 80 },
      { "f64", -600 },
      { "f64", 600 },
    } do
      local unit = 2.0 ^ case[2]
      local u = gp.array({ 0, 2 * unit, 3 * unit }, { dtype = case[1] })
      assert.same({ 0, 6, 0 }, ratio(u, unit):totable())
    end
  end)

  it("knows each cell's index", function()
    local stencil = gp.stencil(function(u)
      return u + 10 * gp.index(1) + gp.index(2), gp.where(gp.eq(gp.index(2), 2), 1, u)
    end)
    local places, marks = stencil(gp.zeros { 2, 3 })
    assert.same({ { 11, 12, 13 }, { 21, 22, 23 } }, places:totable())
    assert.same({ { 0, 1, 0 }, { 0, 1, 0 } }, marks:totable())
    assert.same({ { 11 }, { 21 }, { 31 } }, stencil(gp.zeros { 3, 1 }):totable())
  end)

  it("keeps a constant field exactly when the body is an increment", function()
    local heat = gp.stencil(function(u, r)
      return u + r * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u)
    end, { boundary = "nearest" })
    local u = heat:iterate(20, gp.full({ 3, 5 }, 293, { dtype = "f32" }), 0.123456)
    assert.same({ 293, 293 }, { u:min(), u:max() })
  end)

  it("spreads a NaN only through the taps that it has", function()
    local u = gp.zeros { 5, 5 }
    u:set(3, 3, 0 / 0)
    local result = gp.stencil({ { 0, 1, 0 }, { 1, 0, 1 }, { 0, 1, 0 } }, { boundary = 0 })(u)
    assert.equal(4, gp.ne(result, result):sum())
    assert.equal(0, result:get(3, 3))
  end)

  it("promotes dtypes, and converts for the output", function()
    local stencil = gp.stencil(function(u, k)
      return k * u(1)
    end, { boundary = 0 })
    local single = gp.array({ 1, 2 }, { dtype = "f32" })
    assert.equal("f32", stencil(single, gp.ones(2, { dtype = "u8" })).dtype)
    assert.equal("f64", stencil(single, gp.ones(2)).dtype)
    assert.same({ 1, 0 }, stencil(gp.array({ 1, 2 }, { dtype = "i32" }), 0.5):totable())
    assert.same({ 6, 0 }, stencil:into(gp.zeros(2, { dtype = "u8" }), single, 3):totable())
  end)

  it("handles empty arrays, constant results and many fields", function()
    assert.same({ 0, 3 }, gp.laplacian(2)(gp.zeros { 0, 3 }).shape)
    local constant = gp.stencil(function(_, a)
      return 3, a
    end)
    assert.same({ { 3, 3 }, { 4, 4 } }, model.tables { constant(gp.zeros(2), 4) })

    local rotate = gp.stencil(function(first, ...)
      local results = { ... }
      table.insert(results, first(1))
      return table.unpack(results)
    end, { arguments = 32, boundary = "periodic" })
    local fields = model.random_arrays(32, { 3 })
    local results = { rotate(table.unpack(fields)) }
    model.assert_same_bits(fields[32], results[31])
    assert.equal(fields[1][2], results[32][1])
  end)

  it("runs bodies that share more products than there are registers", function()
    local function body(u)
      local products, forwards, backwards = {}, 0, 0
      for i = 1, 60 do
        products[i] = (u(i % 17 - 8) + i / 60) * u(0)
        forwards = forwards + products[i]
      end
      for i = 60, 1, -1 do
        backwards = 0.5 * backwards + products[i] * forwards
      end
      return backwards
    end
    local u = gp.random(20, { seed = 1 })
    local expected = model.step(body, "mirror", { 20 }, { u:totable() })[1]
    support.assert_close(expected, gp.stencil(body, { boundary = "mirror" })(u):totable(), 1e-13)
  end)

  it("keeps the scalars of queued work on a stream", function()
    local stencil, u = gp.stencil(function(v, a)
      return a * v
    end), gp.ones(3)
    local results = {}
    local stream <close> = device:stream()
    stream:run(function()
      for a = 1, 3 do
        results[a] = stencil(u, a)
      end
      stencil:free()
    end)
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 }, { 3, 3, 3 } }, model.tables(results))
  end)
end)
