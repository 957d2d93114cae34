-- What Krylov methods share: their options, the first guess, limits, accuracy and the report.

local accuracy = require "gpuport.solver.accuracy"
local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local operators = require "gpuport.solver.operators"
local sides = require "gpuport.sides"
local symmetry = require "gpuport.solver.symmetry"

local krylov = {}

---@class gpuport.CgOptions
---@field rtol? number The residual's norm to reach, over b's. By default 1e-10, or 1e-5 in f32.
---@field atol? number Stop when the residual's norm is this. By default 0.
---@field x0? gpuport.Array The first guess, which is not changed. By default zero.
---@field max_iterations? integer By default 10 for each unknown, from 1000 to 100000.
---@field preconditioner? "multigrid"|"jacobi"|"direct"|"none"|gpuport.LinearMap Else A's best.
---@field progress? fun(iterations: integer, residual: number) Gets the relative residual.

---@class gpuport.CgInfo
---@field iterations integer How often the solution was updated.
---@field residual number The norm of b - A x, computed anew at the end, relative to b's.
---@field preconditioner string "transform", "multigrid", "jacobi", "direct", "none" or "custom".
---@field seconds number The time of the iterations.
---@field setup_seconds number The time before them.

---@class (private) gpuport._Method
---@field name string
---@field needs_symmetry? boolean
---@field is_definite? boolean Whether the operator is taken to be.
---@field has_restarts? boolean
---@field run fun(solve: gpuport._Solve, x: gpuport.Array, target: number) See gpuport._Solve.

local max_direct_norm = 1e20 -- A transform could overflow beyond it. Methods scale their vectors.

local known_options = { "rtol", "atol", "x0", "max_iterations", "preconditioner", "progress" }
krylov.options = known_options
local options_with_restart = { "restart", table.unpack(known_options) }
local max_restart = 1000

---@param value any
---@param what string
---@param default number
---@return number
local function check_tolerance(value, what, default)
  if value ~= nil and not (type(value) == "number" and value >= 0 and value < math.huge) then
    check.expected(value, what, "a number of at least 0")
  end
  return value or default
end

---@param b gpuport.Array
---@param system? gpuport._System Which knows the shape already. That counts in a small solve.
---@return gpuport.Array
local function vector_like(b, system)
  return system and system.grid:empty() or gp.empty_like(b)
end

---Writes the first guess, which is exact on Dirichlet DoFs, and gives the norm of b on the others.
---@param x gpuport.Array
---@param b gpuport.Array
---@param x0 any
---@param fixed? gpuport.Array
---@return number
local function first_guess(x, b, x0, fixed)
  core.set_all(x, 0)
  if x0 ~= nil then
    if not check.is_any_array(x0) or x0.size ~= b.size then
      check.expected(x0, "x0", ("an array of %d numbers, as b is"):format(b.size))
    end
    x:assign(sides.without(x0))
  end
  if not fixed then
    return b:norm()
  end
  local free_part <close> = gp.where(fixed, 0, b)
  local norm = free_part:norm()
  x:assign(gp.where(fixed, b, norm > 0 and x or 0))
  return norm
end

local info_class = { __name = "gpuport.CgInfo" }
krylov.info_class = info_class

function info_class.__tostring(info)
  local format = "%d iterations with the preconditioner %s in %.3g s; the relative residual is %.3g"
  local seconds = info.setup_seconds + info.seconds
  return format:format(info.iterations, info.preconditioner, seconds, info.residual)
end

---@param solve gpuport._Solve
local function check_finite(solve)
  if not (solve.norm < math.huge) then
    local culprit = not (solve.b:norm() < math.huge) and "the right-hand side"
      or not (solve.x:norm() < math.huge) and "x0"
      or "the operator"
    check.fail("%s holds a NaN or an infinity", culprit)
  end
end

---For a preconditioner that the method can't take.
---@param solve gpuport._Solve
function krylov.switch_to_gmres(solve)
  local old = solve.method
  solve.method =
    { name = old.name, is_definite = old.is_definite, run = require "gpuport.solver.restarts" }
end

---@param solve gpuport._Solve
---@param own? gpuport._StencilPreconditioner
---@param option any
local function choose_preconditioning(solve, own, option)
  local method = solve.method
  solve.preconditioning = own and operators.own_preconditioning(own)
    or operators.preconditioning(solve, option)
  solve.may_be_unsymmetric = solve.may_be_unsymmetric and not own
  solve.has_default_preconditioner = option == nil
  if solve.preconditioning.name == "direct" then -- It ends before a second step could tell.
    symmetry.confirm(solve)
    krylov.switch_to_gmres(solve)
    return
  elseif own and method.needs_symmetry and not own.is_symmetric then
    krylov.switch_to_gmres(solve)
  end
  if option == nil and not (method.is_definite or own and own.null_space) then
    solve.rescue = require("gpuport.solver.rescue").new(solve)
  end
end

local function is_direct(solve, own)
  return own.is_exact and solve.limit > 0 and solve.reference < max_direct_norm
end

---With an exact preconditioner, the first iteration needs none of a method's vectors and sums.
---@param solve gpuport._Solve
---@param exact gpuport._StencilPreconditioner
local function solve_directly(solve, exact)
  if solve.fixed then
    accuracy.update_residual(solve)
    solve.reference = solve.reference > 0 and solve.reference or solve.norm
    solve.x:axpy(1, exact:into(solve.r, solve.r))
  else
    exact:into(solve.x, solve.b)
  end
  solve.iterations = solve.reference > 0 and 1 or 0
end

---@param solve gpuport._Solve
---@param own? gpuport._StencilPreconditioner
local function converge(solve, own)
  if solve.iterations > 0 and solve.progress then
    solve.progress(solve.iterations, solve.norm / solve.reference)
  end
  local null_space = own and own.null_space
  local is_done = solve.norm == 0 or solve.norm <= solve.tolerance and not solve.weights
  if not is_done and null_space then
    require "gpuport.solver.singular"(solve, null_space)
  elseif not is_done then
    accuracy.converge(solve)
  elseif null_space and not (solve.iterations > 0 and own and own.is_centred) then
    null_space.centre(solve.x)
  end
end

---@param method gpuport._Method
---@param A gpuport.LinearMap
---@param b gpuport.Array
---@param options? gpuport.CgOptions
---@return gpuport.Array x
---@return gpuport.CgInfo info
function krylov.solve(method, A, b, options)
  local start = core.clock()
  options = check.options(options, method.has_restarts and options_with_restart or known_options)
  local is_symmetric = operators.member(A, "is_symmetric")
  if not check.is_any_array(b) or not accuracy.precisions[b.dtype] then
    check.expected(b, "the right-hand side", "an array of f32 or f64")
  elseif method.needs_symmetry and is_symmetric == false then
    symmetry.refuse(method.name, "says that it isn't")
  end
  b = sides.without(b)
  local system = operators.system(A, b)
  local apply = system and system.apply or operators.applier(A, "the operator")
  local rtol = check_tolerance(options.rtol, "rtol", accuracy.precisions[b.dtype].rtol)
  local atol = check_tolerance(options.atol, "atol", 0)
  local limit = options.max_iterations or math.max(math.min(10 * b.size, 100000), 1000)
  local r <close> = vector_like(b, system)
  local solve = {
    method = method,
    operator = system or A,
    system = system,
    apply = apply,
    b = b,
    r = r,
    iterations = 0,
    limit = check.integer(limit, "max_iterations", 0),
    progress = options.progress and check.type(options.progress, "function", "progress"),
    restart = options.restart and check.integer(options.restart, "restart", 1, max_restart),
    may_be_unsymmetric = method.needs_symmetry and is_symmetric ~= true,
    x = vector_like(b, system),
  }
  solve.fixed, solve.is_regular = operators.constraints(solve.operator, b)
  solve.reference = first_guess(solve.x, b, options.x0, solve.fixed)
  local is_relative = solve.reference > 0 and rtol * solve.reference >= atol
  local own = system and system:own_preconditioner(options.preconditioner, method.is_definite)
  local direct_start = own and is_direct(solve, own) and core.clock()
  if own and direct_start then
    solve_directly(solve, own)
  end
  accuracy.update_residual(solve)
  check_finite(solve)
  choose_preconditioning(solve, own, options.preconditioner)
  local _ <close> = solve.preconditioning.factors or solve.rescue
  local setup_end = direct_start or core.clock()

  local weights <close> = is_relative
    and operators.row_weights(apply, solve.preconditioning, b, solve.fixed)
  solve.weights, solve.reference = weights, solve.reference > 0 and solve.reference or solve.norm
  solve.tolerance = math.max(rtol * solve.reference, atol)
  converge(solve, own)
  local finish = operators.member(A, "_finish")
  if finish then
    finish(A, solve.x)
  end

  local info = {
    preconditioner = solve.preconditioning.name,
    iterations = solve.iterations,
    residual = solve.norm > 0 and solve.norm / solve.reference or 0.0,
    setup_seconds = setup_end - start,
    seconds = core.clock() - setup_end,
  }
  return solve.x, setmetatable(info, info_class)
end

return krylov
