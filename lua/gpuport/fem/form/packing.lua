-- A form's fields as the one vector that solvers work on. A single field is its own vector. Several
-- follow one another in the order of their names.

local check = require "gpuport.check"
local gp = require "gpuport"
local object = require "gpuport.object"

---@class (private) gpuport._Packing
---@field names string[]
---@field spaces table<string, gpuport._Layout>
---@field is_single boolean
---@field restraints? table<string, gpuport._Restraints> By field, if any has some.
---@field reach? table<string, table<string, boolean>> The equations that each field may be in.
---@field device gpuport.Device
---@field dtype "f32"|"f64"
---@field dofs integer Of all the ranks.
---@field shape integer[] Of this process's rows.
---@field rows table Which has their `wrap` and `own_rows`.
local Packing = {}
Packing.__index = Packing

---@param model table With the fields above up to `dtype`, such as a form's state.
---@return gpuport._Packing
function Packing.new(model)
  local self = { names = model.names, spaces = model.spaces, is_single = model.is_single, dofs = 0 }
  self.device, self.dtype, self.restraints = model.device, model.dtype, model.restraints
  self.reach = model.reach
  local layouts, own_dofs = {}, 0
  for k, name in ipairs(model.names) do
    layouts[k] = model.spaces[name]
    self.dofs, own_dofs = self.dofs + layouts[k].total.dofs, own_dofs + layouts[k].dofs
  end
  self.shape = self.is_single and layouts[1].shape or { own_dofs }
  self.rows = self.is_single and layouts[1] or layouts[1]:join(layouts)
  return setmetatable(self, Packing)
end

---That of an operator's vectors.
---@param operator gpuport.Operator|gpuport.SystemOperator
---@return gpuport._Packing
function Packing.of(operator)
  local state = operator:_state()
  return state.packing
    or Packing.new {
      names = { "u" },
      spaces = { u = state.layout },
      restraints = state.restraints and { u = state.restraints },
      is_single = true,
      device = state.device,
      dtype = state.dtype,
    }
end

---@param dtype? string
---@return gpuport.Array
function Packing:zeros(dtype)
  return self.rows:wrap(gp.zeros(self.shape, { device = self.device, dtype = dtype or self.dtype }))
end

---Views of a vector's fields, by name.
---@param x gpuport.Array
---@return table<string, gpuport.Array>
function Packing:split(x)
  if self.is_single then
    return { u = x }
  end
  local rows = self.rows:own_rows(x)
  if not rows or #rows.shape ~= 1 or x.size ~= self.dofs then
    check.expected(x, "the vector", ("an array of %d numbers, from :pack"):format(self.dofs))
  end
  local fields, last = {}, 0
  for _, name in ipairs(self.names) do
    local layout = self.spaces[name]
    fields[name] = layout:wrap(rows:slice({ last + 1, last + layout.dofs }):reshape(layout.shape))
    last = last + layout.dofs
  end
  return fields
end

---A new vector. Where `rows_of` gives nil it is zero.
---@param rows_of fun(name: string, layout: gpuport._Layout): gpuport.Array? This process's rows.
---@param dtype? string
---@return gpuport.Array
function Packing:build(rows_of, dtype)
  local x = self:zeros(dtype)
  local fields = self:split(x)
  for _, name in ipairs(self.names) do
    local rows = rows_of(name, self.spaces[name])
    if rows then
      self.spaces[name]:own_rows(fields[name]):assign(rows)
    end
  end
  return x
end

---A new mask of the Dirichlet DoFs.
---@return gpuport.Array
function Packing:fixed()
  return self:build(function(_, layout)
    return layout:fixed(self.device)
  end, "u8")
end

local function restrain(self, task, x)
  local fields = self.restraints and self:split(x)
  for name, restraints in object.in_order(self.restraints or {}) do
    restraints:on(self.spaces[name]):apply(task, fields[name])
  end
  return x
end

---Gives the DoFs that restraints make dependent their values, in place.
---@param x gpuport.Array
---@return gpuport.Array x
function Packing:expand(x)
  return restrain(self, "expand", x)
end

---Passes a load's entries on those DoFs to the others, in place.
---@param b gpuport.Array
---@return gpuport.Array b
function Packing:collect(b)
  return restrain(self, "collect", b)
end

---The root of each field's mean square.
---@param x gpuport.Array
---@return table<string, number>
function Packing:sizes(x)
  local sizes = {}
  for name, field in object.in_order(self:split(x)) do
    sizes[name] = field:norm() / math.sqrt(field.size)
  end
  return sizes
end

---What a form's methods take for a vector.
---@param x gpuport.Array
---@return gpuport.Array|table<string, gpuport.Array>
function Packing:to_fields(x)
  return self.is_single and x or self:split(x)
end

---The reverse. With one field it is the same array.
---@param fields any
---@return gpuport.Array
function Packing:to_vector(fields)
  return self.is_single and fields
    or self:build(function(name, layout)
      return layout:own_rows(fields[name])
    end)
end

---An option with a value for each field, as a table by name.
---@param option any
---@param what string
---@return table
function Packing:by_name(option, what)
  if self.is_single or option == nil then
    return { u = option }
  elseif type(option) ~= "table" or getmetatable(option) then
    check.expected(option, what, ("a table by field, such as {%s = ...}"):format(self.names[1]))
  end
  for name in pairs(option) do
    if not self.spaces[name] then
      local format = "%s has the key %s, which isn't one of the form's fields: %s"
      check.fail(format, what, check.describe(name), table.concat(self.names, ", "))
    end
  end
  return option
end

return Packing
