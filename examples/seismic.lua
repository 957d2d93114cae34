-- A seismic shot: an acoustic wave in a layered 3-D earth, with a free surface on top, an absorbing
-- layer on the other five sides, and a line of receivers.
-- Usage: lua5.4 examples/seismic.lua [SIDE] [STEPS]. It writes the receivers' traces, with time
-- running downwards, to seismic_traces.png, and the wave to seismic_wave.png and seismic_wave.vti.

local gp = require "gpuport"

local side = tonumber(arg[1]) or 200
local steps = tonumber(arg[2]) or 5 * side
local depth, breadth = side * 3 // 4, side // 2
local shape = { depth, breadth, side }
local single = { dtype = "f32" }

local spacing, dt, frequency = 10, 1.2e-3, 18 -- Metres, seconds and hertz.
local layers = { { 0, 1600 }, { 0.25, 2200 }, { 0.5, 3200 } } -- Top, as a share of the depth; m/s.
local absorbing = side // 7 -- Cells.

local speed = gp.zeros({ depth, 1, 1 }, single)
for _, layer in ipairs(layers) do
  speed:slice({ math.floor(layer[1] * depth) + 1, depth }):fill(layer[2])
end

-- The absorbing layer is a friction that grows with the square of the distance into it.
local friction = gp.stencil(function(_, c)
  local function inside(axis, has_low_side)
    local index = gp.index(axis)
    local cells =
      gp.max(index - (shape[axis] - absorbing), has_low_side and absorbing + 1 - index or 0)
    return (gp.max(cells, 0) / absorbing) ^ 2
  end
  local loss = 7 * c * dt / (absorbing * spacing) * (inside(1) + inside(2, true) + inside(3, true))
  return 1 / (1 + loss)
end)(gp.zeros(shape, single), speed)

-- Leapfrog in time, eighth order in space. The pressure is odd about the free surface.
local wave = gp.stencil(function(p, old, courant_squared, damping)
  local laplacian = -205 / 24 * p
  for k, weight in ipairs { 8 / 5, -1 / 5, 8 / 315, -1 / 560 } do
    local ring = p(k, 0, 0) + p(-k, 0, 0) + p(0, k, 0) + p(0, -k, 0) + p(0, 0, k) + p(0, 0, -k)
    laplacian = laplacian + weight * ring
  end
  return old + damping * (courant_squared * laplacian + 2 * p - 2 * old), p
end, { boundary = { { low = "odd", high = 0 }, 0, 0 } })

local phase = (math.pi * frequency * (gp.arange(steps, single) * dt - 1.2 / frequency)) ^ 2
local ricker = (1 - 2 * phase) * gp.exp(-phase)
local source = { 3, breadth // 2, side // 3 }
local receivers = {}
for x = absorbing + 1, side - absorbing do
  table.insert(receivers, { 3, source[2], x })
end

local p, old = gp.zeros(shape, single), gp.zeros(shape, single)
local traces = gp.zeros({ steps, #receivers }, single)

local function save_signed(array, path, limit, zoom)
  array:save(path, { min = -limit, max = limit, colors = "balance", zoom = zoom })
end

local snapshot_step = math.max(steps * 2 // 5, 1)
local function snapshot(step)
  if step == snapshot_step then
    local section = p:slice({}, source[2])
    save_signed(section, "seismic_wave.png", 0.5 * gp.abs(section):max(), 3)
    p:save("seismic_wave.vti", { name = "pressure", spacing = spacing })
  end
end

local start = gp.clock()
wave:iterate(steps, p, old, (speed * dt / spacing) ^ 2, friction, {
  inject = { at = { source }, values = ricker },
  record = { at = receivers, out = traces },
  every = snapshot_step,
  call = snapshot,
})
local energy = traces:dot(traces)
print(("%d steps on %s in %.2f s"):format(steps, gp.device(), gp.clock() - start))
print(("recorded energy %.4f"):format(energy))

-- Later arrivals are weaker, so each sample is scaled by its time.
local gained = traces * gp.arange(steps, single):reshape { steps, 1 }
save_signed(gained:slice({ 1, steps, 4 }), "seismic_traces.png", 0.01 * gp.abs(gained):max(), 3)
