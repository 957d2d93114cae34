-- Gradients and stresses of distributed fields, projected onto the nodes.

local Layout = require "gpuport.fem.layout"
local LocalSpace = require "gpuport.fem.space"
local Nodes = require "gpuport.mpi.fem.nodes"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local forms = require "gpuport.fem.forms"
local gp = require "gpuport"
local materials = require "gpuport.fem.materials"
local recovery = require "gpuport.fem.recovery"

---@class gpuport.DistributedOperator
local Operator = require "gpuport.mpi.fem.operator"

---@class gpuport.DistributedSpace
local Space = require "gpuport.mpi.fem.space"

---This rank's part of the L2 projections of values at the Gauss points, as columns.
---@param nodes gpuport._Nodes
---@param device gpuport.Device
---@param columns gpuport.Array|gpuport.Array[]
---@param weights? gpuport._Quantity Of the cells.
---@return gpuport.Array projections
---@return gpuport.Array? diagonal With weights, of the mass operator.
local function project(nodes, device, columns, weights)
  local scalar = nodes.layout.components == 1 and nodes
    or Nodes.adopt(nodes.part, Layout.new(nodes.part.mesh, nodes.layout.order, 1, {}))
  local layout = scalar.layout
  local mass <close> = Operator._wrap(
    scalar,
    forms.mass(LocalSpace._wrap(layout, device, layout.mesh), { coefficient = weights })
  )
  local unconstrained, options = mass:unconstrained(), { preconditioner = "jacobi" }
  local projections = gp.empty({ layout.nodes, #columns }, { device = device })
  for column = 1, #columns do
    local moments <close> = class.wrap(scalar, layout:zeros(device))
    core.fem_add_integrals(layout:cells(device), moments.part, "gauss", columns[column], false)
    scalar:add_up(moments.part)
    local solution <close> = gp.cg(unconstrained, moments, options) --[[@as any]]
    projections:slice({}, column):assign(solution.part)
  end
  return projections, weights and unconstrained:diagonal().part
end

local function recover(nodes, device, quantities, columns, finish)
  return materials.recover(nodes.layout, device, quantities, columns, {
    project = function(...)
      return project(nodes, device, ...)
    end,
    least = function(value)
      return collectives.allreduce(value + 0.0, "min")
    end,
    finish = finish,
  })
end

function Space:gradient(u)
  local nodes = self:_state().nodes
  local layout = nodes.layout
  local gradients <close> = recovery.gradients_at_points(layout, nodes:check_field(u, "the field"))
  local projected = recover(nodes, gradients.device, layout.moduli or {}, gradients)
  local shape = { layout.nodes, layout.components, layout.dim }
  return class.wrap(nodes, layout.components == 1 and projected or projected:reshape(shape))
end

local function stress_of(state, u, finish)
  local nodes, operator = state.nodes, state.operator
  local columns = recovery.stresses_at_points(operator, nodes:check_field(u, "the field"))
  return recover(nodes, operator.device, recovery.moduli_of(state.own), columns, finish)
end

function Operator:stress(u)
  return class.wrap(self:_state().nodes, stress_of(self:_state(), u))
end

function Operator:von_mises(u)
  local state = self:_state()
  return class.wrap(state.nodes, stress_of(state, u, recovery.von_mises_of):reshape { -1 })
end
