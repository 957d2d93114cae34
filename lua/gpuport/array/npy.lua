-- The .npy format.

local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local npy = {}

---@param path string
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function npy.load(path, options)
  options = storage.options(options)
  return storage.adopt(core.load_npy(path, storage.device(options)), options)
end

---@param array gpuport.Array
---@param path string
---@param options nil
function npy.save(array, path, options)
  storage.no_options(options, "a .npy file")
  core.save_npy(array, path)
end

return npy
