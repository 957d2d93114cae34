-- Lets gp.fem take distributed meshes and spaces.

local LocalOperator = require "gpuport.fem.operator"
local LocalSpace = require "gpuport.fem.space"
local Operator = require "gpuport.mpi.fem.operator"
local Space = require "gpuport.mpi.fem.space"
local check = require "gpuport.check"
local core = require "gpuport.core"
local extend = require "gpuport.mpi.extend"
local fem = require "gpuport.fem"
local forms = require "gpuport.fem.forms"
local meshes = require "gpuport.mpi.fem.mesh"
local unsupported = require "gpuport.mpi.unsupported"

-- These add methods to spaces and operators.
require "gpuport.mpi.fem.multigrid"
require "gpuport.mpi.fem.output"
require "gpuport.mpi.fem.probe"
require "gpuport.mpi.fem.recovery"

local in_one_process = "it needs an ordinary mesh"
unsupported(Space, LocalSpace, "a distributed space", in_one_process)
unsupported(Operator, LocalOperator, "a distributed space's operator", in_one_process)
unsupported(
  meshes.methods,
  core.classes.Mesh.methods,
  "a distributed mesh",
  "call it on an ordinary one, before mpi.distribute"
)

extend(LocalSpace, "_new", function(mesh)
  return check.is_distributed(mesh, "Mesh")
end, Space._new)

local function is_space(space)
  return check.is_distributed(space, "Space")
end

for name in pairs(forms) do
  extend(forms, name, is_space, function(space, options)
    local state = Space._state(space)
    local operator = forms[name](state.space, Space._localize(state.nodes, options, false, 1))
    return Operator._wrap(state.nodes, operator)
  end)
  fem[name] = forms[name]
end
