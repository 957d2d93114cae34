-- What the runtime itself costs: loading the module, making an array, and streams.

local gp = require "gpuport"
local support = require "bench.support"

local function require_time()
  local code = "local start = os.clock() require 'gpuport' print(os.clock() - start)"
  local best = math.huge
  for _ = 1, support.small and 1 or 20 do
    local child <close> = assert(io.popen(('lua5.4 -e "%s"'):format(code)))
    best = math.min(best, child:read "n")
  end
  return best
end

local milliseconds = 1e3 * require_time()
support.report { name = "require", value = milliseconds, unit = "ms", peer = 1, at_most = 5 }

local device = gp.device()
local x, y = gp.ones(16), gp.zeros(16)
local stream = device:stream(1)

local function report_per_call(name, action)
  local seconds = support.best_time(action, { calls = 10000 })
  support.report {
    name = ("%s, on %s"):format(name, device.label),
    value = 1e6 * seconds,
    unit = "us",
  }
end

report_per_call("clone and free 16 elements", function()
  x:clone():free()
end)
stream:run(report_per_call, "queue an axpy on a stream", function()
  y:axpy(1, x)
end)
report_per_call("axpy on a stream, and wait", function()
  stream:run(y.axpy, y, 1, x)
  stream:synchronize()
end)
