-- Calls each function of the API with valid arguments of which up to two are spoiled. Run it in an
-- empty folder, where it leaves the call in progress in last-call.txt.
--
--   lua5.4 run.lua DEVICE FIRST_SEED LAST_SEED [PATTERN OF NAMES]

local core = require "gpuport.core"
local gp = require "gpuport"

local device, first_seed, last_seed, pattern = table.unpack(arg)
local MOST_BYTES, MOST_SECONDS = 64 << 20, 10

-- As on a small machine, so that a huge request is refused instead of being worked on for minutes.
core.limit_host_memory(MOST_BYTES)
gp.configure { debug_memory = MOST_BYTES }
gp.use(device)

local hostile = require "spec.monkey.hostile"
local samples = require "spec.monkey.samples"
local targets = require "spec.monkey.targets"
local values = require "spec.monkey.values"

local function any_object()
  local target = samples.pick(targets)
  return values.make(target.class or "Array")
end

local function describe(value, depth)
  if type(value) ~= "table" or getmetatable(value) or depth > 3 then
    local ok, text = pcall(core.describe, value)
    return ok and text or "freed"
  end
  local items = {}
  for key, item in pairs(value) do
    table.insert(items, key .. " = " .. describe(item, depth + 1))
  end
  return "{ " .. table.concat(items, ", ") .. " }"
end

-- Their first argument is an amount of work, which a script may make as large as it likes.
local repeaters =
  { ["Stencil:iterate"] = true, ["Capture:replay"] = true, ["Kernel:launch"] = true }

local function asks_for_long_job(target, arguments)
  local amount = repeaters[target.title] and describe(arguments[2], 0) or ""
  return amount:find "%d%d%d%d" or amount:find "e%+" or amount:find "a table"
end

local function arguments_for(target)
  local arguments = { target.class and values.make(target.class) }
  for _, parameter in ipairs(target.parameters) do
    local name = parameter.name:gsub("%?$", "")
    if name ~= parameter.name and math.random(3) == 1 then
      break
    end
    for _ = 1, name == "..." and math.random(2) or 1 do
      table.insert(arguments, (values.make(parameter.type, name)))
    end
  end
  arguments.n = #arguments + (math.random(10) == 1 and 1 or 0)
  for _ = 1, arguments.n > 0 and samples.pick { 0, 1, 1, 1, 2 } or 0 do
    local i = math.max(math.random(arguments.n), math.random(arguments.n))
    local ok, spoiled = pcall(hostile.spoil, arguments[i], any_object)
    if ok then
      arguments[i] = spoiled
    end
  end
  return asks_for_long_job(target, arguments) and arguments_for(target) or arguments
end

local log = assert(io.open("last-call.txt", "w"))
local faults, call, deadline = 0, "", 0

local function is_heap_large()
  return collectgarbage "count" * 1024 > 2 * MOST_BYTES
end

local function stop_runaway()
  if is_heap_large() then
    collectgarbage()
  end
  local has_grown = is_heap_large()
  if has_grown or os.clock() > deadline then
    debug.sethook()
    faults = faults + 1
    io.stderr:write(has_grown and "runaway memory: " or "too slow: ", call, "\n")
    error "stopped"
  end
end

-- Whether the call returned.
local function attempt(target, arguments)
  function hostile.free_arguments()
    hostile.free(arguments)
    for _, object in pairs(values.objects) do
      hostile.free(object)
    end
  end
  local thread = coroutine.create(function()
    local result = target.action(table.unpack(arguments, 1, arguments.n))
    gp.device():synchronize()
    return tostring(result)
  end)
  deadline = os.clock() + MOST_SECONDS
  debug.sethook(thread, stop_runaway, "", 10000)
  local ok = coroutine.resume(thread)
  if coroutine.status(thread) == "suspended" and math.random(3) > 1 then
    hostile.free_arguments()
    ok = coroutine.resume(thread)
  end
  coroutine.close(thread)
  return ok
end

local settings = { threads = 2, streams = 4, verbosity = 0, block_size = 32 }
settings.generate = "off"
settings.pool_limit = 0 -- So that the address sanitizer sees arrays being freed.

local calls, returned = 0, {}
for seed = tonumber(first_seed), tonumber(last_seed) do
  for number, target in ipairs(targets) do
    if target.title:find(pattern or "") then
      math.randomseed(seed, number)
      gp.seed(seed)
      gp.configure(settings)
      gp.use(device)
      gp.device():default_stream():use()
      values.objects = {}
      local arguments = arguments_for(target)
      call = ("seed %d: %s %s"):format(seed, target.title, describe(arguments, 0))
      log:seek "set"
      log:write(call, "\n"):flush()
      calls = calls + 1
      returned[target] = attempt(target, arguments) or returned[target]
    end
  end
end

local count = 0
for _ in pairs(returned) do
  count = count + 1
end
io.stderr:write(("%d calls; %d of %d functions returned\n"):format(calls, count, #targets))
os.exit(faults == 0, true)
