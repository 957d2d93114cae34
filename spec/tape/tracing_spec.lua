local gp = require "gpuport"
local support = require "spec.support"
local tracing = require "gpuport.tracing"

local function assert_refused(body, ...)
  support.assert_raises(function()
    gp.fuse(body)
  end, ...)
end

describe("tracing", function()
  it("refuses each kind of Lua branch, and points to gp.where", function()
    local missing, settings = -9999, { marker = 0.375 }
    local function is_special(x)
      return x == 1e30
    end
    -- stylua: ignore
    local formulas = {
      function(x) return x < 0 and -x or x end,
      function(x) return 0 >= x and -x or x end,
      function(x, y) return x == y and 0 or 1 end,
      function(x) return x == 2 and 0 or x end,
      function(x) return x ~= 0 and gp.sin(x) / x or 1 end,
      function(x) return x == 100 and 0 or x end,
      function(x) return x == 7.25 and 0 or x end,
      function(x) return x == missing and 0 or x end,
      function(x) return x == settings.marker and 0 or x end,
      function(x) return is_special(x) and 0 or x end,
      function(x, m) return m == 2 and x * (x - 2) or 0 * x end,
      function(x, y) return x == 3 and y == -1 and 5 or x end,
      function(x) return x % 2 == 1 and 0 or x end,
      function(x) return gp.lt(x, 0) and 0 or x end,
      function(x) return gp.where(gp.gt(x, 0) and gp.lt(x, 1), 1, 0) end,
      function(x) return gp.where(not gp.lt(x, 0), 1, 0) end,
      function(x) return ({ 10, 20 })[x] or 0 end,
    }
    for _, formula in ipairs(formulas) do
      assert_refused(formula, "gp.where")
    end
  end)

  it("refuses a test that no sample would meet, at its line", function()
    local limit, materials = 2 * math.pi, { [1000] = 5 }
    local function is_one(x)
      return x == 1
    end
    -- stylua: ignore
    local formulas = {
      function(t) return 3.7 * t == 1 and 0 or t end,
      function(t) return t + 0.1 ~= 1e9 and t or 0 end,
      function(t) return 3 * limit == t * t and 0 or t end,
      function(t) return t * t == 3 * limit and 0 or t end,
      function(t) return is_one(t / 7.1) and 0 or t end,
      function(t) return coroutine.wrap(is_one)(t / 7.1) and 0 or t end,
      function(t) return gp.ne(3.7 * t, 1) and t or 0 end,
      function(t) return gp.where(not gp.ne(3.7 * t, 1), 0, t) end,
      function(t) return materials[7.1 * t] or t end,
      function(t) return t ~= t and 0 or t end,
      function(t) return t == true and 0 or t end,
    }
    for _, formula in ipairs(formulas) do
      assert_refused(formula, "tracing_spec.lua:", "gp.where")
      assert.is_nil(debug.gethook())
    end
    support.assert_raises(function()
      gp.stencil(function(u)
        return u(1) - u(-1) == 0.123 and 0 or u
      end)
    end, "gp.where")
  end)

  it("accepts the tests that every number passes alike", function()
    local f = gp.fuse(function(x, scale)
      local memo, total = { [x] = 3 }, nil
      for _, term in ipairs { x, x * x } do
        total = total and total + term or term
      end
      return x ~= nil and x ~= "none" and total * (scale or 1) + memo[x]
    end)
    assert.same({ 63 }, f(gp.array { 2 }, 10):totable())
  end)

  it("refuses a mask for an argument that Lua took for true", function()
    local f = gp.fuse(function(flag, x)
      return flag and 5 * x or x
    end)
    for _, device in ipairs { "cpu", "lua" } do
      local x = gp.ones(1, { device = device })
      for _, flag in ipairs { gp.lt(x, 0), x:astype "u8" } do
        for _, formula in ipairs { f, f:gradient() } do
          support.assert_raises(function()
            formula(flag, x)
          end, "argument 1", "gp.where")
        end
      end
    end
  end)

  it("refuses such a mask in a stencil", function()
    -- stylua: ignore
    for _, body in ipairs {
      function(u, wall) return wall and u(0) or u(1) end,
      function(u, wall) return wall(1) and u(0) or u(1) end,
    } do
      support.assert_raises(function()
        gp.stencil(body)(gp.ones(3), gp.zeros(3, { dtype = "u8" }))
      end, "argument 2", "gp.where")
    end
  end)

  it("refuses a branch under a hook of the program's, which goes on being called", function()
    local events = { count = 0, line = 0 }
    local thread = coroutine.create(function()
      local during
      assert_refused(function(x)
        local before = { events.count, events.line }
        for _ = 1, 1000 do
          during = { events.count - before[1], events.line - before[2] }
        end
        return x * x == 6.25 and 0 or x
      end, "== or ~= with 6.25")
      assert.is_true(during[1] > 50 and during[1] < 500 and during[2] >= 1000)
    end)
    local function hook(event)
      events[event] = events[event] + 1
    end
    debug.sethook(thread, hook, "l", 100)
    assert(coroutine.resume(thread))
    assert.same({ hook, "l", 100 }, { debug.gethook(thread) })
  end)

  it("refuses one with stripped files, and with no debug library", function()
    local script = [[
      debug, package.loaded.debug = nil, nil
      table.insert(package.searchers, 1, function(name)
        local path = package.searchpath(name, package.path)
        return path and load(string.dump(assert(loadfile(path)), true))
      end)
      local gp, dt = require "gpuport", 1
      local f = gp.fuse(function(x) return gp.where(gp.lt(x, 0), 0, x * dt) end)
      print(f(gp.ones(1))[1], f(gp.lt(gp.ones(1), 2))[1], gp.laplacian(1)(gp.ones(4)):sum())
      dt = 2
      print(pcall(f, 1))
      local stripped = string.dump(function(t) return t * t == 6.25 and 5 or t end, true)
      print(pcall(gp.fuse, load(stripped)))]]
    local output = support.run { "lua5.4", "-e", script }
    assert.matches("^1.0\t1\t0.0\nfalse.*changed from 1 to 2.*\nfalse.*== or ~= with 6.25", output)
  end)

  it("says where no hook can run", function()
    local script = [[
      setmetatable({}, { __gc = function() print(pcall(gp.fuse, function(x) return x end)) end })
      collectgarbage()]]
    assert.matches("^false.*can't be checked for branches here", (support.run_lua(script)))
  end)

  it("refuses a formula that changes from run to run, and runs others a few times", function()
    assert_refused(function(x)
      return x + math.random()
    end, "changes from run to run")
    local runs = 0
    gp.fuse(function(x, y)
      runs = runs + 1
      return x * y + 1
    end)
    assert.equal(7, runs)
  end)

  it("refuses a call after what was captured has changed, and names it", function()
    local dt, settings, weights = 1, { material = { k = 2 } }, { 1, 2 }
    local function scaled(x)
      return x * settings.material.k
    end
    local function body(x)
      local sum = 0
      for _, weight in ipairs(weights) do
        sum = sum + weight
      end
      return scaled(x) * dt * sum + (_G.spec_shift or 0)
    end
    local f, stencil, x = gp.fuse(body), gp.stencil(body), gp.ones(2)
    -- stylua: ignore
    local calls = {
      function() return f(x)[1] end,
      function() return (f(1.0)) end,
      function() return f:sum(x) / 2 end,
      function() return f:into(x:clone(), x)[1] end,
      function() return f(x:to "lua")[1] end,
      function() return f:gradient()(x)[1] end,
      function() return stencil(x)[1] end,
      function() return stencil:iterate(1, x:clone())[1] end,
    }
    -- stylua: ignore
    for name, set in pairs {
      ['"dt"'] = function(on) dt = on and 2 or 1 end,
      ['"k"'] = function(on) settings.material.k = on and 3 or 2 end,
      ['"spec_shift"'] = function(on) _G.spec_shift = on and 1 or nil end,
      ["size of a captured table"] = function(on) weights[3] = on and 1 or nil end,
    } do
      for _, call in ipairs(calls) do
        set(true)
        support.assert_raises(call, name, "pass it as an argument")
        set(false)
        assert.equal(6, call())
      end
    end
  end)

  it("watches what pairs, __index and arrays give, and nothing that isn't read", function()
    local defaults, terms, rows, empty = { k = 1 }, { a = 1 }, { { 1 } }, {}
    local settings, weights = setmetatable({}, { __index = defaults }), gp.ones(2)
    local picked, u = { 1, 0 }, gp.ones(4)
    local function body(x)
      local sum = picked[1] / #u + weights[1] + settings.k
      for _, list in ipairs { terms, empty, table.unpack(rows) } do
        for _, term in pairs(list) do
          sum = sum + term
        end
      end
      return x * sum
    end
    local f = gp.fuse(body)
    picked[2], weights[2], u = 5, 5, 2 * u
    assert.equal(4.25, f(1))
    -- stylua: ignore
    for _, change in ipairs {
      function() defaults.k = 2 end,
      function() terms.a = 2 end,
      function() rows[1][1] = 2 end,
      function() empty[1] = 2 end,
      function() weights[1] = 2 end,
      function() u = gp.ones(5) end,
    } do
      f = gp.fuse(body)
      change()
      support.assert_raises(function()
        f(1)
      end, "has changed")
    end
  end)

  it("accepts branches on what is captured", function()
    local order = 2
    local f = gp.fuse(function(x)
      return order == 2 and x * x or x
    end)
    assert.same({ 9 }, f(gp.array { 3 }):totable())
  end)

  it("explains other misuses", function()
    local array, escaped = gp.ones(1), nil
    gp.fuse(function(x)
      escaped = escaped or x
      return x
    end)
    -- stylua: ignore
    for formula, text in pairs {
      [function(x) return x + array end] = "pass it as an argument",
      [function(x) return array * x end] = "pass it as an argument",
      [function(x) return x + escaped end] = "outside the formula",
      [function(x) return (math.sin(x)) end] = "gp's functions",
      [function(x) return x[1] end] = "stands for one number",
      [function(x) return x + nil end] = "got nil",
      [function() end] = "returns nothing",
      [function(x) return { x } end] = "each result of a formula",
    } do
      assert_refused(formula, text)
    end
  end)

  it("leaves math.random's sequence and the booleans alone", function()
    local script = [[
      math.randomseed(1) local expected = math.random() math.randomseed(1)
      gp.fuse(function(x) return ~gp.lt(x, 0) * x end)
      gp.lt(1, 2)
      gp.ones(3):median()
      print(math.random() == expected, getmetatable(true))]]
    assert.equal("true\tnil\n", (support.run_lua(script)))
  end)

  it("lets one formula run on plain numbers", function()
    local f = gp.fuse(function(x)
      return gp.where(~gp.lt(x, 0) & gp.lt(x, 5), x, -1) + 10 * gp.eq(x, 7), gp.lt(x, 0)
    end)
    assert.same({ { -1, true }, { 3, false }, { 9, false } }, { { f(-2) }, { f(3) }, { f(7) } })
    assert.same({ true, -2 }, { gp.lt(1, 2), gp.astype(-2.5, "i32") })
  end)

  it("gives a family its own kinds of argument", function()
    local graph = tracing.trace(function(input)
      local u = input("u", function(offset)
        return input(offset)
      end)
      return input("rate", error) * (u(1) - u(-1)) + u, u(1)
    end)
    assert.same({ 1, -1, "rate", "u" }, graph.inputs)
    assert.same({ "input", "input", "sub", "input", "mul", "input", "add" }, graph.op)
    assert.same({ 7, 1 }, graph.outputs)
  end)
end)
