-- Free vibration.

local Model = require "gpuport.fem.problem.model"
local Prestress = require "gpuport.fem.problem.prestress"
local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local coefficients = require "gpuport.fem.multigrid.coefficients"
local eigenpairs = require "gpuport.fem.problem.eigenpairs"
local gp = require "gpuport"

---@class gpuport.fem.modes
local modes = {}

---@param problem gpuport.Problem
local function check_problem(problem)
  if problem.density == nil then
    check.fail "modes need a density, as in density = 7800"
  end
  for _, key in ipairs(problem.elasticity and {} or { "source", "neumann" }) do
    if problem[key] ~= nil then
      check.fail("without elasticity a load doesn't change the modes, so leave out %s", key)
    end
  end
end

---Gives the model the stiffness that it has under its loads, if there are any.
---@param model gpuport._Model
---@return gpuport._Prestress?
local function preload(model)
  local b <close> = model.is_elastic and model:loads() or nil
  if b and (b:any() or model.problem.temperature) then
    local u <close> = model:solve_loads(b)
    local prestress = Prestress.new(model, u)
    model:stiffen(-prestress.softening)
    return prestress
  end
end

---The lowest natural frequencies, and their shapes. It takes the keys of `fem.solve`, and needs
---`density`. Loads change the frequencies by their stress. A body that nothing holds has a
---frequency of 0 for each rigid motion. Without `elasticity` the equation is that of sound.
---@param problem gpuport.EigenProblem
---@return gpuport.Array frequencies Ascending, in cycles for each unit of time.
---@return gpuport.Array[] shapes Fields, with the integral of density * u . u equal to 1.
---@return gpuport.Space space
---@return gpuport.CgInfo info
function modes.modes(problem)
  check_problem(Model.check(problem, { "count" }))
  local settings = eigenpairs.settings(problem)
  local model = Model.new(problem, { "count" })
  local layout = model.space:_layout()
  local mass <close> = model:mass(Quantity.in_cells(layout, model.density, 1, "the density", true))
  local least, largest = coefficients.range(mass:_state(), { mass = 1 })
  least, largest = layout:reduce(least, "min"), layout:reduce(largest, "max")
  if least < 0 or largest == 0 then
    check.fail("the density must be positive, but is %s", least < 0 and "negative" or "zero")
  end
  local prestress <close> = preload(model)
  local values, shapes, info = eigenpairs.find(model, mass, settings)
  if values[1] < 0 then
    local format = "the body is unstable: the square of its lowest angular frequency is %g%s"
    check.fail(format, values[1], prestress and "; see fem.buckling for the load it can take" or "")
  end
  if prestress then
    for i, shape in ipairs(shapes) do
      prestress:check_conservative(shape, 1, values[i])
    end
  end
  local squares <close> = gp.array(values, { device = model.space.device, dtype = "f64" })
  return gp.sqrt(squares) / (2 * math.pi), shapes, model.space, info
end

return modes
