-- Arrays as pictures.

local check = require "gpuport.check"
local colors = require "gpuport.array.colors"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local png = { is_picture = true }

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
---@field bar? boolean Whether a matrix gets a colour bar. By default it does with any text.
---@field label? string What the bar measures.
---@field title? string Above the picture.
---@field x? gpuport.PlotValues Draws `u[x][y]` on axes: all coordinates, or `{first, last}`.
---@field y? gpuport.PlotValues It points up.
---@field extent? number[] Axes for the picture as it is: `{left, right, bottom, top}`.
---@field axes? boolean Whether there are axes. Without coordinates they count the elements.
---@field xlabel? string Below the axis.
---@field ylabel? string Beside the axis.
---@field equal? boolean Whether a unit is as long on both axes. By default, unless it is thin.
---@field font? integer The text's height in pixels. By default it follows the size.

-- Any from "bar" on makes a figure.
-- stylua: ignore
png.option_names = {
  "min", "max", "colors", "zoom", "bar", "label", "title", "x", "y", "extent", "axes", "xlabel",
  "ylabel", "equal", "font",
}
local FIRST_OF_FIGURES = 5

---@param array gpuport.Array
---@param path? string
---@param options gpuport.PictureOptions Already checked.
---@return string? png The bytes of a file, if there is no path.
function png.draw(array, path, options)
  local scale, is_figure = options, path and path:lower():find "%.svg$"
  if #array.shape == 3 then
    scale = { min = options.min or 0, max = options.max or array.dtype:find "^f" and 1 or 255 }
  end
  local low, high = colors.range(array, scale)
  for i = FIRST_OF_FIGURES, #png.option_names do
    is_figure = is_figure or options[png.option_names[i]]
  end
  if not is_figure then
    return core.save_png(array, path, low, high, colors.palette(options), options.zoom or 1)
  end
  local shown = { low = low, high = high, palette = colors.palette(options, true) }
  if path then -- In an animation they would flicker, and change the frames' size.
    local values = core.summarize(array, 1, 1)[1]
    shown.least, shown.greatest = values.low, values.high
  end
  return require("gpuport.picture.matrix").save(array, path, shown, options)
end

---@param array gpuport.Array
---@param path string
---@param options? gpuport.PictureOptions
function png.save(array, path, options)
  png.draw(array, path, storage.options(options, png.option_names))
end

return png
