-- Lets formulas, stencils and the constructors of like arrays take distributed arrays.

local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local core = require "gpuport.core"
local extend = require "gpuport.mpi.extend"
local gp = require "gpuport"
local reductions = require "gpuport.mpi.array.reductions"
local step = require "gpuport.mpi.stencil.step"
local unsupported = require "gpuport.mpi.unsupported"

-- These add methods to distributed arrays.
require "gpuport.mpi.array.files"
require "gpuport.mpi.array.slices"

local advice = ":collect() and .part give ordinary ones"
unsupported(class.methods, core.classes.Array.methods, "a distributed array", advice)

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
  check.fail("a distributed array can't be used here; %s", advice)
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
