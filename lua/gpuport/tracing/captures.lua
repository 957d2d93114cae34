-- The variables and fields that a formula read while it was traced. Its graph has their values
-- built in, so it must not run once one has changed.

local check = require "gpuport.check"
local core = require "gpuport.core"

local captures = {}

local MAX_LISTED = 1000

---A list of {holder, key, value}. A holder is a table, or a function whose upvalue is meant.
---@class gpuport._Captures
---@field check fun(self: gpuport._Captures)
---@field body? function For a formula, what it calls with traced values.
---@field without_body? gpuport._Captures

local function read(holder, key)
  if type(holder) == "function" then
    local name, value = core.upvalue(holder, key)
    return value, name
  end
  return rawget(holder, key), key
end

local function check_unchanged(list)
  for i = 1, #list do
    local place = list[i]
    local before, now, name = place[3], read(place[1], place[2])
    if not rawequal(before, now) and (before == before or now == now) then
      check.fail(
        "%s has changed from %s to %s since the function was traced; "
          .. "pass it as an argument, or call gp.fuse or gp.stencil again",
        type(name) == "string" and ('the captured variable "%s"'):format(name)
          or ("item %d of a captured list"):format(name),
        check.describe(before),
        check.describe(now)
      )
    end
  end
end

-- With no hook, only the function's own upvalues are known.
local function own_upvalues(body)
  local keys = {}
  while core.upvalue(body, #keys + 1) do
    keys[#keys + 1] = true
  end
  return { [body] = keys }
end

---What only one of two traces read was made during it.
---@param first table<any, table> `reads` of watch.start.
---@param second table<any, table>
---@param body function
---@return gpuport._Captures
function captures.of(first, second, body)
  if not rawget(core, "watch_trace") then
    first = own_upvalues(body)
    second = first
  end
  local is_library = { [require "gpuport"] = true, [math] = true, [table] = true }
  local list = { check = check_unchanged }
  for holder, keys in pairs(second) do
    for key in pairs(first[holder] and not is_library[holder] and keys or {}) do
      local value = read(holder, key)
      if not is_library[value or false] then
        table.insert(list, { holder, key, value })
      end
      -- The hook doesn't see what ipairs, table.unpack and # read.
      local length = type(value) == "table" and rawlen(value) or 0
      for index = 1, length > 0 and math.min(length + 1, MAX_LISTED) or 0 do
        table.insert(list, { value, index, rawget(value, index) })
      end
    end
  end
  return list
end

return captures
