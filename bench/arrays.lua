-- Formulas, reductions and vector operations on the current device, beside the machine's limits,
-- hand-written C and OpenBLAS.

local gp = require "gpuport"
local support = require "bench.support"

local peers = support.peer_figures "machine"

local function size(count)
  return support.small and 1000 or math.tointeger(count)
end

local function uniform(count, low, high, dtype)
  local values <close> = gp.random(count, { seed = count + high, dtype = dtype })
  return low + (high - low) * values
end

local formula = gp.fuse(function(a, x, z)
  return a * x + gp.sin(z) * gp.exp(-x * x)
end)

local add = gp.fuse(function(a, b)
  return a + b
end)

local function fused_expression()
  local n = size(2e7)
  local x <close> = uniform(n, -2, 2)
  local y <close> = gp.zeros(n)
  local z <close> = uniform(n, -3, 3)
  local function report(suffix, least_ratio)
    support.report {
      name = "a*x + sin(z)*exp(-x*x), 2e7" .. suffix,
      value = support.best_time(function()
        formula:into(y, 1.5, x, z)
      end),
      unit = "s",
      peer = peers.fused_2e7,
      at_most = 1 / least_ratio,
    }
  end
  report("", 0.71)
  local previous = gp.configure { generate = "on" }
  report(", generated", 0.95)
  gp.configure(previous)
end

local function report_bandwidth(name, bytes, action, at_least)
  support.report {
    name = name,
    value = 1e-9 * bytes / support.best_time(action, { windows = 8 }),
    unit = "GB/s",
    peer = peers.bandwidth,
    at_least = at_least,
  }
end

local function bandwidth()
  local n = size(3e7)
  local a <close> = uniform(n, 0, 1)
  local b <close> = uniform(n, 0, 2)
  local c <close> = gp.zeros(n)
  local single <close> = a:astype "f32"
  local rows = a:reshape { -1, 1000 }
  -- stylua: ignore
  local cases = {
    { "a + b into c, 3e7", 24 * n, function() add:into(c, a, b) end, 0.8 },
    { "sum, 3e7", 8 * n, function() a:sum() end, 0.8 },
    { "min, 3e7", 8 * n, function() a:min() end, 0.8 },
    { "argmin, 3e7", 8 * n, function() a:argmin() end },
    { "max in f32, 3e7", 4 * n, function() single:max() end },
    { "sum of each column, 30000 x 1000", 8 * n, function() rows:sum { axis = 1 } end },
    { "sum of each row, 30000 x 1000", 8 * n, function() rows:sum { axis = 2 } end },
  }
  for _, case in ipairs(cases) do
    report_bandwidth(table.unpack(case))
  end
  rows:free()
end

local function vector_operations(label)
  local n = size(tonumber(label))
  -- As the peer does, this takes the start of long vectors, which lie in huge pages.
  local x <close> = uniform(size(3e7), 0, 1):slice { 1, n }
  local y <close> = uniform(size(3e7), 0, 2):slice { 1, n }
  peers = support.peer_figures "machine" -- Again, since the machine's speed drifts.
  local function report(name, bytes, action)
    local peer_seconds = peers[("d%s_%s"):format(name, label)]
    support.report {
      name = ("%s, %s"):format(name, label),
      value = 1e-9 * bytes / support.best_time(action, { calls = 30000000 // n, windows = 8 }),
      unit = "GB/s",
      peer = peer_seconds and 1e-9 * bytes / peer_seconds,
      at_least = 1,
    }
  end
  report("axpy", 24 * n, function()
    y:axpy(1e-9, x)
  end)
  report("dot", 16 * n, function()
    x:dot(y)
  end)
end

local function report_call(name, loop, at_most)
  local time, unit = math.huge, math.huge
  for _ = 1, 3 do -- In turns, since the machine's speed drifts.
    time = math.min(time, support.time_per_pass(loop))
    unit = math.min(unit, support.abs_call_time())
  end
  support.report {
    name = name,
    value = time / unit,
    unit = "math.abs",
    peer = 1,
    at_most = at_most,
  }
end

local function call_overhead()
  local x, y, z = uniform(16, -2, 2), gp.zeros(16), uniform(16, -3, 3)
  report_call("y:axpy(a, x), 16", function(passes)
    for _ = 1, passes do
      y:axpy(1e-9, x)
    end
  end, 7)
  report_call("a*x + sin(z)*exp(-x*x) into y, 16", function(passes)
    for _ = 1, passes do
      formula:into(y, 1.5, x, z)
    end
  end, 14)
  report_call("the same into a new array, 16", function(passes)
    for _ = 1, passes do
      formula(1.5, x, z)
    end
  end)
end

local function compile_time()
  local steps = size(250000)
  local start = gp.clock()
  local long = gp.fuse(function(x)
    for step = 1, steps do
      x = gp.abs(x * step) - 1
    end
    return x
  end)
  long(gp.ones(1))
  local name = ("tracing and compiling %d nodes"):format(5 * steps)
  support.report { name = name, value = gp.clock() - start, unit = "s" }
end

fused_expression()
bandwidth()
vector_operations "1e5"
vector_operations "3e7"
if gp.allows "host" then
  call_overhead()
  compile_time()
end
