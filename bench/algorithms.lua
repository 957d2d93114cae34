-- Random numbers, sorting and the other whole-array algorithms, in nanoseconds for each element.

local gp = require "gpuport"
local support = require "bench.support"

local count = support.small and 1000 or 10000000
local x = gp.random(count, { seed = 1 })
local narrow = gp.random(count, { seed = 1, dtype = "f32" })
local rows = x:reshape { -1, 100 }
local indices = gp.randint(count, 1, count, { seed = 2 })

local function measure(name, action, ...)
  local arguments = { ... }
  local seconds = support.best_time(function()
    local result = action(table.unpack(arguments))
    if type(result) == "userdata" and result ~= arguments[1] then
      result:free()
    end
  end, { windows = 3 })
  support.report { name = name, value = seconds / count * 1e9, unit = "ns" }
end

measure("uniform numbers", gp.random, count)
measure("normal numbers", gp.normal, count)
measure("cumsum", x.cumsum, x)
measure("cumsum down 100 columns", x.cumsum, rows, { axis = 1 })
measure("sort", x.sorted, x)
measure("sort, f32", x.sorted, narrow)
measure("sort, rows of 100", x.sorted, rows)
measure("argsort", x.argsort, x)
measure("median", x.median, x)
measure("histogram, 100 bins", x.histogram, x, { bins = 100, min = 0, max = 1 })
measure("gather at random", x.gather, x, indices)
measure("scatter and add at random", x.scatter, gp.zeros(count), indices, x, { add = true })
