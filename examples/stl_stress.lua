-- Stress in a part that is read from an STL file, with no mesher.
-- The part is clamped at its lowest x and pushed down at its highest. Writes the result for
-- ParaView, and a picture of the stress.
--
--   lua5.4 stl_stress.lua [PART.stl [CELLS_ALONG_ITS_LENGTH]]
--
-- Without a file, it first makes one of a link with three holes.

local gp = require "gpuport"
local fem, geo = gp.fem, gp.geometry

local function make_link(path)
  local function hole(radius, x)
    return geo.cylinder(radius, 2):rotate("x", math.pi / 2):translate { x, 0, 0 }
  end
  local link = geo.box { 6, 0.5, 1.6 } - hole(0.5, -1.7) - hole(0.4, 0) - hole(0.3, 1.6)
  local box = { min = { -3.1, -0.35, -0.9 }, max = { 3.1, 0.35, 0.9 }, cells = { 77, 9, 23 } }
  link:surface(box):save(path)
  return path
end

local mesh = fem.immerse(geo.load(arg[1] or make_link "link.stl"), { cells = tonumber(arg[2]) })
local low, high = mesh.bounds.min[1], mesh.bounds.max[1]

local function near(x_end)
  return {
    faces = function(x)
      return math.abs(x - x_end) < 1e-3 * (high - low)
    end,
  }
end
mesh = mesh:tag("clamp", near(low)):tag("load", near(high))

local u, V, info = fem.solve {
  mesh = mesh,
  elasticity = { young = 70e3, poisson = 0.33 }, -- Aluminium, in MPa.
  dirichlet = "clamp",
  neumann = { load = { 0, 0, -1 } },
}
local stress = info.stress:von_mises()

print(V)
print(info)
print(("largest deflection: %.4g"):format(-u:slice({}, 3):min()))
-- At the edge of a rigid clamp the stress has no limit, so leave that end out.
local is_clear = gp.gt(V:points():slice({}, 1), low + 0.05 * (high - low))
print(("largest von Mises stress: %.3g MPa"):format(gp.where(is_clear, stress.values, 0):max()))

V:save("stl_stress.vtu", { displacement = u, von_mises = stress })
V:render("stl_stress.png", { field = stress })
print "wrote stl_stress.vtu and stl_stress.png"
