-- The multigrid preconditioner of finite element operators.

local Hierarchy = require "gpuport.fem.multigrid.hierarchy"
local Layout = require "gpuport.fem.layout"
local Patches = require "gpuport.fem.multigrid.patches"
local check = require "gpuport.check"
local check_solvable = require "gpuport.fem.multigrid.solvable"
local core = require "gpuport.core"
local gp = require "gpuport"
local object = require "gpuport.fem.object"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---@class (private) gpuport._OperatorState
---@field is_solvable? boolean

---@class gpuport.MultigridLevel
---@field kind string "order 4" and so on, "refinement", "aggregation" or "direct".
---@field unknowns integer Without Dirichlet ones.

---A multigrid V-cycle: a symmetric positive definite approximation of an operator's inverse.
---`M(r)` is a new array.
---@class gpuport.Multigrid
---@field levels gpuport.MultigridLevel[] From the finest down.
---@field dtype "f32"|"f64" What it computes in. Its fields have the operator's dtype.
---@field rough_cells integer How many cells with a jump of the coefficient are solved exactly.
---@field _held table?
---@overload fun(r: gpuport.Array): gpuport.Array
local Multigrid = { _is_replayable = true }

---@type fun(value: any): table
Multigrid._state =
  object.class(Multigrid --[[@as table]], "Multigrid", "a multigrid preconditioner")

---An operator that ignores its Dirichlet conditions is the same as one on a space without any.
---@param state gpuport._OperatorState
---@return gpuport._OperatorState
local function as_constrained(state)
  if state.constrained then
    return state
  end
  local layout = Layout.new(state.layout.mesh, state.layout.order, state.layout.components, {})
  return Operator._derive(state, { layout = layout, constrained = true }):_state()
end

---@param state gpuport._OperatorState
---@return gpuport.Multigrid
local function new_multigrid(state)
  local held = { layout = state.layout, device = state.device, dtype = state.dtype, owned = {} }
  local function keep(owned)
    table.insert(held.owned, owned)
    return owned
  end
  local constrained = as_constrained(state)
  local hierarchy = Hierarchy.new(constrained, keep)
  held.patches = Patches.new(constrained, keep)
  held.top, held.scale = hierarchy.levels[1], hierarchy.scale
  held.fixed = keep(constrained.layout:fixed(state.device):slice()) -- It outlives the space.
  local public = { levels = hierarchy.summary, dtype = hierarchy.dtype, _held = held }
  public.rough_cells = held.patches and held.patches.cells or 0
  public._is_uneven = hierarchy.is_uneven
  return setmetatable(public, Multigrid --[[@as table]])
end

---@param held table
---@param field any
---@param what string
local function check_field(held, field, what)
  if
    not (held.layout:is_field(field) and field.dtype == held.dtype and field.device == held.device)
  then
    local format = "a field of the operator: %d numbers of %s on %s"
    check.expected(field, what, format:format(held.layout.dofs, held.dtype, held.device.label))
  end
end

---@param held table
---@param z gpuport.Array
---@param r gpuport.Array
---@return gpuport.Array z
local function cycle(held, z, r)
  local maxima <close> = core.cycle_maxima(r, held.fixed)
  local largest <close> = maxima:max { axis = 1, keepdims = true }
  core.cycle_scale(r, held.fixed, largest, held.top.b)
  core.cycle_scale(r, held.fixed, largest, held.top:solve(), z, held.scale)
  return z
end

---Writes one cycle's approximation of the solution of A z = r to z, and returns it.
---@param z gpuport.Array
---@param r gpuport.Array
---@return gpuport.Array z
function Multigrid:into(z, r)
  local held = self:_state()
  check_field(held, r, "the input")
  check_field(held, z, "the output")
  if #z.shape ~= #r.shape then
    return z:assign(self(r):reshape(z.shape))
  end
  if not held.patches then
    return cycle(held, z, r)
  end
  return held.patches:around(z, r, function(field)
    cycle(held, field, field)
  end)
end

---@param r gpuport.Array
---@return gpuport.Array
function Multigrid:__call(r)
  check_field(self:_state(), r, "the input")
  return self:into(gp.empty_like(r), r)
end

---Releases the levels' memory now. The operator builds them again if it needs them.
function Multigrid:free()
  local held = self._held
  self._held = nil
  for _, owned in ipairs(held and held.owned or {}) do
    owned:free()
  end
end

function Multigrid:__tostring()
  if not self._held then
    return "Multigrid (freed)"
  end
  local levels = {}
  for i, level in ipairs(self.levels) do
    levels[i] = ("%s (%d)"):format(level.kind, level.unknowns)
  end
  return ("Multigrid in %s: %s"):format(self.dtype, table.concat(levels, ", "))
end

---The operator's multigrid preconditioner, which `gp.cg` uses by default. It is built at the first
---call and kept with the operator. Raises if that shows the operator to be singular or indefinite.
---@return gpuport.Multigrid
function Operator:multigrid()
  local state = self:_state()
  if state.device.backend == "lua" then
    check.fail "this needs the native core: the lua device has no multigrid"
  elseif not (state.multigrid and state.multigrid._held) then
    self:_check_solvable()
    state.multigrid = new_multigrid(state)
  end
  return state.multigrid
end

---@return boolean? was_checked
function Operator:_check_solvable()
  local state = self:_state()
  if not state.is_solvable and state.device.backend ~= "lua" then
    check_solvable(as_constrained(state))
    state.is_solvable = true
  end
  return state.is_solvable
end

-- For gpuport.mpi.
return { Multigrid = Multigrid }
