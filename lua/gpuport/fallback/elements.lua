-- Laplace and mass operators, and integrals, on cells that are boxes along the axes.

local Array = require "gpuport.fallback.arrays"
local basis = require "gpuport.fallback.basis"
local layout = require "gpuport.fallback.layout"
local nodes_of_box_cells = require "gpuport.fallback.meshes"
local numbers = require "gpuport.fallback.numbers"
local objects = require "gpuport.fallback.objects"

local core = objects.core

local Cells = objects.class("CellSet", "a set of cells")
local Kernel = objects.class("CellKernel", "an operator")

local VALUES = 0 -- A direction is this, or the axis of a derivative.

local lacks_mesh = objects.lacks "meshes but boxes"

-- A native space keeps its own numbering, so that fields can move between devices.
local function read_space(numbering)
  local shared = objects.shared
  if objects.class_of[numbering] then
    return nodes_of_box_cells(numbering), core.fem_nodes(numbering), core.fem_fixed(numbering)
  end
  local host = shared.open_device("cpu", 0)
  local points, fixed = shared.fem_nodes(numbering, host), shared.fem_fixed(numbering, host)
  if #fixed ~= #points then
    objects.lacks "vector fields"()
  elseif shared.fem_mesh(numbering).hanging_cells > 0 then
    lacks_mesh()
  end
  local set <close> = shared.fem_cells(numbering, host)
  local nodes, cells = shared.fem_cell_dofs(set):totable(), {}
  for position, cell in ipairs(shared.fem_labels(set, "cell"):flatten():totable()) do
    cells[cell] = cell > 0 and nodes[position] or nil -- 0 is padding.
  end
  return cells, points, fixed
end

-- A cell's low corner, its sizes and its volume. It raises unless the nodes are those of a box.
local function measure(nodes, points, side)
  local low, high, lobatto = points[nodes[1]], points[nodes[#nodes]], basis.lobatto(side)
  local cell = { nodes = nodes, low = low, sizes = {}, volume = 1.0 }
  for axis = 1, #low do
    local size = high[axis] - low[axis]
    local tolerance = 1e-14 * (math.abs(low[axis]) + math.abs(high[axis]))
    for slot, node in ipairs(nodes) do
      local wanted = low[axis] + size * lobatto[basis.index(slot, { side, side, side }, axis) + 1]
      if size == 0 or math.abs(points[node][axis] - wanted) > tolerance then
        lacks_mesh()
      end
    end
    cell.sizes[axis], cell.volume = size, cell.volume * math.abs(size)
  end
  return cell
end

function core.fem_cells(numbering, _, faces, only_hanging)
  if faces then
    objects.lacks "integrals over faces"()
  elseif only_hanging then
    return Cells.new {}, 0
  end
  local cells, points, fixed = read_space(numbering)
  local set = { dim = points.shape[2], fixed = fixed:totable(), rules = {} }
  set.side, points = math.floor((#cells[1]) ^ (1 / set.dim) + 0.5), points:totable()
  for number, nodes in ipairs(cells) do
    set[number] = measure(nodes, points, set.side)
  end
  return Cells.new(set), #set
end

-- A quadrature's points and weights, and for each direction a matrix along each axis: `evaluate`
-- goes from nodes to points, `test` back, and `squares` is `test` with its entries squared.
local function make_rule(set, name)
  local count = set.side + (name == "gauss" and 1 or name == "fine" and 3 or 0)
  local points, weights = (name == "lobatto" and basis.lobatto or basis.gauss)(count)
  local values, slopes = basis.lagrange(basis.lobatto(set.side), points)
  local rule =
    { points = points, extents = { count, count, count }, evaluate = {}, test = {}, squares = {} }
  local columns = {}
  for direction = VALUES, set.dim do
    rule.evaluate[direction], rule.test[direction], rule.squares[direction] = {}, {}, {}
    for axis = 1, set.dim do
      local matrix = axis == direction and slopes or values
      rule.evaluate[direction][axis] = matrix
      rule.test[direction][axis] = basis.transpose(matrix, 1)
      rule.squares[direction][axis] = basis.transpose(matrix, 2)
      columns[axis] = basis.transpose({ weights }, 1)
    end
  end
  rule.weights = basis.contract(columns, { 1.0 })
  return rule
end

local function rule_of(set, name)
  set.rules[name] = set.rules[name] or make_rule(set, name)
  return set.rules[name]
end

local function gather(cell, field)
  local values = {}
  for slot, node in ipairs(cell.nodes) do
    values[slot] = field[node]
  end
  return values
end

local function scatter(cell, values, field)
  for slot, node in ipairs(cell.nodes) do
    field[node] = field[node] + values[slot]
  end
end

-- What `fem_evaluate` gives at a cell's points: one row, or one for each axis.
local function at_points(task, rule, cell, axis, field)
  local direction = task == "gradients" and axis or VALUES
  local values = field and basis.contract(rule.evaluate[direction], gather(cell, field)) or {}
  for q, weight in ipairs(rule.weights) do
    if task == "coordinates" then
      local fraction = rule.points[basis.index(q, rule.extents, axis) + 1]
      values[q] = cell.low[axis] + cell.sizes[axis] * fraction
    elseif task == "weights" then
      values[q] = weight * cell.volume
    elseif task == "gradients" then
      values[q] = values[q] / cell.sizes[axis]
    end
  end
  return values
end

local is_by_axis = { coordinates = true, gradients = true, weights = false, values = false }

-- The result is rows x cells x points x 1.
function core.fem_evaluate(self, quadrature, task, u)
  local set = Cells.check(self)
  if is_by_axis[task] == nil then
    objects.lacks(task)()
  end
  local rule, results = rule_of(set, quadrature), {}
  local field, rows = u and layout.read(Array.operand(u)), is_by_axis[task] and set.dim or 1
  for axis = 1, rows do
    for _, cell in ipairs(set) do
      table.move(at_points(task, rule, cell, axis, field), 1, #rule.weights, #results + 1, results)
    end
  end
  return Array.of(results, "f64", { rows, #set, #rule.weights, 1 })
end

function core.fem_are_immersed()
  return false
end

function core.fem_labels(self, kind)
  local count = #Cells.check(self)
  if kind ~= "cell" then
    objects.lacks "values by tag"()
  end
  return core.fill_sequence(core.empty(nil, "i64", { count, 1, 1 }), 1, 1, count)
end

-- For each cell, a coefficient times the weight of each point. Nil if the coefficient is 0.
local function weigh(set, rule, coefficient)
  if coefficient == 0 then
    return nil
  end
  local count, weighed = #rule.weights, {}
  local values = type(coefficient) ~= "number"
    and layout.read(Array.operand(coefficient), { #set, count, 1 })
  for number, cell in ipairs(set) do
    weighed[number] = {}
    for q, weight in ipairs(rule.weights) do
      weighed[number][q] = weight
        * cell.volume
        * (values and values[(number - 1) * count + q] or coefficient)
    end
  end
  return weighed
end

function core.fem_add_integrals(self, sums, quadrature, density, constrained)
  local set, field = Cells.check(self), layout.read(Array.operand(sums))
  local rule = rule_of(set, quadrature)
  for number, values in ipairs(weigh(set, rule, density) or {}) do
    scatter(set[number], basis.contract(rule.test[VALUES], values), field)
  end
  for node, is_fixed in ipairs(constrained and set.fixed or {}) do
    field[node] = is_fixed == 1 and 0.0 or field[node]
  end
  layout.write(Array.check(sums), field)
end

local function new_part(cells, quadrature, mass, diffusivity)
  local set = Cells.check(cells)
  local rule = rule_of(set, quadrature)
  return {
    set = set,
    rule = rule,
    mass = weigh(set, rule, mass),
    diffusivity = weigh(set, rule, diffusivity),
  }
end

-- Adds, for each basis function v, the integral of mass u v + diffusivity grad u . grad v. With no
-- u it adds the diagonal, where u is v.
local function add_form(part, u, sums)
  local rule = part.rule
  for direction = VALUES, part.set.dim do
    local coefficient = part[direction == VALUES and "mass" or "diffusivity"]
    for number, weighed in ipairs(coefficient or {}) do
      local cell = part.set[number]
      local scale = 1 / (cell.sizes[direction] or 1) ^ 2
      local values = u and basis.contract(rule.evaluate[direction], gather(cell, u)) or {}
      for q = 1, #weighed do
        values[q] = (values[q] or 1) * weighed[q] * scale
      end
      scatter(cell, basis.contract((u and rule.test or rule.squares)[direction], values), sums)
    end
  end
end

function core.fem_add_diagonal(cells, sums, ...)
  local field = layout.read(Array.operand(sums))
  add_form(new_part(cells, ...), nil, field)
  layout.write(Array.check(sums), field)
end

-- By kernel. A native core makes the kernel before it is known to be the lua device's.
local parts_of = setmetatable({}, { __mode = "k" })

function core.fem_operator()
  return Kernel.new {}
end

function core.fem_add_integral(kernel, ...)
  parts_of[kernel] = parts_of[kernel] or {}
  table.insert(parts_of[kernel], new_part(...))
end

local function check_field(given, nodes, what)
  local array = Array.operand(given, what)
  if array.size ~= nodes or not numbers.dtypes[array.dtype].is_float then
    local message = "%s must hold %d floats, got %s of shape %s"
    objects.fail(message, what, nodes, array.dtype, layout.text(array.shape))
  end
  return array
end

-- Dirichlet rows and columns are the identity's.
function core.fem_apply(kernel, constrained, output, input)
  local parts = parts_of[kernel]
  if not parts then
    return objects.fail "the operator isn't on the lua device, as its arrays are"
  end
  local fixed = parts[1].set.fixed
  local x, y =
    layout.read(check_field(input, #fixed, "the input")), check_field(output, #fixed, "the output")
  local u, sums = {}, {}
  for node = 1, #fixed do
    u[node], sums[node] = constrained and fixed[node] == 1 and 0.0 or x[node], 0.0
  end
  for _, part in ipairs(parts) do
    add_form(part, u, sums)
  end
  for node = 1, #fixed do
    sums[node] =
      numbers.dtypes[y.dtype].fit(constrained and fixed[node] == 1 and x[node] or sums[node])
  end
  layout.write(y, sums)
end
