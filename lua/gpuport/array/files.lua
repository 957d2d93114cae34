-- Loads and saves arrays, in the format that a path's extension names.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

-- The module of each extension. It has `save(array, path, options)`, and may have
-- `load(path, device)`.
local formats = {
  npy = "gpuport.array.npy",
  png = "gpuport.array.png",
  vti = "gpuport.array.vti",
}

---@param action "load"|"save"
---@return string
local function extensions_for(action)
  local known = {}
  for extension, module in pairs(formats) do
    known[#known + 1] = require(module)[action] and "." .. extension or nil
  end
  table.sort(known)
  return table.concat(known, " or ")
end

---@param path string
---@param action "load"|"save"
---@return function
local function handler(path, action)
  local module = formats[check.type(path, "string", "the path"):lower():match "%.(%w+)$"]
  if not (module and require(module)[action]) then
    check.fail('can\'t %s "%s": the name must end in %s', action, path, extensions_for(action))
  end
  return require(module)[action]
end

---@class gpuport.files
local files = {}

---Reads an array from a .npy file. It keeps the file's dtype, unless the options name another:
---float16 becomes "f32", and other integers the smallest dtype that holds them.
---@param path string
---@param options? gpuport.ArrayOptions
---@return gpuport.Array
function files.load(path, options)
  options = storage.options(options)
  return storage.adopt(handler(path, "load")(path, storage.device(options)), options)
end

---@class gpuport.Array
local Array = core.classes.Array.methods

---Writes the array in the format of the path's extension. ".npy" keeps it exactly. ".png" draws a
---matrix with its first row at the top, or an array of shape `{rows, columns, 3}` as red, green and
---blue. NaN is transparent there. ".vti" is a grid for ParaView.
---@param path string
---@param options? gpuport.PictureOptions|gpuport.VtiOptions Those of the format.
---@return gpuport.Array self
function Array:save(path, options)
  handler(path, "save")(storage.check_self(self), path, options)
  return self
end

---Draws a vector as a line, or a matrix as a heat map, in the terminal.
---@param options? gpuport.ShowOptions
function Array:show(options)
  require("gpuport.array.show").show(storage.check_self(self), options)
end

return files
