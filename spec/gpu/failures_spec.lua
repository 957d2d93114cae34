local gpu_support = require "spec.gpu.support"

local run, assert_contains = gpu_support.run, gpu_support.assert_contains

-- Prints the calls that were made to fail with the result in FAILURE, and the errors' messages.
local function fail_in_turn(gp, standin, vendor)
  local workload = require "spec.gpu.workload"
  local result = tonumber(os.getenv "FAILURE")
  local is_sticky = result == 700
  for call = 1, math.huge do
    collectgarbage "stop"
    standin.fail_call(call, result)
    local ok, message = pcall(workload, vendor)
    local failed = standin.stop_failing()
    if not failed then
      assert(ok and call > 100, message)
      return
    end
    print(failed, message)
    assert(ok or message:find "workload%.lua:%d+: " and not message:find "wrong", message)
    if not is_sticky then
      workload(vendor)
    end
    assert(pcall(gp.finalize) or is_sticky)
    local live = standin.live() -- A card that has failed frees nothing until its context goes.
    for kind, count in pairs(is_sticky and { contexts = live.contexts } or live) do
      assert(count == 0, ("%d %s leak when %s fails"):format(count, kind, failed))
    end
  end
end

gpu_support.with_each_toolkit("a failing driver", function(vendor)
  it("gives an error for each call in turn, leaks nothing and stays usable", function()
    local output = run(vendor, fail_in_turn, { FAILURE = 999 })
    assert.matches("LaunchKernel\t[^\n]*" .. vendor .. ":0 can't launch a kernel: ", output)
    assert.matches("MemcpyAsync\t[^\n]*can't copy from the host: ", output)
  end)

  it("may run out of memory in each call #slow", function()
    assert.matches("ModuleLoadData\t", run(vendor, fail_in_turn, { FAILURE = 2 }))
  end)

  it("may give a sticky error in each call #slow", function()
    assert_contains("can't be used again", run(vendor, fail_in_turn, { FAILURE = 700 }))
  end)

  it("may fail in each call of a clean-up", function()
    run(vendor, function(gp, standin, name)
      for call = 1, math.huge do
        assert(gp.array({ 1, 2 }, { device = name .. ":1" }):sum() == 3)
        standin.fail_call(call)
        pcall(gp.finalize)
        if not standin.stop_failing() then
          assert(call > 10)
          return
        end
        gp.finalize()
      end
    end)
  end)

  it("ends a card for good when a kernel faults, and spares the other", function()
    run(vendor, function(gp, standin, name)
      local x = gp.ones(100, { device = name .. ":0" })
      standin.fault_next_kernel()
      x:scale(2)
      for _, method in ipairs { "sum", "totable", "clone" } do
        local _, message = pcall(x[method], x)
        assert(message:find(name .. ":0 has failed, and can't be used again"), message)
        assert(message:lower():find "illegal_?address", message)
      end
      x:free()
      assert(gp.ones(100, { device = name .. ":1" }):sum() == 100)
    end)
  end)

  it("collects garbage when another process has taken most of the memory", function()
    run(vendor, function(gp, standin, name)
      gp.use(name)
      assert(gp.ones(1):sum() == 1)
      standin.occupy(0, (4 << 30) - (1 << 20))
      for _ = 1, 20 do
        gp.zeros(30000)
      end
      local _, message = pcall(gp.zeros, 200000)
      assert(message:find("out of memory on " .. name .. ":0"), message)
      assert(gp.ones(1000):sum() == 1000)
    end)
  end)
end)
