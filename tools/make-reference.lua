-- Writes docs/reference.md from the LuaLS annotations. Run it in the project's folder:
--
--   lua5.4 tools/make-reference.lua [--check] [PAGE]
--
-- It fails if a public name has no description. With --check it writes nothing, and also fails if
-- the page is out of date. It loads the module from $GPUPORT_BUILD (default: build).

package.path = "lua/?.lua;lua/?/init.lua"
package.cpath = (os.getenv "GPUPORT_BUILD" or "build") .. "/?.so"

local gp = require "gpuport"
local core = require "gpuport.core"
local index = require "gpuport.help.index"

local only_checks = arg[1] == "--check"
local path = arg[only_checks and 2 or 1] or "docs/reference.md"

-- What is undocumented

local problems = {}

local function complain(format, ...)
  table.insert(problems, format:format(...))
end

-- The names that a topic has when the module runs, or nil for a class that only Lua defines.
local function live_names(topic)
  local holder = index.holder(topic)
  if not holder then
    return nil
  end
  local names = {}
  for _, member in ipairs(topic.members) do
    names[member.name] = holder[member.name] ~= nil or nil -- This loads what is lazy.
  end
  for _, part in ipairs { holder, not topic.path and core.classes[topic.title].fields or nil } do
    for name in pairs(part) do
      names[name] = not name:find "^_" or nil
    end
  end
  return names
end

local function audit(topic)
  local undocumented = live_names(topic)
  for _, member in ipairs(topic.members) do
    local name = index.full_name(topic, member)
    if member.description == "" then
      complain("%s: %s has no description", member.place, name)
    elseif topic.path and not undocumented[member.name] then
      complain("%s: %s is documented, but doesn't exist", member.place, name)
    end
    if undocumented then
      undocumented[member.name] = nil
    end
  end
  for _, member in ipairs(topic.type.members) do
    if undocumented and member.is_private then
      undocumented[member.name] = nil
    end
  end
  for name in pairs(undocumented or {}) do
    complain("%s.%s has no annotation", topic.title, name)
  end
end

-- A lazy module is named after its file. Asking for it makes it a key of gp.
for _, name in ipairs(core.list_folder(index.folder)) do
  local _ = name ~= "linalg" and gp[name:gsub("%.lua$", "")] -- That name is answered as a guess.
end

-- The page

local lines = {}

local function add(format, ...)
  table.insert(lines, format:format(...))
end

local function anchor(topic)
  return (topic.title:lower():gsub("%.", ""))
end

-- A type expression, with a link to each type that it names.
local function linked(expression)
  local plain = expression:gsub("[<>|%[%]*]", "\\%0")
  return (
    plain:gsub("gpuport%.[%w_.]+", function(name)
      local topic = index.topic_of_type[name]
      return topic and ("[%s](#%s)"):format(topic.title, anchor(topic)) or index.short(name)
    end)
  )
end

local function add_value(label, value)
  add("- %s (%s)%s", label, linked(value.type), (": " .. value.description):gsub("^: $", ""))
end

local function add_function(topic, member)
  add("\n### %s\n", index.full_name(topic, member))
  add("```text\n%s\n```\n", table.concat(index.signatures(topic, member), "\n"))
  add("%s\n", member.description)
  for _, parameter in ipairs(member.parameters or {}) do
    add_value("`" .. parameter.name .. "`", parameter)
  end
  for _, result in ipairs(member.results or {}) do
    if result.name ~= "self" then
      add_value(result.name ~= "" and "Returns `" .. result.name .. "`" or "Returns", result)
    end
  end
end

local function add_topic(topic)
  add("\n## %s\n\n%s\n", topic.title, topic.description)
  if topic.type.meaning then
    add("Stands for %s.", linked(topic.type.meaning))
  end
  for _, overload in ipairs(topic.type.overloads) do
    add("Called as `%s`.\n", index.call(topic.title, overload))
  end
  local functions = {}
  for _, member in ipairs(topic.members) do
    if index.is_function(member) and (member.parameters or index.holder(topic)) then
      table.insert(functions, member)
    else
      add_value("`" .. member.name .. "`", member)
    end
  end
  table.sort(functions, function(a, b)
    return a.name < b.name
  end)
  for _, member in ipairs(functions) do
    add_function(topic, member)
  end
end

local function contents(topics)
  local links = {}
  for position, topic in ipairs(topics) do
    links[position] = ("[%s](#%s)"):format(topic.title, anchor(topic))
  end
  return table.concat(links, ",\n")
end

add "# Reference\n"
add "Every public name. `gp.help(thing)` prints the same in a REPL. `tools/make-reference.lua`"
add "writes this page from the annotations in `lua/gpuport`, so change those instead.\n"
add("Modules: %s.\n\nTypes: %s.", contents(index.modules), contents(index.classes))
for _, topics in ipairs { index.modules, index.classes } do
  for _, topic in ipairs(topics) do
    audit(topic)
    add_topic(topic)
  end
end
local page = (table.concat(lines, "\n") .. "\n"):gsub("\n\n\n+", "\n\n"):gsub("\n+$", "\n")

if only_checks then
  local file <close> = io.open(path)
  if not file or file:read "a" ~= page then
    complain("%s is out of date; run tools/make-reference.lua", path)
  end
else
  local file = assert(io.open(path, "w"))
  assert(file:write(page))
  assert(file:close())
end

table.sort(problems)
for _, problem in ipairs(problems) do
  io.stderr:write(problem, "\n")
end
os.exit(#problems == 0)
