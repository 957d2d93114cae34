-- Saves distributed fields for ParaView: a .vtu file from each rank, and a .pvtu list of them.

local Quantity = require "gpuport.fem.quantity"
local Series = require "gpuport.fem.series"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local native = require "gpuport.mpi.load"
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
    arrays[i] = format:format(Series._escaped(name), width == 2 and 3 or width)
  end
  for i, has_any in ipairs(has_cells) do
    local name = Series._escaped(piece_path(stem, i - 1):match "[^/]*$")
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

local function on_first_rank(action)
  local result
  collectives._together(function()
    result = native.rank == 0 and action()
  end)
  return collectives.broadcast(result)
end

---Starts a time series, or continues one. The steps of "heat.pvd" are heat-0001.pvtu and so on.
---@param path string
---@param options? gpuport.VtuOptions
---@return gpuport.Series
function Space:series(path, options)
  local stem = stem_of(path, ".pvd")
  return Series._open(path, function(number, fields)
    local file = ("%s-%04d.pvtu"):format(stem, number)
    self:save(file, fields, options)
    return file
  end, on_first_rank)
end
