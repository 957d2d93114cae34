-- Makes nearly every driver call that the back ends know, on both cards, and checks the results.
-- It frees nothing, since a failed clean-up can only leak.

local gp = require "gpuport"

return function(vendor)
  local first, second = gp.device(vendor .. ":0"), gp.device(vendor .. ":1")
  local x = gp.array({ 1, 2, 3 }, { device = first })
  local stream = first:stream()
  local start = stream:record()
  stream:run(x.scale, x, 2)
  local finish = stream:record()
  first:default_stream():wait(finish)
  stream:ready()
  finish:ready()
  assert(finish:since(start) >= 0, "wrong time")

  local pinned = gp.zeros(3, { device = second, memory = "pinned" })
  local managed = gp.ones(3, { device = second, memory = "managed" }):advise "none"
  pinned:assign(managed:axpy(1, x:to(second)))
  assert(table.concat(pinned:totable(), " ") == "3.0 5.0 7.0", "wrong copy")
  assert(x:dot(x) == 56, "wrong sum")
  assert(first:memory().free > 0, "wrong size")
  first:start_profiler()
  first:stop_profiler()
  second:synchronize()
end
