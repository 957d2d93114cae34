-- An assembled matrix under restraints, P' A P. The rows of dependent DoFs are the identity's.

local blocks = require "gpuport.linalg.blocks"
local core = require "gpuport.core"
local gp = require "gpuport"

---The entries of P, sorted by row, and the dependent DoFs. Both are in one process's numbering.
---@param packing gpuport._Packing
---@return gpuport.Array[] entries
---@return gpuport.Array dependents
local function expansion_of(packing)
  local rows, cols, values, first = {}, {}, {}, 0
  local is_free = gp.ones(packing.dofs, { device = "cpu" })
  for _, name in ipairs(packing.names) do
    local layout, restraints = packing.spaces[name], packing.restraints[name]
    if restraints then
      local expansion = restraints:on(layout)
      local numbers = layout:serial_dofs():reshape { layout.nodes, layout.components }
      numbers = expansion.interface:rows_of(numbers):flatten() + first
      local transposed = expansion:entries "collect"
      table.insert(rows, numbers:gather(transposed.cols))
      table.insert(cols, numbers:gather(transposed.rows))
      table.insert(values, gp.array(transposed.values, { device = "cpu", dtype = "f64" }))
      is_free:scatter(numbers, 0)
    end
    first = first + layout.total.dofs
  end
  local others = is_free:nonzero()
  rows, cols = gp.concat { others, table.unpack(rows) }, gp.concat { others, table.unpack(cols) }
  values = gp.concat { gp.ones(#others, { device = "cpu" }), table.unpack(values) }
  local order = rows:argsort()
  return { rows:gather(order), cols:gather(order), values:gather(order) },
    is_free:fill(1):scatter(cols, 0):nonzero()
end

---Replaces each entry by one for each of the DoFs on which its `index` depends.
local function spread(expansion, index, other, values)
  local rows, cols, weights = table.unpack(expansion)
  local stops = rows:searchsorted(index + 1)
  local ends = (stops - rows:searchsorted(index)):cumsum()
  local places = gp.arange(1, ends[#ends], { dtype = "i64", device = "cpu" })
  local entries = ends:searchsorted(places)
  places = places + (stops - ends):gather(entries) - 1
  return cols:gather(places), other:gather(entries), values:gather(entries) * weights:gather(places)
end

---@param matrix gpuport.Sparse
---@param packing gpuport._Packing
---@return gpuport.Sparse
return function(matrix, packing)
  local expansion, dependents = expansion_of(packing)
  local rows, cols, values = blocks.entries(matrix)
  rows, cols, values = spread(expansion, rows:astype "i64", cols:astype "i64", values)
  cols, rows, values = spread(expansion, cols, rows, values)
  return core.sparse(
    matrix.device,
    matrix.dtype,
    matrix.shape,
    gp.concat { rows, dependents },
    gp.concat { cols, dependents },
    gp.concat { values, gp.ones(#dependents, { device = "cpu" }) }
  )
end
