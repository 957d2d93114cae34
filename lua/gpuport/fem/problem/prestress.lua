-- What a model's loads take from its stiffness: through their stress, and through pressures that
-- turn with their faces.

local check = require "gpuport.check"
local constructors = require "gpuport.fem.form.constructors"
local gp = require "gpuport"
local kinematics = require "gpuport.fem.problem.kinematics"
local loads = require "gpuport.fem.problem.loads"

local max_circulation = 0.01 -- About the error that it leaves in an eigenvalue.

---@class (private) gpuport._Prestress
---@field model gpuport._Model
---@field softening gpuport.Operator Minus the symmetric part of what they add.
---@field skews table<any, gpuport.Operator> The rest, by the pressure's tag.
local Prestress = {}
Prestress.__index = Prestress

local function of_stress(model, u)
  local inputs, stress_at = model:stress_in_form(u)
  local name = model.name
  return constructors.form(model.space, function(q)
    local on_hoop, stress = kinematics.fluxes(name, q, -stress_at(q))
    return on_hoop * (kinematics.hoop(name, q, "u") or 0), q.grad_u * stress
  end, { inputs = inputs })
end

---A face's area vector changes by (div u - grad u') n. This is half of the load that a pressure
---gains so, with a multiple of its transpose.
local function of_pressure(model, tag, pressure, sense)
  local name, dim = model.name, model.space.components
  return constructors.form(model.space, function(q)
    local n, x = q.normal, q.x
    local half = -0.5
      * loads.pressure_at(
        pressure,
        x[1],
        x[2],
        dim == 3 and x[3] or 0.0,
        n[1],
        n[2],
        dim == 3 and n[3] or 0.0
      )
    local turn = (q.grad_u:trace() + (kinematics.hoop(name, q, "u") or 0)) * n - n * q.grad_u
    local normal = sense * half * n:dot(q.u)
    local on_hoop = name == "axisymmetric" and gp.vector { normal / x[1], 0 } or 0 * n
    return half * turn + on_hoop, normal * gp.identity(dim) - sense * half * n:outer(q.u)
  end, { boundary = tag })
end

---@param model gpuport._Model
---@param u gpuport.Array Its solution.
---@return gpuport._Prestress
function Prestress.new(model, u)
  local form, skews, zeros = of_stress(model, u), {}, model.space:zeros()
  for tag, pressure in loads.each_face(model.space, model.problem.pressure, "pressure") do
    form = form + of_pressure(model, tag, pressure, 1)
    skews[tag] = of_pressure(model, tag, pressure, -1):linearize(zeros)
  end
  return setmetatable(
    { model = model, softening = form:linearize(zeros), skews = skews },
    Prestress
  )
end

---Raises if the unsymmetric part matters to a shape. It acts at second order.
---@param shape gpuport.Array
---@param factor number Of the loads.
---@param energy number The shape's, with the stiffness that the model has.
function Prestress:check_conservative(shape, factor, energy)
  local model, force, worst, largest = self.model, gp.zeros_like(shape), nil, 0
  for tag in loads.each_face(model.space, model.problem.pressure, "pressure") do
    local own <close> = self.skews[tag](shape)
    force:axpy(factor, own)
    if own:norm() > largest then
      worst, largest = tag, own:norm()
    end
  end
  if worst and force:dot((model:solve(force, { rtol = 1e-3 }))) > max_circulation * energy then
    check.fail(
      "the pressure on %s turns with a face whose rim is free, so the body may flutter, which this "
        .. "can't find; for a load that keeps its direction, give force or neumann",
      check.describe(worst)
    )
  end
end

function Prestress:__close()
  self.softening:free()
  for _, skew in pairs(self.skews) do
    skew:free()
  end
end

return Prestress
