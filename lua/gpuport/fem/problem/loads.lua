-- A problem's loads, as fields that cover the Dirichlet DoFs too.

local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local gp = require "gpuport"
local parameters = require "gpuport.fem.parameters"

local loads = {}

---Iterates over a table by face tag, which has one condition at most for each face.
---@param space gpuport.Space
---@param by_tag any
---@param what string
---@return fun(): any, any
function loads.each_face(space, by_tag, what)
  by_tag = check.type(by_tag or {}, "table", what)
  local keys, k = Space._separate_faces(space:_layout().mesh, by_tag, what), 0
  return function()
    k = k + 1
    return keys[k], by_tag[keys[k] or false]
  end
end

---@param space gpuport.Space
---@param robin any
---@return fun(): any, gpuport.Robin
function loads.each_robin(space, robin)
  for tag, condition in loads.each_face(space, robin, "robin") do
    if check.options(condition, { "coefficient", "ambient" }).coefficient == nil then
      check.fail("the Robin condition of %s needs a coefficient", check.describe(tag))
    end
  end
  return loads.each_face(space, robin, "robin")
end

-- A number would stand for every component, where a pressure or gravity is surely meant.
local function check_force(model, force, what)
  if model.is_elastic and type(force) == "number" and force ~= 0 then
    check.expected(force, what, "a vector or a function, in elasticity")
  end
  return force
end

local function read_vector(model, value, what)
  local dim = model.space.components
  if type(value) ~= "table" then
    check.expected(value, what, ("a list of %d numbers"):format(dim))
  end
  return Quantity.uniform(value, dim, what).constant --[[@as number[] ]]
end

local function add(sum, field)
  return sum and field and sum:axpy(1, field) or sum or field
end

local function weight(model)
  local V, gravity = model.space, read_vector(model, model.problem.gravity, "gravity")
  if model.density == nil then
    check.fail "gravity needs a density, as in density = 7800"
  elseif model.name == "axisymmetric" and gravity[1] ~= 0 then
    check.fail "in an axisymmetric model gravity must be along the axis, y"
  end
  local density = Quantity.in_cells(V:_layout(), model.density, 1, "the density", true)
  return Space._source(V, gravity, nil, false, density)
end

---Nil if there are none.
---@param model gpuport._Model
---@return gpuport.Array?
function loads.in_cells(model)
  local problem = model.problem
  local source = check_force(model, problem.source, "the source")
  local sum = source and model.space:source(source, { constrained = false })
  sum = add(sum, problem.gravity and weight(model))
  return add(sum, model.solid and model.solid:thermal_load())
end

---@param pressure number|function
---@param ... any The point's three coordinates, and the normal's.
---@return any
function loads.pressure_at(pressure, ...)
  return type(pressure) == "function" and built_in.ignoring_surplus(pressure)(...) or pressure
end

local function traction_of(pressure, dim, what)
  if type(pressure) ~= "number" and type(pressure) ~= "function" then
    check.expected(pressure, what, "a number or a function of x, y and z")
  elseif type(pressure) == "function" then
    parameters.check(pressure, what, true)
  end
  return function(x, y, z, nx, ny, nz)
    local p = loads.pressure_at(pressure, x, y, z, nx, ny, nz)
    return table.unpack({ -p * nx, -p * ny, -p * nz }, 1, dim)
  end
end

local function total_force(model, tag, force)
  local V = model.space
  force = read_vector(model, force, "the force on " .. check.describe(tag))
  local shares = Space._spread(V, tag):reshape { -1, 1 }
  return V:_layout():wrap(shares * gp.array(force, { device = V.device, dtype = "f64" }))
end

---Nil if there are none.
---@param model gpuport._Model
---@return gpuport.Array?
function loads.on_faces(model)
  local V, problem, sum = model.space, model.problem, nil
  for tag, flux in loads.each_face(V, problem.neumann, "neumann") do
    check_force(model, flux, "the traction on " .. check.describe(tag))
    sum = add(sum, Space._source(V, flux, tag, false))
  end
  for tag, condition in loads.each_robin(V, problem.robin) do
    local coefficient = Quantity.uniform(condition.coefficient, 1, "the coefficient", true)
    sum = add(sum, Space._source(V, condition.ambient or 0, tag, false, coefficient))
  end
  for tag, pressure in loads.each_face(V, problem.pressure, "pressure") do
    local traction = traction_of(pressure, V.components, "the pressure on " .. check.describe(tag))
    sum = add(sum, Space._source(V, traction, tag, false))
  end
  local forces = check.type(problem.force or {}, "table", "force")
  for _, tag in ipairs(Quantity.sorted_keys(forces)) do
    sum = add(sum, total_force(model, tag, forces[tag]))
  end
  return sum
end

return loads
