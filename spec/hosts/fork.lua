-- Forks with OpenMP's threads started and work in flight. Parent and child both go on.

local gp = require "gpuport"
local host = require "host"

local arrays = {}
for _, name in ipairs { "cpu", "omp", "debug" } do
  local device, size = gp.use(name), name == "debug" and 500 or 200000
  local x, y = gp.ones(size), gp.zeros(size)
  for _ = 1, 50 do
    device:stream(1):run(y.axpy, y, 1, x)
  end
  table.insert(arrays, { device = device, x = x, y = y })
end

local function go_on()
  for _, held in ipairs(arrays) do
    assert(held.y:sum() == 50 * #held.y)
    held.device:stream(1):run(held.y.axpy, held.y, 1, held.x)
    held.device:stream():run(held.y.axpy, held.y, 1, held.x)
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
