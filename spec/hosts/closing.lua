-- Lua gives no finaliser to an object that is made while its state closes. It must be freed anyway.

local gp = require "gpuport"
local host = require "host"

local device = gp.device "cpu"

if ... == "inner" then
  debug.getregistry().closer = setmetatable({}, {
    __gc = function()
      print(gp.ones(1000, { device = device }):sum())
    end,
  })
  return
end

assert(host.run_states(1, "spec/hosts/closing.lua", "inner"))
print(device:memory().in_use)
