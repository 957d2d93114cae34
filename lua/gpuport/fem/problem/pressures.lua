-- Nearly incompressible materials, in mixed form, which doesn't lock.
--
-- Most of lambda div u becomes an unknown p, of one order less than u (Taylor and Hood's elements).
-- Each such material has its own, so that it can jump between them. Here p is positive in tension.

local FieldInverse = require "gpuport.fem.jacobian.field_inverse"
local Operator = require "gpuport.fem.operator"
local PressureInverse = require "gpuport.fem.jacobian.pressure_inverse"
local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local System = require "gpuport.fem.form.system"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local constructors = require "gpuport.fem.form.constructors"
local direct = require "gpuport.linalg.direct"
local gp = require "gpuport"
local kinematics = require "gpuport.fem.problem.kinematics"
local krylov = require "gpuport.solver.krylov"
local locking = require "gpuport.fem.locking"
local materials = require "gpuport.fem.materials"
local stand_ins = require "gpuport.fem.cut.stand_ins"
local terms = require "gpuport.fem.terms"

local MAX_RATIO = 1e7 -- Of lambda to mu, which multiplies the solver's error in a stress.
local CONFINED = 0.25 -- Of what a free material yields to a uniform pressure.
-- Repeated solves, as for modes, turn to a factorisation within these limits.
local MAX_UNKNOWNS, MAX_BYTES = 1 << 18, 4e9
local FLOPS_PER_ENTRY = 1000 -- Of that, which each iteration so far pays for.

---@class (private) gpuport._Pressures
---@field space gpuport.Space The displacement's.
---@field scalars gpuport.Space A pressure's.
---@field soft_lambda gpuport._Quantity What the displacement's own stiffness keeps.
---@field shares table<string, gpuport._Quantity> By pressure: 1 in its material, and 0 elsewhere.
---@field schur_weights table<string, gpuport._Quantity>
---@field names string[] The pressures'.
---@field form gpuport.Form All that involves them.
---@field system any Its Jacobian.
---@field inverses? table<string, any> This and the next come with the first solve.
---@field films table<string, any>
---@field units table<string, number>
---@field values? table The option that gives its residual the Dirichlet values.
---@field iterations? integer Of all the solves.
---@field factors? any False if there can be none.
local Pressures = {}
Pressures.__index = Pressures

-- The ratio of lambda to mu above which the displacement alone gives a stress that is 2% wrong.
local function limit_of(space)
  return space.order == 2 and 5 or 50
end

---@param space gpuport.Space
---@param lambda any This and mu are at the Gauss points.
---@param mu any
---@return boolean
function Pressures.are_needed(space, lambda, mu)
  local ratio = locking.largest_ratio(space:_layout(), lambda, mu)
  if ratio > MAX_RATIO and space.order > 1 then
    check.fail "the material is too near to incompressible; poisson = 0.499999 is as good as that"
  end
  return space.order > 1 and ratio > limit_of(space)
end

local function largest(space, quantity)
  local layout = space:_layout()
  local values = quantity:on(layout:cells(space.device), "gauss", "anchors")[1]
  return layout:reduce(
    type(values) == "number" and values or #values > 0 and values:max() or 0,
    "max"
  )
end

local function fixed_of(space)
  local layout = space:_layout()
  return layout:wrap(layout:fixed(space.device))
end

local function indicator(value)
  return gp.where(gp.gt(value, 0), 1.0, 0.0)
end

local function volume_of(scalars, share)
  local by_node <close> = Space._source(scalars, share, nil, false)
  return by_node:sum()
end

local function find_shares(space, constants, excess)
  local of_cells, count =
    materials.of_cells(space:_layout(), space.device, { constants.lambda, constants.mu })
  local names, shares = {}, {}
  for number = 1, count do
    local own = count > 1 and Quantity.of_cells(gp.eq(of_cells, number):astype "f64", "a material")
    local share = excess:with(own or Quantity.uniform(1, 1, "a material"), function(value, is_own)
      return indicator(value) * is_own
    end)
    if volume_of(space, share) > 0 then
      table.insert(names, "p" .. number)
      shares["p" .. number] = share
    end
  end
  return names, shares
end

local function new_form(self, model, inputs)
  local spaces, names = { u = self.space }, self.names
  for _, name in ipairs(names) do
    spaces[name], inputs["in_" .. name] = self.scalars, self.shares[name]
  end
  return constructors.form(spaces, function(q)
    local c, pressure, results = kinematics.values(q, inputs), 0, {}
    local swelling = kinematics.strain(c, q.grad_u, kinematics.hoop(model, q, "u")):trace()
    for _, name in ipairs(names) do
      pressure = pressure + c["in_" .. name] * q[name]
      local compliance = c.least_compliance + c["in_" .. name] * (c.compliance - c.least_compliance)
      results[name] = { c["in_" .. name] * swelling - compliance * q[name] }
    end
    results.u = { kinematics.fluxes(model, q, pressure * gp.identity(3)) }
    return results
  end, { inputs = inputs })
end

---@param space gpuport.Space
---@param model string
---@param constants table<string, gpuport._Quantity>
---@return gpuport._Pressures
function Pressures.new(space, model, constants)
  local layout, limit = space:_layout(), limit_of(space)
  local excess = constants.lambda:with(constants.mu, function(lambda, mu)
    return gp.where(gp.gt(lambda, limit * mu), lambda - mu, 0.0)
  end)
  local scalars = layout:derive(layout.order - 1, 1, {})
  scalars.ring = layout.ring
  local self = { space = space, scalars = Space._wrap(scalars, space.device, space.mesh) }
  self.soft_lambda = constants.lambda:with(excess, function(lambda, part)
    return lambda - part
  end)
  self.names, self.shares = find_shares(self.scalars, constants, excess)
  -- Outside its material a pressure only needs to be definite, and mustn't yield.
  local least, inputs = 1e-3 / largest(space, excess), {}
  for name, quantity in pairs(constants) do
    inputs[name] = name ~= "lambda" and name ~= "mu" and quantity or nil
  end
  inputs.least_compliance, inputs.compliance =
    least, excess:with(excess, function(part)
      return gp.where(gp.gt(part, 0), 1 / gp.max(part, 1e-300), least)
    end)
  self.schur_weights = {}
  for name, share in pairs(self.shares) do
    self.schur_weights[name] = share:with(constants.mu, function(is_own, mu)
      return is_own / (3 * mu) + least
    end)
  end
  self.form = new_form(setmetatable(self, Pressures), model, inputs)
  self.form:_state().stiffness = { terms.new { kind = "mu", coefficient = constants.mu } }
  self.system = self.form:linearize(self:fields(space:zeros()))
  return self
end

---@param u gpuport.Array
---@return table<string, gpuport.Array> fields With no pressure.
function Pressures:fields(u)
  local fields = { u = u }
  for _, name in ipairs(self.names) do
    fields[name] = self.scalars:zeros()
  end
  return fields
end

---The load on the pressures from a temperature and from Dirichlet values.
---@param lifted gpuport.Array A load that holds those values.
---@param restraints? gpuport._Restraints
---@param values any As they were given, which an immersed mesh needs.
---@return table<string, gpuport.Array>
function Pressures:swelling(lifted, restraints, values)
  local given = gp.where(fixed_of(self.space), lifted, 0)
  self.values = { values = { u = values } }
  local fields = self:fields(restraints and restraints:expand(given) or given)
  local loads = self.form:residual(fields, self.values)
  for name, load in pairs(loads) do
    loads[name] = name ~= "u" and load:scale(-1) or nil
  end
  return loads
end

---@param u gpuport.Array
---@return table<string, gpuport.Array> fields With the pressures that belong to it.
function Pressures:complete(u)
  local fields = self.form:residual(self:fields(u), self.values)
  for _, name in ipairs(self.names) do
    ---@type any
    local compliance = -self.system:_state().diagonal[name]
    fields[name] = gp.cg(compliance, fields[name], { rtol = 1e-11, preconditioner = "jacobi" })
    compliance:free()
  end
  fields.u = u
  return fields
end

---What the pressures of a displacement add to its normal stresses.
---@param u gpuport.Array
---@return gpuport._Quantity
function Pressures:of(u)
  local fields, sum = self:complete(u), nil
  for _, name in ipairs(self.names) do
    local own = Quantity.in_cells(
      self.scalars:_layout(),
      { space = self.scalars, field = fields[name] },
      1,
      name
    )
      :times(self.shares[name])
    sum = sum and sum:plus(own) or own
  end
  return sum
end

---Their forces on the nodes.
---@param u gpuport.Array
---@return gpuport.Array
function Pressures:forces(u)
  return self.form:residual(self:complete(u), { constrained = false }).u
end

---A thin layer between walls, as in a bearing, is squeezed out sideways like a film of oil.
---Reynolds's equation then gives the pressure's long waves.
local function film_inverse(self, name, stiffness, ones)
  local system, scalars = self.system, self.scalars
  local forces <close> = system:unconstrained():_multiply("u", name, ones)
  local radius = volume_of(scalars, self.shares[name]) / gp.abs(forces):sum() -- Over its area.
  local mobility = self.schur_weights[name]:times(Quantity.uniform(radius ^ 2, 1, "a film"))
  local outlets = PressureInverse.outlets(system, name, "u", stiffness.operator or stiffness)
  local ring, own = scalars:_layout().ring, system:_state().diagonal[name]
  mobility = ring and mobility:times(ring) or mobility
  local escape =
    { kind = "mass", coefficient = mobility:times(outlets), faces = true, factor = 1 / radius }
  local list = { terms.new { kind = "laplace", coefficient = mobility }, terms.new(escape) }
  local laplacian <close> = Operator._derive(own:_state(), { terms = list }) - own
  return FieldInverse.new(laplacian)
end

local function force_of(self, name, pressure, restraints)
  local force = self.system:_multiply("u", name, pressure)
  return restraints and restraints:collect(force) or force
end

-- A pressure's unit makes its rows as large as the stiffness's.
local function set_up(self, stiffness, restraints)
  local best, size = stiffness:preconditioner(), stiffness:diagonal():max()
  self.inverses = { u = type(best) == "string" and stiffness:multigrid() or best }
  self.films, self.units = {}, {}
  local ones <close> = self.scalars:zeros():fill(1)
  for _, name in ipairs(self.names) do
    local mass <close> = built_in.mass(self.scalars, { coefficient = self.schur_weights[name] })
    self.inverses[name] = FieldInverse.new(mass)
    self.units[name] = math.sqrt(size / mass:diagonal():max())
    local force <close> = force_of(self, name, ones, restraints)
    local motion <close> = gp.empty_like(force)
    self.inverses.u:into(motion, force)
    if force:dot(motion) < CONFINED * mass(ones):sum() then
      self.films[name] = film_inverse(self, name, stiffness, ones)
    end
  end
end

function Pressures:forget_stiffness()
  self.inverses, self.iterations, self.factors = nil, nil, nil
end

local function factor(self, stiffness)
  local system = self.system
  if direct.missing() or system.dofs > MAX_UNKNOWNS then
    return false
  end
  local held, diagonal = system:_state(), { u = stiffness }
  for _, name in ipairs(self.names) do
    diagonal[name] = held.diagonal[name]
  end
  local matrix <close> = System._new(system.names, diagonal, held.couplings, true):assemble()
  local plan <close> = direct.plan(matrix)
  local pays = plan.flops < FLOPS_PER_ENTRY * self.iterations * matrix.nonzeros
  return pays and plan.fits and plan.bytes < MAX_BYTES and plan:factor() or false
end

local function map(apply)
  return {
    into = function(_, y, x)
      apply(y, x)
    end,
  }
end

---@param stiffness any That of the soft material, with any restraints. It must stay the same,
---until `forget_stiffness`.
---@param restraints? gpuport._Restraints
---@param b gpuport.Array Zero on the DoFs that depend on others.
---@param swelling? table<string, gpuport.Array>
---@param options? gpuport.CgOptions
---@return gpuport.Array u
---@return table info
function Pressures:solve(stiffness, restraints, b, swelling, options)
  local system, fixed = self.system, fixed_of(self.space)
  local function in_units(x, power)
    for name, field in pairs(system:unpack(x)) do
      field:scale((self.units[name] or 1) ^ (power or 1))
    end
    return x
  end
  local function apply(y, x)
    local scaled <close> = in_units(x:clone())
    local from, to = system:unpack(scaled), system:unpack(y)
    local product <close> = gp.empty_like(from.u)
    stiffness:into(product, from.u)
    from.u:assign(gp.where(fixed, 0, restraints and restraints:expand(from.u) or from.u))
    in_units(system:into(y, scaled))
    to.u:assign(restraints and restraints:collect(to.u) or to.u):axpy(1, product)
  end
  -- The pressures first, and then the displacement that they leave to be found.
  local function precondition(z, r)
    local from, to = system:unpack(r), system:unpack(z)
    local rest <close> = from.u:clone()
    for _, name in ipairs(self.names) do
      local film = self.films[name]
      local waves <close> = film and film:into(gp.empty_like(to[name]), from[name])
      self.inverses[name]:into(to[name], from[name])
      if waves then
        to[name]:axpy(1, waves)
      end
      to[name]:scale(-1 / self.units[name])
      local force <close> = force_of(self, name, to[name], restraints)
      rest:axpy(-1, force)
      to[name]:scale(1 / self.units[name])
    end
    self.inverses.u:into(to.u, rest)
  end
  local function solve_directly(z, r)
    in_units(self.factors:_solve(z, in_units(z:assign(r), -1), "plain"), -1)
  end
  stiffness:constraints(b)
  if self.iterations and self.factors == nil and not restraints then
    self.factors = factor(self, stiffness)
  end
  if not self.inverses then
    set_up(self, stiffness, restraints)
  end
  local load = in_units(system:pack(swelling or {}))
  -- Dirichlet values also move the DoFs that depend on them.
  local carried = restraints and stiffness:into(gp.empty_like(b), gp.where(fixed, b, 0)) or 0
  system:unpack(load).u:assign(gp.where(fixed, 0, b - carried))
  options = check.options(options, krylov.options)
  local x, info = gp.gmres(map(apply), load, {
    rtol = math.min(check.type(options.rtol or 1e-10, "number", "rtol"), 1e-10),
    max_iterations = options.max_iterations,
    progress = options.progress,
    preconditioner = map(self.factors and solve_directly or precondition),
  })
  self.iterations = (self.iterations or 0) + info.iterations
  return stand_ins.give(self.space:_layout(), gp.where(fixed, b, system:unpack(x).u)), info
end

return Pressures
