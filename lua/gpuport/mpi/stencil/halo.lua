-- The halo that a stencil needs around each block.
--
-- The unchanged stencil runs on a window of the grid. Where the window ends at a real boundary, the
-- stencil's own rule applies. Where it is cut, each step spoils cells within the stencil's reach,
-- and those are never used. So every kept cell has the bits of a single process.

local box = require "gpuport.mpi.array.box"
local boundary = require "gpuport.stencil.boundary"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local gp = require "gpuport"
local route = require "gpuport.mpi.array.route"

---@class (private) gpuport._Halo
---@field stencil gpuport.Stencil
---@field blocks gpuport._Blocks
---@field reach integer[] Along each axis that is split, and else 0.
---@field wraps boolean[]
---@field window any This rank's block and halo, as a gpuport._Box; or false.
---@field windows (gpuport._Box|false)[]
---@field steps integer That it is deep enough for.
---@field routes table<string, gpuport._Route>
local Halo = {}
Halo.__index = Halo

local known = setmetatable({}, { __mode = "k" }) -- By stencil, layout and steps.

---The cells that those of a box depend on after some steps.
---@param cells gpuport._Box
---@param steps integer
---@return gpuport._Box
function Halo:widen(cells, steps)
  local wide = {}
  for axis, range in ipairs(cells) do
    local first, last = range[1] - steps * self.reach[axis], range[2] + steps * self.reach[axis]
    wide[axis] = self.wraps[axis] and { first, last }
      or { math.max(first, 1), math.min(last, self.blocks.shape[axis]) }
  end
  return wide
end

local function new_halo(stencil, blocks, steps)
  local body, ends, axes = stencil._body, stencil._boundary, #blocks.shape
  if body.axes and body.axes ~= axes then
    check.fail("the stencil has %d axes, but the array's shape is %s", body.axes, blocks:shape_of())
  end
  boundary.check_axes(ends, axes)
  local halo = { stencil = stencil, blocks = blocks, steps = steps, reach = {}, wraps = {} }
  for axis = 1, axes do
    local sides = blocks.is_split[axis] and body.reach[axis] or { 0, 0 }
    halo.reach[axis] = math.max(sides[1], sides[2])
    halo.wraps[axis] = (ends.all or ends[axis])[1] == "periodic"
  end
  halo.windows, halo.routes = {}, {}
  for i, block in ipairs(blocks.boxes) do
    halo.windows[i] = block and Halo.widen(halo, block, steps)
  end
  halo.window = blocks.own and Halo.widen(halo, blocks.own, steps)
  return setmetatable(halo, Halo)
end

---@param stencil gpuport.Stencil
---@param blocks any A layout.
---@param steps integer
---@return gpuport._Halo
function Halo.of(stencil, blocks, steps)
  if not stencil._body then
    check.fail "the stencil has been freed"
  elseif not blocks.boxes then
    check.fail "a stencil needs a grid, not a field of a finite element space"
  end
  known[stencil] = known[stencil] or setmetatable({}, { __mode = "k" })
  local by_steps = known[stencil][blocks] or {}
  by_steps[steps] = by_steps[steps] or new_halo(stencil, blocks, steps)
  known[stencil][blocks] = by_steps
  return by_steps[steps]
end

local function count_axes_beyond(block, cells)
  local count = 0
  for axis, range in ipairs(cells) do
    count = count + ((range[2] < block[axis][1] or range[1] > block[axis][2]) and 1 or 0)
  end
  return count
end

---Starts to fill the halo of the stencil's argument, as far as that is read.
---@param position integer
---@param array gpuport.Distributed
---@param requests gpuport.MpiRequest[] Gets more.
function Halo:start(position, array, requests)
  local read_around = self.stencil._body.read_around
  local kind = read_around and self.steps == 1 and read_around[position]
  if not read_around or self.steps > 1 then
    kind = "box"
  end
  if not (kind and self.window) then
    return
  end
  self.routes[kind] = self.routes[kind]
    or route.new(self.blocks, self.windows, function(rank, cells)
      local beyond = count_axes_beyond(self.blocks.boxes[rank + 1], cells)
      return beyond == 1 or beyond > 1 and kind == "box"
    end)
  local window <close> = array:_window(self.window)
  route.start(self.routes[kind], window, self.window, window, self.window, requests)
end

---The arguments, with each distributed one in this layout and with room for the halo.
---@param ... any
---@return table arguments With the count `n`.
function Halo:prepare(...)
  local arguments = table.pack(...)
  for i = 1, arguments.n do
    local argument = arguments[i]
    if class.is(argument) and (argument._view or argument._layout ~= self.blocks) then
      arguments[i] = class.wrap(self.blocks, class.localize(argument, self.blocks):clone())
    end
    if class.is(argument) and self.window then
      arguments[i]:_window(self.window):free()
    end
  end
  return arguments
end

---What the stencil takes to run on some cells: itself with their indices, and their arguments.
---@param arguments table
---@param cells gpuport._Box
---@return gpuport.Stencil
---@return table views Closing it frees them.
function Halo:on(arguments, cells)
  local views, made = { n = arguments.n }, {}
  for i = 1, arguments.n do
    local argument = arguments[i]
    if class.is(argument) then
      views[i] = argument:_window(cells)
      made[#made + 1] = views[i]
    else
      views[i] = check.is(argument, "Array") and self.blocks:localize(argument, cells) or argument
    end
  end
  local function indices(axis, dtype)
    local shape = { table.unpack({ 1, 1, 1 }, 1, #cells) }
    shape[axis] = -1
    return gp.astype(self.blocks:indices(axis, cells[axis], made[1].device), dtype):reshape(shape)
  end
  local function free()
    for _, view in ipairs(made) do
      view:free()
    end
  end
  return setmetatable({ _indices = indices }, { __index = self.stencil }),
    setmetatable(views, { __close = free })
end

---The slabs of this rank's block that one step computes from the halo.
---@return gpuport._Box[]
function Halo:rims()
  local own, rims = self.blocks.own or {}, {}
  for axis, range in ipairs(own) do
    local first, last, reach = range[1], range[2], self.reach[axis]
    if self.window[axis][1] < first then
      table.insert(rims, box.with(own, axis, first, math.min(first + reach - 1, last)))
    end
    if self.window[axis][2] > last then
      table.insert(rims, box.with(own, axis, math.max(last - reach + 1, first), last))
    end
  end
  return rims
end

return Halo
