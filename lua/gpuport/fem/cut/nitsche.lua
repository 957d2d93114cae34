-- Dirichlet conditions on an immersed surface, by Nitsche's method.
--
-- With e = u - g on the faces, an integral of f1 : grad v gains three terms there: the flux
-- -f1 n . v, what the jump -e n in the gradient of u does to the fluxes, and a penalty on e. All
-- come from the integral's own derivatives, so any physics has them.

local Block = require "gpuport.fem.form.jacobian_block"
local Integral = require "gpuport.fem.form.integral"
local Quantity = require "gpuport.fem.quantity"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local point_terms = require "gpuport.fem.form.point_terms"
local scales = require "gpuport.fem.cut.scales"
local terms = require "gpuport.fem.terms"

local nitsche = {}

local zero = expression.zero
local PENALTY, VALUE = "=penalty", "=value" -- Inputs, under names that no user's can have.

---@class (private) gpuport._Support
---@field faces gpuport._Faces
---@field components integer A bit for each.

local function union(faces, more)
  if faces == true or more == true then
    return true
  end
  local all, seen = {}, {}
  for _, list in ipairs { faces, more } do
    for _, tag in ipairs(list) do
      all[#all + 1], seen[tag] = not seen[tag] and tag or nil, true
    end
  end
  table.sort(all)
  return all
end

---A layout's conditions, with each component in at most one.
---@param layout gpuport._Layout
---@return gpuport._Support[]
function nitsche.supports(layout)
  local supports, by_key = {}, {}
  for component = 0, layout.components - 1 do
    local faces = {}
    for _, condition in ipairs(layout.conditions) do
      faces = condition.components >> component & 1 == 1 and union(faces, condition.faces) or faces
    end
    local key = terms.faces_key(faces)
    if not by_key[key] and (faces == true or #faces > 0) then
      by_key[key] = { faces = faces, components = 0 }
      table.insert(supports, by_key[key])
    end
    if by_key[key] then
      by_key[key].components = by_key[key].components | 1 << component
    end
  end
  return supports
end

---A term as a block of an integral, and the inputs of that.
---@param term gpuport._Term
---@param layout gpuport._Layout
---@return gpuport._JacobianBlock
---@return gpuport._Inputs
function nitsche.block_of(term, layout)
  if term.block then
    return term.block, term.given
  end
  local k = term.coefficient.constant and term.coefficient.constant[1] or term.coefficient
  local integral = Integral.new({ u = layout }, layout, { inputs = { k = k } })
  local u = point_terms.of_field("u", layout.components, layout.dim)
  local function slope(i, a)
    return u[i][a]
  end
  integral.fluxes = {
    u = point_terms.build(layout.components, layout.dim, function(i, a)
      local flux = a > 0 and terms.flux(term.kind, slope, layout.dim, i, a)
      return flux and expression.leaf("input", "k", 1) * flux or zero
    end),
  }
  return Block.of(integral, "u", "u"), integral.given
end

local function has(components, component)
  return components >> (component - 1) & 1 == 1
end

local function across(dim, entry)
  local sum = zero
  for axis = 1, dim do
    sum = sum + geometry.normal[axis] * entry(axis)
  end
  return sum
end

---What the flux (i, a) gains for each unit of e in the component j.
local function response(block, i, a, j)
  local gain = -across(block.integral.dim, function(b)
    return block:entry(i, a, j, b)
  end)
  return gain
    + (
      block.test == block.trial and i == j and a == 0 and expression.leaf("input", PENALTY, 1)
      or zero
    )
end

local function with_inputs(given, more)
  for name, input in pairs(given) do
    more[name] = more[name] or input
  end
  return more
end

---The same integral over some faces.
local function on_faces(integral, faces, given)
  local moved = setmetatable({ faces = faces, made = {}, given = given }, Integral)
  moved.dim, moved.unknowns, moved.lead = integral.dim, integral.unknowns, integral.lead
  moved.fluxes = {}
  return moved
end

---The input with each cell's penalty.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param faces gpuport._Faces
---@param stiffness any
---@param order integer
---@return gpuport._Inputs
function nitsche.penalty(layout, device, faces, stiffness, order)
  local values = stiffness * scales.penalties(layout, device, faces, order)
  return { [PENALTY] = { shape = {}, quantity = Quantity.of_cells(values, "the penalty") } }
end

-- An integral over some cells only has no terms on the faces of the others.
local function restricted(integral, given)
  if not integral.cell_tags then
    return expression.one
  end
  given["=cells"] = { shape = {}, quantity = Quantity.of_tags(integral.cell_tags) }
  return expression.leaf("input", "=cells", 1)
end

---A block's terms on a support, for the Jacobian. They leave out what vanishes with e.
---@param block gpuport._JacobianBlock
---@param given gpuport._Inputs
---@param penalty gpuport._Inputs
---@param faces gpuport._Faces
---@param tests integer The test function's components that are held there.
---@param trials integer Likewise.
---@return gpuport._JacobianBlock
---@return gpuport._Inputs
function nitsche.jacobian(block, given, penalty, faces, tests, trials)
  given = with_inputs(given, with_inputs(penalty, {}))
  local share = restricted(block.integral, given)
  local key = ("Nitsche on %s, %d %d"):format(terms.faces_key(faces), tests, trials)
  local on_support = block:cached(key, function()
    return block:of_entries(on_faces(block.integral, faces, given), function(i, a, j, b)
      local flux = a == 0
        and has(tests, i)
        and across(block.integral.dim, function(axis)
          return block:entry(i, axis, j, b)
        end)
      return share
        * ((b == 0 and has(trials, j) and response(block, i, a, j) or zero) - (flux or zero))
    end)
  end)
  return on_support, given
end

---Adds a multiple of a support's terms to the residual of one field, which the block tests.
---@param sums gpuport.Array
---@param block gpuport._JacobianBlock By the field that is held.
---@param given gpuport._Inputs
---@param penalty gpuport._Inputs
---@param support gpuport._Support
---@param factor number
---@param value? gpuport._Input With this, only the terms that are linear in e, for e = -value.
function nitsche.add_residual(sums, block, given, penalty, support, factor, value)
  local source, components = block.integral, support.components
  given = with_inputs(given, with_inputs(penalty, { [VALUE] = value }))
  local share = restricted(source, given)
  local kind = value and (value.numbers and "numbers" or value.field and "field" or "function")
  local key = ("Nitsche residual on %s, %d %s"):format(
    terms.faces_key(support.faces),
    components,
    kind
  )
  local integral = block:cached(key, function()
    local moved, fluxes = on_faces(source, support.faces, given), source.fluxes[block.test]
    moved.fluxes[block.test] = point_terms.build(#fluxes, source.dim, function(i, a)
      local sum = zero
      for j, own in ipairs(block.leaves) do
        local e = value and -expression.leaf("input", VALUE, j) or own[0]
        sum = sum + (has(components, j) and response(block, i, a, j) * e or zero)
      end
      if a == 0 and not value and block.test == block.trial and has(components, i) then
        sum = sum - across(source.dim, function(axis)
          return fluxes[i][axis]
        end)
      end
      return share * sum
    end)
    return moved
  end)
  integral:add_residual(sums, block.test, given, factor, false)
end

return nitsche
