-- Reductions of a formula that has complex results, made of those of real arrays.

local apply = require "gpuport.formula.apply"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local selectors = require "gpuport.array.selectors"
local storage = require "gpuport.array.storage"

local function copy()
  return built_in.operation("copy", 1)
end

local function by_parts(z, name, axes, keeps_axes)
  if axes == nil and not keeps_axes and z.dtype == "c128" and z.contiguous then -- In one pass.
    local parts <close> = core.pairs(z)
    local totals <close> = core.reduce(copy(), name, 1, false, parts)
    return core.complex(totals[1], totals[2])
  end
  local re <close> = z:real()
  local im <close> = z:imag()
  local of_re = core.reduce(copy(), name, axes, keeps_axes, re)
  return apply("complex", 2, of_re, core.reduce(copy(), name, axes, keeps_axes, im))
end

-- Multiplies the back half of an axis onto the front half, until one element is left.
local function fold(factors, axis)
  local count = factors.shape[axis]
  while count > 1 do
    local half = count // 2
    local front <close> = storage.along(factors, axis, { 1, half })
    local back <close> = storage.along(factors, axis, { count - half + 1, count })
    built_in.operation("mul", 2):into(front, front, back)
    count = count - half
  end
  return storage.along(factors, axis, { 1, 1 })
end

local function product(z, axes, keeps_axes)
  local goes, shape, factors = selectors.axes(z.shape, axes), {}, z:astype "c128"
  for axis, extent in ipairs(z.shape) do
    shape[#shape + 1] = not goes[axis] and extent or keeps_axes and 1 or nil
    if goes[axis] and z.size > 0 then
      local whole <close> = factors
      factors = fold(whole, axis)
    end
  end
  local folded <close> = factors
  if axes == nil and not keeps_axes then
    return z.size > 0 and folded:reshape({}):get() or core.complex(1, 0)
  elseif z.size == 0 then
    return core.empty(z.device, z.dtype, shape):fill(1)
  end
  local narrowed <close> = folded:astype(z.dtype)
  return narrowed:reshape(shape)
end

local function reduce(array, name, axes, keeps_axes)
  if not array.dtype:find "^c" then
    return core.reduce(copy(), name, axes, keeps_axes, array)
  elseif name == "sum" or name == "mean" then
    return by_parts(array, name, axes, keeps_axes)
  elseif name ~= "prod" then
    check.fail("complex numbers have no order, and so no %s; take that of gp.abs(z)", name)
  end
  return product(array, axes, keeps_axes)
end

return function(formula, name, axes, keeps_axes, ...)
  if formula == copy() then
    return reduce(..., name, axes, keeps_axes)
  end
  local results = { formula(...) }
  for k = 1, #results do
    local array <close> = results[k]
    results[k] = reduce(array, name, axes, keeps_axes)
  end
  return table.unpack(results)
end
