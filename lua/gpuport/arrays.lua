-- The array functions of the gpuport module, and the methods that are written in Lua.

---@class gpuport.arrays: gpuport.constructors, gpuport.random, gpuport.files
local arrays = {}

require "gpuport.array.methods"
for _, part in ipairs { "constructors", "random", "files" } do
  for name, value in pairs(require("gpuport.array." .. part)) do
    arrays[name] = value
  end
end

return arrays
