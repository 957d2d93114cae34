local check = require "gpuport.check"

---Checks the length of an option that is a list, or makes the list if the option is absent.
---@param list any[]|nil
---@param what string
---@param count integer
---@param default? any Each entry of an absent list.
---@return any[]
return function(list, what, count, default)
  if list == nil then
    list = {}
    for i = 1, count do
      list[i] = default
    end
  elseif #check.type(list, "table", what) ~= count then
    check.fail("%s must hold %d entries, got %d", what, count, #list)
  end
  return list
end
