-- A GPU's basics: copies, axpy and dot on 1e8 doubles, and the cost of a launch. bench/gpu-check
-- runs it beside CUDA's runtime and cuBLAS (bench/cuda_peer.cu).

local gp = require "gpuport"
local support = require "bench.support"

local device = gp.device()
if not gp.allows "device" then
  print(("bench/gpu.lua measures GPUs, and the current device is %s"):format(device))
  return
end

local peer = support.peer_figures "gpu"
local count = support.small and 1e4 or 1e8
local x <close> = gp.ones(count)
local y <close> = gp.ones(count)

---@param row {name: string, key: string, passes: integer, calls: integer, at_least: number}
---@param action function
---@return number rate In GB/s.
local function report_bandwidth(row, action)
  local rate = 1e-9 * row.passes * 8 * count / support.best_time(action, { calls = row.calls })
  support.report {
    name = row.name,
    value = rate,
    unit = "GB/s",
    peer = peer[row.key],
    at_least = row.at_least,
  }
  return rate
end

---@param name string
---@param key string
---@param to gpuport.Array
---@param from gpuport.Array
local function report_transfer(name, key, to, from)
  report_bandwidth({ name = name, key = key, passes = 1, calls = 1, at_least = 0.95 }, function()
    to:assign(from)
  end)
end

do
  local pageable <close> = gp.ones(count, { device = "cpu" })
  report_transfer("host to device", "upload", x, pageable)
  report_transfer("device to host", "download", pageable, x)
  local pinned <close> = gp.ones(count, { memory = "pinned" })
  report_transfer("pinned host to device", "upload_pinned", x, pinned)
  report_transfer("device to pinned host", "download_pinned", pinned, x)
end

local copy_row = { name = "copy", key = "copy", passes = 2, calls = 20, at_least = 0.95 }
local copy_rate = report_bandwidth(copy_row, function()
  y:assign(x)
end)

local function report_operation(name, passes, action)
  local row = { name = name, key = name, passes = passes, calls = 20, at_least = 1 }
  support.report {
    name = "  beside the card's copy",
    value = report_bandwidth(row, action),
    unit = "GB/s",
    peer = math.max(copy_rate, peer.copy or 0),
    at_least = 0.9,
  }
end

report_operation("axpy", 3, function()
  y:axpy(0.5, x)
end)
y:fill(2)
report_operation("dot", 2, function()
  assert(x:dot(y) == 2 * count)
end)

local a, b = gp.ones(16), gp.ones(16)
local launch = support.best_time(function()
  b:axpy(0.5, a)
end, { calls = 10000 })
support.report {
  name = "launch of axpy on 16 elements",
  value = 1e6 * launch,
  unit = "us",
  peer = peer.launch,
  at_most = peer.launch and (peer.launch + 1) / peer.launch, -- A microsecond over CUDA's own.
}

local round_trip = support.best_time(function()
  a:dot(b)
end, { calls = 1000 })
support.report {
  name = "dot on 16 elements, read by the host",
  value = 1e6 * round_trip,
  unit = "us",
  peer = peer.round_trip,
}
