-- The lua device's axpy beside a hand-written loop, and the cost of lending memory at two sizes.
-- Lending needs the program that -DGPUPORT_SPECS=ON builds in $GPUPORT_BUILD (default: build).

local gp = require "gpuport"
local support = require "bench.support"

local function measure_axpy(length)
  local x, y = gp.ones(length, { device = "lua" }), gp.ones(length, { device = "lua" })
  local from, to = x:totable(), y:totable()
  local calls = 2000000 // length
  local by_hand = support.best_time(function()
    local source, target, a = from, to, 0.5
    for i = 1, #target do
      target[i] = target[i] + a * source[i]
    end
  end, { calls = calls, device = x.device })
  local own = support.best_time(function()
    y:axpy(0.5, x)
  end, { calls = calls, device = x.device })
  local name = ("axpy on lua, %d elements"):format(length)
  support.report {
    name = name,
    value = 1e9 * own / length,
    unit = "ns/item",
    peer = 1e9 * by_hand / length,
    at_most = 1.5,
  }
end

local function lending_time(host, length)
  local data = host.doubles(length)
  return support.best_time(function()
    local loan = host.describe { data = data, shape = { length } }
    host.lend(loan)
    host.take_back(loan)
  end, { calls = 20000 })
end

local host = rawget(_G, "host")
if host then
  local small, large = lending_time(host, 1), lending_time(host, support.small and 10 or 1 << 25)
  support.report {
    name = "lend and take back 256 MB, beside 8 bytes",
    value = 1e6 * large,
    unit = "us",
    peer = 1e6 * small,
    at_most = 1.2,
  }
  return
end

measure_axpy(1000)
measure_axpy(support.small and 10 or 1000000)
local program = (os.getenv "GPUPORT_BUILD" or "build") .. "/hosts/api_host"
if os.rename(program, program) then
  assert(os.execute '"${GPUPORT_BUILD:-build}/hosts/api_host" bench/fallback.lua 0')
else
  print("lending isn't measured, since " .. program .. " hasn't been built")
end
