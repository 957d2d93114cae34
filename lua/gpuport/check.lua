-- Checks of arguments and options. Errors are raised at the line that called into gpuport.

local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"

local check = {}

---A short account of a value for a message: itself if it is plain, else its type.
---@type fun(value: any): string
check.describe = core.describe

---Raises an error made by `string.format`.
---@param format string
---@param ... any
function check.fail(format, ...)
  core.raise(format:format(...))
end

---Whether a value is a solver's second result, which a call passes on if it is the last argument.
---@param value any
---@return boolean
local function is_report(value)
  local meta = type(value) == "table" and getmetatable(value)
  return type(meta) == "table"
    and (meta.__name == "gpuport.CgInfo" or meta.__name == "gpuport.NewtonInfo")
end

---Raises "<what> must be <expected>, got <value>".
---@param value any
---@param what string
---@param expected string
function check.expected(value, what, expected)
  local advice = is_report(value) and "; put the solver's call in parentheses" or ""
  check.fail("%s must be %s, got %s%s", what, expected, check.describe(value), advice)
end

local full_names = setmetatable({}, {
  __index = function(names, class)
    names[class] = "gpuport." .. class
    return names[class]
  end,
})

---Whether the value is one of gpuport's objects, of a class such as "Array".
---@param value any
---@param class string
---@return boolean
function check.is(value, class)
  return getmetatable(value) == full_names[class]
end

---Whether a device runs native kernels on the host's own memory.
---@param device gpuport.Device
---@return boolean
function check.is_native_host(device)
  return device.backend == "cpu" or device.backend == "omp"
end

---Whether the value is an array, or a distributed one.
---@param value any
---@return boolean
function check.is_any_array(value)
  return check.is(value, "Array") or dispatch.find("empty_like", value) ~= nil
end

---Raises for a number or an array after a function's last parameter. Other values pass, such as
---the report that follows a solver's result.
---@param name string
---@param count integer Of the parameters.
---@param surplus any
function check.no_surplus(name, count, surplus)
  local kind = type(surplus)
  if kind == "number" or kind == "userdata" or dispatch.find("operation", surplus) then
    local advice = "put a list in a table, and a call with several results in parentheses"
    check.fail(
      "%s takes %d argument%s, got more; %s",
      name,
      count,
      count == 1 and "" or "s",
      advice
    )
  end
end

---@generic T
---@param value T
---@param lua_type type
---@param what string
---@return T value
function check.type(value, lua_type, what)
  if type(value) ~= lua_type then
    check.expected(value, what, "a " .. lua_type)
  end
  return value
end

---Accepts whole floats too.
---@param value any
---@param what string
---@param low? integer
---@param high? integer Only with `low`.
---@return integer
function check.integer(value, what, low, high)
  local integer = type(value) == "number" and math.tointeger(value)
  if not integer or (low and integer < low) or (high and integer > high) then
    local range = high and (" from %d to %d"):format(low, high)
      or low and (" of at least %d"):format(low)
      or ""
    check.expected(value, what, "an integer" .. range)
  end
  return integer --[[@as integer]]
end

---The number of edits, swaps of neighbours included, between two words.
---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local rows = {}
  for i = 0, #a do
    rows[i] = {}
    for j = 0, #b do
      local distance = math.max(i, j)
      if i > 0 and j > 0 then
        local change = a:byte(i) == b:byte(j) and 0 or 1
        distance = math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + change)
      end
      if i > 1 and j > 1 and a:sub(i - 1, i) == b:sub(j - 1, j):reverse() then
        distance = math.min(distance, rows[i - 2][j - 2] + 1)
      end
      rows[i][j] = distance
    end
  end
  return rows[#a][#b]
end

---The end of a message about an unknown name: the nearest known one, or else all of them.
---@param name any
---@param known string[]
---@return string
function check.suggestion(name, known)
  local word = tostring(name):sub(1, 64):lower()
  local nearest, least = nil, math.max(1, #word // 3) + 1
  for _, candidate in ipairs(known) do
    local is_prefix = #word >= 3 and candidate:sub(1, #word) == word
    local distance = is_prefix and 1 or edit_distance(word, candidate)
    if distance < least then
      nearest, least = candidate, distance
    end
  end
  if nearest then
    return ('did you mean "%s"?'):format(nearest)
  end
  return ('the choices are "%s"'):format(table.concat(known, '", "'))
end

---@param list any[]
---@param value any
---@return boolean
local function contains(list, value)
  for i = 1, #list do
    if list[i] == value then
      return true
    end
  end
  return false
end

---@param value any
---@param what string
---@param choices string[]
---@return string value
function check.choice(value, what, choices)
  if not contains(choices, value) then
    check.fail("unknown %s %s; %s", what, check.describe(value), check.suggestion(value, choices))
  end
  return value
end

local no_options = {}

---Checks that a table of options has only known keys. Don't change the result.
---@param options table|nil
---@param known string[]
---@return table
function check.options(options, known)
  if options == nil then
    return no_options
  end
  for key in
    next,
    type(options) == "table" and options or check.type(options, "table", "the options")
  do
    if key ~= known[1] and key ~= known[2] and not contains(known, key) then
      if is_report(options) then
        return no_options
      end
      check.choice(key, "option", known)
    end
  end
  return options
end

---@param options any
---@param known string[]
---@return table
function check.reduction_options(options, known)
  if type(options) == "number" then
    check.fail("an axis goes in a table of options: write {axis = %s}", options)
  end
  options = check.options(options, known)
  if options.keepdims ~= nil then
    check.type(options.keepdims, "boolean", "keepdims")
  end
  return options
end

return check
