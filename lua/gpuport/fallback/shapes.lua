-- Compiled shapes. They are computed in f64, a point at a time, with no pruning.

local Array = require "gpuport.fallback.arrays"
local layout = require "gpuport.fallback.layout"
local noise = require "gpuport.fallback.noise"
local numbers = require "gpuport.fallback.numbers"
local objects = require "gpuport.fallback.objects"
local tape = require "gpuport.fallback.tape"

local fail, text = objects.fail, layout.text

local Sdf = objects.class("Sdf", "a compiled shape")

Sdf.methods.add_mesh = objects.lacks "triangle meshes"
Sdf.methods.fractions = objects.lacks "cut cells"
Sdf.methods.interval = objects.lacks "intervals"
objects.core.render_solid = objects.lacks "rendering"
Sdf.methods.surface = objects.lacks "surface extraction"

-- In the order of gp_primitive_kind.
local primitives = { [0] = "sphere", "box", "cylinder", "tube", "torus", "cone" }

-- A graph as a function of a list of its inputs.
local function to_function(graph, count, family)
  local inputs = {}
  for k = 1, count do
    inputs[k] = { dtype = "f64" }
  end
  local compiled = tape.compile(graph, inputs, { real = "f64", family = family })
  return function(point)
    return compiled:run(point)[compiled.outputs[1].slot]
  end
end

-- The geometry layer has each primitive in elementary operations.
local formulas = setmetatable({}, {
  __index = function(made, name)
    local count = name == "smooth_min" and 3 or 7
    local body = require("gpuport.geometry.elementary")[name]
    made[name] = to_function(require("gpuport.tracing").trace_function(body, count), count)
    return made[name]
  end,
})

-- Geometry's own operations. Each takes a node's payload and its operands.
local function family_of(sdf)
  local family, list = { noise = noise.noise, rand = noise.rand, mix = noise.mix }, sdf.numbers

  -- A record is the primitive's kind, a 3 x 4 matrix into its own frame, and four sizes.
  function family.primitive(record, x, y, z)
    local inputs = table.move(list, record + 14, record + 17, 4, {})
    for row = 1, 3 do
      local a, b, c, d = table.unpack(list, record + 4 * row - 2, record + 4 * row + 1)
      inputs[row] = a * x + b * y + c * z + d
    end
    return formulas[primitives[list[record + 1]]](inputs)
  end

  function family.union(hierarchy, x, y, z)
    local least = math.huge
    for _, member in ipairs(sdf.hierarchies[hierarchy + 1]) do
      local value = type(member) == "number" and family.primitive(member, x, y, z)
        or member { x, y, z }
      least = numbers.on_floats.min(least, value)
    end
    return least
  end

  function family.smooth_min(_, a, b, width)
    return formulas.smooth_min { a, b, width }
  end

  function family.number(place)
    return list[place + 1]
  end

  return family
end

function objects.core.new_sdf(_, dtype, list)
  if not numbers.dtypes[numbers.check_dtype(dtype)].is_float then
    fail("a shape's dtype must be f32 or f64, got %s", dtype)
  end
  local sdf = { dtype = dtype, numbers = {}, hierarchies = {} }
  sdf.family = family_of(sdf)
  local object = Sdf.new(sdf)
  object:set(0, list)
  return object
end

function Sdf.methods.set(self, first, list)
  local sdf = Sdf.check(self)
  for i, number in ipairs(list) do
    sdf.numbers[first + i] = number * 1.0
  end
end

function Sdf.methods.add_union(self, members)
  local sdf, hierarchy = Sdf.check(self), {}
  for i, member in ipairs(members) do
    hierarchy[i] = type(member) == "number" and member or to_function(member, 3, sdf.family)
  end
  table.insert(sdf.hierarchies, hierarchy)
end

function Sdf.methods.finish(self, graph)
  local sdf = Sdf.check(self)
  sdf.value = to_function(graph, 3, sdf.family)
  return math.max(#graph.op - 3, 1) -- But for x, y and z.
end

function Sdf.methods.at(self, given, gradients, out)
  local sdf, points = Sdf.check(self), Array.operand(given, "the points")
  if gradients then
    objects.lacks "gradients"()
  end
  local shape = { table.unpack(points.shape) }
  local columns = table.remove(shape)
  if #shape == 0 or columns ~= 2 and columns ~= 3 then
    fail("the points must have the shape {n, 3} or {n, 2}, got %s", text(points.shape))
  end
  local coordinates, values = layout.read(points), {}
  for i = 1, points.size // columns do
    local x, y, z = table.unpack(coordinates, (i - 1) * columns + 1, i * columns)
    values[i] = numbers.dtypes[sdf.dtype].fit(sdf.value { x, y, z or 0.0 })
  end
  if not out then
    return Array.of(values, sdf.dtype, shape)
  end
  local output = Array.operand(out, "the output")
  if text(output.shape) ~= text(shape) or output.dtype ~= sdf.dtype then
    local message = "the output must have the shape %s in %s, got %s in %s"
    fail(message, text(shape), sdf.dtype, text(output.shape), output.dtype)
  end
  layout.write(output, values)
  return out
end

-- `ends` has the box's three low ends, and then the high ones. `skipped` and `block` choose a part.
function Sdf.methods.on_grid(self, ends, cells, task, skipped, block)
  local sdf, shape = Sdf.check(self), layout.check_shape(block or cells)
  local strides, results, inside = layout.packed(shape), {}, 0
  local fit = numbers.dtypes[sdf.dtype].fit
  for i = 1, Array.check_size(shape) do
    local centre = { 0.0, 0.0, 0.0 }
    for axis, extent in ipairs(shape) do
      local index = (i - 1) // strides[axis] % extent + (skipped and skipped[axis] or 0)
      centre[axis] = fit(ends[axis] + (index + 0.5) * ((ends[axis + 3] - ends[axis]) / cells[axis]))
    end
    local value = fit(sdf.value(centre))
    inside = inside + (value < 0 and 1 or 0)
    results[i] = task == "sample" and value or task == "inside" and (value < 0 and 1 or 0) or nil
  end
  if task == "count" then
    return Array.of({ inside }, "i64", { 1 })
  end
  return Array.of(results, task == "sample" and sdf.dtype or "bool", shape)
end
