-- Loads and saves arrays, in the format that a path's extension names.

local check = require "gpuport.check"
local constructors = require "gpuport.array.constructors"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local storage = require "gpuport.array.storage"

-- The module of each extension. It may have `load(path, options)`, `save(array, path, options)`,
-- `save_many(names, arrays, path, options)` with the list `options_of_many`, and `is_picture`.
local formats = {
  csv = "gpuport.array.csv",
  dat = "gpuport.array.csv",
  mtx = "gpuport.array.mtx",
  npy = "gpuport.array.npy",
  npz = "gpuport.array.npz",
  png = "gpuport.array.png",
  svg = "gpuport.array.svg",
  tab = "gpuport.array.csv",
  tsv = "gpuport.array.csv",
  txt = "gpuport.array.csv",
  vti = "gpuport.array.vti",
}

local phrases = { load = "load", save = "save", save_many = "save a table as" }

---@param action "load"|"save"|"save_many"
---@return string
local function extensions_for(action)
  local known = {}
  for extension, module in pairs(formats) do
    known[#known + 1] = require(module)[action] and "." .. extension or nil
  end
  table.sort(known)
  return table.concat(known, ", ", 1, #known - 1) .. " or " .. known[#known]
end

---The module of a path's format, which must have that function.
---@param path string
---@param action "load"|"save"|"save_many"
---@return table
local function format_of(path, action)
  local module = formats[check.type(path, "string", "the path"):lower():match "%.(%w+)$"]
  if not (module and require(module)[action]) then
    local format = 'can\'t %s "%s": the name must end in %s'
    check.fail(format, phrases[action], path, extensions_for(action))
  end
  return (require(module))
end

---@class gpuport.files
local files = {}

-- An annotation can't be wrapped.
-- luacheck: no max comment line length

---@alias gpuport.LoadOptions gpuport.TableLoadOptions|gpuport.ArchiveLoadOptions|gpuport.PictureLoadOptions

---Reads a file in the format of its extension. ".npy" gives an array, and ".npz" a table of them by
---name. Delimited text (".csv", ".tsv", ".txt" or ".dat") gives a matrix. ".png" gives its pixels,
---and Matrix Market's ".mtx" a sparse or a dense matrix.
---@param path string
---@param options? gpuport.LoadOptions Those of the format.
---@return any contents
---@return table? names Of a text's columns, if it has them. `names.time` is that column's number.
function files.load(path, options)
  return format_of(path, "load").load(path, options)
end

---@param array gpuport.Array
---@return gpuport.Array
local function check_export(array)
  if storage.export_checks[array] then
    storage.export_checks[array](array)
  end
  return array
end

---A number, a boolean or a list as an array.
local function as_array(value, name)
  if check.is(value, "Array") then
    return check_export(value)
  elseif type(value) == "boolean" then
    return constructors.array(value and 1 or 0, { dtype = "bool", device = "cpu" })
  elseif not storage.is_number(value) and (type(value) ~= "table" or getmetatable(value)) then
    check.expected(value, ('"%s"'):format(name), "an array, a list, a number or a boolean")
  end
  local dtype = type(value) == "number" and math.type(value) == "integer" and "i64" or nil
  return constructors.array(value, { dtype = dtype, device = "cpu" })
end

---Writes arrays by name: to a ".npz" file, which also takes numbers, or as the columns of delimited
---text. `gp.save(path, x)` is `x:save(path)`.
---@param path string
---@param contents table<string, gpuport.Array|number[]|number|boolean>|gpuport.Array|gpuport.Sparse
---@param options? gpuport.ArchiveSaveOptions|gpuport.TableSaveOptions Those of the format.
function files.save(path, contents, options)
  if check.is(contents, "Sparse") then
    if not check.type(path, "string", "the path"):lower():find "%.mtx$" then
      check.fail('can\'t save a sparse matrix as "%s": the name must end in .mtx', path)
    end
    storage.no_options(options, "a .mtx file")
    contents:save(path)
    return
  elseif check.is_any_array(contents) then
    local array = contents --[[@as any]]
    array:save(path, options)
    return
  elseif type(contents) ~= "table" or getmetatable(contents) then
    check.expected(contents, "what is saved", "an array, or a table of them such as {u = u}")
  end
  local format, keys = format_of(path, "save_many"), {}
  options = storage.options(options, format.options_of_many)
  for key, value in pairs(contents) do
    local save_together = dispatch.find("save_many", value)
    if save_together then
      save_together(path, contents, options)
      return
    elseif type(key) ~= "string" then
      check.fail("each array needs a name, as in {u = u}; got the key %s", check.describe(key))
    end
    table.insert(keys, key)
  end
  table.sort(keys)
  local names, arrays = check.type(options.names or keys, "table", "names"), {}
  for i, name in ipairs(names) do
    arrays[i] = as_array(contents[options.names and check.choice(name, "name", keys) or name], name)
  end
  format.save_many(names, arrays, path, options)
end

---@class gpuport.Array
local Array = core.classes.Array.methods

---Writes the array in the format of the path's extension. ".npy", ".npz", Matrix Market's ".mtx"
---and delimited text such as ".csv" keep it exactly. ".png" draws a matrix with its first row at
---the top, or an array of shape `{rows, columns, 3}` as red, green and blue. NaN is transparent
---there. ".svg" is the same with a colour bar. ".vti" is a grid for ParaView.
---@param path string
---@param options? gpuport.PictureOptions|gpuport.TableSaveOptions|gpuport.VtiOptions The format's.
---@return gpuport.Array self
function Array:save(path, options)
  local format = format_of(path, "save")
  storage.check_self(self)
  format.save(format.is_picture and self or check_export(self), path, options)
  return self
end

---Draws a vector as a line, or a matrix as a heat map, in the terminal.
---@param options? gpuport.ShowOptions
function Array:show(options)
  require("gpuport.array.show").show(storage.check_self(self), options)
end

return files
