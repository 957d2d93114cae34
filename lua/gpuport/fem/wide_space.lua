-- Spaces with more components than the kernels take. Each component is a field of one scalar space,
-- and a form treats them as several fields, named u[1], u[2] and so on.

local Quantity = require "gpuport.fem.quantity"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local gp = require "gpuport"

local wide = { max_components = 4096 } -- A tape has room for their values and gradients.

local WideSpace = { __name = "gpuport.Space" }
local methods = {}

---@param value any
---@return boolean
function wide.is(value)
  return getmetatable(value) == WideSpace
end

---@param scalars gpuport.Space
---@param components integer
---@return gpuport.Space
function wide.new(scalars, components)
  local self =
    { _scalars = scalars, components = components, shape = { scalars.nodes, components } }
  for _, name in ipairs { "mesh", "order", "nodes", "device" } do
    self[name] = scalars[name]
  end
  self.dofs, self.dirichlet_dofs = components * scalars.dofs, components * scalars.dirichlet_dofs
  return setmetatable(self, WideSpace) --[[@as any]]
end

---@param name string
---@param component integer
---@return string
function wide.name(name, component)
  return ("%s[%d]"):format(name, component)
end

local function component_of_function(body, k, count, what)
  local function pick(first, ...)
    local list = type(first) == "table" and first or { first, ... }
    if #list ~= count then
      check.fail("%s must give %d values, got %d", what, count, #list)
    end
    return list[k]
  end
  local info, tolerant = debug.getinfo(body, "u"), built_in.ignoring_surplus(body)
  if info.nparams > 3 then
    return function(x, y, z, t)
      return pick(tolerant(x, y, z, t))
    end
  end
  return function(x, y, z)
    return pick(tolerant(x, y, z))
  end
end

---One component of a field, a vector, a function, or a table of those by tag. A view of a field.
---@param value any
---@param k integer
---@param count integer
---@param what string
---@return any
function wide.component(value, k, count, what)
  if type(value) == "function" then
    return component_of_function(value, k, count, what)
  elseif check.is_any_array(value) then
    if #value.shape ~= 2 or value.shape[2] ~= count then
      check.expected(value, what, ("an array of nodes x %d"):format(count))
    end
    return value:slice({}, k)
  elseif Quantity.is_by_tag(value, count) then
    local by_tag = {}
    for tag, item in pairs(value) do
      by_tag[tag] = wide.component(item, k, count, what)
    end
    return by_tag
  end
  return type(value) == "table" and Quantity.uniform(value, count, what).constant[k] or value
end

local function stacked(count, make)
  local columns = {}
  for k = 1, count do
    columns[k] = make(k)
  end
  return gp.stack(columns, { axis = 2 })
end

---Which of a form's fields are wide.
---@class (private) gpuport._Widths
---@field counts table<string, integer>
---@field is_bare boolean Whether its methods take and give one such field, and not a table.

---What users give by field, by the names of the scalar fields.
---@param widths gpuport._Widths?
---@param given any
---@param what string
---@return any
function wide.split(widths, given, what)
  given = widths and widths.is_bare and given ~= nil and { u = given } or given
  if not widths or type(given) ~= "table" or getmetatable(given) then
    return given
  end
  local split = {}
  for name, value in pairs(given) do
    for k = 1, widths.counts[name] or 0 do
      split[wide.name(name, k)] = wide.component(value, k, widths.counts[name], what)
    end
    split[name] = not widths.counts[name] and value or nil
  end
  return split
end

---The reverse, for arrays.
---@param widths gpuport._Widths?
---@param fields any Which it changes.
---@return any
function wide.join(widths, fields)
  for name, count in pairs(widths and widths.counts or {}) do
    fields[name] = stacked(count, function(k)
      local column = fields[wide.name(name, k)]
      fields[wide.name(name, k)] = nil
      return column
    end)
  end
  return widths and widths.is_bare and fields.u or fields
end

-- These take any array with a row for each node.
for name in ("points probe section render save series load norm error free"):gmatch "%S+" do
  methods[name] = function(self, ...)
    return self._scalars[name](self._scalars, ...)
  end
end

for name in ("zeros dirichlet_mask interpolate source gradient"):gmatch "%S+" do
  methods[name] = function(self, value, options)
    return stacked(self.components, function(k)
      local own = wide.component(value, k, self.components, "the argument")
      return self._scalars[name](self._scalars, own, options)
    end)
  end
end

function methods:integrate(u, given)
  local counts = {}
  for name, value in pairs(type(u) == "function" and type(given) == "table" and given or {}) do
    counts[name] = check.is_any_array(value) and #value.shape == 2 and self.components or nil
  end
  return self._scalars:integrate(
    u,
    wide.split({ counts = counts, is_bare = false }, given, "an input")
  )
end

WideSpace.__index = methods
WideSpace.__close = methods.free

function WideSpace:__tostring()
  return ("Space of order %d with %d components, for forms only"):format(
    self.order,
    self.components
  )
end

return wide
