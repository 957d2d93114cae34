-- Multigrid's levels from order 1 down in one process: matrices, and then a direct solve.

local MatrixLevels = require "gpuport.solver.matrix_levels"
local Operator = require "gpuport.fem.operator"
local advection = require "gpuport.fem.multigrid.advection"
local coefficients = require "gpuport.fem.multigrid.coefficients"
local core = require "gpuport.core"
local terms = require "gpuport.fem.terms"

---@class (private) gpuport._OperatorState
---@field is_coarse_level? boolean Whether its cycle ends that of a distributed operator.

-- Beyond this contrast of the coefficient, only aggregation is sure to follow its jumps.
local history_contrast = 100
local least_worth_saving = 4000 -- Unknowns of a matrix.
-- Below a higher order, order 1 is cheap, and repeating its cycle makes up for that better. The
-- count is odd, so that a correction that rounding has made too long can't turn it indefinite.
local corrections_from_aggregates = 3
local corrections_with_advection = 2 -- Upwinding leaves each level's too short.

---The level of order 1 in f64, on the host, where the levels below it are worked out.
---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan
---@return any assembled
---@return integer unknowns
local function assemble(hierarchy, plan)
  local state = hierarchy.state
  local changes = coefficients.on_host(state)
  changes.layout, changes.terms = plan.layout, plan.terms
  local is_same = true
  for name, value in pairs(changes) do
    is_same = is_same and state[name] == value
  end
  local copy <close> = not is_same and Operator._derive(state, changes)
  local kernel = terms.kernel(copy and copy:_state() or state)
  local assembled, unknowns =
    core.multigrid_assemble(kernel, hierarchy.scale, coefficients.has(state, "mu"))
  if plan.advection then
    changes.terms = plan.advection
    local carried <close> = Operator._derive(state, changes)
    core.multigrid_advect(assembled, terms.kernel(carried:_state()), hierarchy.scale)
  end
  return assembled, unknowns
end

---With constant coefficients, the level below order 1 is the same form on a coarser mesh, which
---saves the largest matrix.
---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan
---@return any assembled Nil if that doesn't apply.
---@return integer unknowns
local function assemble_coarser(hierarchy, plan)
  local state, changes = hierarchy.state, coefficients.on_host(hierarchy.state)
  local applies = plan.layout.dofs > least_worth_saving
  for _, term in ipairs(plan.terms) do
    applies = applies and not term.block and term.coefficient.constant ~= nil and not term.faces
  end
  if not applies then
    return nil, 0
  end
  local level, cells <close> = core.multigrid_unrefine_space(plan.layout.numbering, changes.device)
  if not level then
    return nil, 0
  end
  changes.terms = plan.terms
  local on_host = Operator._derive(state, changes):_state()
  local kernel <close> = terms.new_kernel(on_host, nil, cells) --[[@as any]]
  return core.multigrid_assemble(kernel, hierarchy.scale, coefficients.has(state, "mu"), level)
end

---@param hierarchy gpuport._Hierarchy
---@param fine any The assembled form of the last level.
---@param uses_history boolean
---@return any coarse
---@return integer unknowns
---@return string kind
local function coarsen(hierarchy, fine, uses_history)
  if uses_history then
    local coarse, unknowns = core.multigrid_unrefine(fine)
    if coarse then
      return coarse, unknowns, "refinement"
    end
  end
  local above = hierarchy.levels[#hierarchy.levels]
  local is_lower = #hierarchy.levels > 1 or hierarchy.state.is_coarse_level
  if hierarchy.is_advected then
    above.corrections = corrections_with_advection
  elseif is_lower and above.is_order_1 then
    above.corrections = corrections_from_aggregates
  elseif is_lower then
    above:set_degree(hierarchy.degrees.above_aggregates)
  end
  local coarse, unknowns = core.multigrid_aggregate(fine, above.largest)
  return coarse, unknowns, "aggregation"
end

---@param hierarchy gpuport._Hierarchy
---@param plan gpuport._LevelPlan Of order 1.
return function(hierarchy, plan)
  advection.stabilise(plan)
  local least, largest = coefficients.range(hierarchy.state, coefficients.stiffness)
  local restraints = hierarchy.state.restraints
  local uses_history = largest <= history_contrast * least
    and not (hierarchy.thinness or restraints or plan.layout.is_immersed)
  local matrices = MatrixLevels.new(hierarchy.state.device, hierarchy.dtype, hierarchy.keep)
  local assembled, unknowns, kind
  local function advect(upwinds)
    if hierarchy.is_advected then
      local sum <close> = core.multigrid_add_advection(assembled, upwinds)
      local inverse <close> = matrices:inverse_diagonal(sum)
      local level = hierarchy.levels[#hierarchy.levels]
      local symmetric = level.operator --[[@as gpuport.Sparse]]
      symmetric:free()
      level:advect(matrices:upload(sum, "matrix"), upwinds and inverse or nil)
    end
  end
  local function append()
    if unknowns > 0 then
      local level = matrices:smoothed(assembled, hierarchy.degrees.lower)
      hierarchy:append(level, (matrices:transfer(assembled)), { kind = kind, unknowns = unknowns })
      advect(true)
    end
  end
  if uses_history then
    assembled, unknowns = assemble_coarser(hierarchy, plan)
    kind = assembled and "refinement"
  end
  if not assembled then
    assembled, unknowns = assemble(hierarchy, plan)
  end
  if restraints then
    local unrestrained <close> = assembled
    assembled, unknowns = restraints:assembled(plan.layout, unrestrained)
  end
  if plan.layout.is_tensor and not (terms.have_forms(plan.terms) or plan.layout.is_immersed) then
    hierarchy:add_matrix_free(plan)
  else -- Simplices outnumber their nodes, and a form has its points, so a matrix is faster.
    local operator = matrices:upload(assembled, "matrix")
    hierarchy:add_smoothed(plan, operator, matrices:inverse_diagonal(assembled))
    advect(false)
  end
  hierarchy.levels[#hierarchy.levels].is_order_1 = true
  if kind then
    append()
  end
  while unknowns > MatrixLevels.direct_limit do
    local fine <close> = assembled
    assembled, unknowns, kind = coarsen(hierarchy, fine, uses_history)
    append()
  end
  if unknowns > 0 then
    local sum <close> = hierarchy.is_advected
        and core.multigrid_add_advection(assembled, kind ~= nil)
      or nil
    local level, transfer = matrices:direct(sum or assembled)
    hierarchy:append(level, transfer, { kind = "direct", unknowns = unknowns })
  end
  assembled:free()
end
