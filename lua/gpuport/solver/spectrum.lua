-- Estimates the extreme eigenvalues of an operator over its diagonal or its clusters, by
-- Lanczos's method.

local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local operators = require "gpuport.solver.operators"

-- out = kept x + recalled old + length inverse (b - product). Nil is 1 for `inverse`, and else 0.
local function relax(product, out, ...)
  core.relax(product, out, ...)
  return out
end

local function unbiased(noise, inverse)
  return gp.where(gp.gt(inverse, 0), (noise - 0.5) / gp.sqrt(inverse), 0)
end

---How many eigenvalues of a symmetric tridiagonal matrix are below x, by Sturm's sequence.
---@param diagonal number[]
---@param beside number[] Entry i joins rows i - 1 and i.
---@param x number
---@return integer
local function count_below(diagonal, beside, x)
  local count, pivot = 0, math.huge
  for i, entry in ipairs(diagonal) do
    pivot = entry - x - beside[i] ^ 2 / pivot
    count = count + (pivot < 0 and 1 or 0)
  end
  return count
end

---@param diagonal number[]
---@param beside number[]
---@param rank integer 1 for the smallest.
---@return number
local function eigenvalue(diagonal, beside, rank)
  local high = 0
  for i, entry in ipairs(diagonal) do
    high = high + math.abs(entry) + 2 * beside[i]
  end
  local low = -high
  for _ = 1, 30 do
    local middle = (low + high) / 2
    if count_below(diagonal, beside, middle) >= rank then
      high = middle
    else
      low = middle
    end
  end
  return high
end

---Writes v over the diagonal, or the clusters, to u. Gives the norm of v that this defines.
---@param u gpuport.Array
---@param v gpuport.Array
---@param inverse gpuport.Array
---@param clusters? gpuport._Clusters
---@return number
local function divide(u, v, inverse, clusters)
  relax(nil, u, v, 1, clusters and clusters.inverse or inverse)
  if clusters then
    clusters.add_solved(u, 1, v)
  end
  return math.sqrt(u:dot(v))
end

---Both estimates lie inside the spectrum. An eigenvector that lives on one cell starts with a share
---of 1 / size, so the number of steps grows with the size's logarithm.
---@param operator table|userdata With `:into`.
---@param inverse gpuport.Array The diagonal's inverse, and 0 for unknowns that take no part.
---@param clusters? gpuport._Clusters
---@return number least
---@return number largest
return function(operator, inverse, clusters)
  local u <close> = gp.empty_like(inverse)
  local w <close> = gp.empty_like(inverse)
  local old = gp.zeros_like(inverse)
  local v = operators.noise(inverse)
  fused(unbiased):into(v, v, inverse)
  if clusters then
    -- They turn noise into fields that are smooth along them, and its product into rough ones.
    operator:into(w, relax(nil, u, v, 1, inverse))
    local rough_norm = divide(u, w, inverse, clusters)
    v:axpy(rough_norm > 0 and divide(u, v, inverse, clusters) / rough_norm or 0, w)
  end

  -- The vectors stay unnormalised, which saves a pass.
  local diagonal, beside = {}, {}
  local norm, old_norm = divide(u, v, inverse, clusters), math.huge
  local steps = math.max(math.ceil(math.log(inverse.size)) - 2, 8)
  for step = 1, clusters and clusters.overlap and 2 * steps or steps do
    if not (norm > 1e-4 * math.abs(diagonal[step - 1] or 0)) then
      break
    end
    operator:into(w, u)
    diagonal[step], beside[step] = u:dot(w) / norm ^ 2, step > 1 and norm or 0
    old, v = v, relax(nil, old, w, 1 / norm, nil, -diagonal[step] / norm, v, -norm / old_norm, old)
    old_norm, norm = norm, divide(u, v, inverse, clusters)
  end
  v:free()
  old:free()
  if #diagonal == 0 then
    return 1, 1
  end
  return eigenvalue(diagonal, beside, 1), eigenvalue(diagonal, beside, #diagonal)
end
