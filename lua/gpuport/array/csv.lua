-- Delimited text, such as CSV.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local csv = {}

---For delimited text. What is left out is found from the file.
---@class gpuport.TableLoadOptions: gpuport.ArrayOptions
---@field columns? (string|integer)[] Those to read, by name or number. The others may hold text.
---@field delimiter? string One character. A space stands for any run of spaces and tabs.
---@field decimal? "."|"," The decimal mark.
---@field header? boolean `true` takes the first line as names, and `false` looks for none.
---@field skip? integer The lines to pass over at the top.

---For delimited text.
---@class gpuport.TableSaveOptions
---@field names? string[] One for each column. In `gp.save`, they choose and order the table's keys.
---@field delimiter? string By default a comma in .csv, a tab in .tsv, and otherwise a space.
---@field decimal? "."|"," A comma makes the delimiter of a .csv file a semicolon.
---@field digits? integer The most significant digits. By default those that keep each number exact.

local load_options = storage.option_names("columns", "delimiter", "decimal", "header", "skip")
local save_options = { "names", "delimiter", "decimal", "digits" }

local function check_dialect(options)
  local delimiter = options.delimiter
  if
    delimiter ~= nil and not (type(delimiter) == "string" and delimiter:find "^[\t ,;|:&/!~@]$")
  then
    check.expected(delimiter, "the delimiter", 'one character, such as ",", ";", "\\t" or " "')
  end
  if options.decimal ~= nil then
    check.choice(options.decimal, "decimal mark", { ".", "," })
  end
  return delimiter, options.decimal
end

local values_in_words = {}
for word in ("na n/a nan null none inf infinity true false"):gmatch "%S+" do
  values_in_words[word] = true
end

---Whether a name would be taken for a formula, a value or a comment.
local function needs_apostrophe(name)
  name = name:match "^['%s]*(.*)"
  return name:find "^[=+@#%%-]"
    or name:find "^sep="
    or name:find "%d" and name:find "^[%d%p%s][%d%p%seEdD]*$"
    or values_in_words[name:lower()]
end

---Makes `names.time` the number of that column.
local by_name = {}

function by_name.__index(names, key)
  local found
  for column, name in ipairs(type(key) == "string" and names or {}) do
    if name == key then
      return column
    end
    found = found or name:lower() == key:lower() and column or nil
  end
  return found
end

local function column_numbers(columns, names, path)
  local numbers = {}
  for i, column in ipairs(check.type(columns, "table", "columns")) do
    if type(column) == "string" and not (names and names[column]) then
      local advice = names and check.suggestion(column, names) or "it has no row of names"
      check.fail('%s has no column "%s"; %s', path, column, advice)
    end
    numbers[i] = type(column) == "string" and names[column] or column
  end
  return numbers
end

---@param path string
---@param options? gpuport.TableLoadOptions
---@return gpuport.Array
---@return string[]?
function csv.load(path, options)
  options = storage.options(options, load_options)
  local delimiter, decimal = check_dialect(options)
  if options.header ~= nil then
    check.type(options.header, "boolean", "header")
  end
  local file <close>, _, names =
    core.open_table(path, delimiter, decimal, options.header, options.skip or 0)
  if names then
    for column, name in ipairs(names) do
      names[column] = name:find "^'" and needs_apostrophe(name) and name:sub(2) or name
    end
    setmetatable(names, by_name)
  end
  local columns = options.columns ~= nil and column_numbers(options.columns, names, path) or nil
  local matrix = core.read_table(file, storage.device(options), options.dtype or "f64", columns)
  matrix = storage.adopt(matrix, options)
  if not names then
    return matrix
  end
  for i, column in ipairs(columns or {}) do
    columns[i] = names[column]
  end
  return matrix, setmetatable(columns or names, by_name)
end

local function heading_of(names, count, delimiter)
  if #check.type(names, "table", "names") ~= count then
    check.fail("there are %d names for %d columns", #names, count)
  end
  local cells = {}
  for column = 1, count do
    local name = check.type(names[column], "string", "a column's name")
    name = needs_apostrophe(name) and "'" .. name or name
    -- A spreadsheet may cut at another delimiter than ours.
    local is_plain = not name:find '[%c,;|"#]' and not name:find(delimiter, 1, true) and name ~= ""
    cells[column] = is_plain and name or '"' .. name:gsub('"', '""') .. '"'
  end
  return table.concat(cells, delimiter) .. "\n"
end

local delimiters = { csv = ",", tsv = "\t", tab = "\t" }

local function write(path, blocks, names, options)
  local delimiter, decimal = check_dialect(options)
  if delimiter == "," and decimal == "," then
    check.fail 'a comma can\'t be both the delimiter and the decimal mark; pass delimiter = ";"'
  end
  delimiter = delimiter or delimiters[path:lower():match "%w+$"] or " "
  delimiter = delimiter == decimal and ";" or delimiter
  local count = 0
  for _, block in ipairs(blocks) do
    count = count + (block.shape[2] or 1)
  end
  local heading = names ~= nil and heading_of(names, count, delimiter) or ""
  storage.check_native(blocks, "delimited text")
  core.save_table(path, blocks, heading, delimiter, decimal or ".", options.digits or 17)
end

---@param array gpuport.Array
---@param path string
---@param options? gpuport.TableSaveOptions
function csv.save(array, path, options)
  options = storage.options(options, save_options)
  write(path, { array }, options.names, options)
end

csv.options_of_many = save_options

---A matrix called u gives the columns u_1, u_2 and so on.
---@param keys string[]
---@param arrays gpuport.Array[]
---@param path string
---@param options gpuport.TableSaveOptions
function csv.save_many(keys, arrays, path, options)
  local names = {}
  for i, key in ipairs(keys) do
    local width = arrays[i].shape[2] or 1
    for column = 1, width do
      table.insert(names, width > 1 and key .. "_" .. column or key)
    end
  end
  write(path, arrays, names, options)
end

return csv
