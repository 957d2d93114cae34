-- Runs each of spec/runtime/operations.lua with its first allocation failing, then its second, and so
-- on until a run completes. Arguments: a device, and optionally one operation's name.

local gp = require "gpuport"
local host = require "host"
local operations = require "spec.runtime.operations"

local device_name, only = ...

-- A failure may be left on several streams, and gp.finalize() reports it.
local function release_everything()
  pcall(gp.finalize)
  collectgarbage()
end

local function fail_in_turn(operation, mode)
  local function run()
    return operation(gp.use(device_name))
  end
  local expected = run()
  release_everything()
  local blocks = host.live_blocks()

  for n = 1, math.maxinteger do
    local failed, ok, result = host.call_failing(mode, n, run)
    local function expect(condition, problem)
      if not condition then
        error(("with allocation %d failing %s, %s: %s"):format(n, mode, problem, result), 0)
      end
    end
    if ok then
      expect(result == expected, ("it should give %s"):format(expected))
    else
      expect(failed and tostring(result):find "memory", "the error is another")
      for _, name in ipairs { device_name, "omp", "cpu" } do
        pcall(gp.device(name).synchronize, gp.device(name))
      end
      expect(run() == expected, "the next run is wrong")
    end
    release_everything()
    expect(host.live_blocks() == blocks, ("%d blocks leak"):format(host.live_blocks() - blocks))
    if not failed then
      return n - 1
    end
  end
end

-- A stream's record lasts as long as the process, so all that can be needed are made first.
for _, name in ipairs { device_name, "omp", "cpu" } do
  local streams = {}
  for i = 1, 16 do
    streams[i] = gp.device(name):stream()
  end
  assert(#streams == 16)
end

local all_passed = true
for name, operation in pairs(operations) do
  for _, mode in ipairs(name == (only or name) and { "once", "from then on", "in Lua" } or {}) do
    local ok, result = pcall(fail_in_turn, operation, mode)
    if not ok or result == 0 then
      print(("%s: %s"):format(name, ok and "it allocates nothing" or result))
      all_passed = false
      release_everything()
    end
  end
end
print(all_passed and "ok" or "failed")
