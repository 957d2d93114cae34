-- Saves distributed fields for ParaView: a .vtu file from each rank, and a .pvtu list of them.

local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local native = require "gpuport.mpi.load"
local object = require "gpuport.fem.object"
local output = require "gpuport.fem.output"

---@class gpuport.DistributedSpace
local Space = require "gpuport.mpi.fem.space"

local function stem_of(path, extension)
  local stem = output.check_path(path, extension)
  output.check_xml_text(path:match "[^/]*$", "the file's name")
  return stem
end

local index_format = [[
<?xml version="1.0"?>
<VTKFile type="PUnstructuredGrid" version="1.0" header_type="UInt64">
<PUnstructuredGrid GhostLevel="0">
<PPoints><PDataArray type="Float64" Name="Points" NumberOfComponents="3"/></PPoints>
<PCellData><PDataArray type="Int32" Name="tag"/></PCellData>
<PPointData>
%s</PPointData>
%s</PUnstructuredGrid>
</VTKFile>
]]

local function piece_path(stem, rank)
  return ("%s-%d.vtu"):format(stem, rank)
end

local function write_index(stem, path, parts, has_cells)
  local arrays, pieces = {}, {}
  for i, name in ipairs(Quantity.sorted_keys(parts)) do
    local width = parts[name].size // #parts[name]
    local format = '  <PDataArray type="Float64" Name="%s" NumberOfComponents="%d"/>\n'
    arrays[i] = format:format(output.escaped(name), width == 2 and 3 or width)
  end
  for i, has_any in ipairs(has_cells) do
    local name = output.escaped(piece_path(stem, i - 1):match "[^/]*$")
    pieces[#pieces + 1] = has_any and ('<Piece Source="%s"/>\n'):format(name) or nil
  end
  core.write_file(path, index_format:format(table.concat(arrays), table.concat(pieces)))
end

---Writes "u.pvtu" and, beside it, "u-0.vtu", "u-1.vtu" and so on from the ranks that have cells.
---@param path string
---@param fields? table<string, gpuport.Distributed> By name.
---@param options? gpuport.VtuOptions
function Space:save(path, fields, options)
  local nodes, space = self:_state().nodes, self:_state().space
  local stem, parts = stem_of(path, ".pvtu"), {}
  fields = class.is(fields) and { u = fields } or check.type(fields or {}, "table", "the fields")
  for name, field in pairs(fields) do
    if not nodes:has_field(field) then
      check.expected(field, ('the field "%s"'):format(name), "a field of the distributed space")
    end
    parts[name] = field.part
  end
  local has_cells = gp.eq(nodes.part.owners, native.rank):any()
  collectives._together(function()
    return has_cells and space:save(piece_path(stem, native.rank), parts, options)
  end)
  local all = collectives.gather(has_cells)
  collectives._together(function()
    return all and write_index(stem, path, parts, all)
  end)
end

local Series = {}
local held = object.class(Series, "DistributedSeries", "a series")

---Starts a time series. The steps of "heat.pvd" are heat-0001.pvtu, heat-0002.pvtu and so on.
---@param path string
---@param options? gpuport.VtuOptions
---@return gpuport.Series
function Space:series(path, options)
  local state = { space = self, stem = stem_of(path, ".pvd"), options = options, lines = {} }
  return setmetatable({ _held = state, path = path, steps = 0 }, Series)
end

function Series:save(time, fields)
  local state = held(self)
  local file = ("%s-%04d.pvtu"):format(state.stem, self.steps + 1)
  local line = output.series_line(time, file)
  state.space:save(file, fields, state.options)
  table.insert(state.lines, line)
  self.steps = self.steps + 1
  collectives._together(function()
    return native.rank == 0 and output.write_series(self.path, state.lines)
  end)
end

function Series:free()
  self._held = nil
end

function Series:__tostring()
  return ("Series %s of %d steps"):format(self.path, self.steps)
end
