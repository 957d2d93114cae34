-- Users' own weak forms. Each is a sum of integrals.

local Block = require "gpuport.fem.form.jacobian_block"
local Operator = require "gpuport.fem.operator"
local Restraints = require "gpuport.fem.restraint"
local System = require "gpuport.fem.form.system"
local check = require "gpuport.check"
local immersed = require "gpuport.fem.cut.forms"
local immersed_values = require "gpuport.fem.cut.values"
local object = require "gpuport.object"
local operator_terms = require "gpuport.fem.form.operator_terms"
local wide = require "gpuport.fem.wide_space"

---@class (private) gpuport._FormPart
---@field integral gpuport._Integral
---@field factor number
---@field names table<string, string> The form's name for each of the integral's unknowns.

---@class (private) gpuport._FormState
---@field spaces table<string, gpuport._Layout>
---@field names string[] Sorted.
---@field is_single boolean Whether it takes and gives one bare field, whose name is u.
---@field widths? gpuport._Widths
---@field restraints? table<string, gpuport._Restraints> Only a solve's own copy has them.
---@field reach? table<string, table<string, boolean>> Likewise. See gpuport._Packing.
---@field parts gpuport._FormPart[]
---@field device gpuport.Device
---@field dtype "f32"|"f64"

---A weak form: the integral of f0 . v + f1 : grad v, for each test function v. Forms add and scale.
---With one space its methods take and give a field, and with several a table of fields by name.
---@class gpuport.Form
---@field device gpuport.Device Where it runs.
---@field dtype "f32"|"f64" Of its residual and its Jacobian.
---@field is_symmetric boolean Whether its Jacobian is.
---@field is_linear boolean Whether its Jacobian is the same for all fields.
---@field _held gpuport._FormState
---@operator add(gpuport.Form): gpuport.Form
---@operator sub(gpuport.Form): gpuport.Form
---@operator mul(number): gpuport.Form
---@operator div(number): gpuport.Form
---@operator unm: gpuport.Form
local Form = {}

---Calls `visit` with each block of the Jacobian that isn't zero, and its part, until that is false.
---@param state gpuport._FormState
---@param visit fun(block: gpuport._JacobianBlock, part: gpuport._FormPart): any
---@return boolean
local function all_blocks(state, visit)
  for _, part in ipairs(state.parts) do
    for test in object.in_order(part.names) do
      for trial in object.in_order(part.integral:unknowns_in(test)) do
        local block = Block.of(part.integral, test, trial)
        if block.test_terms and visit(block, part) == false then
          return false
        end
      end
    end
  end
  return true
end

local check_form = object.class(Form, "Form", "a form", {
  is_symmetric = function(self)
    return all_blocks(self._held, Block.is_symmetric)
  end,
  is_linear = function(self)
    return all_blocks(self._held, Block.is_constant)
  end,
})

---Raises if a value that the form's functions captured has changed.
---@param value any
---@param what? string
---@return gpuport._FormState
function Form._state(value, what)
  local state = check_form(value, what)._held
  for _, part in ipairs(state.parts) do
    part.integral.captures:check()
  end
  return state
end

---@param state table A gpuport._FormState, but for its names.
---@return gpuport.Form
function Form._new(state)
  state.names = {}
  for name in pairs(state.spaces) do
    table.insert(state.names, name)
  end
  table.sort(state.names)
  return setmetatable({ _held = state, device = state.device, dtype = state.dtype }, Form)
end

---This process's rows of each field, in f64 on the form's device.
---@param state gpuport._FormState
---@param fields any
---@return table<string, gpuport.Array>
function Form._read_fields(state, fields)
  fields = wide.split(state.widths, fields, "the field")
  if not state.is_single and (type(fields) ~= "table" or getmetatable(fields)) then
    check.expected(fields, "the fields", "a table with " .. table.concat(state.names, ", "))
  end
  fields = state.is_single and { u = fields } or check.options(fields, state.names)
  local rows = {}
  for name, layout in pairs(state.spaces) do
    local field = layout:check_field(fields[name], state.is_single and "the field" or name)
    rows[name] = field.device == state.device and field or field:to(state.device)
  end
  return rows
end

local function inputs_of(part, rows)
  local fields = {}
  for own, name in object.in_order(part.names) do
    fields[own] = rows[name]
  end
  return part.integral:with(fields)
end

---Changes inputs. Operators from `linearize` keep the old values.
---@param values table<string, any> By name. The time is `t`.
---@return gpuport.Form self
function Form:set(values)
  local state, known = self:_state(), {}
  for _, part in ipairs(state.parts) do
    for name in pairs(part.integral.given) do
      known[#known + 1] = not (part.names[name] or name:find "^@") and name or nil
    end
  end
  for name, value in pairs(check.options(check.type(values, "table", "the inputs"), known)) do
    for _, part in ipairs(state.parts) do
      if part.integral.given[name] and not part.names[name] then
        part.integral:set(name, value)
      end
    end
  end
  return self
end

---The Jacobian's terms, by the names of the test and the trial field.
local function jacobian_terms(state, rows)
  local lists, inputs = {}, {}
  for _, name in ipairs(state.names) do
    lists[name] = { [name] = {} }
  end
  all_blocks(state, function(block, part)
    local test, trial = part.names[block.test], part.names[block.trial]
    inputs[part] = inputs[part] or inputs_of(part, rows)
    local own = operator_terms.of(block, inputs[part], part.factor)
    local list = lists[test][trial] or {}
    lists[test][trial] = table.move(own, 1, #own, #list + 1, list)
  end)
  if state.spaces[state.names[1]].is_immersed then
    immersed.add_ghosts(state, lists, all_blocks(state, Block.is_constant))
  end
  return lists
end

---The form's value for each test function. It is zero on Dirichlet DoFs, unless `constrained` is
---false: then it is the reaction there. On an immersed mesh it has the Dirichlet conditions' terms
---instead, for the `values` or for zero.
---@param fields gpuport.Array|table<string, gpuport.Array>
---@param options? {constrained?: boolean, values?: any}
---@return gpuport.Array|table<string, gpuport.Array>
function Form:residual(fields, options)
  local state = self:_state()
  options = check.options(options, { "constrained", "values" })
  local constrained = options.constrained
  constrained = constrained == nil or check.type(constrained, "boolean", "constrained")
  local is_immersed = state.spaces[state.names[1]].is_immersed
  local boundary_values = state.boundary_values or {}
  if is_immersed and options.values ~= nil then
    boundary_values =
      immersed_values.of_form(state, wide.split(state.widths, options.values, "values"))
  end
  local rows, sums = Form._read_fields(state, fields), {}
  local lists = is_immersed and jacobian_terms(state, rows)
  for name, layout in pairs(state.spaces) do
    sums[name] = layout:zeros(state.device)
  end
  for _, part in ipairs(state.parts) do
    local given = inputs_of(part, rows)
    for own, name in object.in_order(part.names) do
      part.integral:add_residual(sums[name], own, given, part.factor, constrained)
      if is_immersed and constrained then
        immersed.add_supports(sums[name], state, part, own, given, boundary_values)
      end
    end
  end
  for name, layout in object.in_order(state.spaces) do
    if lists then
      immersed.add_ghost_penalty(sums[name], lists[name][name], layout, rows[name])
    end
    local sum = layout:add_up(sums[name])
    sums[name] = layout:wrap(state.dtype == "f64" and sum or sum:astype(state.dtype))
  end
  return state.is_single and sums.u or wide.join(state.widths, sums)
end

---The derivative of the residual at some fields, exactly. Dirichlet rows and columns are the
---identity's. With several spaces it is a system.
---@param fields gpuport.Array|table<string, gpuport.Array>
---@return gpuport.Operator|gpuport.SystemOperator
function Form:linearize(fields)
  local state = self:_state()
  local rows = Form._read_fields(state, fields)
  for name, field in pairs(rows) do
    rows[name] = field:clone() -- Kernels are built when they are first used.
  end
  local lists, diagonal, couplings = jacobian_terms(state, rows), {}, {}
  local settings =
    { device = state.device, dtype = state.dtype, constrained = true, is_atomic = false }
  for _, test in ipairs(state.names) do
    for trial, list in object.in_order(lists[test]) do
      local changes = { layout = state.spaces[test], terms = list }
      if test == trial then
        changes.restraints = state.restraints and state.restraints[test]
        diagonal[test] = Operator._derive(settings, changes)
      else
        changes.source, changes.test, changes.trial = state.spaces[trial], test, trial
        table.insert(couplings, Operator._derive(settings, changes):_state())
      end
    end
  end
  return state.is_single and diagonal.u
    or System._new(state.names, diagonal, couplings, self.is_symmetric, state.widths)
end

local function scaled(form, factor, dtype)
  local state, parts = Form._state(form, "what is scaled"), {}
  for k, part in ipairs(state.parts) do
    parts[k] = { integral = part.integral, names = part.names, factor = factor * part.factor }
  end
  return Form._new {
    spaces = state.spaces,
    is_single = state.is_single,
    widths = not dtype and state.widths or nil,
    parts = parts,
    stiffness = state.stiffness,
    device = state.device,
    dtype = dtype or state.dtype,
  }
end

object.scale_with(Form, "a form", scaled)

---A copy in f64, which takes a wide field's components as fields of their own.
---@param options gpuport.RestraintOptions
---@return gpuport.Form
function Form:_for_solving(options)
  local copy = scaled(self, 1, "f64")
  copy._held.restraints = Restraints.of_form(copy._held, options)
  local reach = {}
  for _, name in ipairs(copy._held.names) do
    reach[name] = { [name] = true }
  end
  all_blocks(copy._held, function(block, part)
    reach[part.names[block.trial]][part.names[block.test]] = true
  end)
  copy._held.reach = reach
  return copy
end

---A form on one space joins one on several as the field that has that space.
local function name_in(other, state, name)
  if not state.is_single or other.is_single then
    return name
  end
  local found = {}
  for _, candidate in ipairs(other.names) do
    found[#found + 1] = other.spaces[candidate] == state.spaces.u and candidate or nil
  end
  if #found ~= 1 then
    check.fail "to add these forms, name the field of each, as in fem.form({u = V}, f)"
  end
  return found[1]
end

local function add_parts(sum, state, other)
  for _, part in ipairs(state.parts) do
    local names = {}
    for own, outer in object.in_order(part.names) do
      local name = name_in(other, state, outer)
      if (sum.spaces[name] or state.spaces[outer]) ~= state.spaces[outer] then
        check.fail("forms can't be added if their field %s is in different spaces", name)
      end
      names[own], sum.spaces[name] = name, state.spaces[outer]
    end
    table.insert(sum.parts, { integral = part.integral, factor = part.factor, names = names })
  end
end

local function add_widths(left, right)
  local counts, is_bare = {}, true
  for _, state in ipairs { left, right } do
    for name, count in pairs(state.widths and state.widths.counts or {}) do
      counts[name] = count
    end
    is_bare = is_bare and state.widths ~= nil and state.widths.is_bare
  end
  return next(counts) and { counts = counts, is_bare = is_bare } or nil
end

function Form.__add(a, b)
  local what = "each term of a sum of forms"
  local left, right = Form._state(a, what), Form._state(b, what)
  if left.device ~= right.device or left.dtype ~= right.dtype then
    check.fail("forms must agree in dtype and device to be added, got %s and %s", a, b)
  elseif not left.spaces[left.names[1]]:has_mesh_of(right.spaces[right.names[1]]) then
    check.fail "forms on different meshes can't be added"
  end
  local sum = { spaces = {}, parts = {}, device = left.device, dtype = left.dtype }
  sum.is_single = left.is_single and right.is_single
  sum.widths = add_widths(left, right)
  add_parts(sum, left, right)
  add_parts(sum, right, left)
  return Form._new(sum)
end

function Form:__tostring()
  local state = self._held
  local format = "Form of %s with %d integral%s, in %s on %s"
  local count = #state.parts
  return format:format(
    table.concat(state.names, ", "),
    count,
    count == 1 and "" or "s",
    state.dtype,
    state.device.label
  )
end

return Form
