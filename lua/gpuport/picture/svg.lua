-- The text of an SVG file, for a canvas.

---@class (private) gpuport._Svg
---@field [integer] string
local Svg = {}
Svg.__index = Svg

local PIXELS_PER_POINT = 200 / 72
local LONGEST_PATH = 50000 -- In coordinates. XML parsers limit an attribute's length.

local function decimal(value)
  return (("%.2f"):format(value):gsub(",", "."):gsub("%.?0+$", "", 1)) -- Whatever the locale is.
end

local function add(svg, format, ...)
  local values = { ... }
  for i, value in ipairs(values) do
    values[i] = math.type(value) == "float" and decimal(value) or value
  end
  table.insert(svg, format:format(table.unpack(values)))
end

---@param width integer
---@param height integer
---@return gpuport._Svg
function Svg.new(width, height)
  local svg = setmetatable({}, Svg)
  add(svg, '<?xml version="1.0" encoding="UTF-8"?>')
  add(
    svg,
    '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
      .. 'width="%spt" height="%spt" viewBox="0 0 %d %d" xml:space="preserve" '
      .. 'font-family="DejaVu Sans, Verdana, sans-serif">',
    width / PIXELS_PER_POINT,
    height / PIXELS_PER_POINT,
    width,
    height
  )
  add(svg, '<rect width="%d" height="%d" fill="#fff"/>', width, height)
  return svg
end

---@param points number[]
---@param width number
---@param color integer
---@param is_round? boolean
---@param dash? number[]
function Svg:line(points, width, color, is_round, dash)
  local style = is_round and 'stroke-linecap="round" stroke-linejoin="round"'
    or 'stroke-linecap="square"'
  if dash then
    style = ('%s stroke-dasharray="%s %s"'):format(style, decimal(dash[1]), decimal(dash[2]))
  end
  for first = 1, #points - 3, LONGEST_PATH do
    local steps, command = {}, "M"
    for i = first, math.min(first + LONGEST_PATH, #points - 1), 2 do
      local is_gap = points[i] ~= points[i]
      table.insert(
        steps,
        is_gap and "" or command .. decimal(points[i]) .. " " .. decimal(points[i + 1])
      )
      command = is_gap and "M" or "L"
    end
    local format = '<path d="%s" fill="none" stroke="#%06x" stroke-width="%s" %s/>'
    add(self, format, table.concat(steps), color, width, style)
  end
end

---@param points number[]
---@param corners table
---@param color integer
function Svg:marks(points, corners, color)
  local outline = {}
  for i = 3, #corners, 2 do
    local across, down = corners[i] - corners[i - 2], corners[i + 1] - corners[i - 1]
    table.insert(outline, "l" .. decimal(across) .. " " .. decimal(down))
  end
  if corners.radius then
    local r, diameter = decimal(corners.radius), decimal(2 * corners.radius)
    outline = { ("a%s %s 0 0 0 0 %sa%s %s 0 0 0 0-%s"):format(r, r, diameter, r, r, diameter) }
  end
  local rest = table.concat(outline) .. "z"
  for first = 1, #points, LONGEST_PATH // 5 do
    local steps = {}
    for i = first, math.min(first + LONGEST_PATH // 5 - 1, #points), 2 do
      local x, y = points[i] + corners[1], points[i + 1] + corners[2]
      table.insert(steps, "M" .. decimal(x) .. " " .. decimal(y) .. rest)
    end
    add(self, '<path d="%s" fill="#%06x"/>', table.concat(steps), color)
  end
end

local entities = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }
local anchors = { [0] = "start", [0.5] = "middle", [1] = "end" }

---@param text string
---@param x number
---@param y number
---@param size number
---@param angle number
---@param color integer
---@param align number
function Svg:text(text, x, y, size, angle, color, align)
  if text == "" then
    return
  end
  local place = angle == 0 and 'x="%s" y="%s"'
    or 'transform="translate(%s %s) rotate(' .. decimal(-math.deg(angle)) .. ')"'
  local format = "<text " .. place .. ' font-size="%s" text-anchor="%s" fill="#%06x">%s</text>'
  add(self, format, x, y, size, anchors[align], color, (text:gsub("[&<>]", entities)))
end

local alphabet =
  { ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):byte(1, -1) }

local function base64(bytes)
  local padding = -#bytes % 3
  local text = (bytes .. ("\0"):rep(padding)):gsub("...", function(three)
    local bits = (">I3"):unpack(three)
    local a, b, c, d = bits >> 18, bits >> 12 & 63, bits >> 6 & 63, bits & 63
    return string.char(alphabet[a + 1], alphabet[b + 1], alphabet[c + 1], alphabet[d + 1])
  end)
  return text:sub(1, #text - padding) .. ("="):rep(padding)
end

---@param png string The bytes of a file.
---@param left integer
---@param top integer
---@param width integer
---@param height integer
function Svg:image(png, left, top, width, height)
  local format = '<image x="%d" y="%d" width="%d" height="%d" preserveAspectRatio="none" '
    .. 'style="image-rendering:pixelated" xlink:href="data:image/png;base64,%s"/>'
  add(self, format, left, top, width, height, base64(png))
end

---@return string
function Svg:finish()
  return table.concat(self, "\n") .. "\n</svg>\n"
end

return Svg
