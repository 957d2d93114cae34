-- The weights of a normal form. Each is a number, or a formula of the run-time scalars.

---@class gpuport.stencil._Formula
---@field compute function
---@field operands gpuport.stencil._Weight[]
---@field argument? integer Instead of those two: the argument whose value it is.
---@field value number As of the last `evaluate`.

---@alias gpuport.stencil._Weight number|gpuport.stencil._Formula

---@class gpuport.stencil._Scalars
---@field formulas gpuport.stencil._Formula[] Each comes after its operands.
local Scalars = {}
Scalars.__index = Scalars

---@return gpuport.stencil._Scalars
function Scalars.new()
  return setmetatable({ formulas = {} }, Scalars)
end

---@param weight gpuport.stencil._Weight|nil
---@return number
function Scalars.value_of(weight)
  if type(weight) == "table" then
    return weight.value
  end
  return weight --[[@as number]]
end

---@param position integer
---@return gpuport.stencil._Weight
function Scalars:argument(position)
  table.insert(self.formulas, { argument = position })
  return self.formulas[#self.formulas]
end

---The result of a function of up to three weights: a number if they all are.
---@param compute function
---@param ... gpuport.stencil._Weight
---@return gpuport.stencil._Weight
function Scalars:apply(compute, ...)
  local operands = { ... }
  for _, operand in ipairs(operands) do
    if type(operand) == "table" then
      table.insert(self.formulas, { compute = compute, operands = operands })
      return self.formulas[#self.formulas]
    end
  end
  return compute(...)
end

local function add(a, b)
  return a + b
end

-- A product that underflows stays apart from zero, so that it is seen to be out of range.
local function multiply(a, b)
  local product = a * b
  return product == 0 and a ~= 0 and b ~= 0 and 0x1p-1074 or product
end

---@param a gpuport.stencil._Weight|nil
---@param b gpuport.stencil._Weight|nil
---@return gpuport.stencil._Weight|nil sum Nil if both are.
function Scalars:add(a, b)
  return a and b and self:apply(add, a, b) or a or b
end

---@param a gpuport.stencil._Weight
---@param b gpuport.stencil._Weight
---@return gpuport.stencil._Weight
function Scalars:multiply(a, b)
  return a == 1 and b or b == 1 and a or self:apply(multiply, a, b)
end

---Gives each formula its value.
---@param arguments any[] Those of a call of the stencil.
function Scalars:evaluate(arguments)
  local value_of = Scalars.value_of
  for _, formula in ipairs(self.formulas) do
    local operands = formula.operands
    if operands then
      local a, b, c = value_of(operands[1]), value_of(operands[2]), value_of(operands[3])
      formula.value = formula.compute(a, b, c)
    else
      formula.value = arguments[formula.argument] * 1.0 -- Integers would overflow.
    end
  end
end

return Scalars
