-- Forks with OpenMP's threads started and work in flight. Parent and child both go on.

local gp = require "gpuport"
local host = require "host"

local arrays = {}
for name, size in pairs { cpu = 200000, omp = 200000, debug = 500 } do
  local device = gp.use(name)
  local x, y = gp.ones(size), gp.zeros(size)
  for _ = 1, 50 do
    device:stream(1):run(y.axpy, y, 1, x)
  end
  arrays[device] = { x = x, y = y }
end

local function go_on()
  for device, held in pairs(arrays) do
    assert(held.y:sum() == 50 * #held.y)
    device:stream(1):run(held.y.axpy, held.y, 1, held.x)
    device:stream():run(held.y.axpy, held.y, 1, held.x)
    assert(held.y:axpy(1, held.x):sum() == 53 * #held.y)
  end
end

assert(host.run_in_child(function()
  assert(host.run_in_child(go_on))
  go_on()
  assert(gp.device("omp"):info().multiprocessors == 1)
  gp.finalize()
  assert(gp.ones(100000, { device = "omp" }):sum() == 100000)
end))
go_on()
print "ok"
