-- Solves forms in time: the options, the output and the report.

local March = require "gpuport.fem.transient.march"
local Mass = require "gpuport.fem.transient.mass"
local Packing = require "gpuport.fem.form.packing"
local Solver = require "gpuport.fem.jacobian.solver"
local Stages = require "gpuport.fem.transient.stages"
local Tolerance = require "gpuport.fem.transient.tolerance"
local boundary = require "gpuport.fem.transient.boundary"
local check = require "gpuport.check"
local core = require "gpuport.core"
local events = require "gpuport.fem.transient.events"
local gp = require "gpuport"
local stand_ins = require "gpuport.fem.cut.stand_ins"
local values = require "gpuport.fem.nonlinear.values"
local wide = require "gpuport.fem.wide_space"

---@class gpuport.Form
local Form = require "gpuport.fem.form"

local DEFAULT_RTOL = { controlled = 1e-4, fixed = 1e-6 }
local FIRST_STEP = 2 ^ -12 -- Of the run.
local MAX_COUNT = 1e9 -- Of steps or calls that the options ask for.

---@class gpuport.EvolveOptions: gpuport.RestraintOptions
---@field to? number The last time. By default the last of `times`.
---@field from? number The first time. By default 0.
---@field mass? any An operator or its coefficient, by default 1. With several fields, a table
---that leaves out those with no time derivative.
---@field values? any On the Dirichlet faces, as `A:lift` takes them. Functions get x, y, z and t.
---@field call? fun(t: number, u: any): boolean? Is called after each step, or at the chosen
---times. Returning `false` ends the run.
---@field times? number[]|gpuport.Array When to call, in rising order.
---@field every? number In their place, the time between calls. The last is at `to`.
---@field rtol? number A step's error, relative to a field's size or range. By default 1e-4.
---@field atol? number|table<string, number> Is added to that error. By default 0.
---@field max_step? number The longest step.
---@field step? number A fixed one. Then `rtol` is only for solving the stages, and by default 1e-6.
---@field preconditioner? "multigrid"|"direct"|"jacobi" By default, what suits the form.

---@class gpuport.EvolveInfo
---@field time number Where the run ended.
---@field steps integer Those that were kept.
---@field rejected integer Those that were tried again, shorter.
---@field solves integer The linear ones.
---@field linear_iterations integer Those of all of them.
---@field jacobians integer How often the form was linearised.
---@field setups integer How often a preconditioner was built.
---@field seconds number The time of it all.

-- stylua: ignore
local known_options = {
  "to", "from", "mass", "values", "call", "times", "every", "rtol", "atol", "max_step", "step",
  "preconditioner", "sliding", "periodic", "tied",
}

local info_class = { __name = "gpuport.EvolveInfo" }

function info_class.__tostring(info)
  local format = "%d steps and %d rejected, with %d linear solves and %d set-ups, in %.3g s"
  return format:format(info.steps, info.rejected, info.solves, info.setups, info.seconds)
end

local function read_number(value, what, low, high)
  if type(value) ~= "number" or not (math.abs(value) < math.huge) then
    check.expected(value, what, "a finite number")
  elseif low and value < low or high and value > high then
    local range = high and ("from %.9g to %.9g"):format(low, high) or ("at least %.9g"):format(low)
    check.expected(value, what, range)
  end
  return value + 0.0
end

---The run's span, and a function that gives the k-th time to call at.
local function read_times(options)
  local times = check.is(options.times, "Array") and options.times:totable() or options.times
  if times ~= nil and (type(times) ~= "table" or #times == 0) then
    check.expected(times, "times", "a list of times; every = 0.5 calls at that interval")
  elseif times and options.every then
    check.fail "give times or every, but not both"
  end
  local from = read_number(options.from or 0, "from")
  local to = read_number(options.to or times and times[#times], "to, the last time,", from)
  local every = options.every and read_number(options.every, "every", (to - from) / MAX_COUNT)
  local list, rounding = {}, 1e-12 * (to - from)
  for k, time in ipairs(times or {}) do
    local what = ("times[%d]"):format(k)
    list[k] = math.min(read_number(time, what, list[k - 1] or from, to + rounding), to)
  end
  local count = every and to > from and math.ceil((to - from) / every * (1 - 1e-12)) or 0
  return from,
    to,
    function(k)
      return k < count and from + k * every or k == count and to or list[k]
    end
end

local function read_tolerance(packing, options, ignored)
  local rtol = options.rtol or DEFAULT_RTOL[options.step and "fixed" or "controlled"]
  local by_name = type(options.atol) == "table" and packing:by_name(options.atol, "atol")
  local atol = {}
  for _, name in ipairs(packing.names) do
    local given = by_name and (by_name[name] or 0) or options.atol or 0
    atol[name] = read_number(given, "atol", 0)
  end
  return Tolerance.new(packing, read_number(rtol, "rtol", 1e-12, 1), atol, ignored)
end

---The user's arrays by name. A field that wasn't given as an array gets one.
local function hold_fields(packing, given, u, dtype)
  local fields = packing:by_name(given, "the start")
  for name, field in pairs(packing:split(u)) do
    if not check.is_any_array(fields[name]) then
      fields[name] = field:astype(dtype)
    elseif fields[name].dtype ~= "f32" and fields[name].dtype ~= "f64" then
      check.expected(fields[name], "the start", "an array of f32 or f64, which is changed in place")
    end
  end
  return fields
end

local function write_fields(packing, fields, u)
  for name, field in pairs(packing:split(u)) do
    local layout = packing.spaces[name]
    local rows = layout:own_rows(fields[name])
    field = layout.is_immersed and stand_ins.give(layout, field:clone()) or field
    rows:assign(layout:own_rows(field):reshape(rows.shape))
  end
end

---Each integral's inputs, a table that any change replaces.
local function list_inputs(state)
  local list = {}
  for k, part in ipairs(state.parts) do
    list[k] = part.integral.given
    if not (list[k].t.numbers and #list[k].t.shape == 0) then
      check.fail "q.t is the time here; give the field or input t another name"
    end
  end
  return list
end

---Calls the user's function, and takes up what that changes: the fields, inputs or values.
---@param march gpuport._March
---@param fields table<string, gpuport.Array>
---@param call function
---@return boolean goes_on
local function report(march, fields, call)
  local stages, packing = march.stages, march.stages.packing
  local state = stages.form:set({ t = march.t }):_state()
  local given = packing.is_single and fields.u or fields
  write_fields(packing, fields, march.u)
  local before <close> = values.everywhere(packing, given, "the field")
  local inputs, old_values =
    list_inputs(state), stages:with_values(before, march.t, stages.supported)
  local goes_on = call(march.t, given) ~= false
  local after = values.everywhere(packing, given, "the field that call changed")
  if gp.ne(before, after):any() then
    march.u = after
  end
  stages.still_values = nil
  local has_changed = march.u == after
    or gp.ne(old_values, stages:with_values(before, march.t, stages.supported)):any()
  for k, now in ipairs(list_inputs(state)) do
    if now ~= inputs[k] then
      has_changed, stages.is_stale = true, true
    end
  end
  if has_changed then
    march:restart()
  end
  return goes_on
end

---@param march gpuport._March
---@param to number
local function look_ahead(march, to)
  local stages, signals = march.stages, {}
  local places = events.places(march.layout:points(stages.packing.device))
  for _, part in ipairs(stages.form:_state().parts) do
    events.add_signals(signals, part.integral, places)
  end
  boundary.add_signals(signals, stages.packing, stages.values)
  march.events = events.find(signals, march.t, to)
  local lacks_size = false
  for name, peak in pairs(stages.tolerance:peaks(march.u)) do
    lacks_size = lacks_size or peak == 0 and not stages.mass.multipliers[name]
  end
  if lacks_size and march.layout:reduce(#signals, "max") > 0 then
    march:foresee(to)
  end
end

---@param march gpuport._March
---@param to number
---@param time_of_call fun(k: integer): number?
---@param call fun(): boolean
local function run(march, to, time_of_call, call)
  local number, at_each_step = 1, not time_of_call(1)
  repeat
    local time = time_of_call(number)
    local goal = time or to
    while not march:has_reached(goal) do
      march:step(goal)
      march.t = march:has_reached(goal) and goal or march.t
      if at_each_step and not call() then
        return
      end
    end
    march.t, number = goal, number + 1
  until not (time and call())
end

---Evolves views of the components of wide fields.
local function evolve_in_scalars(form, u, options)
  local widths, narrow = form:_state().widths, form:_for_solving {}
  local packing, split = Packing.new(narrow:_state()), {}
  local start = values.everywhere(packing, wide.split(widths, u, "the start"), "the start")
  local made = wide.join(widths, packing:split(start:astype(form.dtype)))
  for name, field in pairs(widths.is_bare and {} or made) do
    u[name] = check.is_any_array(u[name]) and u[name] or field
  end
  u = widths.is_bare and not check.is_any_array(u) and made or u
  for name, value in pairs(options) do
    local is_by_field = name == "values"
      or (name == "mass" or name == "atol") and type(value) ~= "number"
    split[name] = is_by_field and wide.split(widths, value, name) or value
  end
  split.call = options.call and function(t)
    return options.call(t, u)
  end
  return u, select(2, narrow:evolve(wide.split(widths, u, "the start"), split))
end

---Solves M du/dt + F(u) = 0 by an implicit method of third order, which chooses its steps. In the
---form, `q.t` is the time. Raises if the solution blows up.
---@param u any The start: a field, which is changed in place, a number or a function. With
---several spaces, a table of those by name.
---@param options gpuport.EvolveOptions
---@return gpuport.Array|table<string, gpuport.Array> u At the end.
---@return gpuport.EvolveInfo info
function Form:evolve(u, options)
  local begun, state = core.clock(), self:_state()
  list_inputs(state)
  options = check.options(options, known_options)
  local call = options.call and check.type(options.call, "function", "call")
  local from, to, time_of_call = read_times(options)
  if u == nil then
    check.expected(u, "the start", "a field, a number or a function")
  elseif options.step and options.max_step then
    check.fail "give step or max_step, but not both"
  elseif state.widths then
    return evolve_in_scalars(self, u, options)
  end
  local what = options.step and "step" or "max_step"
  local longest = options[what] and read_number(options[what], what, (to - from) / MAX_COUNT)
    or math.huge
  local form = self:_for_solving(options)
  local packing = Packing.new(form:_state())
  local start = values.everywhere(packing, u, "the start")
  local fields = hold_fields(packing, u, start, state.dtype)
  local solver <close> = Solver.new(packing, options.preconditioner)
  local settings = { form = form, packing = packing, solver = solver, values = options.values }
  settings.is_controlled = not options.step
  local stages <close> = Stages.new(settings, start, from)
  stages.mass = Mass.new(packing, options.mass, stages.jacobian)
  stages.tolerance = read_tolerance(packing, options, stages.mass.multipliers)
  stages.tolerance:note(stages:with_values(start, from, stages.supported))
  local march = March.new {
    stages = stages,
    u = start,
    t = from,
    size = options.step or math.min(FIRST_STEP * (to - from), longest),
    max_size = longest,
    span = to - from,
    events = {},
    layout = packing.spaces[packing.names[1]],
  }
  if stages.is_controlled and to > from then
    look_ahead(march, to)
  end
  run(march, to, time_of_call, function()
    return not call or report(march, fields, call)
  end)
  write_fields(packing, fields, march.u)
  form:set { t = march.t }
  local info = {
    time = march.t,
    steps = march.steps,
    rejected = march.rejected,
    solves = stages.solves,
    linear_iterations = solver.iterations,
    jacobians = stages.jacobians,
    setups = solver.setups,
    seconds = core.clock() - begun,
  }
  return packing.is_single and fields.u or fields, setmetatable(info, info_class)
end
