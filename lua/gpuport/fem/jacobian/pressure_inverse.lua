-- An approximate inverse of a pressure's Schur complement. If the velocity's block is
-- r + w . grad - div(nu grad), then the complement's inverse is about
--
--     (mass / nu)^-1 + mass^-1 (r + w . grad) laplacian^-1
--
-- The first term is all that Stokes flow needs, the reaction's is Cahouet and Chabard's, and the
-- wind's is Kay, Loghin and Wathen's. The Laplacian holds the pressure at outlets.

local FieldInverse = require "gpuport.fem.jacobian.field_inverse"
local Operator = require "gpuport.fem.operator"
local Packing = require "gpuport.fem.form.packing"
local Quantity = require "gpuport.fem.quantity"
local Scales = require "gpuport.fem.jacobian.scales"
local Space = require "gpuport.fem.space"
local advection = require "gpuport.fem.multigrid.advection"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local expression = require "gpuport.fem.form.expression"
local gp = require "gpuport"
local terms = require "gpuport.fem.terms"
local transport = require "gpuport.fem.form.transport"

-- Of the reaction and the wind to the viscosity, over the whole mesh. Below it they don't count.
local least_inertia = 150
-- Walls slow a flow as a reaction would: by this times (speed + viscosity / radius) / radius.
local friction = 3
local leak = 0.01 -- Of the Laplacian's mass to its least stiffness, which holds a closed domain.

---@class (private) gpuport._PressureInverse
---@field viscous gpuport._FieldInverse
---@field inertial? gpuport._FieldInverse The Laplacian's.
---@field carrier? gpuport.Operator The wind's advection.
---@field is_definite boolean Whether it leaves out its sign and the wind.
local PressureInverse = {}
PressureInverse.__index = PressureInverse

---On each cell, about the coefficient of the Laplacian that has an operator's diagonal.
---@param operator gpuport.Operator
---@return gpuport.Array
local function viscosities(operator)
  local state = operator:_state()
  local layout, cells = state.layout, state.layout:cells(state.device)
  local conductivity = layout.conductivity
  local laplacian <close> = built_in.laplace(Space._wrap(layout, state.device, layout.mesh))
  layout.conductivity = conductivity
  local ratio = operator:unconstrained():diagonal() / laplacian:unconstrained():diagonal()
  local logarithm = gp.log(gp.max(gp.abs(ratio), 1e-14 * gp.abs(ratio):max()))
  local at_points <close> =
    Quantity.field_on(layout, layout:own_rows(logarithm), cells, "gauss", "values")
  local means = layout:sum_by_cell(cells, at_points:mean({ axis = 3 }):mean { axis = 1 })
  return gp.exp(layout:all_cells(means))
end

local function of_cells(state, values)
  return Quantity.in_cells(state.layout, values, 1, "a preconditioner's coefficient")
end

local function built_in_term(kind, coefficient, faces)
  return terms.new { kind = kind, coefficient = coefficient, faces = faces }
end

local function operator_of(own, ...)
  return Operator._derive(own:_state(), { terms = { ... } })
end

local function free_noise(operator)
  return Scales.noise(Packing.of(operator), { "u" }, 1)
end

---On each cell, the size of the coefficient with which a coupling takes a divergence or a gradient.
local function strengths(coupling)
  local sum = transport.sum(coupling, "divergence", function(block)
    local node, dim = expression.zero, block.integral.dim
    for axis = 1, dim do
      local i, j = #block.leaves == 1 and axis or 1, math.min(#block.leaves, axis)
      node = node + block:entry(i, 0, j, axis) - block:entry(i, axis, j, 0)
    end
    return expression.constant(1 / dim) * node
  end)
  return sum and gp.abs(transport.means(coupling, sum))
end

---1 where a uniform pressure pushes on the velocity, as it does at an outlet.
---@param system gpuport.SystemOperator
---@param pressure string
---@param velocity string
---@param flow gpuport.Operator The velocity's, with its restraints.
---@return gpuport._Quantity
function PressureInverse.outlets(system, pressure, velocity, flow)
  local noise = free_noise(system:_state().diagonal[pressure])
  local function force(field)
    local sizes = gp.abs(Packing.of(flow):collect(system:_multiply(velocity, pressure, field)))
    return sizes:max { axis = 2 }
  end
  local is_open = gp.gt(force(gp.ones_like(noise)), 1e-3 * force(noise):max()):astype "f64"
  local layout = flow:_state().layout
  local scalars, rows = layout:derive(layout.order, 1, {}), layout:own_rows(is_open)
  return Quantity.computed("the outlets", true, function(cells, quadrature)
    local values <close> = Quantity.field_on(scalars, rows, cells, quadrature, "values")
    return gp.gt(values[1]:mean { axis = 2, keepdims = true }, 0.5):astype "f64"
  end)
end

local function new_carrier(own, wind, weight)
  local layout, inputs, leaves = own:_state().layout, {}, {}
  for axis, speed in ipairs(wind) do
    inputs["w" .. axis], leaves[axis] =
      speed:times(weight), expression.leaf("input", "w" .. axis, 1)
  end
  return operator_of(
    own,
    table.unpack(advection.terms_of(layout, inputs, 1, function(p)
      return { [0] = expression.dot(leaves, p) }
    end))
  )
end

---The mesh's volume over its surface.
local function hydraulic_radius(state)
  local layout, measures = state.layout, {}
  for k, faces in ipairs { false, true } do
    local weights <close> = Space._weights(layout:cells(state.device, faces or nil), "gauss")
    measures[k] = layout:reduce(weights:sum())
  end
  return measures[1] / measures[2]
end

---The Laplacian's coefficient is over the reaction, which the wind's weight cancels.
---@param system gpuport.SystemOperator
---@param pressure string
---@param velocity string
---@param weights gpuport.Array The mass's, with the complement's sign.
function PressureInverse:add_inertia(system, pressure, velocity, weights)
  local own, flow = system:_state().diagonal[pressure], system:_state().diagonal[velocity]:_state()
  local state, parts = own:_state(), transport.of(flow)
  local cells = transport.by_cell(flow, parts)
  local radius, viscosity = hydraulic_radius(state), cells.diffusion:mean()
  local rates =
    gp.max(cells.reaction, friction * (cells.speed:mean() + viscosity / radius) / radius)
  local gradient = strengths(system:_coupling(velocity, pressure))
  local divergence = strengths(system:_coupling(pressure, velocity))
  if
    not (gradient and divergence and rates:max() * cells.length ^ 2 > least_inertia * viscosity)
  then
    return
  end
  local sign = weights:sum() < 0 and -1 or 1
  local strength = gradient * divergence
  local mobility = of_cells(state, sign * gp.max(strength, 1e-6 * strength:max()) / rates)
  local sizes = transport.cell_sizes(state)
  local penalty = of_cells(state, (state.layout.order + 1) ^ 2 / sizes)
  local outlets =
    PressureInverse.outlets(system, pressure, velocity, system:_state().diagonal[velocity])
  local laplacian <close> = own
    + operator_of(
      own,
      built_in_term("laplace", mobility),
      built_in_term("mass", mobility:times(Quantity.uniform(leak / cells.length ^ 2, 1, "a leak"))),
      built_in_term("mass", mobility:times(penalty):times(outlets), true)
    )
  self.inertial = FieldInverse.new(laplacian)
  self.carrier = parts.wind
      and not self.is_definite
      and new_carrier(own, parts.wind, of_cells(state, cells.sign * weights / rates))
    or nil
end

---The mass's factor, and with it the sign, comes from trying the true complement on noise.
---@param system gpuport.SystemOperator
---@param pressure string
---@param velocity string
---@param velocity_inverse gpuport._FieldInverse
---@param is_definite boolean
---@return gpuport._PressureInverse
function PressureInverse.new(system, pressure, velocity, velocity_inverse, is_definite)
  local diagonal = system:_state().diagonal
  local own, viscosity = diagonal[pressure], viscosities(diagonal[velocity])
  local state, weights = own:_state(), viscosity:max() / viscosity
  local ring = state.layout.ring and transport.means(state, state.layout.ring) or 1
  local mass <close> = operator_of(own, built_in_term("mass", of_cells(state, weights * ring)))
  local x <close> = Packing.of(own):expand(free_noise(own) / gp.sqrt(mass:diagonal()))
  local force <close> = system:_multiply(velocity, pressure, x)
  local flow <close> = velocity_inverse:into(gp.empty_like(force), force)
  local divergence <close> = system:_multiply(pressure, velocity, flow)
  local factor = -x:dot(divergence) / x:dot(mass(x))
  if not (math.abs(factor) < math.huge) then
    check.fail "the operator gave a NaN"
  end
  local self = { viscous = FieldInverse.new(own + factor * mass), is_definite = is_definite }
  setmetatable(self, PressureInverse):add_inertia(
    system,
    pressure,
    velocity,
    factor * weights * ring
  )
  return self
end

---@param z gpuport.Array
---@param r gpuport.Array
---@return gpuport.Array z
function PressureInverse:into(z, r)
  if not self.inertial then
    return self.viscous:into(z, r, self.is_definite)
  end
  local potential <close> = self.inertial:into(gp.empty_like(r), r, self.is_definite)
  local carried <close> = self.carrier and self.carrier:into(gp.empty_like(r), potential):axpy(1, r)
  return self.viscous:into(z, carried or r, self.is_definite):axpy(1, potential)
end

function PressureInverse:free()
  for _, part in pairs { self.viscous, self.inertial, self.carrier } do
    part:free()
  end
end

return PressureInverse
