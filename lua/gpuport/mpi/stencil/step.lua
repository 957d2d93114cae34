-- One step of a stencil on distributed arrays. The block is computed while its halo travels, and
-- then its rim is computed again.

local Call = require "gpuport.stencil.call"
local Halo = require "gpuport.mpi.stencil.halo"
local box = require "gpuport.mpi.array.box"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local gp = require "gpuport"
local messages = require "gpuport.mpi.messages"

local step = {}

-- New arrays with the results on some cells, unless `outputs` can take them.
local function compute(halo, arguments, cells, outputs)
  local stencil, opened = halo:on(arguments, cells)
  local views <close> = opened
  local call = Call.new(stencil, table.unpack(views, 1, views.n))
  if not outputs then
    return { call:plan():apply(call.fields) }
  end
  call:plan():into(outputs, call.fields)
  return outputs
end

---The dtype of the results, on a rank with no cells too. This also checks the arguments.
---@param stencil gpuport.Stencil
---@param arguments table
---@return {dtype: string, device: gpuport.Device}
function step.storage(stencil, arguments)
  local parts = {}
  for i = 1, arguments.n do
    parts[i] = class.is(arguments[i]) and arguments[i].part or arguments[i]
    if check.is(parts[i], "Array") and not parts[i].dtype:find "^f" then
      parts[i] = gp.empty_like(parts[i]:slice { 1, 0 }) -- Saves converting it.
    end
  end
  local call = Call.new(stencil, table.unpack(parts, 1, arguments.n))
  return { dtype = call.dtype, device = call.grid.device }
end

---@param halo gpuport._Halo For one step.
---@param outputs gpuport.Array[] Parts that are apart from the arguments, of the results' dtype.
---@param arguments table Prepared.
---@param first_constant? integer From this one on, the arguments' halos are filled already.
function step.run(halo, outputs, arguments, first_constant)
  local own, requests = halo.blocks.own, {}
  if not own then
    return
  end
  for position = 1, first_constant and first_constant - 1 or arguments.n do
    if class.is(arguments[position]) then
      halo:start(position, arguments[position], requests)
    end
  end
  compute(halo, arguments, own, outputs)
  messages.wait(requests)
  for _, rim in ipairs(halo:rims()) do
    local window = halo:widen(rim, 1)
    for k, result in ipairs(compute(halo, arguments, window)) do
      local target <close> = box.view(outputs[k], own, rim)
      local source <close> = box.view(result, window, rim)
      target:assign(source)
      result:free()
    end
  end
end

---@param stencil gpuport.Stencil
---@param ... any
---@return gpuport.Distributed ...
function step.call(stencil, ...)
  local halo = Halo.of(stencil, class.find_layout(...), 1)
  local arguments, outputs = halo:prepare(...), {}
  local storage = step.storage(stencil, arguments)
  for k = 1, stencil.results do
    outputs[k] = gp.empty(halo.blocks.own_shape, storage)
  end
  step.run(halo, outputs, arguments)
  return class.wrap_all(halo.blocks, table.unpack(outputs))
end

-- Slices among the arguments have become copies, so only an array itself can overlap one.
local function can_take_result(output, halo, arguments, dtype)
  for i = 1, arguments.n do
    if rawequal(arguments[i], output) then
      return false
    end
  end
  return output._layout == halo.blocks and not output._view and output.dtype == dtype
end

---@param stencil gpuport.Stencil
---@param out any
---@param ... any
---@return any out
function step.into(stencil, out, ...)
  local outputs = (class.is(out) or type(out) ~= "table") and { out } or out
  if #outputs ~= stencil.results then
    check.expected(out, "the output", ("a list of %d distributed arrays"):format(stencil.results))
  end
  local halo = Halo.of(stencil, class.find_layout(...) or class.check(outputs[1])._layout, 1)
  local arguments, parts, spares = halo:prepare(...), {}, {}
  local storage = step.storage(stencil, arguments)
  for k, output in ipairs(outputs) do
    if not can_take_result(class.check(output, "the output"), halo, arguments, storage.dtype) then
      spares[k] = class.wrap(halo.blocks, gp.empty(halo.blocks.own_shape, storage))
    end
    parts[k] = (spares[k] or output).part
  end
  step.run(halo, parts, arguments)
  for k = 1, #outputs do
    local spare <close> = spares[k]
    if spare then
      outputs[k]:assign(spare)
    end
  end
  return out
end

return step
