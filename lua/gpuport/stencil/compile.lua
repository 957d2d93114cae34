-- Turns a body into the stages and ops that one kind of device runs.

local Program = require "gpuport.stencil.program"
local boundary = require "gpuport.stencil.boundary"
local core = require "gpuport.core"
local graphs = require "gpuport.stencil.graph"
local normalise = require "gpuport.stencil.normalise"
local pay_on_gpu = require "gpuport.stencil.gpu_cost"
local schedule = require "gpuport.stencil.schedule"
local split = require("gpuport.stencil.stages").split

---@class gpuport.stencil._Target
---@field slots table<integer, integer> The field of each argument that is an array, and each index.
---@field fields integer
---@field axes integer
---@field reach integer[][]
---@field masks table<integer, true> The arguments that are arrays of bool.
---@field is_cpu boolean Whether it is for the native core's CPU devices.
---@field is_gpu? boolean Whether it is for its others.
---@field ends gpuport.stencil._Boundary The kernels'.

---@class gpuport.stencil._Compiled
---@field stages gpuport.stencil._Program[]
---@field copies integer[] For each output, the field that it just copies, or 0.
---@field field_ends any[] For each field, its edges as `boundary.edges` gives them.

local function copied_field(graph, node, slots)
  local leaf = graphs.leaf_of(graph, node)
  for _, distance in ipairs(leaf and leaf.offset or {}) do
    if distance ~= 0 then
      return 0
    end
  end
  return leaf and slots[leaf.argument] or 0
end

local function on_tape(stage, slots, axes)
  local program = Program.new(axes)
  local kinds, weights = {}, {}
  for i, leaf in ipairs(stage.graph.inputs) do
    local slot = slots[leaf.argument]
    kinds[i] = slot and 0 or 1
    if slot then
      program:append("set", nil, slot, leaf.offset)
    else
      table.insert(weights, { name = leaf.argument })
    end
  end
  for _, target in ipairs(stage.targets) do
    program:append("store", nil, target)
  end
  program.graph, program.kinds, program.weights = stage.graph, kinds, weights
  return program
end

local function count(list, wanted)
  local found = 0
  for _, item in ipairs(list) do
    found = found + (item == wanted and 1 or 0)
  end
  return found
end

-- A tape fuses products of fields with the sums that follow, but it divides where it is told to.
local function is_faster_on_tape(graph, on_machine)
  return count(on_machine.ops, "multiply") > 2 and count(graph.op, "div") == 0
end

-- A limit that comes first needs no test for NaN. Only the sign of a zero can change.
local function put_limits_first(graph)
  for node, op in ipairs(graph.op) do
    if (op == "min" or op == "max") and graph.op[graph.b[node]] == "constant" then
      graph.a[node], graph.b[node] = graph.b[node], graph.a[node]
    end
  end
end

-- The CPU itself copies to an output the last values of one that is computed.
local function first_stage(graph, copies, is_cpu)
  local outputs, targets = {}, {}
  for output, node in ipairs(graph.outputs) do
    if not (is_cpu and copies[copies[output]] == 0) then
      table.insert(outputs, node)
      table.insert(targets, output)
    end
  end
  graph.outputs = outputs
  return { graph = graph, targets = targets, margins = { { 0, 0 }, { 0, 0 }, { 0, 0 } } }
end

local is_logical = { ["and"] = true, ["or"] = true, xor = true, ["not"] = true }

-- A mask has become an array of floats by the time that the kernels read it.
local function restore_masks(graph, masks)
  local needs_any = false
  for _, op in ipairs(next(masks) and graph.op or {}) do
    needs_any = needs_any or is_logical[op]
  end
  return needs_any
      and graphs.copy(graph, function(copy, leaf)
        local input = graphs.input(copy, leaf)
        return masks[leaf.argument] and graphs.append(copy, "ne", input, graphs.constant(copy, 0))
          or input
      end)
    or graph
end

-- The body's graph with each index as an argument, and the boundaries that the kernels then need.
local function resolve_boundaries(body, target)
  local own = body.boundaries
  local is_native = own and target.is_cpu and own:suit_cpu(body, target.slots)
  local graph = restore_masks(body.graph, target.masks)
  graph = own and not is_native and own:fold(graph, target.slots) or graph
  local field_ends = {}
  for argument, slot in pairs(target.slots) do
    local ends = is_native and body.read_around[argument] and own.each[argument] or nil
    field_ends[slot] = boundary.edges(ends or target.ends, target.reach, target.axes, ends ~= nil)
  end
  return graphs.copy(graph, function(copy, leaf)
    local argument = body.index_arguments[leaf.index_axis] or leaf.argument
    return graphs.input(
      copy,
      { argument = argument, offset = leaf.offset, index_axis = leaf.index_axis }
    )
  end),
    field_ends
end

local function programs_of(stages, slots, target, as_written)
  local programs = {}
  for i, stage in ipairs(stages) do
    local sums = not as_written and normalise(stage.graph, slots)
    local on_machine = sums and schedule(sums, stage.targets, target.axes)
    local suits = on_machine and not (target.is_cpu and is_faster_on_tape(stage.graph, on_machine))
    programs[i] = suits and on_machine or on_tape(stage, slots, target.axes)
    programs[i].margins = {}
    for axis = 1, target.axes do
      table.move(stage.margins[axis], 1, 2, 2 * axis - 1, programs[i].margins)
    end
  end
  return programs
end

-- A GPU's interpreter takes the values as further fields.
local function choose_programs(first, slots, target, as_written)
  local limits = core.stencil_limits
  if target.is_cpu then
    return programs_of(split(first, slots, target.fields, limits.values), slots, target, as_written)
  end
  local whole = programs_of({ first }, slots, target, as_written)
  local stages = target.is_gpu and split(first, slots, target.fields, limits.arrays - target.fields)
  local staged = stages and #stages > 1 and programs_of(stages, slots, target, as_written)
  return staged and pay_on_gpu(staged, whole, target.fields) and staged or whole
end

---@param body gpuport.stencil._Body
---@param target gpuport.stencil._Target
---@param as_written? boolean Whether to leave sums in their order, and their weights unmerged.
---@return gpuport.stencil._Compiled
return function(body, target, as_written)
  local graph, field_ends = resolve_boundaries(body, target)
  put_limits_first(graph)
  local slots, copies = setmetatable({}, { __index = target.slots }), {}
  for output, node in ipairs(graph.outputs) do
    copies[output] = copied_field(graph, node, slots)
  end
  local first = first_stage(graph, copies, target.is_cpu)
  local programs = choose_programs(first, slots, target, as_written)
  return { stages = programs, copies = copies, field_ends = field_ends }
end
