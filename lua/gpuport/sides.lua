-- Arrays whose values jump between materials, such as stresses.
--
-- Such an array has one value at a node. Its buffer also holds a version of itself for each
-- material, so every view has the same view of those. What works node by node is done to each
-- version too. The core's functions learn that when the first such array is made, so other programs
-- pay nothing. Kernels that write to an array know nothing of this: one more copy tells which
-- elements they have changed, and those get the new value in every material.
--
-- An immersed mesh has nodes outside its solid. Its arrays have one more version, of no cell, in
-- which those have the values of the surface nearby. Minima and maxima are taken from that one.

local check = require "gpuport.check"
local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local selectors = require "gpuport.array.selectors"

local sides = {}

local MIXED, STAND_INS = 1, 2
local MAX_MATERIALS = 32 -- With more, they count as one that is graded.

---@class (private) gpuport._Materials
---@field of_cells gpuport.Array On the host: each cell's material, from 1, or 0 for a ghost.
---@field count integer
---@field is_mixed boolean Whether each rank has numbered them on its own.
---@field has_stand_ins boolean Whether the last of `count` is the version for minima and maxima.

---@class (private) gpuport._Sides: gpuport._Materials
---@field array gpuport.Array
---@field versions gpuport.Array[] One for each material.
---@field seen gpuport.Array The array as it was when the versions were last right.
---@field nodes integer
---@field axis? integer That of the nodes, with 1 for the last, if the view has all of them.
---@field run? integer The elements of a node along that axis.

local is_watching, is_busy = false, false

local function read(array, of_cells, nodes, stride, flags, seen, ...)
  if not of_cells then
    return nil
  end
  local found = { array = array, of_cells = of_cells, nodes = nodes }
  found.is_mixed, found.has_stand_ins = flags & MIXED ~= 0, flags & STAND_INS ~= 0
  found.seen, found.versions, found.count = seen, { ... }, select("#", ...)
  local shape = array.shape
  for axis, step in ipairs(array.size > 0 and array.strides or {}) do
    if step > 0 and stride % step == 0 and shape[axis] * step % (nodes * stride) == 0 then
      found.axis, found.run = #shape + 1 - axis, stride // step
      break
    end
  end
  return found
end

local function is_native_array(value)
  return check.is(value, "Array") and value.device.backend ~= "lua"
end

---@param value any
---@return gpuport._Sides?
local function find(value)
  return is_watching and is_native_array(value) and read(value, core.sides_of(value)) or nil
end

local function unless_changed(version, now, seen)
  return gp.where(gp.eq(now, seen) | gp.ne(now, now) & gp.ne(seen, seen), version, now)
end

local busy = setmetatable({}, {
  __close = function()
    is_busy = false
  end,
})

-- Until the result is closed, the core's functions leave versions alone.
local function begin_work()
  is_busy = true
  return busy
end

---Takes over what kernels have written to the array.
---@param found any
---@return gpuport._Sides found
local function catch_up(found)
  for _, version in ipairs(found.versions) do
    fused(unless_changed):into(version, version, found.array, found.seen)
  end
  core.copy(found.seen, found.array)
  return found
end

---Numbers the distinct keys from 1, and gives 0 for an infinite one. Nil if there are too many.
---@param keys gpuport.Array
---@param layout? {reduce: function} Through which ranks agree on the numbers.
---@return gpuport.Array? numbers
---@return integer count
function sides.number(keys, layout)
  local numbers = gp.zeros_like(keys)
  for count = 0, MAX_MATERIALS do
    local next_key = keys.size > 0 and keys:min() or math.huge
    next_key = layout and layout:reduce(next_key, "min") or next_key
    if next_key == math.huge then
      return numbers, count
    end
    local is_next = gp.eq(keys, next_key)
    numbers, keys = gp.where(is_next, count + 1, numbers), gp.where(is_next, math.huge, keys)
  end
  return nil, 1
end

local function are_alike(a, b)
  return rawequal(a, b)
    or a.count == b.count
      and a.has_stand_ins == b.has_stand_ins
      and gp.eq(a.of_cells, b.of_cells):all()
end

---The materials within which neither of two arrays jumps, unless they are too many.
---@param a gpuport._Materials
---@param b gpuport._Materials
---@return gpuport._Materials?
local function common_materials(a, b)
  if are_alike(a, b) then
    return b.is_mixed and b or a
  end
  local keys = a.of_cells * (b.count + 1.0) + b.of_cells
  local numbers, count = sides.number(gp.where(keys, keys, math.huge))
  local has_stand_ins = a.has_stand_ins or b.has_stand_ins
  return numbers
    and {
      of_cells = numbers:astype "i32",
      count = math.max(count, 1) + (has_stand_ins and 1 or 0),
      is_mixed = true,
      has_stand_ins = has_stand_ins,
    }
end

---An array's version for each of some materials that are its own, or parts of them.
---@param found gpuport._Sides
---@param materials gpuport._Materials
---@return gpuport.Array[]
local function versions_for(found, materials)
  if are_alike(found, materials) then
    return found.versions
  end
  local versions = {}
  for material = 1, materials.count do
    local cell = gp.eq(materials.of_cells, material):argmax()
    versions[material] = found.versions[math.max(found.of_cells[cell], 1)]
  end
  if materials.has_stand_ins then
    versions[materials.count] = found.has_stand_ins and found.versions[found.count] or found.seen
  end
  return versions
end

---@alias (private) gpuport._NodeAxis {nodes: integer, axis: integer, run: integer}

---Not positive if the array has no such axis, or has it backwards.
---@param array gpuport.Array
---@param along gpuport._NodeAxis
---@return integer
local function node_stride(array, along)
  local axis = #array.shape + 1 - along.axis
  local fits = axis > 0 and array.size > 0 and array.shape[axis] % (along.nodes * along.run) == 0
  return fits and array.strides[axis] * along.run or 0
end

---@param array gpuport.Array
---@param along gpuport._NodeAxis
---@param materials gpuport._Materials
---@param seen gpuport.Array
---@param versions gpuport.Array[]
local function attach(array, along, materials, seen, versions)
  local stride = node_stride(array, along)
  local flags = (materials.is_mixed and MIXED or 0) | (materials.has_stand_ins and STAND_INS or 0)
  if stride > 0 then
    core.set_sides(
      array,
      materials.of_cells,
      along.nodes,
      stride,
      flags,
      seen,
      table.unpack(versions)
    )
  end
end

local function is_along(found, along)
  return found.nodes == along.nodes and found.axis == along.axis and found.run == along.run
end

---Gives an output a version for each material. It keeps what the rest of its buffer has, if it can.
---@param output gpuport.Array
---@param along gpuport._NodeAxis
---@param materials gpuport._Materials
---@return gpuport._Materials materials Those, or parts of them.
local function make_room(output, along, materials)
  local old = find(output)
  local may_keep = old and is_along(old, along) and #old.of_cells == #materials.of_cells
  local common = may_keep and common_materials(old --[[@as gpuport._Sides]], materials)
  if not (common and are_alike(old, common)) then
    local sources, versions = common and versions_for(old --[[@as gpuport._Sides]], common), {}
    for material = 1, (common or materials).count do
      versions[material] = core.copy_buffer(sources and sources[material] or output)
    end
    local seen = old and common and old.seen or core.copy_buffer(output)
    attach(output, along, common or materials, seen, versions)
  end
  return common or materials
end

---How a function of the core treats its arguments. Axes count from the back.
---@class (private) gpuport._SidesRule
---@field output? integer The argument that it writes to: an array, or a list of them.
---@field is_partial? boolean Whether it writes only some elements of that.
---@field axis? fun(axis: integer, place: integer, ...): integer? Where an input's axis ends up.

---The places of the arguments whose nodes become those of the result, and that result's axis.
---@param rule gpuport._SidesRule
---@param arguments table
---@return table<integer, true> places
---@return gpuport._NodeAxis? along
---@return gpuport._Materials? materials
local function find_inputs(rule, arguments)
  local places, along, materials = {}, nil, nil
  for place = 1, arguments.n do
    local found = place ~= rule.output and find(arguments[place])
    local axis = found and found.axis
    if axis and rule.axis then
      axis = rule.axis(axis, place, table.unpack(arguments, 1, arguments.n))
    end
    if found and axis then
      local own = { nodes = found.nodes, axis = axis, run = found.run }
      along, materials = along or own, materials or found
      if is_along(own, along) and #found.of_cells == #materials.of_cells then
        places[place], materials = true, common_materials(materials, found)
        if not materials then
          return {}
        end
      end
    end
  end
  return places, along, materials
end

---The arguments for each material.
---@param arguments table
---@param places table<integer, true>
---@param materials gpuport._Materials
---@return table[]
local function calls_by_material(arguments, places, materials)
  local calls = {}
  for material = 1, materials.count do
    calls[material] = table.move(arguments, 1, arguments.n, 1, {})
  end
  for place in pairs(places) do
    for material, version in ipairs(versions_for(catch_up(find(arguments[place])), materials)) do
      calls[material][place] = version
    end
  end
  return calls
end

local function make_results(rule, action, arguments)
  local places, along, materials = find_inputs(rule, arguments)
  local results = table.pack(action(table.unpack(arguments, 1, arguments.n)))
  if along and materials and is_native_array(results[1]) then
    local versions = {}
    for material, call in ipairs(calls_by_material(arguments, places, materials)) do
      for k, version in ipairs { action(table.unpack(call, 1, arguments.n)) } do
        versions[k] = versions[k] or {}
        versions[k][material] = version
      end
    end
    for k, result in ipairs(results) do
      attach(result, along, materials, core.copy_buffer(result), versions[k])
    end
  end
  return table.unpack(results, 1, results.n)
end

---Gives all the outputs versions for the same materials, or nothing if one can't have them.
local function prepare_outputs(outputs, along, materials)
  for _, output in ipairs(outputs) do
    if not is_native_array(output) or node_stride(output, along) <= 0 then
      return nil
    end
  end
  for _, output in ipairs(outputs) do
    materials = make_room(output, along, materials)
  end
  for k = 1, #outputs - 1 do -- A later one may have divided them further.
    make_room(outputs[k], along, materials)
  end
  return materials
end

local function write_versions(rule, action, arguments, outputs, places, materials)
  local calls = calls_by_material(arguments, places, materials)
  for k, output in ipairs(outputs) do
    local found = find(output) --[[@as gpuport._Sides]]
    for material, version in
      ipairs(versions_for(rule.is_partial and found or catch_up(found), materials))
    do
      local call = calls[material]
      for place = 1, arguments.n do
        call[place] = rawequal(arguments[place], output) and version or call[place]
      end
      if outputs == arguments[rule.output] then
        call[rule.output] = k == 1 and {} or call[rule.output]
        call[rule.output][k] = version
      end
    end
    if rule.is_partial then
      action(found.seen, table.unpack(arguments, 2, arguments.n))
    end
  end
  for _, call in ipairs(calls) do
    action(table.unpack(call, 1, arguments.n))
  end
end

-- The array itself comes last, since the versions may read it.
local function write_outputs(rule, action, arguments)
  local given = arguments[rule.output]
  local outputs = type(given) == "table" and given or { given }
  local places, along, materials = find_inputs(rule, arguments)
  materials = along and prepare_outputs(outputs, along, materials)
  if not materials then
    places, materials = {}, #outputs == 1 and find(outputs[1]) or nil
  end
  if materials then
    write_versions(rule, action, arguments, outputs, places, materials)
  end
  local result = action(table.unpack(arguments, 1, arguments.n))
  for _, output in ipairs(rule.is_partial and {} or outputs) do
    local found = find(output)
    for _, version in ipairs(found and not materials and found.versions or {}) do
      core.copy(version, output)
    end
    if found then
      core.copy(found.seen, output)
    end
  end
  return result
end

---@param owner table
---@param name string
---@param rule gpuport._SidesRule
local function watch(owner, name, rule)
  local action = owner[name]
  owner[name] = core.by_sides(action, function(...)
    if is_busy then
      return action(...)
    end
    local _ <close>, arguments = begin_work(), table.pack(...)
    return (arguments[rule.output] and write_outputs or make_results)(rule, action, arguments)
  end)
end

local function from_back(array, axis)
  return #array.shape + 1 - core.check_axis(array, axis)
end

local function after_reduction(axis, _, _, _, reduced, keeps_axes, ...)
  local shape = {}
  for _, operand in ipairs { ... } do
    shape = check.is(operand, "Array") and #operand.shape > #shape and operand.shape or shape
  end
  local goes, kept = selectors.axes(shape, reduced), 0
  for later = #shape + 1 - axis, #shape do
    kept = kept + ((keeps_axes or not goes[later]) and 1 or 0)
  end
  return not goes[#shape + 1 - axis] and kept or nil
end

local function after_gather(axis, place, array, chosen, indices)
  chosen = from_back(array, chosen)
  if place > 1 then
    return axis + chosen - 1
  end
  return axis < chosen and axis or axis > chosen and axis + #indices.shape - 1 or nil
end

local function after_scatter(axis, place, array, chosen, indices)
  chosen = from_back(array, chosen)
  local before = axis - #indices.shape + 1
  return place == 4 and (axis < chosen and axis or before > chosen and before) or nil
end

local function after_product(axis, place, left, right)
  local other = #(place == 1 and right or left).shape
  if axis == (place == 1 and 1 or math.min(#right.shape, 2)) then -- It is summed over.
    return nil
  end
  return axis > 1 and other == 1 and axis - 1 or axis
end

---An array as it is within the solid: itself, unless it has a version for that.
---@param array any
---@return any
function sides.in_solid(array)
  local found = find(array)
  if not (found and found.has_stand_ins) then
    return array
  end
  local _ <close> = not is_busy and begin_work() or nil
  return catch_up(found).versions[found.count]
end

local extreme = { min = true, max = true, argmin = true, argmax = true }

local function watch_extremes()
  local reduce = core.reduce
  core.reduce = core.by_sides(reduce, function(formula, name, ...)
    local arguments = table.pack(...)
    for k = 3, extreme[name] and not is_busy and arguments.n or 0 do
      local found = find(arguments[k])
      local keeps_nodes = found
        and found.axis
        and after_reduction(found.axis, k, formula, name, ...)
      arguments[k] = keeps_nodes and arguments[k] or sides.in_solid(arguments[k])
    end
    return reduce(formula, name, table.unpack(arguments, 1, arguments.n))
  end)
end

local function watch_core()
  local Array, Formula = core.classes.Array, core.classes.Formula
  watch(Formula.meta, "__call", {})
  watch(Formula.methods, "into", { output = 2 })
  watch(core, "copy_to", {})
  watch(core, "reduce", { axis = after_reduction })
  watch_extremes()
  watch(core, "gather", { axis = after_gather })
  watch(core, "scatter", { output = 1, is_partial = true, axis = after_scatter })
  watch(core, "matmul", { output = 4, axis = after_product })
  watch(core, "search", {
    axis = function(axis, place)
      return place == 2 and axis or nil
    end,
  })
  watch(core, "cumsum", {
    axis = function(axis, _, array, along)
      return axis ~= from_back(array, along) and axis or nil
    end,
  })
  watch(core, "sort", {
    axis = function(axis)
      return axis > 1 and axis or nil
    end,
  })
  for _, name in ipairs { "copy", "set_all" } do
    watch(core, name, { output = 1 })
  end
  for _, name in ipairs { "fill", "scale", "axpy" } do
    watch(Array.methods, name, { output = 1 })
  end
  watch(Array.methods, "set", { output = 1, is_partial = true })
  watch(Array.meta, "__newindex", { output = 1, is_partial = true })
end

---Gives a new array, with a row for each node, its versions. It takes those over.
---@param array gpuport.Array
---@param versions gpuport.Array[] New ones too, of its shape.
---@param of_cells gpuport.Array Each cell's material.
---@param has_stand_ins? boolean
---@return gpuport.Array array
function sides.give(array, versions, of_cells, has_stand_ins)
  if not is_watching then
    watch_core()
    is_watching = true
  end
  local along = { nodes = #array, axis = #array.shape, run = 1 }
  local materials = { of_cells = of_cells:astype("i32"):to "cpu", is_mixed = false }
  materials.has_stand_ins = has_stand_ins == true
  attach(array, along, materials, core.copy_buffer(array), versions)
  return array
end

---The versions of an array with a row for each node, if it has any. Don't change them.
---@param array gpuport.Array
---@param cells integer How many the mesh has.
---@return gpuport._Sides?
function sides.of(array, cells)
  local found = find(array)
  if
    found
    and found.axis == #array.shape
    and #found.of_cells == cells
    and #array == found.nodes * found.run
  then
    local _ <close> = begin_work()
    catch_up(found).count = found.count - (found.has_stand_ins and 1 or 0)
    found.versions[found.count + 1] = nil
    return (found.count > 1 or not found.has_stand_ins) and found or nil
  end
end

---An array, or a distributed one, as a mere vector of numbers: itself, or a copy without versions.
---@generic T
---@param array T
---@return T
function sides.without(array)
  if not (is_watching and find(type(array) == "table" and array.part or array)) then
    return array
  end
  local _ <close> = begin_work()
  return array:clone()
end

return sides
