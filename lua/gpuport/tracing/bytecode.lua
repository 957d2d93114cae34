-- Reads the constants of Lua functions from their bytecode, whose format is fixed for all of 5.4.

local bytecode = {}

local HEADER_BYTES = 32
local LOADI, LOADF, EQK, EQI = 1, 2, 60, 61 -- From lopcodes.h.
local FALSE, TRUE, INTEGER, FLOAT = 1, 17, 3, 19 -- From lobject.h, as are the next.
local SHORT_STRING, LONG_STRING = 4, 20
local MAX_FUNCTIONS = 200

---How the chunk names of gpuport's files begin.
---@type string?
bytecode.own_source = debug.getinfo(1, "S").source:match "^(.*/)tracing/"

local Reader = {}
Reader.__index = Reader

function Reader:unpack(format)
  local value
  value, self.at = string.unpack(format, self.code, self.at)
  return value
end

function Reader:size()
  local size = 0
  repeat
    local byte = self:unpack "B"
    size = size << 7 | byte & 0x7f
  until byte >= 0x80
  return size
end

function Reader:skip(bytes)
  self.at = self.at + bytes
end

function Reader:string()
  return self:unpack("c" .. math.max(self:size() - 1, 0))
end

function Reader:constants(found, names)
  local constants = {}
  for index = 0, self:size() - 1 do
    local tag = self:unpack "B"
    if tag == INTEGER or tag == FLOAT then
      constants[index] = self:unpack(tag == INTEGER and "j" or "n")
      table.insert(found.others, constants[index])
    elseif tag == FALSE or tag == TRUE then
      constants[index] = tag == TRUE
    elseif tag == SHORT_STRING or tag == LONG_STRING then
      table.insert(names, self:string())
    end
  end
  return constants
end

-- Reads one function, and those defined inside it. Gives its numbers and booleans by their index.
function Reader:prototype(found, names)
  self:string() -- Its source, first line and last line.
  self:size()
  self:size()
  self:skip(3)
  local instructions = {}
  for i = 1, self:size() do
    instructions[i] = self:unpack "I4"
  end
  local constants = self:constants(found, names)
  for _, instruction in ipairs(instructions) do
    local opcode, b = instruction & 0x7f, instruction >> 16 & 0xff
    if opcode == EQI or (opcode == EQK and type(constants[b]) == "number") then
      table.insert(found.compared, opcode == EQI and b - 127 or constants[b])
    elseif opcode == LOADI or opcode == LOADF then
      table.insert(found.others, (instruction >> 15) - 0xffff)
    end
  end
  self:skip(3 * self:size()) -- Its upvalues.
  for _ = 1, self:size() do
    self:prototype(found, names)
  end
  self:skip(4) -- The lengths of the debug lists, which are stripped.
  return constants
end

local function read(code, found, names)
  return setmetatable({ code = code, at = HEADER_BYTES + 1 }, Reader):prototype(found, names)
end

---Whether `debug.getinfo`'s "S" describes a Lua function that isn't gpuport's.
---@param info debuginfo
---@return boolean
function bytecode.is_users(info)
  local own = bytecode.own_source
  return info.what ~= "C" and not (own and info.source:sub(1, #own) == own)
end

local constants_by_function = setmetatable({}, { __mode = "k" })

---A Lua function's constant, or nil if that is neither a number nor a boolean.
---@param owner function
---@param index integer From 0.
---@return number|boolean|nil
function bytecode.constant(owner, index)
  constants_by_function[owner] = constants_by_function[owner]
    or read(string.dump(owner, true), { compared = {}, others = {} }, {})
  return constants_by_function[owner][index]
end

-- Calls `visit` on the upvalues, and on the fields of those that the function may name.
local function visit_captured(body, names, visit)
  local tables, seen = {}, {}
  local function reach(value)
    visit(value)
    if type(value) == "table" and not seen[value] and #tables < MAX_FUNCTIONS then
      seen[value] = true
      table.insert(tables, value)
    end
  end
  for index = 1, debug.getinfo(body, "u").nups do
    reach((select(2, debug.getupvalue(body, index))))
  end
  for _, captured in ipairs(tables) do
    for _, name in ipairs(names) do
      reach(rawget(captured, name))
    end
    for index = 1, math.min(rawlen(captured), 8) do
      visit(rawget(captured, index))
    end
  end
end

---The numbers in a function and in those that it captures.
---@param body function
---@return number[] compared Those that follow == or ~=.
---@return number[] others
function bytecode.numbers_in(body)
  local found = { compared = {}, others = {} }
  local functions, seen = {}, {}
  local function visit(value)
    if type(value) == "number" then
      table.insert(found.others, value)
    elseif type(value) == "function" and not seen[value] then
      local is_wanted = value == body or bytecode.is_users(debug.getinfo(value, "S"))
      if is_wanted and #functions < MAX_FUNCTIONS then
        seen[value] = true
        table.insert(functions, value)
      end
    end
  end

  visit(body)
  for _, current in ipairs(functions) do
    local names = {}
    local dumped, code = pcall(string.dump, current, true)
    if dumped then
      read(code, found, names)
      visit_captured(current, names, visit)
    end
  end
  return found.compared, found.others
end

return bytecode
