-- A problem's space, stiffness and supports, which static solves, modes and buckling share.

local Quantity = require "gpuport.fem.quantity"
local Restraints = require "gpuport.fem.restraint"
local Solid = require "gpuport.fem.problem.solid"
local Space = require "gpuport.fem.space"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local dispatch = require "gpuport.dispatch"
local facts = require "gpuport.mesh.facts"
local find_loose_field = require "gpuport.fem.jacobian.supports"
local gp = require "gpuport"
local loads = require "gpuport.fem.problem.loads"
local tags = require "gpuport.mesh.tags"
local terms = require "gpuport.fem.terms"

---If it is axisymmetric, so is its space, whose operators and forms all carry the weight 2 pi r.
---@class (private) gpuport._Model
---@field problem gpuport.Problem
---@field name "plane strain"|"plane stress"|"axisymmetric"|"solid"
---@field space gpuport.Space
---@field values any The Dirichlet ones, as given.
---@field density any As given.
---@field is_elastic boolean
---@field solid? gpuport._Solid If it is.
---@field operator gpuport.Operator
---@field soft gpuport.Operator The same, without what a mixed model's pressures carry.
---@field is_mixed boolean Whether `operator` would lock, so that only `solve` is right.
---@field restraints? gpuport._Restraints
local Model = {}
Model.__index = Model

-- stylua: ignore
local common_keys = {
  "mesh", "order", "model", "coefficient", "elasticity", "mass", "source", "dirichlet", "values",
  "neumann", "robin", "pressure", "force", "gravity", "density", "temperature", "device", "solver",
  "sliding", "periodic", "tied",
}
local elastic_keys = { "pressure", "force", "gravity", "temperature", "sliding" }
local plane_models = { "plane strain", "plane stress", "axisymmetric" }

---@param problem gpuport.Problem
---@return any faces
---@return any values
local function read_dirichlet(problem)
  local faces, values = problem.dirichlet, problem.values
  for key, item in pairs(type(faces) == "table" and faces or {}) do
    local names_faces = tags.is_in_list(faces, key) or key == "x" or key == "y" or key == "z"
    if not names_faces or type(item) == "function" then
      if values ~= nil then
        check.fail "dirichlet already gives values by face, so leave out values"
      end
      return Quantity.sorted_keys(faces --[[@as table]]), faces
    end
  end
  local is_numbers = type(faces) == "table" and values == nil and next(faces) ~= nil
  for key, item in
    pairs(is_numbers and faces --[[@as table]] or {})
  do
    is_numbers = is_numbers and type(key) == "number" and type(item) == "number"
  end
  if is_numbers then
    local list, places = table.concat(faces --[[@as table]], ", "), {}
    for i = 1, #faces do
      places[i] = i
    end
    check.fail(
      "dirichlet = {%s} may list tags or give values by tag; write dirichlet = {%s}, values = 0 "
        .. "for the first, or dirichlet = {%s}, values = {%s} for the second",
      list,
      list,
      table.concat(places, ", "),
      list
    )
  end
  return faces, values
end

---@param problem any
---@param more_keys? string[]
---@return gpuport.Problem
function Model.check(problem, more_keys)
  local known = table.move(common_keys, 1, #common_keys, 1, {})
  table.move(more_keys or {}, 1, #(more_keys or {}), #known + 1, known)
  problem = check.options(check.type(problem, "table", "the problem"), known)
  if not (check.is(problem.mesh, "Mesh") or dispatch.find("subdomain", problem.mesh)) then
    check.expected(problem.mesh, "the problem's mesh", "a mesh")
  end
  for _, key in ipairs(problem.elasticity and {} or elastic_keys) do
    if problem[key] ~= nil then
      check.fail("%s needs elasticity, as in elasticity = {young = 210e3, poisson = 0.3}", key)
    end
  end
  return problem
end

local function read_name(problem)
  local mesh = problem.mesh
  if mesh.dim == 3 and problem.model ~= nil then
    check.fail("the model %s is for a 2-D mesh; leave it out in 3-D", check.describe(problem.model))
  elseif mesh.dim == 3 then
    return "solid"
  end
  local subdomain_of = dispatch.find("subdomain", mesh)
  return problem.model ~= nil and check.choice(problem.model, "model", plane_models)
    or facts.model(subdomain_of and subdomain_of(mesh).whole or mesh, problem.elasticity ~= nil)
end

---A model with its space, but no operator yet.
---@param problem gpuport.Problem
---@return gpuport._Model
function Model.begin(problem)
  local self = { problem = problem, name = read_name(problem), density = problem.density }
  self.is_elastic, self.is_mixed = problem.elasticity ~= nil, false
  local faces, values = read_dirichlet(problem)
  local restraints = Restraints.read(problem.mesh, problem)
  self.values, self.space =
    values, Space._new(problem.mesh, {
      order = problem.order or 2,
      components = self.is_elastic and problem.mesh.dim or 1,
      dirichlet = restraints and restraints:dirichlet(faces, values) or faces,
      axisymmetric = self.name == "axisymmetric",
      device = problem.device,
    }, restraints and restraints.has_seams)
  local layout = self.space:_layout()
  self.restraints = restraints and restraints:bind(layout, self.space.device)
  layout.restraints = self.restraints
  return setmetatable(self, Model)
end

---@param problem any
---@param more_keys? string[]
---@return gpuport._Model
function Model.new(problem, more_keys)
  local self = Model.begin(Model.check(problem, more_keys))
  local V = self.space
  local whole, soft
  if self.is_elastic then
    self.solid = Solid.new(V, self.name, problem)
    whole, soft = self.solid:operators()
    self.is_mixed = soft ~= nil
  else
    whole = built_in.laplace(V, { coefficient = problem.coefficient })
  end
  local additions = { problem.mass and self:mass(problem.mass) or nil }
  for tag, condition in loads.each_robin(V, problem.robin) do
    table.insert(
      additions,
      built_in.mass(V, { boundary = tag, coefficient = condition.coefficient })
    )
  end
  for _, addition in ipairs(additions) do
    whole, soft = whole + addition, soft and soft + addition
  end
  self.operator, self.soft = whole, soft or whole
  whole:_state().solid, whole:_state().soft = self.solid, soft
  return self
end

---@param coefficient gpuport.Quantity
---@return gpuport.Operator
function Model:mass(coefficient)
  return built_in.mass(self.space, { coefficient = coefficient })
end

---The solution for a load, with zero Dirichlet values unless the load has been lifted.
---@param b gpuport.Array
---@param options? gpuport.CgOptions
---@param swelling? table<string, gpuport.Array> The load on a mixed model's pressures.
---@return gpuport.Array u
---@return table info
function Model:solve(b, options, swelling)
  local restraints, operator = self.restraints, self.soft
  if not self.is_held and terms.have_forms(operator:_state().terms) then
    local fault = find_loose_field(restraints and restraints:reduce(operator).operator or operator)
    self.is_held = not fault or check.fail("%s", (fault:gsub("the Jacobian", "the operator")))
  end
  self.reduced = self.reduced or restraints and restraints:reduce(operator) or operator
  b = restraints and restraints:collect(b) or b
  local u, info
  if self.is_mixed then
    u, info = self.solid.pressures:solve(self.reduced, restraints, b, swelling, options)
  else
    u, info = gp.cg(self.reduced, b, options)
  end
  return restraints and restraints:expand(u) or u, info
end

---The right-hand side, with the Dirichlet values.
---@return gpuport.Array
function Model:loads()
  local V, state = self.space, self.operator:_state()
  state.cell_loads, state.face_loads = loads.in_cells(self), loads.on_faces(self)
  local layout = state.layout
  local b = (state.cell_loads or V:zeros()) + (state.face_loads or 0)
  b = gp.where(layout:wrap(layout:fixed(V.device)), 0, b)
  if layout.is_immersed and self.solid and self.problem.temperature then
    b = b + self.solid:thermal_load(true) - self.solid:thermal_load()
  end
  if self.values ~= nil then
    self.soft:lift(b, self.values)
  end
  return b
end

---@param b gpuport.Array From `loads`.
---@param options? gpuport.CgOptions
---@return gpuport.Array u
---@return table info
function Model:solve_loads(b, options)
  local swelling = self.is_mixed and self.solid.pressures:swelling(b, self.restraints, self.values)
    or nil
  return self:solve(b, options, swelling)
end

---Adds to the stiffness of a model that is held, or that this holds.
---@param addition gpuport.Operator
function Model:stiffen(addition)
  self.operator, self.is_held, self.reduced = self.operator + addition, true, nil
  self.soft = self.is_mixed and self.soft + addition or self.operator
  if self.is_mixed then
    self.solid.pressures:forget_stiffness()
  end
end

---The inputs that a form needs to have a displacement's stress, and a function that gives it there.
---@param u gpuport.Array
---@return table inputs
---@return fun(q: table): any stress A 3 x 3 matrix. If axisymmetric: radial, axial and hoop.
function Model:stress_in_form(u)
  return self.solid:stress_in_form(u)
end

return Model
