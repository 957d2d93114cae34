-- Scripts on a machine that limits them, or stops them.

local lfs = require "lfs"
local support = require "spec.support"

local function run_in_shell(prefix, script, variables)
  local code = 'local gp = require "gpuport" ' .. script
  return support.run({ "sh", "-c", prefix .. ' lua5.4 -e "$0"', code }, variables)
end

describe("saving", function()
  it("writes through a dangling link", function()
    local folder <close> = support.temporary_folder()
    assert(lfs.link("target.npy", folder.path .. "/link.npy", true))
    require("gpuport").ones(3):save(folder.path .. "/link.npy")
    assert.equal("link", lfs.symlinkattributes(folder.path .. "/link.npy", "mode"))
    assert.equal(3, require("gpuport").load(folder.path .. "/target.npy"):sum())
  end)

  it("leaves a read-only file alone", function()
    local folder <close> = support.temporary_folder()
    local path = folder.path .. "/kept.npy"
    support.write(path, "precious")
    support.run { "chmod", "444", path }
    local as_user = '$([ "$(id -u)" = 0 ] && echo setpriv --bounding-set -dac_override)'
    assert.matches(
      "Permission denied",
      (run_in_shell(as_user, ("gp.ones(3):save %q"):format(path)))
    )
    assert.equal("precious", support.read(path))
  end)

  it("leaves nothing behind if the process is killed", function()
    local folder <close> = support.temporary_folder()
    local script = ("gp.ones(100000):save %q"):format(folder.path .. "/big.npy")
    assert.is_false((select(2, run_in_shell("ulimit -c 0; ulimit -f 8; exec", script))))
    assert.same({}, support.files_in(folder.path))
  end)
end)

-- A sanitizer needs terabytes of address space.
describe("with little address space #unsanitized", function()
  local script = "local a = gp.ones { 300, 300 } print(gp.matmul(a, a):sum(), gp.ones(1e6):sum())"
  for name, limits in pairs {
    ["matmul does without its library"] = "ulimit -v 300000;",
    ["loops do without threads"] = "ulimit -s 1000000; ulimit -v 300000;",
  } do
    it(name, function()
      local variables = { GPUPORT_DEVICE = "omp,cpu", GPUPORT_THREADS = 2 }
      local output = run_in_shell(limits .. " timeout 20", script, variables)
      assert.equal("27000000.0\t1000000.0\n", output)
    end)
  end
end)

describe("Ctrl-C", function()
  for name, work in pairs {
    ["a replay"] = "gp.device():capture(function() x:scale(1) end):replay(1 << 40)",
    ["a reduction"] = "gp.fuse(gp.hypot):sum(x, x:reshape { -1, 1 })",
  } do
    it("stops " .. name, function()
      local script = "local x, pid = gp.ones(1000000), io.open('/proc/self/stat'):read 'n' "
        .. "os.execute(('(sleep 0.3; kill -INT %d) &'):format(pid)) "
        .. work
      local output = run_in_shell("timeout -s KILL 20", script, { GPUPORT_DEVICE = "cpu" })
      assert.matches("interrupted!", output)
    end)
  end
end)
