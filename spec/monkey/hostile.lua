-- Values that a script should not pass.

local gp = require "gpuport"
local samples = require "spec.monkey.samples"

local hostile = {}
local pick = samples.pick

local small_numbers = { 0, -1, -0.0, 0.5, 7, 0 / 0, 1 / 0, -1 / 0, 5e-324, math.mininteger }
local huge_numbers = { (1 << 31) - 1, 1 << 31, (1 << 32) + 1, 1 << 53, 1 << 62, math.maxinteger }
table.move({ 1e18, 1e308, -1e308, -(1 << 31) }, 1, 4, #huge_numbers + 1, huge_numbers)

-- None has a slash, so that as paths they stay in the current folder.
local texts = { "", "\0", "a\0b.npy", "%s%n", "\xff\xfe", "1", "cpu:-1", ("x"):rep(5000) }

function hostile.number()
  return pick(pick { small_numbers, huge_numbers })
end

-- Frees an object, or those in a table.
function hostile.free(value, depth)
  pcall(function()
    value:free()
  end)
  if type(value) == "table" and not getmetatable(value) and (depth or 0) < 2 then
    for _, item in ipairs(value) do
      hostile.free(item, (depth or 0) + 1)
    end
  end
end

-- Frees what the call in progress uses. The monkey sets it.
hostile.free_arguments = nil

local mischief = {
  coroutine.yield,
  error,
  function()
    error {}
  end,
  function(...)
    hostile.free { ... }
  end,
  function()
    hostile.free_arguments()
  end,
  function()
    gp.finalize()
  end,
  function()
    gp.use(pick { "cpu", "debug:1" })
    collectgarbage()
  end,
}

-- A function that does harm on one of its first calls, and otherwise what `innocent` does.
function hostile.callback(innocent)
  local harm, calls_left = pick(mischief), math.random(2)
  return function(...)
    calls_left = calls_left - 1
    if calls_left == 0 then
      harm(...)
    end
    return innocent(...)
  end
end

-- A table that does harm when it is read.
local function trap(contents)
  local function read(_, key)
    return contents[key]
  end
  local function length()
    return #contents
  end
  return setmetatable({}, { __index = hostile.callback(read), __len = hostile.callback(length) })
end

local function odd_array()
  local shape = pick { 9, { 3, 3 }, { 9, 2 }, { 9, 3 }, { 0, 3 }, {}, { 0, 1 << 40 } }
  return gp.full(shape, hostile.number(), { dtype = pick { "f64", "f64", "f32", "i64" } })
end

local function any_value(get)
  local cycle = {}
  cycle[1] = cycle
  local plain = { true, false, {}, { {} }, cycle, io.stdin, coroutine.create(error), pick(texts) }
  local kind = math.random(5)
  if kind == 1 then
    return get()
  elseif kind == 2 then
    return hostile.number()
  elseif kind == 3 then
    return odd_array()
  end
  return plain[math.random(#plain + 1)]
end

local function spoil_table(value, get)
  local keys = {}
  for key in pairs(value) do
    table.insert(keys, key)
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  local kind = math.random(8)
  if kind == 1 or #keys == 0 then
    return trap(value)
  elseif kind == 2 then
    for i = #value + 1, pick { #value + 1, 40 } do
      value[i] = value[1]
    end
  elseif kind == 3 then
    local number = hostile.number()
    for i = 1, #value do
      value[i] = number
    end
  else
    local key = pick(keys)
    value[key] = hostile.spoil(value[key], get)
  end
  return value
end

-- Something nearly like the valid `value`, or anything. `get()` gives a sample of any class.
function hostile.spoil(value, get)
  local kind = type(value)
  if math.random(4) == 1 or value == nil or kind == "boolean" then
    return any_value(get)
  elseif kind == "number" then
    return hostile.number()
  elseif kind == "string" then
    return pick(texts)
  elseif kind == "function" then
    local result = any_value(get)
    return math.random(3) > 1 and hostile.callback(value)
      or function()
        return result, result, result
      end
  elseif kind == "table" and not getmetatable(value) then
    return spoil_table(value, get)
  elseif getmetatable(value) == "gpuport.Array" and math.random(3) > 1 then
    return math.random(2) == 1 and odd_array() or value:to(pick { "cpu", "debug:1" })
  end
  hostile.free(value)
  return value
end

return hostile
