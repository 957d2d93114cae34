-- Finite element spaces. Their integrals are in integrals.lua, and their files in output.lua.

local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local facts = require "gpuport.mesh.facts"
local gp = require "gpuport"
local object = require "gpuport.object"
local stand_ins = require "gpuport.fem.cut.stand_ins"
local tags = require "gpuport.mesh.tags"
local wide = require "gpuport.fem.wide_space"

---Continuous elements on a mesh, with Gauss-Lobatto points on the edges. A field is an array with a
---value for each node, or nodes x components. Every device numbers the nodes alike. On a
---distributed mesh the fields are distributed, and the counts are those of all the ranks.
---@class gpuport.Space
---@field mesh gpuport.Mesh The mesh that it was made on.
---@field order integer The polynomials' degree.
---@field components integer The values at each node.
---@field nodes integer The number of nodes, without hanging ones.
---@field dofs integer Nodes times components. Dirichlet ones are included.
---@field dirichlet_dofs integer How many of those have a Dirichlet condition.
---@field shape integer[] The shape of a field.
---@field device gpuport.Device Where its fields and operators are made, unless told otherwise.
---@field _held gpuport._Layout?
local Space = {}

local held = object.holder(Space, "Space", "a space")

---@param value any
---@param what? string
---@return gpuport._Layout
function Space._layout(value, what)
  if wide.is(value) then
    check.fail "a space with over 3 components is for forms only; write its equation with fem.form"
  end
  return held(value, what)
end

---@class gpuport.SpaceOptions
---@field order? integer From 1 to 8. By default 1.
---@field components? integer By default 1. Up to 3, or for forms alone 4096.
---@field dirichlet? "all"|gpuport.Tags|table Fixed faces, edges or points; under x, y or z,
---for one component.
---@field axisymmetric? boolean Whether integrals are over rings of radius x. By default the file's.
---@field device? gpuport.Device|string By default the current one.

local component_numbers = { x = 1, y = 2, z = 3 }

---@param mesh gpuport.Mesh
---@param dirichlet any
---@param components integer
---@return gpuport._Condition[]
local function read_conditions(mesh, dirichlet, components)
  local conditions = {}
  for key, list in pairs(type(dirichlet) == "table" and dirichlet or { dirichlet or nil }) do
    local component = component_numbers[key]
    if not tags.is_in_list(dirichlet, key) and not (component and component <= components) then
      local names = table.concat({ "x", "y", "z" }, ", ", 1, components)
      local format =
        "dirichlet lists tags, and has lists under %s for single components; got the key %s"
      check.fail(format, names, check.describe(key))
    end
    local bits = component and 1 << (component - 1) or (1 << components) - 1
    local condition = Layout.places(mesh, list) --[[@as gpuport._Condition]]
    condition.components = bits
    table.insert(conditions, condition)
  end
  return conditions
end

local function circumference(x)
  return 2 * math.pi * x
end

local function read_ring(mesh, is_axisymmetric)
  if is_axisymmetric == nil then
    is_axisymmetric = mesh.dim == 2 and facts.model(mesh, false) == "axisymmetric"
  end
  if not check.type(is_axisymmetric, "boolean", "axisymmetric") then
    return nil
  elseif mesh.dim == 3 then
    check.fail "an axisymmetric space needs a 2-D mesh"
  elseif mesh.bounds.min[1] < -1e-9 * mesh.bounds.max[1] then
    local format = "x is an axisymmetric model's radius, but the mesh has a negative radius, %g"
    check.fail(format, mesh.bounds.min[1])
  end
  return Quantity.uniform(circumference, 1, "the radius")
end

---A set of nodes may have one between corners, where only even orders have theirs.
---@param mesh gpuport.Mesh
---@param order integer
---@param conditions gpuport._Condition[]
local function check_points(mesh, order, conditions)
  for _, condition in ipairs(order % 2 == 1 and conditions or {}) do
    local between = condition.points
      and core.mesh_tag_counts(tags.wholes[mesh] or mesh, "point", true)
    for _, tag in ipairs(condition.points or {}) do
      if between and between[tag] then
        local format =
          "the set %d has a lone node between corners, which order %d lacks; use order 2"
        check.fail(format, tag, order)
      end
    end
  end
end

---A space for a layout that exists.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param mesh gpuport.Mesh
---@return gpuport.Space
function Space._wrap(layout, device, mesh)
  return setmetatable({
    _held = layout,
    mesh = mesh,
    order = layout.order,
    components = layout.components,
    nodes = layout.total.nodes,
    dofs = layout.total.dofs,
    dirichlet_dofs = layout.total.fixed_count,
    shape = { layout.total.nodes, layout.shape[2] },
    device = device,
  }, Space)
end

---@param mesh gpuport.Mesh
---@param options? gpuport.SpaceOptions
---@param joins_seams? boolean Whether the caller honours the file's periodic links and ties.
---@return gpuport.Space
function Space._new(mesh, options, joins_seams)
  local subdomain_of = dispatch.find("subdomain", mesh)
  local subdomain = subdomain_of and subdomain_of(mesh)
  local own = subdomain and subdomain.mesh or mesh
  if not check.is(own, "Mesh") then
    check.expected(mesh, "the first argument", "a mesh")
  end
  options = check.options(options, { "order", "components", "dirichlet", "axisymmetric", "device" })
  local order = check.integer(options.order or 1, "the order", 1, 8)
  local components = check.integer(options.components or 1, "components", 1, 3)
  local device = gp.device(options.device)
  local conditions = read_conditions(own, options.dirichlet, components)
  facts.check_space(own, joins_seams)
  if order > 3 and facts.is_immersed(own) then
    check.expected(order, "the order on an immersed mesh", "from 1 to 3")
  end
  check_points(own, order, conditions)
  local layout = Layout.new(own, order, components, conditions)
  layout.ring = read_ring(subdomain and subdomain.whole or own, options.axisymmetric)
  return Space._wrap(
    subdomain and dispatch.find("divide", mesh)(layout, subdomain) or layout,
    device,
    mesh
  )
end

---A new field of zeros.
---@return gpuport.Array
function Space:zeros()
  local layout = self:_layout()
  return layout:wrap(layout:zeros(self.device))
end

---The coordinates of the nodes, as a new array of nodes x dim.
---@return gpuport.Array
function Space:points()
  local layout = self:_layout()
  return layout:wrap(stand_ins.give(layout, layout:points(self.device):clone()))
end

---A new mask of the Dirichlet DoFs. An immersed mesh fixes none, so there it has those that take
---the reactions.
---@return gpuport.Array
function Space:dirichlet_mask()
  local layout = self:_layout()
  return layout:wrap(layout:supported(self.device):clone())
end

---@param layout gpuport._Layout
---@param device gpuport.Device
---@param quantity gpuport._Quantity
---@return gpuport.Array
function Space._at_nodes(layout, device, quantity)
  local field = gp.empty({ layout.nodes, layout.components }, { device = device })
  local function anchors()
    return layout:anchors(device):transpose()
  end
  local values = quantity.constant
    or quantity:at(layout:points(device):transpose(), nil, layout.is_immersed and anchors or nil)
  for component, value in ipairs(values) do
    field:slice({}, component):assign(value)
  end
  return field:reshape(layout.shape)
end

---A new field with a function's values at the nodes, Dirichlet ones included.
---@param f gpuport.Quantity A number, a vector, or a function of x, y and z.
---@return gpuport.Array
function Space:interpolate(f)
  local layout = self:_layout()
  local quantity = Quantity.uniform(f, layout.components, "the function")
  local field = Space._at_nodes(layout, self.device, quantity)
  local by_component <close> = field:reshape({ layout.nodes, layout.components }):transpose()
  for component = 1, quantity.formula and layout.components or 0 do
    quantity:check_finite(by_component[component], function()
      return layout:points(self.device):transpose()
    end)
  end
  return layout:wrap(stand_ins.give(layout, layout:agree(field)))
end

---Releases the space's memory now. Its operators stay usable.
function Space:free()
  if self._held then
    self._held:trim()
    self._held = nil
  end
end

function Space:__tostring()
  if not self._held or self._held.mesh.freed then -- gp.finalize() frees that.
    return "Space (freed)"
  end
  return ("Space of order %d%s on %d cells: %d DoFs, %d of them Dirichlet, on %s"):format(
    self.order,
    self.components > 1 and (" with %d components"):format(self.components) or "",
    self._held.total.cells,
    self.dofs,
    self.dirichlet_dofs,
    self.device.label
  )
end

return Space
