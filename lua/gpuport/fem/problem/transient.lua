-- Conduction in time, as a form whose functions get the time.

local Model = require "gpuport.fem.problem.model"
local Packing = require "gpuport.fem.form.packing"
local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local anisotropy = require "gpuport.fem.form.anisotropy"
local boundary = require "gpuport.fem.transient.boundary"
local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local constructors = require "gpuport.fem.form.constructors"
local gp = require "gpuport"
local loads = require "gpuport.fem.problem.loads"
local material = require "gpuport.fem.problem.material"
local parameters = require "gpuport.fem.parameters"
local rough = require "gpuport.fem.cut.rough"

local function takes_time(value, what)
  local takes = false
  for _, item in pairs(Quantity.is_by_tag(value, 1) and value or { value }) do
    takes = parameters.takes_time(item, what) or takes
  end
  return takes
end

-- On faces the time follows the normal, unless it is the last of four parameters.
local function value_at(q, value, on_faces)
  if type(value) ~= "function" then
    return value
  end
  local x, y, z = q.x[1], q.x[2], #q.x == 3 and q.x[3] or 0.0
  if on_faces and parameters.takes_normal(value) then
    local n = q.normal
    return (built_in.ignoring_surplus(value)(x, y, z, n[1], n[2], #n == 3 and n[3] or 0.0, q.t))
  end
  return (built_in.ignoring_surplus(value)(x, y, z, q.t))
end

local function check_plain(value, what, on_faces)
  if type(value) ~= "number" and type(value) ~= "function" then
    check.expected(value, what, "a number or a function")
  end
  parameters.takes_time(value, what, on_faces)
  return value
end

local function static_quantity(space, value, what, needs_every_cell)
  if anisotropy.has_matrix(value) then
    return anisotropy.read(space, value)
  end
  local quantity = Quantity.in_cells(space:_layout(), value, 1, what, needs_every_cell)
  return needs_every_cell and rough.flattened(space:_layout(), space.device, quantity) or quantity
end

---Adds the forms of a quantity in the cells. `fluxes(q, value)` gives f0 and f1.
local function add_in_cells(forms, space, value, what, fluxes)
  local needs_every_cell = what ~= "the source"
  if not takes_time(value, what) then
    local inputs = { k = static_quantity(space, value, what, needs_every_cell) }
    table.insert(
      forms,
      constructors.form(space, function(q)
        return fluxes(q, q.k)
      end, { inputs = inputs })
    )
    return inputs.k
  end
  local is_by_tag, ones = type(value) == "table", {}
  for k, tag in ipairs(is_by_tag and Quantity.sorted_keys(value) or { false }) do
    local item = check_plain(is_by_tag and value[tag] or value, what)
    ones[tag or k] = 1
    table.insert(
      forms,
      constructors.form(space, function(q)
        return fluxes(q, value_at(q, item))
      end, { cells = tag or nil })
    )
  end
  if is_by_tag then -- Which raises for tags that overlap, or are missing.
    Quantity.in_cells(space:_layout(), ones, 1, what, needs_every_cell)
  end
end

local function conduction(q, k)
  return 0, k * q.grad_u
end

local function reaction(q, c)
  return c * q.u
end

local function source(_, f)
  return -f
end

local function sum_of(forms)
  local sum = forms[1]
  for k = 2, #forms do
    sum = sum + forms[k]
  end
  return sum
end

local function form_in_cells(space, problem)
  local forms, conductivity = {}, problem.coefficient or 1
  local quantity = add_in_cells(forms, space, conductivity, "the coefficient", conduction)
  if problem.mass then
    add_in_cells(forms, space, problem.mass, "the mass", reaction)
  end
  if problem.source then
    add_in_cells(forms, space, problem.source, "the source", source)
  end
  return sum_of(forms), { given = conductivity, quantity = quantity }
end

local function form_on_faces(space, problem)
  local forms = {}
  for tag, flux in loads.each_face(space, problem.neumann, "neumann") do
    check_plain(flux, "the flux on " .. check.describe(tag), true)
    table.insert(
      forms,
      constructors.form(space, function(q)
        return -value_at(q, flux, true)
      end, { boundary = tag })
    )
  end
  for tag, condition in loads.each_robin(space, problem.robin) do
    local h = check_plain(condition.coefficient, "the Robin coefficient", true)
    local ambient = check_plain(condition.ambient or 0, "the ambient temperature", true)
    table.insert(
      forms,
      constructors.form(space, function(q)
        return value_at(q, h, true) * (q.u - value_at(q, ambient, true))
      end, { boundary = tag })
    )
  end
  return sum_of(forms)
end

local function read_capacity(space, given)
  local capacity = Quantity.in_cells(space:_layout(), given, 1, "the capacity", true)
  material.require_everywhere(space, { capacity = capacity }, function(c)
    return gp.ge(c.capacity, 0)
  end, "the capacity must not be negative")
  return capacity
end

local function never_zero(capacity)
  return capacity:with(Quantity.uniform(1e-100, 1, "a capacity"), gp.max)
end

-- Values that jump between cells have none at a node, so they are projected, which keeps the heat.
local function read_initial(model, given, capacity)
  local V = model.space
  if V:_layout():is_field(given) then
    return given:astype "f64"
  elseif type(given) == "number" or type(given) == "function" then
    return given
  end
  local start = Quantity.in_cells(V:_layout(), given, 1, "the initial temperature", true)
  local weight = never_zero(capacity)
  local mass <close> = model:mass(weight)
  local heat <close> = Space._source(V, start, nil, false, weight)
  return (gp.cg(mass:unconstrained(), heat, { preconditioner = "jacobi" }))
end

---The heat that each node stores in a unit of time, as the equation has it for a temperature.
local function storage(model, form, options, now, u)
  local V, restraints = model.space, model.restraints
  local mass <close> = model:mass(never_zero(options.mass))
  if V:_layout().is_immersed then -- Its conditions are terms of the equation.
    return form:residual(u, { values = (boundary.at_time(model.values, now)) }):scale(-1)
  end
  local b, packing = form:residual(u):scale(-1), Packing.of(mass)
  local before = now - 1e-7 * math.max(now - (options.from or 0), math.abs(now), 1e-300)
  local change = boundary.at(packing, model.values, now)
    - boundary.at(packing, model.values, before)
  local held = change / (now - before)
  b = gp.where(V:dirichlet_mask(), held, b - mass:unconstrained()(held))
  local reduced = restraints and restraints:reduce(mass) or mass
  local rate =
    gp.cg(reduced, restraints and restraints:collect(b) or b, { preconditioner = "jacobi" })
  return mass:unconstrained()(restraints and restraints:expand(rate) or rate)
end

---The operator at the last time, with what `reaction` must know.
local function last_operator(model, in_cells, on_faces, options, now)
  local zeros, form = model.space:zeros(), sum_of { in_cells, on_faces }
  local operator = form:linearize(zeros)
  local state = operator:_state()
  state.cell_loads = in_cells:residual(zeros, { constrained = false }):scale(-1)
  state.face_loads = on_faces and on_faces:residual(zeros, { constrained = false }):scale(-1)
  function state.storage(u)
    return storage(model, form, options, now, u)
  end
  return operator
end

local outside_time = { mass = "a capacity", values = "dirichlet", periodic = "that", tied = "that" }

local needs = {
  { "time", "time = {to = 60}" },
  { "capacity", "capacity = 3.6e6, the density times the specific heat" },
  { "initial", "initial = 20" },
}

---@param problem gpuport.Problem
---@return gpuport.Array u
---@return gpuport.Space space
---@return gpuport.TransientInfo info
return function(problem)
  for _, key in ipairs { "elasticity", "solver" } do
    if problem[key] ~= nil then
      check.fail("a problem in time can't have %s; it is one of conduction", key)
    end
  end
  for _, need in ipairs(needs) do
    if problem[need[1]] == nil then
      check.fail("a problem in time needs %s, as in %s", need[1], need[2])
    end
  end
  if takes_time(problem.capacity, "the capacity") then
    check.fail "the capacity can't depend on the time"
  elseif problem.density ~= nil then
    check.fail "a problem in time has no density; give capacity = density * specific heat"
  end
  local model = Model.begin(problem)
  local V = model.space
  local options = { mass = read_capacity(V, problem.capacity), values = model.values }
  for name, value in pairs(check.type(problem.time or {}, "table", "time")) do
    if outside_time[name] then
      check.fail("time has no %s; give the problem %s", name, outside_time[name])
    end
    options[name] = value
  end
  local call = options.call and check.type(options.call, "function", "call")
  options.call = call and function(t, u)
    return call(t, u, V)
  end
  local start = read_initial(model, problem.initial, options.mass)
  local in_cells, conductivity = form_in_cells(V, problem)
  local on_faces = form_on_faces(V, problem)
  V:_layout().conductivity = conductivity
  local u, info = sum_of({ in_cells, on_faces }):evolve(start, options)
  ---@cast info gpuport.TransientInfo
  info.operator = last_operator(model, in_cells, on_faces, options, info.time)
  return u, --[[@as gpuport.Array]]
    V,
    info
end
