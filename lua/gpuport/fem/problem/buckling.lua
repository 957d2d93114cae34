-- Linear buckling: the multiples of a load at which its stress cancels the stiffness.

local Model = require "gpuport.fem.problem.model"
local Prestress = require "gpuport.fem.problem.prestress"
local check = require "gpuport.check"
local eigenpairs = require "gpuport.fem.problem.eigenpairs"
local gp = require "gpuport"
local operators = require "gpuport.solver.operators"

---@class gpuport.fem.buckling
local buckling = {}

local largest_displacement = 100 -- Times the body's size.

---Nearly any stress has some compression, which buckles the material itself if it is large enough.
---At this factor the stress is about the modulus, or the body has moved far off.
local function largest_factor(model, u, geometric)
  local noise <close> = operators.centred_noise(u, 1)
  local diagonal <close> = model.soft:unconstrained():diagonal()
  local function size(operator)
    return (operator:unconstrained()(noise) / diagonal):norm()
  end
  local bounds, extent = model.space:_layout():bounds(), 0
  for axis, high in ipairs(bounds.max) do
    extent = math.max(extent, high - bounds.min[axis])
  end
  local stress = size(geometric)
  if stress == 0 then
    check.fail "nothing can buckle, since there is no stress; give a load, such as a force"
  end
  return math.min(size(model.soft) / stress, largest_displacement * extent / gp.abs(u):max())
end

---The lowest multiples of a problem's loads at which the body buckles, and its shapes.
---All loads are multiplied, temperatures and Dirichlet values too. Only pressures turn with the
---body. Raises if they only stretch the body.
---@param problem gpuport.EigenProblem
---@return gpuport.Array factors Positive and ascending. Without `count`, there may be fewer than 6.
---@return gpuport.Array[] shapes Fields, whose largest entry in size is 1.
---@return gpuport.Space space
---@return gpuport.CgInfo info
function buckling.buckling(problem)
  if not Model.check(problem, { "count" }).elasticity then
    check.fail "buckling needs elasticity, as in elasticity = {young = 210e3, poisson = 0.3}"
  end
  local settings, model = eigenpairs.settings(problem), Model.new(problem, { "count" })
  local u <close> = model:solve_loads(model:loads())
  local prestress <close> = Prestress.new(model, u)
  local geometric = prestress.softening
  local limit = largest_factor(model, u, geometric)
  local factors, shapes, info = eigenpairs.find(model, geometric, settings, limit)
  if #factors == 0 then
    check.fail(
      "the load only stretches the body, or hardly stresses it: up to %.3g times it, nothing "
        .. "buckles; check its sign",
      limit
    )
  elseif #factors < (settings.count or 0) then
    local format = "count is %d, but only %d shapes buckle before the stress nears the modulus"
    check.fail(format, settings.count, #factors)
  end
  for i, shape in ipairs(shapes) do
    shape:scale(1 / gp.abs(shape):max())
    prestress:check_conservative(shape, factors[i], factors[i] * shape:dot(geometric(shape)))
  end
  return gp.array(factors, { device = u.device, dtype = "f64" }), shapes, model.space, info
end

return buckling
