-- One operation, on whatever kind of operands it is given.

-- These load on first use, which keeps `require` quick.
local tracing, numbers

---@param op string
---@param arity integer
---@param a any
---@param b? any
---@param c? any
---@param dtype? string For a cast.
---@return any
local function apply(op, arity, a, b, c, dtype)
  if type(a) == "table" or type(b) == "table" or type(c) == "table" then
    tracing = tracing or require "gpuport.tracing"
    return tracing.record(op, arity, a, b, c, dtype)
  end
  numbers = numbers or require "gpuport.tracing.numbers"
  return numbers.operations[op](a, dtype or b, c)
end

return apply
