-- Draws arrays in the terminal.

local check = require "gpuport.check"
local colors = require "gpuport.array.colors"
local core = require "gpuport.core"
local format = require "gpuport.array.format"
local storage = require "gpuport.array.storage"

local show = {}

---@class gpuport.ShowOptions: gpuport.ScaleOptions
---@field width? integer The most columns that the plot takes; by default what fits the terminal.
---@field height? integer The most lines that the plot takes.
---@field color? boolean Whether to use colour; by default in a terminal, unless NO_COLOR is set.

local SHADES = { "·", "░", "▒", "▓", "█" }
local RESET = "\27[0m"
local LABEL_WIDTH = 13
local BRAILLE = 0x2800
local DOT_BITS = { [0] = 1, 8, 2, 16, 4, 32, 64, 128 } -- Row by row, in a cell of 4 by 2.

---Which of `count` equal steps of the scale a value is in, from 0, or nil for NaN.
---@param value number
---@param style table
---@param count integer
---@return integer?
local function step_of(value, style, count)
  if value ~= value then
    return nil
  elseif value == style.low and value == style.high then
    return count // 2
  end
  local fraction = (value / 2 - style.low / 2) / (style.high / 2 - style.low / 2)
  return fraction > 0 and math.min(math.floor(math.min(fraction, 1) * count), count - 1) or 0
end

---The lowest and highest value that the line reaches in each column of dots.
---@param vector gpuport.Array
---@param count integer
---@return {low: number, high: number}[]
local function line_spans(vector, count)
  if #vector > count then
    return core.summarize(vector, 1, count)
  end
  local points, spans = core.summarize(vector, 1, #vector), {}
  for column = 1, count do
    local place = 1 + (column - 1) * (#points - 1) / (count - 1)
    local left, right = points[math.floor(place)].low, points[math.ceil(place)].low
    local value = left * (1 - place % 1) + right * (place % 1)
    spans[column] = { low = value, high = value }
  end
  for index, point in ipairs(points) do -- Interpolation alone would cut the peaks.
    spans[1 + math.floor((index - 1) * (count - 1) / math.max(#points - 1, 1) + 0.5)] = point
  end
  return spans
end

---@param vector gpuport.Array
---@param style table
---@return integer[] cells The dots of each character, row by row from the top, from 0.
local function line_dots(vector, style)
  local cells, dot_rows = {}, 4 * style.height
  local previous_low, previous_high
  for column, span in ipairs(line_spans(vector, 2 * style.width)) do
    local low, high = step_of(span.low, style, dot_rows), step_of(span.high, style, dot_rows)
    if low and high then
      local first = previous_high and math.min(low, previous_high + 1) or low
      local last = previous_low and math.max(high, previous_low - 1) or high
      for row = dot_rows - 1 - last, dot_rows - 1 - first do
        local cell = row // 4 * style.width + (column - 1) // 2
        cells[cell] = (cells[cell] or 0) | DOT_BITS[row % 4 * 2 + (column - 1) % 2]
      end
    end
    previous_low, previous_high = low, high
  end
  return cells
end

---@param vector gpuport.Array
---@param style table
---@return string[] lines
local function draw_line(vector, style)
  local labels = { [style.height] = ("%.4g"):format(style.low) }
  labels[1] = ("%.4g"):format(style.high)
  local margin = math.max(#labels[1], #labels[style.height])
  local cells, lines = line_dots(vector, style), {}
  for row = 1, style.height do
    local label = labels[row] or ""
    local parts = { (" "):rep(margin - #label), label, labels[row] and " ┤" or " │" }
    for column = 0, style.width - 1 do
      local dots = cells[(row - 1) * style.width + column]
      table.insert(parts, dots and utf8.char(BRAILLE + dots) or " ")
    end
    lines[row] = table.concat(parts):gsub(" +$", "")
  end
  local last = tostring(#vector)
  table.insert(lines, (" "):rep(margin + 2) .. "1" .. (" "):rep(style.width - 1 - #last) .. last)
  return lines
end

---The escape sequence that sets the foreground (38) or background (48) to a value's colour.
---@param layer integer
---@param value number
---@param style table
---@return string?
local function color_code(layer, value, style)
  local level = step_of(value, style, 256)
  if not level then
    return nil
  end
  return ("\27[%d;2;%d;%d;%dm"):format(layer, style.palette:byte(3 * level + 1, 3 * level + 3))
end

---One character, which stands for two values, one above the other.
---@param upper number
---@param lower number
---@param style table
---@return string
local function heat_cell(upper, lower, style)
  if not style.color then
    local mean = upper ~= upper and lower or lower ~= lower and upper or upper / 2 + lower / 2
    local step = step_of(mean, style, #SHADES)
    return step and SHADES[step + 1] or " "
  end
  local upper_color = color_code(38, upper, style)
  if upper_color then
    return upper_color .. (color_code(48, lower, style) or "") .. "▀" .. RESET
  end
  local lower_color = color_code(38, lower, style)
  return lower_color and lower_color .. "▄" .. RESET or " "
end

---@param style table
---@return string
local function legend(style)
  local bar = {}
  for i = 0, 19 do
    local value = style.low * (1 - i / 19) + style.high * (i / 19)
    bar[i + 1] = heat_cell(value, value, style)
  end
  return ("%.4g %s %.4g"):format(style.low, table.concat(bar), style.high)
end

---@param matrix gpuport.Array
---@param style table
---@return string[] lines
local function draw_heat_map(matrix, style)
  local rows, columns = table.unpack(matrix.shape)
  local zoom = math.min(2 * style.height / rows, style.width / columns, 4)
  zoom = zoom > 1 and math.floor(zoom) or zoom
  local height = math.max(math.floor(rows * zoom + 0.5), math.min(rows, 2))
  local width = math.max(math.floor(columns * zoom + 0.5), math.min(columns, 2))
  rows, columns = math.min(rows, height), math.min(columns, width)
  local parts = core.summarize(matrix, rows, columns)

  local function value_at(y, x)
    local part = parts[y * rows // height * columns + x * columns // width + 1]
    return part and part.mean or 0 / 0
  end
  local lines = {}
  for y = 0, height - 1, 2 do
    local cells = {}
    for x = 0, width - 1 do
      cells[x + 1] = heat_cell(value_at(y, x), value_at(y + 1, x), style)
    end
    table.insert(lines, table.concat(cells))
  end
  table.insert(lines, legend(style))
  return lines
end

---@param array gpuport.Array
---@param options gpuport.ShowOptions
---@return table
local function style_for(array, options)
  local columns, rows = core.terminal_size(io.output())
  local color = options.color
  if color == nil then
    color = columns ~= nil and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  end
  local is_line = #array.shape == 1
  columns = columns and columns >= 20 and math.min(columns, 120) or 80
  rows = rows and rows >= 8 and math.min(rows - 4, 40) or 20
  local width = options.width or is_line and columns - LABEL_WIDTH or columns
  local height = options.height or is_line and math.min(rows, 12) or rows
  local low, high = colors.range(array, options)
  return {
    width = check.integer(width, "the width", 2, 1000),
    height = check.integer(height, "the height", 2, 1000),
    color = check.type(color, "boolean", "color"),
    palette = colors.palette(options),
    low = low,
    high = high,
  }
end

---@param array gpuport.Array
---@param options? gpuport.ShowOptions
function show.show(array, options)
  options = storage.options(options, { "min", "max", "colors", "width", "height", "color" })
  local draw = ({ draw_line, draw_heat_map })[#array.shape]
  if not draw then
    check.fail("show draws a vector or a matrix, got the shape %s; see x:slice", array.shape)
  end
  local style = style_for(array, options)
  local lines = array.size > 0 and draw(array, style) or { "{}" }
  io.write(format.heading(array), "\n", table.concat(lines, "\n"), "\n")
end

return show
