-- Arrays as PNG pictures.

local colors = require "gpuport.array.colors"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local png = {}

---For red, green and blue, `min` and `max` are 0 and 1, or 0 and 255 in an integer array.
---@class gpuport.PictureOptions: gpuport.ScaleOptions
---@field zoom? integer The side of an element in pixels; by default 1.

---@param array gpuport.Array
---@param path string
---@param options? gpuport.PictureOptions
function png.save(array, path, options)
  options = storage.options(options, { "min", "max", "colors", "zoom" })
  local scale = options
  if #array.shape == 3 then
    scale = { min = options.min or 0, max = options.max or array.dtype:find "^f" and 1 or 255 }
  end
  local low, high = colors.range(array, scale)
  core.save_png(array, path, low, high, colors.palette(options), options.zoom or 1)
end

return png
