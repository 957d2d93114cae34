-- Users' kernels, generated code and replay. Arguments choose among the cases: loops, gray-scott,
-- csg, first-use, launch and fused.

local gp = require "gpuport"
local support = require "bench.support"

local device = gp.device()
local is_host = gp.allows "host"
local has_peers = not support.small and device.backend ~= "debug"

local saxpy_source = [[
  GP_KERNEL saxpy(double *y, const double *x, double a, gp_index n) {
    GP_FOR(i, n) y[i] += a * x[i];
  }]]

local attract_source = [[
  #define PULL(other) {                                                                 \
    const double x = (other)[0] - own_x, y = (other)[1] - own_y, z = (other)[2] - own_z; \
    const double inverse = 1 / sqrt(x * x + y * y + z * z + 0.01);                      \
    const double pull = (other)[3] * inverse * inverse * inverse;                       \
    ax += pull * x, ay += pull * y, az += pull * z; }

  GP_KERNEL attract(double *fields, const double *stars, gp_index count) {
    GP_FOR(i, count) {
      const double own_x = stars[4 * i], own_y = stars[4 * i + 1], own_z = stars[4 * i + 2];
      double ax = 0, ay = 0, az = 0;
      SUM
      fields[4 * i] = ax, fields[4 * i + 1] = ay, fields[4 * i + 2] = az;
    }
  }]]

local sums = {
  plain = "for (gp_index j = 0; j < count; j++) PULL(stars + 4 * j)",
  tiled = [[
    GP_SHARED double tile[256][4];
    for (gp_index first = 0; first < count; first += 256) {
      for (int k = 0; k < 4; k++) tile[gp_thread_x()][k] = stars[4 * (first + gp_thread_x()) + k];
      gp_barrier();
      for (int j = 0; j < 256; j++) PULL(tile[j])
      gp_barrier();
    }]],
}

local function with_generation(setting, action)
  local previous = gp.configure { generate = setting }
  local seconds = support.best_time(action, { windows = 3 })
  gp.configure(previous)
  return seconds
end

local cases = {}

function cases.loops()
  local elements, star_count = support.small and 1000 or 20000000, support.small and 256 or 4096
  local saxpy_in_c, attract_in_c
  if is_host and has_peers then
    local build = "cc -O3 -march=native -fopenmp bench/kernel_loops.c -lm"
    saxpy_in_c, attract_in_c = support.run_program(build, elements .. " " .. star_count)
  end
  local function report(name, work, unit, action, peer)
    local rate = 1e-9 * work / support.best_time(action, { windows = 9 })
    peer = peer and 1e-9 * work / peer
    support.report { name = name, value = rate, unit = unit, peer = peer, at_least = 0.9 }
  end

  local saxpy <close> = gp.kernel(saxpy_source)
  local x <close> = gp.ones(elements)
  local y <close> = gp.ones(elements)
  report("saxpy", 24 * elements, "GB/s", function()
    saxpy:launch(elements, y, x, 0.5, elements)
  end, saxpy_in_c)

  local stars, fields = gp.random({ star_count, 4 }, { seed = 1 }), gp.zeros { star_count, 4 }
  for _, way in ipairs { "plain", "tiled" } do
    local attract <close> = gp.kernel((attract_source:gsub("SUM", sums[way])))
    report("N-body, " .. way, star_count ^ 2, "Gpair/s", function()
      attract:launch({ threads = star_count, block = 256 }, fields, stars, star_count)
    end, attract_in_c)
  end
end

cases["gray-scott"] = function()
  local problem = require "bench.problems.gray_scott"
  local width, steps = support.small and 32 or 2048, 48
  local react, u, v = problem.set_up(width)
  local function rate(setting)
    return 1e-9
      * steps
      * width ^ 2
      / with_generation(setting, function()
        react:iterate(steps, u, v, 0.04, 0.06)
      end)
  end
  support.report { name = "Gray-Scott, interpreted", value = rate "off", unit = "GLUP/s" }
  support.report {
    name = "Gray-Scott, generated",
    value = rate "on",
    unit = "GLUP/s",
    peer = is_host and has_peers and problem.run_in_c(width, steps) or nil,
    at_least = 1.3,
  }
end

function cases.csg()
  local scenes = require "bench.problems.geometry"
  local shape <close> = scenes.csg(scenes.csg_rows(50)):compile()
  local count = support.small and 200 or 2000000
  local points <close> = 2 * gp.random({ count, 3 }, { seed = 1 }) - 1
  local function rate(setting)
    return 1e-6 * count / with_generation(setting, function()
      shape(points):free()
    end)
  end
  support.report {
    name = "50 primitives, beside the interpreter",
    value = rate "on",
    unit = "Mpt/s",
    peer = rate "off",
    at_least = 1.5,
  }
end

cases["first-use"] = function()
  local x = gp.ones(16)
  local options = { defines = { NEVER_SEEN = math.random(0) } }
  for _, use in ipairs { { "first use", 0.3 }, { "use from the cache", 0.005 } } do
    local start = gp.clock()
    local saxpy <close> = gp.kernel(saxpy_source, options)
    saxpy:launch(16, x, x, 0.5, 16)
    device:synchronize()
    local seconds = gp.clock() - start
    support.report { name = use[1], value = seconds, unit = "s", peer = 1, at_most = use[2] }
  end
end

function cases.launch()
  local builds = { cuda = "nvcc -O2 -arch=native -lcuda", hip = "hipcc -O2 -x hip" }
  local build = has_peers and builds[device.backend]
  local peer = build and support.run_program(build .. " bench/driver_launch.cu", "")
  local saxpy <close> = gp.kernel(saxpy_source)
  local x, y = gp.ones(16), gp.ones(16)
  local function launch()
    saxpy:launch(16, y, x, 0.5, 16)
  end
  support.report {
    name = "a launch from Lua",
    value = 1e6 * support.best_time(launch, { calls = 10000 }),
    unit = "us",
    peer = peer and 1e6 * peer or nil,
    at_most = peer and 1 + 1e-6 / peer or nil, -- A microsecond over the driver's own.
  }
  local hundred <close> = device:capture(function()
    for _ = 1, 100 do
      launch()
    end
  end)
  local seconds = support.best_time(function()
    hundred:replay()
  end, { calls = 100 })
  support.report { name = "a launch in a replay", value = 1e6 * seconds / 100, unit = "us" }
end

function cases.fused()
  local count = support.small and 1000 or 20000000
  local formula = gp.fuse(function(a, x, z)
    return a * x + gp.sin(z) * gp.exp(-x * x)
  end)
  local x <close> = 4 * gp.random(count, { seed = 1 }) - 2
  local z <close> = 6 * gp.random(count, { seed = 2 }) - 3
  local y <close> = gp.zeros(count)
  local calls = is_host and 1 or support.small and 1 or 20
  local function seconds(setting)
    return with_generation(setting, function()
      for _ = 1, calls do
        formula:into(y, 1.5, x, z)
      end
    end) / calls
  end
  local name = "a*x + sin(z)*exp(-x*x), beside the tape"
  support.report { name = name, value = seconds "on", unit = "s", peer = seconds "off" }
end

local names = { "loops", "gray-scott", "csg", "first-use", "launch", "fused" }
print(("Kernels on %s, f64"):format(device))
for _, name in ipairs(#arg > 0 and arg or names) do
  assert(cases[name], "the cases are " .. table.concat(names, ", "))()
end
