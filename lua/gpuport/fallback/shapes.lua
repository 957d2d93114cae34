-- Compiled shapes. They are computed in f64, a point at a time, with no pruning.

local Array = require "gpuport.fallback.arrays"
local layout = require "gpuport.fallback.layout"
local noise = require "gpuport.fallback.noise"
local numbers = require "gpuport.fallback.numbers"
local objects = require "gpuport.fallback.objects"
local tape = require "gpuport.fallback.tape"

local fail, text = objects.fail, layout.text

local Field = objects.class("Field", "a compiled shape")

Field.methods.add_mesh = objects.lacks "triangle meshes"
Field.methods.interval = objects.lacks "intervals"
Field.methods.surface = objects.lacks "surface extraction"
Field.methods.render = objects.lacks "rendering"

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
    local body = require("gpuport.geometry.formulas")[name]
    made[name] = to_function(require("gpuport.tracing").trace_function(body, count), count)
    return made[name]
  end,
})

-- Geometry's own operations. Each takes a node's payload and its operands.
local function family_of(field)
  local family, list = { noise = noise.noise, rand = noise.rand, mix = noise.mix }, field.numbers

  -- A record is the primitive's kind, a 3 x 4 matrix into its own frame, and four sizes.
  function family.primitive(record, x, y, z)
    local inputs = table.move(list, record + 14, record + 17, 4, {})
    for row = 1, 3 do
      local a, b, c, d = table.unpack(list, record + 4 * row - 2, record + 4 * row + 1)
      inputs[row] = a * x + b * y + c * z + d
    end
    return formulas[primitives[list[record + 1]]](inputs)
  end

  function family.union(part, x, y, z)
    local least = math.huge
    for _, member in ipairs(field.parts[part + 1]) do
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

function objects.core.new_field(_, dtype, list)
  if not numbers.dtypes[numbers.check_dtype(dtype)].is_float then
    fail("a shape's dtype must be f32 or f64, got %s", dtype)
  end
  local field = { dtype = dtype, numbers = {}, parts = {} }
  field.family = family_of(field)
  local object = Field.new(field)
  object:set(0, list)
  return object
end

function Field.methods.set(self, first, list)
  local field = Field.check(self)
  for i, number in ipairs(list) do
    field.numbers[first + i] = number * 1.0
  end
end

function Field.methods.add_union(self, members)
  local field, part = Field.check(self), {}
  for i, member in ipairs(members) do
    part[i] = type(member) == "number" and member or to_function(member, 3, field.family)
  end
  table.insert(field.parts, part)
end

function Field.methods.finish(self, graph)
  local field = Field.check(self)
  field.value = to_function(graph, 3, field.family)
  return math.max(#graph.op - 3, 1) -- But for x, y and z.
end

function Field.methods.at(self, given, gradients, out)
  local field, points = Field.check(self), Array.operand(given, "the points")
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
    values[i] = numbers.dtypes[field.dtype].fit(field.value { x, y, z or 0.0 })
  end
  if not out then
    return Array.of(values, field.dtype, shape)
  end
  local output = Array.operand(out, "the output")
  if text(output.shape) ~= text(shape) or output.dtype ~= field.dtype then
    local message = "the output must have the shape %s in %s, got %s in %s"
    fail(message, text(shape), field.dtype, text(output.shape), output.dtype)
  end
  layout.write(output, values)
  return out
end

-- `ends` has the box's three low ends, and then the high ones. `skipped` and `block` choose a part.
function Field.methods.on_grid(self, ends, cells, task, skipped, block)
  local field, shape = Field.check(self), layout.check_shape(block or cells)
  local strides, results, inside = layout.packed(shape), {}, 0
  for i = 1, Array.check_size(shape) do
    local centre = { 0.0, 0.0, 0.0 }
    for axis, extent in ipairs(shape) do
      local index = (i - 1) // strides[axis] % extent + (skipped and skipped[axis] or 0)
      centre[axis] = ends[axis] + (index + 0.5) * ((ends[axis + 3] - ends[axis]) / cells[axis])
    end
    local value = numbers.dtypes[field.dtype].fit(field.value(centre))
    inside = inside + (value < 0 and 1 or 0)
    results[i] = task == "sample" and value or task == "inside" and (value < 0 and 1 or 0) or nil
  end
  if task == "count" then
    return Array.of({ inside }, "i64", { 1 })
  end
  return Array.of(results, task == "sample" and field.dtype or "bool", shape)
end
