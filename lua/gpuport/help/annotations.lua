-- Reads the LuaLS annotations of Lua source files.

local annotations = {}

---A parameter or a result.
---@class gpuport._Value
---@field name string Ends in "?" if the parameter is optional.
---@field type string
---@field description string

---A field, function or method.
---@class gpuport._Member
---@field name string
---@field description string
---@field type? string Of anything but a `function` statement.
---@field parameters? gpuport._Value[]
---@field results? gpuport._Value[]
---@field overloads? string[]
---@field is_method? boolean
---@field is_optional? boolean Of a field.
---@field is_private? boolean
---@field place string "file:line"

---A class or an alias.
---@class gpuport._Type
---@field name string
---@field description string
---@field parents string[]
---@field members gpuport._Member[]
---@field overloads string[] How its objects can be called.
---@field meaning? string What an alias stands for.
---@field is_private? boolean

---Splits a type expression from the text after it.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local depth, in_quotes = 0, false
  for position, character in text:gmatch "()(.)" do
    if character == '"' then
      in_quotes = not in_quotes
    elseif not in_quotes and character:find "[({[<]" then
      depth = depth + 1
    elseif not in_quotes and character:find "[)}%]>]" then
      depth = depth - 1
    elseif character == " " and depth == 0 and not in_quotes then
      if not text:find("^[:,|]", position - 1) and not text:find("^|", position + 1) then
        return text:sub(1, position - 1), text:match("^#?%s*(.*)", position + 1)
      end
    end
  end
  return text, ""
end

---@param types table<string, gpuport._Type>
---@param name string
---@return gpuport._Type
local function declare(types, name)
  types[name] = types[name]
    or { name = name, description = "", parents = {}, members = {}, overloads = {} }
  return types[name]
end

---@param holder {description: string}
---@param text string
local function append(holder, text)
  holder.description = (holder.description .. " " .. text):match "^%s*(.-)%s*$"
end

---Adds a member, unless one that is described has its name.
---@param class gpuport._Type
---@param member gpuport._Member
local function add_member(class, member)
  member.is_private = member.is_private or member.name:find "^_" ~= nil
  for index, other in ipairs(class.members) do
    if other.name == member.name then
      class.members[index] = other.description == "" and member or other
      return
    end
  end
  table.insert(class.members, member)
end

-- Each tag's handler gets the block of comments so far, and the text after the tag. Plain lines
-- continue `block.last`, or else add to the block's own description.
local tags = {}

---@param block table
---@param name string
---@return gpuport._Type
local function begin_type(block, name)
  local declared = declare(block.types, name)
  if declared.description == "" then
    declared.description = block.description
  end
  declared.is_private = declared.is_private or name:find "%._" ~= nil
  block.description, block.last = "", nil
  return declared
end

---@param block table
---@param text string
function tags.class(block, text)
  local attributes, name, rest = text:match "^(%b())%s*([%w_.]+)(.*)"
  if not attributes then
    attributes, name, rest = "", text:match "^([%w_.]+)(.*)"
  end
  block.class = begin_type(block, name)
  block.class.is_private = block.class.is_private or attributes:find "private" ~= nil
  for parent in split_type(rest:match "^:%s*(.*)" or ""):gmatch "[%w_.]+" do
    table.insert(block.class.parents, parent)
  end
end

---@param block table
---@param text string
function tags.alias(block, text)
  local name, rest = text:match "^(%S+)%s*(.*)"
  local meaning, description = split_type(rest)
  block.alias = begin_type(block, name)
  block.alias.meaning = meaning
  append(block.alias, description)
end

---@param block table
---@param text string
function tags.field(block, text)
  local hidden = text:match "^private (.*)" or text:match "^package (.*)"
  local name, rest = (hidden or text):match "^(%S+)%s*(.*)"
  local value_type, description = split_type(rest)
  local member = {
    name = name:gsub("%?$", ""),
    is_optional = name:find "%?$" ~= nil,
    type = value_type,
    description = block.description,
    is_private = hidden ~= nil or name:find "^%[" ~= nil,
    place = block.place,
  }
  append(member, description)
  add_member(block.class, member)
  block.description, block.last = "", description ~= "" and member or nil
end

---@param block table
---@param text string
function tags.param(block, text)
  local name, rest = text:match "^(%S+)%s*(.*)"
  local value_type, description = split_type(rest)
  block.last = { name = name, type = value_type, description = description }
  table.insert(block.parameters, block.last)
end

---@param block table
---@param text string
tags["return"] = function(block, text)
  local value_type, rest = split_type(text)
  local name, description = rest:match "^([%l_.][%w_.]*)%s*(.*)"
  block.last = { name = name or "", type = value_type, description = description or rest }
  table.insert(block.results, block.last)
end

---@param block table
---@param text string
function tags.type(block, text)
  local value_type, description = split_type(text)
  block.type = value_type
  append(block, description)
end

---@param block table
---@param text string
function tags.overload(block, text)
  table.insert(block.class and block.class.overloads or block.overloads, text)
end

---@param block table
function tags.private(block)
  block.is_private = true
end
tags.package = tags.private

---@param block table
---@param comment string What follows the three dashes.
local function read_comment(block, comment)
  local tag, text = comment:match "^%s*@(%a+)%s*(.*)"
  if tag and tags[tag] then
    tags[tag](block, text)
  elseif block.alias and comment:find "^|" then
    local choice, description = split_type(comment:match "^|%s*(.*)")
    block.alias.meaning = (block.alias.meaning .. "|" .. choice):gsub("^|", "")
    append(block.alias, description ~= "" and choice .. ": " .. description or "")
  elseif not tag then
    append(block.last or block, comment)
  end
end

---@param block table
---@param code string The line after the comments.
---@param variables table<string, gpuport._Type> The class of each of the file's tables.
local function read_code(block, code, variables)
  local variable, value = code:match "^local ([%w_]+) = (.*)"
  if variable then
    local class_name = value:match "^core%.classes%.(%w+)%.methods$"
    variables[variable] = block.class
      or class_name and declare(block.types, "gpuport." .. class_name)
    return
  end
  local owner, separator, name = code:match "^function ([%w_]+)([.:])([%w_]+)%("
  if not owner then
    owner, name = code:match "^([%w_]+)%.([%w_]+) = "
  end
  if variables[owner] then
    local is_function = separator ~= nil or #block.parameters + #block.results > 0
    add_member(variables[owner], {
      name = name,
      description = block.description,
      type = not is_function and (block.type or "any") or nil,
      parameters = is_function and block.parameters or nil,
      results = block.results,
      overloads = block.overloads,
      is_method = separator == ":",
      is_private = block.is_private,
      place = block.place,
    })
  end
end

---Adds what a file declares to `types`.
---@param path string
---@param types table<string, gpuport._Type>
function annotations.read(path, types)
  local variables, block, number = {}, nil, 0
  for line in io.lines(path) do
    number = number + 1
    block = block
      or { types = types, description = "", parameters = {}, results = {}, overloads = {} }
    block.place = path .. ":" .. number
    local comment = line:match "^%-%-%-(.-)%s*$"
    if comment then
      read_comment(block, comment)
    elseif not line:find "^%-%-" then
      read_code(block, line, variables)
      block = nil
    end
  end
end

return annotations
