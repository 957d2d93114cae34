-- A matrix as a figure, with axes, a colour bar and a title.

local Canvas = require "gpuport.picture.canvas"
local Figure = require "gpuport.picture.figure"
local Frame = require "gpuport.picture.frame"
local Series = require "gpuport.picture.series"
local check = require "gpuport.check"
local gp = require "gpuport"

local matrix = {}

-- In pixels, along the longer side.
local USUAL_EXTENT, MOST_EXTENT = 800, 3000
local MOST_ASPECT = 5 -- Beyond this, axes have different scales by default.
local dark = { low = 0, high = 1, palette = ("\32"):rep(3 * 256) }

---An axis from the coordinates of the elements' centres. If those are uneven, it has the borders
---between the elements.
local function axis_through(given, name, count)
  local centres = Series.on_host(given or { 1, count }, name):flatten()
  if #centres == 2 and count ~= 2 then
    centres = gp.linspace(centres[1], centres[2], count, { device = "cpu" })
  elseif #centres ~= count then
    local format =
      "%s has %d coordinates for %d elements; the matrix is indexed [x][y], as gp.meshgrid gives it"
    check.fail(format, name, #centres, count)
  end
  local steps = count > 1 and centres:diff() or gp.ones(1, { device = "cpu" })
  local least, most = steps:min(), steps:max()
  if
    not ((least > 0 or most < 0) and most - least < math.huge and centres[1] - centres[1] == 0)
  then
    check.fail("%s must be finite, and rise or fall all along", name)
  end
  local from, to = centres[1] - steps[1] / 2, centres[count] + steps[#steps] / 2
  local axis = { first = math.min(from, to), last = math.max(from, to), is_whole = given == nil }
  axis.is_reversed = from > to
  if (most - least) * count > 0.1 * math.abs(most) then
    axis.borders = (centres:slice { 2, -1 } - steps / 2):sorted()
  end
  return axis
end

---Makes an axis of the array rise, with evenly spaced elements.
local function evened(array, axis, along, pixels)
  array = axis.is_reversed and array:flip { axis = along } or array
  if not axis.borders then
    return array
  end
  local half = (axis.last - axis.first) / pixels / 2
  local centres = gp.linspace(axis.first + half, axis.last - half, pixels, { device = "cpu" })
  return array:gather(axis.borders:searchsorted(centres):to(array.device), { axis = along })
end

local function axes_of(array, options)
  local rows, columns = table.unpack(array.shape)
  if options.extent ~= nil and (options.x ~= nil or options.y ~= nil) then
    check.fail "give either x and y, or the extent"
  elseif options.x ~= nil or options.y ~= nil then
    return axis_through(options.x, "x", rows), axis_through(options.y, "y", columns)
  elseif options.extent == nil then
    return { first = 0.5, last = columns + 0.5, is_whole = true }, {
      first = rows + 0.5,
      last = 0.5,
      is_whole = true,
    }
  end
  local ends = Series.on_host(options.extent, "the extent"):flatten():totable()
  local area = #ends == 4 and math.abs((ends[2] - ends[1]) * (ends[4] - ends[3])) or 0
  if not (area > 0 and area < math.huge) then
    check.fail "the extent must be {left, right, bottom, top}, with finite numbers that differ"
  end
  return { first = ends[1], last = ends[2] }, { first = ends[3], last = ends[4] }
end

local function size_with_axes(array, x, y, options)
  local aspect = math.abs((x.last - x.first) / (y.last - y.first))
  local is_equal = options.equal
  if is_equal == nil then
    is_equal = math.max(aspect, 1 / aspect) <= MOST_ASPECT * 1.05
  end
  aspect = check.type(is_equal, "boolean", "equal") and aspect or 1.4
  local elements = math.max(array.shape[1], array.shape[2])
  local usual =
    math.max(USUAL_EXTENT * math.min(math.max(aspect, 1), 2) ^ 0.6, math.min(elements, MOST_EXTENT))
  local extent = options.zoom and elements * options.zoom or usual
  local width, height = extent * math.min(aspect, 1), extent * math.min(1 / aspect, 1)
  return math.max(math.floor(width + 0.5), 1), math.max(math.floor(height + 0.5), 1)
end

---Whether the options ask for axes.
---@param options gpuport.PictureOptions
---@return boolean
function matrix.has_axes(options)
  local is_implied = options.x or options.y or options.extent or options.xlabel or options.ylabel
  return check.type(options.axes or false, "boolean", "axes")
    or options.axes == nil and is_implied ~= nil
end

---@param array gpuport.Array
---@param path? string
---@param scale gpuport._Bar
---@param options gpuport.PictureOptions
---@return string? png The bytes of a PNG file, if there is no path.
function matrix.save(array, path, scale, options)
  local is_colored = #array.shape == 3
  if
    #array.shape < 2
    or #array.shape > 3
    or array.size == 0
    or is_colored and (options.bar or options.label)
  then
    local format = "%s needs a matrix with elements, got the shape %s"
    check.fail(format, is_colored and "a bar or a label" or "a picture with labels", array.shape)
  end
  local rows, columns = table.unpack(array.shape)
  local zoom = options.zoom or math.max(USUAL_EXTENT // math.max(rows, columns), 1)
  zoom = check.integer(zoom, "the zoom", 1, 1000)
  local width, height, x, y = zoom * columns, zoom * rows, axes_of(array, options)
  local has_axes, is_field = matrix.has_axes(options), options.x ~= nil or options.y ~= nil
  if has_axes or is_field then
    width, height = size_with_axes(array, x, y, options)
  end
  if is_field then
    array = evened(evened(array, x, 1, width), y, 2, height)
    array = array:transpose(is_colored and { 2, 1, 3 } or { 2, 1 }):flip { axis = 1 }
  end
  scale.label = Canvas.check_text(options.label, "the label")
  local parts = { title = Canvas.check_text(options.title, "the title") }
  parts.bar = options.bar ~= false and not is_colored and scale or nil
  parts.font = options.font and check.integer(options.font, "the font's height", 4, 500)
  local extent = math.max(width, height)
  local figure = Figure.new(
    parts,
    has_axes and extent * (width > 1.9 * height and 1.2 or 1.7) or extent * 6 // 5,
    width / height
  )
  if not path then -- The frames of an animation have one size, whatever their titles.
    figure.least_width =
      Figure.new({ bar = parts.bar, font = figure.font }, extent, width / height).least_width
  end
  local frame
  if has_axes then
    local ruler <close> = Canvas.new(1, 1, figure.font)
    x.label, y.label =
      Canvas.check_text(options.xlabel, "xlabel"), Canvas.check_text(options.ylabel, "ylabel")
    frame = Frame.new(x, y, ruler, width, height)
    figure:widen(frame.margins)
  end

  local room_x, room_y = math.max(width, figure.least_width), math.max(height, figure.least_height)
  return figure:save(path, room_x, room_y, function(canvas, left, top)
    left, top = left + (room_x - width) // 2, top + (room_y - height) // 2
    if not frame and array.dtype:find "^f" and gp.isnan(array):any() then
      -- Shifted copies outline what isn't NaN, since the lightest colours are nearly white.
      local line = canvas:hairline()
      for _, shift in ipairs { { -line, 0 }, { line, 0 }, { 0, -line }, { 0, line } } do
        canvas:image(array, dark, left + shift[1], top + shift[2], width, height)
      end
    elseif not frame then
      canvas:outline(left, top, width, height)
    end
    canvas:image(array, scale, left, top, width, height)
    if frame then
      frame:draw(canvas, { left = left, top = top, width = width, height = height })
    end
  end)
end

return matrix
