-- The back ends check launches before the driver sees them, and the stand-ins do notice misuse.

local gpu_support = require "spec.gpu.support"

gpu_support.with_each_toolkit("the rules", function(vendor)
  local function probe(name, option, value)
    return gpu_support.try(vendor, function(_, _, backend)
      local options = { [os.getenv "OPTION"] = tonumber(os.getenv "VALUE") }
      require("gpu_probe")[os.getenv "PROBE"](backend, options)
    end, { PROBE = name, OPTION = option or "", VALUE = value or "" })
  end

  local function assert_fails(expected, output, ok)
    assert.is_false(ok)
    gpu_support.assert_contains(expected, output)
  end

  it("allow all of a block's shared memory", function()
    assert.same({ "", true }, { probe("launch", "shared_bytes", 65536) })
  end)

  it("make a launch beyond the limits an error", function()
    assert_fails("the limit is 65536", probe("launch", "shared_bytes", 65537))
    assert_fails("can't run 1 x 1 x 1 blocks of 1025 x", probe("launch", "threads", 1025))
    assert_fails("can't run 1 x 65536 x 1 blocks", probe("launch", "grid_y", 65536))
    assert_fails("can't run 134217728 x 1 x 1 blocks", probe("launch", "grid_x", 1 << 27))
    assert_fails("can't run 0 x 1 x 1 blocks", probe("launch", "grid_x", 0))
  end)

  it("are enforced by the stand-in", function()
    assert_fails("bytes of parameters, but its image has 1 in", probe("launch", "extra_bytes", 8))
    assert_fails("queued work still needs the allocation", probe "free_while_queued")
    assert_fails("starts no live allocation", probe "free_twice")
    assert_fails("4 bytes at offset 62 overrun an allocation of 64", probe "copy_past_end")
    assert_fails("belong to different devices", probe "record_across_devices")
  end)
end)
