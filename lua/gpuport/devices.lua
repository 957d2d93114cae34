-- Lists, names and chooses devices.

local check = require "gpuport.check"
local core = require "gpuport.core"

---@class gpuport.devices
local devices = {}

---@class gpuport.Device
---@field backend string "cuda", "hip", "debug", "omp" or "cpu".
---@field id integer Its number among the back end's devices, from 0.
---@field name string The hardware's name.
---@field label string What `gp.device` takes for it, such as "cuda:0".
---@field synchronize fun(self: gpuport.Device) Waits for all of its streams.
---@field memory fun(self: gpuport.Device): table<string, integer> total, free, in_use, pooled.

function core.classes.Device.meta.__tostring(device)
  return ("%s (%s)"):format(device.label, device.name)
end

---@type gpuport.Device?
local current

---The best usable device of a list such as "cuda,omp".
---@param list string
---@return gpuport.Device
local function best_of(list)
  local wanted = {}
  local names = core.backend_names()
  for item in (list == "auto" and "omp,cpu" or list):gmatch "[^,]+" do
    local name, id = item:match "^(.-):?(%d*)$"
    wanted[check.choice(name, "back end", names)] = tonumber(id) or 0
  end
  local reasons = {}
  for _, name in ipairs(names) do
    if wanted[name] then
      local device, reason = core.open_device(name, wanted[name])
      if device then
        return device
      end
      reasons[#reasons + 1] = reason
    end
  end
  return check.fail('can\'t use "%s": %s', list, table.concat(reasons, "; "))
end

---The current device, or the one named.
---@param name? string|gpuport.Device
---@return gpuport.Device
function devices.device(name)
  if name == nil then
    current = current or best_of(os.getenv "GPUPORT_DEVICE" or "auto")
    return current
  end
  if check.is(name, "Device") then
    return name --[[@as gpuport.Device]]
  end
  return best_of(check.type(name, "string", "the device's name"))
end

---Makes the best usable device of a list current.
---@param list string|gpuport.Device
---@return gpuport.Device
function devices.use(list)
  current = devices.device(list)
  return current
end

---Wall-clock seconds since an arbitrary moment.
---@type fun(): number
devices.clock = core.clock

return devices
