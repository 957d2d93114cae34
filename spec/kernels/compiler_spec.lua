-- The C compiler at run time, its cache, and the installed header.

local lfs = require "lfs"
local support = require "spec.support"

local script = [[
  local x = gp.zeros(1, {device = gp.use "cpu"})
  local source = "GP_KERNEL set(double *x) { GP_FOR(i, 1) x[i] = VALUE; }"
  gp.kernel(source, {defines = {VALUE = tonumber(os.getenv "VALUE" or 1)}}):launch(1, x)
  print(x[1])]]

describe("the C compiler at run time", function()
  it("runs once for each source and compiler, with no shell, and leaves no files", function()
    local folder <close> = support.temporary_folder()
    local odd = folder.path .. "/a b;$(false)'"
    assert(lfs.mkdir(odd))
    assert(lfs.mkdir(odd .. "/tmp"))
    local compiler, text = odd .. "/cc", '#!/bin/sh\necho >>"$0.calls"\nexec cc "$@"\n'
    support.write(compiler, text)
    support.run { "chmod", "+x", compiler }
    local variables =
      { GPUPORT_CC = compiler, GPUPORT_CACHE_DIR = odd .. "/cache", TMPDIR = odd .. "/tmp" }
    local function assert_calls(calls, value)
      variables.VALUE = value
      assert.equal(value .. ".0\n", (support.run_lua(script, variables)))
      assert.equal(calls, lfs.attributes(compiler .. ".calls").size)
    end
    assert_calls(1, 1)
    assert_calls(1, 1)
    assert_calls(2, 2)
    support.write(compiler, text .. "# Another version.\n")
    assert_calls(3, 2)
    for _, entry in ipairs(support.files_in(odd .. "/cache")) do
      assert.equal("rw-------", lfs.attributes(entry).permissions)
      support.run { "truncate", "--size=-1", entry }
    end
    assert_calls(4, 2)
    assert.same({}, support.files_in(odd .. "/tmp"))
  end)

  it("needs neither a cache nor TMPDIR", function()
    local variables = { GPUPORT_CACHE_DIR = "/dev/null/cache", TMPDIR = "/dev/null/tmp" }
    assert.equal("1.0\n", (support.run_lua(script, variables)))
  end)

  it("serves processes that race to fill a small cache #slow", function()
    local folder <close> = support.temporary_folder()
    local race = 'for v in 1 2 3 1 2 3; do VALUE=$v lua5.4 -e "$SCRIPT" & done; wait'
    local output = support.run({ "sh", "-c", race }, {
      SCRIPT = 'local gp = require "gpuport" ' .. script,
      GPUPORT_CACHE_DIR = folder.path,
      GPUPORT_CACHE_LIMIT = 100000,
    })
    for value = 1, 3 do
      assert.equal(2, select(2, output:gsub(value .. "%.0\n", "")), output)
    end
    local bytes = 0
    for _, entry in ipairs(support.files_in(folder.path)) do
      bytes = bytes + lfs.attributes(entry).size
    end
    assert.is_true(bytes > 0 and bytes <= 100000)
  end)

  it("unloads a kernel that is freed", function()
    local output = support.run_lua [[
      for _ = 1, 20 do gp.kernel("GP_KERNEL f(int *x) {}", {device = "cpu"}):free() end
      print(io.open("/proc/self/maps"):read("a"):find "gpuport%-kernel")]]
    assert.equal("nil\n", output)
  end)

  it("says what to install where there is none", function()
    local output = support.run_lua(script, { GPUPORT_CC = "no-such-compiler" })
    assert.matches('the C compiler "no-such-compiler" is missing; install gcc', output, 1, true)
  end)
end)

describe("gpuport/portable.h, as installed,", function()
  local strict = "-Wall -Wextra -Wpedantic -Werror"
  for _, command in ipairs {
    "cc -x c -std=c17 " .. strict,
    "c++ -x c++ -std=c++17 " .. strict,
    "nvcc -x cu -std=c++17 -arch=sm_90 -Werror all-warnings -c",
    "hipcc -x hip -std=c++17 --offload-arch=gfx90a -Wall -c",
  } do
    local compiler, is_for_gpu = command:match "%S+", command:find " %-c$"
    local is_there = select(2, support.run { "sh", "-c", "command -v " .. compiler })
    local define = is_there and it or pending
    define(("serves %s%s"):format(compiler, is_for_gpu and " #slow" or ""), function()
      local folder <close> = support.temporary_folder()
      support.run {
        "cmake",
        "--install",
        support.build,
        "--component=dialect",
        "--prefix",
        folder.path,
      }
      local line = command .. ' -I"$1/include" spec/kernels/header_user.cu -o "$1/user"'
      line = line .. (is_for_gpu and "" or ' -lm && "$1/user"')
      local output, ok = support.run(
        { "sh", "-c", line, "sh", folder.path },
        { HIP_PLATFORM = "amd", LD_PRELOAD = "" }
      )
      assert.is_true(ok, output)
      assert.is_true(is_for_gpu ~= nil or output == "12 5 3\n", output)
    end)
  end
end)
