local gp = require "gpuport"
local support = require "spec.support"

local function has(backend)
  return (pcall(gp.device, backend))
end

describe("devices", function()
  local previous
  before_each(function()
    previous = gp.device()
  end)
  after_each(function()
    gp.use(previous)
  end)

  it("load with no global, no output and no driver", function()
    local output = support.run {
      "lua5.4",
      "-e",
      [[
        setmetatable(_G, { __newindex = function(_, name) print(name) end })
        require "gpuport"
        local maps = io.open("/proc/self/maps"):read "a"
        io.write(maps:match "libcuda" or maps:match "libamdhip" or "")
      ]],
    }
    assert.equal("", output)
  end)

  it("are listed by back end, with a reason for each that can't be used", function()
    local count, names = 0, {}
    for _, backend in ipairs(gp.backends()) do
      assert.equal(backend.available, backend.reason == nil)
      assert.equal(backend.available, has(backend.name))
      count, names[backend.name] = count + backend.devices, true
    end
    assert.is_true(names.debug and names.omp and names.cpu)
    assert.equal(count, #gp.devices())
    assert.equal(gp.device "cpu", gp.devices()[count])
  end)

  it("are found by name, in any case and spacing", function()
    local device = gp.device " Debug : 1 "
    assert.same({ "debug", 1, "debug:1" }, { device.backend, device.id, device.label })
    assert.equal(device, gp.device "debug:device_id=1")
    assert.equal(device, gp.device(device))
    assert.equal("debug:1 (emulated GPU with warps of 64)", tostring(device))
    assert.equal(previous, gp.device())
  end)

  it("are chosen by rank, whatever the list's order", function()
    assert.equal("debug", gp.use("cpu,debug,omp").backend)
    assert.equal("omp", gp.use("cpu,omp").backend)
    assert.equal(gp.device "omp", gp.device())
    assert.equal(has "cuda" and "cuda" or has "hip" and "hip" or "omp", gp.use("auto").backend)
  end)

  it("say what was passed over", function()
    gp.use "debug:7,cpu"
    local choice = gp.choice()
    assert.equal(gp.device "cpu", choice.device)
    assert.same(
      { { name = "debug", reason = "debug has 2 devices, numbered from 0" } },
      choice.skipped
    )
    assert.equal("gp.use", choice.source)
  end)

  for name, message in pairs {
    ["debug:2"] = "debug has 2 devices",
    ["debug:99999999999999999999"] = "debug has 2 devices",
    ["cuda:99"] = "cuda: ",
    ["gpu:99"] = "; hip: ",
    ["cdua"] = 'did you mean "cuda"',
    ["omp,raja-cdua"] = 'did you mean "raja-cuda"',
    ["debug:first"] = 'got "first"',
    [" , "] = "a name such as",
    [1] = "a Device or its name, got 1",
  } do
    it(("refuse %q, and keep the current one"):format(name), function()
      support.assert_raises(function()
        gp.use(name)
      end, message)
      assert.equal(previous, gp.device())
    end)
  end

  for name, meaning in pairs {
    ["raja-cpu"] = "cpu",
    ["occa-omp"] = "omp",
    ["ceed-cpu:/cpu/self/ref/serial"] = "cpu",
    ["RAJA_OMP,cpu"] = "omp",
    ["ceed-cuda:/gpu/cuda/ref,cpu"] = "cuda,cpu",
    ["raja-hip,cpu"] = "hip,cpu",
    ["occa-gpu,cpu"] = "gpu,cpu",
    ["none"] = "omp",
    ["accel_cpu_blas"] = "omp",
    ["gpu-cublas,cpu"] = "cuda,cpu",
    ["gpu-rocblas,cpu"] = "hip,cpu",
    ["gpu-magma,cpu"] = "gpu,cpu",
    ["gpu-default,cpu"] = "gpu,cpu",
  } do
    it(("take %s for %s"):format(name, meaning), function()
      assert.equal(gp.device(meaning), gp.use(name))
      gp.use(meaning)
    end)
  end

  it("say when they stand in for another project's back end", function()
    local note = "gpuport's own omp back end in place of MFEM's \"raja-omp\""
    assert.matches(note, gp.use("raja-omp"):info().description, 1, true)
    assert.matches("Tasmanian's", tostring(gp.use "cpu-blas"))
    assert.not_matches("in place of", tostring(gp.use "omp"))
  end)

  it("make managed arrays with MFEM's option uvm", function()
    gp.use "debug:uvm"
    assert.equal("managed", gp.ones(1).memory)
    gp.use "debug"
    assert.equal("device", gp.ones(1).memory)
  end)

  it("answer to names, classes and MFEM's masks", function()
    local questions = "host device gpu cpu omp debug debug:1 CUDA_MASK raja ceed cpu,omp"
    local function allowed(name)
      gp.use(name)
      return (
        questions:gsub("(%S+) ?", function(question)
          return gp.allows(question) and question .. " " or ""
        end)
      )
    end
    assert.equal("host cpu cpu,omp ", allowed "cpu")
    assert.equal("host omp raja cpu,omp ", allowed "raja-omp")
    assert.equal("device debug ", allowed "debug:0")
    assert.equal("device debug debug:1 ", allowed "debug:1")
    support.assert_raises(function()
      gp.allows "hots"
    end, 'did you mean "host"')
  end)
end)

support.on_each_device("info", function(device)
  it("has the device's properties and limits", function()
    local info = device:info()
    assert.same({ device.backend, device.id, device.name }, { info.backend, info.id, info.name })
    assert.is_true(#info.vendor > 0 and #info.architecture > 0)
    assert.is_true(info.free_memory > 0 and info.free_memory <= info.total_memory)
    assert.is_true(info.multiprocessors >= 1 and info.max_resident_blocks >= info.multiprocessors)
    assert.equal(0, info.max_threads_per_block % info.warp_size)
    assert.is_true(info.max_threads_per_multiprocessor >= info.max_threads_per_block)
    assert.is_true(info.max_block[3] >= 64 and info.max_grid[3] >= 65535)
    assert.is_boolean(info.memory_pools)
    assert.matches("warp_size +" .. info.warp_size, tostring(info))
  end)
end)

describe("under mpirun or srun", function()
  -- The card, the local rank, the ranks that share the card, and the cards of the job.
  for expected, variables in pairs {
    ["0 0 1 1"] = {},
    ["1 3 2 4"] = {
      OMPI_COMM_WORLD_LOCAL_RANK = 3,
      OMPI_COMM_WORLD_LOCAL_SIZE = 5,
      OMPI_COMM_WORLD_SIZE = 10,
      SLURM_LOCALID = 0,
    },
    ["0 2 2 2"] = { MPI_LOCALRANKID = 2, MPI_LOCALNRANKS = 3, PMI_SIZE = 3 },
    ["1 1 1 6"] = {
      SLURM_LOCALID = 1,
      SLURM_NODEID = 2,
      SLURM_STEP_TASKS_PER_NODE = "4(x2),3",
      SLURM_STEP_NUM_TASKS = 11,
    },
    ["0 0 1 3"] = {
      SLURM_LOCALID = 0,
      SLURM_NODEID = 1,
      SLURM_STEP_TASKS_PER_NODE = "4,1",
      SLURM_STEP_NUM_TASKS = 5,
    },
  } do
    it("the node-local rank picks the card: " .. expected, function()
      local code = [[
        local info = gp.use("debug"):info()
        io.write(info.id, " ", info.local_rank, " ", info.ranks_sharing, " ", info.devices_in_use)
      ]]
      assert.equal(expected, (support.run_lua(code, variables)))
    end)
  end
end)

describe("the gpuport command", function()
  it("lists every back end and setting", function()
    local output, ok = support.run({ "bin/gpuport", "info" }, { GPUPORT_DEVICE = "cpu" })
    assert.is_true(ok, output)
    for _, backend in ipairs(gp.backends()) do
      assert.matches(backend.reason or backend.name, output, 1, true)
    end
    assert.matches("device +cpu +from GPUPORT_DEVICE", output)
    assert.matches("Scripts run on cpu", output)
  end)

  it("describes one device", function()
    assert.matches("warp_size +64", (support.run { "bin/gpuport", "info", "debug:1" }))
  end)

  it("fails with the reason", function()
    local output, ok = support.run { "bin/gpuport", "info", "debug:2" }
    assert.is_false(ok)
    assert.matches('^gpuport: can\'t use "debug:2"', output)
    output, ok = support.run { "bin/gpuport", "inf" }
    assert.is_false(ok)
    assert.matches('unknown command "inf"\nusage', output)
    output, ok = support.run { "bin/gpuport", "info", "cpu", "omp" }
    assert.is_false(ok)
    assert.matches('"omp" follows', output)
  end)

  it("gives its usage when asked", function()
    assert.matches("^usage: gpuport", (support.run { "bin/gpuport", "bench", "--help" }))
  end)

  it("says which optional libraries there are, and what to install", function()
    local output = support.run({ "bin/gpuport", "info" }, { GPUPORT_FFTWF_LIBRARY = "absent" })
    assert.matches("FFTW +missing +gp.fft[^\n]*\n[^\n]*libfftw3%-single3", output)
    assert.matches("C compiler +found", output)
    assert.matches("cairo +found +gp.plot", output)
  end)

  it("starts a prompt, runs scripts, and runs examples from any folder", function()
    local folder <close> = support.temporary_folder()
    support.write(folder.path .. "/it's.lua", "print(gp.ones(3):sum(), ...) os.exit(4)")
    local script = [[
      export LUA_PATH="$PWD/lua/?.lua;$PWD/lua/?/init.lua" LUA_CPATH="$(realpath "$1")/?.so"
      ln -s "$PWD/bin/gpuport" "$0" && cd "$0"
      echo 'gp.ones(7):sum()' | ./gpuport
      ./gpuport "it's.lua" 'a $b'; echo "status $?"
      ./gpuport examples | grep nafems/t3
      ./gpuport examples mandelbrod
      ./gpuport examples poisson_box 2 1 && echo solved]]
    local output = support.run { "sh", "-c", script, folder.path, support.build }
    assert.matches("7.0\n.*3.0\ta $b\nstatus 4\nnafems/t3 +NAFEMS T3", output)
    assert.matches('did you mean "mandelbrot".*solved', output)
  end)

  it("gives each case of its benchmark a share of the roofline #slow", function()
    local output, ok = support.run({ "bin/gpuport", "bench", "cpu" }, { GPUPORT_BENCH_SMALL = 1 })
    assert.is_true(ok, output)
    local _, shares = output:gsub("%d%% of %a+\n", "")
    assert.equal(#require "gpuport.command.bench_cases", shares)
  end)
end)
