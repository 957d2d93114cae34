-- Dense and sparse linear algebra. On the host, the peer of matmul is the library that it calls.

local gp = require "gpuport"
local support = require "bench.support"

local N = support.small and 20 or 1536

local function openblas_seconds(dtype)
  if support.small or not gp.allows "host" then
    return nil
  end
  local threads = gp.device():info().multiprocessors
  local command = ("python3 bench/peers/openblas.py %d %s %d"):format(N, dtype, threads)
  local output <close> = assert(io.popen(command))
  return output:read "n"
end

for _, dtype in ipairs { "f64", "f32" } do
  local a = gp.random({ N, N }, { seed = 1, dtype = dtype })
  local b = gp.random({ N, N }, { seed = 2, dtype = dtype })
  local c = gp.zeros({ N, N }, { dtype = dtype })
  local work = 2e-9 * N ^ 3
  -- They take turns, since the machine's speed drifts.
  local best, peer = { [false] = math.huge, [true] = math.huge }, nil
  for _ = 1, 3 do
    local theirs = openblas_seconds(dtype)
    peer = theirs and math.min(theirs, peer or theirs)
    for _, portable in ipairs { false, true } do
      local seconds = support.best_time(function()
        gp.matmul(a, b, { out = c, portable = portable })
      end, { windows = 3 })
      best[portable] = math.min(best[portable], seconds)
    end
  end
  for _, portable in ipairs { false, true } do
    support.report {
      name = ("matmul %d^2, %s%s"):format(N, dtype, portable and ", portable" or ""),
      value = work / best[portable],
      unit = "GFLOP/s",
      peer = peer and work / peer,
      at_least = not portable and 0.95 or nil,
    }
  end
  for _, matrix in ipairs { a, a:transpose() } do
    local seconds = support.best_time(function()
      gp.matmul(matrix, b[1], { out = c[1] })
    end, { calls = 5 })
    local name = ("%s times vector, %s"):format(
      matrix.contiguous and "matrix" or "transpose",
      dtype
    )
    support.report { name = name, value = 1e-9 * a.bytes / seconds, unit = "GB/s" }
  end
  if dtype == "f64" then
    local seconds = support.best_time(function()
      gp.solve(a, b[1])
    end, { windows = 2 })
    support.report { name = ("solve %d^2, f64"):format(N), value = 1e3 * seconds, unit = "ms" }
  end
end

-- Seven diagonals, as a 3-D Laplacian has.
local side = support.small and 4 or 100
local size = side ^ 3 // 1 | 0
local rows = gp.arange(0, size - 1, { dtype = "i64" }):reshape { size, 1 }
local offsets = gp.array({ -side * side, -side, -1, 0, 1, side, side * side }, { dtype = "i64" })
local S = gp.sparse {
  shape = { size, size },
  rows = rows + offsets * 0 + 1,
  cols = (rows + offsets) % size + 1,
  values = gp.random(7 * size, { seed = 3 }),
}
local x, y = gp.ones(size), gp.zeros(size)
local seconds = support.best_time(function()
  S:into(y, x)
end, { calls = 5 })
local bytes = 12 * S.nonzeros + 24 * size
support.report { name = "sparse times vector, f64", value = 1e-9 * bytes / seconds, unit = "GB/s" }
