-- The options of `iterate` that call back.

local check = require "gpuport.check"

local function print_progress(done, steps)
  io.stderr:write(("\rstep %d of %d"):format(done, steps), done == steps and "\n" or "")
end

---@param options table
---@param steps integer
---@return integer every
---@return function|false call
---@return function? progress
return function(options, steps)
  if options.every ~= nil and options.call == nil then
    check.fail "every needs a function to call; add call = function(step, ...) ... end"
  end
  local every = options.call == nil and math.max(steps, 1) or options.every or 1
  local progress = options.progress == true and print_progress or options.progress or nil
  return check.integer(every, "every", 1),
    options.call ~= nil and check.type(options.call, "function", "call"),
    progress and check.type(progress, "function", "progress")
end
