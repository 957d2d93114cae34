-- An approximate inverse of an operator on one field, whose diagonal may be negative.

local Level = require "gpuport.solver.level"
local check = require "gpuport.check"
local gp = require "gpuport"

local polynomial_degree = 3

---@class (private) gpuport._FieldInverse
---@field name "multigrid"|"jacobi"
---@field sign 1|-1 Of the operator's diagonal.
---@field map table The inverse of the operator times that, which is symmetric and definite.
---@field has_even_rows? boolean
---@field owned table[]
local FieldInverse = {}
FieldInverse.__index = FieldInverse

local Polynomial = {}
Polynomial.__index = Polynomial

function Polynomial:into(z, r)
  self.level.b:assign(r)
  return z:assign(self.level:solve())
end

---Chebyshev's iteration, which is enough where the mass dominates.
local function polynomial(self, operator, inverse, expansion)
  local function keep(object)
    table.insert(self.owned, object)
    return object
  end
  operator = expansion and expansion:level_operator(operator) or operator
  local level = Level.new(operator, inverse, polynomial_degree, keep)
  if expansion then
    expansion:surround(level)
  end
  return setmetatable({ level = level }, Polynomial)
end

---Raises if the operator is singular or indefinite. It outlives the operator.
---@param operator gpuport.Operator
---@param name? "multigrid" By default, what suits the operator.
---@return gpuport._FieldInverse
function FieldInverse.new(operator, name)
  local layout, restraints = operator:_state().layout, operator:_state().restraints
  local expansion = restraints and restraints:on(layout)
  local fixed = layout:wrap((expansion or layout):fixed(operator.device))
  local whole <close> = operator:diagonal()
  if expansion then
    expansion:apply("square", whole)
  end
  local diagonal <close> = gp.where(fixed, 0, whole)
  local sign = diagonal:sum() < 0 and -1 or 1
  local own = sign * operator
  local self = { sign = sign, owned = { own }, name = name or own:preconditioner() }
  if self.name == "multigrid" then
    self.map = own:multigrid()
    self.has_even_rows = self.map.has_even_rows
  elseif gp.where(fixed, 1, sign * diagonal):min() > 0 then
    self.map = polynomial(self, own, gp.where(fixed, 0, sign / whole), expansion)
  else
    check.fail "the operator is singular or indefinite: its diagonal isn't positive"
  end
  return setmetatable(self, FieldInverse)
end

---@param z gpuport.Array
---@param r gpuport.Array
---@param is_definite? boolean Whether to leave out the sign.
---@return gpuport.Array z
function FieldInverse:into(z, r, is_definite)
  self.map:into(z, r)
  return (is_definite or self.sign == 1) and z or z:scale(-1)
end

function FieldInverse:free()
  for _, object in ipairs(self.owned) do
    object:free()
  end
end

return FieldInverse
