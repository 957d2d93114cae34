-- Stencil objects.

local Call = require "gpuport.stencil.call"
local check = require "gpuport.check"
local dispatch = require "gpuport.dispatch"
local iterate = require "gpuport.stencil.iterate"
local object = require "gpuport.object"
local one_sided = require "gpuport.stencil.one_sided"

---A formula over each cell's neighbours. Calling it takes one step and returns new arrays.
---@class gpuport.Stencil
---@field axes? integer The number of axes; nil if it reads no neighbours and so suits any.
---@field reach integer The furthest that it reads along any axis.
---@field arguments integer How many arguments it takes.
---@field results integer How many arrays it gives.
---@field _body? gpuport.stencil._Body
---@field _indices? fun(axis: integer, dtype: string): gpuport.Array For a window of a larger grid.
---@field _is_part? boolean Whether its arrays are parts of a larger grid.
---@field _boundary gpuport.stencil._Boundary
---@field _one_sided? gpuport.stencil._OneSided
---@field _noisy? gpuport.stencil._Noisy
---@field _variants table<string, gpuport.stencil._Variant>
---@field _recent? gpuport.stencil._Variant That of the last step.
---@overload fun(...: gpuport.Array|number): gpuport.Array, ...
local Stencil = {}

local check_self = object.class(Stencil --[[@as table]], "Stencil", "a stencil")

function Stencil.__call(stencil, ...)
  local handler = dispatch.find("stencil_call", ...)
  if stencil._noisy then
    return require("gpuport.stencil.noise").step(stencil._noisy, nil, ...)
  elseif stencil._one_sided then
    return one_sided.step(stencil._one_sided, nil, ...)
  elseif handler then
    return handler(stencil, ...)
  end
  local call = Call.new(stencil, ...)
  local plan = call:plan()
  call:leave_shortcut(stencil)
  return plan:apply(call.fields)
end

object.add_shortcut(Stencil --[[@as table]], "__call", "step", Stencil)

local function count_of(count, singular, plural)
  return ("%d %s"):format(count, count == 1 and singular or plural or singular .. "s")
end

function Stencil.__tostring(stencil)
  if not stencil._body then
    return "Stencil (freed)"
  end
  return ("Stencil (%s, reach %d, %s, %s)"):format(
    stencil.axes and count_of(stencil.axes, "axis", "axes") or "any axes",
    stencil.reach,
    count_of(stencil.arguments, "argument"),
    count_of(stencil.results, "result")
  )
end

local function read_outputs(out, results)
  local outputs = type(out) == "table" and out or { out }
  if #outputs ~= results then
    local expected = results == 1 and "an array" or ("a list of %d arrays"):format(results)
    check.expected(out, "the output", expected)
  end
  for _, output in ipairs(outputs) do
    if not check.is(output, "Array") then
      check.expected(output, "the output", "an array")
    end
  end
  return outputs
end

local function into_other_dtype(call, outputs)
  local results = { call:plan():apply(call.fields) }
  for k, result in ipairs(results) do
    local shape, expected = table.concat(outputs[k].shape, ", "), table.concat(result.shape, ", ")
    if shape ~= expected then
      check.fail(
        "the output has shape {%s}, but the stencil's result has shape {%s}",
        shape,
        expected
      )
    end
    outputs[k]:assign(result)
    result:free()
  end
end

---Takes one step and writes it to `out`, which may be one of the arguments or overlap them.
---@generic T: gpuport.Array|gpuport.Array[]
---@param out T A list of arrays where there are several results.
---@param ... gpuport.Array|number
---@return T out
function Stencil:into(out, ...)
  local handler = dispatch.find("stencil_into", out, type(out) == "table" and rawget(out, 1), ...)
  if check_self(self)._noisy then
    return require("gpuport.stencil.noise").step(self._noisy, out or false, ...)
  elseif self._one_sided then
    local _ = handler or read_outputs(out, self.results)
    return one_sided.step(self._one_sided, out, ...)
  elseif handler then
    return handler(self, out, ...)
  end
  local call = Call.new(self, ...)
  local outputs = read_outputs(out, self.results)
  for _, output in ipairs(outputs) do
    if output.dtype ~= call.dtype then
      into_other_dtype(call, outputs)
      return out
    end
  end
  call:plan():into(outputs, call.fields)
  call:leave_shortcut(self)
  return out
end

object.add_shortcut(Stencil --[[@as table]], "into", "step into", Stencil)

---@class gpuport.StencilSources
---@field at number[][]|gpuport.Array The indices of each point, which may be fractions.
---@field values gpuport.Array|number[][] Steps x points. Row s is added after step s.
---@field field? integer The result that they are added to; by default the first.

---@class gpuport.StencilReceivers
---@field at? number[][]|gpuport.Array The indices of each point. Without it, the whole field.
---@field out gpuport.Array Steps x points. Row s gets the values after step s and its sources.
---@field field? integer The result that is recorded; by default the first.

---@class gpuport.IterateOptions
---@field inject? gpuport.StencilSources Values to add after each step.
---@field record? gpuport.StencilReceivers Values to keep from each step.
---@field per_step? integer|integer[] The places of arguments that have a row for each step.
---@field every? integer The steps between calls of `call`; by default 1.
---@field call? fun(step: integer, ...: gpuport.Array): boolean? Returning false ends the run.
---@field progress? boolean|fun(done: integer, steps: integer) Reports about twice a second.

---Takes many steps in place: each step's k results replace the first k arguments. The bits are
---those of single steps. Ctrl-C leaves the arrays at a whole step.
---@param steps integer
---@param ... gpuport.Array|number|gpuport.IterateOptions The arguments, and then any options.
---@return gpuport.Array ... The arrays that were updated.
function Stencil:iterate(steps, ...)
  local recent = check_self(self)._recent
  if self._noisy then
    return require("gpuport.stencil.noise").iterate(self._noisy, steps, ...)
  end
  local arrays = recent and recent.shortcut and { recent.iterate(steps, ...) }
  if arrays and arrays[1] then
    return table.unpack(arrays)
  end
  return (dispatch.find("stencil_iterate", ...) or iterate)(self, steps, ...)
end

---The stencil as a linear operator on its first argument, with a diagonal, for `gp.cg`.
---@param like gpuport.Array An array like those that it will be applied to.
---@param ... gpuport.Array|number The stencil's other arguments.
---@return gpuport.StencilOperator
function Stencil:operator(like, ...)
  return require "gpuport.stencil.operator"(check_self(self), like, ...)
end

---For solvers: the mask of the cells that a "fixed" boundary holds, if there are any.
---@param like gpuport.Array
---@return gpuport.Array|nil
function Stencil:constraints(like)
  return self:operator(like):constraints()
end

---Releases the stencil's memory now.
function Stencil:free()
  for _, variant in pairs(check_self(self)._variants) do
    variant.usual.native:free()
    if variant.as_written then
      variant.as_written.native:free()
    end
    for _, field in ipairs(variant.index_fields) do
      field:free()
    end
  end
  require("gpuport.elliptic").forget(self)
  self._body, self._variants, self._recent = nil, {}, nil
  if self._noisy then
    self._noisy.stencil:free()
  elseif self._one_sided then
    self._one_sided.central._body, self._one_sided.central._recent = nil, nil
  end
end

---@param body gpuport.stencil._Body
---@return gpuport.Stencil
return function(body)
  local reach = 0
  for _, sides in ipairs(body.reach) do
    reach = math.max(reach, sides[1], sides[2])
  end
  local function taking(arguments)
    local stencil = { _body = body, _boundary = body.ends, _variants = {}, axes = body.axes }
    stencil.reach, stencil.arguments, stencil.results = reach, arguments, body.results
    return setmetatable(stencil, Stencil --[[@as table]])
  end
  local stencil = taking(body.arguments - #(body.noises or {}))
  stencil._noisy = body.noises and { stencil = taking(body.arguments), kinds = body.noises }
  return stencil
end
