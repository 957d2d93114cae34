-- Pinned and managed arrays: the constructors' option `memory`.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.device"

local memory = {}

---@alias gpuport.Memory "device"|"pinned"|"managed"

local kinds = { "device", "pinned", "managed" }

---An array with undefined contents, where `options.device` and `options.memory` say. A pinned array
---is on the host. The GPU that pins it is the one named, or else the current device.
---@param shape integer|integer[]
---@param dtype string
---@param options {device?: string|gpuport.Device, memory: gpuport.Memory}
---@return gpuport.Array
function memory.empty(shape, dtype, options)
  local device = devices.device(options.device)
  local kind = check.choice(options.memory, "kind of memory", kinds)
  local gpu = device
  if kind == "pinned" and not check.is_native_host(device) then
    device = devices.device "omp,cpu"
  elseif kind == "pinned" and not check.is_native_host(devices.device()) then
    gpu = devices.device()
  end
  return core.empty_in(device, dtype, shape, kind, gpu)
end

return memory
