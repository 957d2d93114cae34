-- The methods of a space that integrate: sources, integrals, norms, errors and fluxes.

local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local materials = require "gpuport.fem.materials"
local overlaps = require "gpuport.mesh.overlaps"

---@class gpuport.Space
local Space = require "gpuport.fem.space"

---@class gpuport.RegionOptions
---@field boundary? "all"|gpuport.Tags Integrate over these faces, and not over the cells.

---The density that core.fem_add_integrals takes, for all the components.
---@param values gpuport._Values
---@param cells userdata
---@return number|gpuport.Array
function Space._density(values, cells)
  if #values == 1 then
    return values[1]
  end
  local model = type(values[1]) == "number" and core.fem_labels(cells, "cell") or values[1]
  local stacked = gp.empty({ #values, table.unpack(model.shape) }, { device = model.device })
  for component, value in ipairs(values) do
    stacked[component]:assign(value)
  end
  return stacked
end

---@class gpuport.SourceOptions: gpuport.RegionOptions
---@field constrained? boolean With false, Dirichlet DoFs get their integrals too.

---@param mesh gpuport.Mesh
---@param faces gpuport._Faces
---@param value any
---@param width integer
---@param what string
---@return {faces: gpuport._Faces, quantity: gpuport._Quantity}
local function part_on(mesh, faces, value, width, what)
  local takes_normal = type(value) == "function" and core.parameters(value) > 3
  if takes_normal and not overlaps.are_on_boundary(mesh, faces) then
    check.fail("%s takes a normal, but interior faces have no outward one", what)
  end
  return { faces = faces, quantity = Quantity.uniform(value, width, what, true) }
end

---The keys of a table by face tag, and their faces. Raises if two have a face in common.
---@param mesh gpuport.Mesh
---@param by_tag table
---@param what string
---@return any[] keys
---@return gpuport._Faces[] choices
function Space._separate_faces(mesh, by_tag, what)
  local keys, choices = Quantity.sorted_keys(by_tag), {}
  for i, key in ipairs(keys) do
    choices[i] = Layout.faces(mesh, key)
  end
  overlaps.each(mesh, choices, function(earlier, later)
    overlaps.fail(what, keys[earlier], keys[later])
  end)
  return keys, choices
end

---The quantities of a value on faces, which may be a table by tag, each with its faces.
---@param layout gpuport._Layout
---@param boundary any
---@param value any
---@param width integer
---@param what string
---@return {faces: gpuport._Faces, quantity: gpuport._Quantity}[]
function Space._on_faces(layout, boundary, value, width, what)
  local mesh = layout.mesh
  local faces = Layout.faces_with_area(mesh, boundary)
  if not Quantity.is_by_tag(value, width) then
    return { part_on(mesh, faces, value, width, what) }
  end
  local keys, choices = Space._separate_faces(mesh, value, what)
  local parts = {}
  for i, key in ipairs(keys) do
    if not select(2, overlaps.compare(mesh, choices[i], faces)) then
      check.fail("%s has a value for %s, which boundary leaves out", what, check.describe(key))
    end
    local name = ("%s of %s"):format(what, check.describe(key))
    parts[i] = part_on(mesh, choices[i], value[key], width, name)
  end
  return parts
end

local function times_weight(values, weight, cells)
  local factor = weight:on(cells, "gauss")[1]
  local scaled = {}
  for k = 1, #values do
    scaled[k] = values[k] * factor
  end
  return scaled
end

---The integral of f times each basis function.
---@param space gpuport.Space
---@param f any
---@param boundary any
---@param constrained boolean Whether Dirichlet DoFs get zero.
---@param weight? gpuport._Quantity A factor of f.
---@return gpuport.Array
function Space._source(space, f, boundary, constrained, weight)
  local layout, device = space:_layout(), space.device
  local b = layout:zeros(device)
  weight = weight and layout.ring and weight:times(layout.ring) or weight or layout.ring
  if layout:is_field(f) then
    local cells = layout:cells(device, boundary and Layout.faces_with_area(layout.mesh, boundary))
    local values <close> =
      materials.evaluate(layout, cells, "gauss", "values", layout:check_field(f, "f"))
    local density = weight and values * weight:on(cells, "gauss")[1] or values
    core.fem_add_integrals(cells, b, "gauss", density, constrained)
    return layout:wrap(layout:add_up(b))
  end
  local parts = boundary and Space._on_faces(layout, boundary, f, layout.components, "the source")
    or { { quantity = Quantity.in_cells(layout, f, layout.components, "the source") } }
  for _, part in ipairs(parts) do
    local cells = layout:cells(device, part.faces)
    local values = part.quantity:on(cells, "gauss")
    values = weight and times_weight(values, weight, cells) or values
    core.fem_add_integrals(cells, b, "gauss", Space._density(values, cells), constrained)
  end
  return layout:wrap(layout:add_up(b))
end

---The right-hand side for a source: the integral of f times each basis function, and zero on
---Dirichlet DoFs. With `boundary` it is a Neumann flux or a traction, and a function also gets the
---outward normal: f(x, y, z, nx, ny, nz).
---@param f gpuport.Quantity It may also be a field. Tags that a table leaves out get zero.
---@param options? gpuport.SourceOptions
---@return gpuport.Array
function Space:source(f, options)
  options = check.options(options, { "boundary", "constrained" })
  local constrained = options.constrained == nil
    or check.type(options.constrained, "boolean", "constrained")
  return Space._source(self, f, options.boundary, constrained)
end

---The integrals of loads that are given by face tag, on Dirichlet DoFs too.
---@param space gpuport.Space
---@param loads any
---@return gpuport.Array
function Space._face_loads(space, loads)
  local sum = space:zeros()
  for _, key in ipairs(Quantity.sorted_keys(check.type(loads, "table", "neumann"))) do
    sum:axpy(1, space:source(loads[key], { boundary = key, constrained = false }))
  end
  return sum
end

---Each node's share of a total load: that of a uniform density on a tag's faces, or else along its
---edges, or else equal parts on its points. It has this process's rows, added up.
---@param space gpuport.Space
---@param tag gpuport.Tags
---@return gpuport.Array
function Space._spread(space, tag)
  local layout, device = space:_layout(), space.device
  local places, shares = Layout.places(layout.mesh, tag), nil
  if places.faces == true or #places.faces > 0 then
    local sums = layout:own_rows(space:source(1, { boundary = tag, constrained = false }))
    shares = layout:keep_owned(sums):reshape({ layout.nodes, -1 }):slice({}, 1):clone()
  elseif places.edges then
    for dim = layout.dim, 1, -1 do -- A set of nodes may span more than edges.
      shares = core.fem_spread(layout.numbering, device, places.edges, dim)
      if layout:reduce(shares:sum()) > 0 then
        break
      end
    end
    local ring = layout.ring and layout.ring:at(layout:points(device):transpose())[1]
    shares = gp.where(shares, shares * (ring or 1), 0)
  else
    shares = core.fem_spread(layout.numbering, device, places.points, 0)
  end
  local total = layout:reduce(shares:sum())
  if not (total > 0) then
    check.fail("the force on %s has no area to act on", check.describe(tag))
  end
  return layout:add_up(shares:scale(1 / total))
end

---Quadrature weights that are zero on a CPU's padding, so that they can be summed over.
---@param cells userdata
---@param quadrature string
---@param ring? gpuport._Quantity A layout's.
---@return gpuport.Array
function Space._weights(cells, quadrature, ring)
  local weights = core.fem_evaluate(cells, quadrature, "weights")[1]
  weights = ring and weights * ring:on(cells, quadrature)[1] or weights
  return weights:assign(gp.where(core.fem_labels(cells, "cell"), weights, 0))
end

---@param layout gpuport._Layout
---@param device gpuport.Device
---@param options any
---@return userdata
local function region(layout, device, options)
  local boundary = check.options(options, { "boundary" }).boundary
  return layout:cells(device, boundary and Layout.faces_with_area(layout.mesh, boundary))
end

-- A row that no cell uses may hold anything.
local function times_volume(value, volume)
  return gp.where(volume, volume * value, 0)
end

---The integral of a field, or of any array with a row for each node: a number for each column.
---Or that of a function of a point, as `fem.form` takes one. Then the options also have its inputs
---by name, `cells`, `degree`, and `by_cell = true` for an array with each cell's integral.
---@param u gpuport.Array|fun(q: table): any
---@param options? gpuport.RegionOptions|table
---@return any ...
function Space:integrate(u, options)
  if type(u) == "function" then
    return require("gpuport.fem.form.constructors")._integrate(self, u, options)
  end
  local layout = self:_layout()
  u = layout:check_nodal(u, "the field")
  local cells, versions, of_cells = region(layout, u.device, options), materials.sides_of(layout, u)
  local sums = 0
  for material = 1, versions and #versions or 1 do
    local share = versions and materials.is_in(cells, of_cells, material):astype "f64"
    share = layout.ring and (share or 1) * layout.ring:on(cells, "gauss")[1] or share
    local volumes <close> = layout:zeros(u.device)
    local shares = { table.unpack({ share, share, share }, 1, layout.components) }
    core.fem_add_integrals(
      cells,
      volumes,
      "gauss",
      share and Space._density(shares, cells) or 1,
      false
    )
    local weights = volumes:reshape({ layout.nodes, layout.components }):slice({}, { 1, 1 })
    sums = sums
      + fused(times_volume):sum(versions and versions[material] or u, weights, { axis = 1 })
  end
  return table.unpack(layout:reduce(sums):totable())
end

local function weighted(value, weight)
  return gp.where(weight, value * gp.sqrt(gp.abs(weight)), 0)
end

---The root of the integral of the values' squares. It replaces the values.
---@param layout gpuport._Layout
---@param values gpuport.Array
---@param cells userdata
---@param quadrature string
---@return number
local function l2_norm(layout, values, cells, quadrature)
  local weights <close> = Space._weights(cells, quadrature, layout.ring)
  local own = fused(weighted):into(values, values, weights):norm()
  if layout.is_immersed and own > 0 and own < math.huge then -- Some of its weights are negative.
    local negative = gp.where(gp.lt(weights, 0), values, 0):norm() / own
    own = own * math.sqrt(math.max(1 - 2 * negative ^ 2, 0))
  end
  local largest = layout:reduce(own, "max") -- Dividing by it keeps the squares in range.
  local is_ordinary = largest > 0 and largest < math.huge
  return is_ordinary and largest * math.sqrt(layout:reduce((own / largest) ^ 2)) or largest
end

---As `materials.evaluate`, for any columns. The cells take as many at a time as a field has.
---@param layout gpuport._Layout
---@param cells userdata
---@param quadrature string
---@param task "values"|"gradients"
---@param columns gpuport.Array
---@return gpuport.Array
local function evaluate_columns(layout, cells, quadrature, task, columns)
  local count, parts = columns.shape[2], {}
  if count == layout.components then
    return materials.evaluate(layout, cells, quadrature, task, columns:reshape(layout.shape))
  end
  for first = 1, count, layout.components do
    local width = math.min(layout.components, count + 1 - first)
    local field <close> = layout:zeros(columns.device)
    field
      :reshape({ layout.nodes, -1 })
      :slice({}, { 1, width })
      :assign(columns:slice({}, { first, first + width - 1 }))
    local values = materials.evaluate(layout, cells, quadrature, task, field)
    table.insert(parts, values:slice { 1, #values // layout.components * width })
  end
  return gp.concat(parts)
end

---The L2 norm of a field, or of any array with a row for each node.
---@param u gpuport.Array
---@param options? gpuport.RegionOptions
---@return number
function Space:norm(u, options)
  local layout = self:_layout()
  u = layout:check_nodal(u, "the field")
  local cells = region(layout, u.device, options)
  local values <close> = evaluate_columns(layout, cells, "gauss", "values", u)
  return l2_norm(layout, values, cells, "gauss")
end

---The L2 norm of a field's difference from a function, with order + 4 Gauss points along an axis.
---@param u gpuport.Array A field, or any array with a row for each node.
---@param exact gpuport.Quantity
---@param gradient? gpuport.Quantity The function's derivatives, component by component.
---@return number error
---@return number? gradient_error The same for the gradients, if one is given.
function Space:error(u, exact, gradient)
  local layout = self:_layout()
  u = layout:check_nodal(u, "the field")
  local cells = layout:cells(u.device)
  local function distance(task, given, what)
    local values <close> = evaluate_columns(layout, cells, "fine", task, u)
    local quantity = Quantity.in_cells(layout, given, #values, what)
    for i, value in ipairs(quantity:on(cells, "fine")) do
      values[i]:assign(values[i] - value)
    end
    return l2_norm(layout, values, cells, "fine")
  end
  if gradient == nil then
    return distance("values", exact, "the exact solution")
  end
  return distance("values", exact, "the exact solution"),
    distance("gradients", gradient, "the exact gradient")
end

---@class gpuport.FluxOptions
---@field coefficient? gpuport.Quantity The conductivity. By default the Laplacian's.
---@field towards? number[] Count what flows along this vector. Interior faces need it.

---Turns normals so that none points against a vector.
---@param normals gpuport.Array
---@param towards any
---@return gpuport.Array
local function turned(normals, towards)
  local direction = Quantity.uniform(check.type(towards, "table", "towards"), #normals, "towards")
  local along, square = 0, 0
  for axis, share in ipairs(direction.constant) do
    along, square = along + share * normals[axis], square + share ^ 2
  end
  if gp.le(gp.abs(along), 1e-9 * math.sqrt(square)):any() then
    check.fail "towards must cross each of the faces, but it runs along one"
  end
  return gp.where(gp.lt(along, 0), -normals, normals)
end

---@param vectors gpuport.Array
---@param entries gpuport._Values A scalar, or a matrix row by row.
---@return gpuport.Array
local function times_conductivity(vectors, entries)
  if #entries == 1 then
    return vectors * entries[1]
  end
  local product, dim = gp.zeros_like(vectors), #vectors
  for k = 0, dim * dim - 1 do
    product[k % dim + 1]:axpy(1, vectors[k // dim + 1] * entries[k + 1])
  end
  return product
end

---What flows out through faces: the integral of -k grad u . n, a number for each component. It
---converges as the gradient does; `A:reaction` is more accurate on Dirichlet faces.
---@param u gpuport.Array
---@param faces "all"|gpuport.Tags
---@param options? gpuport.FluxOptions
---@return number ...
function Space:flux(u, faces, options)
  local layout = self:_layout()
  u = layout:check_field(u, "the field")
  options = check.options(options, { "coefficient", "towards" })
  local chosen = Layout.faces(layout.mesh, faces)
  if not (options.towards or overlaps.are_on_boundary(layout.mesh, chosen)) then
    local format = "the faces %s include interior ones, which have no outside: give towards"
    check.fail(format, check.describe(faces))
  end
  local cells = layout:cells(u.device, chosen)
  local known = options.coefficient == nil and layout.conductivity
  if known and not known.quantity then
    check.fail "the space has several conductivities, or a form; say which, as in {coefficient = k}"
  end
  local coefficient = known and known.quantity
    or Quantity.in_cells(layout, options.coefficient or 1, 1, "the coefficient", true)
  local normals = core.fem_evaluate(cells, "gauss", "normals")
  local areas = (options.towards and turned(normals, options.towards) or normals)
    * Space._weights(cells, "gauss", layout.ring)
  areas = times_conductivity(areas, coefficient:on(cells, "gauss"))
  local gradients = materials.evaluate(layout, cells, "gauss", "gradients", u)
  local fluxes = {}
  for component = 1, layout.components do
    local last = component * layout.dim
    fluxes[component] = layout:reduce(-gradients:slice({ last - layout.dim + 1, last }):dot(areas))
  end
  return table.unpack(fluxes)
end
