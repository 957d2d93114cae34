-- Sorts the arguments of a call into fields and scalars, and finds the plan that suits them.

local bodies = require "gpuport.stencil.body"
local boundary = require "gpuport.stencil.boundary"
local check = require "gpuport.check"
local compile = require "gpuport.stencil.compile"
local constructors = require "gpuport.array.constructors"
local core = require "gpuport.core"
local scalar = require "gpuport.scalar"

local MAX_ARRAYS = core.stencil_limits.arrays
local IS_MASK = { bool = true, u8 = true }
local GUESSED_OPS_PER_SECOND = 1e10
local SHORT_RUN_SECONDS = 0.01 -- Too short for Ctrl-C to have to stop it part-way.
local NORMAL_RANGES = { f32 = { 0x1p-126, 0x1p127 }, f64 = { 0x1p-1022, 0x1p1023 } }

---@class gpuport.stencil._Plan
---@field native any The compiled stencil of src/bindings/formula/stencil.c.
---@field values number[] The weights of all its stages, for the last call.
---@field varying table<integer, gpuport._Scalar> Those that depend on a call's numbers, by place.
---@field evaluate fun(arguments: any[], values: number[]) Sets those.
---@field is_merged boolean[] Whether the normal form has made each.
---@field is_in_range boolean Whether the constant ones suit the dtype.
---@field cost integer Roughly the work for each cell, in ops.

---A body compiled for one dtype and one choice of which arguments are arrays.
---@class gpuport.stencil._Variant
---@field usual gpuport.stencil._Plan
---@field as_written? gpuport.stencil._Plan For calls whose merged weights leave the dtype's range.
---@field make fun(as_written?: boolean): gpuport.stencil._Plan
---@field chosen gpuport.stencil._Plan One of those two.
---@field scalars? table<integer, number> The arguments for which that has its weights.
---@field numbers integer[] The places of the arguments that aren't arrays.
---@field index_fields gpuport.Array[]
---@field shortcut? function For calls like the last one. See stencil_shortcut.c.
---@field iterate? function The same for short runs, while there is a shortcut.

---@class gpuport.stencil._Call
---@field body gpuport.stencil._Body
---@field variant gpuport.stencil._Variant
---@field arguments any[]
---@field fields gpuport.Array[]
---@field originals table<integer, gpuport.Array> For the fields that are converted copies.
---@field scalars? table The variant's, when they were last found to be this call's.
---@field dtype string
---@field grid gpuport.Array The field that the others broadcast to.
local Call = {}
Call.__index = Call

---@param expected integer
---@param count integer Of the arguments.
function Call.check_count(expected, count)
  if count ~= expected then
    check.fail(
      "the stencil takes %d argument%s, got %d",
      expected,
      expected == 1 and "" or "s",
      count
    )
  end
end

---@param arrays any[]
function Call.check_has_array(arrays)
  if #arrays == 0 then
    check.fail "a stencil needs an array among its arguments"
  end
end

local function check_not_tested_mask(body, position, array)
  if body.taken_as_true and body.taken_as_true[position] and IS_MASK[array.dtype] then
    check.fail(
      "argument %d is a mask, and Lua can't trace the stencil's if, and, or or not on it; "
        .. "use gp.where, &, | and ~",
      position
    )
  end
end

---By NumPy's promotion, except that the result is always a float.
---@param fields gpuport.Array[]
---@return string
function Call.common_dtype(fields)
  local dtype = fields[1].dtype
  for i = 2, #fields do
    dtype = core.common_dtype(dtype, fields[i].dtype)
  end
  return dtype == "f32" and dtype or "f64"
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

-- A wall's temperature is no value for a conductivity.
local function check_coefficients(stencil, slots)
  local body, count, has_coefficient = stencil._body, 0, false
  local given = body.arguments - #(body.noises or {})
  for argument in pairs(body.read_around) do
    if slots[argument] and argument <= given then
      count, has_coefficient = count + 1, has_coefficient or argument > body.results
    end
  end
  local mode = body.has_one_boundary
    and count > 1
    and has_coefficient
    and boundary.field_value(stencil._boundary)
  if mode then
    check.fail(
      "the boundary %s would apply to all %d arrays that are read at offsets, coefficients "
        .. 'included; give one for each argument, as in {boundaries = {%s, "nearest"}}',
      mode,
      count,
      mode
    )
  end
end

-- A merged weight can overflow where the formula doesn't, as in (u / 1e-20) * (v / 1e-20) in f32.
local function is_in_range(plan, place, dtype)
  local size, range = plan.values[place], NORMAL_RANGES[dtype]
  size = size < 0 and -size or size
  return not (plan.is_merged[place] and (size > range[2] or (size < range[1] and size > 0)))
end

local function new_plan(compiled, native, dtype)
  local plan =
    { native = native, values = {}, varying = {}, is_merged = {}, is_in_range = true, cost = 0 }
  for _, program in ipairs(compiled.stages) do
    plan.cost = plan.cost + program:cost()
    for _, weight in ipairs(program.weights) do
      local place, is_constant = #plan.values + 1, type(weight) == "number"
      plan.values[place], plan.varying[place] =
        is_constant and weight or 0, not is_constant and weight or nil
      plan.is_merged[place] = not program.graph
      plan.is_in_range = plan.is_in_range and is_in_range(plan, place, dtype)
    end
  end
  plan.evaluate = scalar.compile(plan.varying)
  return plan
end

local function new_variant(stencil, arguments, dtype, axes, device)
  local body = stencil._body
  local slots, masks, numbers, count = {}, {}, {}, 0
  for position = 1, body.arguments + #body.index_axes do
    if position > body.arguments or type(arguments[position]) == "userdata" then
      count = count + 1
      slots[position] = count
      masks[position] = position <= body.arguments and arguments[position].dtype == "bool" or nil
    else
      table.insert(numbers, position)
    end
  end
  if count > MAX_ARRAYS then
    check.fail("a stencil takes at most %d arrays, got %d", MAX_ARRAYS, count)
  end
  check.integer(axes, "the number of axes of a stencil's arrays", 1, 3)
  for _, axis in ipairs(body.index_axes) do
    check.integer(math.abs(axis), "the axis of gp.index", 1, axes)
  end
  check_coefficients(stencil, slots)
  local reach = bodies.reach_of_arrays(body, slots)
  local edges, has_fixed_cells = boundary.edges(stencil._boundary, reach, axes)
  if has_fixed_cells then
    check_fixed_cells(body, slots)
  end
  local target = { slots = slots, fields = count, axes = axes, ends = stencil._boundary }
  target.reach, target.masks, target.is_cpu = reach, masks, check.is_native_host(device)
  target.is_gpu = not target.is_cpu and device.backend ~= "lua"
  local function make(as_written)
    local made = compile(body, target, as_written)
    local native =
      core.stencil_plan(dtype, edges, made.field_ends, made.copies, made.stages, device)
    return new_plan(made, native, dtype)
  end
  local usual = make()
  return { usual = usual, chosen = usual, make = make, numbers = numbers, index_fields = {} }
end

---The field that the others broadcast to, if there is one.
---@param fields gpuport.Array[]
---@return gpuport.Array
function Call.largest(fields)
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
local function index_field(call, number, signed_axis)
  local shape, axis = call.grid.shape, math.abs(signed_axis)
  local extent, device = shape[axis] or 1, call.grid.device
  local field = call.variant.index_fields[number]
  if not field or field.size ~= extent or field.device ~= device then
    for other = 1, #shape do
      shape[other] = other == axis and extent or 1
    end
    field = constructors.arange(1, extent, { device = device, dtype = call.dtype }):reshape(shape)
    field = signed_axis > 0 and field or extent + 1 - field
    call.variant.index_fields[number] = field
  end
  return field
end

---@param stencil gpuport.Stencil
function Call.refuse_compound(stencil)
  if stencil._noisy then
    check.fail "a stencil that uses gp.noise only takes steps from Lua; pass an array instead"
  elseif stencil._one_sided then
    check.fail(
      "a derivative with one-sided edges only takes single steps from Lua; "
        .. 'give it a boundary, as in {boundary = "fixed"}'
    )
  end
end

---@param stencil gpuport.Stencil
---@param ... gpuport.Array|number
---@return gpuport.stencil._Call
function Call.new(stencil, ...)
  Call.refuse_compound(stencil)
  if not stencil._body then
    check.fail "the stencil has been freed"
  end
  local body = stencil._body --[[@as gpuport.stencil._Body]]
  Call.check_count(body.arguments, select("#", ...))
  local arguments, fields, kinds = { ... }, {}, ""
  for position = 1, body.arguments do
    local argument = arguments[position]
    if check.is(argument, "Array") then
      check_not_tested_mask(body, position, argument)
      fields[#fields + 1] = argument
      kinds = kinds .. (argument.dtype == "bool" and "m" or "a")
    elseif type(argument) == "number" then
      kinds = kinds .. "n"
    else
      check.expected(argument, "argument " .. position .. " of the stencil", "an array or a number")
    end
  end
  Call.check_has_array(fields)

  local dtype, axes = Call.common_dtype(fields), count_axes(body, fields)
  local device = fields[1].device -- The lua device has plans of its own.
  local key = kinds .. dtype .. axes .. device.backend
  local variant = stencil._variants[key] or new_variant(stencil, arguments, dtype, axes, device)
  stencil._variants[key] = variant
  local call = { body = body, variant = variant, arguments = arguments, fields = fields }
  call.dtype, call.originals = dtype, {}
  for i, field in ipairs(fields) do
    if field.dtype ~= dtype then
      call.originals[i] = field
      fields[i] = constructors.array(field, { dtype = dtype, device = field.device })
    end
  end
  call.grid = Call.largest(fields)
  if body.boundaries and not stencil._is_part then
    boundary.check_room(body, call.grid.shape)
  end
  for number, axis in ipairs(body.index_axes) do
    local indices = stencil._indices and stencil._indices(axis, dtype)
    fields[#fields + 1] = indices or index_field(call, number, axis)
  end
  return setmetatable(call, Call)
end

---Converts the arrays of other dtypes again, since the user's code may have changed them.
function Call:convert_again()
  for i, original in pairs(self.originals) do
    self.fields[i]:assign(original)
  end
end

local function has_scalars(variant, arguments)
  for position, value in next, variant.scalars do
    if arguments[position] ~= value or 1 / arguments[position] ~= 1 / value then -- -0 isn't 0.
      return false
    end
  end
  return true
end

-- Gives whether the weights suit the dtype.
local function evaluate_weights(plan, arguments, dtype)
  plan.evaluate(arguments, plan.values)
  local suits = plan.is_in_range
  for place in next, plan.varying do
    suits = suits and is_in_range(plan, place, dtype)
  end
  return suits
end

local function set_weights(variant, arguments, dtype)
  local plan = variant.usual
  if not evaluate_weights(plan, arguments, dtype) then
    variant.as_written = variant.as_written or variant.make(true)
    plan = variant.as_written --[[@as gpuport.stencil._Plan]]
    evaluate_weights(plan, arguments, dtype)
  end
  plan.native:set_weights(plan.values)
  variant.chosen = plan
end

local function reweigh(variant, arguments, dtype)
  variant.scalars = nil
  set_weights(variant, arguments, dtype)
  local scalars = {}
  for _, position in ipairs(variant.numbers) do
    scalars[position] = arguments[position]
  end
  variant.scalars = scalars
  return variant.chosen.native
end

---The plan, with the weights for this call's scalars. Ask again after running the user's code.
---@return any
function Call:plan()
  local variant, arguments, captures = self.variant, self.arguments, self.body.captures
  if captures then
    core.check_captured(captures)
  end
  if not variant.scalars or variant.scalars ~= self.scalars then
    if not variant.scalars or not has_scalars(variant, arguments) then
      variant.shortcut = nil
      reweigh(variant, arguments, self.dtype)
    end
    self.scalars = variant.scalars
  end
  return variant.chosen.native
end

---@return number
function Call:guess_steps_per_second()
  local slowdown = self.grid.device.backend == "debug" and 100 or 1
  local ops = (self.grid.size + 1e4) * math.max(self.variant.usual.cost, 1)
  return GUESSED_OPS_PER_SECOND / slowdown / ops
end

---Lets later calls like this one skip all this. Ask for the plan first.
---@param stencil gpuport.Stencil
function Call:leave_shortcut(stencil)
  local variant, dtype = self.variant, self.dtype
  if not next(self.originals) and not stencil._indices and self.grid.device.backend ~= "lua" then
    local function reweigh_for(...)
      return reweigh(variant, { ... }, dtype)
    end
    local indices = { table.unpack(variant.index_fields) }
    variant.shortcut, variant.iterate = core.stencil_shortcut(
      variant.chosen.native,
      self.body.captures or {},
      reweigh_for,
      indices,
      math.floor(self:guess_steps_per_second() * SHORT_RUN_SECONDS),
      self.grid,
      table.unpack(self.arguments)
    )
    stencil._recent = variant
  end
end

return Call
