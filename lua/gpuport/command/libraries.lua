-- The optional libraries and programs: what each enables, and whether it is there.

local core = require "gpuport.core"
local gp = require "gpuport"

local function built_in(package)
  return function(name)
    if not core.built_in_libraries()[name] then
      error(("install %s, and build gpuport again"):format(package), 0)
    end
  end
end

local function opened(job)
  return function(_, device)
    core.open_library(job, device)
  end
end

local function compiles(_, device)
  local x <close> = gp.zeros(1, { device = device })
  local kernel <close> = gp.kernel "GP_KERNEL probe(double *x) { x[0] = 1; }"
  kernel:launch(1, x)
  device:synchronize()
end

local function has_mpi()
  if not package.searchpath("gpuport.mpi.native", package.cpath) then
    error("install libopenmpi-dev or libmpich-dev, and build gpuport again", 0)
  end
end

---A name, what it enables, a function that raises if it is missing, and perhaps a back end.
---@type any[][]
local libraries = {
  { "OpenMP", "all the processor's cores", built_in "gcc, or libomp-dev for clang" },
  { "libmvec", "vectorised sin, exp and so on", built_in "glibc's libc6-dev" },
  { "C compiler", "generated code and gp.kernel on the CPU", compiles },
  { "BLAS", "the fastest gp.matmul", opened "products" },
  { "LAPACK", "gp.solve, gp.eigh, gp.svd and so on", opened "factors" },
  { "FFTW", "gp.fft, gp.dct and fast Poisson solves", opened "transforms" },
  { "UMFPACK", "sparse direct solves, and thin parts", opened "sparse" },
  { "Gmsh", "fem.mesh: meshes of STEP, STL and .geo files", opened "mesher" },
  { "cairo", "gp.plot, V:render and text in pictures", opened "text" },
  { "libpng", ".png files", built_in "libpng-dev" },
  { "libzip", ".npz and .3mf files", opened "archives" },
  { "expat", "reading .vtu and .3mf files", built_in "libexpat1-dev" },
  { "zlib", "reading compressed .vtu files", built_in "zlib1g-dev" },
  { "Jansson", "reading .glb files", built_in "libjansson-dev and pkg-config" },
  { "DLPack", "sharing arrays with other libraries", built_in "libdlpack-dev" },
  { "MPI", "gpuport.mpi: several processes", has_mpi },
  { "METIS", "better partitions of meshes under MPI", built_in "MPI and libmetis-dev" },
  { "NVRTC", "generated code and gp.kernel on cuda", compiles, "cuda" },
  { "cuBLAS", "the fastest gp.matmul on cuda", opened "products", "cuda" },
  { "cuSOLVER", "factorisations on cuda", opened "factors", "cuda" },
  { "cuFFT", "gp.fft on cuda", opened "transforms", "cuda" },
  { "hipRTC", "generated code and gp.kernel on hip", compiles, "hip" },
  { "rocBLAS", "the fastest gp.matmul on hip", opened "products", "hip" },
  { "rocSOLVER", "factorisations on hip", opened "factors", "hip" },
  { "hipFFT", "gp.fft on hip", opened "transforms", "hip" },
}

---Prints a line for each, and below a missing one what to do.
return function()
  for _, library in ipairs(libraries) do
    local name, use, probe, backend = table.unpack(library)
    local has_device, device = pcall(gp.device, backend or "cpu")
    local is_found, problem = false, nil
    if has_device then
      is_found, problem = pcall(probe, name, device)
    end
    local state = is_found and "found"
      or has_device and "missing"
      or backend and "no card"
      or "no core"
    print(("  %-10s %-8s %s"):format(name, state, use))
    if has_device and not is_found then
      print(("%22s%s"):format("", (tostring(problem):gsub("^%S+:%d+: ", ""))))
    end
  end
end
