-- gpuport: devices, arrays and tuned kernels for Lua 5.4.

-- Only a core that is missing gives way to the lua device. One that is broken is an error.
local has_core, core = pcall(require, "gpuport.core")
if not has_core and not tostring(core):find "^module 'gpuport%.core' not found" then
  error(core, 0)
elseif not has_core then
  core = require "gpuport.fallback"
  package.loaded["gpuport.core"] = core
end
core.mark_package()

-- Most files load on first use, and by then the script may have put package.path back.
local _, own_file = ...
local root = type(own_file) == "string" and own_file:match "^(.*)gpuport/init%.lua$"
if root then
  local path = ("%s?.lua;%s?/init.lua"):format(root, root)
  table.insert(package.searchers, function(name)
    local file = name:find "^gpuport%." and package.searchpath(name, path)
    return file and assert(loadfile(file)), file
  end)
end

local object = require "gpuport.object"
for _, class in pairs(core.classes) do
  object.guard_methods(class.methods)
end

-- An annotation can't be wrapped.
-- luacheck: no max comment line length

---@class gpuport: gpuport.devices, gpuport.solvers, gpuport.arrays, gpuport.linalg, gpuport.elementwise, gpuport.stencils, gpuport.tensors, gpuport.transforms, gpuport.kernels
---@field fem gpuport.fem Meshes, spaces and matrix-free operators.
---@field noise gpuport.noise Random numbers inside formulas.
---@field surrogate gpuport.surrogate Sparse-grid surrogates of expensive models.
---@field geometry gpuport.geometry Solids as signed distance fields.
local gp =
  object.export({}, require "gpuport.device", require "gpuport.array", (require "gpuport.kernel"))
for name, action in pairs(require "gpuport.formula") do
  gp[name] = action -- These guard themselves, which is quicker.
end

gp.noise = require "gpuport.formula.noise" -- Loading it during a trace would be a side effect.

-- The rest loads on first use, which keeps `require` quick.
local lazy_functions = {}
for module, names in pairs {
  ["array.files"] = "load save",
  ["array.joining"] = "concat meshgrid stack",
  ["array.plots"] = "animate plot",
  ["array.random"] = "normal randint random seed",
  ["array.searching"] = "allclose interp",
  linalg = "cholesky det eig eigh inv linalg_libraries lstsq matmul qr slogdet solve sparse svd",
  stencil = "divergence gradient index laplacian stencil",
  tensor = "identity matrix vector",
  transform = "dct dst fft idct idst ifft irfft rfft",
} do
  for name in names:gmatch "%S+" do
    lazy_functions[name] = "gpuport." .. module
  end
end

local Sparse = core.classes.Sparse
object.load_later(Sparse.methods, "gpuport.linalg", "dense factor save to")
object.load_later(Sparse.meta, "gpuport.linalg", "__tostring")

local lazy_modules = {
  cg = "gpuport.solver.cg",
  eigs = "gpuport.solver.eigs",
  fem = "gpuport.fem",
  geometry = "gpuport.geometry",
  gmres = "gpuport.solver.gmres",
  help = "gpuport.help",
  minres = "gpuport.solver.minres",
  surrogate = "gpuport.surrogate",
}

return setmetatable(gp, {
  __index = function(_, name)
    if lazy_modules[name] then
      gp[name] = require(lazy_modules[name])
      return gp[name]
    elseif lazy_functions[name] then
      local module = object.load(lazy_functions[name])
      gp[name] = object.export({ [name] = (module.public or module)[name] })[name]
      return gp[name]
    end
    require("gpuport.array.guesses").in_module(name, core.classes.Array.methods)
  end,
  __pairs = function()
    for _, names in ipairs { lazy_functions, lazy_modules } do
      for name in pairs(names) do
        local _ = name ~= "help" and gp[name] -- That raises if it can't read the sources.
      end
    end
    return next, gp
  end,
})
