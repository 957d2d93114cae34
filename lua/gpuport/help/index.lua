-- The public API as the package's annotations describe it, for gp.help and the reference page.

local annotations = require "gpuport.help.annotations"
local core = require "gpuport.core"

local index = {}

---The package's folder.
index.folder = debug.getinfo(1, "S").source:match "^@(.*)/help/index%.lua$"

---@type table<string, gpuport._Type>
index.types = {}

---@param folder string
local function read_folder(folder)
  local names = core.list_folder(folder) or {}
  table.sort(names)
  for _, name in ipairs(names) do
    if name:find "%.lua$" then
      annotations.read(folder .. "/" .. name, index.types)
    else
      read_folder(folder .. "/" .. name)
    end
  end
end

if not index.folder then
  core.raise "gp.help reads gpuport's Lua files, but they weren't loaded from a folder"
elseif not core.list_folder(index.folder) then -- The static library runs without them.
  core.raise("gp.help reads gpuport's Lua files, but they aren't installed in " .. index.folder)
end
read_folder(index.folder)

---A class's public members and those that it inherits.
---@param class gpuport._Type
---@return gpuport._Member[]
function index.members(class)
  local members, seen = {}, {}
  local function add(from)
    for _, member in ipairs(from.members) do
      if not member.is_private and not seen[member.name] then
        table.insert(members, member)
      end
      seen[member.name] = true
    end
    for _, parent in ipairs(from.parents) do
      add(index.types[parent] or { members = {}, parents = {} })
    end
  end
  add(class)
  return members
end

---A module, such as gp.fem, or a class or alias that the API mentions.
---@class gpuport._Topic
---@field title string "gp.fem" or "Array".
---@field type gpuport._Type
---@field description string
---@field members gpuport._Member[]
---@field path? string[] The keys that lead from gp to a module.
---@field required_as? string What to require, for a module that isn't in gp.

---The modules, gp first.
---@type gpuport._Topic[]
index.modules = {}

---@param class gpuport._Type
---@param path string[]
---@param description string
local function add_module(class, path, description)
  local members = index.members(class)
  table.insert(index.modules, {
    title = table.concat({ "gp", table.unpack(path) }, "."),
    type = class,
    description = description,
    members = members,
    path = path,
  })
  for _, member in ipairs(members) do
    local inner = index.types[member.type]
    if inner and not inner.meaning and inner.name:find "%.%l[%w_]*$" then
      local inner_path = { table.unpack(path) }
      table.insert(inner_path, member.name)
      add_module(inner, inner_path, member.description)
    end
  end
end

add_module(index.types.gpuport, {}, "Devices, arrays and tuned kernels.")

-- Requiring this starts MPI, and fails without it, so only its annotations are read.
local mpi = index.types["gpuport.mpi"]
table.insert(index.modules, {
  title = "mpi",
  type = mpi,
  description = mpi.description,
  members = index.members(mpi),
  required_as = mpi.name,
})

---The classes and aliases that a user can meet, by title.
---@type gpuport._Topic[]
index.classes = {}

---@type table<string, gpuport._Topic>
index.topic_of_type = {}

for _, module in ipairs(index.modules) do
  index.topic_of_type[module.type.name] = module
end

---Every type expression of a topic, in one text.
---@param topic gpuport._Topic
---@return string
local function mentions(topic)
  local texts = { topic.type.meaning or "", table.concat(topic.type.overloads, " ") }
  for _, member in ipairs(topic.members) do
    table.insert(texts, member.type or "")
    table.insert(texts, table.concat(member.overloads or {}, " "))
    for _, values in ipairs { member.parameters or {}, member.results or {} } do
      for _, value in ipairs(values) do
        table.insert(texts, value.type)
      end
    end
  end
  return table.concat(texts, " ")
end

---@param topic gpuport._Topic
local function add_mentioned(topic)
  for name in mentions(topic):gmatch "gpuport%.[%w_.]+" do
    local class = index.types[name]
    if class and not class.is_private and not index.topic_of_type[name] then
      local found = {
        title = name:gsub("^gpuport%.", ""),
        type = class,
        description = class.description,
        members = index.members(class),
      }
      index.topic_of_type[name] = found
      table.insert(index.classes, found)
      add_mentioned(found)
    end
  end
end

for _, module in ipairs(index.modules) do
  add_mentioned(module)
end
table.sort(index.classes, function(a, b)
  return a.title < b.title
end)

---The table that holds a topic's functions, for a class made in C or a module that has been loaded.
---@param topic gpuport._Topic
---@return table?
function index.holder(topic)
  if topic.required_as then
    return package.loaded[topic.required_as]
  elseif not topic.path then
    local class = core.classes[topic.title]
    return class and class.methods
  end
  local module = require "gpuport"
  for _, key in ipairs(topic.path) do
    module = module and rawget(module, key)
  end
  return module
end

---A type expression as users read it.
---@param text string
---@return string
function index.short(text)
  return (text:gsub("gpuport%.", ""))
end

---The `fun(...)` that a member's type is, or stands for.
---@param member gpuport._Member
---@return string?
local function function_type(member)
  local alias = index.types[member.type]
  return (alias and alias.meaning or member.type or ""):match "^fun%(.*"
end

---@param member gpuport._Member
---@return boolean
function index.is_function(member)
  return member.parameters ~= nil or function_type(member) ~= nil
end

---"gp.zeros" or "Array:sum".
---@param topic gpuport._Topic
---@param member gpuport._Member
---@return string
function index.full_name(topic, member)
  local is_method = member.is_method or (function_type(member) or ""):find "^fun%(self[:,)]"
  return topic.title .. (is_method and ":" or ".") .. member.name
end

---How a `fun(...)` is called under a name.
---@param name string
---@param fun string
---@return string
function index.call(name, fun)
  local parameters, results = index.short(fun):match "^fun(%b()):?%s*(.*)"
  parameters = parameters:gsub("^%(self[^,)]*,? ?", "(")
  return name .. parameters .. (results ~= "" and " -> " .. results or "")
end

---The ways to use a member: "gp.zeros(shape, options?) -> Array", or "Array.size: integer".
---@param topic gpuport._Topic
---@param member gpuport._Member
---@return string[]
function index.signatures(topic, member)
  local name, fun = index.full_name(topic, member), function_type(member)
  if not member.parameters then
    return { fun and index.call(name, fun) or name .. ": " .. index.short(member.type) }
  end
  local names, results = {}, {}
  for position, parameter in ipairs(member.parameters) do
    names[position] = parameter.name
  end
  for position, result in ipairs(member.results) do
    results[position] = result.name == "self" and "self" or result.type
  end
  local plain = ("fun(%s): %s"):format(table.concat(names, ", "), table.concat(results, ", "))
  local signatures = { index.call(name, plain) }
  for _, overload in ipairs(member.overloads) do
    table.insert(signatures, index.call(name, overload))
  end
  return signatures
end

return index
