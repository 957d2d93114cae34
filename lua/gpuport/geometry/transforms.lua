-- Translation, rotation, reflection and scaling.

local arguments = require "gpuport.geometry.arguments"
local builders = require "gpuport.geometry.builder"
local extent = require "gpuport.geometry.extent"
local parameters = require "gpuport.geometry.parameters"
local solid = require "gpuport.geometry.solid"

---@class gpuport.Solid
local Solid = solid.methods

local identity, origin, lift = builders.identity, builders.origin, parameters.lift

local function product(a, b)
  if a == identity or b == identity then
    return a == identity and b or a
  end
  local result = {}
  for row = 0, 6, 3 do
    for column = 1, 3 do
      result[row + column] = a[row + 1] * b[column]
        + a[row + 2] * b[column + 3]
        + a[row + 3] * b[column + 6]
    end
  end
  return result
end

local function applied(m, v)
  if m == identity then
    return v
  end
  return {
    m[1] * v[1] + m[2] * v[2] + m[3] * v[3],
    m[4] * v[1] + m[5] * v[2] + m[6] * v[3],
    m[7] * v[1] + m[8] * v[2] + m[9] * v[3],
  }
end

local function evaluated(shape, survey, list)
  if not shape._varies then
    return list
  end
  local numbers = {}
  for i, quantity in ipairs(list) do
    numbers[i] = survey.number(quantity)
  end
  return numbers
end

-- Points move to `_forward * point + _shift`. The field is multiplied by `_factor`, the least
-- stretch, and `_backward` is the inverse of `_forward` times that. `_ratio` is the least stretch
-- over the greatest.
local transform = { name = "transform" }

function transform.emit(shape, builder, frame)
  local shift, scale = frame.shift, frame.scale
  local moved = {}
  for axis = 1, 3 do
    moved[axis] = shift[axis] - scale * shape._shift[axis]
  end
  local matrix, backward = frame.matrix, shape._backward
  local inner = builders.frame(
    frame.point,
    scale * shape._factor,
    product(backward, matrix),
    applied(backward, moved)
  )
  return builder:emit(shape[1], inner)
end

-- A run of transforms moves the box once, since each rotation of a box enlarges it.
function transform.measure(shape, survey)
  local matrix, shift, ratio, factor = identity, origin, 1, 1
  while shape._kind == transform do
    local step = applied(matrix, evaluated(shape, survey, shape._shift))
    shift = { shift[1] + step[1], shift[2] + step[2], shift[3] + step[3] }
    matrix = product(matrix, evaluated(shape, survey, shape._forward))
    ratio, factor = ratio * survey.number(shape._ratio), factor * survey.number(shape._factor)
    shape = shape[1]
  end
  local inner = survey.of(shape)
  local found = extent.moved(inner, matrix, shift, ratio)
  found.magnitude = inner.magnitude and inner.magnitude * factor
  return found
end

---@param shape gpuport.Solid
---@param forward any[]
---@param backward any[]
---@param factor? any
---@param ratio? any
---@return gpuport.Solid
local function linear(shape, forward, backward, factor, ratio)
  local stays_flat = solid.check(shape).dim == 2 and backward[3] == 0 and backward[6] == 0
  return solid.new(transform, {
    shape,
    _forward = forward,
    _backward = backward,
    _shift = origin,
    _factor = factor or 1,
    _ratio = ratio or 1,
    dim = stays_flat and 2 or 3,
  }, forward)
end

local function transposed(m)
  return { m[1], m[4], m[7], m[2], m[5], m[8], m[3], m[6], m[9] }
end

---The shape, moved.
---@param offset gpuport.Measure[] Two or three numbers.
---@return gpuport.Solid
function Solid:translate(offset)
  offset = arguments.vector(offset, "the offset", arguments.number, 0)
  return solid.new(transform, {
    solid.check(self),
    _forward = identity,
    _backward = identity,
    _shift = offset,
    _factor = 1,
    _ratio = 1,
  }, offset)
end

-- Exact for right angles, so that an endless shape stays bounded along the other axes.
local function without_noise(value, angle)
  return math.abs(value) < 2.3e-16 * math.min(math.abs(angle), 100) and 0.0 or value
end

local function sine(angle)
  return without_noise(math.sin(angle), angle)
end

local function cosine(angle)
  return without_noise(math.cos(angle), angle)
end

---The shape, turned anticlockwise as seen from the tip of an axis through the origin.
---@param axis "x"|"y"|"z"|gpuport.Measure[]
---@param angle gpuport.Measure In radians.
---@return gpuport.Solid
---@overload fun(self: gpuport.Solid, angle: gpuport.Measure): gpuport.Solid
function Solid:rotate(axis, angle)
  if angle == nil and (type(axis) == "number" or parameters.varies(axis)) then
    return self:rotate("z", axis --[[@as number]])
  end
  local x, y, z = table.unpack(arguments.direction(axis, "the axis"))
  angle = arguments.number(angle, "the angle")
  local s, c = lift(sine, angle), lift(cosine, angle)
  local t = 1 - c
  -- stylua: ignore
  local matrix = {
    x * x + c * (1 - x * x), t * (x * y) - s * z,     t * (x * z) + s * y,
    t * (x * y) + s * z,     y * y + c * (1 - y * y), t * (y * z) - s * x,
    t * (x * z) - s * y,     t * (y * z) + s * x,     z * z + c * (1 - z * z),
  }
  return linear(self, matrix, transposed(matrix))
end

---The shape's mirror image, in a plane through the origin.
---@param normal "x"|"y"|"z"|gpuport.Measure[] Of the plane.
---@return gpuport.Solid
function Solid:reflect(normal)
  local unit, matrix = arguments.direction(normal, "the normal"), {}
  for i = 0, 8 do
    matrix[i + 1] = identity[i + 1] - 2 * unit[i // 3 + 1] * unit[i % 3 + 1]
  end
  return linear(self, matrix, matrix)
end

---The shape, scaled about the origin. With unequal factors the field is no longer the distance, but
---is never more than it.
---@param factor gpuport.Measure|gpuport.Measure[] One for all axes, or one for each.
---@return gpuport.Solid
function Solid:scale(factor)
  if type(factor) ~= "table" or parameters.varies(factor) then
    factor = arguments.nonzero(factor, "the factor")
    factor = { factor, factor, factor }
  end
  local x, y, z = table.unpack(arguments.vector(factor, "the factors", arguments.nonzero, 1))
  z = solid.check(self).dim == 2 and x or z
  local a, b, c = lift(math.abs, x), lift(math.abs, y), lift(math.abs, z)
  local least = lift(math.min, a, lift(math.min, b, c))
  local most = lift(math.max, a, lift(math.max, b, c))
  local backward = { least / x, 0, 0, 0, least / y, 0, 0, 0, least / z }
  return linear(self, { x, 0, 0, 0, y, 0, 0, 0, z }, backward, least, least / most)
end

local transforms = {}

---The shape in the coordinates of three perpendicular unit vectors.
---@param shape gpuport.Solid
---@param axes number[] Nine numbers, a vector at a time.
---@return gpuport.Solid
function transforms.in_axes(shape, axes)
  return linear(shape, axes, transposed(axes))
end

return transforms
