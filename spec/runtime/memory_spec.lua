local gp = require "gpuport"
local support = require "spec.support"

local function is_host(device)
  return device.backend == "cpu" or device.backend == "omp"
end

support.on_each_device("memory", function(device)
  local function settled_usage()
    collectgarbage()
    device:synchronize()
    device:empty_pool()
    return device:memory()
  end

  it("is counted while in use, and pooled or released afterwards", function()
    local previous = gp.configure { pool_limit = "auto" }
    finally(function()
      gp.configure(previous)
    end)
    local before = settled_usage()
    local x = gp.zeros(1 << 13)
    assert.equal(before.in_use + (1 << 16), device:memory().in_use)
    x:free()
    device:synchronize()
    local after = device:memory()
    assert.equal(before.in_use, after.in_use)
    assert.equal(device.backend == "debug" and 0 or 1 << 16, after.pooled)
    assert.is_true(after.free > 0 and after.free <= after.total)
    gp.configure { pool_limit = 0 }
    assert.equal(0, device:memory().pooled)
  end)

  it("refuses more than the device has, and goes on", function()
    support.assert_raises(function()
      gp.zeros(device:memory().total // 8 + 1)
    end, "out of memory on " .. device.label)
    assert.equal(3, gp.ones(3):sum())
  end)

  it("can be pinned, for host arrays that copy in stream order", function()
    local before = settled_usage()
    local staging = gp.full(64, 2, { memory = "pinned" })
    assert.is_true(is_host(staging.device))
    assert.equal(is_host(device) and "device" or "pinned", staging.memory)
    assert.equal(before.pinned + (is_host(device) and 0 or 512), device:memory().pinned)
    local x = gp.zeros(64)
    device:stream(1):run(function()
      staging:assign(x:assign(staging):scale(3))
    end)
    assert.equal(6 * 64, staging:sum())
    device:stream(2):run(x.assign, x, staging)
    staging:fill(0)
    assert.equal(6 * 64, x:sum())
  end)

  it("can be managed, with advice", function()
    local x = gp.ones(64, { memory = "managed" })
    assert.equal(device, x.device)
    assert.equal(is_host(device) and "device" or "managed", x.memory)
    for _, advice in ipairs { "prefer_device", "prefer_host", "read_mostly", "none" } do
      x:advise(advice):axpy(1, gp.ones(64))
    end
    assert.equal(5 * 64, x:sum())
    support.assert_raises(function()
      x:advise "readmostly"
    end, 'did you mean "read_mostly"')
    support.assert_raises(function()
      gp.ones(1, { memory = "pined" })
    end, 'did you mean "pinned"')
  end)

  it("is copied to and from every other device while both are busy", function()
    for _, name in ipairs(support.device_names) do
      local other = gp.device(name)
      local x, y = gp.array { 1, 2, 3 }, gp.zeros(3, { device = other })
      device:stream(1):run(x.scale, x, 2)
      other:stream(2):run(y.fill, y, 5)
      other:stream(3):run(y.assign, y, x)
      device:stream(4):run(x.fill, x, 0)
      assert.same({ 2, 4, 6 }, y:totable(), name)
    end
  end)
end)

describe("on an emulated card", function()
  local device, stream
  before_each(function()
    device = gp.device "debug"
    stream = device:stream()
    collectgarbage()
    device:synchronize()
  end)

  it("a copy to or from pinned memory doesn't wait", function()
    local pinned = gp.ones(8, { device = device, memory = "pinned" })
    local x = gp.zeros(8, { device = device })
    stream:run(function()
      pinned:assign(x:assign(pinned):scale(2))
    end)
    assert.is_false(stream:ready())
    assert.equal(16, pinned:sum())
  end)

  it("a free doesn't wait, and the memory returns after the work", function()
    local free = device:memory().free
    stream:run(gp.ones, 1000, { device = device }):free()
    assert.equal(free - 8000, device:memory().free)
    stream:synchronize()
    assert.equal(free, device:memory().free)
  end)

  it("advice needs managed memory", function()
    support.assert_raises(function()
      gp.ones(1, { device = device }):advise "read_mostly"
    end, 'memory = "managed"')
  end)
end)

for _, mode in ipairs { "incremental", "generational" } do
  describe(("with the %s collector and no manual collection"):format(mode), function()
    -- The debug device has no pool, and the host has one.
    for _, name in ipairs { "debug", "omp" } do
      it(("a loop makes and drops 100 times the memory of %s"):format(name), function()
        local code = [[
          collectgarbage %q
          require("gpuport.core").limit_host_memory(4 << 20)
          local device, source, ring = gp.device(), gp.ones(32768, { device = "cpu" }), {}
          local left, i = 100 * device:memory().total, 0
          while left > 0 do
            i = i + 1
            local part = source:slice { 1, #source - i %% 7 * 3000 }
            ring[i %% 3] = device:stream(i):run(part.to, part, device)
            left = left - part.bytes
          end
          print(device:memory().total <= 4 << 20, ring[0]:sum() == #ring[0])
        ]]
        local variables = { GPUPORT_DEVICE = name, GPUPORT_DEBUG_MEMORY = "1.5 MiB" }
        assert.equal("true\ttrue\n", (support.run_lua(code:format(mode), variables)))
      end)
    end

    for _, case in ipairs { { 1, 100 }, { 4, 20000 }, { 4, 1000000 }, { 1, 5000000 } } do
      local title = "the host's peak is within 3 times %d live arrays of %d, plus 64 MB #slow"
      it(title:format(table.unpack(case)), function()
        local output = support.run { "lua5.4", "spec/hosts/churn.lua", mode, table.unpack(case) }
        local live, held, resident = output:match "^(%d+)\t(%d+)\t(%d+)\n$"
        assert.is_truthy(live, output)
        -- AddressSanitizer holds on to freed memory, so there only gpuport's own count means much.
        local is_sanitized = (os.getenv "LD_PRELOAD" or ""):find "asan"
        local peak = math.max(tonumber(held), is_sanitized and 0 or tonumber(resident))
        assert.is_true(peak <= 3 * tonumber(live) + 64e6, output)
      end)
    end
  end)
end

describe("an array that a finaliser brings back", function()
  it("counts as freed, though another array has its record", function()
    local kept
    setmetatable({ gp.ones(3) }, {
      __gc = function(holder)
        kept = holder[1]
      end,
    })
    collectgarbage()
    local other = gp.zeros(5)
    assert.is_true(kept.freed)
    support.assert_raises(function()
      return kept.size
    end, "freed")
    kept:free()
    assert.equal(5, other.size)
  end)
end)

describe("gp.finalize", function()
  it("frees every object, closes the devices and leaves the module usable #device", function()
    for _, name in ipairs(support.device_names) do
      local code = [[
        local device = gp.device()
        local stream, kept = device:stream(1), {}
        stream:use()
        for i = 1, 3000 do
          kept[i % 1500] = i % 100 == 0 and gp.ones(10) or stream:record()
        end
        gp.finalize()
        for _, object in pairs(kept) do
          assert(object.freed)
        end
        assert(not require("gpuport.core").is_in_use(device.backend))
        print(select(2, pcall(kept[0].sum, kept[0])):match "an array.*", stream.freed)
        print(device:memory().in_use, device:memory().pooled)
        print(device == gp.device(), device:stream(1):run(gp.ones, 3):sum())
      ]]
      local expected = "an array was used after it was freed\ttrue\n0\t0\ntrue\t3.0\n"
      assert.equal(expected, (support.run_lua(code, { GPUPORT_DEVICE = name })))
    end
  end)

  it("may be called from a stream's function, a profile or a finaliser", function()
    local output = support.run_lua [[
      gp.use("debug"):stream():run(function() gp.ones(3) gp.finalize() gp.ones(3) end)
      print(pcall(gp.profile, function() gp.use "debug" gp.ones(3) gp.finalize() end) == false)
      local event = gp.use("debug"):stream():record()
      setmetatable({ event }, { __gc = gp.finalize })
      event = nil
      collectgarbage()
      print(gp.ones(2):sum())
    ]]
    assert.equal("true\n2.0\n", output)
  end)
end)
