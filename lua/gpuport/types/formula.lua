---@meta

---A function of numbers that runs on arrays in one pass, from `gp.fuse`. Calling it gives new
---arrays. Each argument is an array or a number, and the arrays are broadcast together.
---@class gpuport.Formula
---@field arguments integer How many it takes.
---@field results integer How many it gives.
---@field freed boolean Whether the formula has been freed.
---@overload fun(...: gpuport.Value): any
local Formula = {}

---Writes the results to existing arrays, which may overlap the arguments. An integer array refuses
---values that it can't hold exactly.
---@generic T: gpuport.Array|gpuport.Array[]
---@param out T A list where there are several results.
---@param ... gpuport.Value
---@return T out
function Formula:into(out, ...) end

---The instructions that the formula becomes for such arguments, one a line.
---@param ... gpuport.Value With none, all are taken to be f64 arrays.
---@return string
function Formula:listing(...) end

---A low and a high bound on each result, in f64, while the arguments stay in their ranges. The
---bounds may be wider than the truth. Both are NaN if it may be NaN, or nothing is known.
---@param ... number[]|number For each argument `{low, high}`, or one number.
---@return number low
---@return number high
---@return number ...
function Formula:bounds(...) end

---Releases the compiled code now, as `<close>` does.
function Formula:free() end

---@class gpuport.Array
---@operator add(gpuport.Value): gpuport.Array
---@operator sub(gpuport.Value): gpuport.Array
---@operator mul(gpuport.Value): gpuport.Array
---@operator div(gpuport.Value): gpuport.Array
---@operator idiv(gpuport.Value): gpuport.Array
---@operator mod(gpuport.Value): gpuport.Array
---@operator pow(gpuport.Value): gpuport.Array
---@operator band(gpuport.Value): gpuport.Array
---@operator bor(gpuport.Value): gpuport.Array
---@operator bxor(gpuport.Value): gpuport.Array
---@operator shl(gpuport.Value): gpuport.Array
---@operator shr(gpuport.Value): gpuport.Array
---@operator unm: gpuport.Array
---@operator bnot: gpuport.Array
local Array = {}

---Sets every element.
---@param value number
---@return gpuport.Array self
function Array:fill(value) end

---Multiplies every element, in place.
---@param factor number
---@return gpuport.Array self
function Array:scale(factor) end

---Adds a * x, in place. x has the array's shape, dtype and device, and may overlap it.
---@param a number
---@param x gpuport.Array
---@return gpuport.Array self
function Array:axpy(a, x) end

---The sum of the products with an array of the same shape, dtype and device.
---@param y gpuport.Array
---@return number
function Array:dot(y) end

---The Euclidean norm, which is right even where the squares overflow or underflow.
---@param options? gpuport.ReduceOptions
---@return any
function Array:norm(options) end

---The sum. Floats are added in f64, and integers in i64.
---@param options? gpuport.ReduceOptions
---@return any
function Array:sum(options) end
