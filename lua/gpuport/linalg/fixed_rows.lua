-- The rows of assembled matrices that only stand in for Dirichlet DoFs. Their entries don't tell.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local storage = require "gpuport.array.storage"

local fixed_rows = {}

---@class (private) gpuport._FixedRows
---@field mask gpuport.Array On the host.
---@field is_mass boolean Whether a file gets zeros there.

---@type table<gpuport.Sparse, gpuport._FixedRows?>
fixed_rows.known = setmetatable({}, { __mode = "k" })

---@param matrix any
---@param like gpuport.Array
---@return gpuport.Array? mask With the vector's shape and device.
function fixed_rows.of(matrix, like)
  local mask = fixed_rows.known[matrix] and fixed_rows.known[matrix].mask
  return mask and mask.size == like.size and mask:to(like.device):reshape(like.shape) or nil
end

---A new matrix without the entries in those rows and their columns.
---@param matrix gpuport.Sparse
---@param mask gpuport.Array
---@param keeps_size boolean Otherwise the other rows close up.
---@return gpuport.Sparse
local function without(matrix, mask, keeps_size)
  local rows <close>, columns, values = core.sparse_entries(matrix, mask.device)
  local is_free <close> = gp.eq(mask, 0)
  local numbers <close> = (keeps_size and gp.ones_like(is_free) or is_free):cumsum()
  local kept <close> = (is_free:gather(rows) & is_free:gather(columns)):nonzero()
  return gp.sparse {
    shape = { numbers[numbers.size], numbers[numbers.size] },
    rows = numbers:gather(rows:gather(kept)),
    cols = numbers:gather(columns:gather(kept)),
    values = values:gather(kept),
    device = matrix.device,
    dtype = matrix.dtype,
  }
end

---@class gpuport.AssembleOptions
---@field device? gpuport.Device|string By default the operator's.
---@field dirichlet? "identity"|"remove" What becomes of Dirichlet rows and columns. By default
---they are the identity's, but zero in the file that a mass matrix saves.

---@param options? gpuport.AssembleOptions
---@return gpuport.AssembleOptions
function fixed_rows.check_options(options)
  options = check.options(options, { "device", "dirichlet" })
  check.choice(options.dirichlet or "identity", "dirichlet", { "identity", "remove" })
  return options
end

---@param matrix gpuport.Sparse It has the identity's rows, and is used up.
---@param rows gpuport._FixedRows
---@param rule? "identity"|"remove"
---@return gpuport.Sparse
function fixed_rows.treat(matrix, rows, rule)
  if rule == "remove" then
    local _ <close> = matrix
    return without(matrix, rows.mask, false)
  end
  fixed_rows.known[matrix] = { mask = rows.mask, is_mass = rows.is_mass and not rule }
  return matrix
end

---A file has no mask, so a DoF with the identity's row in both K and M would be a mode. With no
---mass it is none.
---@param matrix any
---@return gpuport.Sparse? copy Nil if the matrix is right as it is.
function fixed_rows.for_file(matrix)
  local rows = fixed_rows.known[matrix]
  return rows and rows.is_mass and without(matrix, rows.mask, true) or nil
end

---An array's file holds its exact values, so a dense mass that would give false modes isn't saved.
---@param matrix gpuport.Sparse
---@param dense gpuport.Array Its copy.
function fixed_rows.guard_export(matrix, dense)
  local rows = fixed_rows.known[matrix]
  if not (rows and rows.is_mass) then
    return
  end
  storage.export_checks[dense] = function(array)
    local diagonal = array:reshape(-1):slice({ 1, -1, rows.mask.size + 1 }):to "cpu"
    if (gp.ne(diagonal, 0) & rows.mask):any() then
      check.fail(
        "this mass has the identity's rows on Dirichlet DoFs, which another program would take for "
          .. 'modes; assemble it and the stiffness with {dirichlet = "remove"}, or keep those rows '
          .. 'with {dirichlet = "identity"}'
      )
    end
  end
end

return fixed_rows
