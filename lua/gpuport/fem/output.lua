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

---@param text string
---@return string
local function escaped(text)
  return (
    text:gsub("[&<>\"']", function(character)
      return ("&#%d;"):format(character:byte())
    end)
  )
end

---@param time any
---@param file string
---@return string
local function series_line(time, file)
  if type(time) ~= "number" or not (math.abs(time) < math.huge) then
    check.expected(time, "the time", "a finite number")
  end
  local time_text = ("%.15g"):format(time):gsub(",", ".") -- Whatever the host's locale is.
  return ('  <DataSet timestep="%s" file="%s"/>\n'):format(time_text, escaped(file:match "[^/]*$"))
end

---@param path string
---@param lines string[]
local function write_series(path, lines)
  core.write_file(
    path,
    '<?xml version="1.0"?>\n<VTKFile type="Collection" version="1.0">\n<Collection>\n'
      .. table.concat(lines)
      .. "</Collection>\n</VTKFile>\n"
  )
end

---Saves a step. The .pvd file is complete after each, so a run that stops early can be viewed.
---@param time number
---@param fields table<string, gpuport.Array>
function Series:save(time, fields)
  local state = held(self)
  local file = ("%s-%04d.vtu"):format(state.stem, self.steps + 1)
  local line = series_line(time, file)
  save_vtu(state.layout, file, fields, state.high_order)
  table.insert(state.lines, line)
  self.steps = self.steps + 1
  write_series(self.path, state.lines)
end

---Ends the series. Its files stay.
function Series:free()
  self._held = nil
end

function Series:__tostring()
  return ("Series %s of %d steps"):format(self.path, self.steps)
end

-- For gpuport.mpi.
return {
  check_path = check_path,
  check_xml_text = check_xml_text,
  escaped = escaped,
  series_line = series_line,
  write_series = write_series,
}
