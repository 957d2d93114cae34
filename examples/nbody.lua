-- Stars that attract each other. Each block brings a tile of them into shared memory at a time, and
-- a time step is captured once and replayed. Every device gives the same numbers.
-- Usage: lua5.4 nbody.lua [STARS] [STEPS]

local gp = require "gpuport"

local TILE, SOFTENING = 64, 0.01

-- A star is x, y, z and its mass. Its field is an acceleration and a potential.
local attract = gp.kernel(
  [[
  GP_KERNEL attract(double *fields, const double *stars, gp_index count) {
    GP_SHARED double tile[TILE][4];
    const gp_index own = gp_global_thread();
    const double *star = stars + 4 * (own < count ? own : 0);
    double ax = 0, ay = 0, az = 0, potential = 0;
    for (gp_index first = 0; first < count; first += TILE) {
      const gp_index loaded = first + gp_thread_x();
      for (int k = 0; k < 4; k++) {
        tile[gp_thread_x()][k] = loaded < count ? stars[4 * loaded + k] : 0;
      }
      gp_barrier();
      for (int j = 0; j < TILE; j++) {
        const double x = tile[j][0] - star[0], y = tile[j][1] - star[1], z = tile[j][2] - star[2];
        const double inverse = 1 / sqrt(x * x + y * y + z * z + SOFTENING);
        const double pull = tile[j][3] * inverse * inverse * inverse;
        ax += pull * x;
        ay += pull * y;
        az += pull * z;
        potential -= tile[j][3] * inverse;
      }
      gp_barrier();
    }
    if (own < count) {
      fields[4 * own] = ax;
      fields[4 * own + 1] = ay;
      fields[4 * own + 2] = az;
      fields[4 * own + 3] = potential;
    }
  }
]],
  { defines = { TILE = TILE, SOFTENING = SOFTENING }, max_block = TILE }
)

local count = math.tointeger(tonumber(arg[1] or 500))
local steps, dt = math.tointeger(tonumber(arg[2] or 100)), 0.005

local stars, fields = gp.random({ count, 4 }, { seed = 1 }), gp.zeros { count, 4 }
local positions, masses = stars:slice({}, { 1, 3 }), stars:slice({}, 4):fill(1 / count)
local accelerations, potentials = fields:slice({}, { 1, 3 }), fields:slice({}, 4)
local velocities = gp.zeros { count, 3 }

local function update_fields()
  attract:launch({ threads = count, block = TILE }, fields, stars, count)
end

-- Less what each star adds to its own potential.
local function energy()
  local potential = masses:dot(potentials) + masses:dot(masses) / math.sqrt(SOFTENING)
  return (velocities:dot(velocities) / count + potential) / 2
end

update_fields()
local before = energy()
local leapfrog = gp.device():capture(function()
  velocities:axpy(dt / 2, accelerations)
  positions:axpy(dt, velocities)
  update_fields()
  velocities:axpy(dt / 2, accelerations)
end)
leapfrog:replay(steps)

print(("%d stars, %d steps on %s"):format(count, steps, gp.device().label))
print(("The energy went from %.6f to %.6f"):format(before, energy()))
print(("The first star is at %.12f, %.12f, %.12f"):format(table.unpack(positions[1]:totable())))
