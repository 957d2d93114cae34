-- Four Lua states at once on four threads. Argument: the devices.

local host = require "host"

for finalized_round = 2, 6, 2 do
  assert(host.run_states(4, "spec/hosts/workload.lua", ... or "cpu,omp,debug", 8, finalized_round))
end
print "ok"
