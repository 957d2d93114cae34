-- The .npy format.

local check = require "gpuport.check"
local core = require "gpuport.core"

local npy = { load = core.load_npy }

---@param array gpuport.Array
---@param path string
---@param options nil
function npy.save(array, path, options)
  local key = options ~= nil and next(check.type(options, "table", "the options"))
  if key then
    check.fail("unknown option %s; a .npy file takes none", check.describe(key))
  end
  core.save_npy(array, path)
end

return npy
