-- Gradients and stresses of distributed fields, projected onto the nodes.

local Layout = require "gpuport.fem.layout"
local LocalOperator = require "gpuport.fem.operator"
local LocalSpace = require "gpuport.fem.space"
local Nodes = require "gpuport.mpi.fem.nodes"
local class = require "gpuport.mpi.array.class"
local core = require "gpuport.core"
local forms = require "gpuport.fem.forms"
local gp = require "gpuport"
local recovery = require "gpuport.fem.recovery"

---@class gpuport.DistributedOperator
local Operator = require "gpuport.mpi.fem.operator"

---@class gpuport.DistributedSpace
local Space = require "gpuport.mpi.fem.space"

---This rank's part of the L2 projections of values at the Gauss points, as columns.
---@param nodes gpuport._Nodes
---@param device gpuport.Device
---@param columns gpuport.Array|gpuport.Array[]
---@return gpuport.Array
local function project(nodes, device, columns)
  local scalar = nodes.layout.components == 1 and nodes
    or Nodes.adopt(nodes.part, Layout.new(nodes.part.mesh, nodes.layout.order, 1, {}))
  local layout = scalar.layout
  local mass <close> =
    Operator._wrap(scalar, forms.mass(LocalSpace._wrap(layout, device, layout.mesh)))
  local unconstrained, options = mass:unconstrained(), { preconditioner = "jacobi" }
  local projections = gp.empty({ layout.nodes, #columns }, { device = device })
  for column = 1, #columns do
    local moments <close> = class.wrap(scalar, layout:zeros(device))
    core.fem_add_integrals(layout:cells(device), moments.part, "gauss", columns[column], false)
    scalar:add_up(moments.part)
    local solution <close> = gp.cg(unconstrained, moments, options) --[[@as any]]
    projections:slice({}, column):assign(solution.part)
  end
  return projections
end

function Space:gradient(u)
  local nodes = self:_state().nodes
  local layout = nodes.layout
  local gradients <close> = recovery.gradients_at_points(layout, nodes:check_field(u, "the field"))
  local projected = project(nodes, gradients.device, gradients)
  local shape = { layout.nodes, layout.components, layout.dim }
  return class.wrap(nodes, layout.components == 1 and projected or projected:reshape(shape))
end

function Operator:stress(u)
  local nodes, operator = self:_state().nodes, self:_state().operator
  local columns = recovery.stresses_at_points(operator, nodes:check_field(u, "the field"))
  return class.wrap(nodes, project(nodes, operator.device, columns))
end

Operator.von_mises = LocalOperator.von_mises
