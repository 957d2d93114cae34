-- Vectors from what users give for a form's fields: Dirichlet values and first guesses.

local Operator = require "gpuport.fem.operator"
local Space = require "gpuport.fem.space"
local check = require "gpuport.check"
local gp = require "gpuport"
local sides = require "gpuport.sides"

require "gpuport.fem.dirichlet"

local values = {}

---A new vector with the given values on the DoFs that take reactions, and zero elsewhere.
---@param packing gpuport._Packing
---@param given any As `A:lift` takes them or, with several fields, a table of those by name.
---@return gpuport.Array
function values.dirichlet(packing, given)
  given = packing:by_name(given, "values")
  return packing:build(function(name, layout)
    if given[name] ~= nil and not layout:is_supported() then
      check.fail("the space of %s has no Dirichlet DoFs to give values to", name)
    end
    return given[name] ~= nil
        and Operator._boundary_field(layout, packing.device, given[name], packing.dtype)
      or nil
  end)
end

---A new vector from a field, a number or a function or, with several fields, a table of those.
---@param packing gpuport._Packing
---@param given any
---@param what string
---@return gpuport.Array
function values.everywhere(packing, given, what)
  given = packing:by_name(given, what)
  local x = packing:build(function(name, layout)
    local value = given[name]
    if value ~= nil and not check.is_any_array(value) then
      value = Space._wrap(layout, packing.device, layout.mesh):interpolate(value)
    end
    return value and sides.without(layout:check_field(value, what))
  end)
  if not gp.isfinite(x):all() then
    check.fail("%s holds a NaN or an infinity", what)
  end
  return x
end

return values
