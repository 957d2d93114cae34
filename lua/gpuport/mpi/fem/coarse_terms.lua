-- An operator's terms on multigrid's lower levels. A coefficient becomes its mean on each cell.

local Layout = require "gpuport.fem.layout"
local LocalOperator = require "gpuport.fem.operator"
local Quantity = require "gpuport.fem.quantity"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"
local terms = require "gpuport.fem.multigrid.terms"

local coarse_terms = {}

---@param list gpuport._Term[]
---@param means_of fun(term: gpuport._Term): gpuport.Array Zero on ghosts.
---@return gpuport._Term[]
local function with_means(list, means_of)
  local changed = LocalOperator._scaled_terms(list, 1)
  for i, term in ipairs(changed) do
    term.quadrature, term.values = "gauss", setmetatable({}, { __mode = "k" })
    if not (term.faces or term.coefficient.constant) then
      local quantity = { what = term.coefficient.what, width = 1, by_cell = means_of(list[i]) }
      term.coefficient = setmetatable(quantity, Quantity)
    end
  end
  return changed
end

local function add_by_cell(term, cells, count)
  local means = term.coefficient.by_cell --[[@as gpuport.Array]]
  return gp.zeros({ count }, { device = means.device }):scatter(cells + 1, means, { add = true })
end

---For lower orders on the operator's own part.
---@param own gpuport._OperatorState
---@return gpuport._Term[]
function coarse_terms.of(own)
  return with_means(own.terms, function(term)
    return terms.by_cell(own, term)
  end)
end

---From those on a part, for the next coarser one.
---@param list gpuport._Term[]
---@param part gpuport._MeshPart
---@return gpuport._Term[]
function coarse_terms.coarser(list, part)
  local children = 1 << part.mesh.dim
  return with_means(list, function(term)
    return add_by_cell(term, part.origins // children, part.coarser.mesh.cells) / children
  end)
end

---The operator at order 1 on the whole coarse mesh, which every rank has.
---@param own gpuport._OperatorState
---@param list gpuport._Term[] On `part`.
---@param part any A gpuport._MeshPart.
---@param dtype string
---@return gpuport.Operator
function coarse_terms.whole_operator(own, list, part, dtype)
  while part.coarser do
    list, part = coarse_terms.coarser(list, part), part.coarser
  end
  list = with_means(list, function(term)
    return collectives.allreduce(add_by_cell(term, part.origins, part.whole.cells))
  end)
  local conditions = own.constrained and own.layout.conditions or {}
  local layout = Layout.new(part.whole, 1, own.layout.components, conditions)
  return LocalOperator._derive(
    own,
    { layout = layout, terms = list, dtype = dtype, constrained = true }
  )
end

return coarse_terms
