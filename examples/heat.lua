-- Heat spreads through a plate with a hot left edge, a cold right edge and two insulating walls.
-- Usage: lua5.4 examples/heat.lua [--mpi] [SIDE] [STEPS]. It writes heat.png and heat.vti.
-- With --mpi, the plate is shared among the ranks of mpirun.

local gp = require "gpuport"

local arrays, print = gp, print
for i = #arg, 1, -1 do
  if arg[i] == "--mpi" then
    table.remove(arg, i)
    arrays = require "gpuport.mpi"
    print = arrays.print
  end
end

local side = tonumber(arg[1]) or 128
local steps = tonumber(arg[2]) or 4 * side * side

-- Heat flows across each face with the conductivity of its worse side.
local conductivity = arrays.ones { side, side }
conductivity:slice({ 1, side * 2 // 3 }, { side * 5 // 16, side * 6 // 16 }):fill(0.002)
conductivity:slice({ side // 3, side }, { side * 10 // 16, side * 11 // 16 }):fill(0.002)
local faces = gp.stencil(function(k)
  return gp.min(k, k(1, 0)), gp.min(k, k(0, 1))
end, { boundary = "nearest" })
local below, right = faces(conductivity)

local conduct = gp.stencil(function(u, k1, k2, rate)
  local vertical = k1 * (u(1, 0) - u) + k1(-1, 0) * (u(-1, 0) - u)
  local horizontal = k2 * (u(0, 1) - u) + k2(0, -1) * (u(0, -1) - u)
  return u + rate * (vertical + horizontal)
end, { boundary = { "reflect", "fixed" } })

local temperature = arrays.zeros { side, side }
temperature:slice({}, 1):fill(100)

local start = gp.clock()
conduct:iterate(steps, temperature, below, right, 0.24)
local mean = temperature:sum() / temperature.size
print(("%d steps on %s in %.2f s"):format(steps, gp.device(), gp.clock() - start))
print(("mean temperature %.4f"):format(mean))

if gp.device().backend ~= "lua" then -- These formats need the native core.
  temperature:save("heat.png", { zoom = 4 })
  temperature:save("heat.vti", { name = "temperature", fields = { conductivity = conductivity } })
end
return temperature
