-- A pipe flange from primitives, with a bore that can change after compiling.
-- Usage: lua5.4 examples/csg_part.lua. It writes flange.png, flange_section.png and flange.stl.

local gp = require "gpuport"
local geo = gp.geometry

local bore = geo.parameter("bore", 0.3)

local plate = geo.rounded_cylinder(1, 0.2, 0.03)
local pipe = geo.rounded_cylinder(bore + 0.13, 0.8, 0.03):translate { 0, 0, 0.45 }
local rib = geo.cone(0.9, 0.6, 0.3):translate { 0, 0, 0.35 } & geo.box { 2, 0.07, 2 }
local bolt = geo.cylinder(0.075) | geo.cone(0.075, 0.1, 0.14):translate { 0, 0, 0.07 }

local ribs, bolts = {}, {}
for k = 1, 6 do
  ribs[(k + 1) // 2] = rib:rotate("z", (k + 1) // 2 * math.pi / 3)
  bolts[k] = bolt:translate({ 0.76, 0, 0 }):rotate("z", (k + 0.5) * math.pi / 3)
end
local body = plate:union(pipe, 0.12):union(geo.union(ribs), 0.04)
local flange = body:subtract(geo.cylinder(bore), 0.04) - geo.union(bolts)

local tape = flange:compile { dtype = "f32" }
print(tape)

local box = { min = { -1.1, -1.1, -0.2 }, max = { 1.1, 1.1, 1 }, cells = { 154, 154, 84 } }
for _, radius in ipairs { 0.2, 0.3, 0.35 } do
  print(("bore %.2f: volume %.4f"):format(radius, tape:set({ bore = radius }):volume(box)))
end

local mesh = tape:surface(box):save "flange.stl"
print(mesh)
tape:render("flange.png", { size = { 600, 450 }, zoom = 1.4 })

-- A plot shows the plane z = 0, so turn the part to bring its axis into that plane.
local section = flange:rotate("z", math.pi / 6):rotate("x", -math.pi / 2):compile()
section:render("flange_section.png", {
  box = { min = { -1.3, -0.4 }, max = { 1.3, 1.2 } },
  size = { 780, 480 },
})
print "wrote flange.stl, flange.png and flange_section.png"
