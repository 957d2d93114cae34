-- Makes a valid value from a type of the annotations.

local index = require "gpuport.help.index"
local samples = require "spec.monkey.samples"

local values = {}
local pick = samples.pick

-- The objects made for the call in progress, by class.
values.objects = {}

local callbacks = {
  function(...)
    return ...
  end,
  function(x)
    return x
  end,
  function()
    return 1
  end,
}

-- Splits at the separator, but not inside brackets.
function values.split(text, separator)
  local parts, depth, start = {}, 0, 1
  for position, character in (text .. separator):gmatch "()(.)" do
    depth = depth + (character:find "[({<]" and 1 or character:find "[)}>]" and -1 or 0)
    if character == separator and depth == 0 then
      table.insert(parts, text:sub(start, position - 1):match "^%s*(.-)%s*$")
      start = position + 1
    end
  end
  return parts
end

-- The names and types in a text such as "a: number, b?: string".
function values.named_types(text)
  local list = {}
  for _, part in ipairs(values.split(text, ",")) do
    local name, type = part:match "^([%w_.?]+): (.*)"
    table.insert(list, name and { name = name, type = type })
  end
  return list
end

local function record(fields)
  local made = {}
  for _, field in ipairs(fields) do
    local name = field.name:gsub("%?$", "")
    local is_optional = (name ~= field.name or field.is_optional) and not samples.always_given[name]
    if field.type and (not is_optional or math.random(#fields + 1) == 1) then
      made[name] = values.make(field.type, name)
    end
  end
  return made
end

local function sample(class)
  local made = values.objects[class] or samples.of_type[class](values.make)
  if class ~= "Array" and type(made) ~= "string" and getmetatable(made) then
    values.objects[class] = made
  end
  return made
end

function values.make(type, name)
  if samples.of_name[name] and math.random(8) > 1 then
    return samples.of_name[name]()
  elseif type:find "^fun" then
    return pick(callbacks)
  end
  type = pick(values.split(type, "|")):gsub("%?$", "")
  local class, declared = type:gsub("^gpuport%.", ""), index.types[type]
  if type:find "^fun" then
    return pick(callbacks)
  elseif samples.of_type[class] then
    return sample(class)
  elseif type:find "%[%]$" then
    local list = {}
    for i = 1, pick { 1, 2, 2, 3, 3 } do
      list[i] = values.make((type:sub(1, -3):gsub("^%((.*)%)$", "%1")))
    end
    return list
  elseif type:find "^table<" then
    local key, value = table.unpack(values.split(type:sub(7, -2), ","))
    return { [values.make(key)] = values.make(value, "u") }
  elseif type:find "^{" then
    return record(values.named_types(type:sub(2, -2)))
  elseif declared then
    return declared.meaning and values.make(declared.meaning) or record(index.members(declared))
  end
  return type:match '^"(.*)"$' or tonumber(type) or sample(pick { "Array", "Array", "number" })
end

return values
