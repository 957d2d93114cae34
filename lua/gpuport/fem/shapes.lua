-- What meshes ask of the shapes of gp.geometry.

local check = require "gpuport.check"
local core = require "gpuport.core"

local shapes = {}

---@param value any
---@param name string
---@return boolean
local function has_method(value, name)
  local is_object = type(value) == "table" or type(value) == "userdata"
  local found, method = pcall(function()
    return value[name]
  end)
  return is_object and found and type(method) == "function"
end

---@param shape any
---@param what string
---@return any
local function compiled(shape, what)
  if has_method(shape, "gradient") then
    return shape
  elseif not has_method(shape, "compile") then
    check.expected(shape, what, "a shape of gp.geometry")
  end
  return shape:compile { dtype = "f64" }
end

---Whether each cell of a box has its centre inside.
---@param shape any
---@param box gpuport.BoxOptions
---@return gpuport.Array
function shapes.inside(shape, box)
  return compiled(shape, "the shape"):inside(box)
end

---A function that lists the cells of a mesh that may come within a distance of the surface.
---@param shape any
---@param distance any
---@return fun(mesh: gpuport.Mesh): integer[]
function shapes.near(shape, distance)
  distance = check.type(distance or 0, "number", "distance")
  if distance < 0 or distance ~= distance then
    check.expected(distance, "distance", "at least 0")
  end
  local field = compiled(shape, "near")
  return function(mesh)
    local centres <close>, radius_array <const> = core.mesh_spheres(mesh, field.device, 3)
    local points <close> = centres:astype(field.dtype)
    local radii, values = radius_array:totable(), field(points):totable()
    local gradients = field:gradient(points):reshape({ 3 * #values }):totable()
    local cells = {}
    for cell, value in ipairs(values) do
      -- A formula need not be a distance, so its slope, where it has one, sets the scale.
      local x, y, z = table.unpack(gradients, 3 * cell - 2, 3 * cell)
      local slope = math.sqrt(x * x + y * y + z * z)
      slope = slope > 0 and slope < math.huge and slope or 1
      cells[#cells + 1] = math.abs(value) <= slope * (radii[cell] + distance) and cell or nil
    end
    return cells
  end
end

return shapes
