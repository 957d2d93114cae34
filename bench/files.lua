-- Reading and writing CSV files, beside numpy.loadtxt and numpy.savetxt.
--
--   lua5.4 bench/files.lua [PYTHON]

local gp = require "gpuport"
local support = require "bench.support"

local stem = os.tmpname()
local path = stem .. ".csv"

local function measure(name, matrix, digits)
  local writing = support.best_time(function()
    matrix:save(path, { digits = digits })
  end, { windows = 2 })
  local reading = support.best_time(function()
    gp.load(path):free()
  end)
  local peers = {}
  if not support.small then
    local command = "%s bench/peers/text_files.py %s %%.%dg"
    local output <close> = assert(io.popen(command:format(arg[1] or "python3", path, digits)))
    peers = { output:read("n", "n") }
  end
  for k, seconds in ipairs { reading, writing } do
    support.report {
      name = (k == 1 and "reading " or "writing ") .. name,
      value = 1e-6 * matrix.size / seconds,
      unit = "M/s",
      peer = peers[k] and 1e-6 * matrix.size / peers[k],
      at_least = 1,
    }
  end
end

local large = gp.normal({ support.small and 10 or 200000, 8 }, { seed = 1 })
measure("1.6 million numbers of 17 digits", large, 17)
measure("1.6 million numbers of 6 digits", large, 6)
measure("1,000 numbers of 6 digits", gp.normal({ 250, 4 }, { seed = 1 }), 6)
os.remove(path)
os.remove(stem)
