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

-- Queued work, and Lua itself, allocate over and over at the same few places. Their long sweeps
-- take growing steps, unless GPUPORT_EXHAUSTIVE is set.
local function step_after(n, mode)
  local is_repetitive = device_name ~= "omp" or stream_index or mode == "in Lua"
  return is_repetitive and not os.getenv "GPUPORT_EXHAUSTIVE" and 1 + n // 48 or 1
end

-- Gives how many allocations there were.
local function fail_in_turn(mode)
  local expected = run()
  release_everything()
  local blocks = host.live_blocks()

  local n = 1
  while true do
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
    n = n + step_after(n, mode)
  end
end

-- A stream's record lasts as long as the process, so all that can be needed are made first.
for _, name in ipairs { device_name, "omp", "cpu" } do
  for index = 1, 4 do
    gp.device(name):stream(index)
  end
end

assert(fail_in_turn "once" > 0 and fail_in_turn "from then on" > 0, "no allocation failed")
-- Lua's own allocations are many, and the same on every device and stream.
if device_name == "omp" and not stream_index then
  assert(fail_in_turn "in Lua" > 0, "no allocation failed")
end
print "ok"
