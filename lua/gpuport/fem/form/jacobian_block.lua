-- The derivative of one integral's fluxes for one field, by one field. It has no state of its own.

local Setup = require "gpuport.fem.form.setup"
local core = require "gpuport.core"
local derivative = require "gpuport.fem.form.derivative"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local identity = require "gpuport.fem.form.identity"
local linear_tape = require "gpuport.fem.form.linear_tape"
local point_terms = require "gpuport.fem.form.point_terms"

---@class (private) gpuport._JacobianBlock
---@field integral gpuport._Integral
---@field test string
---@field trial string
---@field leaves gpuport._Terms The trial field's.
---@field entries gpuport._Terms[][] By its component and axis: the fluxes' derivatives by it.
---@field test_terms? "value"|"gradient"|"both" Nil if the block is zero.
---@field trial_terms "value"|"gradient"|"both"
---@field direction gpuport._Terms Along the reference axes.
---@field directions gpuport._Node[] Those that the linear tape takes.
---@field is_principal? boolean
---@field made table
local Block = {}
Block.__index = Block

local zero, one = expression.zero, expression.one

local function unless_vanishing(node)
  return identity.fingerprint(node) == 0 and zero or node
end

---The fluxes' changes, for a change of the trial field's terms.
function Block:along(change)
  local seeds, dim = {}, self.integral.dim
  local changes = point_terms.list(change)
  for k, leaf in ipairs(point_terms.list(self.leaves)) do
    seeds[leaf] = changes[k]
  end
  local fluxes = point_terms.list(self.integral.fluxes[self.test])
  return point_terms.from_list(derivative.along(fluxes, seeds), dim)
end

local function unit(terms, chosen)
  return point_terms.map(terms, function(term)
    return term == chosen and one or zero
  end)
end

---Completes a block from its entries.
local function choose_terms(self)
  local all = {}
  for _, column in ipairs(point_terms.list(self.entries)) do
    table.move(column, 1, #column, #all + 1, all)
  end
  self.test_terms = point_terms.choose(all)
  self.trial_terms = point_terms.choose(self.entries, point_terms.choose) or "both"
  local used, direction = {}, point_terms.of_field("", #self.leaves, self.integral.dim, "direction")
  self.directions = point_terms.list(direction, self.trial_terms)
  for _, leaf in ipairs(self.directions) do
    used[leaf] = leaf
  end
  self.direction = point_terms.map(direction, function(leaf)
    return used[leaf] or zero
  end)
  return self
end

local function new(integral, test, trial)
  local self = setmetatable({ integral = integral, test = test, trial = trial, made = {} }, Block)
  self.leaves = point_terms.of_field(trial, integral.unknowns[trial].components, integral.dim)
  self.entries = point_terms.map(self.leaves, function(leaf)
    return point_terms.map(self:along(unit(self.leaves, leaf)), unless_vanishing)
  end)
  return choose_terms(self)
end

---@param integral gpuport._Integral
---@param test string
---@param trial string
---@return gpuport._JacobianBlock
function Block.of(integral, test, trial)
  return integral:cached(("derivative of %s by %s"):format(test, trial), function()
    return new(integral, test, trial)
  end)
end

---The derivative of a flux by a term of the trial field. Axis 0 is the value.
---@param i integer The test function's component,
---@param a integer and axis.
---@param j integer The trial function's,
---@param b integer likewise.
---@return gpuport._Node
function Block:entry(i, a, j, b)
  return self.entries[j][b][i][a]
end

---Whether `test` holds for every entry's indices.
---@param test fun(i: integer, a: integer, j: integer, b: integer): boolean
---@return boolean
function Block:all_entries(test)
  local dim = self.integral.dim
  for row = 0, #self.entries[1][0] * (dim + 1) - 1 do
    for column = 0, #self.leaves * (dim + 1) - 1 do
      if
        not test(row // (dim + 1) + 1, row % (dim + 1), column // (dim + 1) + 1, column % (dim + 1))
      then
        return false
      end
    end
  end
  return true
end

---Whether it is the transpose of the block across the diagonal.
---@return boolean
function Block:is_symmetric()
  local mirror = self.test == self.trial and self or Block.of(self.integral, self.trial, self.test)
  return self:cached("symmetry", function()
    return {
      self:all_entries(function(i, a, j, b)
        return identity.holds(self:entry(i, a, j, b), mirror:entry(j, b, i, a))
      end),
    }
  end)[1]
end

local function principal_entry(self, i, a, j, b)
  if a > 0 and b > 0 then
    local entry, mirror = self:entry(i, a, j, b), self:entry(j, b, i, a)
    return identity.holds(entry, mirror) and entry or expression.constant(0.5) * (entry + mirror)
  end
  local reaction = a == b and i == j and self:entry(i, 0, i, 0) or zero
  return reaction == zero and zero or expression.operation("max", reaction, zero)
end

---A block between the same fields that has only a matrix, and no chain rule.
---@param integral gpuport._Integral
---@param entry fun(i: integer, a: integer, j: integer, b: integer): gpuport._Node
---@return gpuport._JacobianBlock
function Block:of_entries(integral, entry)
  local part = { integral = integral, test = self.test, trial = self.trial, made = {} }
  part.leaves, part.is_principal = self.leaves, true
  part.entries = point_terms.map(self.leaves, function(trial)
    return point_terms.build(#self.entries[1][0], integral.dim, function(i, a)
      return entry(i, a, trial.number, trial.axis)
    end)
  end)
  return choose_terms(setmetatable(part, Block))
end

---For a preconditioner of a block on the diagonal: its symmetric diffusion, and as much of its
---reaction as is positive.
---@return gpuport._JacobianBlock
function Block:principal_part()
  return self:cached("principal part", function()
    return self:of_entries(self.integral, function(...)
      return principal_entry(self, ...)
    end)
  end)
end

---Whether it depends on no unknown.
---@return boolean
function Block:is_constant()
  return self:all_entries(function(i, a, j, b)
    for _, node in ipairs(expression.walk { self:entry(i, a, j, b) }) do
      if self.integral.unknowns[node.name] then
        return false
      end
    end
    return true
  end)
end

---@generic T
---@param key string
---@param make fun(): T
---@return T
function Block:cached(key, make)
  self.made[key] = self.made[key] or make()
  return self.made[key]
end

local function in_reference(self, fluxes, measure)
  local weighted = point_terms.map(fluxes, function(flux)
    return measure * flux
  end)
  return point_terms.list(geometry.to_reference(weighted, self.integral.dim), self.test_terms)
end

---What the linear tape gives, by the chain rule.
---@return gpuport._Node[]
function Block:tangent()
  local change = geometry.to_physical(self.direction, self.integral.dim)
  return in_reference(self, self:along(change), geometry.weight * geometry.volume)
end

---The same for each direction alone, without the point's weight.
---@return gpuport._Node[][]
function Block:columns()
  return self:cached("columns", function()
    local columns, dim = {}, self.integral.dim
    for k, direction in ipairs(self.directions) do
      local change = geometry.to_physical(unit(self.direction, direction), dim)[direction.number]
      local fluxes = point_terms.build(#self.entries[1][0], dim, function(i, a)
        local sum = zero
        for b = 0, dim do
          sum = sum + change[b] * self:entry(i, a, direction.number, b)
        end
        return sum
      end)
      columns[k] = in_reference(self, fluxes, geometry.volume)
    end
    return columns
  end)
end

---Adds it to an operator's kernel.
---@param kernel userdata
---@param dtype string
---@param cells userdata The test functions'.
---@param source userdata The trial functions'.
---@param given gpuport._Inputs
---@param factor number
function Block:add_to(kernel, dtype, cells, source, given, factor)
  local blocks = { select(5, core.fem_describe_cells(cells)) }
  local shared <close> = Setup.shared_inputs()
  for number = 1, #blocks // 2 do
    local points, is_affine = blocks[2 * number - 1], blocks[2 * number]
    local plan = self:cached(("%d points, %s"):format(points, is_affine), function()
      local chosen = linear_tape.split(self, given, points, is_affine)
      return { split = chosen, setup = Setup.new(chosen.factors, given, self.integral.dim) }
    end)
    if not plan[dtype] then
      local graph, count = linear_tape.graph(plan.split, self.directions)
      plan[dtype] = core.fem_tape(graph, dtype, count, 0)
    end
    -- stylua: ignore
    plan.setup:run(cells, given, shared, core.fem_add_tape, kernel, source, plan[dtype],
      self.trial_terms, self.test_terms, plan.split.cell_factors, factor, number)
  end
end

---On faces: the derivatives of one component's normal flux, by each entry of the field's gradient.
---@param component integer
---@param cells userdata
---@param given gpuport._Inputs
---@return gpuport.Array
function Block:outflow_by_gradient(component, cells, given)
  local slopes = {}
  for k, column in ipairs(point_terms.list(self.entries, "gradient")) do
    slopes[k] = zero
    for axis, flux in ipairs(column[component]) do
      slopes[k] = slopes[k] + flux * geometry.normal[axis]
    end
  end
  return Setup.new(slopes, given, self.integral.dim):at_points(cells, given)
end

---What multiplies each product of two of a function's own terms, in the kernel's order.
local function square_weights(self)
  local choice = self.test_terms == self.trial_terms and self.test_terms or "both"
  local tested = point_terms.list(self.leaves, self.test_terms)
  local entries = {}
  for k, direction in ipairs(self.directions) do
    for row, leaf in ipairs(tested) do
      entries[("%d %d %d %d"):format(leaf.number, leaf.axis, direction.number, direction.axis)] =
        self:columns()[k][row]
    end
  end
  local function entry(a, b)
    return entries[("%d %d %d %d"):format(a.number, a.axis, b.number, b.axis)] or zero
  end
  local weights, measure = {}, expression.leaf("input", "", 1) * geometry.weight
  for _, own in ipairs(self.leaves) do
    local list = point_terms.list({ own }, choice)
    for k, a in ipairs(list) do
      for _, b in ipairs { table.unpack(list, 1, k) } do
        table.insert(weights, measure * (a == b and entry(a, a) or entry(a, b) + entry(b, a)))
      end
    end
  end
  return weights, choice
end

---Adds the diagonal of the cells that have no hanging nodes.
---@param diagonal gpuport.Array
---@param cells userdata
---@param given gpuport._Inputs
---@param factor number
function Block:add_diagonal(diagonal, cells, given, factor)
  given[""] = { shape = {}, numbers = { factor } }
  local plan = self:cached("diagonal", function()
    local weights, choice = square_weights(self)
    return { setup = Setup.new(weights, given, self.integral.dim), choice = choice }
  end)
  plan.setup:run(cells, given, false, core.fem_integrate_tape, diagonal, plan.choice, true, false)
end

return Block
