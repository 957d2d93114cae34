-- Values of distributed fields at points. The lowest rank that has a point gives its value to all.

local check = require "gpuport.check"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"
local native = require "gpuport.mpi.load"
local object = require "gpuport.fem.object"

---@class gpuport.DistributedSpace
local Space = require "gpuport.mpi.fem.space"

local Probe = {}
local held = object.class(Probe, "DistributedProbe", "a probe")

function Space:probe(points, options)
  local outside = check.options(options, { "outside" }).outside or "error"
  check.choice(outside, "value of outside", { "error", "nan" })
  local nodes, space = self:_state().nodes, self:_state().space
  local probe = space:probe(points, { outside = "nan" })
  local zeros = probe(space:zeros()):reshape({ probe.size, space.components }):slice({}, 1)
  local finders = gp.where(gp.isnan(zeros), native.size, native.rank):astype "i32"
  collectives.allreduce(finders, "min")
  if outside == "error" and probe.size > 0 and finders:max() == native.size then
    check.fail("point %d is outside the mesh", finders:argmax())
  end
  local gives = gp.eq(finders, native.rank) | gp.eq(finders, native.size)
  local state = { nodes = nodes, probe = probe, gives = gives }
  return setmetatable({ _held = state, size = probe.size }, Probe)
end

local function share(state, values)
  local gives = state.gives:reshape { #values, table.unpack({ 1, 1 }, 1, #values.shape - 1) }
  return collectives.allreduce(gp.where(gives, values, 0))
end

function Probe:__call(u)
  local state = held(self)
  return share(state, state.probe(state.nodes:check_nodal(u, "the field")))
end

function Probe:into(out, u)
  return out:assign(self(u))
end

function Probe:gradient(u)
  local state = held(self)
  return share(state, state.probe:gradient(state.nodes:check_field(u, "the field")))
end

function Probe:free()
  if self._held then
    self._held.probe:free()
    self._held = nil
  end
end

function Probe:__tostring()
  return ("Probe of %d points"):format(self.size)
end
