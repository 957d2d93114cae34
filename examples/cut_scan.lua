-- Hollows a scanned mesh for printing, fills it with a lattice, and cuts a quarter away to show it.
-- Usage: lua5.4 examples/cut_scan.lua [MESH]. It writes cut_scan.png and cut_scan.stl.
--
-- MESH is an STL, PLY, OBJ or VTK file. Without one, it first makes a rough pear whose underside is
-- missing, as a scanner would leave it.

local gp = require "gpuport"
local geo = gp.geometry

local function make_scan(path)
  local body = geo.sphere(1):union(geo.sphere(0.55):translate { 0, 0, 1.2 }, 0.7)
  local stalk = geo.capsule(0.06, 0.5):rotate("y", -0.4):translate { -0.1, 0, 1.95 }
  local pear = body:displace(geo.noise { amplitude = 0.06, frequency = 2, octaves = 3 })
  local box = { min = { -1.2, -1.2, -1.2 }, max = { 1.2, 1.2, 2.4 }, cells = { 48, 48, 72 } }
  local vertices, faces = pear:union(stalk, 0.1):compile():surface(box):arrays()
  local seen = {}
  vertices = vertices:totable()
  for _, face in ipairs(faces:totable()) do
    seen[#seen + 1] = vertices[face[1]][3] > -0.97 and face or nil
  end
  geo.mesh(vertices, seen):save(path)
  return path
end

local scan = geo.load(arg[1] or make_scan "pear.ply")
print(scan)

local low, high = scan.bounds.min, scan.bounds.max
local size = math.max(high[1] - low[1], high[2] - low[2], high[3] - low[3])
local centre, box = {}, { min = {}, max = {}, cells = {} }
for axis = 1, 3 do
  centre[axis] = (low[axis] + high[axis]) / 2
  box.min[axis], box.max[axis] = low[axis] - size / 100, high[axis] + size / 100
  box.cells[axis] = math.ceil(64 * (box.max[axis] - box.min[axis]) / size)
end

local gyroid = geo.shape(function(x, y, z)
  return gp.sin(x) * gp.cos(y) + gp.sin(y) * gp.cos(z) + gp.sin(z) * gp.cos(x)
end)
local lattice = gyroid:shell(0.8):scale(size / 32)
local cavity = scan:offset(-size / 40) - lattice
local quarter = (geo.plane { -1, 0, 0 } & geo.plane { 0, 1, 0 }):translate(centre)

local tape = (scan - cavity - quarter):compile { dtype = "f32" }
local saved = cavity:compile():volume(box) / scan:compile():volume(box)
print(("hollowing saves %.0f%% of the material"):format(100 * saved))

print(tape:surface(box):save "cut_scan.stl")
tape:render(
  "cut_scan.png",
  { from = { 1, -1.3, 0.5 }, size = { 300, 400 }, color = { 0.75, 0.78, 0.36 } }
)
print "wrote cut_scan.stl and cut_scan.png"
