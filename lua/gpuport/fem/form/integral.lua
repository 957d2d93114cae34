-- One integral of a form: a traced function over some cells or faces.

local Layout = require "gpuport.fem.layout"
local Setup = require "gpuport.fem.form.setup"
local anchored = require "gpuport.fem.cut.anchored"
local check = require "gpuport.check"
local core = require "gpuport.core"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local inputs = require "gpuport.fem.form.inputs"
local point_terms = require "gpuport.fem.form.point_terms"
local tags = require "gpuport.mesh.tags"
local terms = require "gpuport.fem.terms"
local trace = require "gpuport.fem.form.trace"

local MAX_DEGREE = 21

---@class (private) gpuport._Integral
---@field dim integer
---@field faces? gpuport._Faces
---@field cell_tags? integer[] Stored ones.
---@field degree? integer The user's.
---@field given gpuport._Inputs The latest. A change replaces the table, so a holder keeps the old.
---@field unknowns table<string, gpuport._Layout>
---@field lead gpuport._Layout The one of the highest order, whose Gauss points all of them use.
---@field fluxes table<string, gpuport._Terms> By test function, along x, y and z.
---@field captures gpuport._Captures
---@field made table What is derived from the fluxes, as long as each input keeps its kind.
local Integral = { options = { "boundary", "cells", "degree", "inputs" } }
Integral.__index = Integral

local function check_name(given, name)
  if type(name) ~= "string" then
    check.expected(name, "each input's name", "a string")
  elseif trace.reserved[name] or name:find "^grad_" or given[name] and name ~= "t" then
    check.fail("q.%s has a meaning already; choose another name", name)
  end
end

---All but the fluxes.
---@param unknowns table<string, gpuport._Layout>
---@param lead gpuport._Layout
---@param options table
---@return gpuport._Integral
function Integral.new(unknowns, lead, options)
  if options.boundary and options.cells then
    check.fail "an integral is over cells or over a boundary; add two forms to have both"
  end
  local self =
    setmetatable({ dim = lead.dim, unknowns = unknowns, lead = lead, made = {} }, Integral)
  self.faces = options.boundary and Layout.faces_with_area(lead.mesh, options.boundary)
  self.cell_tags = options.cells and tags.cells(lead.mesh, options.cells)
  self.degree = options.degree
    and math.max(check.integer(options.degree, "the degree", 0, MAX_DEGREE), 1)
  self.given = { t = { shape = {}, numbers = { 0 } } }
  for name, layout in pairs(unknowns) do
    check_name(self.given, name)
    self.given[name] = inputs.of_field(layout)
  end
  for name, value in pairs(check.type(options.inputs or {}, "table", "inputs")) do
    check_name(unknowns, name)
    self.given[name] = inputs.read(lead, value, name)
  end
  return self
end

---@param body function
---@param flatten fun(...: any): any[]
---@return gpuport._Node[]
function Integral:trace(body, flatten)
  local results
  results, self.captures = trace.run(body, self.given, self.dim, self.faces, flatten)
  if self.lead.is_immersed then
    results, self.given = anchored.continue(results, self.given, self.dim)
  end
  return results
end

---@param name string
---@param value any
function Integral:set(name, value)
  local old = self.given[name]
  local new = inputs.read(old.layout or self.lead, value, name)
  if
    table.concat(old.shape, " ") ~= table.concat(new.shape, " ") or old.layout and not new.layout
  then
    local tensor = require "gpuport.tensor"
    local kind = old.layout and "a field whose value is " or ""
    check.fail("the input %s must stay %s%s", name, kind, tensor.describe(old.shape))
  elseif inputs.variation(old) ~= inputs.variation(new) or old.layout ~= new.layout then
    self.made = {}
  end
  self.given =
    self:with(self.lead.is_immersed and anchored.inputs(name, new) or { [name] = new }, true)
end

---The inputs, with some fields for the unknowns.
---@param fields table<string, any> This process's rows.
---@param are_inputs? boolean Whether they are whole gpuport._Input.
---@return gpuport._Inputs
function Integral:with(fields, are_inputs)
  local given = {}
  for name, input in pairs(self.given) do
    given[name] = fields[name]
        and (are_inputs and fields[name] or inputs.of_field(input.layout, fields[name]))
      or input
  end
  return given
end

---@generic T
---@param key string
---@param make fun(): T
---@return T
function Integral:cached(key, make)
  self.made[key] = self.made[key] or make()
  return self.made[key]
end

---The unknowns that one test function's fluxes depend on, as a set of names.
---@param test string
---@return table<string, boolean>
function Integral:unknowns_in(test)
  return self:cached("unknowns in " .. test, function()
    local names = {}
    for _, node in ipairs(expression.walk(point_terms.list(self.fluxes[test]))) do
      if self.unknowns[node.name] then
        names[node.name] = true
      end
    end
    return names
  end)
end

local function degree_of_leaf(self, leaf)
  local input = self.given[leaf.name]
  if leaf.kind == "geometry" then
    return geometry.axis_of(leaf) and 1 or 0
  elseif input.layout then
    return input.layout.order - (leaf.axis > 0 and 1 or 0)
  end
  return inputs.variation(input) == "point" and math.huge or 0
end

---Gives an expression's degree as a polynomial on an affine simplex, which may be infinite.
---@return fun(node: gpuport._Node): number
function Integral:degrees()
  return expression.memoized(function(node, of)
    if node.op == "leaf" then
      return degree_of_leaf(self, node)
    end
    local a, b, c =
      node[1] and of(node[1]) or 0, node[2] and of(node[2]) or 0, node[3] and of(node[3]) or 0
    if node.op == "add" or node.op == "sub" or node.op == "neg" then
      return math.max(a, b)
    elseif node.op == "mul" or node.op == "div" and b == 0 then
      return a + b
    end
    return a + b + c == 0 and 0 or node.op == "where" and a == 0 and math.max(b, c) or math.huge
  end)
end

local function has_only_gradients(self, node)
  for _, leaf in ipairs(expression.walk { node }) do
    if
      leaf.op == "leaf"
      and degree_of_leaf(self, leaf) > 0
      and not (leaf.axis > 0 and self.unknowns[leaf.name])
    then
      return false
    end
  end
  return true
end

---The degree that affine simplices need, where that is below twice the order. A flux that depends
---on gradients alone keeps the order of convergence with the rule of a linear one.
---@return integer?
function Integral:affine_degree()
  return self:cached("affine degree", function()
    local degree_of, most = self:degrees(), 1
    for name, fluxes in pairs(self.fluxes) do
      local order = self.unknowns[name].order
      for _, own in ipairs(fluxes) do
        for axis, flux in pairs(own) do
          local degree = degree_of(flux)
          if axis > 0 and has_only_gradients(self, flux) then
            degree = math.min(degree, self.lead.order - 1)
          end
          most = flux == expression.zero and most
            or math.max(most, degree + order - (axis > 0 and 1 or 0))
        end
      end
    end
    return { not self.degree and most < 2 * self.lead.order and most or nil }
  end)[1]
end

---The cells or faces for a test function's space, which may also be one of a lower order.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param role? "inner"|"interface"
---@param only_hanging? boolean
---@return userdata
function Integral:cells(layout, device, role, only_hanging)
  local lead, affine_degree = layout, self:affine_degree()
  local is_own = layout.order == self.lead.order
  for _, unknown in pairs(self.unknowns) do
    is_own = is_own or unknown == layout
  end
  if is_own then
    lead = layout.order == self.lead.order and layout or self.lead
  else
    affine_degree = affine_degree and math.max(2 * layout.order - 2, 1)
    affine_degree = self:tests_only_gradients() and affine_degree or nil
  end
  affine_degree = not lead.is_tensor and affine_degree or nil
  local degree = is_own and self.degree or nil
  local key = ("%s%s%s"):format(
    role or "",
    terms.faces_key(self.faces),
    only_hanging and " hanging" or ""
  )
  if self.cell_tags or degree or affine_degree then
    key = ("%s %s of degree %s %s"):format(
      key,
      table.concat(self.cell_tags or {}, " "),
      degree,
      affine_degree
    )
  end
  local cells = lead:cached(key, device, function()
    local choice = self.cell_tags or self.faces
    return (
      core.fem_cells(
        lead.numbering,
        device,
        choice,
        only_hanging,
        role,
        self.cell_tags,
        degree,
        affine_degree
      )
    )
  end)
  return layout:same_cells(cells)
end

---Whether the Jacobian has no term with a test function's value, such as a mass.
---@return boolean
function Integral:tests_only_gradients()
  for _, fluxes in pairs(self.fluxes) do
    for _, node in ipairs(expression.walk(point_terms.list(fluxes, "value"))) do
      if self.unknowns[node.name] then
        return false
      end
    end
  end
  return true
end

local infinity = expression.constant(math.huge) -- Only `derivative` compares with it.

---Whether the fluxes choose between branches by the unknowns, as in contact.
---@return boolean
function Integral:has_kink()
  local varies = expression.memoized(function(node, of)
    local found = self.unknowns[node.name] ~= nil
    for _, operand in ipairs(node) do
      found = found or of(operand)
    end
    return found
  end)
  for _, fluxes in pairs(self.fluxes) do
    for _, node in ipairs(expression.walk(point_terms.list(fluxes))) do
      local choice = (node.op == "max" or node.op == "min") and node
        or node.op == "where" and node[1][2] ~= infinity and node[1]
      if choice and varies(choice) then
        return true
      end
    end
  end
  return false
end

---Adds a multiple of its integral against each test function of one field.
---@param sums gpuport.Array
---@param name string
---@param given gpuport._Inputs
---@param factor number
---@param constrained boolean
function Integral:add_residual(sums, name, given, factor, constrained)
  local choice = point_terms.choose(self.fluxes[name])
  if not choice then
    return
  end
  given[""] = { shape = {}, numbers = { factor } }
  local setup = self:cached("residual of " .. name, function()
    local measure = expression.leaf("input", "", 1) * geometry.weight * geometry.volume
    local fluxes = point_terms.map(self.fluxes[name], function(flux)
      return measure * flux
    end)
    return Setup.new(
      point_terms.list(geometry.to_reference(fluxes, self.dim), choice),
      given,
      self.dim
    )
  end)
  local cells = self:cells(self.unknowns[name], sums.device)
  setup:run(cells, given, false, core.fem_integrate_tape, sums, choice, false, constrained)
end

return Integral
