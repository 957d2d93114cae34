-- Fourier, cosine and sine transforms. Their code loads on first use, which keeps `require` quick.

---@class gpuport.transforms
local transforms = {}

local passes

local function run(name, x, options)
  passes = passes or require "gpuport.transform.passes"
  return passes(name, x, options)
end

---@class gpuport.FftOptions
---@field axis? integer|integer[] The axes to transform; by default all.
---@field out? gpuport.Array Where to put the result. It may overlap the input.

---@class gpuport.IrfftOptions: gpuport.FftOptions
---@field size? integer The result's extent along the last of the axes; by default 2 (m - 1) for m.

---@class gpuport.DctOptions: gpuport.FftOptions
---@field type? 1|2|3|4 As in SciPy; by default 2.

---The discrete Fourier transform, which isn't scaled. It is c64 for f32 and c64, and else c128.
---@param x gpuport.Array
---@param options? gpuport.FftOptions
---@return gpuport.Array
function transforms.fft(x, options)
  return run("fft", x, options)
end

---The inverse of `gp.fft`.
---@param x gpuport.Array
---@param options? gpuport.FftOptions
---@return gpuport.Array
function transforms.ifft(x, options)
  return run("ifft", x, options)
end

---The Fourier transform of real numbers. Of n along the last of the axes, it gives n // 2 + 1.
---@param x gpuport.Array
---@param options? gpuport.FftOptions
---@return gpuport.Array
function transforms.rfft(x, options)
  return run("rfft", x, options)
end

---The inverse of `gp.rfft`. An odd extent needs the option `size`.
---@param x gpuport.Array
---@param options? gpuport.IrfftOptions
---@return gpuport.Array
function transforms.irfft(x, options)
  return run("irfft", x, options)
end

---The discrete cosine transform, scaled as SciPy's is by default.
---@param x gpuport.Array
---@param options? gpuport.DctOptions
---@return gpuport.Array
function transforms.dct(x, options)
  return run("dct", x, options)
end

---The inverse of `gp.dct` of the same type.
---@param x gpuport.Array
---@param options? gpuport.DctOptions
---@return gpuport.Array
function transforms.idct(x, options)
  return run("idct", x, options)
end

---The discrete sine transform, scaled as SciPy's is by default.
---@param x gpuport.Array
---@param options? gpuport.DctOptions
---@return gpuport.Array
function transforms.dst(x, options)
  return run("dst", x, options)
end

---The inverse of `gp.dst` of the same type.
---@param x gpuport.Array
---@param options? gpuport.DctOptions
---@return gpuport.Array
function transforms.idst(x, options)
  return run("idst", x, options)
end

return transforms
