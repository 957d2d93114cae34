-- Four Lua states at once on four threads. Argument: the devices.

local host = require "host"

for _ = 1, 3 do
  assert(host.run_states(4, "spec/hosts/workload.lua", ... or "cpu,omp,debug", 8))
end
print "ok"
