-- The multigrid preconditioner of distributed operators, and the rest that gp.cg asks of them.

local Hierarchy = require "gpuport.mpi.fem.hierarchy"
local LocalOperator = require "gpuport.fem.operator"
local coarse_terms = require "gpuport.mpi.fem.coarse_terms"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local object = require "gpuport.fem.object"
local preference = require "gpuport.fem.multigrid.preference"
local shared = require "gpuport.fem.multigrid"

---@class gpuport.DistributedOperator
local Operator = require "gpuport.mpi.fem.operator"

local Multigrid = { free = shared.Multigrid.free, __tostring = shared.Multigrid.__tostring }
Multigrid._state = object.class(Multigrid, "DistributedMultigrid", "a multigrid preconditioner")

function Multigrid:into(z, r)
  local held = self:_state()
  local nodes, top, fixed = held.nodes, held.top, held.fixed
  local input, output = nodes:check_field(r, "the input"), nodes:check_field(z, "the output")
  local maxima <close> = core.cycle_maxima(input, held.uncounted)
  local largest <close> = collectives.allreduce(maxima:max { axis = 1, keepdims = true }, "max")
  core.cycle_scale(input, fixed, largest, top.b.part)
  core.cycle_scale(input, fixed, largest, top:solve().part, output, held.scale)
  nodes:agree(output) -- Ranks interpolate to a shared node from different cells, and round apart.
  return z
end

function Multigrid:__call(r)
  self:_state().nodes:check_field(r, "the input")
  return self:into(gp.empty_like(r), r)
end

---The operator's multigrid preconditioner, which is built at the first call.
---@return table
function Operator:multigrid()
  local state = self:_state()
  if not (state.multigrid and state.multigrid._held) then
    self:_check_solvable()
    local held = { nodes = state.nodes, owned = {} }
    local hierarchy = Hierarchy.new(state, function(owned)
      table.insert(held.owned, owned)
      return owned
    end)
    held.top, held.scale = hierarchy.levels[1], hierarchy.scale
    held.fixed = hierarchy.state.layout:fixed(self.device).part:slice() -- It outlives the space.
    held.uncounted = held.fixed | ~state.nodes:owned(held.fixed)
    local public = { levels = hierarchy.summary, dtype = hierarchy.dtype, _held = held }
    public._is_uneven = hierarchy.is_uneven
    state.multigrid = setmetatable(public, Multigrid)
  end
  return state.multigrid
end

-- What holds the fine mesh in place holds the coarse one, where every rank finds the same answer.
function Operator:_check_solvable()
  local state = self:_state()
  if not state.is_solvable then
    local list = coarse_terms.of(state.own)
    local whole <close> = coarse_terms.whole_operator(state.own, list, state.nodes.part, "f64")
    whole:_check_solvable()
    state.is_solvable = true
  end
  return true
end

function Operator:_best_preconditioner()
  local state = self:_state()
  local function with_terms(list)
    return Operator._wrap(state.nodes, LocalOperator._derive(state.own, { terms = list }))
  end
  return preference.choose(self, state.own.terms, with_terms)
end
