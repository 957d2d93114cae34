-- Checks a transform's arguments, and runs it one axis at a time.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"
local dispatch = require "gpuport.dispatch"
local recipes = require "gpuport.transform.recipes"

local kind_of = core.kind_of_array

local complex_of = { f32 = "c64", c64 = "c64" }
local real_of = { f32 = "f32", c64 = "f32" }
local is_complex = { c64 = true, c128 = true }

local function wave(kind, input_shift, output_shift, excess)
  return { kind = kind, input_shift = input_shift, output_shift = output_shift, excess = excess }
end

local waves_by_type = {
  cos = { wave("cos", 0, 0, -2), wave("cos", 1, 0, 0), wave("cos", 0, 1, 0), wave("cos", 1, 1, 0) },
  sin = { wave("sin", 2, 2, 2), wave("sin", 1, 2, 0), wave("sin", 2, 1, 0), wave("sin", 1, 1, 0) },
}

local function listed_axes(option, count)
  local axes, is_listed = {}, {}
  for k, given in ipairs(type(option) == "table" and option or { option }) do
    local axis = check.integer(given, "an axis", -count, count)
    axes[k] = axis < 0 and axis + count + 1 or axis
    if axis == 0 then
      check.fail "axes count from 1, or from -1 at the back, got 0"
    elseif is_listed[axes[k]] then
      check.fail("axis %d is listed twice", axes[k])
    end
    is_listed[axes[k]] = true
  end
  return axes
end

local all_axes = {} -- By their count.
for count = 0, 8 do
  all_axes[count] = table.move({ 1, 2, 3, 4, 5, 6, 7, 8 }, 1, count, 1, {})
end

local function read_axes(name, shape, option)
  local axes = option == nil and all_axes[#shape] or listed_axes(option, #shape)
  if #axes == 0 then
    check.fail("%s needs at least one axis to work along", name)
  end
  for k = 1, #axes do
    if shape[axes[k]] == 0 then
      check.fail("%s needs elements along axis %d, but the shape is %s", name, axes[k], shape)
    end
  end
  return axes
end

local function refuse_complex(x, name, advice)
  if is_complex[x.dtype] then
    check.fail("%s needs real numbers, got %s; %s", name, x.dtype, advice)
  end
end

local function result_for(x, shape, dtype, out)
  if out == nil then
    local handler = type(x) == "table" and dispatch.find("empty_of_shape", x)
    return handler and handler(x, shape, dtype) or core.empty(x.device, dtype, shape)
  end
  local is_alike = getmetatable(out) == getmetatable(x) and out.device == x.device
  if not (is_alike and out.dtype == dtype and out.shape == shape) then
    local format = "an array like the result, of %s with the shape %s on %s"
    check.expected(out, "out", format:format(dtype, shape, x.device.label))
  end
  return out
end

local function size_along(shape, axes)
  local size = 1
  for k = 1, #axes do
    size = size * shape[axes[k]]
  end
  return size
end

---What a transform does with one kind of array. Its list has a recipe, an axis and a scale for each
---pass.
---@class (private) gpuport._TransformPlan
---@field input string The dtype that the first pass takes.
---@field dtype string The result's.
---@field shape integer[] The result's.
---@field middle? integer[] The shape between the passes, if it isn't the result's.
---@field converts? boolean
---@field out_kind? string
---@field axis? integer
---@field option? integer The size or the type.

local function add_pass(plan, recipe, axis, scale)
  table.move({ recipe, axis, scale }, 1, 3, #plan + 1, plan)
end

-- The complex transform along the first `count` of the axes, which leaves the scaling to others.
local function add_complex_passes(plan, device, kind, shape, axes, count, scale)
  for k = count, 1, -1 do
    local recipe = recipes.fourier(device, plan.dtype, kind, shape[axes[k]])
    add_pass(plan, recipe, axes[k], k == 1 and scale or 1)
  end
end

local function plan_complex(name, x, shape, axes)
  local dtype = complex_of[x.dtype] or "c128"
  local plan = { input = dtype, dtype = dtype, shape = shape }
  local scale = name == "ifft" and 1 / size_along(shape, axes) or 1
  add_complex_passes(plan, x.device, name, shape, axes, #axes, scale)
  return plan
end

local function plan_from_real(name, x, shape, axes)
  refuse_complex(x, name, "write gp.fft(x)")
  local real, last = real_of[x.dtype] or "f64", axes[#axes]
  local plan = { input = real, dtype = complex_of[real] or "c128", shape = shape }
  add_pass(plan, recipes.fourier(x.device, real, name, shape[last]), last, 1)
  add_complex_passes(plan, x.device, "fft", shape, axes, #axes - 1, 1)
  shape[last] = shape[last] // 2 + 1
  return plan
end

local function plan_to_real(name, x, shape, axes, size)
  local real, last = real_of[x.dtype] or "f64", axes[#axes]
  if size == nil and shape[last] == 1 then
    check.fail "irfft can't tell the size from one element; write {size = 1}"
  end
  shape[last] = check.integer(size or (2 * shape[last] - 2), "size", 1)
  local plan = { input = complex_of[real] or "c128", dtype = real, shape = shape }
  plan.middle = #axes > 1 and x.shape or nil
  add_complex_passes(plan, x.device, "ifft", shape, axes, #axes - 1, 1)
  local recipe = recipes.fourier(x.device, real, name, shape[last])
  add_pass(plan, recipe, last, 1 / size_along(shape, axes))
  return plan
end

local function plan_wave(name, x, shape, axes, number)
  refuse_complex(x, name, "transform x:real() and x:imag()")
  local is_inverse, kind = name:sub(1, 1) == "i", name:find "dct" and "cos" or "sin"
  local chosen = waves_by_type[kind][check.integer(number or 2, "type", 1, 4)]
  local dtype = real_of[x.dtype] or "f64"
  local plan = { input = dtype, dtype = dtype, shape = shape }
  for _, axis in ipairs(axes) do
    if 2 * shape[axis] + chosen.excess == 0 then
      check.fail("%s of type 1 needs at least 2 elements along axis %d, got 1", name, axis)
    end
    local recipe, period = recipes.wave(x.device, dtype, chosen, shape[axis], is_inverse)
    add_pass(plan, recipe, axis, is_inverse and 1 / period or 1)
  end
  return plan
end

local waves = { plan = plan_wave, options = { "out", "axis", "type" } }
local complex = { plan = plan_complex, options = { "out", "axis" } }
local families = {
  fft = complex,
  ifft = complex,
  rfft = { plan = plan_from_real, options = { "out", "axis" } },
  irfft = { plan = plan_to_real, options = { "out", "size", "axis" } },
  dct = waves,
  idct = waves,
  dst = waves,
  idst = waves,
}

-- Planning takes as long as a small transform. This has the last plan by name and kind of array.
local plans, plan_count = {}, 0
local KEPT_PLANS = 64

local function forget()
  plans, plan_count = {}, 0
end

devices.on_finalize(forget)

local function new_plan(name, x, kind, axis, option)
  local shape = x.shape
  local plan = families[name].plan(name, x, shape, read_axes(name, shape, axis), option)
  plan.converts, plan.axis, plan.option = x.dtype ~= plan.input, axis, option
  if kind and type(axis) ~= "table" then
    if plan_count == KEPT_PLANS then
      forget()
    end
    plans[name], plan_count = plans[name] or {}, plan_count + 1
    plans[name][kind] = plan
  end
  return plan
end

---@param plan gpuport._TransformPlan|any
---@param x any
---@param out any
---@return gpuport.Array
local function run(plan, x, out)
  if not (plan.out_kind and kind_of(out) == plan.out_kind) then
    out = result_for(x, plan.shape, plan.dtype, out)
    plan.out_kind = kind_of(out)
  end
  local converted <close> = plan.converts and x:astype(plan.input) or nil
  local spare <close> = plan.middle and not converted and result_for(x, plan.middle, plan.input)
    or nil
  local from, middle, last = converted or x, plan.middle and (converted or spare) or out, #plan - 2
  for k = 1, last, 3 do
    local to = k == last and out or middle
    core.transform(to, from, plan[k], plan[k + 1], plan[k + 2])
    from = to
  end
  return out
end

---@param name "fft"|"ifft"|"rfft"|"irfft"|"dct"|"idct"|"dst"|"idst"
---@param x any
---@param given any The options.
---@return gpuport.Array
return function(name, x, given)
  local kind = kind_of(x)
  if not kind and not check.is_any_array(x) then
    check.expected(x, "the input of " .. name, "an array")
  elseif type(given) == "number" then
    check.fail("an axis goes in a table of options: write {axis = %s}", given)
  end
  local options = check.options(given, families[name].options)
  local axis, option = options.axis, options.size or options.type
  local plan = kind and plans[name] and plans[name][kind]
  if not (plan and plan.axis == axis and plan.option == option) then
    plan = new_plan(name, x, kind, axis, option)
  end
  return run(plan, x, options.out)
end
