-- The device itself, and what the core says about a machine that has no other.

local objects = require "gpuport.fallback.objects"

local core = objects.core

local Device = objects.class("Device", "a device", { "backend", "id", "name", "label" })
local device = Device.new { backend = "lua", id = 0, name = "plain Lua", label = "lua" }

local function nothing() end

Device.methods.free, Device.fields.freed, Device.meta.__close = nil, nil, nil
Device.methods.synchronize, Device.methods.empty_pool = nothing, nothing
Device.methods.memory = objects.lacks "account of its memory"

core.mark_package, core.change_setting, core.limit_host_memory = nothing, nothing, nothing
core.apply_pool_limit, core.mark_range, core.check_open = nothing, nothing, nothing
core.clock = os.clock -- With one thread that never waits, this is the time that has passed.

function core.prefer_managed(_, wanted)
  return wanted and objects.lacks "managed memory"()
end

function core.is_open()
  return true
end

function core.is_in_use()
  return false
end

function core.processors()
  return 1, 1
end

function core.backend_names()
  return { "cuda", "hip", "debug", "omp", "cpu", "lua" }
end

function core.count_devices(backend)
  if backend ~= "lua" then
    return nil, "it needs the native core, gpuport.core, which isn't on package.cpath"
  end
  return 1
end

function core.open_device(_, id)
  if id ~= 0 then
    return nil, "there is only one lua device, and its number is 0"
  end
  return device
end

local has_explained = false

function core.explain_slowness()
  if not has_explained then
    has_explained = true
    io.stderr:write(
      "gpuport: running slowly, in plain Lua, because the native core (gpuport.core) isn't on ",
      "package.cpath. Nor can it then see every if or == in a formula. Install the rock, or set ",
      "GPUPORT_DEVICE=lua to silence this.\n"
    )
  end
end

function core.finalize()
  objects.free_all(device)
end

return device
