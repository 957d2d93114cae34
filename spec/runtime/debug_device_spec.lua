local support = require "spec.support"

local FORWARD, REVERSE, SHUFFLED = 0, 1, 2

-- What the mistake gave. The correct launch that follows it must work.
local function outcome(mistake, id, order)
  local program = support.build .. "/hosts/faulty_kernels"
  local output, ok = support.run { program, mistake, id, order or SHUFFLED }
  assert.is_true(ok, output)
  local first, second = output:match "^(.-)\n(.-)\n$"
  assert.equal("0 wrong", second, output)
  return first
end

local errors = {
  divergent_barrier = "doesn't reach the same barrier",
  read_past_end = "thread %(12[67], 0, 0%) touched memory outside its buffers",
  write_past_end = "thread %(127, 0, 0%) touched memory outside its buffers",
  write_before_start = "wrote outside its buffer 1, of 1024 bytes",
  write_to_input = "wrote to one that it may only read",
  unlisted_buffer = "touched memory outside its buffers",
  shared_overrun = "wrote past its 1024 bytes of shared memory",
  empty_grid = "can't run 0 x 1 x 1 blocks",
  tall_grid = "can't run 1 x 65536 x 1 blocks",
  too_many_threads = "can't run 33554432 x 1 x 1 blocks of 128",
  large_block = "blocks of 512 x 1 x 1 threads",
  much_shared_memory = "asks for 66560 bytes of shared memory; the limit is 65536",
}

for id = 0, 1 do
  describe("debug:" .. id, function()
    it("runs a correct kernel in every order of threads", function()
      for order = FORWARD, SHUFFLED do
        assert.equal("0 wrong", outcome("none", id, order))
      end
    end)

    it("gives wrong numbers for a missing barrier, most of them unless in forward order", function()
      assert.equal("1 wrong", outcome("no_barrier", id, FORWARD))
      assert.equal("127 wrong", outcome("no_barrier", id, REVERSE))
      assert.matches("^[1-9]%d* wrong", outcome("no_barrier", id, SHUFFLED))
    end)

    it("gives wrong numbers for a missing synchronisation", function()
      assert.equal("128 wrong", outcome("no_synchronisation", id))
    end)

    it("gives wrong numbers from memory that was never written", function()
      assert.equal("128 wrong", outcome("fresh_memory", id))
    end)

    it("shows a kernel that assumes the other warp width", function()
      assert.equal(id == 0 and "128 wrong" or "0 wrong", outcome("assumes_warp_of_64", id))
    end)

    for mistake, message in pairs(errors) do
      it("reports " .. mistake:gsub("_", " "), function()
        assert.matches("^kernel rotate.*" .. message, outcome(mistake, id))
      end)
    end
  end)
end
