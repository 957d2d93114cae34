-- Restraints as linear equations in an interface's DoFs, and their solution for dependent ones.

local faces = require "gpuport.fem.restraint.faces"

-- Faces whose normals are nearer than this at a node are one smooth face, unless both are flat.
local smooth_cosine = math.cos(math.rad(40))
-- An equation adds nothing to the earlier ones if no more than this is left of it.
local exact_remainder, rough_remainder = 1e-5, 0.35

---The sum of the terms is zero. Component c of node i is the DoF (i - 1) * components + c.
---@class (private) gpuport._Equation
---@field terms table<integer, number>
---@field node integer
---@field own? integer The DoF that it is meant to give.
---@field is_interpolated? boolean If so, it gives no other.
---@field remainder number
---@field slack? number The share of a rigid motion that the mesh's errors may leave in it.
---@field walls? table<gpuport._Wall, number> Each one's share of its force.
---@field is_kept? boolean

local equations = {}

local function cosine(sum, x, y, z)
  return (sum[1] * x + sum[2] * y + sum[3] * z) / math.sqrt(sum[1] ^ 2 + sum[2] ^ 2 + sum[3] ^ 2)
end

---Adds a face's normal to the first of a node's that it continues.
local function add_normal(normals, wall, weight, x, y, z)
  local found
  for _, normal in ipairs(normals) do
    local least = normal.is_flat and wall.is_flat and 1 - exact_remainder ^ 2 or smooth_cosine
    found = found or cosine(normal.first, x, y, z) > least and normal
  end
  if not found then
    found = { 0, 0, 0, first = { x, y, z }, is_flat = true, weight = 0, walls = {} }
    table.insert(normals, found)
  end
  found[1], found[2], found[3] = found[1] + weight * x, found[2] + weight * y, found[3] + weight * z
  found.is_flat, found.weight = found.is_flat and wall.is_flat, found.weight + math.abs(weight)
  found.walls[wall] = (found.walls[wall] or 0) + math.abs(weight)
end

local function sliding_equation(layout, node, normal)
  local length = math.sqrt(normal[1] ^ 2 + normal[2] ^ 2 + normal[3] ^ 2)
  local direction = length > 1e-3 * normal.weight and normal or normal.first
  local terms = {}
  for c = 1, layout.dim do
    terms[(node - 1) * layout.dim + c] = direction[c] / (direction == normal and length or 1)
  end
  for wall, weight in pairs(normal.walls) do
    normal.walls[wall] = weight / normal.weight
  end
  return {
    terms = terms,
    node = node,
    walls = normal.walls,
    remainder = normal.is_flat and exact_remainder or rough_remainder,
    slack = not normal.is_flat and (layout.mesh.geometry_order > 1 and 0.01 or 0.05) or nil,
  }
end

local function add_sliding(list, interface, walls)
  local by_node = {}
  for _, wall in ipairs(walls) do
    local rows = interface:normals(wall.faces):reshape(-1):totable()
    for i = 1, #rows, 5 do
      local node = math.floor(rows[i])
      by_node[node] = by_node[node] or {}
      add_normal(by_node[node], wall, table.unpack(rows, i + 1, i + 4))
    end
  end
  for _, is_flat in ipairs { true, false } do
    for node = 1, interface.count do
      for _, normal in ipairs(by_node[node] or {}) do
        list[#list + 1] = normal.is_flat == is_flat
            and sliding_equation(interface.layout, node, normal)
          or nil
      end
    end
  end
end

local function has_one_entry(row)
  return next(row, (next(row))) == nil
end

local function normalised(row)
  local sum = 0
  for _, weight in pairs(row or {}) do
    sum = sum + weight
  end
  for node, weight in pairs(sum > 0 and row or {}) do
    row[node] = weight / sum
  end
  return sum > 0 and row or nil
end

---@param list gpuport._Equation[]
---@param interface gpuport._Interface
---@param link gpuport._Link
---@param sides integer[] How many links' sides each node is on.
---@param is_rough boolean
local function add_link(list, interface, link, sides, is_rough)
  local by_node, stray = interface:interpolation(link)
  if not by_node then
    faces.fail_to_match(link, stray --[[@as table]])
    return
  end
  local do_match, width = true, interface.layout.components
  for _, row in pairs(by_node) do
    do_match = do_match and has_one_entry(row)
  end
  -- Where links meet, interpolation keeps their nodes from depending on each other in a ring.
  local mortar = not (do_match or is_rough) and interface:mortar(link) or {}
  local turn = link.is_turned and width == interface.layout.dim and link.map.turn
  for node = 1, interface.count do
    local best = by_node[node] and (sides[node] == 1 and normalised(mortar[node]) or by_node[node])
    for c = 1, best and width or 0 do
      local own = (node - 1) * width + c
      -- Once it is turned, a fixed component is another on the other side, which may be free.
      local is_passed_on = turn and interface.is_fixed[own]
      local row = is_passed_on and by_node[node] or best
      local terms = { [own] = 1 }
      for other, weight in pairs(row) do
        for k = turn and 1 or c, turn and width or c do
          local dof = (other - 1) * width + k
          terms[dof] = (terms[dof] or 0) - weight * (turn and turn[k][c] or 1)
        end
      end
      table.insert(list, {
        terms = terms,
        node = node,
        own = own,
        is_interpolated = not (has_one_entry(row) or is_passed_on),
        remainder = row[node] and exact_remainder or rough_remainder,
        slack = 1e-3,
      })
    end
  end
end

---@param interface gpuport._Interface
---@param walls gpuport._Wall[]
---@param links gpuport._Link[]
---@param is_rough boolean Whether they are only for a preconditioner.
---@return gpuport._Equation[]
function equations.of(interface, walls, links, is_rough)
  local list, sides = {}, {}
  add_sliding(list, interface, walls)
  for _, link in ipairs(links) do
    for _, side in ipairs { link.from, link.to } do
      for _, node in ipairs(interface:nodes_on(side):totable()) do
        sides[node] = (sides[node] or 0) + 1
      end
    end
  end
  for _, link in ipairs(links) do
    add_link(list, interface, link, sides, is_rough)
  end
  return list
end

local function add_substituted(sum, factor, terms, dependents)
  for dof, weight in pairs(terms) do
    if dependents[dof] then
      add_substituted(sum, factor * weight, dependents[dof], dependents)
    else
      sum[dof] = (sum[dof] or 0) + factor * weight
    end
  end
  return sum
end

local function choose_pivot(equation, terms, is_fixed)
  local own, pivot, largest = equation.own, nil, equation.remainder
  if own and not is_fixed[own] and math.abs(terms[own] or 0) > 0.9 then
    return own
  end
  for dof, weight in pairs(terms) do
    if not is_fixed[dof] and math.abs(weight) > largest then
      pivot, largest = dof, math.abs(weight)
    end
  end
  return pivot
end

---Gauss's elimination. Dirichlet values win over an equation that has nothing else left.
---@param list gpuport._Equation[]
---@param is_fixed table<integer, boolean>
---@return table<integer, table<integer, number>> dependents Each one's weights of other DoFs.
function equations.solve(list, is_fixed)
  local dependents = {}
  for _, equation in ipairs(list) do
    local is_spare = equation.is_interpolated
      and (is_fixed[equation.own] or dependents[equation.own])
    local terms = not is_spare and add_substituted({}, 1, equation.terms, dependents) or {}
    local pivot = choose_pivot(equation, terms, is_fixed)
    if pivot then
      local factor = -1 / terms[pivot]
      for dof, weight in pairs(terms) do
        terms[dof] = dof ~= pivot and math.abs(weight) > 1e-14 and factor * weight or nil
      end
      dependents[pivot], equation.is_kept = terms, true
    end
  end
  for dof, terms in pairs(dependents) do
    dependents[dof] = add_substituted({}, 1, terms, dependents)
  end
  return dependents
end

return equations
