-- Evaluates 8-D, level 5 sparse grids (15,713 points), beside Tasmanian's evaluateBatch on the same
-- grid file and cores. GPUPORT_TASMANIAN_PYTHON names a Python that can import Tasmanian.

local gp = require "gpuport"
local support = require "bench.support"

local DIMS, DEPTH = 8, support.small and 2 or 5
local python = not support.small and os.getenv "GPUPORT_TASMANIAN_PYTHON" or ""
local is_gpu = gp.allows "device"

local function tasmanian_rate(grid, points)
  if python == "" then
    return nil
  end
  local stem = os.tmpname()
  local files = { stem, stem .. ".points.npy", stem .. ".values.npy" }
  grid:save(files[1])
  points:save(files[2])
  grid(points):save(files[3])
  local command = '"$GPUPORT_TASMANIAN_PYTHON" bench/peers/tasmanian.py '
  local output <close> = assert(io.popen(command .. table.concat(files, " ")))
  local rate, difference = output:read("n", "n")
  for _, file in ipairs(files) do
    os.remove(file)
  end
  assert(rate and difference < 1e-9, "Tasmanian failed, or disagrees")
  return rate
end

local function measure(name, options, target, count, peer_count)
  options.dims, options.depth = DIMS, DEPTH
  local grid <close> = gp.surrogate.grid(options)
  grid:fit(gp.random({ grid.size, grid.outputs }, { seed = 1 }))
  count = support.small and 20 or is_gpu and 20 * count or count
  local points = gp.random({ count, DIMS }, { seed = 2 })
  points:scale(2):axpy(-1, gp.ones(points.shape))
  local values = grid(points)

  name = ("%s, %d output%s"):format(name, grid.outputs, grid.outputs > 1 and "s" or "")
  local seconds = support.best_time(function()
    grid:into(values, points)
  end, { windows = 3 })
  support.report {
    name = name,
    value = count / seconds,
    unit = "points/s",
    peer = tasmanian_rate(grid, points:slice { 1, math.min(count, peer_count) }),
    at_least = target,
  }
  if grid.outputs == 1 then
    seconds = support.best_time(function()
      grid:gradient(points):free()
    end, { windows = 1 })
    support.report { name = name .. ", gradient", value = count / seconds, unit = "points/s" }
  end
end

measure("Clenshaw-Curtis", { outputs = 1 }, 200, 100000, 200)
measure("Clenshaw-Curtis", { outputs = 64 }, 15, 5000, 200)
for order = 1, 2 do
  local name = "local, order " .. order
  measure(name, { family = "localp", order = order, outputs = 1 }, 10, 100000, 3000)
  measure(name, { family = "localp", order = order, outputs = 64 }, 3, 20000, 3000)
end
