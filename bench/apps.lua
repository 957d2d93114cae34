-- Whole programs, written as users write them and with default settings, beside the best of Numba,
-- Devito and SciPy. Arguments choose among the files of bench/apps. With "plain" first, they choose
-- among those of bench/apps/plain, which take a call for each part of a step, and with "captured"
-- those steps are captured and replayed. With "more", they choose among those of bench/apps/more,
-- whose peers need a Python with Numba in GPUPORT_NUMBA_PYTHON. Only the floor applies to plain
-- calls, and no target to the rest.

local gp = require "gpuport"
local support = require "bench.support"

gp.configure { generate = os.getenv "GPUPORT_GENERATE" or "auto" }

-- stylua: ignore
local all = {
  "acoustic", "adjoint", "cahn", "euler", "fdtd", "lbm2d", "lbm3d", "mc", "ns", "pic", "spectral",
}
local plain = { "adjoint", "cahn", "euler", "fdtd", "mc", "pic" }
local ways =
  { plain = plain, captured = { "cahn", "euler", "fdtd" }, more = { "shallow", "vlasov" } }
local way = ways[arg[1]] and table.remove(arg, 1)
local tolerances = { acoustic = 1e-4, mc = 0.1 }

-- As the peers are timed: the median of three runs, after one that compiles.
local function measure(run)
  local times, checksum = {}, nil
  for i = 0, support.small and 1 or 3 do
    collectgarbage()
    times[i], checksum = run()
  end
  table.sort(times)
  return times[(#times + 1) // 2], checksum
end

local function loop(steps, step)
  if way == "captured" then
    gp.device():capture(step):replay(steps):free()
  else
    for _ = 1, steps do
      step()
    end
  end
end

local function open(name)
  if way == "more" then
    local app = require("bench.apps.more." .. name)
    return app,
      support.peer_figures("bench/peers/more_apps.py " .. name, "GPUPORT_NUMBA_PYTHON"),
      app.prepare
  end
  local app = require("bench.apps." .. name)
  return app,
    support.peer_figures("apps " .. name),
    (way and require("bench.apps.plain." .. name) or app).prepare
end

local logarithms, count = 0, 0
for _, name in ipairs(#arg > 0 and arg or ways[way] or all) do
  local app, peers, prepare = open(name)
  for _, size in ipairs(support.small and { "small" } or { "small", "large" }) do
    local case, n, steps = name .. "_" .. size, table.unpack(app[size])
    local seconds, checksum = measure(prepare(n, support.small and 2 or steps, loop))
    local expected = peers[case .. "_check"] or checksum
    assert(
      math.abs(checksum - expected) <= (tolerances[name] or 1e-6) * math.abs(expected),
      ("%s gives %.9g, not %.9g"):format(case, checksum, expected)
    )
    local peer = peers[case] and 1 / peers[case]
    local target = way ~= "captured" and way ~= "more" and 0.8 or nil
    support.report { name = case, value = 1 / seconds, unit = "/s", peer = peer, at_least = target }
    if peer then
      logarithms, count = logarithms - math.log(seconds * peer), count + 1
    end
  end
end
if count > 0 then
  local mean = math.exp(logarithms / count)
  local target = not way and 1.5 or nil
  support.report { name = "geometric mean", value = mean, unit = "", peer = 1, at_least = target }
end
