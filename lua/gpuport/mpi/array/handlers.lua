-- What the rest of gpuport does with distributed arrays. See gpuport.dispatch.

local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local native = require "gpuport.mpi.load"
local reductions = require "gpuport.mpi.array.reductions"
local step = require "gpuport.mpi.stencil.step"
local unsupported = require "gpuport.mpi.unsupported"
local vectors = require "gpuport.mpi.vectors"

-- These add methods and handlers to distributed arrays.
require "gpuport.mpi.array.columns"
require "gpuport.mpi.array.files"
require "gpuport.mpi.array.rearranging"
require "gpuport.mpi.array.slices"
require "gpuport.mpi.array.transforms"

local advice = ":collect() and .part give ordinary ones"
unsupported(class.methods, core.classes.Array.methods, "a distributed array", advice)

local handlers = class.handlers

handlers.reduce = reductions.reduce
handlers.stencil_call, handlers.stencil_into = step.call, step.into
handlers.stencil_iterate = require "gpuport.mpi.stencil.iterate"
handlers.cg_iteration = require("gpuport.mpi.iteration").new
handlers.vector_products, handlers.combine_vectors = vectors.products, vectors.combine

function handlers.empty_like(model, options)
  return class.wrap(model._layout, gp.empty_like(model.part, options))
end

function handlers.set_all(array, value)
  return array:fill(value)
end

function handlers.from_table()
  check.fail("a distributed array can't be used here; %s", advice)
end

function handlers.call(formula, ...)
  local layout = class.find_layout(...)
  return class.wrap_all(
    layout,
    class.run(layout, formula, formula, class.localize_all(layout, ...))
  )
end

function handlers.into(formula, out, ...)
  local outputs, parts = (class.is(out) or type(out) ~= "table") and { out } or out, {}
  local layout = class.check(outputs[1], "the output")._layout
  for k, output in ipairs(outputs) do
    local is_alike = class.check(output, "each output")._layout == layout
    if not (is_alike or layout.has_field and layout:has_field(output)) then
      check.fail "the outputs of a formula must be distributed alike"
    end
    parts[k] = output.part
  end
  class.run(layout, formula, formula.into, formula, parts, class.localize_all(layout, ...))
  return out
end

function handlers.relax(...)
  core.relax(class.localize_all(class.find_layout(...), ...))
end

-- Where the entries of a field's part are in the flat field of one process.
local function serial_places(array)
  local layout, part = array._layout, array.part
  local width = part.size // layout.layout.nodes
  return layout:cached("serial places " .. width, part.device, function()
    return layout:serial_dofs(width):to(part.device)
  end)
end

function handlers.replicate(array)
  local layout, device = array._layout, array.device
  if layout.boxes then
    local whole = collectives.broadcast(array:collect())
    return whole.device == device and whole or whole:to(device)
  end
  local owned <close> = layout:keep_owned(array.part:clone())
  local whole = gp.zeros(array.shape, { device = device, dtype = array.dtype })
  whole:reshape(-1):scatter(serial_places(array), owned:reshape(-1), { add = true })
  return collectives.allreduce(whole)
end

-- The inverse of `replicate`.
function handlers.assign_whole(array, whole)
  if array._layout.boxes then
    return array:assign(whole)
  end
  local own <close> = whole:reshape(-1):gather(serial_places(array))
  array.part:assign(own:reshape(array.part.shape))
  return array
end

-- It doesn't hold on to the array.
function handlers.constructor(like)
  local layout, shape, device = like._layout, like.part.shape, like.device
  return function(dtype)
    return class.wrap(layout, gp.empty(shape, { dtype = dtype, device = device }))
  end
end

function handlers.noise(like, seed)
  local part, layout = like.part, like._layout
  local options = { device = part.device, dtype = part.dtype }
  options.seed = (seed - 1) * native.size + native.rank + 1
  local noise = gp.random(part.shape, options)
  return class.wrap(layout, layout.agree and layout:agree(noise) or noise)
end
