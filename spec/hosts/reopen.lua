-- Opens and closes a Lua state 200 times, and checks that nothing piles up. Argument: the devices.

local host = require "host"

local function count_threads()
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read("a"):match "Threads:%s*(%d+)")
end

local function count_mappings()
  local count = 0
  for _ in io.lines "/proc/self/maps" do
    count = count + 1
  end
  return count
end

local threads, mappings
for round = 1, 200 do
  assert(host.run_states(1, "spec/hosts/workload.lua", ..., 1, round % 4))
  if round == 20 then
    threads, mappings = count_threads(), count_mappings()
  end
end
-- A thread that is ending may still be listed, and the allocator keeps a few arenas.
assert(count_threads() < threads + 90, "threads pile up")
assert(count_mappings() < mappings + 170, "mappings pile up")

local gp = require "gpuport"
for name in (...):gmatch "[^,]+" do
  local memory = gp.device(name):memory()
  assert(memory.in_use == 0 and memory.pooled == 0, name .. " still holds memory")
end
print "ok"
