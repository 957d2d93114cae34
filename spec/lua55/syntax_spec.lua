-- Lua 5.5 refuses some of what 5.4 allows, such as an assignment to a loop's variable.

local support = require "spec.support"

it("every Lua file parses", function()
  local paths =
    support.run { "find", "lua", "examples", "bench", "spec", "tools", "-name", "*.lua" }
  assert.matches("lua/gpuport/init.lua", paths)
  for path in paths:gmatch "[^\n]+" do
    assert(loadfile(path))
  end
end)
