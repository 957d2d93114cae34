-- Sorts the arguments of a call into fields and scalars, and finds the plan that suits them.

local boundary = require "gpuport.stencil.boundary"
local check = require "gpuport.check"
local constructors = require "gpuport.array.constructors"
local core = require "gpuport.core"

local MAX_ARRAYS = 32

---What a stencil computes, before it is known which of its arguments are arrays.
---@class gpuport.stencil._Body
---@field axes? integer Nil if it reads no neighbours, and so suits any number.
---@field reach integer[][] How far it reads towards each end of each axis.
---@field arguments integer
---@field results integer
---@field read_around? table<integer, "star"|"box"> How arguments are read beyond the cell itself.
---@field taken_as_true? table<integer, true> The arguments that a Lua `if`, `and` or `or` tested.
---@field index_axes integer[] The axes whose indices it uses. They are arguments after the others.
---@field compile fun(slots: table<integer, integer>, axes: integer): gpuport.stencil._Program

---A body compiled for one dtype and one choice of which arguments are arrays.
---@class gpuport.stencil._Variant
---@field plan any The compiled stencil of src/bindings/stencil.c.
---@field program gpuport.stencil._Program
---@field scalars? table<integer, number> The arguments for which the plan has its weights.
---@field index_fields gpuport.Array[]

---@class gpuport.stencil._Call
---@field variant gpuport.stencil._Variant
---@field arguments any[]
---@field fields gpuport.Array[]
---@field dtype string
---@field grid gpuport.Array The field that the others broadcast to.
local Call = {}
Call.__index = Call

local function check_count(body, count)
  if count ~= body.arguments then
    local plural = body.arguments == 1 and "" or "s"
    check.fail("the stencil takes %d argument%s, got %d", body.arguments, plural, count)
  end
end

local function check_not_tested_mask(body, position, array)
  if body.taken_as_true and body.taken_as_true[position] and array.dtype == "u8" then
    check.fail(
      "argument %d is a u8 mask, and Lua can't trace the stencil's if, and, or or not on it; "
        .. "use gp.where, &, | and ~",
      position
    )
  end
end

-- By NumPy's promotion, except that the result is always a float.
local function common_dtype(fields)
  local has_f32 = false
  for _, field in ipairs(fields) do
    local dtype = field.dtype
    if dtype ~= "f32" and dtype ~= "u8" then
      return "f64"
    end
    has_f32 = has_f32 or dtype == "f32"
  end
  return has_f32 and "f32" or "f64"
end

local function count_axes(body, fields)
  local axes = 0
  for _, field in ipairs(body.axes and {} or fields) do
    axes = math.max(axes, #field.shape)
  end
  return body.axes or axes
end

local function check_fixed_cells(body, slots)
  for result = 1, body.results do
    if slots[result] ~= result or result > body.arguments then
      check.fail(
        'at a "fixed" boundary result %d copies argument %d, which %s; choose another boundary',
        result,
        result,
        result > body.arguments and "doesn't exist" or "isn't an array"
      )
    end
  end
end

local function compile(stencil, arguments, dtype, axes, device)
  local body = stencil._body
  local slots, count = {}, 0
  for position = 1, body.arguments + #body.index_axes do
    if position > body.arguments or type(arguments[position]) == "userdata" then
      count = count + 1
      slots[position] = count
    end
  end
  if count > MAX_ARRAYS then
    check.fail("a stencil takes at most %d arrays, got %d", MAX_ARRAYS, count)
  end
  check.integer(axes, "the number of axes of a stencil's arrays", 1, 3)
  for _, axis in ipairs(body.index_axes) do
    check.integer(axis, "the axis of gp.index", 1, axes)
  end
  local edges, has_fixed_cells = boundary.edges(stencil._boundary, body.reach, axes)
  if has_fixed_cells then
    check_fixed_cells(body, slots)
  end
  local program = body.compile(slots, axes)
  local plan = core.stencil_plan(
    dtype,
    axes,
    count,
    edges,
    program.ops,
    program.copies,
    program.graph,
    program.kinds,
    device
  )
  return { plan = plan, program = program, index_fields = {} }
end

-- The field that the others broadcast to, if there is one.
local function largest(fields)
  local grid, most = fields[1], 0
  for _, field in ipairs(#fields > 1 and fields or {}) do
    local shape = field.shape
    local rank = 4 * #shape
    for _, extent in ipairs(shape) do
      rank = rank + (extent ~= 1 and 1 or 0)
    end
    if rank > most then
      grid, most = field, rank
    end
  end
  return grid
end

-- An index is just a field that broadcasts.
local function index_field(call, number, axis)
  local shape = call.grid.shape
  local extent, device = shape[axis] or 1, call.grid.device
  local field = call.variant.index_fields[number]
  if not field or field.size ~= extent or field.device ~= device then
    for other = 1, #shape do
      shape[other] = other == axis and extent or 1
    end
    field = constructors.arange(1, extent, { device = device, dtype = call.dtype }):reshape(shape)
    call.variant.index_fields[number] = field
  end
  return field
end

---@param stencil gpuport.Stencil
---@param ... gpuport.Array|number
---@return gpuport.stencil._Call
function Call.new(stencil, ...)
  if not stencil._body then
    check.fail "the stencil has been freed"
  end
  local body = stencil._body --[[@as gpuport.stencil._Body]]
  check_count(body, select("#", ...))
  local arguments, fields, kinds = { ... }, {}, ""
  for position = 1, body.arguments do
    local argument = arguments[position]
    if check.is(argument, "Array") then
      check_not_tested_mask(body, position, argument)
      fields[#fields + 1] = argument
      kinds = kinds .. "a"
    elseif type(argument) == "number" then
      kinds = kinds .. "n"
    else
      check.expected(argument, "argument " .. position .. " of the stencil", "an array or a number")
    end
  end
  if #fields == 0 then
    check.fail "a stencil needs an array among its arguments"
  end

  local dtype, axes = common_dtype(fields), count_axes(body, fields)
  local device = fields[1].device -- The lua device has plans of its own.
  local key = kinds .. dtype .. axes .. device.backend
  local variant = stencil._variants[key] or compile(stencil, arguments, dtype, axes, device)
  stencil._variants[key] = variant
  local call = { variant = variant, arguments = arguments, fields = fields, dtype = dtype }
  for i, field in ipairs(fields) do
    if field.dtype ~= dtype then
      fields[i] = constructors.array(field, { dtype = dtype, device = field.device })
    end
  end
  call.grid = largest(fields)
  for number, axis in ipairs(body.index_axes) do
    local indices = stencil._indices and stencil._indices(axis, dtype)
    fields[#fields + 1] = indices or index_field(call, number, axis)
  end
  return setmetatable(call, Call)
end

local function has_scalars(variant, arguments)
  for position, value in pairs(variant.scalars) do
    if arguments[position] ~= value or 1 / arguments[position] ~= 1 / value then -- -0 isn't 0.
      return false
    end
  end
  return true
end

---The plan, with the weights for this call's scalars. Ask again after running the user's code.
---@return any
function Call:plan()
  local variant, arguments = self.variant, self.arguments
  if not variant.scalars or not has_scalars(variant, arguments) then
    variant.scalars = nil
    variant.plan:set_weights(variant.program:weights_for(arguments))
    local scalars = {}
    for position, argument in ipairs(arguments) do
      scalars[position] = type(argument) == "number" and argument or nil
    end
    variant.scalars = scalars
  end
  return variant.plan
end

return Call
