-- A comparison of plain numbers gives a boolean, since `if` takes the number 0 for true. For a
-- formula to use that as a mask, booleans need operators, and Lua has one metatable for them all.
-- So the operators work only during tracing, and in the files that have made such a comparison.

local bytecode = require "gpuport.tracing.bytecode"
local metamethods = require "gpuport.formulas.metamethods"

local booleans = {}

local meta = {}
local traces_running = 0
local comparing_files = {}

local is_bitwise =
  { ["and"] = true, ["or"] = true, ["not"] = true, xor = true, shl = true, shr = true }

-- A metatable that the program has given booleans stays.
local function update_metatable()
  if (debug.getmetatable(true) or meta) == meta then
    debug.setmetatable(true, (traces_running > 0 or next(comparing_files)) and meta or nil)
  end
end

for op, metamethod in pairs(metamethods) do
  meta[metamethod] = function(a, b)
    local other = type(b) ~= "boolean" and debug.getmetatable(b)
    if other and other[metamethod] then
      return other[metamethod](a, b)
    elseif traces_running == 0 and not comparing_files[debug.getinfo(2, "S").short_src] then
      local action = is_bitwise[op] and "bitwise operation" or "arithmetic"
      error(("attempt to perform %s on a boolean value"):format(action), 2)
    end
    return require("gpuport.tracing.numbers").operations[op](a, b)
  end
end

---Gives the operators to the file that called the caller, unless that is gpuport's.
function booleans.note_comparison()
  local caller = traces_running == 0 and debug.getinfo(3, "S")
  if caller and not comparing_files[caller.short_src] and bytecode.is_users(caller) then
    comparing_files[caller.short_src] = true
    update_metatable()
  end
end

local function end_loan(loan)
  if not loan.has_ended then
    loan.has_ended, traces_running = true, traces_running - 1
    update_metatable()
  end
end

-- A coroutine that fails or is dropped during a trace closes nothing.
local Loan = { __close = end_loan, __gc = end_loan }

---Gives all code the operators, until the result is closed.
---@return table
function booleans.lend_operators()
  traces_running = traces_running + 1
  update_metatable()
  return setmetatable({}, Loan)
end

require("gpuport.devices").on_finalize(function()
  comparing_files = {}
  update_metatable()
end)

return booleans
