-- The mass of a problem in time, and its sum with a Jacobian.

local Operator = require "gpuport.fem.operator"
local Space = require "gpuport.fem.space"
local System = require "gpuport.fem.form.system"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local gp = require "gpuport"
local parameters = require "gpuport.fem.parameters"
local pressures = require "gpuport.fem.jacobian.pressures"

---@class (private) gpuport._Mass
---@field packing gpuport._Packing
---@field operators table<string, gpuport.Operator> An algebraic field has none.
---@field multipliers table<string, boolean> The algebraic fields that only enforce a constraint.
---@field product gpuport.Array
local Mass = {}
Mass.__index = Mass

local function operator_of(packing, name, given)
  local layout = packing.spaces[name]
  if getmetatable(given) ~= Operator then
    if type(given) == "number" and given < 0 then
      check.expected(given, "the mass", "at least 0")
    elseif parameters.names_time(given) then
      check.fail "the mass can't depend on the time"
    end
    local space = Space._wrap(layout, packing.device, layout.mesh)
    return given and given ~= 0 and built_in.mass(space, { coefficient = given }) or nil
  elseif given:_state().layout ~= layout then
    check.fail("the mass must be an operator on the space of %s", name)
  end
  local settings = { device = packing.device, dtype = packing.dtype, constrained = true }
  return Operator._derive(given:_state(), settings)
end

---@param packing gpuport._Packing
---@param given any The option `mass`.
---@param jacobian gpuport.Operator|gpuport.SystemOperator
---@return gpuport._Mass
function Mass.new(packing, given, jacobian)
  local self = { packing = packing, operators = {}, multipliers = {}, product = packing:zeros() }
  local velocities = packing.is_single and {} or pressures.find(jacobian --[[@as any]])
  local is_for_all = given == nil or type(given) == "number"
  local by_name = is_for_all and {} or packing:by_name(given, "mass")
  for _, name in ipairs(packing.names) do
    if is_for_all and velocities[name] then
      local format = "say which fields have a time derivative, as in mass = {%s = 1}; "
        .. "%s looks like a pressure, which has none"
      check.fail(format, velocities[name], name)
    end
    self.operators[name] = operator_of(packing, name, is_for_all and (given or 1) or by_name[name])
    self.multipliers[name] = not (self.operators[name] or packing.is_single)
      and (velocities[name] ~= nil or #jacobian:_state().diagonal[name]:_state().terms == 0)
  end
  return setmetatable(self, Mass)
end

---A new M x, with what the Dirichlet DoFs give their neighbours. Their own rows are zero.
---@param x gpuport.Array
---@return gpuport.Array
function Mass:times(x)
  local y = self.packing:zeros()
  local to, from = self.packing:split(y), self.packing:split(x)
  for _, name in ipairs(self.packing.names) do
    local layout, operator = self.packing.spaces[name], self.operators[name]
    if operator then
      local rows = layout:own_rows(operator:unconstrained():into(to[name], from[name]))
      local free <close> = gp.where(layout:fixed(rows.device), 0, rows)
      rows:assign(free)
    end
  end
  return y
end

---scale * M + J as two kernels, so that a new scale builds nothing.
---@class (private) gpuport._Shifted
---@field mass gpuport._Mass
---@field scale number
---@field jacobian gpuport.Operator|gpuport.SystemOperator
---@field is_symmetric boolean
---@field sums table<string, gpuport.Operator> Each field's as one operator. Only set-ups use these.
---@field model gpuport.Operator|gpuport.SystemOperator All of those.
local Shifted = {}
Shifted.__index = Shifted

---@param scale number
---@param jacobian gpuport.Operator|gpuport.SystemOperator
---@return gpuport._Shifted
function Mass:shift(scale, jacobian)
  local packing, held, sums = self.packing, jacobian:_state(), {}
  local is_symmetric = jacobian.is_symmetric
  for _, name in ipairs(packing.names) do
    local own, mass = packing.is_single and jacobian or held.diagonal[name], self.operators[name]
    sums[name] = mass and own + scale * mass or 1 * own
    is_symmetric = is_symmetric and sums[name].is_symmetric
  end
  return setmetatable({
    mass = self,
    scale = scale,
    jacobian = jacobian,
    is_symmetric = is_symmetric,
    sums = sums,
    model = packing.is_single and sums.u
      or System._new(packing.names, sums, held.couplings, is_symmetric),
  }, Shifted)
end

---@param y gpuport.Array
---@param x gpuport.Array Zero on the Dirichlet DoFs.
---@return gpuport.Array y
function Shifted:into(y, x)
  local mass, packing = self.mass, self.mass.packing
  self.jacobian:into(y, x)
  local to, from, product = packing:split(y), packing:split(x), packing:split(mass.product)
  for _, name in ipairs(packing.names) do
    if mass.operators[name] then
      to[name]:axpy(self.scale, mass.operators[name]:into(product[name], from[name]))
    end
  end
  return y
end

function Shifted:__close()
  for _, operator in pairs(self.sums) do
    operator:free()
  end
end

function Mass:__close()
  for _, operator in pairs(self.operators) do
    operator:free()
  end
end

return Mass
