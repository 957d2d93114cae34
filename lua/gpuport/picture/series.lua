-- The lines and sets of points of a plot: their values, from its options, and how each is drawn.

local Canvas = require "gpuport.picture.canvas"
local check = require "gpuport.check"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local gp = require "gpuport"

---@class (private) gpuport._Series
---@field name? string
---@field shape integer Counts the series that have marks.
---@field style string
---@field color integer
---@field pairs gpuport.Array 2 x n: x and y, or their logarithms.
---@field bars? gpuport.Array The ends of the error bars, with a gap after each.
---@field is_whole boolean Whether x counts.
---@field is_folded boolean Whether x turns back.
local Series = {}
Series.__index = Series

local MOST_SERIES = 1000
local BELOW_ALL = -1e6 -- The logarithm for the end of an error bar that isn't above zero.
local host = { device = "cpu", dtype = "f64" }
local styles = { "line", "dashed", "dotted", "points", "both" }

-- Mostly Okabe and Ito's, which colour-blind eyes tell apart.
local color_names = { "blue", "red", "green", "purple", "orange", "cyan", "black", "gray" }
-- stylua: ignore
local colors = {
  blue = 0x0072B2, red = 0xD5480A, green = 0x009E73, purple = 0xB55FA0, orange = 0xE69F00,
  cyan = 0x56B4E9, black = 0x202428, gray = 0x8A8F98,
}

---An array of f64 on the host.
---@param values any An array, or a list of numbers.
---@param what string
---@return gpuport.Array
function Series.on_host(values, what)
  local replicate = dispatch.find("replicate", values)
  values = replicate and replicate(values) or values
  if type(values) == "table" and not getmetatable(values) then
    values = gp.array(values, { device = "cpu" })
  elseif not check.is(values, "Array") then
    check.expected(values, what, "an array or a list of numbers")
  end
  if values.dtype:find "^c" then
    check.fail("%s is complex; take z:real(), z:imag() or gp.abs(z)", what)
  elseif values.size == 0 or #values.shape == 0 or #values.shape > 2 then
    check.fail(
      "%s must be a vector or a matrix with elements, got the shape %s",
      what,
      values.shape
    )
  end
  return values:to("cpu"):astype "f64"
end

---Whether a value is a table with something for each line, and not a list of numbers.
local function is_for_each(value)
  if type(value) ~= "table" or getmetatable(value) then
    return false
  end
  local first = value[1]
  local is_number = type(first) == "number"
    or type(first) == "userdata" and not check.is(first, "Array")
  return next(value) ~= nil and not is_number
end

---The keys of y in order, and the values of each.
local function split(y, names)
  local keys, values = {}, {}
  if not is_for_each(y) then
    y = Series.on_host(y, "y")
    if (y.shape[2] or 1) > MOST_SERIES then
      check.fail(
        "y has a line for each of its %d columns, and %d is the most",
        y.shape[2],
        MOST_SERIES
      )
    end
    for column = 1, y.shape[2] or 1 do
      keys[column], values[column] = column, y.shape[2] and y:slice({}, column) or y
    end
    return keys, values
  end
  for key in pairs(y) do
    if y[1] == nil and type(key) ~= "string" or y[1] ~= nil and math.type(key) ~= "integer" then
      check.fail("y must be a list or a table by name, got the key %s", check.describe(key))
    end
    table.insert(keys, key)
  end
  table.sort(keys)
  if names and y[1] == nil then
    local known = keys
    keys = {}
    for i, name in ipairs(names) do
      keys[i] = check.choice(name, "name", known)
    end
  end
  return keys, y
end

local function column_of(values, what, count, number, of_all)
  values = Series.on_host(values, what)
  local columns = values.shape[2] or 1
  if #values ~= count or columns ~= 1 and columns ~= of_all then
    local advice = columns == count and "; a line is a column, so see x:transpose" or ""
    check.fail(
      "%s has the shape %s, but its line has %d points%s",
      what,
      values.shape,
      count,
      advice
    )
  end
  return values.shape[2] and values:slice({}, math.min(number, columns)) or values
end

local function color_of(given, number)
  local hex = type(given) == "string" and given:match "^#(%x%x%x%x%x%x)$"
  given = given or color_names[(number - 1) % #color_names + 1]
  return hex and tonumber(hex, 16) or colors[check.choice(given, "colour", color_names)]
end

---Zero leaves a gap. A negative value may do so only below a limit that the user has set.
local function logarithm(values, what, limit_name, options)
  local least = core.summarize(values, 1, 1)[1].low
  if least < 0 and not (options[limit_name] and options[limit_name][1]) then
    local format = "%s goes down to %g, which a log axis can't show; plot gp.abs of it, or set %s"
    check.fail(format, what, least, limit_name)
  end
  return gp.log10(values)
end

local function bars_of(x, y, reach, is_log)
  local bars = gp.full({ 2, #y, 3 }, 0 / 0, host)
  for side, tip in ipairs { y - reach, y + reach } do
    bars:slice(1, {}, side):assign(x)
    bars
      :slice(2, {}, side)
      :assign(is_log and gp.where(gp.le(tip, 0), BELOW_ALL, gp.log10(tip)) or tip)
  end
  return bars:reshape { 2, -1 }
end

local function check_keys(options, keys, names)
  local known, words = {}, {}
  for i, key in ipairs(keys) do
    words[i] = names and names[i] or tostring(key)
    known[key], known[words[i]] = true, true
  end
  for _, option in ipairs { "x", "style", "color", "error" } do
    for key in pairs(is_for_each(options[option]) and options[option] or {}) do
      if not known[key] and not (options.names and is_for_each(options.y) and options.y[key]) then
        check.fail(
          "%s names %s, which isn't in y; %s",
          option,
          check.describe(key),
          check.suggestion(key, words)
        )
      end
    end
  end
end

---@param options gpuport.PlotOptions
---@param is_log {x?: boolean, y?: boolean}
---@return gpuport._Series[]
function Series.read(options, is_log)
  local names = options.names ~= nil and check.type(options.names, "table", "names") or nil
  local keys, values = split(options.y, names)
  if names and (#names ~= #keys or #keys == 0) then
    check.fail("there are %d names for %d lines", #names, #keys)
  end
  for i = 1, names and #names or 0 do
    check.type(names and names[i], "string", "a line's name")
  end
  check_keys(options, keys, names)
  local list, marked = {}, 0
  for number, key in ipairs(keys) do
    local name =
      Canvas.check_text(type(key) == "string" and key or names and names[number], "a line's name")
    local function own(option)
      local given = options[option]
      if is_for_each(given) then
        return given[key] or given[name]
      end
      return given
    end
    local what = name and ('"%s"'):format(name) or "y"
    local y = Series.on_host(values[key], what)
    if (y.shape[2] or 1) > 1 then
      check.fail("%s must be a vector, got the shape %s", what, y.shape)
    elseif options.x ~= nil and own "x" == nil then
      check.fail("x has nothing for %s", what)
    end
    y = y:flatten()
    local x = options.x ~= nil and column_of(own "x", "x", #y, number, #keys) or gp.arange(#y, host)
    local series = {
      name = name,
      shape = marked + 1,
      style = check.choice(
        own "style" or styles[(number - 1) // #color_names % 3 + 1],
        "style",
        styles
      ),
      color = color_of(own "color", number),
      is_whole = gp.eq(x, gp.floor(x)):all(),
      is_folded = #x > 1 and gp.lt(x:diff(), 0):any(),
    }
    x = is_log.x and logarithm(x, "x", "xlim", options) or x
    local reach = own "error"
    if reach ~= nil then
      reach = type(reach) == "number" and gp.full(#y, reach, host) or reach
      reach = column_of(reach, "error", #y, number, #keys)
      if gp.lt(reach, 0):any() then
        check.fail("an error is a distance to either side, but one of %s is negative", what)
      end
      series.bars = bars_of(x, y, reach, is_log.y)
    end
    series.pairs = gp.stack { x, is_log.y and logarithm(y, what, "ylim", options) or y }
    list[number] = setmetatable(series, Series)
    marked = marked + (list[number]:has_marks() and 1 or 0)
  end
  return list
end

---The extremes along an axis, of the points between two values along the other. NaN if none are.
---@param axis integer
---@param low number
---@param high number
---@return number least
---@return number greatest
function Series:extremes(axis, low, high)
  local all = self.bars
      and gp.concat(
        { self.pairs, gp.where(gp.eq(self.bars, BELOW_ALL), 0 / 0, self.bars) },
        { axis = 2 }
      )
    or self.pairs
  local other = all[3 - axis]
  local values <close> = gp.where(gp.ge(other, low) & gp.le(other, high), all[axis], 0 / 0)
  local found = core.summarize(values, 1, 1)[1]
  return found.low, found.high
end

---@return boolean
function Series:has_marks()
  return self.style == "points" or self.style == "both"
end

-- The corners, the turn and the radius of a circle, a square, a triangle, a diamond and so on.
local shapes = { { 20, 0, 1 }, { 4, 0.5, 1.24 }, { 3, 0, 1.4 }, { 4, 0, 1.3 }, { 3, 0.5, 1.4 } }

---Marks are smaller where there are many.
local function outline_of(series, font, crowd)
  local count, turn, radius = table.unpack(shapes[(series.shape - 1) % #shapes + 1])
  radius = radius * font * math.max(0.27 * math.min(100 / crowd, 1) ^ 0.22, 0.06)
  local corners = { radius = count > 4 and radius or nil }
  for k = 0, count - 1 do
    local angle = 2 * math.pi * (k + turn) / count
    corners[2 * k + 1], corners[2 * k + 2] = radius * math.sin(angle), -radius * math.cos(angle)
  end
  return corners
end

---@param canvas gpuport._Canvas
---@param place fun(pairs: gpuport.Array, is_line: boolean): number[] Gives the pixels.
function Series:draw(canvas, place)
  local font, color, style = canvas.font, self.color, self.style
  if self.bars then
    local width, reach = font / 15, font / 5
    canvas:line(place(self.bars, true), { width = width, color = color, is_round = true })
    local cap = { -reach, -width / 2, reach, -width / 2, reach, width / 2, -reach, width / 2 }
    canvas:marks(place(self.bars, false), cap, color)
  end
  if style ~= "points" then
    local width = font / 8
    local dash = style == "dashed" and { 3.2 * width, 3 * width }
      or style == "dotted" and { width / 5, 2.2 * width }
      or nil
    canvas:line(
      place(self.pairs, true),
      { width = width, color = color, is_round = true, dash = dash }
    )
  end
  if self:has_marks() or self.pairs.size == 2 then
    local points = place(self.pairs, false)
    canvas:marks(points, outline_of(self, font, #points / 2), color)
  end
end

return Series
