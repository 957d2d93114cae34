-- Plots and animations. What draws them loads on first use, which keeps `require` quick.

local check = require "gpuport.check"
local core = require "gpuport.core"

---@class gpuport.plots
local plots = {}

---Draws lines and points to an ".svg" or a ".png" file, with axes and a legend. It needs the cairo
---library.
---@param path string
---@param options gpuport.PlotOptions|gpuport.PlotValues Values alone stand for `{y = values}`.
---@param ... nil
function plots.plot(path, options, ...)
  if type(path) ~= "string" or ... ~= nil then
    check.fail 'a plot takes a path and one table, as in gp.plot("curve.svg", {x = t, y = u})'
  elseif not (path:lower():find "%.svg$" or path:lower():find "%.png$") then
    check.fail('can\'t plot to "%s": the name must end in .svg or .png', path)
  end
  core.check_open "files"
  local plot = require "gpuport.picture.plot"
  local is_values = check.is_any_array(options)
    or type(options) == "table" and options[1] ~= nil and next(options, #options) == nil
  local only = plot.read(is_values and { y = options } or options)
  plot.lay_out { only }(only, path)
end

---With those of `x:save` for pictures, or else those of `gp.plot`.
---@class gpuport.AnimationOptions
---@field fps? number Frames in a second. By default 15.
---@field plays? integer How often it is played. By default for ever.
---@field frames? integer How many a function gives. Without this, it ends them with nil.
---@field title? string|fun(frame: integer): string Above each frame.

---Writes an animated ".png" file, which browsers play. A frame is what `x:save` draws, or what
---`gp.plot` takes. All frames get the same colour scale, or the same axes.
---@param path string
---@param frames gpuport.Array|table|fun(frame: integer): any An array's first axis counts them.
---@param options? gpuport.AnimationOptions
function plots.animate(path, frames, options)
  if not check.type(path, "string", "the path"):lower():find "%.a?png$" then
    check.fail('can\'t animate "%s": the name must end in .png, which browsers play', path)
  end
  core.check_open "files"
  require "gpuport.array.animation"(path, frames, options)
end

return plots
