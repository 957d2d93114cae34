-- Lays out plots of lines and points. The frames of an animation share their axes and legend.

local Canvas = require "gpuport.picture.canvas"
local Figure = require "gpuport.picture.figure"
local Frame = require "gpuport.picture.frame"
local Series = require "gpuport.picture.series"
local check = require "gpuport.check"
local core = require "gpuport.core"
local legend = require "gpuport.picture.legend"
local view = require "gpuport.picture.view"

local plot = {}

---@alias gpuport.PlotValues gpuport.Array|number[]
---@alias gpuport.PlotStyle "line"|"dashed"|"dotted"|"points"|"both"

---`x`, `style`, `color` and `error` may each be a table with the keys of `y`.
---@class gpuport.PlotOptions
---@field y gpuport.PlotValues|table A vector, a matrix of columns, or vectors in a list or by name.
---@field x? gpuport.PlotValues|table By default 1, 2, 3 and so on.
---@field names? string[] For the legend. If `y` has names, these choose and order them.
---@field style? gpuport.PlotStyle|table By default "line".
---@field color? string|table A name such as "red", or "#rrggbb".
---@field error? number|gpuport.PlotValues|table How far the error bars reach to either side.
---@field xlabel? string Below the axis.
---@field ylabel? string Beside the axis.
---@field title? string Above the plot.
---@field log? "x"|"y"|"xy" The logarithmic axes.
---@field xlim? number[] The values at the axis's ends. Either may be nil.
---@field ylim? number[] The same for y.
---@field equal? boolean Whether a unit is as long on both axes.
---@field grid? boolean By default there is one.
---@field legend? boolean|string A place such as "top left" or "outside". By default a free one.
---@field size? integer|integer[] The width in pixels, by default 1200, or `{width, height}`.
---@field font? integer The text's height in pixels. By default it follows the size.

-- stylua: ignore
plot.option_names = {
  "y", "x", "names", "style", "color", "error", "xlabel", "ylabel", "title", "log", "xlim", "ylim",
  "equal", "grid", "legend", "size", "font",
}

local PADDING = 0.045 -- Of an axis's length, at each end.
local LARGEST = 1.79e308

local function read_limits(given, what, is_log)
  local limits = {}
  for key, value in pairs(given ~= nil and check.type(given, "table", what) or {}) do
    if key ~= 1 and key ~= 2 then
      check.fail("%s must be a list of two numbers, got the key %s", what, check.describe(key))
    elseif type(value) ~= "number" or value - value ~= 0 or is_log and value <= 0 then
      check.expected(
        value,
        "each of " .. what,
        is_log and "positive and finite" or "a finite number"
      )
    end
    limits[key] = is_log and math.log(value, 10) or value + 0.0
  end
  if limits[1] and limits[1] == limits[2] then
    check.fail("%s must have two different numbers, got %s twice", what, given[1])
  end
  return limits
end

---@class (private) gpuport._Plot
---@field options gpuport.PlotOptions
---@field is_log {x?: boolean, y?: boolean}
---@field limits number[][] For each axis, those that are given.
---@field series gpuport._Series[] With copies of the values.

---@param options any
---@return gpuport._Plot
function plot.read(options)
  if type(options) ~= "table" or options.y == nil then
    check.fail "a plot needs y, as in {x = t, y = u}"
  end
  check.options(options, plot.option_names)
  for _, name in ipairs { "xlabel", "ylabel", "title" } do
    Canvas.check_text(options[name], name)
  end
  for _, name in ipairs { "equal", "grid" } do
    check.type(options[name] or false, "boolean", name)
  end
  if type(options.legend or false) ~= "boolean" then
    check.choice(options.legend, "place for the legend", { "outside", table.unpack(legend.places) })
  end
  local log = options.log and check.choice(options.log, "log axis", { "x", "y", "xy" }) or ""
  local is_log = { x = log:find "x" ~= nil, y = log:find "y" ~= nil }
  local limits =
    { read_limits(options.xlim, "xlim", is_log.x), read_limits(options.ylim, "ylim", is_log.y) }
  return {
    options = options,
    is_log = is_log,
    limits = limits,
    series = Series.read(options, is_log),
  }
end

local function extremes(all, axis, limits)
  local a, b = limits[1] or -LARGEST, limits[2] or LARGEST
  local least, greatest = math.huge, -math.huge
  for _, series in ipairs(all) do
    local low, high = series:extremes(axis, math.min(a, b), math.max(a, b))
    least, greatest = low < least and low or least, high > greatest and high or greatest
  end
  return least, greatest
end

local function axis_of(first, all, axis)
  local name, limits = axis == 1 and "x" or "y", first.limits[axis]
  local is_log, is_whole = first.is_log[name], axis == 1
  local is_padded = axis == 2 or is_log or first.options.equal
  for _, series in ipairs(all) do
    is_padded = is_padded or series:has_marks() or series.bars or series.is_folded
    is_whole = is_whole and series.is_whole
  end
  local low, high = extremes(all, axis, first.limits[3 - axis])
  if low > high then
    low, high = extremes(all, axis, {})
  end
  if low > high then
    check.fail(
      "there is nothing to draw: no point is finite%s",
      first.options.log and " and above zero" or ""
    )
  end
  low, high =
    limits[1] or math.min(low, limits[2] or low), limits[2] or math.max(high, limits[1] or high)
  local size, half = math.max(math.abs(low), math.abs(high)), high / 2 - low / 2
  local margin = is_padded and 2 * PADDING * half or 0
  if math.abs(half) <= math.max(1e-14 * size, 1e-300) then
    margin, limits = is_log and 0.5 or size > 1e-290 and size / 10 or 1, {}
  end
  return {
    first = limits[1] or math.max(low - margin, -LARGEST),
    last = limits[2] or math.min(high + margin, LARGEST),
    label = first.options[name .. "label"],
    is_log = is_log,
    is_whole = is_whole,
  }
end

---The pixels of a curve in a part of a frame's box.
local function place_in(frame, box, part, pairs, is_line)
  local function value_at(axis, fraction)
    return (1 - fraction) * axis.first + fraction * axis.last
  end
  local right, bottom = part.left + part.width, part.top + part.height
  local x0 = value_at(frame.x, (part.left - box.left) / box.width)
  local x1 = value_at(frame.x, (right - box.left) / box.width)
  local y0 = value_at(frame.y, 1 - (bottom - box.top) / box.height)
  local y1 = value_at(frame.y, 1 - (part.top - box.top) / box.height)
  return core.curve(pairs, is_line, x0, x1, part.left, right, y0, y1, bottom, part.top)
end

local function is_free(frame, box, part, all, font)
  local clearance = math.ceil(font / 2)
  part.left, part.width = part.left - clearance, part.width + 2 * clearance
  part.top, part.height = part.top - clearance, part.height + 2 * clearance
  if part.width > box.width or part.height > box.height then
    return false
  end
  for _, series in ipairs(all) do
    if
      #place_in(frame, box, part, series.pairs, series.style ~= "points") > 0
      or series.bars and #place_in(frame, box, part, series.bars, true) > 0
    then
      return false
    end
  end
  return true
end

---Widens one axis about its middle, so that both have the same scale.
local function with_equal_units(x, y, box)
  local across, up = math.abs(x.last - x.first) / box.width, math.abs(y.last - y.first) / box.height
  local function widened(axis, factor)
    local middle, half = axis.first / 2 + axis.last / 2, factor * (axis.last / 2 - axis.first / 2)
    return setmetatable({ first = middle - half, last = middle + half }, { __index = axis })
  end
  return widened(x, math.max(up / across, 1)), widened(y, math.max(across / up, 1))
end

---The margins depend on the ticks, and those on the box, so this goes round again.
local function fit(figure, ruler, x, y, room, is_equal)
  local box, frame = { width = room.width, height = room.height }, nil
  for _ = 1, 3 do
    local shown = is_equal and { with_equal_units(x, y, box) } or { x, y }
    frame = Frame.new(shown[1], shown[2], ruler, box.width, box.height)
    local margins = frame.margins
    margins.right = math.max(margins.right, room.beside)
    box.left, box.width = figure.left + margins.left, room.width - margins.left - margins.right
    box.top, box.height = figure.top, room.height - margins.bottom
    if math.min(box.width, box.height) < 4 * figure.font then
      local advice = room.beside > 0 and "a larger size, a smaller font or legend = false"
        or "a larger size or a smaller font"
      check.fail("the plot has no room beside its labels; give %s", advice)
    end
  end
  if is_equal then
    frame.x, frame.y = with_equal_units(x, y, box)
  end
  return frame, box
end

---Gives a function that draws one of the plots. Without a path, it gives the bytes of a PNG file.
---@param plots gpuport._Plot[] The first one's options set the layout.
---@return fun(plot: gpuport._Plot, path?: string): string?
function plot.lay_out(plots)
  local options, lists, all, parts = plots[1].options, {}, {}, {}
  for i, each in ipairs(plots) do
    lists[i], parts.title = each.series, parts.title or each.options.title
    table.move(each.series, 1, #each.series, #all + 1, all)
  end
  local width, height = view.size(options.size or 1200)
  height = type(options.size) == "table" and height or math.ceil(width * 0.7)
  local usual = math.max(math.floor(math.min(width, 2 * height) / 46 + 0.5), 9)
  parts.font = check.integer(options.font or usual, "the font's height", 4, 500)
  local ruler <close> = Canvas.new(1, 1, parts.font)
  local figure, x, y =
    Figure.new(parts, width, 1), axis_of(plots[1], all, 1), axis_of(plots[1], all, 2)
  local room = {
    width = width - figure.left - figure.right,
    height = height - figure.top - figure.bottom,
    beside = 0,
  }
  local frame, box = fit(figure, ruler, x, y, room, options.equal)

  local size = options.legend ~= false and legend.size(lists, ruler, box.height) or nil
  local place = type(options.legend) == "string" and tostring(options.legend) or nil
  for _, candidate in ipairs(size and legend.places or {}) do
    if
      size
      and not place
      and is_free(frame, box, legend.box(candidate, size, box, parts.font), all, parts.font)
    then
      place = candidate
    end
  end
  place = place or "outside"
  if size and place == "outside" then
    room.beside = legend.breadth(size, parts.font)
    frame, box = fit(figure, ruler, x, y, room, options.equal)
  end
  figure:widen(frame.margins)

  return function(shown, path)
    parts.title = shown.options.title
    return figure:save(path, box.width, box.height, function(canvas)
      if options.grid ~= false then
        frame:draw_grid(canvas, box)
      end
      for _, is_on_top in ipairs { false, true } do -- A model's line mustn't hide the measurements.
        for _, series in ipairs(shown.series) do
          if (series.style == "points") == is_on_top then
            series:draw(canvas, function(pairs, is_line)
              return place_in(frame, box, box, pairs, is_line)
            end)
          end
        end
      end
      frame:draw(canvas, box)
      if size then
        legend.draw(canvas, shown.series, size, legend.box(place, size, box, parts.font))
      end
    end)
  end
end

return plot
