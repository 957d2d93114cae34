-- `gpuport info [DEVICE]`

local gp = require "gpuport"

---@param backend gpuport.Backend
local function print_backend(backend)
  if not backend.available then
    print(("  %-6s not usable: %s"):format(backend.name, backend.reason))
  end
  for id = 0, backend.devices - 1 do
    local opened, device = pcall(gp.device, backend.name .. ":" .. id)
    local text = ("not usable: %s"):format(tostring(device):match "can't use .*")
    if opened and backend.name == "lua" then
      text = tostring(device)
    elseif opened then
      local info = device:info()
      local unit = gp.device "omp,cpu" == device and "threads" or "multiprocessors"
      text = ("%s, %s, %.1f GB"):format(device, info.architecture, 1e-9 * info.total_memory)
        .. (info.multiprocessors > 1 and (", %d %s"):format(info.multiprocessors, unit) or "")
        .. (info.driver and ", " .. info.driver or "")
    end
    print(("  %-6s %s"):format(id == 0 and backend.name or "", text))
  end
end

local function print_settings()
  local values, sources = gp.settings()
  for _, name in ipairs(require("gpuport.device.config").names) do
    print(("  %-13s %-12s from %s"):format(name, values[name], sources[name]))
  end
end

---@param name? string A device, to print all of its properties instead.
return function(name)
  if name then
    print(gp.device(name):info())
    return
  end
  print "Back ends, best first"
  for _, backend in ipairs(gp.backends()) do
    print_backend(backend)
  end
  print "\nOptional libraries"
  require "gpuport.command.libraries"()
  print "\nSettings"
  print_settings()
  print(("\nScripts run on %s."):format(gp.device()))
end
