-- Quantities over a mesh, as users give them: coefficients, sources and boundary values.

local built_in = require "gpuport.formula.built_in"
local check = require "gpuport.check"
local continuation = require "gpuport.fem.cut.continuation"
local core = require "gpuport.core"
local gp = require "gpuport"
local parameters = require "gpuport.fem.parameters"
local tags = require "gpuport.mesh.tags"
local tracing = require "gpuport.tracing"
require "gpuport.formula.fuse" -- For the methods.

local INWARDS = 1e-7 -- Of a cell: more than a file's nodes are off the planes that they belong on.

---A number; a function of x, y and z; a table of those by tag or name; an array with a number
---for each cell; or a field, as `{space =, field =}` if it is of another space.
--- For a vector, a list of numbers, or a function with a result for each component.
---@alias gpuport.Quantity number|table|gpuport.Array|function

---@alias (private) gpuport._Values (number|gpuport.Array)[] One for each component.

---Exactly one of the optional fields is set.
---@class (private) gpuport._Quantity
---@field what string
---@field width integer
---@field on_faces boolean|nil
---@field constant? number[]
---@field formula? gpuport.Formula Of x, y, z and, on faces, the normal.
---@field graph? gpuport._Graph Its own.
---@field factors? gpuport._Quantity[] Two scalar ones,
---@field combine? fun(a: any, b: any): any and how it comes from their numbers or arrays.
---@field by_cell? gpuport.Array
---@field compute? fun(cells: userdata, quadrature: string, are_anchors: boolean): ...
---@field varies? boolean Whether the components that it gives vary within a cell.
---@field shape? integer[] A matrix's.
---@field by_tag? {tags: integer[], quantity: gpuport._Quantity}[]
local Quantity = {}
Quantity.__index = Quantity

---Whether a table lists a vector's components, rather than values by tag.
---@param value any
---@param width integer
---@return boolean
local function is_vector(value, width)
  for key in pairs(value) do
    if not tags.is_in_list(value, key) then
      return false
    end
  end
  return width > 1 and type(value[1]) == "number"
end

---Whether a user's value is a table by tag.
---@param value any
---@param width integer
---@return boolean
function Quantity.is_by_tag(value, width)
  return type(value) == "table" and getmetatable(value) == nil and not is_vector(value, width)
end

---The keys of a table by tag, in a fixed order: numbers, then names.
---@param by_tag table
---@return any[]
function Quantity.sorted_keys(by_tag)
  local keys = {}
  for key in pairs(by_tag) do
    if type(key) ~= "number" and type(key) ~= "string" then
      check.expected(key, "a tag", "an integer or a name")
    end
    table.insert(keys, key)
  end
  table.sort(keys, function(a, b)
    return type(a) == type(b) and a < b or type(a) < type(b)
  end)
  return keys
end

---@param number number
---@param width integer
---@return number[]
local function repeated(number, width)
  local list = {}
  for i = 1, width do
    list[i] = number
  end
  return list
end

---@param list any[]
---@param width integer
---@param what string
---@return number[]
local function check_constant(list, width, what)
  if #list ~= width then
    check.fail("%s must have %d components, got %d", what, width, #list)
  end
  for _, number in ipairs(list) do
    if type(number) ~= "number" or not (math.abs(number) < math.huge) then
      check.expected(number, what, "finite")
    end
  end
  return table.move(list, 1, width, 1, {})
end

-- The last trace of each function, since a loop in time gives the same one again and again.
local traces = setmetatable({}, { __mode = "k" })

---The formula keeps the present values of what the function has captured.
---@param body function
---@param width integer
---@param what string
---@param on_faces boolean?
---@return gpuport.Formula
---@return gpuport._Graph
local function trace(body, width, what, on_faces)
  local function results(first, ...)
    local is_list = type(first) == "table" and getmetatable(first) == nil
    local list = is_list and first or { first, ... }
    if #list ~= width then
      local noun = width == 1 and "value" or "values"
      check.fail("%s must give %d %s, got %d", what, width, noun, #list)
    end
    return table.unpack(list)
  end
  parameters.check(body, what, on_faces)
  local tolerant, count = built_in.ignoring_surplus(body), on_faces and 6 or 3
  local function run(...)
    return results(tolerant(...))
  end
  local last = traces[body]
  if not (last and #last.graph.inputs == count and tracing.still_gives(last.graph, run)) then
    local graph = tracing.trace_function(run, count)
    last =
      { graph = graph, formula = core.formula(graph, count, { body = run, without_body = {} }) }
    traces[body] = last
  end
  return last.formula, last.graph
end

---A quantity that is the same rule everywhere. A number stands for every component.
---@param value any
---@param width integer
---@param what string
---@param on_faces? boolean
---@return gpuport._Quantity
function Quantity.uniform(value, width, what, on_faces)
  local self = setmetatable({ what = what, width = width, on_faces = on_faces }, Quantity)
  if type(value) == "function" then
    self.formula, self.graph = trace(value, width, what, on_faces)
  elseif type(value) == "number" then
    self.constant = check_constant(repeated(value, width), width, what)
  elseif type(value) == "table" and is_vector(value, width) then
    self.constant = check_constant(value, width, what)
  elseif check.is(value, "Array") and #value.shape == 1 and value.size == width then
    self.constant = check_constant(value:totable(), width, what)
  else
    local plain = width == 1 and "a number" or ("a list of %d numbers"):format(width)
    check.expected(value, what, plain .. " or a function of x, y and z")
  end
  return self
end

---@param mesh gpuport.Mesh
---@param by_tag table
---@param self gpuport._Quantity
---@param needs_every_cell boolean?
local function split_by_tag(mesh, by_tag, self, needs_every_cell)
  local owners = {}
  self.by_tag = {}
  for _, key in ipairs(Quantity.sorted_keys(by_tag)) do
    local stored = tags.cells(mesh, key)
    for _, tag in ipairs(stored) do
      if owners[tag] then
        local format = "%s has two values for some cells: those of %s and %s"
        check.fail(format, self.what, check.describe(owners[tag]), check.describe(key))
      end
      owners[tag] = key
    end
    local what = ("%s of %s"):format(self.what, check.describe(key))
    local quantity = Quantity.uniform(by_tag[key], self.width, what)
    table.insert(self.by_tag, { tags = stored, quantity = quantity })
  end
  local groups = tags.groups(mesh, "cell")
  for _, tag in ipairs(needs_every_cell and groups.tags or {}) do
    for _, stored in ipairs(groups.stored[tag]) do
      if not owners[stored] then
        local format = "%s has no value for the cells of tag %d; the mesh has %s"
        check.fail(format, self.what, tag, tags.describe(groups))
      end
    end
  end
end

---@param values gpuport.Array One for each of this process's cells, in f64.
---@param what string
---@return gpuport._Quantity
function Quantity.of_cells(values, what)
  return setmetatable({ what = what, width = 1, by_cell = values }, Quantity)
end

---1 on the cells with some stored tags, and 0 on the others.
---@param stored integer[]
---@return gpuport._Quantity
function Quantity.of_tags(stored)
  local part = { tags = stored, quantity = Quantity.uniform(1, 1, "a tag") }
  return setmetatable({ what = "a tag", width = 1, by_tag = { part } }, Quantity)
end

---@param what string
---@param varies boolean
---@param compute fun(cells: userdata, quadrature: string, are_anchors: boolean): ...
---@return gpuport._Quantity
function Quantity.computed(what, varies, compute)
  return setmetatable({ what = what, width = 1, varies = varies, compute = compute }, Quantity)
end

---A copy of this process's rows, if a value is `{space =, field =}` or a field of the layout.
---@param layout gpuport._Layout
---@param value any
---@param what string
---@return gpuport._Layout? layout The field's own.
---@return gpuport.Array? field
function Quantity.read_field(layout, value, what)
  local own = layout
  if type(value) == "table" and not getmetatable(value) and value.space and value.field then
    own = require("gpuport.fem.space")._layout(value.space, "the space of " .. what)
    value = check.options(value, { "space", "field" }).field
    if not own:has_mesh_of(layout) then
      check.fail("%s is a field on another mesh; move it with a probe", what)
    end
  elseif not layout:is_field(value) then
    return nil
  elseif #value.shape == 1 and value.size == layout.total.cells and check.is(value, "Array") then
    return nil
  end
  return own, own:check_field(value, what):clone()
end

---A field's values or gradients at the points of any set on its mesh.
---@param layout gpuport._Layout
---@param field gpuport.Array
---@param cells userdata
---@param quadrature string
---@param task "values"|"gradients"
---@return gpuport.Array
function Quantity.field_on(layout, field, cells, quadrature, task)
  local device = core.fem_describe_cells(cells)
  field = field.device == device and field or field:to(device)
  return require("gpuport.fem.materials").evaluate(
    layout,
    layout:same_cells(cells),
    quadrature,
    task,
    field
  )
end

local function of_scalar_field(layout, field, what)
  if layout.components > 1 then
    check.fail("%s must be a scalar field, got one with %d components", what, layout.components)
  end
  return Quantity.computed(what, true, function(cells, quadrature)
    return Quantity.field_on(layout, field, cells, quadrature, "values")[1]
  end)
end

---@return boolean
function Quantity:varies_within_cells()
  for _, part in ipairs(self.by_tag or self.factors or {}) do
    if (part.quantity or part):varies_within_cells() then
      return true
    end
  end
  return self.formula ~= nil or self.varies == true
end

---A quantity in the cells, which may also go by cell tag, or be an array with a value for each.
---@param layout gpuport._Layout
---@param value any
---@param width integer
---@param what string
---@param needs_every_cell? boolean Otherwise a table may leave tags out, and they get zero.
---@return gpuport._Quantity
function Quantity.in_cells(layout, value, width, what, needs_every_cell)
  local self = setmetatable({ what = what, width = width }, Quantity)
  local of_field, field = Quantity.read_field(layout, width == 1 and value, what)
  if of_field then
    return of_scalar_field(of_field, field, what)
  elseif Quantity.is_by_tag(value, width) then
    split_by_tag(layout.mesh, value, self, needs_every_cell)
  elseif check.is(value, "Array") and width == 1 and value.size > 1 then
    if #value.shape ~= 1 or value.size ~= layout.total.cells then
      local format = "as an array, %s needs a value for each of the %d cells, got the shape {%s}"
      check.fail(format, what, layout.total.cells, table.concat(value.shape, ", "))
    end
    self.by_cell = layout:own_cells(value):astype "f64"
  elseif getmetatable(value) == Quantity then
    return value
  else
    return Quantity.uniform(value, width, what)
  end
  return self
end

---A function of two scalar quantities.
---@param other gpuport._Quantity
---@param combine fun(a: any, b: any): any
---@return gpuport._Quantity
function Quantity:with(other, combine)
  local combined = setmetatable({ what = self.what, width = 1 }, Quantity)
  if self.constant and other.constant then
    combined.constant = { combine(self.constant[1], other.constant[1]) + 0.0 }
  else
    combined.factors, combined.combine = { self, other }, combine
  end
  return combined
end

local function product(a, b)
  return a * b
end

---@param other gpuport._Quantity
---@return gpuport._Quantity
function Quantity:times(other)
  return self:with(other, product)
end

local function sum(a, b)
  return a + b
end

---@param other gpuport._Quantity
---@return gpuport._Quantity
function Quantity:plus(other)
  return self:with(other, sum)
end

---The first three of a list of arrays, with zero for a missing third.
---@param rows gpuport.Array
---@return any, any, any
local function xyz(rows)
  return rows[1], rows[2], #rows == 3 and rows[3] or 0.0
end

local continued = setmetatable({}, { __mode = "k" }) -- By graph: a formula, or false.

---@param graph gpuport._Graph
---@return gpuport.Formula|false
local function continued_formula(graph)
  if continued[graph] == nil then
    local changed = continuation.of_graph(graph)
    continued[graph] = changed and core.formula(changed, #graph.inputs + 3) or false
  end
  return continued[graph]
end

---A scalar quantity that changes just where a function takes another branch. Nil if it has none.
---@return gpuport._Quantity?
function Quantity:branches()
  local found = setmetatable({ what = self.what, width = 1 }, Quantity)
  for _, part in ipairs(self.by_tag or {}) do
    local own = part.quantity:branches()
    if own then
      found.by_tag = { { tags = part.tags, quantity = own }, table.unpack(found.by_tag or {}) }
    end
  end
  found.graph = self.graph and continuation.branches(self.graph)
  found.formula = found.graph and core.formula(found.graph, #self.graph.inputs)
  return (found.by_tag or found.graph) and found
end

---The values at points, which are given coordinate by coordinate. Not for tags or cells.
---@param coordinates gpuport.Array
---@param normals? gpuport.Array
---@param anchors? fun(): gpuport.Array Gives those of the points, on an immersed mesh.
---@return gpuport._Values
function Quantity:at(coordinates, normals, anchors)
  if self.constant then
    return self.constant
  end
  local formula, arguments = anchors and continued_formula(self.graph), {}
  for _, rows in ipairs { coordinates, normals or false, formula and anchors and anchors() } do
    table.move(rows and { xyz(rows) } or {}, 1, 3, #arguments + 1, arguments)
  end
  local values = { (formula or self.formula)(table.unpack(arguments)) }
  for i, value in ipairs(values) do
    values[i] = value.dtype == "f64" and value or value:astype "f64"
  end
  return values
end

---Constants are looked up all at once, so that many tags cost no more than a few.
---@param self gpuport._Quantity
---@param cells userdata
---@param coordinates fun(): gpuport.Array
---@param anchors? fun(): gpuport.Array
---@return gpuport._Values
local function select_by_tag(self, cells, coordinates, anchors)
  local stored, owners = {}, {}
  for number, part in ipairs(self.by_tag) do
    for _, tag in ipairs(part.tags) do
      table.insert(stored, tag)
      owners[tag] = number
    end
  end
  table.sort(stored)
  local numbers = { 1 } -- Cells with none of the tags are in part 1.
  for rank, tag in ipairs(stored) do
    numbers[rank + 1] = owners[tag] + 1
  end
  local zeros = repeated(0, self.width)
  local constants = { zeros }
  for number, part in ipairs(self.by_tag) do
    constants[number + 1] = part.quantity.constant or zeros
  end

  local ranks = core.fem_labels(cells, "tag", stored) + 1
  local parts = gp.array(numbers, { dtype = "i64", device = ranks.device }):gather(ranks)
  local by_component = gp.array(constants, { device = ranks.device }):transpose()
  local values = {}
  for component = 1, self.width do
    values[component] = by_component[component]:gather(parts)
  end
  for number, part in ipairs(self.by_tag) do
    local varying = part.quantity.formula and part.quantity:at(coordinates(), nil, anchors) or {}
    for component, value in ipairs(varying) do
      values[component] = gp.where(gp.eq(parts, number + 1), value, values[component])
    end
  end
  return values
end

---@param value gpuport.Array
---@param coordinates fun(): gpuport.Array
function Quantity:check_finite(value, coordinates)
  if value.size == 0 or gp.isfinite(value):all() then
    return
  end
  local points = coordinates()
  local values = (value + gp.zeros_like(points[1])):reshape { points[1].size }
  local at = gp.isfinite(values):argmin()
  local place = points:reshape({ #points, values.size }):slice({}, at):totable()
  local format = #place == 2 and "(%g, %g)" or "(%g, %g, %g)"
  local kind = values[at] ~= values[at] and "NaN" or "infinite"
  check.fail("%s is %s at %s", self.what, kind, format:format(table.unpack(place)))
end

local function points_of(cells, quadrature, from_inside)
  local points = core.fem_evaluate(cells, quadrature, "coordinates")
  return from_inside
      and points:assign(points + INWARDS * (points:mean { axis = 3, keepdims = true } - points))
    or points
end

local kept_anchors = setmetatable({}, { __mode = "k" }) -- By set.

---The anchors of an immersed set's points: see fem/cut/continuation.lua. Don't change them.
---@param cells userdata
---@param quadrature string
---@return gpuport.Array
function Quantity.anchors(cells, quadrature)
  local kept = kept_anchors[cells] or {}
  if not kept[quadrature] then
    local points <close> = points_of(cells, quadrature, quadrature == "lobatto")
    kept_anchors[cells], kept[quadrature] = kept, core.fem_anchor_points(cells, points)
  end
  return kept[quadrature]
end

---The values at the quadrature points of a set of cells or faces. Raises unless they are finite.
---@param cells userdata
---@param quadrature string
---@param where? "limits"|"anchors" For a function that jumps between cells, each one's own limits.
---Or for checks and sizes, only values that it has within an immersed solid.
---@return gpuport._Values
function Quantity:on(cells, quadrature, where)
  if self.constant then
    return self.constant
  elseif self.factors then
    local a, b = table.unpack(self.factors)
    a, b = a:on(cells, quadrature, where), b:on(cells, quadrature, where)
    return { self.combine(a[1], b[1]) }
  end
  local points
  local function coordinates()
    points = points or points_of(cells, quadrature, where == "limits")
    return points
  end
  ---@type any
  local anchors = core.fem_are_immersed(cells)
      and function()
        return Quantity.anchors(cells, quadrature)
      end
    or nil
  local are_anchors = anchors ~= nil and where == "anchors"
  if are_anchors then
    coordinates, anchors = anchors, nil
  end
  local values
  if self.by_tag then
    values = select_by_tag(self, cells, coordinates, anchors)
  elseif self.compute then
    values = { self.compute(cells, quadrature, are_anchors) }
  elseif self.by_cell then
    local numbers = gp.max(core.fem_labels(cells, "cell"), 1)
    values = { self.by_cell:to(numbers.device):gather(numbers) }
  else
    local normals = self.on_faces and core.fem_evaluate(cells, quadrature, "normals") or nil
    values = self:at(coordinates(), normals, anchors)
  end
  for _, value in ipairs(values) do
    self:check_finite(value --[[@as gpuport.Array]], anchors or coordinates)
  end
  if points then
    points:free()
  end
  return values
end

---The quantity whose values are this one's at the anchors.
---@return gpuport._Quantity
function Quantity:anchored()
  if not self:varies_within_cells() then
    return self
  end
  local anchored = Quantity.computed(self.what, true, function(cells, quadrature)
    return table.unpack(self:on(cells, quadrature, "anchors"))
  end)
  anchored.width, anchored.shape = self.width, self.shape
  return anchored
end

return Quantity
