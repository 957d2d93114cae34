-- Arrays as VTK image data, for ParaView.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local vti = {}

---Axes 1, 2 and 3 of the array are x, y and z.
---@class gpuport.VtiOptions
---@field name? string The array's name in the file; by default "values".
---@field spacing? number|number[] Between elements, or one for each axis; by default 1.
---@field origin? number|number[] Of the first point, or the first cell's corner; by default 0.
---@field cells? boolean Whether elements are cells rather than points.
---@field fields? table<string, gpuport.Array|gpuport.Array[]> More arrays. A list is a vector.

local function per_axis(value, axes, what, lowest, default)
  local numbers = { default, default, default }
  if type(value) == "table" and #value ~= axes then
    check.fail("%s must have an entry for each of %d axes, got %d", what, axes, #value)
  end
  for axis = 1, value == nil and 0 or axes do
    local number = type(value) == "table" and value[axis] or value
    if type(number) ~= "number" or not (number > lowest and number < math.huge) then
      check.expected(number, what, lowest == 0 and "a positive number" or "a finite number")
    end
    numbers[axis] = number
  end
  return numbers
end

local function check_name(name)
  local is_text = type(name) == "string" and name ~= "" and utf8.len(name)
  if not is_text or name:find "[\0-\31\127]" or name:find "\xEF\xBF[\xBE\xBF]" then
    check.expected(name, "a field's name", "UTF-8 text without control characters")
  end
  return name
end

-- A host array of points x components, with x varying fastest.
local function interleave(field, name, shape)
  local components = type(field) == "table" and field or { field }
  local first = storage.check_array(components[1], ('the field "%s"'):format(name))
  local count = #components == 2 and 3 or #components -- ParaView's vectors have three.
  local dtype = count > 1 and first.dtype ~= "f32" and "f64" or first.dtype
  local points = storage.allocate({ first.size, count }, { device = "cpu", dtype = dtype })
  core.set_all(points, 0)
  for k, component in ipairs(components) do
    local own = storage.check_array(component, ('each of the field "%s"'):format(name)).shape
    if table.concat(own, ", ") ~= table.concat(shape, ", ") then
      local message = 'the field "%s" has shape {%s}, but the array has shape {%s}'
      check.fail(message, name, table.concat(own, ", "), table.concat(shape, ", "))
    end
    local reversed = component:transpose()
    points:slice({}, k):reshape(reversed.shape):assign(reversed)
  end
  return points
end

---@param array gpuport.Array
---@param path string
---@param options? gpuport.VtiOptions
function vti.save(array, path, options)
  options = check.options(options, { "name", "spacing", "origin", "cells", "fields" })
  local shape = array.shape
  if #shape < 1 or #shape > 3 or array.size == 0 then
    check.fail(
      ".vti needs 1 to 3 axes and some elements, got the shape {%s}",
      table.concat(shape, ", ")
    )
  end
  local spacing = per_axis(options.spacing, #shape, "spacing", 0, 1)
  local origin = per_axis(options.origin, #shape, "origin", -math.huge, 0)
  local are_cells = check.type(options.cells or false, "boolean", "cells")
  local geometry = {}
  for axis = 1, 3 do
    local last_point = shape[axis] and shape[axis] - (are_cells and 0 or 1) or 0
    table.move({ last_point, origin[axis], spacing[axis] }, 1, 3, #geometry + 1, geometry)
  end

  local main_name, names = check_name(options.name or "values"), {}
  for name in pairs(check.type(options.fields or {}, "table", "fields")) do
    if check_name(name) == main_name then
      check.fail('two fields are named "%s"', name)
    end
    table.insert(names, name)
  end
  table.sort(names)
  local fields = { main_name, interleave(array, main_name, shape) }
  for _, name in ipairs(names) do
    table.move({ name, interleave(options.fields[name], name, shape) }, 1, 2, #fields + 1, fields)
  end
  core.save_vti(path, are_cells, geometry, table.unpack(fields))
end

return vti
