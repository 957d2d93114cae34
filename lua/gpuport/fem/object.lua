-- What the finite element classes that are written in Lua have in common.

local check = require "gpuport.check"

local object = {}

---Makes `class` the metatable of objects that keep all they hold in the field `_held`.
---@param class table
---@param name string
---@param description string Such as "a space".
---@return fun(value: any, what?: string): any check Gives what a live object holds, or raises.
function object.class(class, name, description)
  class.__index = class
  class.__name = "gpuport." .. name
  function class.__close(self)
    self:free()
  end
  return function(value, what)
    if getmetatable(value) ~= class then
      check.expected(value, what or "the method's object", description)
    elseif not value._held then
      check.fail("%s was used after :free()", description)
    end
    return value._held
  end
end

return object
