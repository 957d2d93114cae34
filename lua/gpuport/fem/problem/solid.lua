-- An elastic body: its stiffness, its thermal load, and the stress of a displacement.

local Pressures = require "gpuport.fem.problem.pressures"
local Quantity = require "gpuport.fem.quantity"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local constructors = require "gpuport.fem.form.constructors"
local core = require "gpuport.core"
local gp = require "gpuport"
local kinematics = require "gpuport.fem.problem.kinematics"
local locking = require "gpuport.fem.locking"
local material = require "gpuport.fem.problem.material"
local materials = require "gpuport.fem.materials"

---@class (private) gpuport._Solid
---@field space gpuport.Space
---@field model string
---@field whole table<string, gpuport._Quantity> The material's constants, and any temperature.
---@field constants table<string, gpuport._Quantity> The same, without what the pressures carry.
---@field pressures? gpuport._Pressures
local Solid = {}
Solid.__index = Solid

local function changed(constants, name, quantity)
  local copy = {}
  for key, known in pairs(constants) do
    copy[key] = known
  end
  copy[name] = quantity
  return copy
end

local function read_temperature(space, given, constants)
  if not (constants.expansion or constants.expansion_x) then
    check.fail "a temperature needs an expansion, as in elasticity = {expansion = 1.2e-5, ...}"
  end
  local layout = space:_layout()
  local is_field = check.is_any_array(given) and given.size ~= layout.total.cells
  if is_field and given.size ~= space.nodes then
    check.fail(
      "the temperature has %d values, but order %d has %d nodes here; for a field of another "
        .. "order, write {space = V, field = T}",
      given.size,
      space.order,
      space.nodes
    )
  end
  layout = is_field and layout:derive(layout.order, 1, {}) or layout
  return Quantity.in_cells(layout, given, 1, "the temperature")
end

local function lambda_in_plane_stress(lambda, mu)
  return 2 * lambda * mu / (lambda + 2 * mu)
end

---@param space gpuport.Space
---@param model string
---@param problem gpuport.Problem
---@return gpuport._Solid
function Solid.new(space, model, problem)
  local whole =
    material.read(space, problem.elasticity, problem.coefficient, model == "plane stress")
  if problem.temperature then
    whole.temperature = read_temperature(space, problem.temperature, whole)
  end
  local self =
    setmetatable({ space = space, model = model, whole = whole, constants = whole }, Solid)
  local lambda, mu = self:moduli()
  if lambda and Pressures.are_needed(space, lambda, mu) then
    self.pressures = Pressures.new(space, model, whole)
    self.constants = changed(whole, "lambda", self.pressures.soft_lambda)
  elseif lambda then
    locking.check(space:_layout(), "displacement", lambda, mu)
  end
  return self
end

---At the Gauss points, if the elements could lock.
---@return any lambda
---@return any mu
function Solid:moduli()
  local constants, cells = self.constants, self.space:_layout():cells(self.space.device)
  if constants.mu and self.model ~= "plane stress" then
    return constants.lambda:on(cells, "gauss")[1], constants.mu:on(cells, "gauss")[1]
  end
end

---@param constants table<string, gpuport._Quantity>
---@return gpuport.Form
function Solid:form(constants)
  local model = self.model
  return constructors.form(self.space, function(q)
    local c = kinematics.values(q, constants)
    local strain = kinematics.strain(c, q.grad_u, kinematics.hoop(model, q, "u"))
    return kinematics.fluxes(model, q, kinematics.stress(model, c, strain))
  end, { inputs = constants })
end

local function stiffness(self, constants)
  local lambda, mu = constants.lambda, constants.mu
  if not mu or self.model == "axisymmetric" then
    return self:form(changed(constants, "temperature", nil)):linearize(self.space:zeros())
  end
  lambda = self.model == "plane stress" and lambda:with(mu, lambda_in_plane_stress) or lambda
  return built_in._isotropic(self.space, {}, lambda, mu)
end

---@return any whole
---@return any soft Without what the pressures carry, if there are any.
function Solid:operators()
  return stiffness(self, self.whole), self.pressures and stiffness(self, self.constants)
end

---@param constrained? boolean As for a residual, but by default false.
---@return gpuport.Array?
function Solid:thermal_load(constrained)
  if self.constants.temperature then
    local form = self:form(self.constants)
    return form:residual(self.space:zeros(), { constrained = constrained or false }):scale(-1)
  end
end

local function with_pressure(stress, c)
  return c.pressure and stress + c.pressure * gp.identity(3) or stress
end

---@param u gpuport.Array
---@return table<string, gpuport._Quantity>
function Solid:inputs_of_stress(u)
  return changed(self.constants, "pressure", self.pressures and self.pressures:of(u))
end

---@param u gpuport.Array
---@return table inputs
---@return fun(q: table): any stress
function Solid:stress_in_form(u)
  local model, inputs = self.model, self:inputs_of_stress(u) --[[@as table]]
  inputs.displacement = { space = self.space, field = u }
  return inputs,
    function(q)
      local c = kinematics.values(q, inputs)
      local hoop = kinematics.hoop(model, q, "displacement")
      local strain = kinematics.strain(c, q.grad_displacement, hoop)
      return with_pressure(kinematics.stress(model, c, strain), c)
    end
end

-- On the axis it is the radial strain.
local function hoop_strain(layout, cells, quadrature, u, gradients)
  local radii = core.fem_evaluate(cells, quadrature, "coordinates")[1]
  local radial = core.fem_evaluate(cells, quadrature, "values", u)[1]
  return gp.where(gp.gt(radii, 1e-9 * layout:bounds().max[1]), radial / radii, gradients[1])
end

local function stress_columns(self, inputs, rows, cells, quadrature, lambda, mu)
  local layout, model = self.space:_layout(), self.model
  local dim = layout.dim
  local gradients <close> = materials.evaluate(layout, cells, quadrature, "gradients", rows)
  local hoop = model == "axisymmetric" and hoop_strain(layout, cells, quadrature, rows, gradients)
  local slopes, relief = {}, 0
  for k = 1, dim * dim do
    slopes[k] = gradients[k]
  end
  if lambda and quadrature == "gauss" and not (inputs.temperature or inputs.pressure) then
    local divergence = slopes[1] + slopes[dim + 2] + (slopes[9] or hoop or 0)
    relief = locking.pressure(layout, lambda, mu, divergence) - lambda * divergence
  end
  local function columns(c, added, own_hoop, ...)
    local entries, matrix = { ... }, {}
    for i = 1, dim do
      matrix[i] = { table.unpack(entries, (i - 1) * dim + 1, i * dim) }
    end
    local strain = kinematics.strain(c, gp.matrix(matrix), own_hoop)
    local s = with_pressure(kinematics.stress(model, c, strain), c) + added * gp.identity(3)
    return s[1][1], s[2][2], s[3][3], s[1][2], s[2][3], s[1][3]
  end
  return {
    material.evaluate(inputs, cells, quadrature, columns, relief, hoop or 0, table.unpack(slopes)),
  }
end

---The stress's six columns at the points of all the cells.
---@param u gpuport.Array
---@param quadrature "gauss"|"lobatto"
---@return gpuport.Array[]
function Solid:stress_at(u, quadrature)
  local layout = self.space:_layout()
  local cells, rows = layout:cells(self.space.device), layout:check_field(u, "the field")
  local inputs, lambda, mu = self:inputs_of_stress(u), self:moduli()
  if lambda then
    locking.check(layout, "stress", lambda, mu)
  end
  return stress_columns(self, inputs, rows, cells, quadrature, lambda, mu)
end

local column_of = { { 1, 4, 6 }, { 4, 2, 5 }, { 6, 5, 3 } }

---Gives a function for a component of the traction at the Gauss points of faces.
---@param rows gpuport.Array This process's, of a displacement.
---@return fun(faces: userdata, component: integer): gpuport.Array
function Solid:tractions(rows)
  local layout = self.space:_layout()
  local inputs, stresses = self:inputs_of_stress(layout:wrap(rows)), {}
  return function(faces, component)
    stresses[faces] = stresses[faces] or stress_columns(self, inputs, rows, faces, "gauss")
    local normals <close> = core.fem_evaluate(faces, "gauss", "normals")
    local sum = gp.zeros_like(normals[1])
    for axis = 1, layout.dim do
      sum = sum + stresses[faces][column_of[component][axis]] * normals[axis]
    end
    return layout.ring and sum * layout.ring:on(faces, "gauss")[1] or sum
  end
end

---The quantities at whose jumps the stress may jump.
---@return gpuport._Quantity[]
function Solid:materials()
  local list = {}
  for k, name in ipairs(Quantity.sorted_keys(self.whole)) do
    list[k] = self.whole[name]
  end
  return list
end

return Solid
