-- Runs the other devices' specs on the lua device. None is skipped for a missing feature: each must
-- pass, or stop at the error that says that it needs the native core.

local support = require "spec.support"

-- How many of a folder's specs pass at least. Those that compare with cpu run beside the core.
local runs = {
  { folder = "spec/array", least = 30, has_core = true },
  { folder = "spec/tape", least = 28, has_core = true },
  { folder = "spec/geometry", least = 16, has_core = true },
  { folder = "spec/stencil", least = 42 },
  { folder = "spec/fem", least = 18 },
}

-- These need problems that are too large for plain Lua.
local too_large = { "star's kernel as on the tape", "thin, long and flat grids" }

local function run_on_lua(path, build)
  local words = { "lua5.4", arg[0], "--output=TAP", "--tags=device", "--exclude-tags=slow", path }
  for _, title in ipairs(too_large) do
    table.insert(words, "--filter-out=" .. title:gsub("%p", "."))
  end
  local variables = { GPUPORT_TEST_DEVICES = "lua", GPUPORT_REFERENCE_DATA = "" }
  variables.GPUPORT_BUILD, variables.LUA_CPATH = build, ";;"
  return (support.run(words, variables))
end

local function count_passes(output)
  assert.matches("\n1%.%.%d+\n", output)
  local passes = 0
  for report in output:gsub("\n(%a)", "\0%1"):gmatch "[^\0]+" do
    if report:find "^not ok" then
      assert.matches("needs the native core", report, 1, true)
    elseif report:find "^ok" and not report:find "# SKIP" then
      passes = passes + 1
    end
  end
  return passes
end

describe("the shared specs on the lua device #slow", function()
  for _, run in ipairs(runs) do
    it("pass, or need the native core, in " .. run.folder, function()
      local output = run_on_lua(run.folder, run.has_core and support.build or "no-build")
      local passes = count_passes(output)
      assert.is_true(passes >= run.least, ("only %d passed"):format(passes))
    end)
  end
end)
