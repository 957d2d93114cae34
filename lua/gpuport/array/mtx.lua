-- Matrix Market files. A sparse matrix has its own `save`.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local mtx = {}

---@param path string
---@param options? gpuport.ArrayOptions
---@return gpuport.Array|gpuport.Sparse
function mtx.load(path, options)
  options = storage.options(options)
  local matrix = core.load_matrix_market(path, storage.device(options), options.dtype or "f64")
  return check.is(matrix, "Array") and storage.adopt(matrix, options) or matrix
end

---@param array gpuport.Array
---@param path string
---@param options nil
function mtx.save(array, path, options)
  storage.no_options(options, "a .mtx file")
  local rows, columns = array.shape[1], array.shape[2] or 1
  if not rows or #array.shape > 2 then
    check.fail("a .mtx file needs a vector or a matrix, got the shape %s", array.shape)
  end
  local values <close> = array:transpose():flatten()
  local field = array.dtype:find "^c" and "complex" or array.dtype:find "^f" and "real" or "integer"
  local parts = field == "complex" and { values:real(), values:imag() } or { values }
  local banner = ("%%%%MatrixMarket matrix array %s general\n%d %d\n"):format(field, rows, columns)
  core.save_table(path, parts, banner, " ", ".", 17)
end

return mtx
