-- The pointwise step of smoothers: out = kept x + recalled old + length inverse (b - product).
-- `inverse` may be nil for 1, and `product`, `x` and `old` for 0.

local check = require "gpuport.check"
local core = require "gpuport.core"

---@param vector any
---@return gpuport.Array?
local function own_part(vector)
  return check.is_distributed(vector, "Array") and vector.part or vector
end

---@param product gpuport.Array?
---@param out gpuport.Array
---@param b gpuport.Array
---@param length number
---@param inverse? gpuport.Array
---@param kept? number
---@param x? gpuport.Array
---@param recalled? number
---@param old? gpuport.Array
---@return gpuport.Array out
return function(product, out, b, length, inverse, kept, x, recalled, old)
  core.relax(
    own_part(product),
    own_part(out),
    own_part(b),
    length,
    own_part(inverse),
    kept,
    own_part(x),
    recalled,
    own_part(old)
  )
  return out
end
