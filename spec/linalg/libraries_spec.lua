-- The vendors' libraries, as stand-ins. tools/test-standins runs the other specs through them.
local gpu_support = require "spec.gpu.support"
local support = require "spec.support"

local names = {
  cuda = { "cuBLAS", "cuSOLVER", "GPUPORT_CUBLAS_LIBRARY", "GPUPORT_CUSOLVER_LIBRARY" },
  hip = { "rocBLAS", "rocSOLVER", "GPUPORT_ROCBLAS_LIBRARY", "GPUPORT_ROCSOLVER_LIBRARY" },
}

gpu_support.with_each_toolkit("the libraries of linear algebra", function(vendor)
  local blas, solver, blas_variable, solver_variable = table.unpack(names[vendor])
  local standin = ("%s/standin/lib%s-libraries-standin.so"):format(support.build, vendor)

  local function with_standins(variables)
    variables[blas_variable] = variables[blas_variable] or standin
    variables[solver_variable] = variables[solver_variable] or standin
    return variables
  end

  it("get a handle for each stream of each card, and give them all back", function()
    local output = gpu_support.run(vendor, function(gp, _, backend)
      for id = 0, 1 do
        local device = gp.device(backend .. ":" .. id)
        local a = gp.array({ { 1, 2 }, { 3, 4 } }, { device = device }):pad { 0, 3 }
        local square = device:stream(1):run(gp.matmul, a, a)
        local cube = device:stream(2):run(gp.matmul, square, a)
        print(table.unpack(gp.matmul(cube, a)[1]:totable(), 1, 2))
      end
      local found = gp.linalg_libraries(backend)
      print(found.blas, found.lapack)
    end, with_standins { STANDIN_LIBRARY_LEAKS = 1 })
    assert.equal(("199.0\t290.0\n"):rep(2) .. blas .. "\t" .. solver .. "\n", output)
  end)

  it("have their failures reported", function()
    local output = gpu_support.try(vendor, function(gp, _, backend)
      gp.use(backend)
      gp.matmul(gp.eye(5), gp.eye(5))
    end, with_standins { STANDIN_LIBRARY_FAILURE = "gemm=13" })
    gpu_support.assert_contains(blas .. " failed with status 13 in its gemm", output)
  end)

  it("give way to gpuport's own kernels when they can't start", function()
    local output = gpu_support.run(vendor, function(gp, _, backend)
      gp.use(backend)
      local a = gp.array({ { 1, 2 }, { 3, 4 } }):pad { 0, 3 }
      print(gp.matmul(a, a)[2][2], gp.linalg_libraries().missing[1])
    end, with_standins { STANDIN_LIBRARY_CANT_START = 1 })
    assert.matches("^22.0\t" .. blas .. " failed with status 1 in its start%-up", output)
  end)

  if vendor == "cuda" then
    it("are no newer than the driver", function()
      local output = gpu_support.run(vendor, function(gp, _, backend)
        print(gp.linalg_libraries(backend).missing[1])
      end, { STANDIN_CUDA_VERSION = 11080, GPUPORT_CUBLAS_LIBRARY = "" })
      assert.matches("(libcublas.so.11 not found)", output, 1, true)
    end)
  end

  it("are named when they are missing", function()
    local output = gpu_support.run(vendor, function(gp, _, backend)
      print(table.concat(gp.linalg_libraries(backend).missing))
    end, with_standins { [solver_variable] = "/nonexistent" })
    assert.matches("^" .. solver .. " is missing .*: install ", output)
  end)
end)
