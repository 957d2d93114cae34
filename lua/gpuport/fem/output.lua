-- Saves a space's fields for ParaView.

local Quantity = require "gpuport.fem.quantity"
local Series = require "gpuport.fem.series"
local check = require "gpuport.check"
local core = require "gpuport.core"
local materials = require "gpuport.fem.materials"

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
    local values = layout:is_field(field) and layout:check_field(field, name) or field:astype "f64"
    local sides, of_cells
    if layout.jumps and values.shape[1] == layout.nodes then
      sides, of_cells = materials.sides_of(layout, (layout:check_nodal(values, name)))
    end
    local more =
      { name, values, sides or false, sides and of_cells:astype("i32"):to "cpu" or false }
    table.move(more, 1, #more, #arguments + 1, arguments)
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

---Starts a time series, or continues one that exists. The steps of "heat.pvd" are heat-0001.vtu,
---heat-0002.vtu and so on.
---@param path string
---@param options? gpuport.VtuOptions
---@return gpuport.Series
function Space:series(path, options)
  local stem, layout = check_path(path, ".pvd"), self:_layout()
  check_xml_text(path:match "[^/]*$", "the file's name")
  local high_order = check.options(options, { "high_order" }).high_order
  return Series._open(path, function(number, fields)
    local file = ("%s-%04d.vtu"):format(stem, number)
    save_vtu(layout, file, fields, high_order)
    return file
  end)
end

-- For gpuport.mpi.
return { check_path = check_path, check_xml_text = check_xml_text }
