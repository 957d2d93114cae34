-- Frames a shape and turns it to face the viewer, for src/geometry/render.c to draw.

local arguments = require "gpuport.geometry.arguments"
local builders = require "gpuport.geometry.builder"
local check = require "gpuport.check"
local core = require "gpuport.core"
local extent = require "gpuport.geometry.extent"
local primitives = require "gpuport.geometry.primitives"
local transforms = require "gpuport.geometry.transforms"
local view = require "gpuport.picture.view"

---@class gpuport.RenderOptions
---@field size? integer|integer[] Pixels a side, or `{width, height}`. The default is 512.
---@field box? gpuport.Box What to show. With two axes, the picture is a plot of the plane z = 0.
---@field from? number[] The direction of the viewer. The default is `{1, -1.6, 1.1}`.
---@field up? number[]|"x"|"y"|"z" The default is "z".
---@field zoom? number The default is 1, which fits the box.
---@field color? number[] Red, green and blue, from 0 to 1.
---@field background? number[] Likewise. The default is white.
---@field contours? number|false The step between a plot's contours. Formulas have none by default.

local option_names = { "size", "box", "from", "up", "zoom", "color", "background", "contours" }

local function plain(value, what, each)
  return each(check.type(value, "number", what), what)
end

local function channel(value, what)
  if type(value) ~= "number" or not (value >= 0 and value <= 1) then
    check.expected(value, what, "from 0 to 1")
  end
  return value
end

-- The shape's own bounds. Along an axis where it has none, as much as the others, or -1 to 1.
local function default_box(tape)
  local box, widest, is_cut = tape.bounds, 0, false
  for axis = 1, #box.min do
    local width = box.max[axis] - box.min[axis]
    widest = width < math.huge and math.max(widest, width) or widest
  end
  widest = widest > 0 and widest or 2
  for axis = 1, #box.min do
    local low, high = box.min[axis], box.max[axis]
    if low == -math.huge or high == math.huge then
      low = low > -math.huge and low or math.min(high, widest / 2) - widest
      high, is_cut = math.min(high, low + widest), true
    end
    local margin = high > low and 0 or widest / 2
    box.min[axis], box.max[axis] = low - margin, high + margin
  end
  return box, is_cut
end

-- The directions down, right and away, as the rows of a matrix.
local function view_axes(options)
  local axes, rows = view.axes(options), {}
  for axis = 1, 3 do
    rows[axis], rows[3 + axis], rows[6 + axis] = -axes[2][axis], axes[1][axis], -axes[3][axis]
  end
  return rows
end

local plot_axes = { 0, -1, 0, 1, 0, 0, 0, 0, 1 }

local function cut_to(shape, ends)
  local sizes, centre = {}, {}
  for axis = 1, 3 do
    sizes[axis], centre[axis] = ends[axis + 3] - ends[axis], (ends[axis] + ends[axis + 3]) / 2
  end
  return shape & primitives.box(sizes):translate(centre)
end

-- The box that the picture shows, in the viewer's axes, with square pixels.
local function framed(seen, width, height, zoom)
  local low, high = seen.low, seen.high
  local pixel = math.max((high[1] - low[1]) / height, (high[2] - low[2]) / width) / zoom
  local down, right = (low[1] + high[1]) / 2, (low[2] + high[2]) / 2
  local tall, wide = pixel * height / 2, pixel * width / 2
  return { down - tall, right - wide, low[3] - pixel, down + tall, right + wide, high[3] + pixel }
end

---@param tape gpuport.SolidTape
---@param path string
---@param options any
return function(tape, path, options)
  arguments.extension(path, "render", { "png" })
  options = check.options(options, option_names)
  local width, height = view.size(options.size or 512)
  local zoom = plain(options.zoom or 1, "the zoom", arguments.positive)
  local color = arguments.vector(options.color or { 0.36, 0.6, 0.86 }, "the color", channel)
  local background = arguments.vector(options.background or { 1, 1, 1 }, "the background", channel)

  local box, is_cut = options.box, true
  if box == nil then
    box, is_cut = default_box(tape)
  end
  local ends, dim = arguments.box(box)
  local axes = dim == 2 and plot_axes or view_axes(options)
  local shape = dim == 3 and is_cut and cut_to(tape.shape, ends) or tape.shape
  local mesh = dim == 3 and rawget(shape, "is_closed") and rawget(shape, "_mesh")
  local turned = transforms.in_axes(shape, axes)
  local sdf <close> = not mesh
    and builders.compile(turned, tape.parameters, tape.device, tape.dtype).sdf

  local shown = extent.new({ table.unpack(ends, 1, 3) }, { table.unpack(ends, 4, 6) }, 1, 1)
  local seen = extent.moved(shown, axes, builders.origin, 1)
  zoom = zoom / ((dim == 2 and is_cut) and 1 or 1.08)
  local frame = framed(seen, width, height, zoom)
  local contours
  if dim == 2 then
    local step = options.contours or 0
    if options.contours == nil and not shape._has_formula then -- A formula's scale is unknown.
      step = (frame[4] - frame[1]) / 40
    end
    contours = plain(step, "the step between contours", arguments.size)
  end
  core.render_solid(
    mesh or sdf,
    frame,
    path,
    width,
    height,
    color,
    background,
    contours,
    mesh and axes
  )
end
