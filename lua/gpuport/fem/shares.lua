-- Shares the reaction at a node among the Dirichlet faces that meet there.
--
-- Each face gets what the field's gradient says flows through it. What remains of the reaction is
-- shared by area. So the faces' shares add up to it, and are exact where the gradient is. A node
-- on no such face goes to its Dirichlet edges in equal parts, or else to its points.

local Layout = require "gpuport.fem.layout"
local Space = require "gpuport.fem.space"
local core = require "gpuport.core"
local gp = require "gpuport"
local overlaps = require "gpuport.mesh.overlaps"
local terms = require "gpuport.fem.terms"

---The faces on which a component is fixed, and those of them that are among the chosen.
---@param layout gpuport._Layout
---@param component integer
---@param chosen any
---@return any all
---@return any own
local function faces_fixing(layout, component, chosen)
  local all, own = {}, {}
  for _, condition in ipairs(layout.conditions) do
    if condition.components >> (component - 1) & 1 == 1 and condition.faces == true then
      return true, chosen
    elseif condition.components >> (component - 1) & 1 == 1 then
      table.move(condition.faces --[[@as table]], 1, #condition.faces, #all + 1, all)
    end
  end
  table.sort(all)
  for _, tag in ipairs(chosen == true and all or chosen) do
    own[#own + 1] = overlaps.compare(layout.mesh, { tag }, chosen == true or all) and tag or nil
  end
  return all, own
end

-- A component of k grad u . n, or of the traction, at the Gauss points of faces.
local function inflow(state, gradients, cells, component)
  local dim = state.layout.dim
  local normals <close> = core.fem_evaluate(cells, "gauss", "normals")
  local function slope(i, j)
    return gradients[(i - 1) * dim + j]
  end
  local sum = gp.zeros_like(normals[1])
  for _, term in ipairs(state.terms) do
    local kind = term.kind
    if term.block and not term.faces then
      local slopes <close> = term.block:outflow_by_gradient(component, cells, term.given)
      sum = sum + term.factor * (slopes * gradients):sum { axis = 1 }
    end
    local factor = kind ~= "mass"
      and not term.block
      and term.factor * term.coefficient:on(cells, "gauss")[1]
    for j = 1, factor and dim or 0 do
      local flux = terms.flux(kind, slope, dim, component, j)
      sum = flux and sum + factor * flux * normals[j] or sum
    end
  end
  return sum
end

-- Adds the integrals of each basis function, and of that times the inflow, to one component.
local function add_integrals(state, inflow_on, faces, component, areas, flows)
  local layout = state.layout
  local cells = layout:cells(state.device, faces)
  local density = inflow_on and inflow_on(cells, component)
  for field, values in pairs { [areas] = 1, [flows] = density or nil } do
    local integrals <close> = layout:zeros(state.device)
    local copies = { table.unpack({ values, values, values }, 1, layout.components) }
    core.fem_add_integrals(cells, integrals, "gauss", Space._density(copies, cells), false)
    local shape = { layout.nodes, layout.components }
    field:reshape(shape):slice({}, component):assign(integrals:reshape(shape):slice({}, component))
  end
end

---How many tags of edges or of points fix each node's component, and how many of them are chosen.
---@param layout gpuport._Layout
---@param device gpuport.Device
---@param component integer
---@param kind "edges"|"points"
---@param chosen gpuport._Places
---@return gpuport.Array all
---@return gpuport.Array own
local function count_tags(layout, device, component, kind, chosen)
  local all, seen = gp.zeros(layout.nodes, { device = device }), {}
  local own = all:clone()
  for _, condition in ipairs(layout.conditions) do
    local fixes = condition.components >> (component - 1) & 1 == 1
    for _, tag in ipairs(fixes and condition[kind] or {}) do
      local one = { faces = {}, [kind] = { tag, kind = condition[kind].kind } }
      local marks = seen[tag] and 0 or layout:nodes_on(device, one)
      all, seen[tag] = all + marks, true
      own = overlaps.meet(layout.mesh, one, chosen) and own + marks or own
    end
  end
  return all, own
end

---Corrects the faces' shares for edges and points.
local function with_edges_and_points(layout, device, chosen, reactions, shares)
  local shape = { layout.nodes, layout.components }
  for component = 1, layout.components do
    local all, own = faces_fixing(layout, component, chosen.faces)
    local edges, own_edges = count_tags(layout, device, component, "edges", chosen)
    local points, own_points = count_tags(layout, device, component, "points", chosen)
    local fraction = gp.where(edges, own_edges / edges, own_points / gp.max(points, 1))
    local rest = gp.where(layout:nodes_on(device, { faces = all }), 0, fraction)
      * reactions:reshape(shape):slice({}, component)
    local column = shares:reshape(shape):slice({}, component)
    column:assign(gp.where(layout:nodes_on(device, { faces = own }), column, rest))
  end
  return shares
end

---@param state gpuport._OperatorState
---@param u gpuport.Array
---@param faces "all"|gpuport.Tags
---@param reactions gpuport.Array A field.
---@return gpuport.Array shares A field, which means something only on those faces.
return function(state, u, faces, reactions)
  local layout, device = state.layout, state.device
  local chosen = Layout.places(layout.mesh, faces)
  local areas, flows = layout:zeros(device), layout:zeros(device)
  local own_areas, own_flows = layout:zeros(device), layout:zeros(device)
  local gradients = {}
  -- A solid's stress may have a thermal part and a pressure, which its stiffness doesn't show.
  local inflow_on = state.solid and state.solid:tractions(u)
    or function(cells, component)
      gradients[cells] = gradients[cells] or core.fem_evaluate(cells, "gauss", "gradients", u)
      return inflow(state, gradients[cells], cells, component)
    end
  for component = 1, layout.components do
    local all, own = faces_fixing(layout, component, chosen.faces)
    if own == true or #own > 0 then
      local has_normals = overlaps.are_on_boundary(layout.mesh, all)
        and overlaps.are_on_boundary(layout.mesh, own)
      add_integrals(state, has_normals and inflow_on, all, component, areas, flows)
      add_integrals(state, has_normals and inflow_on, own, component, own_areas, own_flows)
    end
  end
  for _, field in ipairs { areas, flows, own_areas, own_flows } do
    layout:add_up(field)
  end
  if layout.is_immersed then -- There a function's integral has either sign.
    own_areas, areas = gp.abs(own_areas), gp.abs(own_areas) + gp.abs(areas - own_areas)
  end
  local shared = own_flows + (reactions - flows) * own_areas / areas
  shared = gp.where(gp.lt(own_areas, (1 - 1e-12) * areas), shared, reactions)
  return (chosen.edges or chosen.points)
      and with_edges_and_points(layout, device, chosen, reactions, shared)
    or shared
end
