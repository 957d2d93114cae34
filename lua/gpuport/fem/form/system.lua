-- The Jacobian of a form with several fields. It acts on one vector of them all.

local Operator = require "gpuport.fem.operator"
local Packing = require "gpuport.fem.form.packing"
local blocks = require "gpuport.linalg.blocks"
local check = require "gpuport.check"
local core = require "gpuport.core"
local fixed_rows = require "gpuport.linalg.fixed_rows"
local gp = require "gpuport"
local object = require "gpuport.object"
local terms = require "gpuport.fem.terms"
local wide = require "gpuport.fem.wide_space"

---A linear operator on several fields. `J(fields)` is a new table of fields. Solvers give it one
---vector, which `J:pack` makes.
---@class gpuport.SystemOperator
---@field names string[] The fields, in their order in a vector.
---@field dofs integer Of all of them.
---@field dtype "f32"|"f64" Of the vectors that it takes and gives.
---@field device gpuport.Device Where it runs.
---@field is_symmetric boolean For solvers.
---@field _held table?
---@operator add(gpuport.SystemOperator): gpuport.SystemOperator
---@operator sub(gpuport.SystemOperator): gpuport.SystemOperator
---@operator mul(number): gpuport.SystemOperator
---@operator div(number): gpuport.SystemOperator
---@operator unm: gpuport.SystemOperator
local System = {}

---@type fun(value: any, what?: string): table
System._state = object.holder(System, "SystemOperator", "an operator")

---@param names string[]
---@param diagonal table<string, gpuport.Operator>
---@param couplings gpuport._OperatorState[] With the names of their `test` and `trial` fields.
---@param is_symmetric boolean
---@param widths? gpuport._Widths
---@return gpuport.SystemOperator
function System._new(names, diagonal, couplings, is_symmetric, widths)
  local first, spaces, restraints, grid = diagonal[names[1]], {}, {}, {}
  for name, operator in pairs(diagonal) do
    spaces[name], restraints[name] = operator:_state().layout, operator:_state().restraints
    grid[name] = {}
  end
  for _, coupling in ipairs(couplings) do
    grid[coupling.test][coupling.trial] = coupling
  end
  local public = { names = names, dtype = first.dtype, device = first.device }
  local packing = Packing.new {
    names = names,
    spaces = spaces,
    restraints = next(restraints) and restraints or nil,
    is_single = false,
    dtype = first.dtype,
    device = first.device,
  }
  public.dofs, public.is_symmetric = packing.dofs, is_symmetric
  public._held = { diagonal = diagonal, couplings = couplings, packing = packing, widths = widths }
  public._held.grid = grid
  return setmetatable(public, System)
end

---@param test string
---@param trial string
---@return gpuport._OperatorState?
function System:_coupling(test, trial)
  return self:_state().grid[test][trial]
end

---A new product of a coupling and a field.
---@param test string
---@param trial string
---@param x gpuport.Array
---@return gpuport.Array
function System:_multiply(test, trial, x)
  local coupling = self:_coupling(test, trial) ---@cast coupling -?
  local layout = coupling.layout
  local y = layout:wrap(gp.zeros(layout.shape, { device = x.device, dtype = x.dtype }))
  layout:add_coupled(coupling, y, x)
  return y
end

---Views of a vector's fields, by name. One with over 3 components is a copy.
---@param x gpuport.Array
---@return table<string, gpuport.Array>
function System:unpack(x)
  return wide.join(self:_state().widths, self:_state().packing:split(x))
end

---A new vector of some fields. Those that are left out are zero.
---@param fields table<string, gpuport.Array>
---@return gpuport.Array
function System:pack(fields)
  local packing = self:_state().packing
  fields = check.options(wide.split(self:_state().widths, fields, "the field"), packing.names)
  return packing:build(function(name, layout)
    return fields[name] and layout:check_field(fields[name], name)
  end)
end

---Writes J x to y, and returns it.
---@param y gpuport.Array
---@param x gpuport.Array
---@return gpuport.Array y
function System:into(y, x)
  local held = self:_state()
  local to, from = held.packing:split(y), held.packing:split(x)
  local written, read = held.packing.rows:own_rows(y), held.packing.rows:own_rows(x)
  if not (read.contiguous and written.contiguous) or core.arrays_overlap(written, read) then
    local input <close> = x:clone()
    local output <close> = self(input)
    return y:assign(output)
  end
  for _, name in ipairs(self.names) do
    held.diagonal[name]:into(to[name], from[name])
  end
  for _, coupling in ipairs(held.couplings) do
    coupling.layout:add_coupled(coupling, to[coupling.test], from[coupling.trial])
  end
  return y
end

---@param x table<string, gpuport.Array>|gpuport.Array
---@return table<string, gpuport.Array>|gpuport.Array
function System:__call(x)
  if check.is_any_array(x) and not (self:_state().widths and #x.shape == 2) then
    return self:into(gp.empty_like(x), x)
  end
  local packed <close> = self:pack(x)
  return self:unpack(self(packed))
end

local function changed(coupling, changes)
  changes.source, changes.test, changes.trial = coupling.source, coupling.test, coupling.trial
  return Operator._derive(coupling, changes):_state()
end

local function scaled(system, factor)
  local held, diagonal, couplings = System._state(system, "what is scaled"), {}, {}
  for name, operator in pairs(held.diagonal) do
    diagonal[name] = factor * operator
  end
  for k, coupling in ipairs(held.couplings) do
    couplings[k] = changed(coupling, { terms = terms.scaled(coupling.terms, factor) })
  end
  return System._new(system.names, diagonal, couplings, system.is_symmetric, held.widths)
end

object.scale_with(System, "an operator", scaled, "; A(x) applies it")

function System.__add(a, b)
  local what = "each term of a sum of systems"
  local left, right = System._state(a, what), System._state(b, what)
  if table.concat(a.names, ", ") ~= table.concat(b.names, ", ") then
    check.fail("systems must have the same fields to be added, got %s and %s", a, b)
  end
  local diagonal, couplings = {}, {}
  for _, test in ipairs(a.names) do
    diagonal[test] = left.diagonal[test] + right.diagonal[test]
    for _, trial in ipairs(a.names) do
      local first, second = left.grid[test][trial], right.grid[test][trial]
      if first or second then
        local list = { table.unpack(first and first.terms or {}) }
        table.move(second and second.terms or {}, 1, second and #second.terms or 0, #list + 1, list)
        table.insert(couplings, changed(first or second, { terms = list }))
      end
    end
  end
  return System._new(a.names, diagonal, couplings, a.is_symmetric and b.is_symmetric, left.widths)
end

---The same operator without its Dirichlet conditions. It shares this one's memory.
---@return gpuport.SystemOperator
function System:unconstrained()
  local held, diagonal, couplings = self:_state(), {}, {}
  for name, operator in pairs(held.diagonal) do
    diagonal[name] = operator:unconstrained()
  end
  for k, coupling in ipairs(held.couplings) do
    couplings[k] = changed(coupling, { constrained = false, kernels = coupling.kernels })
  end
  return System._new(self.names, diagonal, couplings, self.is_symmetric, held.widths)
end

---The diagonal, as a new vector.
---@return gpuport.Array
function System:diagonal()
  local held = self:_state()
  return held.packing:build(function(name, layout)
    return layout:own_rows(held.diagonal[name]:diagonal())
  end)
end

---The operator as a sparse matrix, whose rows are those of a vector from `pack`.
---@param options? gpuport.AssembleOptions
---@return gpuport.Sparse
function System:assemble(options)
  local held, grid, sizes, masks, is_mass = self:_state(), {}, {}, {}, true
  options = fixed_rows.check_options(options)
  local device = gp.device(options.device or self.device)
  for i, test in ipairs(self.names) do
    grid[i], sizes[i] = {}, held.diagonal[test].dofs
    for j, trial in ipairs(self.names) do
      local state = i == j and held.diagonal[test]:_state() or self:_coupling(test, trial)
      grid[i][j] = i == j and held.diagonal[test]:assemble { device = device }
        or state and state.layout:assemble(state, device)
      is_mass = is_mass and terms.are_masses(state and state.terms or {})
    end
    local own = fixed_rows.known[grid[i][i]]
    masks[i] = own and own.mask or gp.zeros(sizes[i], { device = "cpu", dtype = "bool" })
  end
  local matrix = blocks.join(grid, sizes)
  for _, row in ipairs(grid) do
    for _, block in pairs(row) do
      block:free()
    end
  end
  return fixed_rows.treat(matrix, { mask = gp.concat(masks), is_mass = is_mass }, options.dirichlet)
end

---Releases the operator's memory now.
function System:free()
  local held = self._held
  self._held = nil
  if held and held.preconditioner then
    held.preconditioner:free()
  end
  for _, operator in pairs(held and held.diagonal or {}) do
    operator:free()
  end
  for _, coupling in ipairs(held and held.couplings or {}) do
    terms.free_kernels(coupling)
  end
end

function System:__tostring()
  if not self._held then
    return "SystemOperator (freed)"
  end
  local format = "SystemOperator on %s: %d DoFs of %s on %s"
  return format:format(table.concat(self.names, ", "), self.dofs, self.dtype, self.device.label)
end

return System
