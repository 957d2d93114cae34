-- Finds the values that a body computes at several offsets, such as the flux through both faces of
-- a cell, so that each is computed once, in a stage of its own.
--
-- A form is an expression without its place, and an instance is a form at a shift. Shifts are
-- integers with a digit for each axis, so they add.

local core = require "gpuport.core"
local graphs = require "gpuport.stencil.graph"

local MAX_STAGES = core.stencil_limits.stages
local MAX_NODES = 50000
local BASE = 128

-- Rough times, in additions. Other operations call the maths library.
-- stylua: ignore
local costs = {
  input = 0.5, constant = 0, cast = 0, add = 1, sub = 1, mul = 1, neg = 1, abs = 1, where = 1,
  lt = 1, le = 1, eq = 1, ne = 1, ["and"] = 1, ["or"] = 1, ["not"] = 1, xor = 1, min = 2, max = 2,
  sign = 2, floor = 2, ceil = 2, pow = 2, div = 8, sqrt = 12,
}
local LIBRARY_COST, VALUE_COST, STAGE_COST = 30, 3, 4

-- stylua: ignore
local gives_mask = {
  lt = true, le = true, eq = true, ne = true, cast = true,
  ["and"] = true, ["or"] = true, ["not"] = true, xor = true,
}

local function encode(offset)
  return ((offset[1] or 0) * BASE + (offset[2] or 0)) * BASE + (offset[3] or 0)
end

local function decode(shift)
  local offset = {}
  for axis = 3, 1, -1 do
    offset[axis] = (shift + BASE // 2) % BASE - BASE // 2
    shift = (shift - offset[axis]) // BASE
  end
  return offset
end

-- What depends on gp.index is pinned to its cell.
local function leaf_form(leaf, slots)
  local varies = not leaf.index_axis and slots[leaf.argument] ~= nil
  local form = { op = "input", leaf = leaf, varies = varies, is_pinned = leaf.index_axis ~= nil }
  local name = leaf.index_axis and graphs.name_of(leaf) or leaf.argument
  return form, name, varies and encode(leaf.offset) or 0
end

-- Its shift is that of its first operand that varies.
local function inner_form(op, value, operands)
  local form, shift = { op = op, value = value, is_mask = type(value) == "boolean" }, nil
  local name = { op, type(value) == "number" and ("%q"):format(value) or tostring(value) }
  for k, operand in ipairs(operands) do
    shift = shift or operand.form.varies and operand.shift or nil
    form[k] = { form = operand.form, shift = operand.form.varies and operand.shift - shift or 0 }
    form.is_pinned = form.is_pinned or operand.form.is_pinned
    form.is_mask = operand.form.is_mask and (k == 1 or form.is_mask or op == "where" and k == 2)
    table.insert(name, operand.form.number .. "@" .. form[k].shift)
  end
  form.varies, form.is_mask = shift ~= nil, form.is_mask or gives_mask[op]
  return form, table.concat(name, " "), shift or 0
end

-- The instance of each output.
local function find_forms(graph, slots)
  local by_name, count, instances, roots = {}, 0, {}, {}
  for node, op in ipairs(graph.op) do
    local leaf = graphs.leaf_of(graph, node)
    local form, name, shift
    if leaf then
      form, name, shift = leaf_form(leaf, slots)
    else
      local a, b, c = instances[graph.a[node]], instances[graph.b[node]], instances[graph.c[node]]
      form, name, shift = inner_form(op, graph.value[node], { a, b, c })
    end
    if not by_name[name] then
      count = count + 1
      by_name[name], form.number = form, count
    end
    instances[node] = { form = by_name[name], shift = shift }
  end
  for k, node in ipairs(graph.outputs) do
    roots[k] = instances[node]
  end
  return roots
end

-- Gives `visit` each instance below the roots once, and a function that gives what it made of that
-- instance's kth operand. Gives what it made of each root.
local function walk(roots, visit)
  local made = {}
  local function make(form, shift)
    shift = form.varies and shift or 0
    made[form] = made[form] or {}
    if made[form][shift] == nil then
      made[form][shift] = visit(form, shift, function(k)
        return form[k] and make(form[k].form, shift + form[k].shift)
      end) or false
    end
    return made[form][shift]
  end
  local results = {}
  for k, root in ipairs(roots) do
    results[k] = make(root.form, root.shift)
  end
  return results
end

-- The time of computing the roots, and how many instances each form has below them.
local function survey(roots)
  local cost, counts = 0, {}
  walk(roots, function(form, _, operand)
    cost = cost + (form.varies and (costs[form.op] or LIBRARY_COST) or 0)
    counts[form] = (counts[form] or 0) + 1
    return operand(1), operand(2), operand(3)
  end)
  return cost, counts
end

-- The outermost forms with several instances, each with those and with the box that they span.
local function find_repeated(roots)
  local _, counts = survey(roots)
  local list, by_form = {}, {}
  walk(roots, function(form, shift, operand)
    if counts[form] == 1 or form.is_pinned or form.is_mask or form.leaf then
      return operand(1), operand(2), operand(3)
    end
    local offset = decode(shift)
    if not by_form[form] then
      by_form[form] = { form = form, low = offset, high = decode(shift) }
      table.insert(list, by_form[form])
    end
    local repeated = by_form[form]
    table.insert(repeated, { form = form, shift = shift })
    for axis, distance in ipairs(offset) do
      repeated.low[axis] = math.min(repeated.low[axis], distance)
      repeated.high[axis] = math.max(repeated.high[axis], distance)
    end
  end)
  return list
end

-- Forms whose boxes have one size share a stage, and with it what they have in common.
local function group_by_size(list)
  local groups, by_size = {}, {}
  for _, repeated in ipairs(list) do
    local size = encode(repeated.high) - encode(repeated.low)
    if size > 0 and not by_size[size] then
      by_size[size] = { size = decode(size) }
      table.insert(groups, by_size[size])
    end
    table.insert(by_size[size] or {}, repeated)
  end
  return groups
end

local function pays(group)
  local all, once = {}, {}
  for k, repeated in ipairs(group) do
    table.move(repeated, 1, #repeated, #all + 1, all)
    once[k] = { form = repeated.form, shift = encode(repeated.low) }
  end
  local overhead = STAGE_COST + VALUE_COST * #group + costs.input * #all
  return survey(all) > survey(once) + overhead
end

local function is_in_box(shift, repeated)
  for axis, distance in ipairs(decode(shift)) do
    if distance < repeated.low[axis] or distance > repeated.high[axis] then
      return false
    end
  end
  return true
end

local function graph_of(roots, staged)
  local graph = graphs.new()
  graph.outputs = walk(roots, function(form, shift, operand)
    local repeated = staged[form]
    if repeated and is_in_box(shift, repeated) then
      local offset = decode(shift - repeated.anchor)
      return graphs.input(graph, { argument = repeated.argument, offset = offset })
    elseif form.leaf and form.varies then
      return graphs.input(graph, { argument = form.leaf.argument, offset = decode(shift) })
    elseif form.leaf then
      return graphs.input(graph, form.leaf)
    end
    return graphs.append(graph, form.op, operand(1), operand(2), operand(3), form.value)
  end)
  return graph
end

-- A stage's margins are as equal as can be, which keeps them within the reach.
local function add_stage(state, reader, group)
  local stage, roots, lead = { margins = {}, targets = {} }, {}, {}
  for axis, size in ipairs(group.size) do
    local low, high = table.unpack(reader.margins[axis])
    local width = low + high + size
    stage.margins[axis], lead[axis] = { width // 2, width - width // 2 }, width // 2 - low
  end
  for k, repeated in ipairs(group) do
    state.values = state.values + 1
    repeated.anchor, repeated.argument = encode(repeated.low) + encode(lead), -state.values
    stage.targets[k] = state.fields + state.values
    state.slots[repeated.argument] = stage.targets[k]
    roots[k] = { form = repeated.form, shift = repeated.anchor }
  end
  table.insert(state.stages, stage)
  stage.roots = roots
end

---@class gpuport.stencil._Stage
---@field graph gpuport._Graph Its leaves with negative arguments are the values of later stages.
---@field targets integer[] For each of the graph's outputs, that of the stencil or a value's slot.
---@field roots? table[] The instances that a later stage gives.
---@field margins integer[][] How far beyond the outputs' cells it is needed, by axis and side.

---@param first gpuport.stencil._Stage The whole body.
---@param slots table<integer, integer> The field of each array argument. Gets the values' too.
---@param fields integer
---@param most_values integer
---@return gpuport.stencil._Stage[]
local function split(first, slots, fields, most_values)
  local state = { stages = { first }, slots = slots, fields = fields, values = 0 }
  if #first.graph.op > MAX_NODES then
    return state.stages
  end
  local roots = find_forms(first.graph, slots)
  for number, stage in ipairs(state.stages) do
    local own, staged = number == 1 and roots or stage.roots, {}
    for _, group in ipairs(group_by_size(find_repeated(own))) do
      if #state.stages < MAX_STAGES and state.values + #group <= most_values and pays(group) then
        add_stage(state, stage, group)
        for _, repeated in ipairs(group) do
          staged[repeated.form] = repeated
        end
      end
    end
    stage.graph = #state.stages > 1 and graph_of(own, staged) or stage.graph
  end
  return state.stages
end

---Roughly the time of computing a graph at one cell, in additions.
---@param graph gpuport._Graph
---@return number
local function cost_of(graph)
  local cost = 0
  for _, op in ipairs(graph.op) do
    cost = cost + (costs[op] or LIBRARY_COST)
  end
  return cost
end

return { split = split, cost_of = cost_of }
