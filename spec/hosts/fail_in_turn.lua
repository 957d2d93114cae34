-- Runs one of spec/runtime/operations.lua with its first allocation failing, then its second, and
-- so on until a run completes. Arguments: the operation, a device, and optionally a stream's index.

local gp = require "gpuport"
local host = require "host"
local operations = require "spec.runtime.operations"

local operation_name, device_name, stream_index = ...
local operation = operations[operation_name]

-- A failure may be left on several streams, and gp.finalize() reports it.
local function release_everything()
  pcall(gp.finalize)
  collectgarbage()
end

local function run()
  local device = gp.use(device_name)
  local stream = stream_index and device:stream(tonumber(stream_index)) or device:default_stream()
  return stream:run(operation, device)
end

-- Gives how many allocations there were.
local function fail_in_turn(mode)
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
  for index = 1, 4 do
    gp.device(name):stream(index)
  end
end

for _, mode in ipairs { "once", "from then on", "in Lua" } do
  assert(fail_in_turn(mode) > 0, "no allocation failed")
end
print "ok"
