-- Dense and sparse linear algebra.

local check = require "gpuport.check"
local core = require "gpuport.core"
local devices = require "gpuport.devices"

---@class gpuport.linalg
local linalg = {}

---@class gpuport.Sparse
local Sparse = core.classes.Sparse.methods

---@class gpuport.SparseOptions
---@field shape integer[] The numbers of rows and columns.
---@field rows integer[]|gpuport.Array Each entry's row, from 1.
---@field cols integer[]|gpuport.Array Each entry's column, from 1.
---@field values number[]|gpuport.Array Each entry's value.
---@field device? gpuport.Device|string By default the current one.
---@field dtype? "f32"|"f64" By default "f64".

---@param list any
---@param what string
---@param dtype string
---@return gpuport.Array
local function entry_list(list, what, dtype)
  if type(list) == "table" then
    return core.from_table(devices.device "cpu", dtype, list)
  elseif not check.is(list, "Array") then
    check.expected(list, what, "a list or an array")
  end
  return list
end

---A sparse matrix from entries in any order. Entries in the same place add up.
---@param options gpuport.SparseOptions
---@return gpuport.Sparse
function linalg.sparse(options)
  options = check.options(options, { "shape", "rows", "cols", "values", "device", "dtype" })
  return core.sparse(
    devices.device(options.device),
    options.dtype or "f64",
    options.shape,
    entry_list(options.rows, "rows", "i64"),
    entry_list(options.cols, "cols", "i64"),
    entry_list(options.values, "values", "f64")
  )
end

---A copy of the matrix on a device.
---@param device gpuport.Device|string
---@return gpuport.Sparse
function Sparse:to(device)
  return core.sparse_to(self, devices.device(device))
end

function core.classes.Sparse.meta.__tostring(matrix)
  if matrix.freed then
    return "Sparse (freed)"
  end
  local shape = matrix.shape
  return ("Sparse {%d, %d} with %d entries of %s on %s"):format(
    shape[1],
    shape[2],
    matrix.nonzeros,
    matrix.dtype,
    matrix.device.backend .. ":" .. matrix.device.id
  )
end

return linalg
