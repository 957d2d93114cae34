-- A basis, its products with K and M, and the best approximations of eigenpairs in it: Ritz pairs.
--
-- The small problem is M y = mu (K + shift M) y. The shift keeps that matrix definite when K is
-- singular or indefinite, so M may be singular, and with no shift indefinite. The basis isn't
-- orthogonal, which saves a pass over it, but new vectors that nearly depend on it are replaced.

local lists = require "gpuport.solver.eigs.lists"
local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"

local independent = { f32 = 1e-2, f64 = 1e-4 } -- The least share of a new vector's square.
local max_passes, max_shifts = 3, 60
local max_drift = 100 -- Beyond it, a restart applies K and M anew.

---@class (private) gpuport._Subspace
---@field pencil gpuport._Pencil
---@field vectors gpuport.Array[]
---@field products gpuport.Array[][] With K, and with M.
---@field grams gpuport.Array[] The vectors' products with those.
---@field drifts number[] How many roundings each vector is from its products.
---@field shift number
---@field least_shift number Below it, rounding would decide the lengths of rigid motions.
---@field ritz gpuport.Array A row of factors for each Ritz vector. They are orthonormal.
---@field values number[] Theirs, ascending. Infinite for those with too little mass.
---@field masses number[] x M x for each.
---@field is_skewed boolean Whether the basis is due for a restart.
local Subspace = {}
Subspace.__index = Subspace

local function times(a, b)
  return core.matmul(a, b, true)
end

local function diagonal_of(matrix)
  local size = matrix.shape[1]
  return matrix:reshape(-1):slice { 1, -1, size + 1 }
end

local function column(vector)
  return vector:clone():reshape { vector.size, 1 }
end

---The eigenvalues of a symmetric matrix, descending, and a row for each eigenvector.
local function decompose(matrix)
  if not (matrix:norm() < math.huge) then
    check.fail "the operator, the mass or the preconditioner gave a NaN or an infinity"
  end
  local values, vectors = gp.eigh((matrix + matrix:transpose()) / 2)
  return values:flip():clone(), vectors:transpose():flip({ axis = 1 }):clone()
end

---The eigenvectors of more than `least`, scaled to make the matrix the identity. Nil for none.
---@param values gpuport.Array
---@param vectors gpuport.Array
---@param least number
---@return any
local function whitening(values, vectors, least)
  local kept = { 1, gp.gt(values, least):sum() }
  return kept[2] > 0 and vectors:slice(kept) / column(gp.sqrt(values:slice(kept))) or nil
end

local function transformed(matrix, rows)
  local product = times(times(rows, matrix), rows:transpose())
  return (product + product:transpose()) / 2
end

---@param pencil gpuport._Pencil
---@return gpuport._Subspace
function Subspace.new(pencil)
  local self = {
    pencil = pencil,
    vectors = {},
    products = { {}, {} },
    grams = {},
    drifts = {},
    least_shift = 0,
  }
  return setmetatable(self, Subspace)
end

function Subspace:truncate(size)
  self.drifts = table.move(self.drifts, 1, size, 1, {})
  lists.free(self.vectors, size + 1)
  lists.free(self.products[1], size + 1)
  lists.free(self.products[2], size + 1)
end

function Subspace:__close()
  self:truncate(0)
end

---K + shift M on the basis, as it would be for vectors of about unit length, and their scales.
---@param shift number
---@return gpuport.Array matrix
---@return gpuport.Array scales
function Subspace:metric(shift)
  local stiffness, mass = self.grams[1], self.grams[2]
  local squares = gp.abs(diagonal_of(stiffness)) + self.shift * gp.abs(diagonal_of(mass))
  local scales = gp.where(gp.eq(squares, 0), 0, 1 / gp.sqrt(squares))
  return (stiffness + shift * mass) * scales * column(scales), scales
end

function Subspace:find_ritz_pairs()
  local metric, scales = self:metric(self.shift)
  local squares, axes = decompose(metric)
  local whitened = whitening(squares, axes, 100 * self.pencil.epsilon) * scales
  local _, rotation = decompose(transformed(self.grams[2], whitened))
  self.is_skewed = squares[#squares] < independent[self.pencil.like.dtype] / 10
  self.ritz = times(rotation, whitened)
  local stiffnesses = (times(self.ritz, self.grams[1]) * self.ritz):sum { axis = 2 }
  self.masses = (times(self.ritz, self.grams[2]) * self.ritz):sum({ axis = 2 }):totable()
  local rounding = self.pencil.epsilon ^ 0.75 * math.abs(self.masses[1])
  self.values = {}
  for j, mass in ipairs(self.masses) do
    local is_finite = mass > math.max(rounding, 1 / (self.pencil.limit or math.huge))
    self.values[j] = is_finite and stiffnesses[j] / mass or math.huge
  end
end

---Finds the Ritz pairs. Rounding does least harm with a shift of the wanted values' size.
---@param count integer How many are wanted.
function Subspace:solve(count)
  for _ = 1, max_passes do
    self:find_ritz_pairs()
    local best = math.max(3 * math.abs(self.values[1]), self.least_shift)
    for j = 2, math.min(count, #self.values) do
      best = self.values[j] < math.huge and math.max(best, self.values[j]) or best
    end
    if self.shift == 0 or best == 0 or best == math.huge then
      return
    elseif best < 8 * self.shift and self.shift < 8 * best then
      return
    end
    self.shift = best
  end
  self:find_ritz_pairs()
end

---Adds vectors, with their rows of the small matrices.
---@param new gpuport.Array[]
---@param forces? gpuport.Array[] Their products with K, if those are known.
function Subspace:append(new, forces)
  local pencil, size = self.pencil, #self.vectors
  for j, vector in ipairs(new) do
    self.vectors[size + j], self.drifts[size + j] = vector, 1
  end
  for side, apply in ipairs { pencil.stiffness, pencil.mass } do
    local products = self.products[side]
    for j, vector in ipairs(new) do
      products[size + j] = side == 1 and forces and forces[j] or apply(vector)
    end
    local rows = lists.products(new, products)
    local gram = gp.empty({ size + #new, size + #new }, { device = "cpu", dtype = "f64" })
    if size > 0 then
      gram:slice({ 1, size }, { 1, size }):assign(self.grams[side]:slice({ 1, size }, { 1, size }))
    end
    gram:slice({ size + 1, -1 }):assign(rows)
    gram:slice({}, { size + 1, -1 }):assign(rows:transpose())
    self.grams[side] = (gram + gram:transpose()) / 2
  end
end

---Raises the shift until even half of it is enough, so that only dependence makes a vector short.
function Subspace:raise_shift()
  local first = self.shift
  for _ = 1, self.shift > 0 and max_shifts or 0 do
    local squares = decompose((self:metric(self.shift / 2)))
    if squares[#squares] > -math.sqrt(self.pencil.epsilon) then
      return
    end
    self.shift = 4 * self.shift
  end
  if first > 0 then
    check.fail "there is no lowest eigenvalue: the mass is negative or zero where the operator is"
  end
end

---What is left of the vectors after the first `size`, once those are projected out.
---@param size integer
---@return gpuport.Array squares Descending, as shares of the vectors' own.
---@return gpuport.Array factors A row of the whole basis for each.
function Subspace:remainders(size)
  local metric, scales = self:metric(self.shift)
  local new = { size + 1, -1 }
  local factors = gp.zeros_like(metric)
  diagonal_of(factors):fill(1)
  factors = factors:slice(new)
  if size > 0 then
    local old = { 1, size }
    local squares, axes = decompose(metric:slice(old, old))
    local whitened = whitening(squares, axes, 100 * self.pencil.epsilon)
    local shares = times(metric:slice(new, old), whitened:transpose())
    factors:slice({}, old):assign(-times(shares, whitened))
  end
  local squares, axes = decompose(transformed(metric, factors))
  return squares, times(axes, factors) * scales
end

---Takes over new vectors, and keeps what is new in them.
---@param new any A list.
---@param forces? gpuport.Array[] Their products with K, if the pencil has only its inverse.
function Subspace:extend(new, forces)
  local size, least = #self.vectors, independent[self.pencil.like.dtype]
  for pass = 1, max_passes + 1 do
    self:append(new, forces)
    if not self.shift then
      local ratio = self.grams[1]:norm() / self.grams[2]:norm()
      self.shift = self.pencil.limit and 0 or ratio > 0 and ratio < math.huge and ratio or 1
    end
    local squares, factors = self:remainders(size)
    if squares[#squares] <= least then
      self:raise_shift()
      squares, factors = self:remainders(size)
    end
    if squares[#squares] > least or pass > max_passes then
      return
    end
    factors = whitening(squares, factors, pass < max_passes and 1e3 * self.pencil.epsilon or least)
    new = factors and lists.combine(self.vectors, factors)
    forces = factors and forces and lists.combine(self.products[1], factors)
    self:truncate(size)
    if not new then
      for side, gram in ipairs(size > 0 and self.grams or {}) do
        self.grams[side] = gram:slice({ 1, size }, { 1, size }):clone()
      end
      return
    end
  end
end

---Takes out of some forces what the basis can balance, which K's inverse would only magnify.
---@param forces gpuport.Array[]
function Subspace:deflate(forces)
  if #self.vectors > 0 then
    local metric, scales = self:metric(0)
    local squares, axes = decompose(metric)
    local whitened = whitening(squares, axes, 0) * scales
    local shares = times(lists.products(forces, self.vectors), whitened:transpose())
    lists.combine(self.products[1], times(shares, whitened):scale(-1), forces)
  end
end

---Shrinks the basis to the lowest Ritz vectors, and the steps that led to them.
---@param kept integer
---@param earlier? gpuport.Array The factors of Ritz vectors from before the basis last grew.
---@param is_fresh? boolean Whether to apply K and M anew, even if little rounding has piled up.
function Subspace:restart(kept, earlier, is_fresh)
  local total = #self.values
  local factors = self.ritz:slice { 1, math.min(kept, total) }
  if earlier and total > kept then
    local rest = self.ritz:slice { kept + 1, -1 }
    local metric = (self.grams[1] + self.shift * self.grams[2]):slice({}, { 1, earlier.shape[2] })
    local shares = times(times(rest, metric), earlier:transpose())
    local steps = shares.shape[1] > shares.shape[2] and times(gp.svd(shares):transpose(), rest)
    factors = gp.concat { factors, steps or rest }
  end
  local function replace(list)
    local combined = lists.combine(list, factors)
    lists.free(list)
    return combined
  end
  local _, scales = self:metric(self.shift)
  local drifts = (factors / scales * lists.on_host(self.drifts)):norm { axis = 2 } + 1
  local vectors = replace(self.vectors)
  self.drifts = drifts:totable()
  if self.pencil.can_multiply and (is_fresh or not (drifts:max() < max_drift)) then
    self:truncate(0)
    self:append(vectors)
    return
  end
  self.vectors = vectors
  for side, products in ipairs(self.products) do
    self.products[side], self.grams[side] =
      replace(products), transformed(self.grams[side], factors)
  end
end

---The factors of some Ritz vectors, with x M x = 1 where their values are finite.
---@param chosen integer[]
---@return gpuport.Array
function Subspace:factors(chosen)
  local scales = {}
  for i, j in ipairs(chosen) do
    scales[i] = { self.values[j] < math.huge and self.masses[j] ^ -0.5 or 1 }
  end
  return self.ritz:gather(chosen) * lists.on_host(scales)
end

---New vectors a K x + b M x, for some Ritz vectors x.
---@param chosen integer[]
---@param weigh fun(j: integer): number, number Gives a and b.
---@return gpuport.Array[]
function Subspace:forces(chosen, weigh)
  local factors, weights = self:factors(chosen), { {}, {} }
  for i, j in ipairs(chosen) do
    weights[1][i], weights[2][i] = weigh(j)
  end
  local sums
  for side, products in ipairs(self.products) do
    sums = lists.combine(products, factors * column(lists.on_host(weights[side])), sums)
  end
  return sums
end

return Subspace
