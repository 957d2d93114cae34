-- Reads back the fields that V:save wrote.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local sides = require "gpuport.sides"
local stand_ins = require "gpuport.fem.cut.stand_ins"

---@class gpuport.Space
local Space = require "gpuport.fem.space"

---The pieces that a .pvtu file lists, which lie beside it.
---@param path string
---@return string[]
local function pieces_of(path)
  core.check_open "files"
  local file <close>, problem = io.open(path, "rb")
  if not file then
    check.fail("can't open %s", problem)
  end
  local folder, pieces = path:match "^.*/" or "", {}
  for source in (file and file:read "a" or ""):gmatch '<Piece%s+Source="([^"/]*)"' do
    table.insert(pieces, folder .. source:gsub("&#(%d%d);", string.char))
  end
  if #pieces == 0 then
    check.fail("%s lists no pieces, so V:save didn't write it", path)
  end
  return pieces
end

---@param layout gpuport._Layout
---@param path string
---@param found table
local function check_match(layout, path, found)
  local missing = layout:reduce(found.missing_cells)
  local surplus = found.file_cells - layout:reduce(found.matched_cells)
  if missing > 0 then
    local format = "%s was saved from another mesh or order: it lacks %d of this space's %d cells"
    check.fail(format, path, missing, layout.total.cells)
  elseif surplus > 0 then
    check.fail("%s was saved from another mesh: it has cells that this one lacks", path)
  elseif layout:reduce(found.conflicts) > 0 then
    local cause = "its mesh was split there, or ranks mixed results with different materials"
    check.fail("%s has two values at one of this space's nodes: %s", path, cause)
  end
end

---A file of 0.1.0 doesn't say whether a third column only pads a vector of two.
---@param layout gpuport._Layout
---@param values gpuport.Array
---@return gpuport.Array
local function without_padding(layout, values)
  local may_have_two = layout.components == 2 or layout.dim == 2 and layout.components == 1
  local is_padded = may_have_two
    and values.shape[2] == 3
    and layout:reduce(gp.eq(values:slice({}, 3), 0):all() and 1 or 0, "min") == 1
  return is_padded and values:slice({}, { 1, 2 }):clone() or values
end

---@param layout gpuport._Layout
---@param share gpuport.Array
---@return gpuport.Array
local function of_all_cells(layout, share)
  local columns, all = share:reshape({ #share, -1 }):transpose(), {}
  for column = 1, #columns do
    all[column] = layout:all_cells(columns[column])
  end
  local shape = { layout.total.cells, table.unpack(share.shape, 2) }
  return gp.stack(all):transpose():clone():reshape(shape)
end

---Reads a field, in f64, from a .vtu or .pvtu file that `V:save` wrote on the same mesh and with
---the same order. The number of ranks may differ.
---@param path string
---@param name? string By default "u".
---@return gpuport.Array
function Space:load(path, name)
  local layout = self:_layout()
  local extension = check.type(path, "string", "the path"):lower():match "%.p?vtu$"
  if not extension then
    check.expected(path, "the path", "the name of a .vtu or .pvtu file")
  end
  name = check.type(name == nil and "u" or name, "string", "the field's name")
  local pieces = extension == ".pvtu" and pieces_of(path) or { path }
  local results = { core.fem_load(layout.numbering, self.device, name, table.unpack(pieces)) }
  local found, of_cells, values = table.unpack(results)
  check_match(layout, path, found)
  values = found.is_shape_known and values or without_padding(layout, values)
  if found.is_by_cell then
    return of_all_cells(layout, values)
  end
  local versions = { table.unpack(results, 4) }
  values = #versions > 0 and sides.give(values, versions, of_cells) or values
  return layout:wrap(stand_ins.give(layout, values))
end
