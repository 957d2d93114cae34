-- Stencils beside plain C loops. Arguments choose among the cases: heat, wave and gray-scott.

local gp = require "gpuport"
local support = require "bench.support"

local device = gp.device()
local is_host = gp.allows "host"
local side = support.small and 16 or is_host and 256 or 512
local shape = { side, side, side }
local cells = side ^ 3

local function profile(i)
  return 1 + (7 * (i - 1) % 13) / 13
end

-- An array of `length` values of `scale * profile + offset`, in the given shape.
local function profile_array(length, scale, offset, layout)
  local values = {}
  for i = 1, length do
    values[i] = scale * profile(i) + offset
  end
  return gp.array(values):reshape(layout)
end

-- The peers' initial state, f(x) * f(y) + f(z).
local function set_initial_state(u)
  local combine <close> = gp.stencil(function(z, y, x, _)
    return x * y + z
  end)
  local along = profile_array(side, 1, 0, { side })
  return combine:into(u, along:reshape { side, 1, 1 }, along:reshape { side, 1 }, along, u)
end

local function check_sum(what, got, expected)
  assert(
    math.abs(got / expected - 1) < 1e-9,
    ("%s is %.10e, not %.10e"):format(what, got, expected)
  )
end

local function report(name, updates, action, peer, target)
  local rate = 1e-9 * updates / support.best_time(action, { windows = 3 })
  support.report { name = name, value = rate, unit = "GLUP/s", peer = peer, at_least = target }
end

local function ring(u, k)
  return u(k, 0, 0) + u(-k, 0, 0) + u(0, k, 0) + u(0, -k, 0) + u(0, 0, k) + u(0, 0, -k)
end

local cases = {}

function cases.heat(peers)
  local heat = gp.stencil(function(u, r)
    return u(0, 0, 0) + r * (ring(u, 1) - 6 * u(0, 0, 0))
  end, { boundary = 0 })
  local u <close> = set_initial_state(gp.zeros(shape))
  local v <close> = gp.zeros(shape)
  heat:iterate(24, u, 0.1)
  if side == 256 then
    check_sum("heat's sum of squares", u:dot(u), 2.0688613988e8)
  end

  local function copy()
    v:assign(u)
  end
  local peer = is_host and peers.heat_256 or not is_host and 1e-9 * cells / support.best_time(copy)
  report(is_host and "heat, one step" or "heat, one step, beside a copy", 4 * cells, function()
    for _ = 1, 2 do
      heat:into(v, u, 0.1)
      heat:into(u, v, 0.1)
    end
  end, peer or nil, is_host and 1.0 or 0.8)
  report("heat, iterate(24)", 24 * cells, function()
    heat:iterate(24, u, 0.1)
  end, peers.heat_256, 2.5)
end

function cases.wave(peers)
  local wave = gp.stencil(function(p, old, m)
    local laplacian = -205 / 24 * p(0, 0, 0)
    for k, weight in ipairs { 8 / 5, -1 / 5, 8 / 315, -1 / 560 } do
      laplacian = laplacian + weight * ring(p, k)
    end
    return 2 * p - old + m * laplacian, p
  end, { boundary = 0 })
  local p <close> = set_initial_state(gp.zeros(shape))
  local old <close> = p:clone()
  local m <close> = gp.zeros(shape):assign(profile_array(side, 0.02, 0.05, { side, 1, 1 }))
  collectgarbage()
  device:empty_pool()
  wave:iterate(20, p, old, m)
  local tile_bytes = math.max(device:memory().pooled - 2 * 8 * cells, 0)
  support.report { name = "wave, memory beyond two spares", value = tile_bytes / 1e6, unit = "MB" }
  if side == 256 then
    check_sum("the wave's sum of squares", p:dot(p), 1.9013288038e8)
  end

  local receivers = {}
  for i = 1, 100 do
    receivers[i] = { 5, 1 + (i - 1) // 10 * side // 10, 1 + (i - 1) % 10 * side // 10 }
  end
  local probes = {
    inject = { at = { { side // 2, side // 2, side // 2 } }, values = gp.ones { 20, 1 } },
    record = { at = receivers, out = gp.zeros { 20, 100 } },
  }
  report("wave, source, 100 receivers, iterate(20)", 20 * cells, function()
    wave:iterate(20, p, old, m, probes)
  end, peers.wave_256, os.getenv "GPUPORT_GENERATE" == "on" and 1.7 or 1.5)
end

cases["gray-scott"] = function()
  local problem = require "bench.problems.gray_scott"
  local width, steps = support.small and 32 or 2048, 48
  local react, u, v = problem.set_up(width)
  react:iterate(steps, u, v, 0.04, 0.06)

  local peer, sum
  if is_host and not support.small then
    peer, sum = problem.run_in_c(width, steps)
    check_sum("Gray-Scott's sum of v", v:sum(), sum)
  end
  report("Gray-Scott, iterate(48)", steps * width ^ 2, function()
    react:iterate(steps, u, v, 0.04, 0.06)
  end, peer, 0.7)
end

local peers = is_host and support.peer_figures "stencil" or {}
print(("Stencils on %s, f64, %d^3"):format(device, side))
for _, name in ipairs(#arg > 0 and arg or { "heat", "wave", "gray-scott" }) do
  assert(cases[name], "the cases are heat, wave and gray-scott")(peers)
end
