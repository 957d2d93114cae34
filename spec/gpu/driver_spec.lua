local gpu_support = require "spec.gpu.support"
local support = require "spec.support"

local run, assert_contains = gpu_support.run, gpu_support.assert_contains

describe("without a driver", function()
  local missing = {
    GPUPORT_CUDA_LIBRARY = "/nonexistent/libcuda.so.1",
    GPUPORT_HIP_LIBRARY = "/nonexistent/libamdhip64.so.6",
  }

  it("asking for a GPU says what is missing and what to install", function()
    local output = support.run_lua(
      "print(select(2, pcall(gp.device, 'cuda'))) print(select(2, pcall(gp.device, 'hip')))",
      missing
    )
    assert.matches(
      "GPUPORT_CUDA_LIBRARY: /nonexistent/libcuda[^\n]*install NVIDIA's driver",
      output
    )
    assert.matches("GPUPORT_HIP_LIBRARY: /nonexistent/libamdhip64[^\n]*install ROCm", output)
  end)

  it("the default device is the host", function()
    assert.equal("true\n", (support.run_lua("print(gp.allows 'host')", missing)))
  end)

  it("a library that isn't the driver is refused", function()
    local output = support.run_lua("gp.device 'cuda'", { GPUPORT_CUDA_LIBRARY = "libm.so.6" })
    assert_contains("undefined symbol: cuInit", output)
  end)
end)

local function describe_second_card(gp, _, vendor)
  local info = gp.device(vendor .. ":1"):info()
  print(info.name, info.vendor, info.driver, info.architecture, info.bus_id, info.warp_size)
  print("pools", info.memory_pools, "managed", info.managed_memory)
end

gpu_support.with_each_toolkit("the driver", function(vendor)
  it("isn't loaded for work on the host", function()
    local output = support.run_lua [[
      gp.use "cpu"
      assert(gp.ones(3):sum() == 3)
      io.write(io.open("/proc/self/maps"):read "a")]]
    assert_contains("gpuport/core.so", output)
    assert.not_matches(vendor == "cuda" and "libcuda" or "libamdhip64", output)
  end)

  it("says when it finds no card", function()
    local variables = { ["STANDIN_" .. vendor:upper() .. "_NO_DEVICES"] = 1 }
    assert.matches("finds no %u+ GPU", (gpu_support.try(vendor, describe_second_card, variables)))
  end)

  it("gives a card's limits", function()
    run(vendor, function(gp, _, name)
      local info = gp.device(name):info()
      assert(info.total_memory == 4 << 30 and info.free_memory == 4 << 30)
      assert(info.multiprocessors == 2 and info.shared_memory_per_block == 65536)
      assert(info.max_threads_per_block == 1024 and info.max_threads_per_multiprocessor == 2048)
      assert(table.concat(info.max_block, " ") == "1024 1024 64")
      assert(table.concat(info.max_grid, " ") == "2147483647 65535 65535")
    end)
  end)

  it("keeps the host program's current device, or its lack of one", function()
    run(vendor, function(gp, standin, name)
      local function check(expected)
        local x = gp.ones(100, { device = name .. ":0" })
        assert(standin.current_device() == expected)
        assert(x:to(name .. ":1"):sum() == 100)
        assert(standin.current_device() == expected)
        assert(not pcall(gp.zeros, 1 << 30, { device = name .. ":0" }))
        gp.finalize()
        assert(standin.current_device() == expected)
      end
      check(standin.current_device())
      for id = 1, 0, -1 do
        standin.select_device(id)
        check(id)
      end
    end)
  end)

  it("copies between cards, with direct access asked for once", function()
    local log = run(vendor, function(gp, standin, name)
      local x = gp.array({ 1, 2, 3 }, { device = name .. ":0" })
      for factor = 1, 3 do
        assert(x:to(name .. ":1"):scale(factor):sum() == 6 * factor)
      end
      io.write(standin.take_log())
    end)
    assert.equal("access to peer 0\n", log)
  end)

  it("takes each upload before the host changes it, however many are queued", function()
    run(vendor, function(gp, _, name)
      for _, count in ipairs { 1, 50000, 131072, 131073 } do
        local source, copies = gp.zeros(count, { device = "cpu" }), {}
        for i = 1, 7 do
          copies[i] = source:fill(i):to(name)
        end
        source:fill(0)
        for i, copy in ipairs(copies) do
          assert(copy:to("cpu"):sum() == i * count)
        end
      end
    end)
  end)

  it("passes on advice for managed memory", function()
    local log = run(vendor, function(gp, standin, name)
      local x = gp.ones(10, { device = name .. ":1", memory = "managed" })
      assert(x:advise("prefer_device"):advise("prefer_host"):advise("read_mostly"):sum() == 10)
      x:advise "none"
      io.write(standin.take_log())
    end)
    local expected = ("advice %d for device %d\n"):rep(5):format(3, 1, 3, -1, 1, 1, 2, 1, 4, 1)
    assert.equal(expected, log)
  end)

  it("passes on the profiler's ranges", function()
    local log = run(vendor, function(gp, standin, name)
      local device = gp.use(name)
      device:start_profiler()
      gp.range("outer %s", gp.range, "inner", gp.clock)
      device:stop_profiler()
      io.write(standin.take_log())
    end)
    assert.equal("start profiler\npush outer %s\npush inner\npop\npop\nstop profiler\n", log)
  end)

  it("can't be used in a forked child, where the host's devices can", function()
    run(vendor, function(gp, standin, name)
      local device = gp.use(name)
      local x, pinned = gp.ones(100), gp.ones(100, { memory = "pinned" })
      local event = device:stream():record()
      assert(standin.in_child(function()
        local function check_refused(...)
          local _, message = pcall(...)
          assert(message:find(name .. " can't be used in a forked child"), message)
        end
        check_refused(x.sum, x)
        check_refused(x.totable, x)
        check_refused(pinned.sum, pinned) -- CUDA's pages aren't mapped in a child.
        check_refused(pinned.get, pinned, 1)
        check_refused(event.synchronize, event)
        check_refused(gp.device, name .. ":1")
        x:free()
        pinned:free()
        assert(gp.ones(100, { device = "omp,cpu" }):sum() == 100)
      end))
      assert(x:sum() == 100)
    end)
  end)

  it("can be started by a child that was forked before its first use", function()
    run(vendor, function(gp, standin, name)
      assert(standin.in_child(function()
        assert(gp.ones(100, { device = name }):sum() == 100)
      end))
    end)
  end)

  it("is left alone by a Lua state that closes after it has shut down", function()
    run(vendor, function(gp, standin, name)
      standin.close_at_exit()
      local _ <close> = gp.ones(100, { device = name }):scale(2)
      os.exit(0)
    end)
  end)
end)

gpu_support.with_toolkit("cuda", "versions", function(vendor)
  local function describe_under(version, card)
    local variables = { STANDIN_CUDA_VERSION = version, STANDIN_CUDA_ARCHITECTURE = card }
    return (gpu_support.try(vendor, describe_second_card, variables))
  end

  it("CUDA 11, 12 and 13 are described", function()
    local format =
      "CUDA stand-in 1\tNVIDIA\tCUDA %s\tsm_%d\t0000:02:00.0\t32\npools\t%s\tmanaged\t%s\n"
    assert.equal(format:format("11.0", 52, false, false), describe_under(11000, 52))
    assert.equal(format:format("12.4", 86, true, true), describe_under(12040, 86))
    assert.equal(format:format("13.0", 120, true, true), describe_under(13000, 120))
  end)

  it("CUDA 10 is refused", function()
    assert_contains("CUDA 10.2 is too old; install NVIDIA's driver", describe_under(10020, 70))
  end)
end)

gpu_support.with_toolkit("hip", "versions", function(vendor)
  local function describe_under(version, card)
    local variables = { STANDIN_HIP_VERSION = version, STANDIN_HIP_ARCHITECTURE = card }
    return (gpu_support.try(vendor, describe_second_card, variables))
  end

  it("ROCm 5, 6 and 7 each give the architecture from their own struct", function()
    assert_contains("AMD\tROCm 5.2\tgfx906:xnack-\t", describe_under(50221153, "gfx906:xnack-"))
    assert_contains("AMD\tROCm 6.3\tgfx1100\t", describe_under(60342134, "gfx1100"))
    assert_contains("AMD\tROCm 7.1\tgfx950\t", describe_under(70125424, "gfx950"))
  end)

  it("ROCm 4 is refused", function()
    assert_contains("ROCm 4.4 is too old; install ROCm", describe_under(40421401, "gfx906"))
  end)
end)
