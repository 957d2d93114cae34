-- A picture to draw lines, text and arrays on. Coordinates are pixels from its top left corner.
-- Cairo draws a PNG file. For an SVG file it only measures, since it would turn text into outlines.

local Svg = require "gpuport.picture.svg"
local check = require "gpuport.check"
local core = require "gpuport.core"

---@class (private) gpuport._Canvas
---@field native any
---@field svg? gpuport._Svg
---@field font number The usual height of its text.
local Canvas = {}
Canvas.__index = Canvas

---How values become colours.
---@class (private) gpuport._Scale
---@field low number
---@field high number
---@field palette string

local INK = 0x202428
local MOST_SVG_PIXELS = 1.7e6 -- XML parsers refuse an attribute of 10 MB.
local CAPITAL_HEIGHT = 0.73 -- Of the font's size.

---@param width integer
---@param height integer
---@param font number
---@param path? string Where it will be saved.
---@return gpuport._Canvas
function Canvas.new(width, height, font, path)
  local svg = path and path:lower():find "%.svg$" and Svg.new(width, height) or nil
  local native = svg and core.canvas(1, 1) or core.canvas(width, height)
  return setmetatable({ native = native, svg = svg, font = font }, Canvas)
end

---@param text any
---@param what string
---@return string? text
function Canvas.check_text(text, what)
  local is_line = type(text) == "string" and not text:find "[\0-\31\127]" and utf8.len(text)
  if text ~= nil and (not is_line or text:find "\xEF\xBF[\xBE\xBF]") then -- XML lacks those two.
    check.expected(text, what, "one line of text in UTF-8")
  end
  return text
end

---@class (private) gpuport._Pen
---@field width? number
---@field color? integer
---@field is_round? boolean
---@field dash? number[] The lengths of a dash and a gap.

---@param points number[] x and y in turn. Two NaNs leave a gap.
---@param pen? gpuport._Pen
function Canvas:line(points, pen)
  pen = pen or {}
  local width, color = pen.width or self:hairline(), pen.color or INK
  if self.svg then
    self.svg:line(points, width, color, pen.is_round, pen.dash)
  else
    core.canvas_line(
      self.native,
      points,
      width,
      color,
      pen.is_round,
      table.unpack(pen.dash or { 0, 0 })
    )
  end
end

---Draws a thin line just outside a box.
---@param left integer
---@param top integer
---@param width integer
---@param height integer
---@param color? integer
function Canvas:outline(left, top, width, height, color)
  local half = self:hairline() / 2
  local x0, y0, x1, y1 = left - half, top - half, left + width + half, top + height + half
  self:line({ x0, y0, x1, y0, x1, y1, x0, y1, x0, y0 }, { color = color })
end

---Fills a polygon around each point.
---@param points number[]
---@param corners table Offsets from a point. With the field `radius`, they stand for a circle.
---@param color integer
function Canvas:marks(points, corners, color)
  if self.svg then
    self.svg:marks(points, corners, color)
  else
    core.canvas_marks(self.native, points, corners, color)
  end
end

---The width of a thin line, in whole pixels.
---@return integer
function Canvas:hairline()
  return math.max(math.floor(self.font / 16 + 0.5), 1)
end

---Where a tick is along a side of an outline, so that it covers whole pixels.
---@param start integer
---@param length integer
---@param fraction number
---@return number
function Canvas:tick_place(start, length, fraction)
  local line = self:hairline()
  return start - line / 2 + math.floor((length + line) * fraction + 0.5)
end

---@param text string
---@param size? number By default the canvas's font.
---@return number
function Canvas:width_of(text, size)
  return core.canvas_text_width(self.native, text, size or self.font)
end

---@class (private) gpuport._TextStyle
---@field size? number
---@field color? integer
---@field align? number The fraction of the text before the point: 0, the default, 0.5 or 1.
---@field angle? number Anticlockwise.
---@field room? number Text that is longer than this shrinks.

---Writes text whose capitals are centred on a line through the point.
---@param text string
---@param x number
---@param y number
---@param style? gpuport._TextStyle
function Canvas:text(text, x, y, style)
  style = style or {}
  local size, angle = style.size or self.font, style.angle or 0
  local width = self:width_of(text, size)
  while style.room and width > style.room and size > 4 do
    size = size * math.min(math.max(style.room / width, 0.5), 0.97)
    width = self:width_of(text, size)
  end
  local back, down = self.svg and 0 or (style.align or 0) * width, CAPITAL_HEIGHT * size / 2
  local cos, sin = math.cos(angle), math.sin(angle)
  x, y = x - back * cos + down * sin, y + back * sin + down * cos
  if self.svg then
    self.svg:text(text, x, y, size, angle, style.color or INK, style.align or 0)
  else
    core.canvas_text(self.native, text, x, y, size, angle, style.color or INK)
  end
end

---Stretches a matrix, or an array of red, green and blue, over a box. NaN is left out.
---@param array gpuport.Array
---@param scale gpuport._Scale
---@param left integer
---@param top integer
---@param width integer
---@param height integer
function Canvas:image(array, scale, left, top, width, height)
  local low, high, palette = scale.low, scale.high, scale.palette
  if self.svg then
    local step = math.ceil(math.sqrt(array.shape[1] * array.shape[2] / MOST_SVG_PIXELS))
    local function thinned(count)
      return { math.min((step + 1) // 2, count), -1, step }
    end
    array = array:slice(thinned(array.shape[1]), thinned(array.shape[2]))
    -- Some programs smooth a picture that they enlarge, whatever it asks for.
    local zoom = math.max(math.min(width // array.shape[2], height // array.shape[1], 100), 1)
    zoom = step > 1 and 1 or zoom
    self.svg:image(core.save_png(array, nil, low, high, palette, zoom), left, top, width, height)
  else
    core.canvas_image(self.native, array, low, high, palette, left, top, width, height)
  end
end

---@param path? string
---@return string? png The bytes of a PNG file, if there is no path.
function Canvas:save(path)
  if self.svg then
    return core.write_file(path, self.svg:finish())
  end
  return core.canvas_save(self.native, path)
end

function Canvas:__close()
  local _ <close> = self.native
end

return Canvas
