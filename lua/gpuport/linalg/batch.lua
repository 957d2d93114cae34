-- A matrix, or a batch of them along leading axes, and its form for the core: a stack, of the shape
-- {count, rows, columns}.

local check = require "gpuport.check"
local core = require "gpuport.core"
local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"

-- A GPU's library takes one matrix at a time, so the host is quicker for so many up to this size.
local MANY, SMALL = 16, 64

---@class (private) gpuport._Batch
---@field shape integer[] Of the leading axes.
---@field count integer
---@field rows integer
---@field columns integer
---@field dtype gpuport.Dtype What the work is done in.
---@field precision "f32"|"f64"
---@field device gpuport.Device
local Batch = {}
Batch.__index = Batch

local floats = { f32 = "f32", f64 = "f64", c64 = "c64", c128 = "c128" }
local precisions = { f32 = "f32", f64 = "f64", c64 = "f32", c128 = "f64" }

---@param name string
---@param a gpuport.Array
---@param is_square? boolean
---@param advice? string For a matrix that isn't.
---@return gpuport._Batch
function Batch.of(name, a, is_square, advice)
  local shape, dtype, device = a.shape, floats[a.dtype] or "f64", a.device
  if device.backend == "lua" then
    check.fail("this needs the native core: the lua device has no %s", name)
  end
  local axes, count = #shape, 1
  local rows, columns = shape[axes - 1], shape[axes]
  if axes < 2 or is_square and rows ~= columns then
    local format = "%s needs a %smatrix, got shape %s%s"
    check.fail(format, name, is_square and "square " or "", shape, axes >= 2 and advice or "")
  end
  shape[axes], shape[axes - 1] = nil, nil
  for axis = 1, axes - 2 do
    count = count * shape[axis]
  end
  local batch = {
    shape = shape,
    count = count,
    rows = rows,
    columns = columns,
    dtype = dtype,
    precision = precisions[dtype],
    device = device,
  }
  return setmetatable(batch, Batch)
end

---Widens the dtype to hold another's numbers too.
---@param dtype gpuport.Dtype
function Batch:promote(dtype)
  if dtype ~= self.dtype then
    self.dtype = core.common_dtype(self.dtype, floats[dtype] or "f64")
    self.precision = precisions[self.dtype]
  end
end

---The batch's shape, followed by more extents.
---@param rows? integer
---@param columns? integer
---@return integer[]
function Batch:shape_with(rows, columns)
  local axes = #self.shape
  if axes == 0 then
    return { rows, columns }
  end
  local shape = table.move(self.shape, 1, axes, 1, {})
  shape[axes + 1], shape[axes + 2] = rows, columns
  return shape
end

---@param array gpuport.Array With one matrix for each of the batch's, or that broadcasts to that.
---@param rows? integer
---@param columns? integer
---@return gpuport.Array stack Which the caller may close.
function Batch:stack(array, rows, columns)
  rows, columns = rows or self.rows, columns or self.columns
  local is_whole = array.size == self.count * rows * columns
  if not (is_whole and array.dtype == self.dtype and (self.count == 1 or array.contiguous)) then
    local shape = is_whole and array.shape or self:shape_with(rows, columns)
    local copy <close> = core.empty(self.device, self.dtype, shape):assign(array)
    return copy:reshape { self.count, rows, columns }
  end
  return array:reshape { self.count, rows, columns }
end

---A stack on the device whose library will work on it, which the caller may close.
---@param stack gpuport.Array
---@param needs_host? boolean
---@return gpuport.Array
function Batch:for_library(stack, needs_host)
  if check.is_native_host(self.device) then
    return stack:slice()
  end
  local host = gp.device "omp"
  local suits_host = self.count >= MANY and math.max(self.rows, self.columns) <= SMALL
  -- The debug device runs no vendor's library, so the host stands in for it.
  if
    needs_host
    or self.device.backend == "debug"
    or suits_host and core.linalg_library(host, true)
  then
    return stack:to(host)
  end
  return stack:slice()
end

---Frees a stack, and gives its elements as the caller's contiguous array.
---@param stack gpuport.Array
---@param rows? integer
---@param columns? integer
---@return gpuport.Array
function Batch:result(stack, rows, columns)
  local _ <close> = stack
  if not stack.contiguous or stack.device ~= self.device then
    local copy <close> = stack:to(self.device)
    return copy:reshape(self:shape_with(rows, columns))
  end
  return stack:reshape(self:shape_with(rows, columns))
end

---As `result`, for a number for each matrix. A lone matrix's is a Lua value.
---@param values gpuport.Array
---@return any
function Batch:numbers(values)
  if #self.shape > 0 then
    return self:result(values)
  end
  local lone <close> = self:result(values)
  return lone:get()
end

---Ones on the diagonals. They stand for the factors of empty matrices too.
---@param rows integer
---@param columns integer
---@param dtype? gpuport.Dtype
---@return gpuport.Array
function Batch:identities(rows, columns, dtype)
  local options = { device = self.device, dtype = dtype or self.dtype }
  local one <close> = gp.zeros({ rows, columns }, options)
  one:diagonal():fill(1)
  return gp.empty(self:shape_with(rows, columns), options):assign(one)
end

---What messages call a matrix.
---@param index integer In the stack.
---@return string
function Batch:name_of(index)
  local indices, rest = {}, index - 1
  for axis = #self.shape, 1, -1 do
    indices[axis], rest = ("[%d]"):format(rest % self.shape[axis] + 1), rest // self.shape[axis]
  end
  return #self.shape == 0 and "the matrix" or "the matrix a" .. table.concat(indices)
end

local function magnitude(x)
  return gp.abs(x)
end

-- Within a factor of 1.5 of the magnitude, which is slow to find.
local function larger_part(z)
  return gp.max(gp.abs(gp.real(z)), gp.abs(gp.imag(z)))
end

---The largest magnitudes along some axes of a stack, which they keep. Raises unless it is finite.
---@param stack gpuport.Array
---@param axis? integer By default both of each matrix.
---@return gpuport.Array
function Batch:largest(stack, axis)
  local size = stack.dtype:find "^c" and larger_part or magnitude
  local largest = core.reduce(fused(size), "max", axis or { 2, 3 }, true, stack)
  local most = largest:max()
  if not (most < math.huge) then
    local name = self:name_of((largest:argmax() - 1) // (largest.size // self.count) + 1)
    check.fail("%s must be finite, but holds %s", name, most > 0 and "infinity" or "NaN")
  end
  return largest
end

---The results of the core's kernel for small matrices, unless it has none, or doubts one of them.
---@param job string
---@param a gpuport.Array
---@param b? gpuport.Array
---@param limit number
---@param skips_vectors? boolean
---@return gpuport.Array?
---@return gpuport.Array?
function Batch.if_small(job, a, b, limit, skips_vectors)
  local doubts <close>, first, second = core.small_matrices(job, a, b, limit, skips_vectors)
  if doubts and (doubts.size == 1 and doubts[1] == 0 or not doubts:any()) then
    return first, second
  end
end

---A view with each matrix transposed.
---@param stack gpuport.Array
---@return gpuport.Array
function Batch.transposed(stack)
  return stack:transpose { 1, 3, 2 }
end

---Each matrix's conjugate transpose: a view, if it is real.
---@param stack gpuport.Array
---@return gpuport.Array
function Batch.adjoint(stack)
  return Batch.transposed(stack.dtype:find "^c" and gp.conj(stack) or stack)
end

return Batch
