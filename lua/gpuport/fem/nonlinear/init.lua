-- Solves forms: the options, the start, load steps and the report.

local Newton = require "gpuport.fem.nonlinear.newton"
local Packing = require "gpuport.fem.form.packing"
local Solver = require "gpuport.fem.jacobian.solver"
local Space = require "gpuport.fem.space"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local core = require "gpuport.core"
local faults = require "gpuport.fem.jacobian.faults"
local gp = require "gpuport"
local immersed_values = require "gpuport.fem.cut.values"
local object = require "gpuport.object"
local operators = require "gpuport.solver.operators"
local stand_ins = require "gpuport.fem.cut.stand_ins"
local tags = require "gpuport.mesh.tags"
local values = require "gpuport.fem.nonlinear.values"
local wide = require "gpuport.fem.wide_space"

---@class gpuport.Form
local Form = require "gpuport.fem.form"

local default_rtol, rtol_on_the_way = 1e-8, 1e-3
local max_steps, max_cuts = 100000, 8
local max_imbalance = 0.05 -- Interpolating Dirichlet values on a coarse mesh leaves nearly this.
local steps_in_message = 12

---@class gpuport.NewtonOptions: gpuport.RestraintOptions
---@field values? any On the Dirichlet faces, as `A:lift` takes them. By default zero.
---@field x0? any The start: a field, a number or a function. By default zero.
---@field rtol? number The error to reach, relative to each field's variation. By default 1e-8.
---@field steps? integer The load is reached in this many steps, or more. By default 1.
---@field preconditioner? "multigrid"|"direct"|"jacobi" By default, what suits the form.
---@field progress? fun(iterations: integer, residual: number, load: number) Is told of each step.

---@class gpuport.NewtonStep
---@field residual number After it, relative to the first.
---@field load number The share of the load that it aims for.
---@field length number 1 for a full step.
---@field linear_iterations integer Those of its linear solve.

---@class gpuport.NewtonInfo
---@field iterations integer Newton's, in all the load steps.
---@field linear_iterations integer Those of all the linear solves.
---@field steps integer The load steps that it took.
---@field setups integer How often a preconditioner was built.
---@field residual number The last one, relative to the first.
---@field history gpuport.NewtonStep[] By iteration.
---@field method string Of the last linear solve, such as "cg with multigrid" or "direct".
---@field seconds number The time of it all.

local known_options =
  { "values", "x0", "rtol", "steps", "preconditioner", "progress", "sliding", "periodic", "tied" }

local info_class = { __name = "gpuport.NewtonInfo" }

function info_class.__tostring(info)
  local format =
    "%d Newton iterations and %d linear ones (%s) in %.3g s; the relative residual is %.3g"
  return format:format(
    info.iterations,
    info.linear_iterations,
    info.method,
    info.seconds,
    info.residual
  )
end

local function describe_history(history)
  local lines = { "\n  iteration      load  step length   residual" }
  for k = math.max(#history - steps_in_message + 1, 1), #history do
    local entry = history[k]
    table.insert(
      lines,
      ("  %9d %9.4g %12.3g %10.3g"):format(k, entry.load, entry.length, entry.residual)
    )
  end
  return #history > 0 and table.concat(lines, "\n") or ""
end

---For a form that is singular at zero, as radiation is: a smooth field that isn't zero inside.
---@param packing gpuport._Packing
---@param target gpuport.Array The Dirichlet values.
---@return gpuport.Array
local function second_guess(packing, target)
  local given = packing:split(target)
  return packing:build(function(name, layout)
    local space, conductivity =
      Space._wrap(layout, packing.device, layout.mesh), layout.conductivity
    local laplacian <close> = built_in.laplace(space)
    layout.conductivity = conductivity
    local has_values = given[name]:any()
    local b = has_values and laplacian:lift(space:zeros(), given[name]) or space:source(1)
    local field = faults.try(gp.cg, laplacian, b, { rtol = 1e-6 }) or space:interpolate(1)
    return layout:own_rows(has_values and field or field / gp.abs(field):max())
  end)
end

---With a floating pressure, what flows in must flow out.
---@param newton gpuport._Newton
---@param target gpuport.Array
local function check_balance(newton, target)
  local packing, floating = newton.packing, newton.solver.floating
  if not floating then
    return
  end
  local sources = packing:split(newton:residual(packing:expand(target:clone())))
  local scattered = 4 * target * operators.centred_noise(target, 1)
  local flows = packing:split(newton.jacobian:unconstrained()(scattered))
  for name in object.in_order(floating.shares) do
    local net = math.abs(sources[name]:sum())
    if net > max_imbalance * math.max(gp.abs(sources[name]):sum(), gp.abs(flows[name]):sum()) then
      local format = "there is no solution: the Dirichlet values close the domain, so %s is fixed "
        .. "only up to a constant, but inflow and outflow differ by %.3g; balance them, or leave "
        .. "an outlet free"
      check.fail(format, name, net)
    end
  end
end

---Follows the solutions of F(u) = (1 - load) F(start), and halves a step that fails.
---@param newton gpuport._Newton
---@param start gpuport.Array
---@param target gpuport.Array
---@param run table The options `steps` and `rtol`. It gets the `load`, and the steps `taken`.
---@return gpuport.Array? solution
---@return string? fault
---@return boolean? is_at_start
local function ramp(newton, start, target, run)
  local whole = 1 << max_cuts
  local total, done, stride = run.steps * whole, 0, whole
  local u, first_residual = newton.packing:expand(start), nil
  local state = newton.form:_state()
  local function aim_at(load)
    state.boundary_values = run.weak_values
      and immersed_values.between(state, newton.packing:split(start), run.weak_values, load)
  end
  run.taken = 0
  while done < total do
    local goal = math.min(done + stride, (done // whole + 1) * whole)
    local is_last = goal == total
    newton.offset, run.load = nil, goal / total
    if not (first_residual or is_last) then
      aim_at(0)
      first_residual = newton:residual(start)
    end
    aim_at(run.load)
    newton.offset = not is_last and (1 - run.load) * first_residual or nil
    local fixed = is_last and target or start + run.load * (target - start)
    local rtol = is_last and run.rtol or math.max(run.rtol, rtol_on_the_way)
    local reached, fault, is_at_start = newton:run(u, fixed, rtol)
    if not reached and not is_at_start and newton.has_kink then
      -- Short steps stall at a stiff contact. Full ones overshoot, and so find where it touches.
      reached = newton:run(u, fixed, rtol, true)
    end
    if reached then
      stride = math.min(done % (2 * stride) == 0 and stride or 2 * stride, whole)
      u, done, run.taken = reached, goal, run.taken + 1
    elseif is_at_start or newton.is_linear or goal - done == 1 then
      run.load = done / total
      return nil, fault, is_at_start and done == 0
    else
      stride = (goal - done) // 2
    end
  end
  return u
end

local function leaves_out_cells(form)
  local state, covered = form:_state(), {}
  for _, part in ipairs(state.parts) do
    if not (part.integral.faces or part.integral.cell_tags) then
      return nil
    end
    for _, stored in ipairs(part.integral.cell_tags or {}) do
      covered[stored] = true
    end
  end
  local groups = tags.groups(state.spaces[state.names[1]].mesh, "cell")
  for _, tag in ipairs(groups.tags) do
    for _, stored in ipairs(groups.stored[tag]) do
      if not covered[stored] then
        return tag
      end
    end
  end
end

local function fail(newton, run, fault, is_at_start, history)
  local tag = is_at_start and leaves_out_cells(newton.form)
  if tag then
    check.fail("%s; none of the form's integrals covers the cells of tag %d", fault, tag)
  elseif newton.is_linear and is_at_start then
    check.fail("%s", fault)
  elseif is_at_start then
    check.fail("at the start, %s; if that isn't so near the solution, give an x0 there", fault)
  end
  local format = "Newton's method failed beyond %.3g%% of the load: %s. There may be no solution, "
    .. "as past a limit load; else give an x0 that is nearer to it%s"
  check.fail(format, 100 * run.load, fault, describe_history(history))
end

local function has_kink(form)
  for _, part in ipairs(form:_state().parts) do
    if
      part.integral:cached("kink", function()
        return { part.integral:has_kink() }
      end)[1]
    then
      return true
    end
  end
  return false
end

local function read_rtol(rtol)
  if rtol ~= nil and not (type(rtol) == "number" and rtol > 0 and rtol < 1) then
    check.expected(rtol, "rtol", "a number above 0 and below 1")
  end
  return rtol or default_rtol
end

---The fields at which the residual is zero, by Newton's method. With several spaces, `values`, `x0`
---and the result are tables by field. Raises if the form is singular, or if it finds no solution.
---@param options? gpuport.NewtonOptions
---@return gpuport.Array|table<string, gpuport.Array> solution
---@return gpuport.NewtonInfo info
function Form:solve(options)
  local begun, dtype, widths = core.clock(), self:_state().dtype, self:_state().widths
  options = check.options(options, known_options)
  local progress = options.progress and check.type(options.progress, "function", "progress")
  local run = {
    rtol = read_rtol(options.rtol),
    steps = check.integer(options.steps or 1, "steps", 1, max_steps),
  }
  local form = self:_for_solving(options)
  local packing = Packing.new(form:_state())
  local target = values.dirichlet(packing, wide.split(widths, options.values, "values"))
  run.weak_values = packing.spaces[packing.names[1]].is_immersed
    and immersed_values.of_form(form:_state(), wide.split(widths, options.values, "values"))
  local start = values.everywhere(packing, wide.split(widths, options.x0, "x0"), "x0")
  local solver <close> = Solver.new(packing, options.preconditioner)
  local history, counted = {}, 0
  local newton <close> = Newton.new {
    form = form,
    is_linear = form.is_linear,
    has_kink = has_kink(form),
    packing = packing,
    solver = solver,
    fixed = packing:fixed(),
    report = function(residual, length)
      local entry = { residual = residual, load = run.load, length = length }
      entry.linear_iterations, counted = solver.iterations - counted, solver.iterations
      table.insert(history, entry)
      return progress and progress(#history, residual, run.load)
    end,
  }
  local u, fault, is_at_start = ramp(newton, start, target, run)
  if is_at_start and options.x0 == nil and not newton.is_linear then
    local second_fault, is_at_second
    newton.first_weights = nil
    u, second_fault, is_at_second = ramp(newton, second_guess(packing, target), target, run)
    fault, is_at_start = is_at_second and fault or second_fault, is_at_second
  end
  newton.offset = nil
  check_balance(newton, target)
  if not u then
    fail(newton, run, fault, is_at_start, history)
  elseif solver.floating then
    solver.floating:centre(u)
  end
  local fields = {}
  for name, field in
    pairs(packing:split(u --[[@as gpuport.Array]]))
  do
    fields[name] = stand_ins.give(packing.spaces[name], field:astype(dtype))
  end
  local info = {
    iterations = #history,
    linear_iterations = solver.iterations,
    steps = run.taken,
    setups = solver.setups,
    residual = history[#history].residual,
    history = history,
    method = solver.method,
    seconds = core.clock() - begun,
  }
  return packing.is_single and fields.u or wide.join(widths, fields), setmetatable(info, info_class)
end
