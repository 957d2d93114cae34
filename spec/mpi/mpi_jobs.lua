-- Starts MPI jobs. tools/test-mpi runs this file; its name keeps it out of the other specs.

local launch = require "spec.mpi.launch"
local support = require "spec.support"

local folder

local function run(ranks, ...)
  local words = { "timeout", "600", table.unpack(launch(ranks, ...)) }
  local variables = { OMP_NUM_THREADS = 1, GPUPORT_DEVICE = "cpu", SPEC_FOLDER = folder }
  variables.TMPDIR = folder -- Open MPI's jobs race to make and remove one folder there.
  return support.run(words, variables)
end

local function run_code(ranks, code)
  return run(ranks, "lua5.4", "-e", 'local mpi = require "gpuport.mpi" ' .. code)
end

local function assert_passes(output, ok)
  assert(ok, output)
  return output
end

describe("gpuport.mpi", function()
  setup(function()
    folder = support.run({ "mktemp", "-d" }):match "[^\n]+"
  end)

  teardown(function()
    support.run { "rm", "-r", folder }
  end)

  for ranks = 1, 4 do
    -- The emulator is slow, and three ranks reach all its code.
    for _, device in ipairs { "cpu", ranks == 3 and "debug" or nil } do
      it(
        ("passes the ranks' specs on %d of %s #ranks%d #%s"):format(ranks, device, ranks, device),
        function()
          local parts = {
            "messages",
            "arrays",
            "stencils",
            "fem",
            "any_cells",
            "results",
            "multigrid",
            "forms",
            "supports",
            "cut_cells",
            "engineering",
            "eigenvalues",
          }
          local output = assert_passes(
            run(ranks, "lua5.4", "spec/mpi/ranks/run.lua", device, table.unpack(parts))
          )
          assert.matches("%d+ specs passed", output)
        end
      )
    end

    support.it_with_data(
      ("solves on the bracket on %d ranks #ranks%d"):format(ranks, ranks),
      function()
        for _, device in ipairs { "cpu", ranks == 2 and "debug" or nil } do
          assert_passes(run(ranks, "lua5.4", "spec/mpi/ranks/run.lua", device, "bracket"))
        end
      end
    )
  end

  it("sends straight from a device's memory where MPI is GPU-aware #direct", function()
    local script = [[
      source spec/standin/environment.sh
      LD_PRELOAD=$(realpath "$0")/mpi_gpu_aware.so exec lua5.4 "$@"
    ]]
    local parts = { "spec/mpi/ranks/run.lua", "cuda", "messages", "arrays", "stencils", "fem" }
    local output = assert_passes(run(2, "bash", "-c", script, support.build, table.unpack(parts)))
    assert.matches("%d+ specs passed", output)
    -- A matrix's entries are on the host.
    local _, ranks = output:gsub("<%d%d%d%d+ messages in device memory, %d%d? in host memory>", "")
    assert.equal(2, ranks, output)
  end)

  it("ends the job when one rank raises, with the rank and the message #ending", function()
    local output, ok = run_code(
      3,
      [[
      local _ <close> = setmetatable({}, { __close = mpi.barrier })
      if mpi.rank == 1 then error "out of cheese" end
      mpi.allreduce(1)
    ]]
    )
    assert.is_false(ok)
    assert.matches("rank 1: [^\n]*out of cheese", output)
  end)

  it("ends the job when one rank exits with a failure #ending", function()
    local output, ok = run_code(2, "if mpi.rank == 1 then os.exit(3) end mpi.barrier()")
    assert.is_false(ok)
    assert.matches("rank 1: exits with status 3", output)
  end)

  it("runs on the communicator that a program hands over #host", function()
    local output = assert_passes(run(
      3,
      support.build .. "/mpi_host",
      [[
      local mpi = require "gpuport.mpi"
      local total = mpi.ones({ 5, 4 }):sum() + mpi.allreduce(world_rank)
      io.write(("<%d is %d of %d: %g>"):format(world_rank, mpi.rank, mpi.size, total))
    ]]
    ))
    for _, line in ipairs { "<0 is 0 of 2: 22>", "<1 is 0 of 1: 21>", "<2 is 1 of 2: 22>" } do
      assert.matches(line, output, 1, true)
    end
  end)

  it("runs the Poisson example, and prints once #examples", function()
    local words =
      { "lua5.4", "examples/poisson.lua", "--order", "2", "--output", folder .. "/u.vtu" }
    local alone = assert_passes(support.run(words))
    words[6], words[7] = folder .. "/u.pvtu", "--mpi"
    local output = assert_passes(run(3, table.unpack(words)))
    assert.equal(1, select(2, output:gsub("integral:", "")))
    local pattern = "integral: *(%S+)"
    support.assert_close(tonumber(alone:match(pattern)), tonumber(output:match(pattern)), 1e-9)
  end)

  it("runs the heat example, and writes the same files #examples", function()
    local script = [[
      export LUA_PATH="$PWD/lua/?.lua;$PWD/lua/?/init.lua" example=$PWD/examples/heat.lua
      export LUA_CPATH="$(realpath "$0")/?.so"
      cd "$SPEC_FOLDER" && exec lua5.4 "$example" "$@"
    ]]
    local function saved(ranks, ...)
      local output = assert_passes(run(ranks, "sh", "-c", script, support.build, ...))
      assert.equal(1, select(2, output:gsub("mean temperature", "")))
      return support.read(folder .. "/heat.vti")
    end
    assert.is_true(saved(1, "37", "50") == saved(3, "--mpi", "37", "50"))
  end)
end)
