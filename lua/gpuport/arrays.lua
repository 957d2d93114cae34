-- The array functions of the gpuport module, and the methods that are written in Lua.

---@class gpuport.arrays: gpuport.constructors, gpuport.random, gpuport.files, gpuport.joining
local arrays = {}

require "gpuport.array.indexing"
require "gpuport.array.methods"
require "gpuport.array.statistics"
for _, part in ipairs { "constructors", "random", "files", "joining" } do
  for name, value in pairs(require("gpuport.array." .. part)) do
    arrays[name] = value
  end
end

return arrays
