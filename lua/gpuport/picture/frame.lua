-- The box around a plot or a matrix, with its axes' ticks and labels.

local ticks = require "gpuport.picture.ticks"

---@class (private) gpuport._Axis
---@field first number The value at the left or the bottom. On a log axis, its logarithm.
---@field last number
---@field label? string
---@field is_log? boolean
---@field is_whole? boolean Whether it counts something, and so has no ticks at fractions.

---@class (private) gpuport._Frame
---@field x gpuport._Axis
---@field y gpuport._Axis
---@field ticks table<string, table[]> For "x" and "y": those with labels, and the minor ones.
---@field words number The width of the labels along y.
---@field margins {left: integer, top: integer, right: integer, bottom: integer}
local Frame = {}
Frame.__index = Frame

-- In heights of the font.
local TICK, MINOR_TICK, GAP, LABEL = 0.35, 0.2, 0.35, 1.7
local MOST_STEPS, GRID_COLOR = 9, 0xE3E5E8

local function ticks_of(axis, most)
  local low, high = math.min(axis.first, axis.last), math.max(axis.first, axis.last)
  if axis.is_log then
    return { ticks.logarithmic(low, high, most) }
  end
  local list = ticks.between(low, high, most)
  if axis.is_whole and high - low >= 1 and high - low < most then
    list = {}
    for value = math.ceil(low), math.floor(high) do
      table.insert(list, { value = value, label = ticks.label(value, 15) })
    end
  end
  return { list, {} }
end

local function fraction_of(axis, value)
  return (value / 2 - axis.first / 2) / (axis.last / 2 - axis.first / 2)
end

local function have_room(ruler, axis, list, width)
  for i = 2, #list do
    local apart = width
      * math.abs(fraction_of(axis, list[i].value) - fraction_of(axis, list[i - 1].value))
    if
      apart
      < (ruler:width_of(list[i].label) + ruler:width_of(list[i - 1].label)) / 2 + 1.4 * ruler.font
    then
      return false
    end
  end
  return true
end

---Chooses the ticks for a box of about this size, and finds the margins that they need.
---@param x gpuport._Axis
---@param y gpuport._Axis
---@param ruler gpuport._Canvas
---@param width integer
---@param height integer
---@return gpuport._Frame
function Frame.new(x, y, ruler, width, height)
  local font, along_x = ruler.font, nil
  for most = MOST_STEPS, 2, -1 do
    along_x = ticks_of(x, most)
    if have_room(ruler, x, along_x[1], width) then
      break
    end
  end
  local along_y = ticks_of(y, math.max(math.min(height // (2.2 * font), MOST_STEPS), 3))
  local words, before, after = 0, 0, 0
  for _, tick in ipairs(along_y[1]) do
    words = math.max(words, ruler:width_of(tick.label))
  end
  for _, tick in ipairs(along_x[1]) do
    local place, half = width * fraction_of(x, tick.value), ruler:width_of(tick.label) / 2
    before, after = math.max(before, half - place), math.max(after, place + half - width)
  end
  local margins = {
    left = math.ceil(math.max(words + font * (TICK + GAP + (y.label and LABEL or 0)), before)),
    top = 0,
    right = math.ceil(math.max(after - font / 2, 0)),
    bottom = math.ceil(font * (TICK + GAP + 0.8 + (x.label and LABEL or 0))),
  }
  local frame =
    { x = x, y = y, ticks = { x = along_x, y = along_y }, words = words, margins = margins }
  return setmetatable(frame, Frame)
end

---@class (private) gpuport._PixelBox
---@field left integer
---@field top integer
---@field width integer
---@field height integer

local function place_of(frame, canvas, box, name, tick)
  local fraction = fraction_of(frame[name], tick.value)
  return name == "x" and canvas:tick_place(box.left, box.width, fraction)
    or canvas:tick_place(box.top, box.height, 1 - fraction)
end

---Draws a line for each tick, between two distances from the box's side.
local function draw_lines(frame, canvas, box, name, list, from, to, color)
  local points = {}
  for _, tick in ipairs(list) do
    local at, bottom = place_of(frame, canvas, box, name, tick), box.top + box.height
    local ends = name == "x" and { at, bottom + from, at, bottom + to, 0 / 0, 0 / 0 }
      or { box.left - from, at, box.left - to, at, 0 / 0, 0 / 0 }
    table.move(ends, 1, #ends, #points + 1, points)
  end
  canvas:line(points, { color = color })
end

---@param canvas gpuport._Canvas
---@param box gpuport._PixelBox
function Frame:draw_grid(canvas, box)
  draw_lines(self, canvas, box, "x", self.ticks.x[1], 0, -box.height, GRID_COLOR)
  draw_lines(self, canvas, box, "y", self.ticks.y[1], 0, -box.width, GRID_COLOR)
end

---@param canvas gpuport._Canvas
---@param box gpuport._PixelBox
function Frame:draw(canvas, box)
  local font, half = canvas.font, canvas:hairline() / 2
  canvas:outline(box.left, box.top, box.width, box.height)
  for _, name in ipairs { "x", "y" } do
    for kind, length in ipairs { TICK, MINOR_TICK } do
      draw_lines(self, canvas, box, name, self.ticks[name][kind], half, length * font // 1 + half)
    end
  end
  local below, beside =
    box.top + box.height + (TICK + GAP + 0.5) * font, box.left - (TICK + GAP) * font
  for _, tick in ipairs(self.ticks.x[1]) do
    canvas:text(tick.label, place_of(self, canvas, box, "x", tick), below, { align = 0.5 })
  end
  for _, tick in ipairs(self.ticks.y[1]) do
    canvas:text(tick.label, beside, place_of(self, canvas, box, "y", tick), { align = 1 })
  end
  local level = { align = 0.5, room = box.width + 2 * font }
  canvas:text(self.x.label or "", box.left + box.width / 2, below + (LABEL - 0.1) * font, level)
  local upright = { align = 0.5, angle = math.pi / 2, room = box.height + 2 * font }
  canvas:text(
    self.y.label or "",
    beside - self.words - (LABEL - 0.5) * font,
    box.top + box.height / 2,
    upright
  )
end

return Frame
