-- The multigrid preconditioner of finite element operators.

local Hierarchy = require "gpuport.fem.multigrid.hierarchy"
local Patches = require "gpuport.fem.multigrid.patches"
local advection = require "gpuport.fem.multigrid.advection"
local check = require "gpuport.check"
local check_solvable = require "gpuport.fem.multigrid.solvable"
local core = require "gpuport.core"
local gp = require "gpuport"
local object = require "gpuport.object"
local terms = require "gpuport.fem.terms"

---@class gpuport.Operator
local Operator = require "gpuport.fem.operator"

---@class gpuport.MultigridLevel
---@field kind string "order 4" and so on, "refinement", "aggregation" or "direct".
---@field unknowns integer Without Dirichlet ones.

---A multigrid V-cycle: a symmetric positive definite approximation of an operator's inverse.
---`M(r)` is a new array.
---@class gpuport.Multigrid
---@field levels gpuport.MultigridLevel[] From the finest down.
---@field dtype "f32"|"f64" What it computes in. Its fields have the operator's dtype.
---@field rough_cells integer How many cells with a jump of the coefficient are solved exactly.
---@field has_even_rows boolean Whether the operator's rows are of much the same size.
---@field _held table?
---@overload fun(r: gpuport.Array): gpuport.Array
local Multigrid = {}

---@type fun(value: any): table
Multigrid._state =
  object.holder(Multigrid --[[@as table]], "Multigrid", "a multigrid preconditioner")

---@param state gpuport._OperatorState
---@return gpuport.Multigrid
local function new_multigrid(state)
  local held = { layout = state.layout, device = state.device, dtype = state.dtype, owned = {} }
  local function keep(owned)
    table.insert(held.owned, owned)
    return owned
  end
  local constrained = Operator._as_constrained(state)
  if not terms.are_symmetric(state.terms) then
    local list, winds = terms.principal_parts(state.terms), advection.winds(state)
    table.move(winds, 1, #winds, #list + 1, list)
    constrained = Operator._derive(constrained, { terms = list }):_state()
  end
  if state.layout.is_immersed then
    local order = state.penalty_order or state.layout.order
    constrained = Operator._derive(constrained, { penalty_order = order }):_state()
  end
  local hierarchy = Hierarchy.new(constrained, keep)
  held.patches = not (state.restraints or hierarchy.is_advected) and Patches.new(constrained, keep)
    or nil
  held.top, held.scale = hierarchy.levels[1], hierarchy.scale
  held.fixed = keep(constrained.layout:fixed(state.device):slice()) -- It outlives the space.
  held.uncounted = not state.layout.is_divided and held.fixed
    or keep(held.fixed | gp.eq(state.layout:keep_owned(gp.ones_like(held.fixed)), 0))
  local public = { levels = hierarchy.summary, dtype = hierarchy.dtype, _held = held }
  public.rough_cells = held.patches and held.patches.cells or 0
  public.has_even_rows = hierarchy.has_even_rows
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
    check.expected(
      field,
      what,
      format:format(held.layout.total.dofs, held.dtype, held.device.label)
    )
  end
end

---@param held table
---@param z gpuport.Array
---@param r gpuport.Array
---@return gpuport.Array z
local function cycle(held, z, r)
  local layout = held.layout
  local input, output = layout:own_rows(r), layout:own_rows(z)
  local maxima <close> = core.cycle_maxima(input, held.uncounted)
  local largest <close> = layout:reduce(maxima:max { axis = 1, keepdims = true }, "max")
  core.cycle_scale(input, held.fixed, largest, layout:own_rows(held.top.b))
  core.cycle_scale(
    input,
    held.fixed,
    largest,
    layout:own_rows(held.top:solve()),
    output,
    held.scale
  )
  layout:agree(output) -- Ranks interpolate to a shared node from different cells, and round apart.
  return z
end

---@return gpuport._FusedSteps?
function Multigrid:_fused_steps()
  return not self:_state().layout.is_divided and {} or nil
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

---The ghost penalty follows the stiffness, so it can't steady a cut cell that has none.
---@param state gpuport._OperatorState
---@return gpuport.Multigrid
local function new_immersed_multigrid(state)
  local is_made, result = pcall(new_multigrid, state)
  if not is_made and tostring(result):find "operator is indefinite" then
    local format = "%s; on an immersed mesh, a stiffness that vanishes at the surface causes that: "
      .. "keep the coefficient above a small positive number, or lower the order"
    error(format:format(result), 0)
  end
  return is_made and result or error(result, 0)
end

---The operator's multigrid preconditioner, which `gp.cg` uses by default. It is built at the first
---call and kept with the operator. Raises if that shows the operator to be singular or indefinite.
---If the operator's advection outweighs its diffusion, the cycle is unsymmetric too.
---@return gpuport.Multigrid
function Operator:multigrid()
  local state = self:_state()
  if state.device.backend == "lua" then
    check.fail "this needs the native core: the lua device has no multigrid"
  elseif not (state.multigrid and state.multigrid._held) then
    check_solvable(state)
    state.multigrid = state.layout.is_immersed and new_immersed_multigrid(state)
      or new_multigrid(state)
  end
  return state.multigrid
end
