-- Whole-array operations on a GPU, beside the faster of CuPy and torch.compile.
-- bench/peers/gpu_arrays.py has the same cases under the same names.
--
--   lua5.4 bench/gpu_arrays.lua [ELEMENTS...]

local gp = require "gpuport"
local support = require "bench.support"

local transcendental = gp.fuse(function(a, x, z)
  return a * x + gp.sin(z) * gp.exp(-x * x)
end)
local polynomial = gp.fuse(function(a, x, z)
  return a * x * x + z
end)

-- Each takes a table of inputs. A target is on gpuport's time over the best peer's.
-- stylua: ignore
local cases = {
  { "transcendental", function(a) return transcendental(1.5, a.x, a.z) end, at_most = 1 },
  { "polynomial", function(a) return polynomial(1.5, a.x, a.z) end, at_most = 1 },
  { "polynomial_f32", function(a) return polynomial(1.5, a.x32, a.z32) end, at_most = 1 },
  { "broadcast", function(a) return polynomial(1.5, a.matrix, a.row) end, at_most = 1 },
  { "fused_sum", function(a) return polynomial:sum(1.5, a.x, a.z) end, at_most = 1 },
  { "add", function(a) return a.x + a.z end },
  { "add_f32", function(a) return a.x32 + a.z32 end },
  { "compare", function(a) return gp.lt(a.x, a.z) end },
  { "cast", function(a) return a.x:astype "f32" end },
  { "sum", function(a) return a.x:sum() end },
  { "max", function(a) return a.x:max() end },
  { "argmax", function(a) return a.x32:argmax() end },
  { "column_sums", function(a) return a.matrix:sum { axis = 1 } end },
  { "row_sums", function(a) return a.matrix:sum { axis = 2 } end },
  { "transpose", function(a) return a.matrix:transpose():clone() end },
  { "uniform", function(a) return gp.random(a.x.size) end },
  { "normal", function(a) return gp.normal(a.x.size) end },
  { "cumsum", function(a) return a.x:cumsum() end },
  { "sort", function(a) return a.x32:sorted() end },
  { "gather", function(a) return a.x:gather(a.indices) end },
  { "histogram", function(a) return a.x:histogram { bins = 100, min = -2, max = 2 } end },
}

---@param count integer
---@return table<string, {library: string, seconds: number}>
local function fastest_peers(count)
  local fastest = {}
  local has_python = os.execute "command -v python3 >/dev/null"
  if support.small or gp.device().backend ~= "cuda" or not has_python then
    return fastest
  end
  local output = assert(io.popen("python3 bench/peers/gpu_arrays.py " .. count))
  for name, library, seconds in output:read("a"):gmatch "(%S+) (%S+) (%S+)\n" do
    if not fastest[name] or tonumber(seconds) < fastest[name].seconds then
      fastest[name] = { library = library, seconds = tonumber(seconds) }
    end
  end
  assert(output:close(), "the peers' program failed")
  return fastest
end

local function measure(count)
  local x, z = 4 * gp.random(count, { seed = 1 }) - 2, 6 * gp.random(count, { seed = 2 }) - 3
  local inputs = { x = x, z = z, x32 = x:astype "f32", z32 = z:astype "f32" }
  inputs.matrix, inputs.row = x:reshape { -1, 1000 }, z:slice { 1, 1000 }
  inputs.indices = gp.randint(count, 1, count, { seed = 3 })
  local peers = fastest_peers(count)
  for _, case in ipairs(cases) do
    local name, action = case[1], case[2]
    local seconds = support.best_time(function()
      local result = action(inputs)
      if type(result) == "userdata" then
        result:free()
      end
    end, { calls = 10 })
    local peer = peers[name]
    support.report {
      name = ("%s, %d%s"):format(name, count, peer and ", beside " .. peer.library or ""),
      value = 1e6 * seconds,
      unit = "us",
      peer = peer and 1e6 * peer.seconds,
      at_most = case.at_most,
    }
  end
end

for _, count in ipairs(#arg > 0 and arg or { support.small and 2000 or 50000000 }) do
  measure(math.tointeger(tonumber(count)))
end
