-- The normal form of a body that only adds and multiplies fields: a weighted sum of terms. A term
-- is a tap, or a product of such sums.
--
-- Products are never multiplied out, and a difference such as `u(1) - 2 * u(0) + u(-1)` stays
-- whole, as a product of one factor, when it is scaled. So `u + r * (...)` leaves a constant field
-- exactly as it is, where rounded weights would make it drift.

---@class gpuport.stencil._Term
---@field field? integer A tap's slot.
---@field offset? integer[] A tap's offset; shorter lists end in zeros.
---@field factors? gpuport.stencil._Sum[]
---@field is_shared? boolean Whether several sums may hold it, so that it is worth computing once.

---@class gpuport.stencil._Sum
---@field terms gpuport.stencil._Term[]
---@field weights table<gpuport.stencil._Term, gpuport.stencil._Weight>
---@field constant? gpuport.stencil._Weight
---@field is_shared? boolean Whether several nodes use it, so that none may change it.

local sums = {}

---@param term gpuport.stencil._Term
---@param weight? gpuport.stencil._Weight
---@return gpuport.stencil._Sum
function sums.of_term(term, weight)
  return { terms = { term }, weights = { [term] = weight or 1.0 } }
end

---@param weight gpuport.stencil._Weight|nil
---@return gpuport.stencil._Sum
function sums.of_constant(weight)
  return { terms = {}, weights = {}, constant = weight }
end

---The sum's only term, if it has no other and no constant.
---@param sum gpuport.stencil._Sum
---@return gpuport.stencil._Term|nil
function sums.only_term(sum)
  return #sum.terms == 1 and not sum.constant and sum.terms[1] or nil
end

---Whether the term is a tap at the cell itself.
---@param term gpuport.stencil._Term
---@return boolean
function sums.is_centred(term)
  local offset = term.offset
  return offset ~= nil and (offset[1] or 0) == 0 and (offset[2] or 0) == 0 and (offset[3] or 0) == 0
end

local function add_term(scalars, sum, term, weight)
  if not sum.weights[term] then
    table.insert(sum.terms, term)
  end
  sum.weights[term] = scalars:add(sum.weights[term], weight)
end

-- to += factor * from
local function accumulate(scalars, to, from, factor)
  for _, term in ipairs(from.terms) do
    add_term(scalars, to, term, scalars:multiply(from.weights[term], factor))
  end
  to.constant = scalars:add(to.constant, from.constant and scalars:multiply(from.constant, factor))
  return to
end

local function all(list, test)
  for _, item in ipairs(list) do
    if not test(item) then
      return false
    end
  end
  return true
end

local function is_tap(term)
  return term.field ~= nil
end

local function is_difference(term)
  return term.factors and #term.factors == 1 and all(term.factors[1].terms, is_tap)
end

---Keeping a difference whole is free only if it is the sum's one source of neighbours. Otherwise
---the differences are opened up, which merges their taps.
---@param scalars gpuport.stencil._Scalars
---@param sum gpuport.stencil._Sum
---@return gpuport.stencil._Sum
function sums.settle(scalars, sum)
  local sources = 0
  for _, term in ipairs(sum.terms) do
    if is_difference(term) or (is_tap(term) and not sums.is_centred(term)) then
      sources = sources + 1
    end
  end
  if sources < 2 then
    return sum
  end
  local opened = sums.of_constant(sum.constant)
  for _, term in ipairs(sum.terms) do
    if is_difference(term) then
      accumulate(scalars, opened, term.factors[1], sum.weights[term])
    else
      add_term(scalars, opened, term, sum.weights[term])
    end
  end
  return opened
end

---a + sign * b. It reuses `a` unless that is shared.
---@param scalars gpuport.stencil._Scalars
---@param a gpuport.stencil._Sum
---@param b gpuport.stencil._Sum
---@param sign number
---@return gpuport.stencil._Sum
function sums.add(scalars, a, b, sign)
  local total = a.is_shared and accumulate(scalars, sums.of_constant(nil), a, 1.0) or a
  return accumulate(scalars, total, b, sign)
end

---@param scalars gpuport.stencil._Scalars
---@param sum gpuport.stencil._Sum
---@param factor gpuport.stencil._Weight
---@return gpuport.stencil._Sum
function sums.scale(scalars, sum, factor)
  local first_weight = sum.weights[sum.terms[1]]
  local is_uniform = all(sum.terms, function(term)
    return is_tap(term) and sum.weights[term] == first_weight
  end)
  if #sum.terms <= 1 or (is_uniform and not sum.constant) or factor == 1 or factor == -1 then
    return accumulate(scalars, sums.of_constant(nil), sum, factor)
  end
  return sums.of_term({ factors = { sums.settle(scalars, sum) } }, factor)
end

-- Appends the sum's factors to the list, and gives the weight that is left over.
local function collect_factors(scalars, sum, factors)
  local term = sums.only_term(sum)
  if not term then
    table.insert(factors, sums.settle(scalars, sum))
    return 1.0
  end
  if term.factors and not term.is_shared then
    table.move(term.factors, 1, #term.factors, #factors + 1, factors)
  else
    table.insert(factors, sums.of_term(term))
  end
  return sum.weights[term]
end

---@param scalars gpuport.stencil._Scalars
---@param a gpuport.stencil._Sum
---@param b gpuport.stencil._Sum
---@return gpuport.stencil._Sum
function sums.multiply(scalars, a, b)
  if #a.terms == 0 then
    return sums.scale(scalars, b, a.constant)
  elseif #b.terms == 0 then
    return sums.scale(scalars, a, b.constant)
  end
  local factors = {}
  local weight_a = collect_factors(scalars, a, factors)
  local weight_b = collect_factors(scalars, b, factors)
  return sums.of_term({ factors = factors }, scalars:multiply(weight_a, weight_b))
end

---Marks a sum that several nodes use.
---@param sum gpuport.stencil._Sum
function sums.share(sum)
  sum.is_shared = true
  for _, term in ipairs(sum.terms) do
    term.is_shared = true
  end
end

return sums
