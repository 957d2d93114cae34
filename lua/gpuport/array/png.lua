-- Arrays as PNG pictures.

local check = require "gpuport.check"
local colors = require "gpuport.array.colors"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local png = {}

---For PNG files.
---@class gpuport.PictureLoadOptions: gpuport.ArrayOptions
---@field channels? integer 1 for gray, 3 for colour, 2 or 4 with opacity. By default the file's.

local load_options = storage.option_names "channels"

---@param path string
---@param options? gpuport.PictureLoadOptions
---@return gpuport.Array
function png.load(path, options)
  options = storage.options(options, load_options)
  local channels = options.channels ~= nil and check.integer(options.channels, "channels", 1, 4)
  return storage.adopt(core.load_png(path, storage.device(options), channels or 0), options)
end

---For red, green and blue, `min` and `max` are 0 and 1, or 0 and 255 in an integer array.
---@class gpuport.PictureOptions: gpuport.ScaleOptions
---@field zoom? integer The side of an element in pixels; by default 1, or more with a bar.
---@field bar? boolean Whether a matrix gets a colour bar. By default it does with a label or title.
---@field label? string What the bar measures.
---@field title? string Above the picture.

local option_names = { "min", "max", "colors", "zoom", "bar", "label", "title" }

---@param array gpuport.Array
---@param path string
---@param options? gpuport.PictureOptions
function png.save(array, path, options)
  options = storage.options(options, option_names)
  local scale = options
  if #array.shape == 3 then
    scale = { min = options.min or 0, max = options.max or array.dtype:find "^f" and 1 or 255 }
  end
  local low, high = colors.range(array, scale)
  if options.bar or options.label ~= nil or options.title ~= nil then
    local shown = { low = low, high = high, palette = colors.palette(options, true) }
    require("gpuport.picture.matrix").save(array, path, shown, options)
  else
    core.save_png(array, path, low, high, colors.palette(options), options.zoom or 1)
  end
end

return png
