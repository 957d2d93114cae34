-- Sliding, periodic and tied faces. They make some DoFs depend on others: x = P y, where y is zero
-- on the dependent ones. Each of multigrid's levels finds its own P from the same faces.

local Expansion = require "gpuport.fem.restraint.expansion"
local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local Reduced = require "gpuport.fem.restraint.reduced"
local check = require "gpuport.check"
local check_held = require "gpuport.fem.restraint.held"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local facts = require "gpuport.mesh.facts"
local faces = require "gpuport.fem.restraint.faces"
local gp = require "gpuport"
local object = require "gpuport.object"
local overlaps = require "gpuport.mesh.overlaps"
local sliding_force = require "gpuport.fem.restraint.forces"

---@class (private) gpuport._Restraints
---@field mesh gpuport.Mesh The whole one.
---@field walls gpuport._Wall[]
---@field links gpuport._Link[]
---@field has_seams boolean Whether some links are those of the mesh's file.
---@field expansions table<gpuport._Layout, gpuport._Expansion>
---@field layout gpuport._Layout This and the next come with `bind`.
---@field fixed gpuport.Array The mask of the Dirichlet and dependent DoFs.
local Restraints = {}
Restraints.__index = Restraints

---@class gpuport.RestraintOptions
---@field sliding? "all"|gpuport.Tags Faces that can't move along their normals.
---@field periodic? table<integer|string, gpuport.Tags> Pairs of faces on which the field repeats.
---@field tied? table<integer|string, gpuport.Tags> Pairs of faces that touch, and are glued.

---Nil if there are none.
---@param mesh gpuport.Mesh
---@param options gpuport.RestraintOptions
---@return gpuport._Restraints?
function Restraints.read(mesh, options)
  local subdomain_of = dispatch.find("subdomain", mesh)
  mesh = subdomain_of and subdomain_of(mesh).whole or mesh
  local seams = faces.seams(mesh)
  if not (options.sliding or options.periodic or options.tied or #seams > 0) then
    return nil
  elseif facts.is_immersed(mesh) then
    check.fail(
      "an immersed mesh has no sliding, periodic or tied faces; on a plane of symmetry write "
        .. 'dirichlet = {x = "xmin"}, or else use fem.mesh'
    )
  end
  local layout = Layout.new(mesh, 1, 1, {})
  return setmetatable({
    mesh = mesh,
    walls = options.sliding and faces.walls(layout, options.sliding) or {},
    links = faces.links(layout, options, seams),
    has_seams = #seams > 0,
  }, Restraints)
end

local function as_list(tags)
  return type(tags) == "table" and table.move(tags, 1, #tags, 1, {}) or { tags }
end

---The option `dirichlet` of fem.space, with the sliding faces that lie across an axis.
---@param given any
---@param values any Those that aren't by tag would reach the added faces too.
---@return any
function Restraints:dirichlet(given, values)
  if values ~= nil and values ~= 0 and not Quantity.is_by_tag(values, self.mesh.dim) then
    return given
  end
  local option, walls = {}, {}
  for key, tags in pairs(type(given) == "table" and given or { given or nil }) do
    option[key] = tags
  end
  for _, wall in ipairs(self.walls) do
    local key, tag = ({ "x", "y", "z" })[wall.axis], wall.axis and wall.faces[1]
    local places = tag and Layout.places(self.mesh, tag)
    if not places or places.edges or places.points then
      table.insert(walls, wall)
    elseif option[key] ~= "all" then
      option[key] = as_list(option[key])
      table.insert(option[key], tag)
    end
  end
  self.walls = walls
  return option
end

---Those of one field. Only a vector slides. Nil if that leaves none.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@return gpuport._Restraints?
function Restraints:bind(layout, device)
  local walls = layout.components == layout.dim and self.walls or {}
  if #walls + #self.links == 0 then
    return nil
  end
  local bound = setmetatable({ walls = walls, links = self.links, layout = layout }, Restraints)
  bound.expansions = setmetatable({}, { __mode = "k" })
  bound.fixed = layout:wrap(bound:on(layout):fixed(device))
  return bound
end

---For each field of a form. Without any options, a space from fem.solve keeps its problem's.
---@param state gpuport._FormState
---@param options gpuport.RestraintOptions
---@return table<string, gpuport._Restraints>?
function Restraints.of_form(state, options)
  local is_given = options.sliding or options.periodic or options.tied
  local all = is_given and Restraints.read((state.spaces[state.names[1]]:coarse_mesh()), options)
  local by_name, by_layout, slides = {}, {}, false
  for name, layout in object.in_order(state.spaces) do
    local own = by_layout[layout] or (all or layout.restraints)
    by_name[name] = by_layout[layout] or own and own:bind(layout, state.device) or nil
    by_layout[layout], slides = by_name[name], slides or layout.components == layout.dim
  end
  if options.sliding and not slides then
    check.fail "sliding needs a field with a component for each axis"
  end
  return next(by_name) and by_name or nil
end

---@param layout gpuport._Layout Any on the mesh, or on one of its subdomains.
---@return gpuport._Expansion
function Restraints:on(layout)
  self.expansions[layout] = self.expansions[layout]
    or Expansion.new(layout, self.walls, self.links, layout.order < self.layout.order)
  return self.expansions[layout]
end

---A new P y. Dependent DoFs get their share of the Dirichlet values too.
---@param y gpuport.Array
---@return gpuport.Array
function Restraints:expand(y)
  return self:on(self.layout):apply("expand", y:clone())
end

---A new P' b, which is zero on dependent DoFs and b on Dirichlet ones.
---@param b gpuport.Array
---@return gpuport.Array
function Restraints:collect(b)
  return self:on(self.layout):apply("collect", b:clone())
end

---@param operator gpuport.Operator
---@return gpuport._Reduced
function Restraints:reduce(operator)
  return Reduced.new(self, operator)
end

---Raises unless they and a layout's Dirichlet conditions hold every piece of its mesh.
---@param layout gpuport._Layout Of one process.
---@param anchored string A flag for each cell that the operator itself holds in place.
---@param rotates boolean
function Restraints:check_held(layout, anchored, rotates)
  check_held(self:on(layout), anchored, rotates, self.layout.ring ~= nil)
end

---A new assembled level of order 1, with P' A P as its matrix.
---@param layout gpuport._Layout
---@param assembled userdata
---@return userdata restrained
---@return integer unknowns
function Restraints:assembled(layout, assembled)
  local periods = {}
  for _, link in ipairs(self.links) do
    for _, map in ipairs { link.map, link.inverse } do
      for axis, row in ipairs(map.turn) do
        table.move({ row[1], row[2], row[3], map.shift[axis] }, 1, 4, #periods + 1, periods)
      end
    end
  end
  local matrix <close> = self:on(layout):matrix()
  return core.multigrid_restrain(assembled, matrix, table.unpack(periods))
end

---What a wall's traction puts on the nodes that Dirichlet conditions hold whole. Their residual
---doesn't tell the two supports apart.
local function on_held_nodes(layout, device, wall, traction)
  local cells, components = layout:cells(device, wall.faces), {}
  for component = 1, layout.dim do
    components[component] = traction(cells, component)
  end
  local forces = layout:zeros(device)
  core.fem_add_integrals(cells, forces, "gauss", gp.stack(components), false)
  local is_held = layout:fixed(device):all { axis = 2, keepdims = true }
  return layout:wrap(gp.where(is_held, layout:add_up(forces), 0))
end

---Parts a residual into the force of some faces that slide, and a field that has what the Dirichlet
---DoFs carry.
---@param residual gpuport.Array
---@param chosen gpuport._Faces
---@param traction? fun(faces: userdata, component: integer): gpuport.Array A solid's.
---@return number[]? force Nil if none of them slides.
---@return gpuport.Array rest
function Restraints:reactions(residual, chosen, traction)
  local layout = self.layout
  local expansion, rows = self:on(layout), layout:own_rows(residual)
  local force = sliding_force(expansion, self.walls, chosen, rows)
  local rest = expansion:apply("react", residual:clone())
  for _, wall in ipairs(traction and self.walls or {}) do
    if overlaps.are_on_boundary(layout.mesh, wall.faces) then
      local shared <close> = on_held_nodes(layout, rows.device, wall, traction)
      local sums = shared:sum({ axis = 1 }):totable()
      rest:axpy(-1, shared)
      if force and overlaps.compare(layout.mesh, wall.faces, chosen) then
        for component = 1, #sums do
          force[component] = force[component] + sums[component]
        end
      end
    end
  end
  return force, rest
end

return Restraints
