-- Saves a space's fields for ParaView.

local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local core = require "gpuport.core"
local object = require "gpuport.fem.object"

---@class gpuport.Space
local Space = require "gpuport.fem.space"

---@class gpuport.VtuOptions
---@field high_order? boolean Write VTK's Lagrange cells, not linear ones between the nodes.

---@param path any
---@param extension string
---@return string stem
local function check_path(path, extension)
  check.type(path, "string", "the path")
  if path:sub(-#extension):lower() ~= extension then
    check.expected(path, "the path", "the name of a " .. extension .. " file")
  end
  return path:sub(1, -#extension - 1)
end

---XML has no way to hold other text.
---@param text any
---@param what string
local function check_xml_text(text, what)
  if type(text) ~= "string" or text == "" or text:find "%c" or not utf8.len(text) then
    check.expected(text, what, "text in UTF-8, without control characters")
  end
end

---@param layout gpuport._Layout
---@param path string
---@param fields any
---@param high_order boolean
local function save_vtu(layout, path, fields, high_order)
  if check.is(fields, "Array") then
    fields = { u = fields }
  end
  local arguments = {}
  for _, name in ipairs(Quantity.sorted_keys(check.type(fields or {}, "table", "the fields"))) do
    check_xml_text(name, "a field's name")
    local field = fields[name]
    if not check.is(field, "Array") then
      check.expected(field, ('the field "%s"'):format(name), "an array")
    elseif name == "tag" then
      check.fail 'the name "tag" is taken by the cells\' tags'
    end
    table.insert(arguments, name)
    table.insert(
      arguments,
      layout:is_field(field) and layout:check_field(field, name) or field:astype "f64"
    )
  end
  core.fem_save(layout.numbering, path, high_order, table.unpack(arguments))
end

---Writes the mesh, its cells' tags and fields to a .vtu file. A field has up to 9 numbers for each
---node, or for each cell.
---@param path string
---@param fields? table<string, gpuport.Array> By name.
---@param options? gpuport.VtuOptions
function Space:save(path, fields, options)
  check_path(path, ".vtu")
  save_vtu(self:_layout(), path, fields, check.options(options, { "high_order" }).high_order)
end

---A sequence of .vtu files, with a .pvd file that gives their times.
---@class gpuport.Series
---@field path string Of the .pvd file.
---@field steps integer How many have been saved.
local Series = {}
local held = object.class(Series, "Series", "a series")

---Starts a time series. The steps of "heat.pvd" are heat-0001.vtu, heat-0002.vtu and so on.
---@param path string
---@param options? gpuport.VtuOptions
---@return gpuport.Series
function Space:series(path, options)
  local stem = check_path(path, ".pvd")
  check_xml_text(path:match "[^/]*$", "the file's name")
  local high_order = check.options(options, { "high_order" }).high_order
  local state = { layout = self:_layout(), stem = stem, high_order = high_order, lines = {} }
  return setmetatable({ _held = state, path = path, steps = 0 }, Series)
end

---Saves a step. The .pvd file is complete after each, so a run that stops early can be viewed.
---@param time number
---@param fields table<string, gpuport.Array>
function Series:save(time, fields)
  local state = held(self)
  if type(time) ~= "number" or not (math.abs(time) < math.huge) then
    check.expected(time, "the time", "a finite number")
  end
  local file = ("%s-%04d.vtu"):format(state.stem, self.steps + 1)
  save_vtu(state.layout, file, fields, state.high_order)
  local name = file:match("[^/]*$"):gsub("[&<>\"']", function(character)
    return ("&#%d;"):format(character:byte())
  end)
  local time_text = ("%.15g"):format(time):gsub(",", ".") -- Whatever the host's locale is.
  table.insert(state.lines, ('  <DataSet timestep="%s" file="%s"/>\n'):format(time_text, name))
  self.steps = self.steps + 1
  core.write_file(
    self.path,
    '<?xml version="1.0"?>\n<VTKFile type="Collection" version="1.0">\n<Collection>\n'
      .. table.concat(state.lines)
      .. "</Collection>\n</VTKFile>\n"
  )
end

---Ends the series. Its files stay.
function Series:free()
  self._held = nil
end

function Series:__tostring()
  return ("Series %s of %d steps"):format(self.path, self.steps)
end
