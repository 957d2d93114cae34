-- Strided copies beside the machine's bandwidth, counting one read and one write of each element.

local gp = require "gpuport"
local support = require "bench.support"

local side = support.small and 64 or 4096
local bandwidth = support.peer_figures("machine").bandwidth

local function measure(name, to, from, at_least)
  local seconds = support.best_time(function()
    to:assign(from)
  end, { windows = 9 })
  local rate = 2 * to.bytes / seconds / 1e9
  support.report { name = name, value = rate, unit = "GB/s", peer = bandwidth, at_least = at_least }
end

for _, dtype in ipairs { "f64", "f32" } do
  for _, extent in ipairs { side, side - 7 } do
    local from <close> = gp.random({ extent, extent }, { dtype = dtype, seed = 1 })
    local to <close> = gp.zeros_like(from)
    local name = ("transposing copy, %d x %d, %s"):format(extent, extent, dtype)
    measure(name, to, from:transpose(), extent == side and 0.4 or nil)
    assert(to:get(2, extent) == from:get(extent, 2))
  end
end

local from, to = gp.random(side * side, { seed = 1 }), gp.zeros(side * side)
measure("contiguous copy", to, from)
measure("reversing copy", to, from:slice { -1, 1, -1 })
measure("points to coordinates", to:reshape { 4, -1 }, from:reshape({ -1, 4 }):transpose())
measure("coordinates to points", to:reshape { -1, 4 }, from:reshape({ 4, -1 }):transpose())
