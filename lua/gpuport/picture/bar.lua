-- A colour bar with round ticks, a label, and the extremes of what it colours.

local gp = require "gpuport"
local ticks = require "gpuport.picture.ticks"

local bar = {}

---@class (private) gpuport._Bar: gpuport._Scale
---@field label? string
---@field least? number Of the values, which may lie beyond the scale's ends.
---@field greatest? number

-- In heights of the font.
local THICKNESS, TICK, GAP, SMALL, LONGEST = 1.1, 0.3, 0.35, 0.9, 26
local MOST_STEPS = 8

local function round(value)
  return math.floor(value + 0.5)
end

local function widest(canvas, marks)
  local width = 0
  for _, mark in ipairs(marks) do
    width = math.max(width, canvas:width_of(mark.label))
  end
  return width
end

---The words at the low and high ends, with enough digits to tell them apart.
local function extremes(shown)
  local least, greatest = shown.least, shown.greatest
  if not (least and least < greatest) then
    return "", ""
  end
  local size = math.max(-least, greatest)
  local digits = math.min(4 + math.max(math.floor(math.log(size / (greatest - least), 10)), 0), 15)
  local function label(value) -- What is only rounding reads as 0.
    return ticks.label(math.abs(value) > 1e-12 * size and value or 0, digits)
  end
  return "min " .. label(least), "max " .. label(greatest)
end

local function fraction_of(shown, value)
  local span = shown.high / 2 - shown.low / 2
  return span > 0 and math.min(math.max((value / 2 - shown.low / 2) / span, 0), 1) or 0.5
end

local function draw_strip(canvas, shown, left, top, width, height)
  local is_upright, is_constant = height > width, shown.low == shown.high
  local levels = gp.linspace(0.5, 255.5, 256, { device = "cpu" })
  levels = is_constant and levels:fill(128) or is_upright and 256 - levels or levels
  local scale = { low = 0, high = 256, palette = shown.palette }
  canvas:image(
    levels:reshape(is_upright and { 256, 1 } or { 1, 256 }),
    scale,
    left,
    top,
    width,
    height
  )
  canvas:outline(left, top, width, height)
end

---The width of an upright bar with its words, or the height of a level one.
---@param canvas gpuport._Canvas
---@param shown gpuport._Bar
---@param is_upright boolean
---@return number
function bar.breadth(canvas, shown, is_upright)
  local font = canvas.font
  local strip = font * (THICKNESS + TICK + GAP + (shown.label and 1.8 or 0))
  if not is_upright then
    return strip + font
  end
  local low, high = extremes(shown)
  local ends = math.max(canvas:width_of(low, SMALL * font), canvas:width_of(high, SMALL * font))
  return math.max(strip + widest(canvas, ticks.between(shown.low, shown.high, MOST_STEPS)), ends)
end

---Draws it upright, in the middle of a height.
---@param canvas gpuport._Canvas
---@param shown gpuport._Bar
---@param left integer
---@param top integer
---@param height integer
function bar.draw_upright(canvas, shown, left, top, height)
  local font, low, high = canvas.font, extremes(shown)
  local length = round(math.max(math.min(height - 3.6 * font, LONGEST * font), 2 * font))
  local first, right = top + (height - length) // 2, left + round(THICKNESS * font)
  draw_strip(canvas, shown, left, first, right - left, length)
  local steps = math.min(math.max(math.floor(length / (1.8 * font)), 3), MOST_STEPS)
  local marks, words = ticks.between(shown.low, shown.high, steps), right + (TICK + GAP) * font
  local width = widest(canvas, marks)
  for _, mark in ipairs(marks) do
    local y = canvas:tick_place(first, length, 1 - fraction_of(shown, mark.value))
    canvas:line { right + canvas:hairline(), y, right + TICK * font, y }
    canvas:text(mark.label, words + width, y, { align = 1 })
  end
  canvas:text(high, left, first - 1.3 * font, { size = SMALL * font })
  canvas:text(low, left, first + length + 1.3 * font, { size = SMALL * font })
  local style = { align = 0.5, angle = math.pi / 2, room = length + font }
  canvas:text(shown.label or "", words + width + 1.2 * font, first + length / 2, style)
end

---Draws it level, in the middle of a width.
---@param canvas gpuport._Canvas
---@param shown gpuport._Bar
---@param left integer
---@param top integer
---@param width integer
function bar.draw_level(canvas, shown, left, top, width)
  local font, low, high = canvas.font, extremes(shown)
  local ends = math.max(canvas:width_of(low), canvas:width_of(high), 2 * font)
  local length = round(math.max(math.min(width - 2 * ends, 1.2 * LONGEST * font), 2 * font))
  local first, bottom = left + (width - length) // 2, top + round(THICKNESS * font)
  draw_strip(canvas, shown, first, top, length, bottom - top)
  local each = widest(canvas, ticks.between(shown.low, shown.high, MOST_STEPS)) + font
  local steps = math.min(math.max(math.floor(length / each), 3), MOST_STEPS)
  local words = bottom + (TICK + GAP + 0.5) * font
  for _, mark in ipairs(ticks.between(shown.low, shown.high, steps)) do
    local x = canvas:tick_place(first, length, fraction_of(shown, mark.value))
    canvas:line { x, bottom + canvas:hairline(), x, bottom + TICK * font }
    canvas:text(mark.label, x, words, { align = 0.5 })
  end
  local middle = (top + bottom) / 2
  canvas:text(low, first - 0.6 * font, middle, { size = SMALL * font, align = 1 })
  canvas:text(high, first + length + 0.6 * font, middle, { size = SMALL * font })
  canvas:text(
    shown.label or "",
    left + width / 2,
    words + 1.6 * font,
    { align = 0.5, room = width }
  )
end

return bar
