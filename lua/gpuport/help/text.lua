-- Lays out help for a terminal.

local index = require "gpuport.help.index"

local text = {}

local WIDTH = 96

---Adds a paragraph, whose first line begins with `lead` and the others with `indent` spaces.
---@param lines string[]
---@param lead string
---@param indent integer
---@param paragraph string
local function add_wrapped(lines, lead, indent, paragraph)
  local line, has_word = lead, false
  for word in paragraph:gmatch "%S+" do
    if has_word and #line + 1 + #word > WIDTH then
      table.insert(lines, line)
      line, has_word = (" "):rep(indent), false
    end
    line, has_word = line .. (has_word and " " or "") .. word, true
  end
  if line:find "%S" then
    table.insert(lines, line)
  end
end

---@param lines string[]
---@param indent integer
---@param value gpuport._Value|gpuport._Member
local function add_value(lines, indent, value)
  local topic = index.topic_of_type[value.type]
  local meaning = topic and topic.type.meaning or value.type --[[@as string]]
  local description = value.description
  if description == "" and topic and topic.type.meaning then
    description = topic.description
  end
  local lead = (" "):rep(indent) .. (value.name ~= "" and value.name .. ": " or "")
  local remark = description ~= "" and " -- " .. description or ""
  add_wrapped(lines, lead, indent + 4, index.short(meaning) .. remark)
end

---Whether a class is a plain table, such as one of options.
---@param topic gpuport._Topic
---@return boolean
local function is_record(topic)
  for _, member in ipairs(topic.members) do
    if member.parameters then
      return false
    end
  end
  return topic.path == nil and topic.type.meaning == nil
end

---Adds a parameter or a result, and the keys of the tables that it may be.
---@param lines string[]
---@param value gpuport._Value
local function add_with_keys(lines, value)
  add_value(lines, 2, value)
  for name in value.type:gmatch "gpuport%.[%w_.]+" do
    local topic = index.topic_of_type[name]
    for _, field in ipairs(topic and is_record(topic) and topic.members or {}) do
      add_value(lines, 6, field)
    end
  end
end

---@param topic gpuport._Topic
---@param member gpuport._Member
---@return string
function text.member(topic, member)
  local lines = index.signatures(topic, member)
  add_wrapped(lines, "  ", 2, member.description)
  for _, parameter in ipairs(member.parameters or {}) do
    add_with_keys(lines, parameter)
  end
  for _, result in ipairs(member.results or {}) do
    local returned = index.topic_of_type[result.type]
    if result.description ~= "" or returned and is_record(returned) then
      local name = "-> " .. (result.name ~= "" and result.name or "result")
      add_with_keys(lines, { name = name, type = result.type, description = result.description })
    end
  end
  return table.concat(lines, "\n")
end

---@param topic gpuport._Topic
---@return gpuport._Member[]
local function sorted_members(topic)
  local members = table.move(topic.members, 1, #topic.members, 1, {})
  table.sort(members, function(a, b)
    if index.is_function(a) ~= index.is_function(b) then
      return index.is_function(b)
    end
    return a.name < b.name
  end)
  return members
end

---A line for each member: its name, and as much of its first sentence as fits.
---@param topic gpuport._Topic
---@return string
function text.topic(topic)
  local meaning = topic.type.meaning
  local lines = { topic.title .. (meaning and ": " .. index.short(meaning) or "") }
  add_wrapped(lines, "  ", 2, topic.description)
  for _, overload in ipairs(topic.type.overloads) do
    add_wrapped(lines, "  ", 6, index.call(topic.title, overload))
  end
  for _, member in ipairs(sorted_members(topic)) do
    local name = index.full_name(topic, member):sub(#topic.title + 1)
    local sentence = member.description:match "^(.-%.) %u" or member.description
    local line = ("  %-20s %s"):format(name .. (index.is_function(member) and "()" or ""), sentence)
    lines[#lines + 1] = #line <= WIDTH and line or line:sub(1, WIDTH - 3):gsub("%s+%S*$", " ...")
  end
  return table.concat(lines, "\n")
end

---@return string
function text.overview()
  local lines = {}
  for _, module in ipairs(index.modules) do
    local names = {}
    for position, member in ipairs(sorted_members(module)) do
      names[position] = member.name
    end
    add_wrapped(lines, module.title .. ": ", 2, module.description)
    add_wrapped(lines, "  ", 2, table.concat(names, " "))
  end
  local classes = {}
  for _, class in ipairs(index.classes) do
    classes[#classes + 1] = not is_record(class) and not class.type.meaning and class.title or nil
  end
  add_wrapped(lines, "Classes: ", 2, table.concat(classes, " "))
  table.insert(lines, 'Try gp.help(gp.zeros), gp.help "sort", gp.help "Array", or any object.')
  return table.concat(lines, "\n")
end

return text
