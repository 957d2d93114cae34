-- Many steps of a stencil: sources, receivers, callbacks and interrupts.

local Call = require "gpuport.stencil.call"
local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"
local per_step = require "gpuport.stencil.per_step"
local probes = require "gpuport.stencil.probes"
local read_callbacks = require "gpuport.stencil.callbacks"

-- Lua regains control, and so notices Ctrl-C, after each chunk of steps.
local CHUNK_SECONDS = 0.5
-- Chunks are multiples of this, which is deep enough to block in time and leaves nothing to copy
-- back, unless that would take longer than the limit.
local CHUNK_UNIT, LIMIT_SECONDS = 24, 3

local option_names = { "inject", "record", "per_step", "every", "call", "progress" }

-- The probe, and the same as the plan takes it.
local function read_probe(stencil, call, steps, given, name)
  if given == nil then
    return nil
  end
  local storage = { dtype = call.dtype, device = call.grid.device }
  local probe = probes.read(given, name, stencil, call.grid.shape, steps, storage)
  return probe,
    {
      probe.cells and core.stencil_points(probe.cells, call.grid) or false,
      probe.field,
      probe.values,
    }
end

local function series_of_fields(call, series)
  local by_field, field = {}, 0
  for position, argument in ipairs(call.arguments) do
    field = field + (type(argument) == "number" and 0 or 1)
    by_field[field] = by_field[field] or series[position]
  end
  return by_field
end

local function check_state(call, body)
  for result = 1, body.results do
    local argument = call.arguments[result]
    if not check.is(argument, "Array") then
      check.expected(argument, ("argument %d, which iterate updates,"):format(result), "an array")
    elseif argument.dtype ~= call.dtype then
      local message = "iterate updates argument %d, which is %s, but the stencil's results are %s"
      check.fail(message, result, argument.dtype, call.dtype)
    end
  end
end

local function chunk_for(steps_per_second)
  local units = math.min(math.ceil(steps_per_second * CHUNK_SECONDS / CHUNK_UNIT), 1 << 16)
  local limit = steps_per_second * LIMIT_SECONDS // 2 * 2
  return math.floor(math.max(2, math.min(units * CHUNK_UNIT, limit)))
end

-- `taken[1]` counts the steps that the arrays have been through.
local function run(stencil, call, series, steps, options, taken)
  local sources, inject = read_probe(stencil, call, steps, options.inject, "inject")
  local receivers, record = read_probe(stencil, call, steps, options.record, "record")
  local every, callback, progress = read_callbacks(options, steps)
  local chunk = chunk_for(call:guess_steps_per_second())
  local state = { table.unpack(call.arguments, 1, stencil.results) }
  local fields, converts = call.fields, (callback or progress) and next(call.originals)
  local spreads = sources and not rawequal(sources.values, sources.given)
  local done, due, unpack = 0, every, table.unpack
  local is_plain = not (
    series
    or converts
    or progress
    or spreads
    or receivers and receivers.weights
  )
  if callback and is_plain and every < chunk and call.grid.device.backend ~= "lua" then
    local loop = { callback, steps, call.body.captures or false, unpack(state) }
    while steps - done >= every do -- The core's loop, which a small grid's steps wait less for.
      if
        call:plan():iterate(fields, every, taken, inject, record, nil, loop) or taken[1] == steps
      then
        return
      end
      done, due = taken[1], taken[1] + every
    end
  end
  repeat
    local count = (due < steps and due or steps) - done
    local start = count > 1.5 * chunk and devices.clock() -- A short rest would block badly.
    count = start and chunk or count
    if converts and done > 0 then
      call:convert_again()
    end
    if sources and spreads then
      sources:spread(done, count)
    end
    call:plan():iterate(fields, count, taken, inject, record, series)
    if receivers and receivers.weights then
      receivers:interpolate(done, count)
    end
    done = done + count
    if start and done < steps then
      call.grid.device:synchronize() -- Or else a GPU's queue would swallow the whole run.
      chunk = chunk_for(count / math.max(devices.clock() - start, 1e-6))
    end
    if progress then
      progress(done, steps)
    end
    if done == due then
      due = due + every
      if callback and callback(done, unpack(state)) == false then
        return
      end
    end
  until done == steps
end

---@param stencil gpuport.Stencil
---@param steps integer
---@param ... any The stencil's arguments, and then perhaps options.
---@return gpuport.Array ...
return function(stencil, steps, ...)
  steps = check.integer(steps, "the number of steps", 0)
  local arguments, options = table.pack(...), nil
  local last = arguments[arguments.n]
  if
    arguments.n > 0 and (type(last) == "table" or (last == nil and arguments.n > stencil.arguments))
  then
    options, arguments.n = last, arguments.n - 1
  end
  options = check.options(options, option_names)
  local results = stencil.results
  local series = per_step.read(options.per_step, arguments, results, steps)
  local call = Call.new(stencil, table.unpack(arguments, 1, arguments.n))
  check_state(call, stencil._body)

  local taken = { 0 }
  local is_interrupt = false
  local function note(problem) -- Ctrl-C raises from a hook.
    is_interrupt = debug ~= nil and debug.getinfo(1, "n").namewhat == "hook"
    return problem
  end
  local by_field = next(series) and series_of_fields(call, series)
  local ok, problem = xpcall(run, note, stencil, call, by_field, steps, options, taken)
  if is_interrupt then
    check.fail("interrupted! The arrays hold step %d of %d", taken[1], steps)
  elseif not ok then
    error(problem, 0)
  end
  if next(options) == nil then
    call:leave_shortcut(stencil)
  end
  return table.unpack(call.arguments, 1, results)
end
