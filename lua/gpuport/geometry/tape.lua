-- Compiled shapes, and all that can be computed from them.

local arguments = require "gpuport.geometry.arguments"
local builders = require "gpuport.geometry.builder"
local check = require "gpuport.check"
local constructors = require "gpuport.array.constructors"
local devices = require "gpuport.device"
local dispatch = require "gpuport.dispatch"
local formula = require "gpuport.geometry.implicit"
local fractions = require "gpuport.geometry.fractions"
local object = require "gpuport.object"
local parameters = require "gpuport.geometry.parameters"
local render = require "gpuport.geometry.render"
local solid = require "gpuport.geometry.solid"
local surface = require "gpuport.geometry.surface"
local vm = require "gpuport.geometry.vm"

---A shape, compiled for a device and a dtype. `tape(points)` gives the field's values: points are
---rows of three numbers, or of two for the plane z = 0.
---@class gpuport.SolidTape
---@field shape gpuport.Solid What it was compiled from.
---@field device gpuport.Device Where it runs.
---@field dtype gpuport.Dtype What it computes in.
---@field length integer The number of its operations.
---@field parameters table<string, number> Their present values. Change them with `set`.
---@field bounds gpuport.Box The shape's, with those values.
---@field freed boolean Whether the tape has been freed.
---@field _compiled gpuport._Compiled
---@field _values table<string, number>
---@overload fun(points: gpuport.Array|number[][]): gpuport.Array
local Tape = {}

local fields = {}
local check_tape = object.class(Tape --[[@as table]], "SolidTape", "a compiled shape", fields)

local function sdf_of(tape)
  return check_tape(tape)._compiled.sdf
end

local function copy(values)
  local result = {}
  for name, value in pairs(values) do
    result[name] = value
  end
  return result
end

function fields.bounds(tape)
  return solid.bounds(tape.shape, tape._values)
end

function fields.parameters(tape)
  return copy(tape._values)
end

function fields.freed(tape)
  return tape._compiled.sdf.freed
end

function Tape.__tostring(tape)
  if tape.freed then
    return "Tape (freed)"
  end
  return ("Tape of %d operations, %s on %s"):format(tape.length, tape.dtype, tape.device.label)
end

---@class gpuport.Solid
---@field _tape? gpuport.SolidTape The last that was compiled on demand.
local Solid = solid.methods

---Compiles the shape, with its parameters at their defaults.
---@param options? {dtype?: "f32"|"f64", device?: gpuport.Device|string}
---@return gpuport.SolidTape
function Solid:compile(options)
  options = check.options(options, { "device", "dtype" })
  local device, dtype = devices.device(options.device), options.dtype or "f64"
  local compiled = builders.compile(solid.check(self), {}, device, dtype)
  return setmetatable({
    shape = self,
    device = device,
    dtype = dtype,
    length = compiled.length,
    _compiled = compiled,
    _values = compiled.defaults,
  }, Tape --[[@as table]])
end

---Writes the shape as a .vm file for Fidget. That format has no meshes and no noise.
---@param path string
---@return gpuport.Solid self
function Solid:save(path)
  vm.save(solid.check(self), {}, path)
  return self
end

local function at_points(tape, points, gradients, out)
  local sdf = sdf_of(tape)
  if type(points) == "table" then
    points = constructors.array(points, { device = tape.device, dtype = tape.dtype })
  elseif check.is(points, "Array") and points.dtype ~= tape.dtype then
    points = points:astype(tape.dtype)
  end
  return sdf:at(points, gradients, out)
end

function Tape.__call(tape, points)
  return at_points(tape, points, false)
end

---Writes the values at the points to `out`.
---@param out gpuport.Array
---@param points gpuport.Array|number[][]
---@return gpuport.Array out
function Tape:into(out, points)
  if not check.is(out, "Array") then
    check.expected(out, "the output", "an array")
  end
  return at_points(self, points, false, out)
end

---The exact gradient at each point, as n x 3. On a crease it is that of one side.
---@param points gpuport.Array|number[][]
---@return gpuport.Array
function Tape:gradient(points)
  return at_points(self, points, true)
end

local function on_grid(tape, box, task)
  local sdf = sdf_of(tape)
  local ends, cells = (task == "sample" and arguments.grid or arguments.nudged_grid)(box, tape)
  local on_blocks = dispatch.find("on_grid", box)
  return on_blocks and on_blocks(tape, box, ends, task) or sdf:on_grid(ends, cells, task)
end

---The values at the centres of a box's cells, indexed [x][y][z].
---@param box gpuport.Box
---@return gpuport.Array
function Tape:sample(box)
  return on_grid(self, box, "sample")
end

---The mask of the cells at whose centres the value is negative.
---@param box gpuport.Box|gpuport.BoxOptions
---@return gpuport.Array
function Tape:inside(box)
  return on_grid(self, box, "inside")
end

---The volume, or in a plane the area, of the cells whose centres are inside. It stores no grid.
---@param box gpuport.Box
---@return number
function Tape:volume(box)
  local count <close> = on_grid(self, box, "count")
  local volume = count[1]
  for axis, cells in ipairs(box.cells) do
    volume = volume * ((box.max[axis] - box.min[axis]) / cells)
  end
  return volume
end

---How the surface cuts a box's cells: their volume and face fractions, its area and its normal.
---@param box gpuport.Box
---@return gpuport.Fractions
function Tape:fractions(box)
  return fractions(self, sdf_of(self), box)
end

---A new SDF in f64, which keeps the parameters' present values.
---@return any
function Tape:_precise()
  if sdf_of(self).freed then
    check.fail "the tape was used after it was freed"
  end
  return builders.compile(self.shape, self._values, self.device, "f64").sdf
end

---Bounds on every value in a box. Both are NaN if a value there may be.
---@param box gpuport.Box It needs no cells.
---@return number low
---@return number high
function Tape:interval(box)
  return sdf_of(self):interval((arguments.box(box, true)))
end

---The surface of the part of the solid that is in the box, as a closed mesh with sharp edges kept.
---@param box gpuport.Box
---@return gpuport.Surface
function Tape:surface(box)
  return surface.wrap(sdf_of(self):surface(arguments.nudged_grid(box, self)))
end

---Draws a solid, shaded, or plots a plane figure, as a PNG file.
---@param path string
---@param options? gpuport.RenderOptions
---@return gpuport.SolidTape self
function Tape:render(path, options)
  if sdf_of(self).freed then
    check.fail "a compiled shape was used after it was freed"
  end
  render(self, path, options)
  return self
end

---Writes the shape as a .vm file, with its parameters as they are now.
---@param path string
---@return gpuport.SolidTape self
function Tape:save(path)
  sdf_of(self)
  vm.save(self.shape, self._values, path)
  return self
end

local function check_name(name, values)
  if values[name] == nil then
    local names = {}
    for known in pairs(values) do
      names[#names + 1] = known
    end
    table.sort(names)
    if #names == 0 then
      check.fail("can't set %s: the shape has no parameters", check.describe(name))
    end
    check.choice(name, "parameter", names)
  end
end

---Changes parameters, by rewriting the numbers that depend on them. If one is wrong, none changes.
---@param changes table<string, number>
---@return gpuport.SolidTape self
function Tape:set(changes)
  local sdf, values = sdf_of(self), copy(self._values)
  for name, value in pairs(check.type(changes, "table", "the parameters")) do
    check_name(name, values)
    values[name] = arguments.number(check.type(value, "number", name), name)
  end
  if self._compiled.built_in and not sdf.freed then
    self._compiled = builders.compile(self.shape, values, self.device, self.dtype)
    self.length = self._compiled.length
    sdf:free()
  else
    local evaluate, numbers = parameters.evaluator(values), {}
    for i, quantity in ipairs(self._compiled.changing) do
      numbers[i] = evaluate(quantity)
    end
    sdf:set(self._compiled.first_changing, numbers)
  end
  self._values = values
  return self
end

---Frees the tape's memory.
function Tape:free()
  sdf_of(self):free()
end

-- A parameter's default may have been changed since a tape was compiled.
local function has_defaults(tape)
  local defaults = {}
  local evaluate = parameters.evaluator({}, defaults)
  for _, quantities in ipairs { tape._compiled.changing, tape._compiled.built_in } do
    for _, quantity in ipairs(quantities) do
      evaluate(quantity)
    end
  end
  for name, value in pairs(defaults) do
    if tape._values[name] ~= value then
      return false
    end
  end
  return true
end

local function tape_of(shape)
  local tape = solid.check(shape)._tape
  if not (tape and tape.device == devices.device() and has_defaults(tape)) then
    shape._tape = shape:compile()
  end
  return shape._tape
end

---The field at a point. Inside the formula of `geometry.shape`, this builds one shape on another.
---@param x any
---@param y any
---@param z? any The default is 0.
---@return any
function Solid:at(x, y, z)
  local traced = formula.call(solid.check(self), x, y, z or 0)
  if traced then
    return traced
  elseif type(x) ~= "number" or type(y) ~= "number" or type(z or 0) ~= "number" then
    check.fail(
      "shape:at takes numbers, or works inside geometry.shape; for many points, write "
        .. "shape:compile()(points)"
    )
  end
  local values <close> = tape_of(self) { { x + 0.0, y, z or 0 } }
  return values[1]
end

---As `tape:sample`. The shape is compiled when it is first needed, in f64 for the current device.
---@param box gpuport.Box
---@return gpuport.Array
function Solid:sample(box)
  return tape_of(self):sample(box)
end

---As `tape:surface`.
---@param box gpuport.Box
---@return gpuport.Surface
function Solid:surface(box)
  return tape_of(self):surface(box)
end

---As `tape:fractions`.
---@param box gpuport.Box
---@return gpuport.Fractions
function Solid:fractions(box)
  return tape_of(self):fractions(box)
end

---As `tape:render`.
---@param path string
---@param options? gpuport.RenderOptions
---@return gpuport.Solid self
function Solid:render(path, options)
  tape_of(self):render(path, options)
  return self
end

return Tape
