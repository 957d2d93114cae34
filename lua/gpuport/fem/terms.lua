-- The terms of an operator, and the kernels that are built from them.

local core = require "gpuport.core"

local terms = {}

---@class (private) gpuport._Term
---@field kind "mass"|"laplace"|"lambda"|"mu"|"form"|"wind"|"ghost" A wind is multigrid's. A
---ghost is a mass of which only the ghost penalty counts.
---@field axis? integer A wind's.
---@field block? gpuport._JacobianBlock A form's. Its coefficient only tells its size.
---@field like? string The kind that a form's term is most like.
---@field given? gpuport._Inputs Where that is linearised.
---@field quadrature "gauss"|"lobatto"
---@field faces? gpuport._Faces
---@field coefficient gpuport._Quantity
---@field factor number
---@field is_slight? boolean Whether it alone holds a free body, and would be lost in f32.
---@field values table<userdata, number|gpuport.Array> The coefficient on sets of cells; weak.

---@param term table With a kind and a coefficient. It becomes the term.
---@return gpuport._Term
function terms.new(term)
  term.quadrature, term.factor = term.quadrature or "gauss", term.factor or 1
  term.values = setmetatable({}, { __mode = "k" })
  return term
end

---An entry of a built-in stiffness's flux for a unit coefficient, or nil if it is zero.
---@param kind string "laplace", "lambda" or "mu".
---@param slope fun(component: integer, axis: integer): any An array or an expression.
---@param dim integer
---@param component integer
---@param axis integer
---@return any
function terms.flux(kind, slope, dim, component, axis)
  if kind ~= "lambda" then
    return kind == "mu" and slope(component, axis) + slope(axis, component)
      or slope(component, axis)
  end
  local divergence
  for k = 1, component == axis and dim or 0 do
    divergence = divergence and divergence + slope(k, k) or slope(k, k)
  end
  return divergence
end

---A text that equal faces share.
---@param faces? gpuport._Faces
---@return string
function terms.faces_key(faces)
  if type(faces) == "table" then
    return "faces " .. table.concat(faces, " ")
  end
  return faces and "boundary" or "cells"
end

---@param term gpuport._Term
---@param cells userdata
---@return number|gpuport.Array
function terms.values(term, cells)
  term.values[cells] = term.values[cells] or term.coefficient:on(cells, term.quadrature)[1]
  return term.values[cells]
end

---@param term gpuport._Term
---@param changes table Which becomes the new term.
---@return gpuport._Term
function terms.changed(term, changes)
  for name, value in pairs(term) do
    changes[name] = changes[name] or value
  end
  return changes
end

---@param list gpuport._Term[]
---@param factor number
---@return gpuport._Term[]
function terms.scaled(list, factor)
  local scaled = {}
  for i, term in ipairs(list) do
    scaled[i] = terms.changed(term, { factor = factor * term.factor })
  end
  return scaled
end

---Whether none of the terms has a derivative.
---@param list gpuport._Term[]
---@return boolean
function terms.are_masses(list)
  for _, term in ipairs(list) do
    local block = term.block
    local has_values_only = block and block.test_terms == "value" and block.trial_terms == "value"
    if not (has_values_only or term.kind == "mass" or term.kind == "ghost") then
      return false
    end
  end
  return true
end

---@class (private) gpuport._Group
---@field faces? gpuport._Faces
---@field quadrature string
---@field terms gpuport._Term[]
---@field form? gpuport._Term Its one term, if that is a form's.
---@field is_partial? any Whether it leaves out some cells.

---Groups the terms that one kernel can apply. The first group is over the cells, since it is the
---one that reaches every DoF.
---@param list gpuport._Term[]
---@param is_coupling? any Whether the operator is between two fields, and has no identity rows.
---@return gpuport._Group[]
function terms.groups(list, is_coupling)
  local groups, by_key = {}, {}
  for _, term in ipairs(list) do
    local key = term.block and term or term.quadrature .. terms.faces_key(term.faces)
    local is_applied = term.kind ~= "wind" and term.kind ~= "ghost"
    if not by_key[key] and is_applied then
      local is_partial = term.faces or term.block and term.block.integral.cell_tags
      by_key[key] = { faces = term.faces, quadrature = term.quadrature, terms = {} }
      by_key[key].form, by_key[key].is_partial = term.block and term, is_partial
      table.insert(groups, is_partial and #groups + 1 or 1, by_key[key])
    end
    if is_applied then
      table.insert(by_key[key].terms, term)
    end
  end
  if not is_coupling and (#groups == 0 or groups[1].is_partial) then
    table.insert(groups, 1, { quadrature = "lobatto", terms = {} })
  end
  return groups
end

---The arguments that describe a group's form to the core.
---@param group table
---@param cells userdata
---@return string quadrature
---@return number|gpuport.Array mass This and the rest are the sums of each kind of term.
---@return number|gpuport.Array laplace
---@return number|gpuport.Array lambda
---@return number|gpuport.Array mu
function terms.form(group, cells)
  local sums = { mass = 0, laplace = 0, lambda = 0, mu = 0 }
  for _, term in ipairs(group.terms) do
    local values = terms.values(term, cells)
    values = term.factor == 1 and values or term.factor * values
    sums[term.kind] = sums[term.kind] == 0 and values or sums[term.kind] + values
  end
  return group.quadrature, sums.mass, sums.laplace, sums.lambda, sums.mu
end

---The cells or faces of a group.
---@param state gpuport._OperatorState
---@param group table
---@param role? "inner"|"interface"
---@param only_hanging? boolean
---@return userdata
local function cells_of(state, group, role, only_hanging)
  local layout, device = state.layout, state.device
  if group.form then
    return group.form.block.integral:cells(layout, device, role, only_hanging)
  end
  return only_hanging and core.fem_cells(layout.numbering, device, group.faces, true)
    or layout:cells(device, group.faces, role)
end

local function add_group(kernel, state, dtype, group, cells)
  local term = group.form
  if term then
    local source = state.source and state.source:same_cells(cells) or cells
    term.block:add_to(kernel, dtype, cells, source, term.given, term.factor)
  else
    core.fem_add_integral(kernel, cells, terms.form(group, cells))
  end
end

---The terms that kernels apply, and on an immersed mesh the weights of the ghost penalty.
---@param state gpuport._OperatorState
---@return gpuport._Term[]
---@return gpuport.Array?
local function completed(state)
  if not state.layout.is_immersed then
    return state.terms
  end
  local immersed = require "gpuport.fem.cut.operators"
  return immersed.with_supports(state),
    not state.source and immersed.ghost_weights(state.terms, state.layout, state.device) or nil
end

---On a subdomain, the interface's kernel also does all the faces, and the inner one adds to it.
---A kernel from another field adds too.
---@param state gpuport._OperatorState
---@param role? "inner"|"interface"
---@param some_cells? userdata In place of all the cells. Such a kernel is only for assembling.
---@return userdata
function terms.new_kernel(state, role, some_cells)
  local kernel = core.fem_operator(state.dtype, state.is_atomic, role == "inner", state.source)
  local list, ghost_weights = completed(state)
  for _, group in ipairs(terms.groups(list, state.source)) do
    if not (group.faces and role == "inner") then
      local cells = not group.is_partial and some_cells
        or cells_of(state, group, not group.faces and role or nil)
      add_group(kernel, state, state.dtype, group, cells)
    end
  end
  if ghost_weights and role ~= "inner" then
    core.fem_add_ghost_penalty(kernel, ghost_weights)
  end
  return kernel
end

---Adds this process's part of an operator's diagonal to a field.
---@param state gpuport._OperatorState
---@param diagonal gpuport.Array
function terms.add_diagonal(state, diagonal)
  local list, ghost_weights = completed(state)
  if ghost_weights then
    local penalty <close> = core.fem_ghost_penalty(state.layout.numbering, ghost_weights)
    local rows = diagonal:reshape { state.layout.nodes, -1 }
    rows:assign(rows + penalty:diagonal():reshape { -1, 1 })
  end
  for _, group in ipairs(terms.groups(list, true)) do
    local cells, term = cells_of(state, group), group.form
    if term then
      term.block:add_diagonal(diagonal, cells, term.given, term.factor)
    else
      core.fem_add_diagonal(cells, diagonal, terms.form(group, cells))
    end
    local hanging = state.layout.has_hanging_nodes and cells_of(state, group, nil, true)
    if hanging then
      local kernel <close> = core.fem_operator "f64" --[[@as any]]
      add_group(kernel, state, "f64", group, hanging)
      diagonal:axpy(1, core.fem_diagonal_by_columns(kernel):reshape(diagonal.shape))
    end
  end
end

---@param state gpuport._OperatorState
function terms.free_kernels(state)
  for role, kernel in pairs(state.kernels) do
    state.kernels[role] = nil
    kernel:free()
  end
end

---The terms that multigrid can take in place of some that aren't symmetric.
---@param list gpuport._Term[]
---@return gpuport._Term[]
function terms.principal_parts(list)
  local operator_terms, parts = require "gpuport.fem.form.operator_terms", {}
  for _, term in ipairs(list) do
    local own = terms.are_symmetric { term } and { term }
      or operator_terms.of(term.block:principal_part(), term.given, term.factor)
    table.move(own, 1, #own, #parts + 1, parts)
  end
  return parts
end

---Built-in terms that come close to a list's, for meshes on which a form's inputs have no values.
---@param list gpuport._Term[]
---@return gpuport._Term[]
function terms.isotropic_parts(list)
  local parts = {}
  for _, term in ipairs(list) do
    local own = term.block and require("gpuport.fem.form.operator_terms").isotropic(term)
      or { term }
    table.move(own, 1, #own, #parts + 1, parts)
  end
  return parts
end

---@param list gpuport._Term[]
---@return boolean
function terms.have_forms(list)
  for _, term in ipairs(list) do
    if term.block then
      return true
    end
  end
  return false
end

---@param list gpuport._Term[]
---@return boolean
function terms.barely_hold(list)
  for _, term in ipairs(list) do
    if term.is_slight then
      return true
    end
  end
  return false
end

---@param list gpuport._Term[]
---@return boolean
function terms.are_symmetric(list)
  for _, term in ipairs(list) do
    if term.block and not term.block:is_symmetric() then
      return false
    end
  end
  return true
end

---The operator's own kernel, which is built at the first use.
---@param state gpuport._OperatorState
---@param role? "inner"|"interface"
---@return userdata
function terms.kernel(state, role)
  local kernels, key = state.kernels, role or "all"
  key = state.layout.is_immersed and not state.constrained and "free " .. key or key
  kernels[key] = kernels[key] or terms.new_kernel(state, role)
  return kernels[key]
end

return terms
