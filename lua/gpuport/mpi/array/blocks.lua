-- Which block of a grid each rank has. Equal layouts are one object, which keeps their routes.

local box = require "gpuport.mpi.array.box"
local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local native = require "gpuport.mpi.load"

---@class (private) gpuport._Blocks
---@field shape integer[]
---@field boxes (gpuport._Box|false)[] Rank r's is at r + 1.
---@field own gpuport._Box|false
---@field own_shape integer[] All zeros on a rank with no block.
---@field is_split boolean[] For each axis.
---@field routes table<any, gpuport._Route>
local Blocks = {}
Blocks.__index = Blocks

local known = setmetatable({}, { __mode = "v" })

---@param shape integer[]
---@param boxes (gpuport._Box|false)[]
---@return gpuport._Blocks
function Blocks.of(shape, boxes)
  local names, is_split, zeros = { table.concat(shape, ",") }, {}, {}
  for i, cells in ipairs(boxes) do
    names[i + 1] = box.key(cells)
    for axis, extent in ipairs(shape) do
      is_split[axis] = is_split[axis] or cells and cells[axis][2] - cells[axis][1] + 1 < extent
      zeros[axis] = 0
    end
  end
  local key, own = table.concat(names, " "), boxes[native.rank + 1]
  local blocks = known[key]
    or setmetatable({
      shape = { table.unpack(shape) },
      boxes = boxes,
      own = own,
      own_shape = own and box.shape(own) or zeros,
      is_split = is_split,
      routes = setmetatable({}, { __mode = "k" }),
    }, Blocks)
  known[key] = blocks
  return blocks
end

-- The counts of blocks along the axes from `axis` on, and the largest block's cells and cut faces.
-- Cutting the last axis costs more, since it shortens the rows and leaves gaps in the messages.
local function best_grid(shape, axis, ranks)
  if axis > #shape then
    return {}, ranks == 1 and 1 or math.huge, 0
  end
  local best, least_cells, least_faces
  for count = 1, ranks do
    if ranks % count == 0 and (axis < #shape or count == ranks) then
      local grid, cells, faces = best_grid(shape, axis + 1, ranks // count)
      local width = math.max((shape[axis] + count - 1) // count, 1) + 0.0
      faces = faces * width + cells * math.min(count - 1, 2) * (axis == #shape and 2 or 1)
      cells = cells * width
      if not best or cells + 4 * faces <= least_cells + 4 * least_faces then
        best, least_cells, least_faces = { count, table.unpack(grid) }, cells, faces
      end
    end
  end
  return best, least_cells, least_faces
end

local function check_grid(grid, axes)
  local product = 1
  for axis = 1, axes do
    local count = check.type(grid, "table", "grid")[axis]
    product = product * check.integer(count, "each count of grid", 1, native.size)
  end
  if #grid ~= axes or product ~= native.size then
    local format = "grid must have %d counts whose product is the %d ranks, got {%s}"
    check.fail(format, axes, native.size, table.concat(grid, ", "))
  end
  return grid
end

---Cuts a shape evenly.
---@param given any A shape.
---@param grid? integer[] The count of blocks along each axis.
---@return gpuport._Blocks
function Blocks.new(given, grid)
  local shape = {}
  for axis, extent in ipairs(type(given) == "table" and given or { given or false }) do
    shape[axis] = check.integer(extent, "each extent of the shape", 0, 1 << 40)
  end
  check.integer(#shape, "the number of a distributed array's axes", 1, 8)
  grid = grid and check_grid(grid, #shape) or best_grid(shape, 1, native.size)
  local boxes = {}
  for rank = 0, native.size - 1 do
    local cells, rest = {}, rank
    for axis = #shape, 1, -1 do
      local count, extent = math.tointeger(grid[axis]), shape[axis]
      local place = rest % count
      cells[axis] = { place * extent // count + 1, (place + 1) * extent // count }
      rest = rest // count
    end
    boxes[rank + 1] = box.common(cells, cells)
  end
  return Blocks.of(shape, boxes)
end

---All of a shape on one rank.
---@param shape integer[]
---@param root integer
---@return gpuport._Blocks
function Blocks.on_rank(shape, root)
  local boxes = {}
  for rank = 0, native.size - 1 do
    boxes[rank + 1] = rank == root and box.whole(shape)
  end
  return Blocks.of(shape, boxes)
end

---@return integer[]
function Blocks:shape_of()
  return setmetatable({ table.unpack(self.shape) }, core.shape_meta)
end

---The indices of a range, which wrap around where it passes an end of the axis.
---@param axis integer
---@param range integer[]
---@param device gpuport.Device
---@return gpuport.Array
function Blocks:indices(axis, range, device)
  local from_zero <close> =
    gp.arange(range[1] - 1, range[2] - 1, { device = device, dtype = "i64" })
  return from_zero % self.shape[axis] + 1
end

---What some cells see of an ordinary array that broadcasts to the whole shape.
---@param array gpuport.Array
---@param cells? gpuport._Box By default the rank's own.
---@return gpuport.Array
function Blocks:localize(array, cells)
  local shape = array.shape
  local missing = #self.shape - #shape
  cells = cells or self.own or nil
  for own_axis, extent in ipairs(shape) do
    local axis = own_axis + missing
    if missing < 0 or extent ~= 1 and extent ~= self.shape[axis] then
      check.fail("the shape %s doesn't broadcast to the distributed %s", shape, self:shape_of())
    end
    local ranges = { {}, {}, {}, {}, {}, {}, {}, {} }
    ranges[own_axis] = cells and cells[axis] or { 1, 0 }
    if extent ~= 1 and (ranges[own_axis][1] < 1 or ranges[own_axis][2] > extent) then
      array = array:gather(self:indices(axis, ranges[own_axis], array.device), { axis = own_axis })
    elseif extent ~= 1 then
      array = array:slice(table.unpack(ranges, 1, #shape))
    end
  end
  return array
end

return Blocks
