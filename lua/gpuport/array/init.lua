-- The array functions of the gpuport module, and the methods that are written in Lua.

local core = require "gpuport.core"
local devices = require "gpuport.device"
local object = require "gpuport.object"

-- An annotation can't be wrapped.
-- luacheck: no max comment line length

---@class gpuport.arrays: gpuport.constructors, gpuport.random, gpuport.files, gpuport.plots, gpuport.joining, gpuport.searching
local arrays = object.export({}, (require "gpuport.array.constructors"))
require "gpuport.array.methods"

object.add_shortcut(arrays, "empty", "constant", nil, devices.device)
object.add_shortcut(arrays, "zeros", "constant", 0, devices.device)
object.add_shortcut(arrays, "ones", "constant", 1, devices.device)
object.add_shortcut(arrays, "full", "full", nil, devices.device)
object.add_shortcut(arrays, "arange", "range", nil, devices.device)

for file, names in pairs {
  files = "save show",
  indexing = "gather scatter nonzero select",
  rearranging = "roll flip pad diff",
  searching = "searchsorted unique",
  statistics = "cumsum sort sorted argsort quantile median histogram",
} do
  object.load_later(core.classes.Array.methods, "gpuport.array." .. file, names)
end

setmetatable(core.classes.Array.fields, {
  __index = function(_, name)
    require("gpuport.array.guesses").in_array(name)
  end,
})

return arrays
