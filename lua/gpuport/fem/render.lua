-- Draws a space's mesh, coloured by one field and deformed by another.

local Canvas = require "gpuport.picture.canvas"
local check = require "gpuport.check"
local colors = require "gpuport.array.colors"
local core = require "gpuport.core"
local gp = require "gpuport"
local output = require "gpuport.fem.output"
local sides = require "gpuport.sides"
local surface = require "gpuport.picture.surface"
local ticks = require "gpuport.picture.ticks"
local view = require "gpuport.picture.view"

---@class gpuport.Space
local Space = require "gpuport.fem.space"

---@class gpuport.SpaceRenderOptions: gpuport.ScaleOptions
---@field field? gpuport.Array|gpuport.Result At nodes or on cells. A vector shows its magnitude.
---@field displacement? gpuport.Array Moves the nodes.
---@field scale? number Multiplies the displacement. By default it makes a small one easy to see.
---@field label? string What the bar measures. By default the name of a result such as a stress.
---@field title? string Above the picture.
---@field bar? boolean Whether a field gets its colour bar. By default true.
---@field size? integer|integer[] The longer side, by default 1200 pixels, or `{width, height}`.
---@field from? number[]|string The direction of the viewer in 3-D. By default `{1, -1.6, 1.1}`.
---@field up? number[]|string By default "z".
---@field edges? boolean Whether to draw outlines and sharp edges. By default true.
---@field mesh? boolean Whether to draw the cells' edges. By default false.

---What a picture was drawn with. Give it to later frames, so that they can be compared.
---@class gpuport.Rendering
---@field min? number The value at the low end of the colour bar.
---@field max? number The value at its high end.
---@field scale? number The factor of the displacement.

-- stylua: ignore
local option_names = {
  "field", "displacement", "scale", "min", "max", "colors", "label", "title", "bar", "size", "from",
  "up", "edges", "mesh",
}
local flat_axes = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }

local SHOWN_DISPLACEMENT = 0.1 -- At most, of the mesh's diagonal.
local STEP_PIXELS, MAX_DIVISIONS = 4, 32 -- Of the straight steps along a face.

local function is_on(options, name, default)
  return options[name] == nil and default or check.type(options[name] or false, "boolean", name)
end

local function width_of(field)
  return field.values.size // math.max(field.values.shape[1] or 1, 1)
end

---@param layout gpuport._Layout
---@param field gpuport._SavedField
---@return number least Above the greatest if no value is finite.
---@return number greatest
---@return boolean is_finite
local function range_of(layout, field)
  local in_solid = sides.in_solid(field.values)
  field = in_solid == field.values and field or { name = field.name, values = in_solid }
  local arguments = output.add_arguments({}, field)
  local least, greatest, is_finite = core.fem_range(layout.numbering, table.unpack(arguments))
  return layout:reduce(least, "min"),
    layout:reduce(greatest, "max"),
    layout:reduce(is_finite and 1 or 0, "min") == 1
end

---@param layout gpuport._Layout
---@param options gpuport.SpaceRenderOptions
---@return gpuport._SavedField field
---@return gpuport._Bar bar
local function read_colors(layout, options)
  local given = options.field --[[@as any]]
  local field = output.read_field(layout, "field", given)
  if width_of(field) > 3 then
    local advice = 'choose one, as with x:slice({}, 1), stress:component "xx" or stress:von_mises()'
    check.fail("the field has %d numbers at each point; %s", width_of(field), advice)
  end
  local least, greatest = range_of(layout, field)
  local ends = least <= greatest and { least, greatest } or { 0, 0 }
  if ends[2] - ends[1] < 1e-11 * math.abs(ends[2]) then -- Only rounding varies.
    ends[1], least = ends[2], greatest
  end
  local low, high = colors.range(gp.array(ends, { device = "cpu" }), options)
  local name = not check.is_any_array(given) and given.name or nil
  return field,
    {
      low = low,
      high = high,
      palette = colors.palette(options, true),
      label = Canvas.check_text(options.label or name, "the label"),
      least = least,
      greatest = greatest,
    }
end

---@param layout gpuport._Layout
---@param options gpuport.SpaceRenderOptions
---@param diagonal number
---@return gpuport._SavedField displacement
---@return number scale
local function read_displacement(layout, options, diagonal)
  local moves = output.read_field(layout, "displacement", options.displacement)
  if moves.is_by_cell or width_of(moves) ~= layout.dim then
    local format = "the displacement must have the shape {%d, %d}, got %s"
    check.fail(format, layout.total.nodes, layout.dim, layout.nodal(options.displacement).shape)
  end
  local _, largest, is_finite = range_of(layout, moves)
  local scale = options.scale
  if not is_finite then
    check.fail "the displacement has a NaN or an infinity"
  elseif scale == nil then
    -- A large displacement is shown as it is, unless it is far too large, as a mode's may be.
    local fitting = SHOWN_DISPLACEMENT * diagonal / largest
    local is_true = fitting == math.huge or fitting < 2 and largest <= diagonal
    return moves, is_true and 1 or ticks.round_down(fitting)
  elseif type(scale) ~= "number" or not (math.abs(scale) < math.huge) then
    check.expected(scale, "the scale", "a finite number")
  end
  return moves, scale --[[@as number]]
end

---Enough steps for the widest face to look smooth, as long as there are fewer points than pixels.
local function divisions_for(layout, faces, widest, pixels)
  local wanted = math.ceil(layout:reduce(widest, "max") * pixels / STEP_PIXELS)
  local affordable = math.floor(pixels / 2 / math.sqrt(layout:reduce(faces)))
  local needed = math.max(layout.order, layout.mesh.geometry_order)
  return math.max(math.min(wanted, math.max(affordable, needed), MAX_DIVISIONS), 1)
end

local function middle_and_diagonal(bounds)
  local middle, diagonal = { 0, 0, 0 }, 0
  for axis, low in ipairs(bounds.min) do
    middle[axis], diagonal = (low + bounds.max[axis]) / 2, diagonal + (bounds.max[axis] - low) ^ 2
  end
  return middle, math.sqrt(diagonal)
end

---Draws the mesh to a .png file: in 3-D its shaded surface, and in 2-D flat. A field colours it and
---gets a bar, and a displacement deforms it. It needs the cairo library.
---@param path string
---@param options? gpuport.SpaceRenderOptions
---@return gpuport.Rendering
function Space:render(path, options)
  local layout = self:_layout()
  output.check_path(path, ".png")
  core.check_open "files"
  if check.is_any_array(options) then
    check.fail "a field goes in a table of options: write V:render(path, {field = u})"
  end
  options = check.options(options, option_names)
  local is_solid = layout.dim == 3
  if not is_solid and (options.from or options.up) then
    check.fail 'a 2-D mesh is drawn flat, so it takes neither "from" nor "up"'
  elseif options.scale and not options.displacement then
    check.fail 'a scale needs a displacement; the colours\' range is "min" and "max"'
  end
  local axes = is_solid and view.axes(options) or flat_axes
  local width, height = view.size(options.size or 1200)
  local style = {
    width = width,
    height = height,
    is_trimmed = type(options.size) ~= "table",
    palette = colors.palette(options, true),
    is_shaded = is_solid,
    has_edges = is_on(options, "edges", true),
    has_patch_lines = is_on(options, "mesh", false),
  }
  local middle, diagonal = middle_and_diagonal(layout:bounds())
  local field, bar, moves, scale
  if options.field ~= nil then
    field, bar = read_colors(layout, options)
  end
  if options.displacement ~= nil then
    moves, scale = read_displacement(layout, options, diagonal)
  end
  local parts = {
    title = Canvas.check_text(options.title, "the title"),
    bar = is_on(options, "bar", true) and bar or nil,
    note = scale == 1 and "Deformation to scale"
      or scale and "Deformation × " .. ticks.label(scale),
    axes = is_solid and axes or nil,
  }

  local faces <close>, count, widest = core.fem_outer_faces(layout.numbering)
  local divisions = divisions_for(layout, count, widest / diagonal, math.max(width, height))
  local arguments =
    { bar and bar.low or 0, bar and bar.high or 0, scale or 0, table.unpack(middle) }
  for _, axis in ipairs(axes) do
    table.move(
      { axis[1] / diagonal, axis[2] / diagonal, axis[3] / diagonal },
      1,
      3,
      #arguments + 1,
      arguments
    )
  end
  output.add_arguments(output.add_arguments(arguments, field), moves)
  local own <close> = core.fem_patches(faces, gp.device "cpu", divisions, table.unpack(arguments))
  local patches = layout:collect(own)
  layout:once(function()
    surface.save(patches, path, parts, style)
  end)
  return { min = bar and bar.low, max = bar and bar.high, scale = scale }
end
