-- Heat flows up through a finned heat sink, whose mask comes from a tape, and out into the air.
-- Usage: lua5.4 examples/heat_sink.lua [CELLS_ALONG_X] [STEPS].
-- It writes heat_sink.png, heat_sink_section.png and heat_sink.vti.

local gp = require "gpuport"
local geo = gp.geometry

local n = math.tointeger(tonumber(arg[1])) or 60
local steps = math.tointeger(tonumber(arg[2])) or n * n

local base = geo.box({ 1.9, 0.7, 0.2 }):translate { 0, 0, 0.1 }
local fin = geo.rounded_box({ 0.1, 0.54, 0.94 }, 0.04):translate { -0.78, 0, 0.63 }
local vent = geo.cylinder(0.13):rotate("y", math.pi / 2):translate { 0, 0.08, 0.75 }
local sink = base:union(fin:repeated({ 0.26, 0, 0 }, { 7, 1, 1 }), 0.1) - vent
local tape = sink:compile { dtype = "f32" }
tape:render("heat_sink.png", { size = { 700, 500 }, color = { 0.85, 0.55, 0.35 } })

local cells = { n, n * 2 // 5, n * 3 // 5 }
local box = { min = { -1, -0.4, 0 }, max = { 1, 0.4, 1.2 }, cells = cells }
local metal = tape:inside(box):astype "f32"
local chip = geo.box({ 0.4, 0.4, 0.1 }):translate { -0.3, 0, 0 }
local heated = chip:compile():inside(box):astype "f32" * metal

-- Each face of a metal cell conducts to the next one, or loses heat to the air, which is at 0.
local loss = 0.3 * 2 / n
local flow = gp.stencil(function(u, solid, source)
  local sum = 0
  for _, at in ipairs { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } } do
    for side = -1, 1, 2 do
      local x, y, z = side * at[1], side * at[2], side * at[3]
      sum = sum + gp.where(solid(x, y, z), u(x, y, z) - u, -loss * u)
    end
  end
  return gp.where(source, 60, solid * (u + 0.16 * sum))
end, { boundary = "nearest" })

local temperature = gp.zeros(cells, { dtype = "f32" })
local start = gp.clock()
flow:iterate(steps, temperature, metal, heated)
local mean = temperature:sum() / metal:sum()
print(("%d steps on %s in %.2f s"):format(steps, gp.device(), gp.clock() - start))
print(("the metal is on average %.1f K above the air"):format(mean))

-- The plane y = -0.1, with z upwards. NaN is transparent.
local section = gp.where(metal, temperature, 0 / 0):slice({}, cells[2] * 3 // 8, { -1, 1, -1 })
section:transpose():save("heat_sink_section.png", { zoom = math.max(700 // n, 1) })
temperature:save("heat_sink.vti", { name = "temperature", fields = { metal = metal } })
print "wrote heat_sink.png, heat_sink_section.png and heat_sink.vti"
