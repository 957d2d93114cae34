-- Every feature, on a small and a large input, beside its peer in the same run.
--
--   lua5.4 bench/wide.lua [PATTERN...]
--
-- runs the cases whose names, such as "arrays argmax f32 small", match all the Lua patterns; a
-- pattern may list choices, as in "sort|median". GPUPORT_PYTHON names a Python that has the peers.
-- If it has JAX too, the faster of a statement and JAX's version of it counts. The cases of the C
-- interface need the program that -DGPUPORT_SPECS=ON builds, in place of Lua:
--
--   build/hosts/api_host bench/wide.lua 0 [PATTERN...]
--
-- A family is a file in bench/wide that gives a table of
--   imports   the peer's first statement;
--   inputs    the expression for each name, which may use the others, `n`, `dtype` and `o`, the
--             options of a constructor. The peer gets a copy of each array and number. A list has
--             an expression for the peer too;
--   cases     {name, dtypes, gpuport's statement, the peer's if there is one}.

local gp = require "gpuport"
local support = require "bench.support"

collectgarbage "generational" -- As the stock interpreter does, and the other host doesn't.

-- Formulas get at once the code that they get by default in a loop that lasts.
gp.configure { generate = os.getenv "GPUPORT_GENERATE" or "on" }

local patterns, host = { ... }, rawget(_G, "host")
local families = { "arrays", "linalg", "data" }
families[#families + 1] = host and "embedding" or nil
local sizes = {
  { name = "small", n = 1024, wins = 0.6, least = 0.4 },
  { name = "large", n = support.small and 4096 or 1 << 22, wins = 0.85, least = 0.6 },
}
-- The best of windows this long counts: at least so many, and for so long in all. As in the peer.
local WINDOW, WINDOWS, TOTAL = 0.001, 4, 0.03

local function is_chosen(name)
  for _, choices in ipairs(patterns) do
    local matches = false
    for pattern in choices:gmatch "[^|]+" do
      matches = matches or name:find(pattern) ~= nil
    end
    if not matches then
      return false
    end
  end
  return true
end

local python = os.getenv "GPUPORT_PYTHON" or "python3"

local function can_import(modules)
  return not support.small
    and os.execute(("'%s' -c 'import %s' 2>/dev/null"):format(python, modules))
end

---Gives a function that sends the peer a command and gives its answer, or nil if there is no peer.
local function start_peer()
  if not can_import "numpy, scipy" then
    return nil
  end
  local pipe = os.tmpname()
  assert(os.remove(pipe) and os.execute("mkfifo " .. pipe))
  local commands = assert(io.popen(("'%s' bench/peers/wide.py %s"):format(python, pipe), "w"))
  local answers = assert(io.open(pipe))
  os.remove(pipe)
  return function(command, code)
    commands:write(command, " ", code, "\n"):flush()
    return assert(tonumber(answers:read "l"), "the peer failed in " .. code)
  end
end

local peer = start_peer()

local scratch_files = {}

local function scratch_file(extension)
  local stem = os.tmpname()
  table.move({ stem, stem .. extension }, 1, 2, #scratch_files + 1, scratch_files)
  return stem .. extension
end

local function remove_scratch_files()
  while #scratch_files > 0 do
    os.remove(table.remove(scratch_files))
  end
end

local function share(name, value, expression)
  if expression or type(value) == "number" then
    peer("run", ("%s = %s"):format(name, expression or value))
  else
    local path = scratch_file ".npy"
    value:save(path)
    peer("run", ("%s = np.load('%s')"):format(name, path))
    os.remove(path)
  end
end

-- The peer's code may read inputs that gpuport's doesn't.
local function load_inputs_in(code, family, scope)
  for word in (code or ""):gmatch "[%a_][%w_]*" do
    local _ = family.inputs[word] and scope[word]
  end
end

---The names that a case sees. Each input is made, on both sides, when it is first read.
local function scope_for(family, n, dtype)
  local scope = { gp = gp, math = math, host = host, scratch_file = scratch_file }
  scope.n, scope.dtype, scope.o = n, dtype, { dtype = dtype }
  if peer then
    local numpy_dtype = dtype:gsub("%a", { f = "float", i = "int", u = "uint", c = "complex" })
    peer("run", ("%s; n, dtype = %d, np.%s"):format(family.imports, n, numpy_dtype))
  end
  return setmetatable(scope, {
    __index = function(_, name)
      local input = assert(family.inputs[name], name)
      scope[name] = assert(load("return " .. (input[1] or input), name, "t", scope))()
      if peer then
        load_inputs_in(input[2], family, scope)
        share(name, scope[name], input[2])
      end
      return scope[name]
    end,
  })
end

-- The results are left to the collector, as in a script.
local function best_time(statement, scope)
  local source = ("local calls = ... for _ = 1, calls do local _ = %s end"):format(statement)
  local loop, device = assert(load(source, statement, "t", scope)), gp.device()
  local function window(calls)
    local start = gp.clock()
    loop(calls)
    device:synchronize()
    return gp.clock() - start
  end
  window(1)
  local calls, best = 1, window(1)
  while best < WINDOW and not support.small do
    calls = 2 * calls
    best = window(calls)
  end
  for _ = 2, support.small and 1 or math.max(WINDOWS, TOTAL // best) do
    best = math.min(best, window(calls))
  end
  return best / calls
end

local function run_family(family_name, size, dtype, ratios)
  local family, scope = require("bench.wide." .. family_name), nil
  for _, case in ipairs(family.cases) do
    local name = ("%s %s %s %s"):format(family_name, case[1], dtype, size.name)
    if case[2]:find(dtype, 1, true) and is_chosen(name) then
      scope = scope or scope_for(family, size.n, dtype)
      load_inputs_in(case[4], family, scope)
      local ours = best_time(case[3], scope)
      local theirs = peer and case[4] and peer("time", case[4])
      support.report {
        name = name,
        value = 1 / ours,
        unit = "calls/s",
        peer = theirs and 1 / theirs,
        at_least = size.least,
      }
      ratios[#ratios + 1] = theirs and theirs / ours
    end
  end
  remove_scratch_files()
end

local function summarize(size, ratios)
  local wins = 0
  for _, ratio in ipairs(ratios) do
    wins = wins + (ratio >= 1 and 1 or 0)
  end
  table.sort(ratios)
  local function report(what, value, at_least)
    local name = ("%d %s cases: %s"):format(#ratios, size.name, what)
    support.report { name = name, value = value, unit = "", peer = 1, at_least = at_least }
  end
  report("the share of wins", wins / #ratios, size.wins)
  report("the median ratio", ratios[(#ratios + 1) // 2])
  report("the least ratio", ratios[1], size.least)
end

for _, size in ipairs(sizes) do
  local ratios = {}
  for _, family in ipairs(families) do
    for _, dtype in ipairs { "f64", "f32", "i64", "i32", "u8", "c128" } do
      run_family(family, size, dtype, ratios)
    end
  end
  if #ratios > 0 then
    summarize(size, ratios)
  end
end

-- These have one target for both sizes.
local parts, ratios = { name = "finite element and geometry", wins = 0.9, least = 0.6 }, {}
peer = can_import "ngsolve, skimage, trimesh" and peer or nil
for _, size in ipairs(sizes) do
  for _, family in ipairs { "fem", "geometry", "surrogates" } do
    for _, dtype in ipairs { "f64", "f32" } do
      run_family(family, { name = size.name, n = size.n, least = parts.least }, dtype, ratios)
    end
  end
end
if #ratios > 0 then
  summarize(parts, ratios)
end
