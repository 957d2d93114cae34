local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

-- Cells on the edges, in the middle, where tiles meet, and anywhere.
local function random_cells(random, shape, count)
  local cells = {}
  for point = 1, count do
    cells[point] = {}
    for axis, extent in ipairs(shape) do
      cells[point][axis] = ({ 1, extent, (extent + 1) // 2, random(extent) })[random(4)]
    end
  end
  return cells
end

local function assert_equals_single_steps(random, name, shape, reach, boundary, steps)
  local dtype = random(3) == 1 and "f32" or "f64"
  local stencil, arguments = model.problem(name, shape, reach, boundary, dtype)
  local sources = random_cells(random, shape, 3)
  sources[4] = sources[1]
  local inject = { at = sources, values = gp.random({ steps, 4 }, { seed = 9, dtype = dtype }) }
  local record =
    { at = random_cells(random, shape, 4), out = gp.zeros({ steps, 4 }, { dtype = dtype }) }
  inject.field = random(4) == 1 and stencil.results or nil
  record.field = random(4) == 1 and stencil.results or nil

  local expected = model.clones(arguments)
  local traces = model.single_steps(stencil, steps, expected, inject, record)
  table.insert(arguments, { inject = inject, record = record })
  stencil:iterate(steps, table.unpack(arguments))
  local what = ("%s, {%s}, %d steps"):format(name, table.concat(shape, ", "), steps)
  for k = 1, stencil.results do
    model.assert_same_bits(expected[k], arguments[k], what)
  end
  model.assert_same_bits(gp.array(traces, { dtype = dtype }), record.out, what)
end

local function counter()
  return gp.stencil(function(u)
    return u + 1
  end)
end

support.on_each_device("iterate", function(device)
  local is_small = support.is_emulated(device)

  for number, mode in ipairs(model.modes) do
    it("gives the bits of single steps with the boundary " .. mode, function()
      local random = model.generator(number)
      local shapes = is_small and { { 33 }, { 7, 9 }, { 5, 3, 7 } }
        or { { 5003 }, { 23, 2101 }, { 29, 31, 37 }, { 7, 45, 19 }, { 3, 2, 1 }, { 5, 4, 1100 } }
      for i, shape in ipairs(shapes) do
        local name = model.body_names[(number + i) % #model.body_names + 1]
        assert_equals_single_steps(
          random,
          name,
          shape,
          random(4),
          mode,
          random(is_small and 4 or 13)
        )
      end
    end)
  end

  it("gives them for a leapfrog scheme after any number of steps", function()
    for steps = 1, 7 do
      for _, boundary in ipairs { "fixed", "odd" } do
        assert_equals_single_steps(model.generator(1), "leapfrog", { 6, 7 }, 2, boundary, steps)
      end
    end
  end)

  it("gives them for random problems #slow", function()
    for seed = 1, is_small and 10 or 70 do
      local random, shape = model.generator(seed), {}
      local axes = random(3)
      for axis = 1, axes do
        shape[axis] = random(random(4) == 1 and 3 or is_small and 20 or ({ 9000, 500, 70 })[axes])
      end
      local name = model.body_names[random(#model.body_names)]
      local boundary = model.random_boundary(random, axes)
      assert_equals_single_steps(
        random,
        name,
        shape,
        random(8),
        boundary,
        random(is_small and 6 or 30)
      )
    end
  end)

  if not is_small then
    it("gives them for stars in rows so wide that later steps overwrite earlier ones", function()
      for seed = 1, 24 do
        local random = model.generator(seed)
        local width = ({ 128, 129, 143, 256, 530 })[random(5)]
        local is_plane = seed % 4 == 0
        local shape = is_plane and { random(30), 5 * width } or { random(11), random(9), width }
        local boundary = model.random_boundary(random, #shape)
        boundary[#shape] = seed % 3 == 0 and 0.5 or boundary[#shape]
        local name = ({ "heat", "leapfrog", "damped" })[random(3)]
        local reach = seed % 2 == 0 and random(4) or 1
        assert_equals_single_steps(random, name, shape, reach, boundary, 5 + random(9))
      end
    end)

    it("gives them for arrays that exceed the caches #slow", function()
      local random = model.generator(5)
      local boundary = { "periodic", { low = "odd", high = "fixed" }, "mirror" }
      assert_equals_single_steps(random, "leapfrog", { 41, 301, 259 }, 4, boundary, 7)
      assert_equals_single_steps(random, "leapfrog", { 41, 150, 252 }, 3, 0.5, 8)
      assert_equals_single_steps(random, "heat", { 30, 333, 517 }, 1, "periodic", 13)
      assert_equals_single_steps(random, "leapfrog", { 70, 130, 256 }, 2, "reflect", 5)
      assert_equals_single_steps(random, "heat", { 61, 131, 256 }, 1, 0.5, 12)
      assert_equals_single_steps(random, "heat", { 1100, 4096 }, 1, 0.5, 9)
    end)
  end

  it("updates views, and what shares their memory", function()
    local stencil, arguments = model.problem("leapfrog", { 5, 6 }, 1, "fixed")
    local expected = model.clones(arguments)
    model.single_steps(stencil, 5, expected)
    local store = gp.zeros { 6, 5, 2 }
    local p = store:slice({}, {}, 1):transpose():assign(arguments[1])
    local old = store:slice({}, {}, 2):transpose():assign(arguments[2])
    local first, second = stencil:iterate(5, p, old, arguments[3])
    assert.is_true(rawequal(first, p) and rawequal(second, old))
    model.assert_same_bits(expected[1], store:slice({}, {}, 1):transpose())
    model.assert_same_bits(expected[2], old)
  end)

  it("reads coefficients in any layout as it does a full copy of them", function()
    local shape = is_small and { 3, 5, 21 } or { 9, 40, 75 }
    local planes, rows, columns = table.unpack(shape)
    local larger = gp.random({ planes + 1, rows + 2, 2 * columns }, { seed = 7 })
    local layouts = {
      larger:slice({ 2, -1 }, { 3, -1 }, { -columns, -1 }),
      larger:slice({ planes, 1, -1 }, { rows, 1, -1 }, { 2, columns + 1 }),
      larger:slice({ 2, -1 }, { 3, -1 }, { 1, -1, 2 }),
      gp.random({ columns }, { seed = 7 }),
      gp.random({ planes, 1, columns }, { seed = 7 }),
      gp.random({ planes, 1, 1 }, { seed = 7 }),
    }
    local bodies = {
      leapfrog = model.bodies.leapfrog(3, 2),
      ["a copy of the coefficient"] = function(p, old, m)
        return m * (p(-1, 0, 0) + p(1, 0, 0) + p(0, -1, 0) + p(0, 1, 0) + p(0, 0, -1) + p(0, 0, 1))
          - old,
          m
      end,
      ["no neighbours"] = function(p, old, m)
        return m * p(0, 0, 0) - old, p
      end,
    }
    for name, body in pairs(bodies) do
      local stencil = gp.stencil(body, { boundary = { "periodic", "periodic", "odd" } })
      for _, m in ipairs(layouts) do
        local state = model.random_arrays(2, shape, "f64")
        -- Rows with gaps are always copied to tiles, where others may be read in place.
        local full = gp.zeros({ planes, rows, columns, 2 }):slice({}, {}, {}, 1):assign(m)
        local expected = { state[1]:clone(), state[2]:clone(), full }
        model.single_steps(stencil, 5, expected)
        stencil:iterate(5, state[1], state[2], m)
        model.assert_same_bits(expected[1], state[1], name)
        model.assert_same_bits(expected[2], state[2], name)
      end
    end
  end)

  it("passes a field down a chain of results", function()
    local chain = gp.stencil(function(a, b, c)
      return a(1) + b + c, a, b
    end)
    local arguments = model.random_arrays(3, { 9 })
    local expected = model.clones(arguments)
    model.single_steps(chain, 7, expected)
    assert.same(model.tables(expected), model.tables { chain:iterate(7, table.unpack(arguments)) })
  end)

  it("takes points and values in several forms", function()
    local u, out = gp.zeros(4), gp.zeros(3)
    counter():iterate(2, u, {
      inject = { at = { 2, 2 }, values = { { 10, 20 }, { 100, 200 } } },
      record = { at = gp.array { 2 }, out = out },
    })
    assert.same({ { 2, 332, 2, 2 }, { 31, 332, 0 } }, model.tables { u, out })

    local plane = counter():iterate(1, gp.zeros { 2, 2 }, {
      inject = { at = { 2, 1 }, values = gp.ones(1, { dtype = "f32" }) },
      record = { at = {}, out = gp.zeros { 1, 0 } },
    })
    assert.same({ { 1, 1 }, { 2, 1 } }, plane:totable())
  end)

  it("calls back at whole steps, and goes on with the right rows", function()
    local seen, out, done = {}, gp.zeros { 7, 1 }, nil
    counter():iterate(7, gp.zeros(2), {
      record = { at = { 1 }, out = out },
      every = 3,
      call = function(step, u)
        table.insert(seen, { step, u[1] })
      end,
      progress = function(...)
        done = { ... }
      end,
    })
    assert.same({ { 3, 3 }, { 6, 6 } }, seen)
    assert.same({ 1, 2, 3, 4, 5, 6, 7 }, out:reshape({ 7 }):totable())
    assert.same({ 7, 7 }, done)
  end)

  it("stops when the callback returns false, and takes no steps if asked for none", function()
    local u = gp.zeros(1)
    counter():iterate(100, u, {
      call = function(step)
        return step < 4
      end,
    })
    assert.equal(4, counter():iterate(0, u)[1])
  end)

  it("sees what the callback does to arrays of another dtype", function()
    local add = gp.stencil(function(u, k)
      return u + k
    end)
    local k, values = gp.ones(2, { dtype = "i32" }), gp.ones(3, { dtype = "f32" })
    local u = add:iterate(3, gp.zeros(2), k, {
      inject = { at = { 2 }, values = values },
      call = function(step)
        k:fill(10 ^ step)
        values:fill(1000 * step)
      end,
    })
    assert.same({ 111, 3112 }, u:totable())
  end)

  it("goes on after a callback that yields, to the last step", function()
    local u, seen = gp.zeros(1), {}
    local resume = coroutine.wrap(function()
      counter():iterate(9, u, {
        every = 2,
        call = function(step)
          table.insert(seen, step % 4 == 0 and coroutine.yield(u[1]) or step)
        end,
      })
    end)
    assert.same({ 4, 8 }, { resume(), resume "a" })
    resume "b"
    assert.same({ 2, "a", 6, "b", 9 }, { seen[1], seen[2], seen[3], seen[4], u[1] })
  end)

  it("notices when the callback changes what the body has captured", function()
    local rate, u = 1, gp.zeros(1)
    local add = gp.stencil(function(v)
      return v + rate
    end)
    support.assert_raises(function()
      add:iterate(5, u, {
        call = function(step)
          rate = step
        end,
      })
    end, "rate")
    assert.equal(2, u[1])
  end)

  it("keeps its scalars when the callback uses others", function()
    local add = gp.stencil(function(u, a)
      return u + a
    end)
    local function interfere(_, u)
      add(u, 100)
    end
    assert.equal(3, add:iterate(3, gp.zeros(1), 1, { call = interfere })[1])
  end)
end)

describe("iterate", function()
  it("needs a spare for each output, and tiles", function()
    local device = gp.device "cpu"
    local shape = { 128, 128, 128 }
    local wave = gp.stencil((model.bodies.leapfrog(3, 4)))
    local p = gp.zeros(shape, { device = device })
    local old, m = p:clone(), p:clone()
    collectgarbage()
    device:empty_pool()
    wave:iterate(6, p, old, m)
    assert.is_true(device:memory().pooled <= 2 * 8 * p.size + 14 * 2 ^ 20)
  end)

  it("leaves the arrays at a whole step on Ctrl-C", function()
    local script = [[
      local u = gp.zeros({ 300, 300 }, { device = "cpu" })
      local count = gp.stencil(function(v) return v(1, 0) + 1 end, { boundary = "periodic" })
      local function interrupt_soon(step)
        if step == 1000 then require("hosts.signals").interrupt_soon() end
      end
      local options = { every = 1000, call = interrupt_soon }
      local _, message = pcall(count.iterate, count, 1e9, u, options)
      print(u:min(), u:max(), message)
    ]]
    local least, most, message = support.run_lua(script):match "(%d+)%.0\t(%d+)%.0\t(.*)"
    assert.is_true(tonumber(least) >= 1000 and least == most)
    assert.matches(("interrupted! The arrays hold step %s of"):format(least), message, 1, true)
  end)
end)
