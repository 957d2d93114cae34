-- Whether a body's stages pay on a GPU, where values go from thread to thread through shared
-- memory, and the threads in a tile's margins give no results. See stencil_generated.inc.

local stages = require "gpuport.stencil.stages"

local TILES = { { 256 }, { math.huge, 256 }, { math.huge, 8, 32 } }
local LINE_COST, MEETING_COST = 3, 6 -- In additions, as the rest.
local CLEAR_GAIN = 0.85 -- Threads that wait for each other hide less of the memory's latency.

local is_tap = { set = true, add = true, multiply = true, scale_add = true }

-- A thread loads each line along the first axis once, whichever stages read it.
local function cost_of_lines(program, fields, seen)
  local cost, ops, meets = 0, program.ops, false
  for i = 1, #ops, 2 + program.axes do
    local across = table.concat(ops, " ", i + (program.axes > 1 and 3 or 2), i + 1 + program.axes)
    local name, is_value = ops[i + 1] .. " " .. across, ops[i + 1] > fields
    if is_tap[ops[i]] and not seen[name] and (not is_value or across:find "[1-9]") then
      seen[name], cost, meets = true, cost + LINE_COST, meets or is_value
    end
  end
  return cost + (meets and MEETING_COST or 0)
end

local function cost_of(programs, fields)
  local cost, seen, axes = 0, {}, programs[1].axes
  for _, program in ipairs(programs) do
    cost = cost + (program.graph and stages.cost_of(program.graph) or #program.weights)
    cost = cost + cost_of_lines(program, fields, seen)
  end
  for axis, threads in ipairs(TILES[axes]) do
    local low, high = 0, 0
    for _, program in ipairs(programs) do
      low = math.max(low, program.margins[2 * axis - 1])
      high = math.max(high, program.margins[2 * axis])
    end
    cost = cost / math.max(1 - (low + high) / threads, 0)
  end
  return cost
end

---@param staged gpuport.stencil._Program[]
---@param whole gpuport.stencil._Program[] The same body as one stage.
---@param fields integer
---@return boolean
return function(staged, whole, fields)
  return cost_of(staged, fields) < CLEAR_GAIN * cost_of(whole, fields)
end
