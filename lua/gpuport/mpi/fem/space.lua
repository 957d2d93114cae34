-- Finite element spaces on distributed meshes.

local LocalSpace = require "gpuport.fem.space"
local Nodes = require "gpuport.mpi.fem.nodes"
local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"
local meshes = require "gpuport.mpi.fem.mesh"
local native = require "gpuport.mpi.load"
local object = require "gpuport.fem.object"

---A space on a distributed mesh. It has the fields and most of the methods of `gpuport.Space`, with
---distributed arrays as its fields, and its counts are those of all the ranks.
---@class gpuport.DistributedSpace
---@field mesh gpuport.DistributedMesh The mesh that it was made on.
---@field order integer The polynomials' order along each axis.
---@field dofs integer Nodes times components.
---@field dirichlet_dofs integer How many of those have a Dirichlet condition.
---@field _held? {nodes: gpuport._Nodes, space: gpuport.Space}
local Space = { _distributes = "Space" }

---@type fun(value: any, what?: string): {nodes: gpuport._Nodes, space: gpuport.Space}
Space._state = object.class(Space, "DistributedSpace", "a distributed space")

---@param mesh gpuport.DistributedMesh
---@param options? gpuport.SpaceOptions
---@return gpuport.DistributedSpace
function Space._new(mesh, options)
  local with_ghosts = LocalSpace._new(mesh:_part().mesh, options)
  local nodes = Nodes.adopt(mesh:_part(), with_ghosts:_layout())
  local space = LocalSpace._wrap(nodes.layout, with_ghosts.device, with_ghosts.mesh)
  return setmetatable({
    _held = { nodes = nodes, space = space },
    mesh = mesh,
    order = space.order,
    components = space.components,
    nodes = nodes.nodes,
    dofs = nodes.dofs,
    dirichlet_dofs = nodes.fixed_count,
    shape = { nodes.nodes, space.shape[2] },
    device = space.device,
  }, Space)
end

-- As a quantity, since a plain array could have the size of a field here by chance.
local function share_of_cells(part, array)
  if #array.shape ~= 1 or array.size ~= part.total then
    local format =
      "as an array, a quantity needs a value for each of the %d cells, got the shape %s"
    check.fail(format, part.total, array.shape)
  end
  local numbers <close> = meshes.cell_numbers(part) + 1
  local share <close> = array:gather(numbers:to(array.device))
  return setmetatable({ by_cell = share:astype("f64"):clone() }, Quantity)
end

---What a rank's own space takes in place of a quantity, or of a table that holds some.
---@param nodes gpuport._Nodes
---@param value any
---@param takes_fields? boolean
---@param width? integer Of a constant, which may be an array too. By default the components.
---@return any
function Space._localize(nodes, value, takes_fields, width)
  if class.is(value) and takes_fields then
    return nodes:check_field(value, "a distributed array that is given as a quantity")
  elseif class.is(value) then
    check.fail "a distributed array can't be this quantity; an ordinary one can go by cell"
  elseif check.is(value, "Array") and value.size > (width or nodes.layout.components) then
    return share_of_cells(nodes.part, value)
  elseif type(value) ~= "table" or getmetatable(value) then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = Space._localize(nodes, item, takes_fields, width)
  end
  return copy
end

for _, name in ipairs { "zeros", "points", "dirichlet_mask" } do
  rawset(Space, name, function(self)
    local state = Space._state(self)
    return class.wrap(state.nodes, state.space[name](state.space))
  end)
end

---@return gpuport._Layout layout Of this rank's own space.
function Space:_layout()
  return self:_state().space:_layout()
end

function Space:interpolate(f)
  local state = self:_state()
  return class.wrap(state.nodes, state.nodes:agree(state.space:interpolate(f)))
end

function Space:source(f, options)
  local nodes, space = self:_state().nodes, self:_state().space
  return class.wrap(nodes, nodes:add_up(space:source(Space._localize(nodes, f, true), options)))
end

-- Calls a method of the rank's own space. A NaN at a node of a ghost would spoil a dot product.
local function locally(self, name, u, ...)
  local nodes, space = self:_state().nodes, self:_state().space
  local field <close> = nodes:agree(nodes:check_nodal(u, "the field"):clone())
  return {
    space[name](space, field, table.unpack(Space._localize(nodes, { ... }), 1, select("#", ...))),
  }
end

for _, name in ipairs { "integrate", "flux" } do
  rawset(Space, name, function(self, ...)
    local sums = gp.array(locally(self, name, ...), { device = "cpu" })
    return table.unpack(collectives.allreduce(sums):totable())
  end)
end

for _, name in ipairs { "norm", "error" } do
  rawset(Space, name, function(self, ...)
    local squares = gp.array(locally(self, name, ...), { device = "cpu" }) ^ 2
    return table.unpack(gp.sqrt(collectives.allreduce(squares)):totable())
  end)
end

function Space:free()
  if self._held then
    self._held.space:free()
    self._held = nil
  end
end

function Space:__tostring()
  local format = "Space of order %d on %d cells and %d ranks: %d DoFs, %d of them Dirichlet"
  return not self._held and "Space (freed)"
    or format:format(self.order, self.mesh.cells, native.size, self.dofs, self.dirichlet_dofs)
end

return Space
