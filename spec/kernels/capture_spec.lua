local gp = require "gpuport"
local gpu_support = require "spec.gpu.support"
local support = require "spec.support"

local source = "GP_KERNEL bump(double *x, double by, int n) { GP_FOR(i, n) x[i] += by; }"

support.on_each_device("dev:capture", function(device)
  it("draws new random numbers at each replay, unless they have a seed", function()
    local x, seeded, draws = gp.zeros(400), gp.zeros(400), gp.zeros(400, { dtype = "i64" })
    local function kick()
      x:axpy(1, gp.normal(#x))
      seeded:axpy(1, gp.normal(#x, { seed = 1 }))
      draws:axpy(1, gp.randint(#x, 0, 1))
    end
    gp.seed(3)
    gp.device():capture(kick):replay(25)
    assert.near(5, x:std(), 0.6)
    assert.near(25, seeded:std(), 3)
    assert.near(2.5, draws:std(), 0.3)
  end)

  it("changes nothing until a replay, and then does what the function would", function()
    local blur = gp.stencil({ 0.25, 0.5, 0.25 }, { boundary = "periodic" })
    local bump <close> = gp.kernel(source)
    local function step(u, m)
      u:assign(blur(u) * gp.array { 1, 2, 1, 0.5 } + gp.sin(u))
      blur:iterate(3, u)
      bump:launch(4, u, 0.125, 4)
      local scratch = gp.array { 1, 2, 3, 4 }
      u:axpy(0.1, scratch:axpy(1, u))
      u[2] = u.size
      m:assign(gp.matmul(m, m) / 4 + u:reshape { 2, 2 }:sum { axis = 1 } / 100)
    end
    local u, m = gp.array { 1, 2, 3, 4 }, gp.ones { 2, 2 }
    local v, n = u:clone(), m:clone()
    local recorded <close> = device:capture(step, u, m)
    assert.same({ 1, 2, 3, 4 }, u:totable())
    assert.equal(device, recorded.device)
    for _ = 1, 4 do
      step(v, n)
    end
    bump:free()
    blur:free()
    collectgarbage()
    recorded:replay(3):replay(0):replay()
    assert.same(v:totable(), u:totable())
    assert.same(n:totable(), m:totable())
  end)

  it("keeps its arrays alive, sees their new values, and gives the function's results", function()
    local x, factor = gp.ones(3), 2
    local constant = gp.full(3, 10)
    local recorded, y = device:capture(function()
      return factor * x + constant
    end)
    factor = 100
    constant:free()
    gp.full(3, -1)
    x:fill(4)
    recorded:replay()
    recorded:free()
    assert.same({ 18, 18, 18 }, y:totable())
  end)

  it("leaves what was set up inside it fit for use outside", function()
    local f, x = gp.fuse(function(a)
      return a * a + 1
    end), gp.full(2, 3)
    local recorded <close> = device:capture(f.into, f, x, x)
    assert.equal(1, recorded.operations)
    assert.same({ 10, 10 }, f(x):totable())
  end)

  it("is ordered with other streams, and can be replayed in a capture or a profile", function()
    local x, y = gp.ones(4), gp.zeros(4)
    local add <close> = device:capture(y.axpy, y, 1, x)
    device:stream(1):run(x.fill, x, 2)
    device:stream(2):run(add.replay, add, 3)
    device:stream(1):run(x.fill, x, 5)
    device:capture(add.replay, add, 2):replay(2)
    gp.profile(function()
      add:replay()
    end, { quiet = true })
    assert.equal(31, y[1])
  end)

  it("refuses to show the host a result, and then has changed nothing", function()
    local x = gp.ones(4)
    for _, read in ipairs { x.sum, x.totable, tostring, x.norm } do
      support.assert_raises(function()
        device:capture(function()
          local _ = read(x:fill(2))
        end)
      end, "which a capture can't replay")
    end
    support.assert_raises(function()
      device:capture(function()
        x[1] = x[2]
      end)
    end, "which a capture can't replay")
    assert.equal(4, x:sum())
  end)

  it("refuses other devices' work, nesting, and wrong arguments", function()
    local far = gp.ones(2, { device = device.label == "cpu" and "debug" or "cpu" })
    for message, action in pairs {
      ["can't record work on"] = function()
        far:fill(0)
      end,
      ["inside another"] = function()
        device:capture(print)
      end,
      ["must be a function, got 3"] = 3,
    } do
      support.assert_raises(function()
        device:capture(action)
      end, message)
    end
    support.assert_raises(function()
      device:capture(math.abs, 1):replay(-1)
    end, "0 or more, got -1")
    assert.equal(2, far:sum())
  end)
end)

describe("dev:capture", function()
  it("survives gp.finalize() and a yield inside it", function()
    local output = support.run_lua [[
      local device = gp.use "debug"
      local recorded = device:capture(function() gp.ones(3):fill(2) gp.finalize() end)
      recorded:replay()
      print(pcall(coroutine.wrap(device.capture), device, coroutine.yield))
      print(gp.ones(3, {device = device}):sum())]]
    assert.matches("^false.*yield.*\n3.0\n$", output)
  end)
end)

gpu_support.with_each_toolkit("graphs and users' kernels #slow", function(name)
  local recent = { STANDIN_HIP_VERSION = "60342134" }
  local old = { STANDIN_HIP_VERSION = "50221153", STANDIN_CUDA_VERSION = "11020" }
  if support.run({ "hipconfig", "--version" }):find "%f[%d]5%.%d+%." then -- With no newer hipRTC.
    recent.GPUPORT_HIPRTC_LIBRARY = os.getenv "GPUPORT_HIPRTC_LIBRARY" or "libamdhip64.so.5"
  end

  it("replay as one launch, with uploads of their own, and leave no handle", function()
    gpu_support.run(name, function(gp, standin, vendor) -- luacheck: ignore 431
      local device = gp.use(vendor .. ":1")
      local x, y = gp.zeros(3), gp.zeros(3)
      x:sum()
      local modules = standin.live().modules
      local bump = gp.kernel "GP_KERNEL bump(double *x) { GP_FOR(i, 3) x[i] += 1; }"
      local recorded = device:capture(function()
        x[1] = 7
        bump:launch(3, x)
        y:axpy(1, x)
      end)
      assert(recorded.is_graph and recorded.operations == 3)
      bump:free()
      for _ = 1, 5 do -- These pass through the pinned memory that the upload did.
        gp.array({ -1 }):free()
        gp.ones(100000, { device = "cpu" }):to(device):free()
      end
      standin.take_log()
      recorded:replay(2)
      assert(standin.take_log() == ("launch a graph\n"):rep(2))
      recorded:free()
      assert(y[1] == 16 and y[3] == 3)
      assert(standin.live().graphs == 0 and standin.live().modules == modules)
    end, recent)
  end)

  it("survive the failure of each driver call", function()
    gpu_support.run(name, function(gp, standin, vendor) -- luacheck: ignore 431
      local device = gp.use(vendor)
      local x = gp.ones(3)
      for call = 1, math.huge do
        standin.fail_call(call)
        pcall(function()
          local recorded <close> = device:capture(x.axpy, x, 1, x)
          recorded:replay()
        end)
        local failed = standin.stop_failing()
        pcall(device.synchronize, device) -- A failure while freeing is reported later.
        assert(pcall(x.sum, x), failed)
        if not failed then
          break
        end
      end
      x:fill(1)
      device:capture(x.axpy, x, 1, x):replay(2)
      assert(x:sum() == 12)
    end, recent)
  end)

  it("become a list of commands under an old driver", function()
    gpu_support.run(name, function(gp, _, vendor) -- luacheck: ignore 431
      local x, y = gp.array({ 1 }, { device = vendor }), gp.array({ 2 }, { device = vendor })
      local recorded = x.device:capture(x.assign, x, y):replay()
      assert(not recorded.is_graph and x[1] == 2)
    end, old)
  end)
end)
