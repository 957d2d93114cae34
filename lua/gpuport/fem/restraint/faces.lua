-- Reads a problem's sliding, periodic and tied faces, and finds how they lie on the whole mesh.

local Interface = require "gpuport.fem.restraint.interface"
local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local overlaps = require "gpuport.mesh.overlaps"

local flatness = 1e-6 -- Of a unit normal.
local least_turn = 0.02 -- Between curved periodic faces, whose mean normals are rough.
local tie_tags = -1000 -- As in mesh.h.

---Sliding faces with one tag.
---@class (private) gpuport._Wall
---@field faces gpuport._Faces
---@field is_flat boolean
---@field axis? integer The one that they are all across.

---The faces `from` follow the faces `to`.
---@class (private) gpuport._Link
---@field from gpuport._Faces
---@field to gpuport._Faces
---@field map? gpuport._Map From the ones to the others, unless they touch.
---@field inverse? gpuport._Map
---@field is_turned? boolean
---@field may_overhang? boolean Whether they are joined just where they overlap.
---@field fault string What to say of a stray node.

local faces = {}

local function vector(x, y, z)
  local coordinates = { x, y, z }
  return gp.array(coordinates, { device = "cpu", dtype = "f64" })
end

local function cross(a, b)
  return vector(a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1])
end

---The mean normal of some faces, and a unit vector if all their normals lie along it.
local function normals_of(layout, chosen)
  local rows = core.fem_surface(layout.numbering, gp.device "cpu", chosen, "normals")
  local normals, weights = rows:slice({}, { 3, 5 }), rows:slice({}, { 2, 2 })
  local senses = gp.sign((normals * normals[1]):sum { axis = 2, keepdims = true })
  local is_flat = gp.abs(normals - senses * normals[1]):max() < flatness
  return (normals * weights):sum { axis = 1 } / weights:sum(), is_flat and normals[1] or nil
end

local function on_boundary(mesh, list, key)
  local chosen = Layout.faces(mesh, list)
  if not overlaps.are_on_boundary(mesh, chosen) then
    check.fail(
      "%s needs faces on the boundary, but %s has interior ones",
      key,
      check.describe(list)
    )
  end
  return chosen
end

---@param layout gpuport._Layout Of order 1, on the whole mesh.
---@param sliding any
---@return gpuport._Wall[]
function faces.walls(layout, sliding)
  local chosen, walls = on_boundary(layout.mesh, sliding, "sliding"), {}
  for i, tag in
    ipairs(chosen == true and { true } or chosen --[[@as table]])
  do
    local wall = { faces = tag == true or { tag } }
    local _, normal = normals_of(layout, wall.faces)
    local axis = normal and gp.abs(normal):argmax()
    wall.is_flat = normal ~= nil
    wall.axis = normal and gp.abs(normal):sum() - math.abs(normal[axis]) < flatness and axis or nil
    walls[i] = wall
  end
  return walls
end

local function centre_of(mesh, stored_tags)
  local area, moment = 0, vector(0, 0, 0)
  for _, tag in ipairs(stored_tags) do
    local part = core.mesh_extents(mesh, true, { tag })[tag]
    area, moment = area + part[1], moment + vector(part[2][1], part[2][2], part[2][3] or 0)
  end
  return moment / area
end

---The rotation about a unit axis that takes one unit vector to another, by Rodrigues's formula.
local function rotation(axis, from, to)
  local cosine, sine, columns = from:dot(to), cross(from, to):dot(axis), {}
  for k = 1, 3 do
    local unit = vector(0, 0, 0):scatter({ k }, 1)
    columns[k] = cosine * unit + sine * cross(axis, unit) + (1 - cosine) * axis[k] * axis
  end
  return gp.stack(columns):transpose():clone()
end

---The map that lays some faces on others, and its inverse: a shift, or for the cuts of a sector a
---turn about the line in which their planes meet.
local function find_maps(layout, from, to)
  local normal, is_flat = normals_of(layout, from)
  local facing, is_other_flat = normals_of(layout, to)
  local start, finish = centre_of(layout.mesh, from), centre_of(layout.mesh, to)
  local is_turned = (normal + facing):norm()
    > (is_flat and is_other_flat and 10 * flatness or least_turn)
  local turn = gp.stack { vector(1, 0, 0), vector(0, 1, 0), vector(0, 0, 1) }
  if is_turned then
    normal, facing = normal / normal:norm(), -facing / facing:norm()
    local axis = cross(normal, facing)
    axis = axis:norm() > 10 * flatness and axis or cross(normal, finish - start) -- Half a turn.
    turn = axis:norm() > 0 and rotation(axis / axis:norm(), normal, facing) or turn
  end
  local function map(matrix, point, image)
    local shift = image - (matrix * point):sum { axis = 2 }
    return { turn = matrix:totable(), shift = shift:totable() }
  end
  return map(turn, start, finish), map(turn:transpose(), finish, start), is_turned
end

---@param link gpuport._Link
---@param stray number[]
function faces.fail_to_match(link, stray)
  for axis, x in ipairs(stray) do
    stray[axis] = ("%g"):format(x) --[[@as any]]
  end
  check.fail(
    "%s: the point (%s) of one has no partner on the other",
    link.fault,
    table.concat(stray, ", ")
  )
end

---Of a link and its reverse, the one that joins more nodes.
local function better_of(interface, links)
  local best, most, stray = nil, 0, nil
  for _, link in ipairs(links) do
    local weights, lost = interface:interpolation(link)
    local count = 0
    for _ in pairs(weights or {}) do
      count = count + 1
    end
    if count >= math.max(most, 1) then
      best, most = link, count
    end
    stray = stray or lost
  end
  return best, stray
end

---Whether all the faces around some node lie on the other side.
local function overlaps_in_area(interface, link)
  for _, row in pairs(interface:mortar(link)) do
    local sum = 0
    for _, weight in pairs(row) do
      sum = sum + weight
    end
    if sum > 0 then
      return true
    end
  end
  return false
end

---The finer side follows, unless only the other lies wholly on its partner.
local function link_of(layout, first, second, is_periodic, fault)
  local links =
    { { from = first, to = second, fault = fault }, { from = second, to = first, fault = fault } }
  if is_periodic then
    links[1].map, links[2].map, links[1].is_turned = find_maps(layout, first, second)
    links[2].is_turned = links[1].is_turned
    links[1].inverse, links[2].inverse = links[2].map, links[1].map
  end
  local interface = Interface.new(layout, { first, second })
  local best, stray = better_of(interface, links)
  if not (best or is_periodic) then
    links[1].may_overhang, links[2].may_overhang = true, true
    local partial, hovering = better_of(interface, links)
    best = not hovering and partial and overlaps_in_area(interface, partial) and partial or nil
    stray = hovering or stray
  end
  if not best or is_periodic and stray then
    faces.fail_to_match(links[1], stray --[[@as table]])
  end
  return best
end

---The sides of the periodic seams and the ties that a mesh's file gives, which have negative tags.
---@param mesh gpuport.Mesh
---@return integer[] tags Each seam's first. Its second is one less.
function faces.seams(mesh)
  local counts, seams = core.mesh_tag_counts(mesh, "face"), {}
  for tag in pairs(counts) do
    seams[#seams + 1] = tag < 0 and tag % 2 == 1 and counts[tag - 1] and tag or nil
  end
  table.sort(seams)
  return seams
end

---@param layout gpuport._Layout Of order 1, on the whole mesh.
---@param options gpuport.RestraintOptions
---@param seams integer[]
---@return gpuport._Link[]
function faces.links(layout, options, seams)
  local mesh, links = layout.mesh, {}
  for _, tag in ipairs(seams) do
    local is_periodic = tag > tie_tags
    local fault = (
      "the %s faces of the mesh's file don't match (to go on without them, load it "
      .. 'with ignore = "%s")'
    ):format(
      is_periodic and "periodic" or "tied",
      is_periodic and "periodic links" or "constraints"
    )
    table.insert(links, link_of(layout, { tag }, { tag - 1 }, is_periodic, fault))
  end
  for _, key in ipairs { "periodic", "tied" } do
    local given = options[key] or {}
    if type(given) ~= "table" then
      check.expected(given, key, 'a table of pairs of faces, such as {left = "right"}')
    end
    for _, name in ipairs(Quantity.sorted_keys(given)) do
      if name == 1 and type(given[1]) == "string" and type(given[2]) == "string" then
        check.fail("%s pairs each key with its value; write {%s = %q}", key, given[1], given[2])
      end
      local first, second = on_boundary(mesh, name, key), on_boundary(mesh, given[name], key)
      local pair = ("the %s faces %s and %s"):format(
        key,
        check.describe(name),
        check.describe(given[name])
      )
      if overlaps.compare(mesh, first, second) then
        check.fail("%s have faces in common; give each side its own tag", pair)
      end
      local fault = key == "tied" and " don't touch, or leave a gap, or overlap by under two cells"
        or " don't match"
      table.insert(links, link_of(layout, first, second, key == "periodic", pair .. fault))
    end
  end
  return links
end

return faces
