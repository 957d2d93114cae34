-- The problem K x = lambda M x as the iteration sees it: two products, and the rows that count.

local Preconditioner = require "gpuport.solver.eigs.preconditioner"
local accuracy = require "gpuport.solver.accuracy"
local check = require "gpuport.check"
local core = require "gpuport.core"
local fixed_rows = require "gpuport.linalg.fixed_rows"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local max_asymmetry = require("gpuport.linalg.solvers").max_asymmetry
local operators = require "gpuport.solver.operators"

---@class (private) gpuport._Pencil
---@field like gpuport.Array
---@field stiffness fun(x: gpuport.Array): gpuport.Array
---@field mass fun(x: gpuport.Array): gpuport.Array
---@field fixed? gpuport.Array
---@field unknowns integer Without those.
---@field epsilon number Of the products.
---@field preconditioner gpuport._EigenPreconditioner
---@field can_multiply boolean If not, `stiffness` is unusable, and the preconditioner is exact.
---@field is_regular? boolean Whether K is known to be definite.
---@field limit? number With it K is definite and M may not be. Only values from 0 to it are found.
local Pencil = {}
Pencil.__index = Pencil

local function is_matrix(operator)
  return check.is(operator, "Sparse") or check.is(operator, "Array")
end

---A vector that an operator takes, if it tells.
local function vector_for(operator)
  if is_matrix(operator) then
    if #operator.shape ~= 2 or operator.shape[1] ~= operator.shape[2] then
      check.fail(
        "eigs needs square matrices, got the shape {%s}",
        table.concat(operator.shape, ", ")
      )
    end
    local dtype = operator.dtype == "f32" and "f32" or "f64"
    return gp.zeros(operator.shape[1], { device = operator.device, dtype = dtype })
  elseif operators.member(operator, "_field") then
    return operator:_field()
  elseif operators.member(operator, "_grid") then
    return operator._grid:empty()
  end
  local diagonal = operators.member(operator, "diagonal")
  diagonal = type(diagonal) == "function" and diagonal(operator)
  return check.is_any_array(diagonal) and diagonal or nil
end

local function zeros_for(K, M, like)
  like = like
    or operators.member(M, "_field") and vector_for(M)
    or vector_for(K)
    or vector_for(M)
    or check.fail "eigs can't tell this operator's vectors; give one, as in {like = gp.zeros(100)}"
  if not check.is_any_array(like) or not accuracy.precisions[like.dtype] then
    check.expected(like, "like", "an array of f32 or f64")
  elseif like.device.backend == "lua" then
    check.fail "this needs the native core: the lua device has no eigenvalues"
  end
  return gp.zeros_like(like)
end

local function product_with(operator, what)
  if check.is(operator, "Array") and operator.dtype:find "^c" then
    check.expected(operator, what, "real")
  end
  local apply = operators.applier(operator, what)
  return function(x)
    local y = gp.empty_like(x)
    if is_matrix(operator) then -- It may stand beside an operator on fields.
      apply(y:reshape(-1), x:reshape(-1))
    else
      apply(y, x)
    end
    return y
  end
end

---A lumped mass, as an operator.
local function diagonal_operator(masses, like)
  local diagonal = gp.empty_like(like)
    :assign(masses.shape == like.shape and masses or masses:reshape(like.shape))
  local operator = { is_symmetric = true }
  function operator.into(_, y, x)
    core.relax(nil, y, x, 1, diagonal)
  end
  function operator.assemble()
    local rows = gp.ones(like.size, { device = "cpu", dtype = "i64" }):cumsum()
    local shape, values = { like.size, like.size }, diagonal:to("cpu"):reshape(-1)
    return gp.sparse { shape = shape, rows = rows, cols = rows, values = values, device = "cpu" }
  end
  return operator
end

local function constraints_of(operator, like)
  if operators.member(operator, "_fixed") then -- It doesn't refuse a free body.
    return operator:_fixed(like)
  end
  local system = operators.system(operator, like)
  return fixed_rows.of(operator, like) or (operators.constraints(system or operator, like))
end

---Matrices that were copied from finite element operators have the identity's rows in both. That is
---no coincidence if the mass couples the other rows.
local function identity_rows(self)
  local x <close> = operators.noise(self.like)
  local stiff <close> = self.stiffness(x)
  local heavy <close> = self.mass(x)
  local rows = gp.eq(stiff, x) & gp.eq(heavy, x)
  if not rows:any() then
    return nil
  end
  local sums <close> = self.mass(gp.ones_like(x))
  local is_coupled = gp.gt(gp.abs(heavy - sums * x), 1e-3 * gp.abs(heavy)):any()
  return is_coupled and rows or nil
end

local function find_fixed(self, K, M)
  local fixed, also = constraints_of(K, self.like), constraints_of(M, self.like)
  if operators.system(M, self.like) then -- A mass of 1 looks like a row of the identity.
    also = nil
  end
  fixed = fixed and also and gp.ne(fixed, 0) | gp.ne(also, 0) or fixed or also
  return fixed or is_matrix(K) and is_matrix(M) and identity_rows(self) or nil
end

local function check_symmetry(self, operator, product, what)
  local is_symmetric = operators.member(operator, "is_symmetric")
  if is_symmetric == nil then
    local u <close> = self:clear_fixed(operators.centred_noise(self.like, 1))
    local v <close> = self:clear_fixed(operators.centred_noise(self.like, 2))
    local asymmetry = operators.asymmetry(function(y, x)
      local result <close> = product(x)
      y:assign(result)
    end, u, v)
    is_symmetric = not (asymmetry > max_asymmetry[u.dtype])
  end
  if not is_symmetric then
    check.fail("eigs needs %s to be symmetric, and it isn't", what)
  end
end

---@param K gpuport.LinearMap
---@param options gpuport.EigsOptions
---@return gpuport._Pencil
function Pencil.new(K, options)
  local M = options.mass
  local self = setmetatable({ can_multiply = true }, Pencil)
  self.stiffness = product_with(K, "the operator")
  self.like = zeros_for(K, M, options.like)
  if M == nil or check.is_any_array(M) and M.size == self.like.size then
    M = diagonal_operator(M or self.like + 1, self.like)
  end
  self.mass = product_with(M, "the mass")
  self.epsilon = accuracy.precisions[self.like.dtype].epsilon
  self.fixed = self.like.size > 0 and find_fixed(self, K, M) or nil
  self.unknowns = self.like.size - (self.fixed and gp.ne(self.fixed, 0):sum() or 0)
  if self.unknowns > 0 then
    check_symmetry(self, K, self.stiffness, "the operator")
    check_symmetry(self, M, self.mass, "the mass")
  end
  self.preconditioner = Preconditioner.new(self, K, M, options.preconditioner)
  return self
end

function Pencil:__close()
  local _ <close> = self.preconditioner
  self.like:free()
end

local function unless_fixed(x, fixed)
  return gp.where(fixed, 0, x)
end

---Clears the fixed rows, in place.
---@param x gpuport.Array
---@return gpuport.Array x
function Pencil:clear_fixed(x)
  return self.fixed and fused(unless_fixed):into(x, x, self.fixed) or x
end

---@param force gpuport.Array
---@return gpuport.Array
function Pencil:precondition(force)
  local direction = gp.empty_like(force)
  self.preconditioner.apply(direction, force)
  return self:clear_fixed(direction)
end

---@param masses number[] Of orthonormal vectors, descending.
function Pencil:check_masses(masses)
  if not self.limit and masses[#masses] < -math.sqrt(self.epsilon) * math.abs(masses[1]) then
    check.fail "the mass must not be negative, but x . M x is for some x"
  end
end

return Pencil
