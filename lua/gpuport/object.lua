-- Public classes and modules that are written in Lua. Their functions refuse surplus arguments.

local check = require "gpuport.check"
local core = require "gpuport.core"

local object = {}

---The function that each guarded one calls.
---@type table<function, function>
object.unguarded = setmetatable({}, { __mode = "k" })

local function guarded(name, action, is_method)
  if type(action) ~= "function" or name:find "^_" or object.unguarded[action] then
    return action
  end
  local count, takes_more = core.parameters(action)
  if takes_more then
    return action
  end
  local function guard(...)
    local _, second, third, fourth, fifth = ... -- Quicker than select, for the usual counts.
    if
      not (
        count == 2 and third == nil
        or count == 3 and fourth == nil
        or count == 1 and second == nil
        or count == 4 and fifth == nil
      ) and select("#", ...) > count
    then
      check.no_surplus(name, is_method and count - 1 or count, select(count + 1, ...))
    end
    return action(...)
  end
  object.unguarded[guard] = action
  return guard
end

local guarding = {
  __newindex = function(methods, name, value)
    rawset(methods, name, guarded(name, value, true))
    if name == "free" and rawget(methods, "__name") then
      rawset(methods, "__close", value)
    end
  end,
}

---Guards the methods that are added to a table from now on.
---@param methods table
function object.guard_methods(methods)
  setmetatable(methods, guarding)
end

---Puts one of the core's shortcuts before a method. See src/bindings/formula/shortcuts.c.
---@param methods table
---@param name string
---@param kind string
---@param ... any
function object.add_shortcut(methods, name, kind, ...)
  local general = methods[name]
  methods[name] = core.shortcut(kind, general, ...)
  object.unguarded[methods[name]] = object.unguarded[general] or general
end

local stand_ins = {} ---@type table<string, {methods: table, name: string}[]>

---`require`, which also guards the methods with which the module replaces its stand-ins.
---@param module string
---@return any
function object.load(module)
  local loaded = require(module)
  for _, place in ipairs(stand_ins[module] or {}) do
    local method = place.methods[place.name]
    place.methods[place.name] = nil -- Only a new key gets its guard.
    place.methods[place.name] = method
  end
  stand_ins[module] = nil
  return loaded
end

---Gives a class stand-ins for the methods of a module, which loads when one is first called.
---@param methods table
---@param module string
---@param names string Separated by spaces.
function object.load_later(methods, module, names)
  stand_ins[module] = stand_ins[module] or {}
  for name in names:gmatch "%S+" do
    table.insert(stand_ins[module], { methods = methods, name = name })
    methods[name] = methods[name]
      or function(...)
        object.load(module)
        return methods[name](...)
      end
  end
end

---Adds the public functions of other modules to one, and guards them and its own.
---@generic T: table
---@param module T
---@param ... table
---@return T module
function object.export(module, ...)
  for _, source in ipairs { module, ... } do
    for name, value in pairs(source) do
      module[name] = (source == module or not name:find "^_") and guarded(name, value) or nil
    end
  end
  return module
end

---Makes a table of methods the metatable of its objects. With `free`, they work with `<close>`.
---@param class table
---@param name string
---@param description string Such as "a space".
---@param fields? table<string, fun(object: any): any> Those that are worked out when they are read.
---@return fun(value: any, what?: string): any check Gives an object of the class, or raises.
function object.class(class, name, description, fields)
  class.__name = "gpuport." .. name
  class.__index = not fields and class
    or function(self, key)
      if fields and fields[key] then
        return fields[key](self)
      end
      return class[key]
    end
  object.guard_methods(class)
  return function(value, what)
    if getmetatable(value) ~= class then
      check.expected(value, what or "the method's object", description)
    end
    return value
  end
end

---Gives a class the operators that another has now, and all the methods that it ever gets.
---@param class table
---@param parent table
function object.inherit(class, parent)
  for name, value in pairs(parent) do
    rawset(class, name, rawget(class, name) or name:find "^__" and value or nil)
  end
  setmetatable(class, { __index = parent, __newindex = guarding.__newindex })
end

---As `class`, for objects that keep all they hold in the field `_held`, until they are freed.
---@param class table
---@param name string
---@param description string
---@return fun(value: any, what?: string): any check Gives what a live object holds, or raises.
function object.holder(class, name, description)
  local check_class = object.class(class, name, description)
  return function(value, what)
    return check_class(value, what)._held or check.fail("%s was used after :free()", description)
  end
end

---Gives a class whose objects add the operators `*`, `/` and both kinds of `-`.
---@param class table
---@param description string
---@param scaled fun(object: any, factor: number): any
---@param advice? string For a factor that isn't a number.
function object.scale_with(class, description, scaled, advice)
  function class.__mul(a, b)
    local own, factor = a, b
    if getmetatable(a) ~= class then
      own, factor = b, a
    end
    if type(factor) ~= "number" or not (math.abs(factor) < math.huge) then
      check.expected(factor, description .. "'s factor", "a finite number" .. (advice or ""))
    end
    return scaled(own, factor)
  end
  function class.__div(a, b)
    return a * (1 / check.type(b, "number", description .. "'s divisor"))
  end
  function class.__unm(a)
    return a * -1
  end
  function class.__sub(a, b)
    return a + -b
  end
end

---As `pairs`, in the order of the keys, which are strings. That of `pairs` differs between
---processes, so ranks would mix up their sums.
---@generic T
---@param by_name table<string, T>
---@return fun(): string, T
function object.in_order(by_name)
  local names, k = {}, 0
  for name in pairs(by_name) do
    table.insert(names, name)
  end
  table.sort(names)
  return function()
    k = k + 1
    return names[k], by_name[names[k] or false]
  end
end

return object
