-- A Jacobian's block as the terms of an operator. The mass, the Laplacian and isotropic elasticity
-- are recognised, since they have kernels of their own.

local Quantity = require "gpuport.fem.quantity"
local Setup = require "gpuport.fem.form.setup"
local anchored = require "gpuport.fem.cut.anchored"
local expression = require "gpuport.fem.form.expression"
local identity = require "gpuport.fem.form.identity"
local numbers = require "gpuport.tracing.numbers"
local terms = require "gpuport.fem.terms"

local operator_terms = {}

local zero = expression.zero

---The coefficient of each kind of term, if those are all that the block is.
local function find_coefficients(block)
  local found = { mass = block:entry(1, 0, 1, 0), lambda = zero, mu = zero }
  if #block.leaves == block.integral.dim then
    found.lambda, found.mu = block:entry(1, 1, 2, 2), block:entry(1, 2, 2, 1)
  end
  found.laplace = block:entry(1, 2, 1, 2) - found.mu
  local fits = block:all_entries(function(i, a, j, b)
    local expected = i == j and a == b and (a == 0 and found.mass or found.laplace + found.mu)
      or zero
    expected = expected
      + (i == a and j == b and found.lambda or zero)
      + (i == b and j == a and found.mu or zero)
    return identity.holds(expected, block:entry(i, a, j, b))
  end)
  for kind, node in pairs(found) do
    found[kind] = identity.fingerprint(node) ~= 0 and node or nil
  end
  return fits and found
end

---Their kernels have their own quadrature, which must give the same integrals as the residual's.
local function suits_built_in_rule(block, found)
  local integral = block.integral
  local order = integral.unknowns[block.test].order
  if integral.cell_tags or integral.faces and (found.laplace or found.lambda or found.mu) then
    return false
  elseif block.is_principal or integral.degree or order ~= integral.lead.order then
    return block.is_principal == true
  end
  local degree_of, affine_degree = integral:degrees(), integral:affine_degree()
  for kind, node in pairs(found) do
    local degree = degree_of(node) + 2 * order - (kind == "mass" and 0 or 2)
    if affine_degree and degree > affine_degree and not integral.lead.is_tensor then
      return false
    end
  end
  return true
end

local function constant_value(node, given)
  local values = {}
  for _, at in ipairs(expression.walk { node }) do
    if at.op == "leaf" and not (at.kind == "input" and given[at.name].numbers) then
      return nil
    end
    values[at] = at.op == "leaf" and given[at.name].numbers[at.number] + 0.0
      or at.op == "constant" and at.value
      or numbers.operations[at.op](values[at[1]], at.value or values[at[2]], values[at[3]])
  end
  return math.type(values[node]) and math.abs(values[node]) < math.huge and values[node] or nil
end

local function varies_within_cells(block, node)
  for _, at in ipairs(expression.walk { node }) do
    if
      at.kind == "geometry"
      or at.kind == "input" and block.integral:degrees()(at) > 0
      or at.kind == "input" and block.integral.given[at.name].layout
    then
      return true
    end
  end
  return false
end

local function quantity_of(block, kind, node, given)
  local what = "the form's derivative"
  local value = constant_value(node, given)
  if value then
    return Quantity.uniform(value, 1, what)
  end
  local varies = varies_within_cells(block, node)
  return Quantity.computed(what, varies, function(cells, _, are_anchors)
    local dim, root, own = block.integral.dim, node, given
    if are_anchors then
      root, own = anchored.value(node, given, dim)
    end
    local values = block
      :cached((are_anchors and "anchored " or "coefficient ") .. kind, function()
        return Setup.new({ root }, own, dim)
      end)
      :at_points(cells, own)[1]
    return varies and values or values:slice({}, { 1, 1 }, {}):clone()
  end)
end

---An expression of a form's term, which is zero in the cells that it leaves out.
---@param term gpuport._Term
---@param name string The same for the same expression.
---@param node gpuport._Node
---@return gpuport._Quantity
function operator_terms.quantity(term, name, node)
  local quantity, tags =
    quantity_of(term.block, name, node, term.given), term.block.integral.cell_tags
  return tags and quantity:times(Quantity.of_tags(tags)) or quantity
end

local function new_term(kind, block, node, given, factor)
  return terms.new {
    kind = kind,
    faces = block.integral.faces,
    coefficient = quantity_of(block, kind, node, given),
    factor = factor,
  }
end

---Multigrid judges it by the built-in term that it is most like.
local function general_term(block, given, factor)
  local dim, components = block.integral.dim, #block.leaves
  local has_stiffness = block.test_terms ~= "value" and block.trial_terms ~= "value"
  local size = zero
  for i = 1, block.test == block.trial and components or 0 do
    for axis = has_stiffness and 1 or 0, has_stiffness and dim or 0 do
      size = size + block:entry(i, axis, i, axis)
    end
  end
  local share = expression.constant(1 / (components * (has_stiffness and dim or 1)))
  local term = new_term("form", block, share * size, given, factor)
  local couples = block.test == block.trial
    and components == dim
    and block:entry(1, 2, 2, 1) ~= zero
  term.block, term.given = block, given
  term.like = not has_stiffness and "mass" or couples and "mu" or "laplace"
  return term
end

---@param block gpuport._JacobianBlock
---@param given gpuport._Inputs
---@param factor number
---@return gpuport._Term[]
function operator_terms.of(block, given, factor)
  local found = block:cached("recognition", function()
    local coefficients = block.test == block.trial and find_coefficients(block)
    return { coefficients and suits_built_in_rule(block, coefficients) and coefficients }
  end)[1]
  if not found then
    return { block.test_terms and general_term(block, given, factor) }
  end
  local list = {}
  for _, kind in ipairs { "mass", "laplace", "lambda", "mu" } do
    list[#list + 1] = found[kind] and new_term(kind, block, found[kind], given, factor)
  end
  return list
end

-- As much of it as makes the term positive.
local function mean_entry(block, is_chosen, factor)
  local sum, count = zero, 0
  block:all_entries(function(i, a, j, b)
    if is_chosen(i, a, j, b) then
      sum, count = sum + block:entry(i, a, j, b), count + 1
    end
    return true
  end)
  local is_zero = identity.fingerprint(sum) == 0
  return is_zero and zero
    or expression.operation(
      "max",
      expression.constant((factor < 0 and -1 or 1) / count) * sum,
      zero
    )
end

-- Which entries each kind of term has alone.
local patterns = {
  mass = function(i, a, j, b)
    return i == j and a == 0 and b == 0
  end,
  laplace = function(i, a, j, b)
    return i == j and a == b and a > 0
  end,
  lambda = function(i, a, j, b)
    return i == a and j == b and i ~= j
  end,
  mu = function(i, a, j, b)
    return i == j and a == b and a > 0 and a ~= i
  end,
}

local kinds_like = {
  mass = { "mass" },
  laplace = { "mass", "laplace" },
  mu = { "mass", "lambda", "mu" },
}

---The built-in terms that are closest to a form's.
---@param term gpuport._Term
---@return gpuport._Term[]
function operator_terms.isotropic(term)
  local block, list = term.block, {} ---@cast block -?
  for _, kind in ipairs(kinds_like[term.faces and "mass" or term.like]) do
    local node = mean_entry(block, patterns[kind], term.factor)
    if node ~= zero then
      local name = ("isotropic %s %s"):format(kind, term.factor < 0)
      local part = new_term(name, block, node, term.given, math.abs(term.factor))
      part.kind, part.coefficient = kind, operator_terms.quantity(term, name, node)
      table.insert(list, part)
    end
  end
  return list
end

return operator_terms
