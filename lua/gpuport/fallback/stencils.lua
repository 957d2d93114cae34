-- Stencils. A step shifts whole fields to make each tap, and then combines those lists.

local Array = require "gpuport.fallback.arrays"
local layout = require "gpuport.fallback.layout"
local numbers = require "gpuport.fallback.numbers"
local objects = require "gpuport.fallback.objects"
local tape = require "gpuport.fallback.tape"

local core, fail, text = objects.core, objects.fail, layout.text

local Plan = objects.class("StencilPlan", "a compiled stencil")

core.stencil_limits = { reach = 8, arrays = 32, temporaries = 8, stages = 1, values = 0 }

local reads_tap = { set = true, add = true, multiply = true, scale_add = true }

-- What each op makes of the accumulator, its weight, and its tap or temporary.
-- stylua: ignore
local actions = {
  set = function(_, weight, tap) return weight * tap end,
  add = function(a, weight, tap) return a + weight * tap end,
  multiply = function(a, _, tap) return a * tap end,
  scale_add = function(a, weight, tap) return a * weight + tap end,
  constant = function(_, weight) return weight end,
  offset = function(a, weight) return a + weight end,
  scale = function(a, weight) return a * weight end,
}
actions.add_temporary, actions.multiply_temporary = actions.add, actions.multiply

function core.stencil_plan(dtype, edges, _, copies, stages)
  local axes, ops, graph, kinds = #edges // 6, stages[1].ops, stages[1].graph, stages[1].kinds
  local plan =
    { dtype = dtype, edges = {}, ops = {}, results = #copies, graph = graph, kinds = kinds }
  for axis = 1, axes do
    plan.edges[axis] = {}
    for side = 1, 2 do
      local mode, reach, value = table.unpack(edges, 6 * axis + 3 * side - 8)
      plan.edges[axis][side] = { mode = mode, reach = reach, value = value * 1.0 }
    end
  end
  for at = 1, #ops, 2 + axes do
    local offset = table.move(ops, at + 2, at + 1 + axes, 1, {})
    table.insert(
      plan.ops,
      { name = ops[at], reads_tap = reads_tap[ops[at]], slot = ops[at + 1], offset = offset }
    )
  end
  return Plan.new(plan)
end

function Plan.methods.set_weights(self, weights)
  Plan.check(self).weights = weights
end

-- The cell, from 0, that a place along an axis stands for, and its sign. Or nil and a constant.
local function resolve(edges, extent, index)
  local sign = 1.0
  while index < 0 or index >= extent do
    local edge = edges[index < 0 and 1 or 2]
    local last, outward = index < 0 and 0 or extent - 1, index < 0 and -1 or 1
    sign = edge.mode == "odd" and -sign or sign
    if edge.mode == "constant" then
      return nil, sign * edge.value
    elseif edge.mode == "periodic" then
      index = index - outward * extent
    elseif edge.mode == "fixed" or edge.mode == "nearest" or extent == 1 then
      index = last
    else
      index = 2 * last - index + (edge.mode == "reflect" and outward or 0)
    end
  end
  return index, sign
end

-- Calls `visit(i)` for each cell whose index along an axis, from 0, is the given one.
local function each_in_slice(grid, axis, index, visit)
  local strides, size = layout.packed(grid)
  local stride = strides[axis]
  for start = index * stride, size - 1, stride * grid[axis] do
    for i = start + 1, start + stride do
      visit(i)
    end
  end
end

local function shifted(edges, grid, from, axis, distance)
  local values, stride = table.move(from, 1, #from, 1, {}), layout.packed(grid)[axis]
  for index = 0, grid[axis] - 1 do
    local source, factor = resolve(edges, grid[axis], index + distance)
    each_in_slice(grid, axis, index, function(i)
      values[i] = source and factor * from[i + (source - index) * stride] or factor
    end)
  end
  return values
end

-- The value at an offset from each cell.
local function tap(plan, grid, values, offset)
  for axis, distance in ipairs(offset) do
    if distance ~= 0 then
      values = shifted(plan.edges[axis], grid, values, axis, distance)
    end
  end
  return values
end

local function run_ops(plan, grid, fields)
  local a, temporaries, results = {}, {}, {}
  for number, op in ipairs(plan.ops) do
    if op.name == "store" or op.name == "keep" then
      local kept = op.name == "store" and results or temporaries
      kept[op.slot] = table.move(a, 1, #a, 1, {})
    else
      local action, weight = actions[op.name], plan.weights[number] * 1.0
      local operand = op.reads_tap and tap(plan, grid, fields[op.slot], op.offset)
        or temporaries[op.slot]
        or a
      for i = 1, #fields[1] do
        a[i] = action(a[i], weight, operand[i])
      end
    end
  end
  return results
end

local function run_graph(plan, grid, fields)
  local types, inputs, taps, scalars = {}, {}, 0, 0
  for k, is_scalar in ipairs(plan.kinds) do
    if is_scalar == 1 then
      scalars = scalars + 1
      types[k], inputs[k] = tape.weak(plan.weights[scalars] * 1.0)
    else
      taps = taps + 1
      local op = plan.ops[taps]
      types[k], inputs[k] = { dtype = plan.dtype }, tap(plan, grid, fields[op.slot], op.offset)
    end
  end
  return tape.compile(plan.graph, types, { real = plan.dtype }):map(inputs, #fields[1])
end

-- Near a fixed edge, result k copies field k.
local function keep_fixed_cells(plan, grid, result, field)
  for axis, edges in ipairs(plan.edges) do
    for side, edge in ipairs(edges) do
      for depth = 1, edge.mode == "fixed" and math.min(edge.reach, grid[axis]) or 0 do
        each_in_slice(grid, axis, side == 1 and depth - 1 or grid[axis] - depth, function(i)
          result[i] = field[i]
        end)
      end
    end
  end
end

-- From a list of values for each field to one for each result.
local function step(plan, grid, fields)
  local results = (plan.graph and run_graph or run_ops)(plan, grid, fields)
  for k, result in ipairs(results) do
    for i = 1, plan.dtype == "f32" and #result or 0 do
      result[i] = numbers.dtypes.f32.fit(result[i])
    end
    keep_fixed_cells(plan, grid, result, fields[k])
  end
  return results
end

local function broadcasts_to(shape, grid)
  local fits, common = pcall(layout.broadcast, shape, grid)
  return fits and text(common) == text(grid)
end

-- The shape of the field that the others broadcast to, and each field's values there.
local function read_fields(plan, arrays)
  local grid, fields = Array.operand(arrays[1]).shape, {}
  for _, array in ipairs(arrays) do
    local shape = Array.operand(array).shape
    grid = broadcasts_to(grid, shape) and shape or grid
  end
  for k, array in ipairs(arrays) do
    if not broadcasts_to(array.shape, grid) then
      fail("the stencil's arrays have mismatched shapes %s and %s", text(grid), text(array.shape))
    end
    fields[k] = layout.read(Array.check(array), grid)
  end
  if #grid ~= #plan.edges then
    local axes = #plan.edges == 1 and "1 axis" or #plan.edges .. " axes"
    fail(
      "the stencil's offsets are for %s, but the array of shape %s has %d",
      axes,
      text(grid),
      #grid
    )
  end
  return grid, fields
end

local function check_outputs(plan, grid, arrays, what)
  local outputs = {}
  for k = 1, plan.results do
    outputs[k] = Array.operand(arrays[k], what)
    local shape = text(outputs[k].shape)
    if shape ~= text(grid) then
      fail("%s has shape %s, but the stencil's result has shape %s", what, shape, text(grid))
    end
  end
  return outputs
end

function Plan.methods.apply(self, arrays)
  local plan = Plan.check(self)
  local grid, fields = read_fields(plan, arrays)
  local results = step(plan, grid, fields)
  for k, values in ipairs(results) do
    results[k] = Array.of(values, plan.dtype, grid)
  end
  return table.unpack(results)
end

function Plan.methods.into(self, out, arrays)
  local plan = Plan.check(self)
  local grid, fields = read_fields(plan, arrays)
  local outputs = check_outputs(plan, grid, out, "the output")
  for k, values in ipairs(step(plan, grid, fields)) do
    layout.write(outputs[k], values)
  end
end

---The place of each point in a list of the field's values.
function core.stencil_points(cells, field)
  local grid, places = field.shape, {}
  for point, cell in ipairs(cells:totable()) do
    local place = 0
    for axis, index in ipairs(cell) do
      place = place * grid[axis] + index - 1
    end
    places[point] = place + 1
  end
  return places
end

-- A probe is {places or false for all, the result's number, an array with a row for each step}.
local function exchange(plan, results, number, inject, record)
  for point, place in ipairs(inject and inject[1] or {}) do
    local values = results[inject[2]]
    values[place] = numbers.dtypes[plan.dtype].fit(values[place] + inject[3]:get(number, point))
  end
  if record and not record[1] then
    layout.write(Array.check(record[3]:slice(number)), results[record[2]])
  end
  for point, place in ipairs(record and record[1] or {}) do
    record[3]:set(number, point, results[record[2]][place])
  end
end

function core.check_captured(captures)
  captures:check()
end

function Plan.methods.iterate(self, arrays, steps, taken, inject, record, series)
  local plan = Plan.check(self)
  local grid, fields = read_fields(plan, arrays)
  local states = check_outputs(plan, grid, arrays, "an array that iterate updates")
  for number = taken[1] + 1, taken[1] + steps do
    for field, whole in pairs(series or {}) do
      local row = whole:slice({ number, number }):reshape(arrays[field].shape)
      fields[field] = layout.read(Array.check(row), grid)
    end
    local results = step(plan, grid, fields)
    exchange(plan, results, number, inject, record)
    table.move(results, 1, #results, 1, fields)
  end
  for k, state in ipairs(states) do
    layout.write(state, fields[k])
  end
  taken[1] = taken[1] + steps
end
