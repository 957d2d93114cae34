-- Transient heat in two materials: a chip heats a copper spreader in a plastic case, whose top is
-- cooled by air. Writes a time series for ParaView, and a picture of the last step.

local gp = require "gpuport"
local fem = gp.fem

local mm = 1e-3
local mesh = fem
  .box({ cells = { 40, 16 }, max = { 20 * mm, 8 * mm } })
  :tag("copper", {
    cells = function(x, y)
      local in_fin = math.floor(x / mm) % 4 == 3 and y < 7 * mm
      return x > 3 * mm and x < 16 * mm and (y < 2 * mm or in_fin)
    end,
  })
  :tag("chip", {
    faces = function(x, y)
      return y == 0 and x > 4 * mm and x < 8 * mm
    end,
  })
local plastic = 1 -- The cells that kept the box's tag.

local V = fem.space(mesh, { order = 3 })
local air, transfer = 20, 250 -- Degrees Celsius, and W / (m^2 K).
local capacity = fem.mass(V, { coefficient = { copper = 3.45e6, [plastic] = 1.7e6 } })
local conduction = fem.laplace(V, { coefficient = { copper = 400, [plastic] = 0.8 } })
local convection = fem.mass(V, { boundary = "ymax", coefficient = transfer })
local chip = V:source(5e4, { boundary = "chip" })
local supply = chip + V:source(transfer * air, { boundary = "ymax" })

-- Backward Euler.
local dt, steps = 10, 60
local A = capacity + dt * (conduction + convection)
local u = V:interpolate(air)
local series <close> = V:series "cooling.pvd"
local sensor = V:probe { 6 * mm, 0 }

for step = 1, steps do
  u = gp.cg(A, capacity(u):axpy(dt, supply), { x0 = u })
  if step % 10 == 0 then
    series:save(step * dt, { temperature = u })
    local leaving = convection(u - air):sum() / chip:sum()
    local format = "%4d s: the chip is at %.1f C, and the air takes %.1f%% of its heat"
    print(format:format(step * dt, sensor(u)[1], 100 * leaving))
  end
end
V:section(u, { pixels = 800 }):save "cooling.png"
print "wrote cooling.pvd and cooling.png"
