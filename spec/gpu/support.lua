-- Runs parts of specs in processes of their own, on a stand-in driver, since a process loads each
-- driver once and some of them ruin it.

local assert = require "luassert"
local busted = require "busted"
local lfs = require "lfs"
local support = require "spec.support"

local gpu_support = {}

local build = support.build:find "^/" and support.build or lfs.currentdir() .. "/" .. support.build
local standins = build .. "/standin"
local libraries = {
  cuda = standins .. "/libcuda-standin.so",
  hip = standins .. "/libamdhip64-standin.so",
}
local toolkits = { cuda = "the CUDA toolkit", hip = "hipcc" }

-- Like `describe`, for specs that need the vendor's toolkit. `specs` gets "cuda" or "hip".
function gpu_support.with_toolkit(vendor, title, specs)
  if not lfs.attributes(libraries[vendor]) then
    busted.pending(("%s on %s (install %s)"):format(title, vendor, toolkits[vendor]))
    return
  end
  busted.describe(("%s on %s"):format(title, vendor), function()
    specs(vendor)
  end)
end

function gpu_support.with_each_toolkit(title, specs)
  gpu_support.with_toolkit("cuda", title, specs)
  gpu_support.with_toolkit("hip", title, specs)
end

-- The variables that make a process load the stand-ins, and the vendor's library.
function gpu_support.environment(vendor)
  local variables = {
    GPUPORT_CUDA_LIBRARY = libraries.cuda,
    GPUPORT_HIP_LIBRARY = libraries.hip,
    GPUPORT_CACHE_DIR = standins .. "/cache",
    LD_LIBRARY_PATH = standins .. ":" .. (os.getenv "LD_LIBRARY_PATH" or standins),
  }
  return variables, libraries[vendor]
end

-- Calls `body(gp, standin, vendor)` in a new process, where it has no upvalues and the plain
-- `assert`. spec/standin/control.c defines `standin`. Gives the output, and whether all went well.
function gpu_support.try(vendor, body, variables)
  local path = os.tmpname()
  support.write(path, string.dump(body))

  local all, library = gpu_support.environment(vendor)
  for name, value in pairs(variables or {}) do
    all[name] = value
  end
  local call = "loadfile(%q)(gp, assert(package.loadlib(%q, 'luaopen_standin'))(), %q)"
  local output, ok = support.run_lua(call:format(path, library, vendor), all)
  os.remove(path)
  return output, ok
end

-- Like `try`, and asserts that all went well.
function gpu_support.run(vendor, body, variables)
  local output, ok = gpu_support.try(vendor, body, variables)
  assert.is_true(ok, output:sub(-2000))
  return output
end

function gpu_support.assert_contains(text, output)
  assert.matches(text, output, 1, true)
end

return gpu_support
