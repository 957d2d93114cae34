-- What a space and its operators share: the numbering of DoFs, and what is made from it on demand.
--
-- Algorithms work on this process's rows of a field. They leave sharing to the methods at the end,
-- which are the identity here and which mpi/fem/layout.lua replaces.

local check = require "gpuport.check"
local core = require "gpuport.core"
local facts = require "gpuport.mesh.facts"
local gp = require "gpuport"
local immersed = require "gpuport.mesh.immersed"
local tags = require "gpuport.mesh.tags"
local terms = require "gpuport.fem.terms"

---@alias (private) gpuport._Faces integer[]|true Stored face tags, or the whole boundary.

---@class (private) gpuport._Condition: gpuport._Places
---@field components integer A bit for each.

---@class (private) gpuport._Layout
---@field numbering userdata
---@field mesh gpuport.Mesh A handle of its own, which the user can't free.
---@field dim integer
---@field is_tensor boolean Whether all the cells are quadrilaterals or hexahedra.
---@field has_hanging_nodes? boolean
---@field is_immersed boolean If so, its conditions fix no DoFs, but add terms: see fem/cut.
---@field order integer
---@field components integer
---@field nodes integer
---@field dofs integer
---@field fixed_count integer
---@field shape integer[] Of a field.
---@field conditions gpuport._Condition[]
---@field ring? gpuport._Quantity If it is axisymmetric, the weight of every integral.
---@field conductivity? {given: any, quantity?: gpuport._Quantity} No quantity if there are several.
---@field total {cells: integer, nodes: integer, dofs: integer, fixed_count: integer} Of all ranks.
---@field is_divided? boolean Whether it is of one rank's subdomain.
---@field inputs {constrained: any[], free: any[]} What operators last took, until a `lift`.
---@field last_lifted? number The norm of the last `lift`'s values.
---@field moduli? gpuport._Quantity[] The latest coefficients of its stiffness that vary.
---@field add_lowest_levels? function Multigrid's from order 1 down, if they aren't assembled.
---@field copies? table<userdata, userdata> What `same_cells` gave.
---@field direct_level? function Multigrid's exact one, if the rows must be collected for it.
---@field restraints? gpuport._Restraints Those of its problem, for reactions and forms.
---@field cache table<string, any>
local Layout = { extension = ".vtu" }
Layout.__index = Layout

---@param mesh gpuport.Mesh
---@param order integer
---@param components integer
---@param conditions gpuport._Condition[]
---@param fixes_cells? boolean On an immersed mesh, whether to fix the cells that have conditions.
---@return gpuport._Layout
function Layout.new(mesh, order, components, conditions, fixes_cells)
  local numbering, nodes, is_tensor, has_hanging_nodes = core.fem_space(mesh, order, components)
  local fixed_count, is_immersed = 0, facts.is_immersed(mesh)
  for _, condition in ipairs((fixes_cells or not is_immersed) and conditions or {}) do
    for _, choice in pairs { condition.faces, condition.edges, condition.points } do
      fixed_count = core.fem_fix(numbering, choice, condition.components)
    end
  end
  return setmetatable({
    numbering = numbering,
    mesh = immersed.adopt(core.fem_mesh(numbering), mesh),
    dim = mesh.dim,
    has_hanging_nodes = has_hanging_nodes,
    is_immersed = is_immersed,
    is_tensor = is_tensor ~= false,
    order = order,
    components = components,
    nodes = nodes,
    dofs = nodes * components,
    fixed_count = fixed_count,
    shape = components == 1 and { nodes } or { nodes, components },
    conditions = conditions,
    total = {
      cells = mesh.cells,
      nodes = nodes,
      dofs = nodes * components,
      fixed_count = fixed_count,
    },
    inputs = { constrained = {}, free = {} },
    cache = {},
  }, Layout)
end

---Turns "all", a tag, a name or a list of them into faces.
---@param mesh gpuport.Mesh
---@param list any
---@return gpuport._Faces
function Layout.faces(mesh, list)
  if list == "all" and not mesh.face_names.all then
    return true
  end
  return tags.faces(mesh, list)
end

---Likewise, for an integral over them.
---@param mesh gpuport.Mesh
---@param list any
---@return gpuport._Faces
function Layout.faces_with_area(mesh, list)
  local faces = Layout.faces(mesh, list)
  facts.check_area(mesh, faces)
  return faces
end

---Likewise, where edges and points will do too.
---@param mesh gpuport.Mesh
---@param list any
---@return gpuport._Places
function Layout.places(mesh, list)
  return list == "all" and { faces = Layout.faces(mesh, list) } or tags.places(mesh, list)
end

---1 for each node on some faces, edges and points.
---@param device gpuport.Device
---@param places gpuport._Places
---@return gpuport.Array
function Layout:nodes_on(device, places)
  local marks = core.fem_nodes_on(self.numbering, device, places.faces)
  for _, choice in pairs { places.edges, places.points } do
    marks = marks | core.fem_nodes_on(self.numbering, device, choice)
  end
  return marks
end

local function key_of(name, device)
  return ("%s on %s:%d"):format(name, device.backend, device.id)
end

---@generic T
---@param name string
---@param device gpuport.Device
---@param make fun(): T
---@return T
function Layout:cached(name, device, make)
  local key = key_of(name, device)
  self.cache[key] = self.cache[key] or make()
  return self.cache[key]
end

---Frees what was made on demand. Operators keep what their kernels use.
function Layout:trim()
  self.inputs, self.copies = { constrained = {}, free = {} }, nil
  for key, object in pairs(self.cache) do
    self.cache[key] = nil
    object:free()
  end
end

---All the cells, or the given faces, as kernels on the device want them.
---@param device gpuport.Device
---@param faces? gpuport._Faces
---@param role? "inner"|"interface" On a subdomain: only its cells without shared nodes, or with.
---@return userdata
function Layout:cells(device, faces, role)
  return self:cached((role or "") .. terms.faces_key(faces), device, function()
    return (core.fem_cells(self.numbering, device, faces, false, role))
  end)
end

---The positions and points of a set of any space on the mesh, for this one's fields.
---@param cells userdata
---@return userdata
function Layout:same_cells(cells)
  self.copies = self.copies or setmetatable({}, { __mode = "k" })
  self.copies[cells] = self.copies[cells] or core.fem_same_cells(cells, self.numbering)
  return self.copies[cells]
end

---@param other gpuport._Layout
---@return boolean
function Layout:has_mesh_of(other)
  return core.fem_share_mesh(self.numbering, other.numbering)
end

---Frees the set of all the cells, if it was made. It is made again on demand.
---@param device gpuport.Device
function Layout:drop_cells(device)
  local key = key_of(terms.faces_key(), device)
  local _ <close> = self.cache[key]
  self.cache[key] = nil
end

---Adds up values, one for each position of a set of cells or faces, by the mesh's cells.
---@param cells userdata
---@param values number|gpuport.Array Batches x lanes.
---@return gpuport.Array
function Layout:sum_by_cell(cells, values)
  local numbers <close> = core.fem_labels(cells, "cell")
  local sums = gp.zeros(1 + self.mesh.cells, { device = numbers.device }) -- Padding goes first.
  sums:scatter(numbers:slice({}, 1, {}) + 1, values, { add = true })
  return sums:slice { 2, -1 }
end

---1 for each Dirichlet DoF, as a field. Don't change it.
---@param device gpuport.Device
---@return gpuport.Array
function Layout:fixed(device)
  return self:cached("fixed", device, function()
    return core.fem_fixed(self.numbering, device):reshape(self.shape)
  end)
end

---1 for some components of the nodes on some places, as a field.
---@param device gpuport.Device
---@param places gpuport._Places
---@param components integer A bit for each.
---@return gpuport.Array
function Layout:dofs_on(device, places, components)
  local bits = { components & 1, components >> 1 & 1, components >> 2 }
  local flags = { table.unpack(bits, 1, self.components) }
  local nodes = self:nodes_on(device, places):reshape { -1, 1 }
  return (nodes & gp.array(flags, { dtype = "u8", device = device })):reshape(self.shape)
end

---The DoFs that take reactions: the fixed ones, or on an immersed mesh those of the cells that have
---conditions. Don't change it.
---@param device gpuport.Device
---@return gpuport.Array
function Layout:supported(device)
  return not self.is_immersed and self:fixed(device)
    or self:cached("supported", device, function()
      local marks = self:fixed(device):clone()
      for _, condition in ipairs(self.conditions) do
        marks = marks | self:dofs_on(device, condition, condition.components)
      end
      return marks
    end)
end

---@return boolean
function Layout:is_supported()
  return self.total.fixed_count > 0 or self.is_immersed and #self.conditions > 0
end

---Nodes x dim. Don't change it.
---@param device gpuport.Device
---@return gpuport.Array
function Layout:points(device)
  return self:cached("points", device, function()
    return core.fem_nodes(self.numbering, device)
  end)
end

---Of an immersed mesh: the nodes' points, with those outside the solid moved onto it.
---@param device gpuport.Device
---@return gpuport.Array
function Layout:anchors(device)
  return self:cached("anchors", device, function()
    return core.fem_anchor_nodes(self.numbering, self:points(device))
  end)
end

---@param device gpuport.Device
---@return gpuport.Array
function Layout:zeros(device)
  return gp.zeros(self.shape, { device = device })
end

---Raises unless its Dirichlet conditions and any restraints hold every piece of its mesh.
---@param restraints? gpuport._Restraints
---@param anchored string A flag for each cell that the operator itself holds in place.
---@param rotates boolean
function Layout:check_held(restraints, anchored, rotates)
  if restraints then
    restraints:check_held(self, anchored, rotates)
  else
    local held = self.is_immersed
      and Layout.new(self.mesh, 1, self.components, self.conditions, true)
    core.fem_check_supports((held or self).numbering, anchored, rotates)
  end
end

---Remembers a coefficient between whose values a gradient may jump.
---@param quantity gpuport._Quantity
function Layout:note_modulus(quantity)
  self.moduli = { quantity, table.unpack(self.moduli or {}, 1, 3) }
end

---Remembers a Laplacian's coefficient, for `V:flux`.
---@param given any
---@param quantity? gpuport._Quantity Nil for a form, whose flux may be anything.
function Layout:note_conductivity(given, quantity)
  local known = self.conductivity
  local is_only = not known or (known.quantity and rawequal(known.given, given))
  self.conductivity = { given = given, quantity = is_only and quantity or nil }
end

---The array of a result such as a stress, or else the value itself.
---@param value any
---@return any
function Layout.nodal(value)
  local class = type(value) == "table" and getmetatable(value)
  return class and class._nodal and class._nodal(value) or value
end

---Gives any array with a row for each node in f64, as nodes x columns, and the shape of a row.
---@param value any
---@param what string
---@return gpuport.Array columns
---@return integer[] row_shape
function Layout:check_nodal(value, what)
  value = Layout.nodal(value)
  local own = self:own_rows(value)
  local is_other = own and not self:is_field(value) and own.shape[1] == self.nodes
  local array = is_other and (own.dtype == "f64" and own or own:astype "f64")
    or self:check_field(value, what)
  local row_shape = { table.unpack(array.shape, 2) }
  array = array.contiguous and array or array:clone()
  return array:reshape { self.nodes, array.size // self.nodes }, row_shape
end

---Whether a value is an array with the shape of a field, or a flat one of its size.
---@param value any
---@return boolean
function Layout:is_field(value)
  local own = self:own_rows(value)
  if not own or own.size ~= self.dofs then
    return false
  end
  local shape = own.shape
  return #shape == 1 or (#shape == 2 and shape[1] == self.nodes)
end

---Gives this process's rows of a field in f64, with the space's shape. It may be the same array.
---@param value any
---@param what string
---@return gpuport.Array
function Layout:check_field(value, what)
  local own = self:own_rows(value)
  if not own then
    self:refuse_field(value, what)
  elseif not self:is_field(value) then
    local shape = table.concat({ self.total.nodes, self.shape[2] }, ", ")
    local format = "%s has the shape {%s}, but the space's fields have {%s}"
    check.fail(format, what, table.concat(value.shape, ", "), shape)
  end
  local field = own.dtype == "f64" and own or own:astype "f64"
  return #field.shape == #self.shape and field or field:clone():reshape(self.shape)
end

---Ranges of a list of points, for each of which a probe's matrix takes little memory.
---@param count integer
---@return integer[][]
function Layout:ranges_of_points(count)
  local step, ranges = math.max(math.floor(2 ^ 17 / (self.order + 1) ^ self.dim), 4096), {}
  for first = 1, count, step do
    table.insert(ranges, { first, math.min(first + step - 1, count) })
  end
  return ranges
end

local function identity(_, value)
  return value
end

---The array that users get for this process's rows.
---@type fun(self: gpuport._Layout, rows: gpuport.Array): any
Layout.wrap = identity

---Turns each rank's terms of a field into their sum, in place. Unused rows get the filler, if any.
---@type fun(self: gpuport._Layout, rows: gpuport.Array, filler?: number): gpuport.Array
Layout.add_up = identity

---Gives every copy of a shared row its owner's value, in place.
---@type fun(self: gpuport._Layout, rows: gpuport.Array): gpuport.Array
Layout.agree = identity

---Zeros the rows that other ranks own, in place.
---@type fun(self: gpuport._Layout, rows: gpuport.Array): gpuport.Array
Layout.keep_owned = identity

---Combines the ranks' numbers, or their arrays in place.
---@type fun(self: gpuport._Layout, value: any, operation?: "min"|"max"): any
Layout.reduce = identity

---Joins the ranks' arrays on the host, one after another.
---@type fun(self: gpuport._Layout, array: gpuport.Array): gpuport.Array
Layout.concatenate = identity

---The sum of the lower ranks' counts.
---@param count integer
---@return integer
function Layout:count_before(count) -- luacheck: no unused args
  return 0
end

---This process's share of an array with a row for each cell of the mesh.
---@type fun(self: gpuport._Layout, array: gpuport.Array): gpuport.Array
Layout.own_cells = identity

---The reverse: the array for the whole mesh.
---@type fun(self: gpuport._Layout, share: gpuport.Array): gpuport.Array
Layout.all_cells = identity

---Every process's rows, one after another, for `once`. The other processes get nil.
---@type fun(self: gpuport._Layout, rows: gpuport.Array): gpuport.Array
Layout.collect = identity

---An operator of one process that has the same supports.
---@type fun(self: gpuport._Layout, state: gpuport._OperatorState): gpuport._OperatorState
Layout.coarsest_in_one_process = identity

---An operator whose cells include the ghosts, so that this process's own rows need no sum.
---@type fun(self: gpuport._Layout, state: gpuport._OperatorState): gpuport._OperatorState
Layout.with_ghosts = identity

---A mesh that every process has, and how often it is refined to give the cells of all of them.
---@return gpuport.Mesh
---@return integer
function Layout:coarse_mesh()
  return self.mesh, 0
end

---This process's rows, if the value is an array of the kind that the space has.
---@param value any
---@return any
function Layout.own_rows(_, value)
  return check.is(value, "Array") and value or nil
end

---Raises for a value that isn't an array of that kind.
---@param value any
---@param what string
function Layout.refuse_field(_, value, what)
  check.expected(value, what, "an array")
end

---@return gpuport.Box
function Layout:bounds()
  return self.mesh.bounds
end

---Another layout on the same cells.
---@param order integer
---@param components integer
---@param conditions gpuport._Condition[]
---@return gpuport._Layout
function Layout:derive(order, components, conditions)
  return Layout.new(self.mesh, order, components, conditions)
end

---@param state gpuport._OperatorState
---@param y any
---@param x any
function Layout.apply(_, state, y, x)
  core.fem_apply(terms.kernel(state), state.constrained, y, x)
end

---Adds an operator from another field, times x, to y.
---@param state gpuport._OperatorState
---@param y any
---@param x any
function Layout.add_coupled(_, state, y, x)
  core.fem_apply(terms.kernel(state), state.constrained, y, x)
end

---An operator's matrix, as one process would have it.
---@param state gpuport._OperatorState
---@param device gpuport.Device
---@return gpuport.Sparse
function Layout.assemble(_, state, device)
  return core.fem_assemble(terms.kernel(state), state.constrained, device)
end

---The number that one process gives each of this one's DoFs, on the host.
---@return gpuport.Array
function Layout:serial_dofs()
  return gp.arange(1, self.dofs, { dtype = "i64", device = "cpu" })
end

---What gives `wrap` and `own_rows` for vectors in which several spaces' fields follow one another.
---@param layouts gpuport._Layout[]
---@return table
function Layout:join(layouts) -- luacheck: no unused args
  return self
end

---Where points are and, on several ranks, a function that gives them all the values there.
---@param device gpuport.Device
---@param allows_outside boolean
---@param ... gpuport.Array|number The points, or the coordinates of one.
---@return userdata locations
---@return (fun(values: gpuport.Array): gpuport.Array)?
function Layout:locate(device, allows_outside, ...) -- luacheck: no unused args
  return core.fem_locate(self.numbering, allows_outside, ...)
end

---Has `write` save each process's cells.
---@param path string
---@param write fun(path: string)
---@param ... gpuport._SavedField[]
function Layout.save(_, path, write, ...) -- luacheck: no unused args
  write(path)
end

---Runs an action in just one process, and gives all of them its result.
---@param action function
---@return any
function Layout.once(_, action)
  return action()
end

return Layout
