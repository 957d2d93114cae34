-- The nodes on restrained faces, numbered apart. Every rank has all of them, on the host.

local blocks = require "gpuport.linalg.blocks"
local core = require "gpuport.core"
local gp = require "gpuport"

---A rigid map, which takes x to turn x + shift. Both have three dimensions.
---@class (private) gpuport._Map
---@field turn number[][]
---@field shift number[]

---@class (private) gpuport._Interface
---@field layout gpuport._Layout
---@field count integer
---@field numbers gpuport.Array For each of this process's rows, or 0.
---@field owned gpuport.Array The rows that it owns, in the order of their numbers.
---@field points gpuport.Array Count x 3.
---@field is_fixed table<integer, boolean> By DoF: (node - 1) * components + component.
local Interface = {}
Interface.__index = Interface

local function host()
  return gp.device "cpu"
end

local function marks_on(layout, faces)
  return gp.ne(layout:nodes_on(host(), { faces = faces }), 0)
end

---@param layout gpuport._Layout
---@param choices gpuport._Faces[]
---@return gpuport._Interface
function Interface.new(layout, choices)
  local marks = gp.zeros(layout.nodes, { device = host() })
  for _, faces in ipairs(choices) do
    marks = gp.max(marks, marks_on(layout, faces))
  end
  local self =
    setmetatable({ layout = layout, owned = layout:keep_owned(marks):nonzero() }, Interface)
  local before = layout:count_before(#self.owned)
  self.numbers = layout:agree(marks * (marks:cumsum() + before)):astype "i64"
  self.count = layout:reduce(#self.owned)
  self.points = gp.zeros({ self.count, 3 }, { device = host() })
  self.points:slice({}, { 1, layout.dim }):assign(self:rows_of(layout:points(host())))
  self.is_fixed = {}
  for _, dof in ipairs(self:rows_of(layout:fixed(host())):nonzero():totable()) do
    self.is_fixed[dof] = true
  end
  return self
end

---The interface's rows of an array that has this process's.
---@param array gpuport.Array
---@return gpuport.Array
function Interface:rows_of(array)
  return self.layout:concatenate(array:gather(self.owned:to(array.device)):to(host()))
end

---@param faces gpuport._Faces
---@return gpuport.Array numbers
function Interface:nodes_on(faces)
  return self:rows_of(marks_on(self.layout, faces)):nonzero()
end

---One of the core's tables. Its nodes, from the column `first` on, get the interface's numbers.
function Interface:survey(faces, task, first, count_of, points)
  local rows = core.fem_surface(self.layout.numbering, host(), faces, task, points)
  local count = count_of(rows.shape[2])
  local nodes = rows:slice({}, { first, first + count - 1 })
  nodes:assign(gp.max(self.numbers:gather(nodes:astype "i64"), 1))
  return rows, count
end

---For each node of each face: its number, a weight and a unit normal.
---@param faces gpuport._Faces
---@return gpuport.Array
function Interface:normals(faces)
  return self.layout:concatenate((self:survey(faces, "normals", 1, function()
    return 1
  end)))
end

---@param points gpuport.Array
---@param map? gpuport._Map
---@return gpuport.Array
local function mapped(points, map)
  if not map then
    return points
  end
  local turn = gp.array(map.turn, { device = host() })
  return (points:reshape { -1, 1, 3 } * turn):sum { axis = 3 }
    + gp.array(map.shift, { device = host() })
end

---The nodes and weights that interpolate at the feet of points on some faces. Only the rank with
---the nearest face has weights that aren't zero.
---@param points gpuport.Array
---@param faces gpuport._Faces
---@param map? gpuport._Map Is applied to the points first.
---@return gpuport.Array nodes
---@return gpuport.Array weights
---@return gpuport.Array is_lost Whether each point is off the faces.
---@return gpuport.Array hovers Whether it is over one of them, rather than beyond their rim.
function Interface:project(points, faces, map)
  local layout = self.layout
  local rows, count = self:survey(faces, "projection", 2, function(width)
    return width // 2
  end, mapped(points, map):clone())
  local distances, rank = rows:slice({}, 1), layout:count_before(1) + 0.0
  local least = layout:reduce(distances:clone(), "min")
  local nearest = layout:reduce(gp.where(gp.eq(distances, least), rank, math.huge), "min")
  local weights = rows:slice({}, { 2 + count, -1 }) * gp.eq(nearest, rank):reshape { -1, 1 }
  local is_lost = gp.gt(least, 1e308)
  return rows:slice({}, { 2, 1 + count }):astype "i64",
    weights,
    is_lost,
    is_lost & gp.isfinite(least)
end

---Adds up all the ranks' entries, which are broadcast to one shape, as a table for each row.
---@param rows gpuport.Array
---@param columns gpuport.Array
---@param values gpuport.Array
---@return table<integer, table<integer, number>>
function Interface:sum_entries(rows, columns, values)
  local zeros, is_entry = gp.zeros_like(values):astype "i64", gp.ne(values, 0)
  local matrix <close> = gp.sparse {
    shape = { self.count, self.count },
    rows = (rows + zeros):select(is_entry),
    cols = (columns + zeros):select(is_entry),
    values = values:select(is_entry),
    device = host(),
  }
  local lists, sums = { blocks.entries(matrix) }, {}
  for k, list in ipairs(lists) do
    lists[k] = self.layout:concatenate(list):totable()
  end
  for i, row in ipairs(lists[1]) do
    sums[row] = sums[row] or {}
    sums[row][lists[2][i]] = (sums[row][lists[2][i]] or 0) + lists[3][i]
  end
  return sums
end

---For each node of a link's faces `from`, the weights of the nodes of `to` that give the value at
---its image.
---@param link gpuport._Link If it may overhang, nodes beyond the rim of `to` are left out.
---@return table<integer, table<integer, number>>? weights Nil if an image is off those faces.
---@return number[]? stray That node's place.
function Interface:interpolation(link)
  local own = self:nodes_on(link.from)
  local nodes, weights, is_lost, hovers = self:project(self.points:gather(own), link.to, link.map)
  is_lost = link.may_overhang and hovers or is_lost
  if is_lost:any() then
    return nil, self.points[own[is_lost:nonzero()[1]]]:slice({ 1, self.layout.dim }):totable()
  end
  return self:sum_entries(own:reshape { -1, 1 }, nodes, weights)
end

---Likewise for the mortar projection, which passes a uniform stress on evenly. Its weights aren't
---yet divided by their sum, which is NaN beside a face that overhangs.
---@param link gpuport._Link
---@return table<integer, table<integer, number>>
function Interface:mortar(link)
  local samples, count = self:survey(link.from, "samples", 4, function(width)
    return (width - 3) // 2
  end)
  samples = self.layout:concatenate(samples)
  local sums, step = {}, 2 ^ 22 // count ^ 2
  for first = 1, #samples, math.tointeger(step) do
    local part = samples:slice { first, math.min(first + math.tointeger(step) - 1, #samples) }
    local nodes, weights, is_lost =
      self:project(part:slice({}, { 1, 3 }):clone(), link.to, link.map)
    weights = gp.where(is_lost:reshape { -1, 1 }, 0 / 0, weights)
    local own = part:slice({}, { 4, 3 + count }):astype("i64"):reshape { -1, count, 1 }
    local duals = part:slice({}, { 4 + count, -1 }):clone():reshape { -1, count, 1 }
    local products = duals * weights:reshape { -1, 1, count }
    for node, row in pairs(self:sum_entries(own, nodes:reshape { -1, 1, count }, products)) do
      sums[node] = sums[node] or {}
      for other, weight in pairs(row) do
        sums[node][other] = (sums[node][other] or 0) + weight
      end
    end
  end
  return sums
end

return Interface
