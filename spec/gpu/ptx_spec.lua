-- What the CUDA stand-in shows by running the compilers' PTX.

local gpu_support = require "spec.gpu.support"
local support = require "spec.support"

-- For a card that it doesn't know, NVRTC gives PTX.
local function on_ptx(variables)
  variables.STANDIN_CUDA_ARCHITECTURE, variables.GPUPORT_DEVICE = 91, "cuda"
  return variables
end

gpu_support.with_toolkit("cuda", "the PTX executor", function(vendor)
  local function launch(body)
    return gpu_support.try(vendor, function(gp)
      local x = gp.linspace(0, 63, 64)
      local kernel = gp.kernel(("GP_KERNEL k(double *x) { %s }"):format(os.getenv "BODY"))
      kernel:launch({ grid = 2, block = 64 }, x)
      io.write(("%g"):format(x:sum()))
    end, on_ptx { BODY = "int t = gp_thread_x(); GP_SHARED double s[64]; " .. body })
  end

  local function assert_faults(expected, body)
    local output, ok = launch(body)
    assert.is_false(ok)
    gpu_support.assert_contains(expected, output)
  end

  it("gives a wrong result for a missing barrier", function()
    local reverse = "s[t] = x[t]; %s x[t] = s[63 - t];"
    assert.same({ "2016", true }, { launch(reverse:format "gp_barrier();") })
    assert.matches("nan", (launch(reverse:format "")))
  end)

  it("notices what would fault on a card", function()
    assert_faults("an address is outside shared memory", "s[t] = 1; gp_barrier(); x[t] = s[t + 1];")
    assert_faults("an address is misaligned", "*(double *)((char *)x + 4 * (t % 8)) = 1;")
    assert_faults("a shuffle", "if (t % 2) x[t] = gp_shuffle_xor(x[t], 1);")
  end)
end)

gpu_support.with_toolkit("cuda", "work with default settings", function(vendor)
  it("applies an operator in two launches, and replays a multigrid step as one graph", function()
    gpu_support.run(vendor, function(gp, standin)
      local counting = require "spec.gpu.counting"
      local V = gp.fem.space(gp.fem.box { cells = { 16, 16 } }, { order = 4, dirichlet = "all" })
      local A, b = gp.fem.laplace(V), V:source(1)
      local y = A(b)
      assert(counting.of_call(standin, function()
        A:into(y, b)
      end).launches == 2)

      local iteration = counting.of_cg_iteration(standin, A, b)
      assert(iteration.graph_launches == 1)
      assert(iteration.copies_to_host == 1)
    end, on_ptx {})
  end)

  it("adds up the results of affine and curved cells in one launch", function()
    gpu_support.run(vendor, function(gp, standin)
      local mesh = require("spec.gpu.curved").box({ 2, 2 }, 0.5)
      local V = gp.fem.space(mesh, { order = 2, dirichlet = "all" })
      local A, b = gp.fem.laplace(V), V:source(1)
      local y = A(b)
      assert(require("spec.gpu.counting").of_call(standin, function()
        A:into(y, b)
      end).launches == 3)
    end, on_ptx {})
  end)

  it("generates a large formula's code by its second call, or finds it in the cache", function()
    local cache <close> = support.temporary_folder()
    local variables = on_ptx { GPUPORT_CACHE_DIR = cache.path, GPUPORT_GENERATE = "auto" }
    local function generated_calls(count)
      variables.COUNT = count
      return gpu_support.run(vendor, function(gp)
        local x = gp.ones(math.tointeger(os.getenv "COUNT"), { dtype = "f32" })
        local formula = gp.fuse(function(a)
          return a * a * a + 7
        end)
        for _ = 1, 2 do
          assert(formula(x)[#x] == 8)
          io.write((gp.generated()))
        end
      end, variables)
    end
    assert.equal("00", generated_calls(50000))
    assert.equal("01", generated_calls(1 << 20))
    assert.equal("12", generated_calls(50000))
  end)
end)
