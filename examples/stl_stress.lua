-- Stress in a part that is read from an STL file, with no mesher: its inside is meshed with voxels.
-- The part is clamped at its lowest x and pushed down at its highest. Writes the result for
-- ParaView, and a picture of the stress on the middle plane.
--
--   lua5.4 stl_stress.lua [PART.stl [CELLS_ALONG_X]]
--
-- Without a file, it first makes one of a link with three holes.

local gp = require "gpuport"
local fem, geo = gp.fem, gp.geometry

local function make_link(path)
  local function hole(radius, x)
    return geo.cylinder(radius, 2):rotate("x", math.pi / 2):translate { x, 0, 0 }
  end
  local link = geo.box { 6, 0.5, 1.6 } - hole(0.5, -1.7) - hole(0.4, 0) - hole(0.3, 1.6)
  local box = { min = { -3.1, -0.35, -0.9 }, max = { 3.1, 0.35, 0.9 }, cells = { 155, 18, 45 } }
  link:compile():surface(box):save(path)
  return path
end

local part = geo.load(arg[1] or make_link "link.stl")
local min, max = part.bounds.min, part.bounds.max
local size = (max[1] - min[1]) / (tonumber(arg[2]) or 120)
local cells = {}
for axis = 1, 3 do
  cells[axis] = 4 * math.max(math.floor((max[axis] - min[axis]) / size / 4 + 0.5), 1)
end
local mesh = fem.voxels(
  part,
  { min = min, max = max, cells = cells },
  { grading = 2, keep = "largest" }
)

-- The faces within a voxel of either end.
local function near(x_end)
  return {
    faces = function(x)
      return math.abs(x - x_end) < 0.25 * size
    end,
  }
end
mesh = mesh:tag("clamp", near(mesh.bounds.min[1])):tag("load", near(mesh.bounds.max[1]))

local u, V, info = fem.solve {
  mesh = mesh,
  order = 1,
  elasticity = { young = 70e3, poisson = 0.33 }, -- Aluminium, in MPa.
  dirichlet = "clamp",
  neumann = { load = { 0, 0, -1 } },
}
local stress = info.operator:von_mises(u)

print(V)
print(
  ("%d iterations with %s in %.2f s"):format(info.iterations, info.preconditioner, info.seconds)
)
print(("largest deflection: %.4g"):format(-u:slice({}, 3):min()))
print(("largest von Mises stress: %.4g MPa"):format(stress:max()))

V:save("stl_stress.vtu", { displacement = u, von_mises = stress })
V:section(stress, { across = "y", pixels = 800 }):save "stl_stress.png"
print "wrote stl_stress.vtu and stl_stress.png"
