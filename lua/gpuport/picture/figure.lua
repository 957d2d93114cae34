-- Lays out a picture with its title, its colour bar, and a footer with the axes and a note.

local Canvas = require "gpuport.picture.canvas"
local bar = require "gpuport.picture.bar"

---@class (private) gpuport._FigureParts
---@field title? string
---@field bar? gpuport._Bar
---@field note? string
---@field font? integer By default it follows the picture's size.
---@field axes? number[][] Of the view, to show where x, y and z point.

---@class (private) gpuport._Figure
---@field parts gpuport._FigureParts
---@field font number
---@field is_wide boolean Whether the bar lies below the picture.
---@field left integer This and the next three are the margins.
---@field top integer
---@field right integer
---@field bottom integer
---@field footer integer
---@field border integer
---@field bar_gap integer From the picture.
---@field least_width integer This and the next are what the words need beside the picture.
---@field least_height integer
local Figure = {}
Figure.__index = Figure

-- In heights of the font.
local BORDER, GAP, TITLE, ARROW = 1, 1.5, 1.2, 1.7
local axis_colors = { 0xC0392B, 0x1E8449, 0x2060B0 }

---@param parts gpuport._FigureParts
---@param extent integer The longer side in pixels, which sets the size of the text.
---@param aspect number The width over the height of what is shown.
---@return gpuport._Figure
function Figure.new(parts, extent, aspect)
  local font = parts.font or math.max(math.floor(extent / 56 + 0.5), 11)
  local ruler <close> = Canvas.new(1, 1, font)
  local is_wide, border = aspect > 1.9, math.ceil(BORDER * font)
  local breadth = parts.bar and math.ceil(GAP * font + bar.breadth(ruler, parts.bar, not is_wide))
  local footer = math.ceil(font * (parts.axes and 2 * ARROW + 1.4 or parts.note and 2 or 0))
  local words = math.max(
    ruler:width_of(parts.title or "", TITLE * font),
    ruler:width_of(parts.note or "") + (parts.axes and footer + font or 0)
  )
  local beside = not is_wide and breadth or 0
  return setmetatable({
    parts = parts,
    font = font,
    is_wide = is_wide,
    left = border,
    top = border + math.ceil(parts.title and (TITLE + 1) * font or 0),
    right = border + beside,
    bottom = border + footer + (is_wide and breadth or 0),
    footer = footer,
    border = border,
    bar_gap = math.floor(GAP * font),
    least_width = math.max(math.ceil(words) - beside, is_wide and breadth and 24 * font or 0),
    least_height = beside > 0 and 14 * font or 0,
  }, Figure)
end

---Makes room around the picture, inside the title and the bar.
---@param margins {left: integer, top: integer, right: integer, bottom: integer}
function Figure:widen(margins)
  for side, pixels in pairs(margins) do
    self[side] = self[side] + pixels
  end
  self.bar_gap = self.bar_gap + (self.is_wide and margins.bottom or margins.right)
end

local function draw_axes(canvas, axes, x, y)
  local font = canvas.font
  for axis, name in ipairs { "x", "y", "z" } do
    local right, down = axes[1][axis], -axes[2][axis]
    local length, color = math.sqrt(right ^ 2 + down ^ 2), axis_colors[axis]
    if length > 0.1 then
      local reach, words = ARROW * font, ARROW * font + 0.55 * font / length
      canvas:line(
        { x, y, x + reach * right, y + reach * down },
        { width = font / 11, color = color }
      )
      local style = { align = 0.5, size = 0.9 * font, color = color }
      canvas:text(name, x + words * right, y + words * down - 0.1 * font, style)
    end
  end
end

---@param path? string
---@param width integer This and the height are of the room within the margins.
---@param height integer
---@param draw fun(canvas: gpuport._Canvas, left: integer, top: integer)
---@return string? png The bytes of a PNG file, if there is no path.
function Figure:save(path, width, height, draw)
  local parts, font, left, top, border = self.parts, self.font, self.left, self.top, self.border
  local whole_width, whole_height = left + width + self.right, top + height + self.bottom
  local canvas <close> = Canvas.new(whole_width, whole_height, font, path)
  draw(canvas, left, top)
  local title = { size = TITLE * font, align = 0.5, room = whole_width - 2 * border }
  local is_short = canvas:width_of(parts.title or "", title.size) <= width
  local centre = is_short and left + width / 2 or whole_width / 2
  canvas:text(parts.title or "", centre, border + TITLE * font / 2, title)
  if parts.bar and self.is_wide then
    bar.draw_level(canvas, parts.bar, left, top + height + self.bar_gap, width)
  elseif parts.bar then
    bar.draw_upright(canvas, parts.bar, left + width + self.bar_gap, top, height)
  end
  local middle = whole_height - border - (parts.axes and self.footer - font or font) / 2
  if parts.axes then
    draw_axes(canvas, parts.axes, border + self.footer / 2, middle)
  end
  local room = whole_width - 2 * border - (parts.axes and self.footer or 0)
  canvas:text(parts.note or "", whole_width - border, middle, { align = 1, room = room })
  return canvas:save(path)
end

return Figure
