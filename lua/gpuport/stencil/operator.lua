-- A linear stencil with its other arguments bound, for solvers.

local boundary = require "gpuport.stencil.boundary"
local check = require "gpuport.check"
local gp = require "gpuport"

---A stencil as a linear map of its first argument. `gp.cg` takes it. Calling it gives a new array.
---@class gpuport.StencilOperator
---@field shape integer[] That of the arrays that it maps.
---@field _stencil gpuport.Stencil
---@field _others any[]
---@field _storage gpuport.ArrayOptions
---@overload fun(x: gpuport.Array): gpuport.Array
local Operator = {}

local meta = { __index = Operator, __name = "gpuport.StencilOperator" }

function meta.__call(operator, x)
  return operator._stencil(x, table.unpack(operator._others))
end

function meta.__tostring(operator)
  return ("StencilOperator on {%s}"):format(table.concat(operator.shape, ", "))
end

---y = A x
---@param y gpuport.Array
---@param x gpuport.Array
---@return gpuport.Array y
function Operator:into(y, x)
  return self._stencil:into(y, x, table.unpack(self._others))
end

-- Slices of an axis whose cells are out of each other's reach, even across a periodic seam.
local function independent_slices(extent, reach)
  local period = reach + 1
  local regular = extent - extent % period
  local slices = {}
  for first = 1, math.min(period, regular) do
    table.insert(slices, { first, regular, period })
  end
  for index = regular + 1, extent do
    table.insert(slices, { index, index })
  end
  return slices
end

local function each_combination(lists, action, ...)
  local axis = select("#", ...) + 1
  if axis > #lists then
    return action(...)
  end
  for _, item in ipairs(lists[axis]) do
    local chosen = { ... }
    chosen[axis] = item
    each_combination(lists, action, table.unpack(chosen))
  end
end

---The diagonal, with whatever the boundaries fold onto it. It takes about (reach + 1)^axes steps.
---@return gpuport.Array
function Operator:diagonal()
  local diagonal = gp.empty(self.shape, self._storage)
  local probe <close> = gp.zeros(self.shape, self._storage)
  local response <close> = gp.empty(self.shape, self._storage)
  local slices = {}
  for axis, extent in ipairs(self.shape) do
    local reach = self._stencil._body.reach[axis] or { 0, 0 }
    slices[axis] = independent_slices(extent, math.max(reach[1], reach[2]))
  end
  each_combination(slices, function(...)
    probe:slice(...):fill(1)
    diagonal:slice(...):assign(self:into(response, probe):slice(...))
    probe:slice(...):fill(0)
  end)
  return diagonal
end

---A mask of the cells that a fixed boundary holds, or nil if there are none. Their rows are those
---of the identity, so gp.cg starts from the right-hand side there.
---@return gpuport.Array|nil
function Operator:_fixed_dofs()
  local mask
  for axis, extent in ipairs(self.shape) do
    for side = 1, 2 do
      local band = boundary.band(self._stencil._boundary, self._stencil._body.reach, axis, side)
      local width = math.min(band, extent)
      if width > 0 then
        local slices = { {}, {}, {} }
        slices[axis] = side == 1 and { 1, width } or { -width, -1 }
        mask = mask or gp.zeros(self.shape, { dtype = "u8", device = self._storage.device })
        mask:slice(table.unpack(slices, 1, #self.shape)):fill(1)
      end
    end
  end
  return mask
end

-- Scaling by -2 is exact, so a linear stencil passes whatever its rounding.
local function check_linear(operator)
  local storage = operator._storage
  local x <close> =
    gp.random(operator.shape, { seed = 1, device = storage.device, dtype = storage.dtype })
  local y <close> = operator(x)
  local excess <close> = operator(x:scale(-2)):axpy(2, y)
  if excess:norm() > 1e-14 * y:norm() then
    check.fail(
      "the stencil isn't linear in its first argument; move constant terms and nonzero boundary "
        .. "values to the right-hand side"
    )
  end
end

---@param stencil gpuport.Stencil
---@param like gpuport.Array
---@param ... gpuport.Array|number
---@return gpuport.StencilOperator
return function(stencil, like, ...)
  if not check.is(like, "Array") then
    check.expected(like, "an operator's first argument", "an array")
  elseif stencil.results ~= 1 then
    check.fail("an operator has one result, but the stencil has %d", stencil.results)
  elseif select("#", ...) + 1 ~= stencil.arguments then
    local message = "the stencil takes %d arguments; give them all to stencil:operator(x, ...)"
    check.fail(message, stencil.arguments)
  end
  local operator = { shape = like.shape, _stencil = stencil, _others = { ... } }
  operator._storage = { device = like.device, dtype = like.dtype == "f32" and "f32" or "f64" }
  check_linear(setmetatable(operator, meta))
  return operator
end
