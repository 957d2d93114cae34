---@meta

---A sparse matrix in compressed-row form. It never changes. `S(x)` multiplies a vector or a dense
---matrix by it.
---@class gpuport.Sparse
---@field shape integer[] The numbers of rows and columns.
---@field nonzeros integer The number of stored entries.
---@field dtype "f32"|"f64" The type of the entries.
---@field device gpuport.Device Where the matrix lives.
---@field freed boolean Whether the matrix has been freed.
---@overload fun(x: gpuport.Array): gpuport.Array
local Sparse = {}

---Sets `y` to the product with `x`. They may overlap.
---@param y gpuport.Array
---@param x gpuport.Array
---@return gpuport.Array y
function Sparse:into(y, x) end

---Adds `factor` times the product with `x` to `y`.
---@param y gpuport.Array
---@param x gpuport.Array
---@param factor? number By default 1.
---@return gpuport.Array y
function Sparse:add_into(y, x, factor) end

---The main diagonal, with zeros where no entry is stored.
---@return gpuport.Array
function Sparse:diagonal() end

---A new matrix with rows and columns swapped.
---@return gpuport.Sparse
function Sparse:transpose() end

---Releases the matrix's memory now.
function Sparse:free() end
