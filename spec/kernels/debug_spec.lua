-- The mistakes in users' kernels that the debug device reports.

local gp = require "gpuport"
local support = require "spec.support"

local source = [[
  typedef struct { double values[40]; } many;
  GP_DEVICE int deep(int n, volatile int *last) {
    volatile int own[100] = {*last};
    return n == 0 ? 0 : deep(n - 1, own) + own[0];
  }
  GP_KERNEL faulty(double *y, const double *x, int mistake, int zero) {
    GP_SHARED double declared[8];
    double *tile = (double *)gp_shared_memory(), own[4] = {0};
    const int t = gp_thread_x(), i = (int)gp_global_thread();
    switch (mistake) {
    case 1: y[i] = x[i + 1]; break;
    case 2: y[i - 1] = 1; break;
    case 3: ((double *)x)[i] = 1; break;
    case 4: tile[t + 1] = 1; break;
    case 5: declared[t + 1] = 1; break;
    case 6: y[i] = own[t]; break;
    case 7: y[i] = i / zero; break;
    case 8: if (t != 5) gp_barrier(); break;
    case 9: tile[t] = x[i]; y[i] = tile[7 - t]; break;
    case 10: y[0] += x[i]; break;
    case 11: y[i] = 2; gp_barrier(); if (i == 3 && y[12] > 5) y[i] = 3; break;
    case 12: y[0] = i; break;
    case 13: if (i == 2) y[1] = y[0]; else gp_atomic_add(y, 1); break;
    case 14: y[i] = *(double *)(gp_index)zero; break;
    case 15: y[i] = deep(1000000 + zero, &zero); break;
    case 16: if (i == 0) *(many *)y = *(const many *)x; break;
    case 17: declared[t] = x[i]; gp_barrier(); y[i] = declared[7 - t]; declared[t] = 0; break;
    case 18: y[0] = 1; break;
    default: declared[t] = tile[t] = x[i]; gp_barrier(); y[i] = declared[7 - t] + tile[7 - t];
    }
  }]]

local reports = {
  { "block (1, 0, 0): thread (7, 0, 0) read outside its arrays, at x[16]; x has 16 elements" },
  { "block (0, 0, 0): thread (0, 0, 0) wrote outside its arrays, at y[-1]" },
  { "wrote x[", "although it is const" },
  { "thread (7, 0, 0) wrote outside", "byte 64 of shared memory" },
  { "thread (7, 0, 0) indexed an array outside its declared size, on line 15" },
  { "indexed an array outside its declared size, on line 16" },
  { "divided an integer by zero, on line 17" },
  { "thread (5, 0, 0) doesn't reach the same barrier" },
  { "of shared memory, which thread", "no barrier between", "depends on the order of threads" },
  { "y[0], which thread", "depends on the order of threads" },
  { "y[12], which thread", "depends on the order of threads" },
  { "wrote y[0], which thread" },
  { "y[0], which thread", "atomically changed" },
  { "read outside its arrays" },
  { "ran out of stack" },
  { "outside its arrays" },
  { "of GP_SHARED data, which thread" },
}

describe("the debug device", function()
  local faulty = gp.kernel(source, { device = "debug" })

  local function run(mistake, order)
    local previous = gp.configure { debug_order = order }
    local x, y = gp.ones(16, { device = "debug" }), gp.zeros(16, { device = "debug" })
    faulty:launch({ grid = 2, block = 8, shared = 64 }, y, x, mistake, 0)
    gp.configure(previous)
    return y:totable()
  end

  for mistake, texts in ipairs(reports) do
    it(("reports mistake %d: %s"):format(mistake, texts[1]), function()
      for _, order in ipairs { "forward", "reverse", "shuffled" } do
        support.assert_raises(function()
          local _ = run(mistake, order)
        end, "kernel faulty, block (", table.unpack(texts))
        assert.equal(2, run(0, order)[16])
      end
    end)
  end

  it("lets threads store the same value in one place", function()
    assert.equal(1, run(18, "shuffled")[1])
  end)

  it("reports the same when clang compiles the kernel #slow", function()
    local output, ok = support.run(
      { "lua5.4", arg[0], "--exclude-tags=slow", "spec/kernels/debug_spec.lua" },
      { GPUPORT_CC = "clang" }
    )
    assert.is_true(ok, output)
  end)
end)
