-- Joins arrays.

local check = require "gpuport.check"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local storage = require "gpuport.array.storage"

---@class gpuport.joining
local joining = {}

---@class gpuport.JoinOptions
---@field axis? integer By default the first.

---Checks that a list holds arrays on one device, and gives their common dtype.
---@param parts any
---@param action string
---@return gpuport.Dtype
local function check_parts(parts, action)
  if type(parts) ~= "table" then
    check.expected(parts, ("what gp.%s joins"):format(action), "a list of arrays, such as {a, b}")
  elseif next(parts) == nil then
    check.fail("gp.%s needs at least one array", action)
  end
  local dtype, count = "bool", 0
  for key in pairs(parts) do
    if math.type(key) ~= "integer" then
      check.expected(key, "each key of the list", "an index (options go in another table)")
    end
    count = count + 1
  end
  for index = 1, count do
    local part = storage.check_array(parts[index], ("item %d of the list"):format(index))
    if part.device ~= parts[1].device then
      local message =
        "%s: the arrays are on different devices, %s and %s; move one with x:to(device)"
      check.fail(message, action, parts[1].device.label, part.device.label)
    end
    dtype = core.common_dtype(dtype, part.dtype)
  end
  return dtype
end

---Raises unless the parts have one shape, except along `free_axis`.
---@param parts gpuport.Array[]
---@param action string
---@param free_axis? integer
local function check_shapes(parts, action, free_axis)
  local first = parts[1].shape
  for index, part in ipairs(parts) do
    local shape = part.shape
    local fits = #shape == #first
    for axis, extent in ipairs(first) do
      fits = fits and (axis == free_axis or shape[axis] == extent)
    end
    if not fits then
      local rule = free_axis and ("may differ only along axis %d"):format(free_axis) or "must agree"
      local message = "%s: the shapes %s, but item 1 has %s and item %d has %s"
      check.fail(message, action, rule, first, index, shape)
    end
  end
end

local join_names = { "axis" }

---@param action "concat"|"stack"
---@param parts any
---@param options any
---@return gpuport.Array
local function join(action, parts, options)
  if type(parts) ~= "table" then -- Before the options, which may be a second array.
    check_parts(parts, action)
  end
  local stacks, axis = action == "stack", storage.options(options, join_names).axis or 1
  local whole = core.join_if_alike(parts, axis, stacks)
  local handler = not whole and dispatch.find("join", parts[1])
  if whole or handler then
    return handler and handler(action, parts, options) or whole
  end
  local dtype = check_parts(parts, action)
  local shape, ends = parts[1].shape, { [0] = 0 }
  if stacks then
    axis = type(axis) == "number" and axis < 0 and axis >= -#shape - 1 and #shape + 2 + axis or axis
    axis = check.integer(axis, "the new axis", 1, #shape + 1)
    table.insert(shape, axis, #parts)
  else
    axis = core.check_axis(parts[1], axis)
  end
  check_shapes(parts, action, not stacks and axis or nil)
  for index, part in ipairs(parts) do
    ends[index] = ends[index - 1] + (stacks and 1 or part.shape[axis])
  end
  shape[axis] = ends[#parts]
  whole = core.empty(parts[1].device, dtype, shape)
  for index, part in ipairs(parts) do
    local place = stacks and index or { ends[index - 1] + 1, ends[index] }
    local view <close> = storage.along(whole, axis, place)
    view:assign(part)
  end
  return whole
end

---A new array of several, end to end along an axis that they have.
---@param parts gpuport.Array[]
---@param options? gpuport.JoinOptions
---@return gpuport.Array
function joining.concat(parts, options)
  return join("concat", parts, options)
end

---A new array of several of one shape, along a new axis. `gp.stack({x, y, z}, {axis = 2})` makes
---a list of points.
---@param parts gpuport.Array[]
---@param options? gpuport.JoinOptions
---@return gpuport.Array
function joining.stack(parts, options)
  return join("stack", parts, options)
end

---The coordinates of every point of a grid, from those along each axis. The arrays are indexed
---[x][y][z], as with NumPy's `indexing = "ij"`.
---@param ... gpuport.Array Vectors.
---@return gpuport.Array ...
function joining.meshgrid(...)
  local vectors, shape, grids = table.pack(...), {}, {}
  for axis = 1, math.max(vectors.n, 1) do
    local vector = storage.check_array(vectors[axis], "each argument of gp.meshgrid")
    if #vector.shape ~= 1 then
      check.fail("gp.meshgrid takes vectors, but argument %d has the shape %s", axis, vector.shape)
    end
    shape[axis] = #vector
  end
  for axis, vector in ipairs(vectors) do
    local column = { #vector }
    for later = 2, #shape - axis + 1 do
      column[later] = 1
    end
    local copy <close> = vector:clone()
    grids[axis] = core.empty(vector.device, vector.dtype, shape):assign(copy:reshape(column))
  end
  return table.unpack(grids)
end

return joining
