-- Matrix-free operators. Each is a list of terms, from which its kernel is built at the first use.

local check = require "gpuport.check"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local fixed_rows = require "gpuport.linalg.fixed_rows"
local gp = require "gpuport"
local object = require "gpuport.object"
local stand_ins = require "gpuport.fem.cut.stand_ins"
local terms = require "gpuport.fem.terms"

local REMEMBERED_INPUTS = 4

---@class (private) gpuport._OperatorState
---@field layout gpuport._Layout
---@field terms gpuport._Term[]
---@field source? gpuport._Layout Of x, if the operator couples two fields of a form.
---@field test? string Their names.
---@field trial? string
---@field device gpuport.Device
---@field dtype "f32"|"f64"
---@field is_atomic boolean
---@field constrained boolean
---@field kernels table<string, any> Shared with the same operator without its constraints.
---@field restraints? gpuport._Restraints Only preconditioners and the check of supports heed them.
---@field is_solvable? boolean
---@field multigrid? table
---@field solid? gpuport._Solid That of fem.solve.
---@field soft? gpuport.Operator What is left of it beside that solid's pressures.
---@field cell_loads? gpuport.Array What fem.solve put on it, Dirichlet DoFs included.
---@field face_loads? gpuport.Array
---@field storage? fun(u: gpuport.Array): gpuport.Array In time, the heat that the nodes take up.

---A linear operator on a space's fields: `A(x)` is a new array. Operators on one space add and
---scale, and `M + dt * K` is one kernel. Dirichlet rows and columns are always the identity's.
---@class gpuport.Operator
---@field dofs integer The number of rows and of columns.
---@field dtype "f32"|"f64" Of the fields that it takes and gives.
---@field device gpuport.Device Where it runs.
---@field is_symmetric boolean For solvers. Only a form's Jacobian may not be.
---@field _held gpuport._OperatorState?
---@operator add(gpuport.Operator): gpuport.Operator
---@operator sub(gpuport.Operator): gpuport.Operator
---@operator mul(number): gpuport.Operator
---@operator div(number): gpuport.Operator
---@operator unm: gpuport.Operator
---@operator call(gpuport.Array): gpuport.Array
local Operator = {}

---@type fun(value: any, what?: string): gpuport._OperatorState
Operator._state = object.holder(Operator, "Operator", "an operator")

---An operator like another, or like a table of the same fields, but for the given changes.
---@param model table
---@param changes table
---@return gpuport.Operator
function Operator._derive(model, changes)
  local state = { kernels = {} }
  for _, name in ipairs { "layout", "terms", "device", "dtype", "is_atomic", "constrained" } do
    state[name] = model[name]
  end
  state.restraints, state.penalty_order = model.restraints, model.penalty_order
  for name, value in pairs(changes) do
    state[name] = value
  end
  local public = { dofs = state.layout.total.dofs, dtype = state.dtype, device = state.device }
  public.is_symmetric, public._held = terms.are_symmetric(state.terms), state
  return setmetatable(public, Operator)
end

---An operator that ignores its Dirichlet conditions is the same as one on a space without any.
---@param state gpuport._OperatorState
---@return gpuport._OperatorState
function Operator._as_constrained(state)
  if state.constrained then
    return state
  end
  local layout = state.layout:derive(state.layout.order, state.layout.components, {})
  return Operator._derive(state, { layout = layout, constrained = true }):_state()
end

---For `lift`, which must know whether a right-hand side lacks the Dirichlet DoFs' columns.
---@param state gpuport._OperatorState
---@param x gpuport.Array
local function note_input(state, x)
  if #state.layout.conditions > 0 then
    local inputs = state.layout.inputs[state.constrained and "constrained" or "free"]
    if not rawequal(inputs[1], x) then
      table.insert(inputs, 1, x)
      inputs[REMEMBERED_INPUTS + 1] = nil
    end
  end
end

---Writes A x to y, and returns it.
---@param y gpuport.Array
---@param x gpuport.Array
---@return gpuport.Array y
function Operator:into(y, x)
  local state = self:_state()
  state.layout:apply(state, y, x)
  if #state.terms == 1 and state.terms[1].kind == "mass" then -- Any other call may be a solver's.
    note_input(state, x)
  end
  return y
end

---@return gpuport._FusedSteps?
function Operator:_fused_steps()
  local state = self:_state()
  local function on_kernel(step)
    return function(...)
      step(terms.kernel(state), state.constrained, ...)
    end
  end
  return not state.layout.is_divided
      and {
        apply_to_direction = on_kernel(core.fem_apply_to_direction),
        relax = on_kernel(core.fem_relax),
      }
    or nil
end

---@param x gpuport.Array
---@return gpuport.Array
function Operator:__call(x)
  if not check.is_any_array(x) then
    check.expected(x, "the input", "an array")
  end
  local y = self:into(gp.empty_like(x), x)
  note_input(self:_state(), x)
  return y
end

---For solvers, with their solution.
---@param x any
function Operator:_finish(x)
  stand_ins.give(self:_state().layout, x)
end

---For solvers: the norm of a field at the nodes in the solid, if the mesh is immersed.
---@param x any
---@return number?
function Operator:_norm_in_solid(x)
  local layout = self:_state().layout
  if layout.is_immersed and layout:is_field(x) then
    local values = layout:own_rows(x)
    local moves = gp.abs(layout:anchors(x.device) - layout:points(x.device)):sum { axis = 2 }
    local by_node = values:clone():reshape { layout.nodes, layout.components }
    local inside <close> = gp.where(gp.eq(moves, 0):reshape { layout.nodes, 1 }, by_node, 0)
    return layout:wrap(inside:reshape(values.shape)):norm()
  end
end

---The diagonal, as a new field.
---@return gpuport.Array
function Operator:diagonal()
  local state = self:_state()
  local layout, device = state.layout, state.device
  local diagonal = layout:zeros(device)
  terms.add_diagonal(state, diagonal)
  layout:add_up(diagonal, 1)
  if state.constrained and layout.fixed_count > 0 then
    diagonal:assign(gp.where(layout:fixed(device), 1, diagonal))
  end
  return layout:wrap(state.dtype == "f64" and diagonal or diagonal:astype(state.dtype))
end

---The same operator without its Dirichlet conditions. It shares this one's memory.
---@return gpuport.Operator
function Operator:unconstrained()
  local state = self:_state()
  return Operator._derive(state, { constrained = false, kernels = state.kernels })
end

---The operator as a sparse matrix, whose `save` writes Matrix Market. Component c of node i is row
---(i - 1) * components + c. On a distributed mesh, every rank gets the matrix of one process.
---@param options? gpuport.AssembleOptions
---@return gpuport.Sparse
function Operator:assemble(options)
  local state = self:_state()
  local layout = state.layout
  options = fixed_rows.check_options(options)
  local matrix = layout:assemble(state, gp.device(options.device or state.device))
  if not state.constrained or layout.total.fixed_count == 0 then
    return matrix
  end
  local fixed = layout:wrap(layout:fixed(state.device):astype "f32")
  local whole = layout.is_divided and dispatch.find("replicate", fixed)(fixed) or fixed
  local mask = gp.ne(whole:to "cpu", 0):reshape(-1)
  local rows = { mask = mask, is_mass = terms.are_masses(state.terms) }
  return fixed_rows.treat(matrix, rows, options.dirichlet)
end

---@param operator gpuport.Operator
---@param factor number
---@return gpuport.Operator
local function scaled(operator, factor)
  local state = Operator._state(operator, "what is scaled")
  return Operator._derive(state, { terms = terms.scaled(state.terms, factor) })
end

object.scale_with(Operator, "an operator", scaled, "; A(x) applies it")

function Operator.__add(a, b)
  local what = "each term of a sum of operators"
  local left, right = Operator._state(a, what), Operator._state(b, what)
  if left.layout ~= right.layout then
    check.fail "operators on different spaces can't be added"
  elseif left.device ~= right.device or left.dtype ~= right.dtype then
    check.fail("operators must agree in dtype and device to be added, got %s and %s", a, b)
  elseif left.constrained ~= right.constrained then
    check.fail "an unconstrained operator can't be added to one with Dirichlet conditions"
  end
  local sum =
    table.move(right.terms, 1, #right.terms, #left.terms + 1, { table.unpack(left.terms) })
  return Operator._derive(left, { terms = sum, is_atomic = left.is_atomic or right.is_atomic })
end

---Releases the operator's memory now.
function Operator:free()
  local state = self._held
  self._held = nil
  if state then
    terms.free_kernels(state)
  end
  if state and state.multigrid then
    state.multigrid:free()
  end
end

function Operator:__tostring()
  local state = self._held
  if not state then
    return "Operator (freed)"
  end
  local names = {}
  for i, term in ipairs(state.terms) do
    local factor = term.factor == 1 and "" or ("%g * "):format(term.factor)
    names[i] = factor .. (term.faces and "boundary " or "") .. term.kind
  end
  return ("Operator %s of order %d: %d DoFs of %s on %s"):format(
    table.concat(names, " + "),
    state.layout.order,
    self.dofs,
    self.dtype,
    self.device.label
  )
end

return Operator
