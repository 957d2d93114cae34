-- An operator's cells as plain arrays, for kernels of the user's own.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local tags = require "gpuport.mesh.tags"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---The cells go colour by colour, and those of a colour share no DoF. Nodes and points are in
---lexicographic order, x fastest. Indices count from 1. Bits 0 to 2 of a mask are the cell's place
---in its parent, 3 to 5 its hanging faces and 6 to 8 its hanging edges, where it has the parent's
---DoFs.
---@class gpuport.OperatorData
---@field n_cells integer The number of cells.
---@field padding_length integer The length of a row of `local_to_global`.
---@field row_start integer[] The first row of each colour.
---@field use_coloring boolean False if the operator scatters with atomics.
---@field cells gpuport.Array Each row's cell in the mesh.
---@field local_to_global gpuport.Array Cells x DoFs, component by component.
---@field constraint_mask gpuport.Array For each cell; 0 if nothing hangs.
---@field q_points gpuport.Array Cells x points x dim: the coordinates.
---@field JxW gpuport.Array Cells x points: the Jacobian's determinant times the weight.
---@field inv_jacobian gpuport.Array Cells x points x dim x dim: the unit cell's axes by x, y and z.

---Makes the cells' geometry and indices on the operator's device. The kernels don't keep them.
---On a distributed mesh they are this rank's cells, and index the `part` of a field.
---@return gpuport.OperatorData
function Operator:data()
  local state = self:_state()
  local dim = state.layout.dim
  if state.layout.is_immersed then
    check.fail "an immersed mesh has terms between its cells, which these arrays would lack"
  end
  local whole = tags.wholes[state.layout.mesh] -- Ranks with just one of its kinds raise too.
  local kinds = whole and core.mesh_kind_counts(whole) or {}
  if #kinds > 1 then
    local format = "this needs a mesh with one kind of cell, not %s and %s"
    check.fail(format, kinds[1].plural, kinds[2].plural)
  end
  local cells = state.layout:cells(state.device)
  local quadrature = state.terms[1].quadrature
  local order, starts = core.fem_colours(cells)
  local rows = order + 1

  local function by_cell(task)
    local at_points <close> = core.fem_evaluate(cells, quadrature, task)
    local fields, batches, points, lanes = table.unpack(at_points.shape)
    local by_position <close> = at_points:transpose({ 2, 4, 3, 1 }):clone()
    return by_position:reshape({ batches * lanes, points, fields }):gather(rows):astype(state.dtype)
  end
  local function labels(kind)
    local list = core.fem_labels(cells, kind)
    return list:reshape({ list.size }):gather(rows)
  end

  local weights = by_cell "weights"
  local count, points = table.unpack(weights.shape)
  local local_to_global = core.fem_cell_dofs(cells):gather(rows)
  return {
    n_cells = count,
    padding_length = local_to_global.shape[2],
    row_start = (starts + 1):totable(),
    use_coloring = not state.is_atomic,
    cells = labels "cell",
    local_to_global = local_to_global,
    constraint_mask = gp.astype(labels "mask", "i32"),
    q_points = by_cell "coordinates",
    JxW = weights:reshape { count, points },
    inv_jacobian = by_cell("inverse_jacobians"):reshape { count, points, dim, dim },
  }
end
