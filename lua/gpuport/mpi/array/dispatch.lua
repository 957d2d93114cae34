-- Lets formulas, stencils and the constructors of like arrays take distributed arrays.

local boundary = require "gpuport.stencil.boundary"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local core = require "gpuport.core"
local extend = require "gpuport.mpi.extend"
local gp = require "gpuport"
local reductions = require "gpuport.mpi.array.reductions"
local step = require "gpuport.mpi.stencil.step"

local find_layout = class.find_layout

-- Also in the list of outputs that `into` takes.
local function has_distributed(_, out, ...)
  return find_layout(out, ...) or type(out) == "table" and class.is(rawget(out, 1))
end

for _, name in ipairs { "empty_like", "zeros_like", "ones_like" } do
  extend(gp, name, class.is, function(model, options)
    return class.wrap(model._layout, gp[name](model.part, options))
  end)
end

extend(core, "from_table", find_layout, function()
  check.fail "a distributed array can't be used here; :collect() and .part give ordinary ones"
end)

local Formula = core.classes.Formula

extend(Formula.meta, "__call", find_layout, function(formula, ...)
  local layout = find_layout(...)
  return class.wrap_all(layout, formula(class.localize_all(layout, ...)))
end)

extend(Formula.methods, "into", has_distributed, function(formula, out, ...)
  local outputs, parts = (class.is(out) or type(out) ~= "table") and { out } or out, {}
  local layout = class.check(outputs[1], "the output")._layout
  for k, output in ipairs(outputs) do
    if class.check(output, "each output")._layout ~= layout then
      check.fail "the outputs of a formula must be distributed alike"
    end
    parts[k] = output.part
  end
  formula:into(parts, class.localize_all(layout, ...))
  return out
end)

extend(core, "reduce", find_layout, reductions.reduce)

local stencil_meta = getmetatable(gp.stencil(function(u)
  return u
end))
local Stencil = stencil_meta.__index

extend(stencil_meta, "__call", find_layout, step.call)
extend(Stencil, "into", has_distributed, step.into)
extend(Stencil, "iterate", find_layout, require "gpuport.mpi.stencil.iterate")

-- gp.cg asks a stencil for its fixed cells. Without a diagonal, it uses no preconditioner.
extend(Stencil, "_fixed_dofs", find_layout, function(stencil, b)
  local mask
  for axis, extent in ipairs(b.shape) do
    for side = 1, 2 do
      local width =
        math.min(boundary.band(stencil._boundary, stencil._body.reach, axis, side), extent)
      if width > 0 then
        local ranges = { {}, {}, {} }
        ranges[axis] = side == 1 and { 1, width } or { -width, -1 }
        mask = mask or gp.zeros_like(b, { dtype = "u8" })
        mask:slice(table.unpack(ranges, 1, #b.shape)):fill(1)
      end
    end
  end
  return mask
end)
