-- Which is the lightest bracket whose stress stays under 150 MPa? Each design is solved in its
-- shape, with no mesher, and a sparse grid of their peak stresses stands in for all the others.
-- Usage: lua5.4 bracket_design.lua [DEPTH]. It writes bracket_design.png.

local gp = require "gpuport"
local fem, geo = gp.fem, gp.geometry

local function bracket(wall, fillet) -- In mm. It hangs from its top, and is loaded at its tip.
  local corner = 50 + wall + fillet
  local inside = geo.rectangle({ 100, 100 }):offset(fillet):translate { corner, corner, 0 }
  return (geo.rectangle({ 60, 50 }):translate { 30, 25, 0 } - inside):extrude(12)
end

local function solve(wall, fillet)
  local u, V, info = fem.solve {
    mesh = fem.immerse(bracket(wall, fillet), { cells = 20 }),
    elasticity = { young = 210e3, poisson = 0.3 },
    dirichlet = "ymax",
    force = { xmax = { 0, -300, 0 } },
  }
  local stress = info.stress:von_mises()
  local is_clear = gp.lt(V:points():slice({}, 2), 40) -- At a rigid clamp's edge it has no limit.
  return gp.where(is_clear, stress.values, 0):max(), V, { field = stress, displacement = u }
end

local grid = gp.surrogate.grid { depth = tonumber(arg[1]) or 2, domain = { { 7, 11 }, { 4, 12 } } }
grid:fit(function(design)
  return (solve(design[1], design[2]))
end)

local walls, fillets = gp.meshgrid(gp.linspace(7, 11, 200), gp.linspace(4, 12, 200))
local designs = gp.stack({ walls:flatten(), fillets:flatten() }):transpose()
local areas = walls * (110 - walls) + (1 - math.pi / 4) * fillets ^ 2
local peaks = grid(designs):flatten()
local best = gp.where(gp.le(peaks, 150), areas:flatten(), math.huge):argmin()
local wall, fillet = table.unpack(designs[best]:totable())

local peak, V, picture = solve(wall, fillet)
print(
  ("After %d solves: a wall of %.2f mm and a fillet of %.2f mm"):format(grid.size, wall, fillet)
)
print(("The surrogate gives %.1f MPa, and a solve %.1f"):format(peaks[best], peak))
picture.from, picture.up, picture.size = { 0.7, 0.5, 1.5 }, "y", 700
V:render("bracket_design.png", picture)
