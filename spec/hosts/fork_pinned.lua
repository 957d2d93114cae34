-- A child doesn't get the pages that a driver pinned, so it must never touch them.
-- Argument: the devices.

local gp = require "gpuport"
local host = require "host"

for name in (...):gmatch "[^,]+" do
  gp.use(name)
  local x, is_gpu = gp.ones(4, { memory = "pinned" }), gp.allows "gpu"
  x:sum()
  assert(host.run_in_child(function()
    for _, use in ipairs { x.sum, x.totable, x.clone } do
      local ok, problem = pcall(use, x)
      assert(ok ~= is_gpu and (ok or problem:find "fork"), problem)
    end
  end))
end
print "ok"
