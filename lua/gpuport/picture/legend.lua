-- A plot's legend, and a place for it where it hides nothing.

local legend = {}

-- In heights of the font.
local TEXT, ROW, SAMPLE, GAP, PADDING, INSET = 0.92, 1.35, 1.9, 0.5, 0.5, 0.6
local EDGE_COLOR = 0xC4C8CE

---Best first.
---@type string[]
legend.places =
  { "top right", "top left", "bottom right", "bottom left", "right", "left", "top", "bottom" }

---@class (private) gpuport._LegendSize
---@field width integer
---@field height integer
---@field rows integer
---@field pitch number Of its columns.

---Enough for any of the lists. Nothing if they have no names.
---@param lists gpuport._Series[][]
---@param ruler gpuport._Canvas
---@param room integer The greatest height.
---@return gpuport._LegendSize?
function legend.size(lists, ruler, room)
  local font, count, words = ruler.font, 0, 0
  for _, list in ipairs(lists) do
    for i, series in ipairs(list[1].name and list or {}) do
      count, words = math.max(count, i), math.max(words, ruler:width_of(series.name, TEXT * font))
    end
  end
  if count == 0 then
    return nil
  end
  local columns = math.ceil(count / math.max(math.floor((room / font - PADDING) / ROW), 1))
  local rows, pitch = math.ceil(count / columns), words + (SAMPLE + GAP + PADDING) * font
  local height = math.ceil((rows * ROW + PADDING) * font)
  return {
    width = math.ceil(columns * pitch + PADDING * font),
    height = height,
    rows = rows,
    pitch = pitch,
  }
end

---The room that it takes beside a frame.
---@param size gpuport._LegendSize
---@param font number
---@return integer
function legend.breadth(size, font)
  return size.width + math.ceil(INSET * font)
end

---@param place string One of `places`, or "outside".
---@param size gpuport._LegendSize
---@param frame gpuport._PixelBox
---@param font number
---@return gpuport._PixelBox
function legend.box(place, size, frame, font)
  local box, inset = { width = size.width, height = size.height }, math.ceil(INSET * font)
  if place == "outside" then
    box.left, box.top = frame.left + frame.width + inset, frame.top
    return box
  end
  local across = place:find "left" and 0 or place:find "right" and 1 or 0.5
  local down = place:find "top" and 0 or place:find "bottom" and 1 or 0.5
  box.left = frame.left + inset + math.floor(across * (frame.width - size.width - 2 * inset))
  box.top = frame.top + inset + math.floor(down * (frame.height - size.height - 2 * inset))
  return box
end

---@param canvas gpuport._Canvas
---@param list gpuport._Series[]
---@param size gpuport._LegendSize
---@param box gpuport._PixelBox
function legend.draw(canvas, list, size, box)
  local font, width, height = canvas.font, box.width, box.height
  canvas:marks({ box.left, box.top }, { 0, 0, width, 0, width, height, 0, height }, 0xFFFFFF)
  canvas:outline(box.left, box.top, width, height, EDGE_COLOR)
  for i, series in ipairs(list) do
    local x = box.left + PADDING * font + (i - 1) // size.rows * size.pitch
    local y = box.top + (PADDING / 2 + ((i - 1) % size.rows + 0.5) * ROW) * font
    local middle, low, high = x + SAMPLE * font / 2, y + 0.45 * font, y - 0.45 * font
    series:draw(canvas, function(pairs, is_line)
      if pairs == series.bars then
        return { middle, low, middle, high }
      end
      return is_line and { x, y, x + SAMPLE * font, y } or { middle, y }
    end)
    canvas:text(series.name or "", x + (SAMPLE + GAP) * font, y, { size = TEXT * font })
  end
end

return legend
