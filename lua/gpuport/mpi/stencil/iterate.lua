-- Many steps of a stencil on distributed arrays.
--
-- A GPU takes one step for each pass over memory, so it exchanges at every step, and overlaps that.
-- A CPU takes many in a pass, so it exchanges a deep halo now and then, and computes in it too.

local Halo = require "gpuport.mpi.stencil.halo"
local box = require "gpuport.mpi.array.box"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"
local iterate_locally = require "gpuport.stencil.iterate"
local messages = require "gpuport.mpi.messages"
local native = require "gpuport.mpi.load"
local probes = require "gpuport.mpi.stencil.probes"
local step = require "gpuport.mpi.stencil.step"

local MAX_DEPTH = 32
local MAX_GROWTH = 1.1 -- Of a block's cells, and so of its memory and work, by the halo.

local function count_cells(cells)
  local count = 1.0
  for _, width in ipairs(box.shape(cells)) do
    count = count * width
  end
  return count
end

-- The steps between exchanges: an even number, so that the local run ends where it began.
local function choose_depth(stencil, blocks)
  local halo, own, depth = Halo.of(stencil, blocks, 1), blocks.own, MAX_DEPTH
  while own and depth > 2 and count_cells(halo:widen(own, depth)) > MAX_GROWTH * count_cells(own) do
    depth = depth - 2
  end
  return collectives.allreduce(depth, "min")
end

local function exchange(halo, arguments, first, last)
  local requests = {}
  for position = first, last do
    if class.is(arguments[position]) then
      halo:start(position, arguments[position], requests)
    end
  end
  messages.wait(requests)
end

-- Each of these two gives a function that takes `count` steps after `taken`.

local function in_deep_halos(halo, arguments, sources, receivers)
  return function(taken, count)
    for done = taken, taken + count - 1, halo.steps do
      local steps = math.min(halo.steps, taken + count - done)
      exchange(halo, arguments, 1, halo.stencil.results)
      if halo.window then
        local stencil, opened = halo:on(arguments, halo.window)
        local views <close> = opened
        views[views.n + 1] = {
          inject = sources and sources:for_steps(done, steps),
          record = receivers and receivers:for_steps(done, steps),
        }
        iterate_locally(stencil, steps, table.unpack(views, 1, views.n + 1))
      end
    end
  end
end

local function step_by_step(halo, arguments)
  local results, others = halo.stencil.results, table.pack(table.unpack(arguments, 1, arguments.n))
  for k = 1, results do
    others[k] = gp.empty_like(arguments[k])
  end
  others = halo:prepare(table.unpack(others, 1, others.n))
  return function(_, count)
    for number = 1, count do
      local from, to = arguments, others
      if number % 2 == 0 then
        from, to = to, from
      end
      local outputs = {}
      for k = 1, results do
        outputs[k] = to[k].part
      end
      step.run(halo, outputs, from, results + 1)
    end
    for k = 1, count % 2 == 1 and results or 0 do
      arguments[k]:assign(others[k])
    end
  end
end

local function check_state(stencil, given, dtype)
  for k = 1, stencil.results do
    class.check(given[k], ("argument %d, which iterate updates,"):format(k))
    if given[k].dtype ~= dtype then
      local format = "iterate updates argument %d, which is %s, but the stencil's results are %s"
      check.fail(format, k, given[k].dtype, dtype)
    end
    for other = k + 1, given.n do
      if rawequal(given[k], given[other]) then
        check.fail("iterate updates argument %d, which shares memory with argument %d", k, other)
      end
    end
  end
end

local function print_progress(done, steps)
  if native.rank == 0 then
    io.stderr:write(("\rstep %d of %d"):format(done, steps), done == steps and "\n" or "")
  end
end

-- The clocks of ranks differ, so progress is reported by the count of steps.
local function read_schedule(options, steps)
  if options.every ~= nil and options.call == nil then
    check.fail "every needs a function to call; add call = function(step, ...) ... end"
  end
  local progress = options.progress == true and print_progress or options.progress or nil
  return {
    every = check.integer(
      options.call == nil and math.max(steps, 1) or options.every or 1,
      "every",
      1
    ),
    chunk = progress and (steps // (100 * MAX_DEPTH) + 1) * MAX_DEPTH or steps,
    call = options.call ~= nil and check.type(options.call, "function", "call"),
    progress = progress and check.type(progress, "function", "progress"),
  }
end

-- Slices, and arrays in another layout, are updated through copies.
local function copy_state(to, from, results)
  for k = 1, results do
    if not rawequal(to[k], from[k]) then
      to[k]:assign(from[k])
    end
  end
end

---@param stencil gpuport.Stencil
---@param steps integer
---@param ... any
---@return gpuport.Distributed ...
return function(stencil, steps, ...)
  steps = check.integer(steps, "the number of steps", 0)
  local given, options, results = table.pack(...), nil, stencil.results
  if given.n > stencil.arguments and not class.is(given[given.n]) then
    options, given.n = given[given.n], given.n - 1
  end
  options = check.options(options, { "inject", "record", "every", "call", "progress" })
  local schedule, storage = read_schedule(options, steps), step.storage(stencil, given)
  check_state(stencil, given, storage.dtype)

  local blocks = given[1]._layout
  local on_gpu = collectives.allreduce(check.is_native_host(storage.device) and 0 or 1, "max") == 1
  local is_deep = not on_gpu or options.inject or options.record
  local halo = Halo.of(stencil, blocks, is_deep and choose_depth(stencil, blocks) or 1)
  local arguments = halo:prepare(table.unpack(given, 1, given.n))
  local sources = options.inject and probes.sources(options.inject, halo, steps, storage)
  local receivers = options.record and probes.receivers(options.record, halo, steps, storage)
  local advance = (is_deep and in_deep_halos or step_by_step)(halo, arguments, sources, receivers)

  local taken, goes_on = 0, true
  while goes_on and taken < steps do
    local count = math.min(schedule.chunk, steps - taken, schedule.every - taken % schedule.every)
    exchange(halo, arguments, results + 1, arguments.n) -- The last call may have changed them.
    advance(taken, count)
    if receivers then
      receivers:deliver(taken, count)
    end
    taken = taken + count
    copy_state(given, arguments, results)
    if schedule.progress then
      schedule.progress(taken, steps)
    end
    if schedule.call and taken % schedule.every == 0 then
      local stops = schedule.call(taken, table.unpack(given, 1, results)) == false
      goes_on = collectives.allreduce(stops and 1 or 0, "max") == 0
      copy_state(arguments, given, given.n)
    end
  end
  return table.unpack(given, 1, results)
end
