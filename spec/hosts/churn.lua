-- Makes and drops host arrays with no manual collection. Prints the bytes of the live arrays, and
-- how far the arrays' memory and the process's peak grew.
-- Arguments: the collector's mode, how many arrays are live, and their length.

local gp = require "gpuport"

local mode, live, length = ...
live, length = tonumber(live), tonumber(length)
collectgarbage(mode)

local function peak_resident_bytes()
  local status <close> = assert(io.open "/proc/self/status")
  return 1024 * tonumber(status:read("a"):match "VmHWM:%s*(%d+)")
end

local device = gp.use "cpu"
gp.ones(1):sum()
local start, most_held = peak_resident_bytes(), 0
local ring = {}
math.randomseed(1)
for i = 1, 400e6 // (8 * length) do
  ring[i % live] = gp.ones(math.random(length // 2, length))
  local memory = i % (1 + 100000 // length) == 0 and device:memory()
  most_held = math.max(most_held, memory and memory.in_use + memory.pooled or 0)
end
assert(ring[0][1] == 1)
print(8 * length * live, most_held, peak_resident_bytes() - start)
