-- A steel part that is clamped at one face and loaded at another. Writes its displacement and
-- stress for ParaView, and a picture of the stress on its middle plane.
--
--   lua5.4 bracket.lua [MESH [CLAMPED_FACE LOADED_FACE]]
--
-- A mesh's faces are given by tag or name, by default 1 and 2. Without one, it makes an L bracket.

local gp = require "gpuport"
local fem = gp.fem

-- A bar of 40 x 12 mm, with a quarter turn between two legs of 40 mm.
local function l_bracket()
  local radius, leg, thickness = 0.02, 0.04, 0.012
  local bend = radius * math.pi / 2
  local bar = fem.box {
    cells = { 28, 6, 3 },
    min = { -leg, 0, -thickness / 2 },
    max = { bend + leg, 0.04, thickness / 2 },
  }
  return bar:warp(function(along, y, across)
    local angle = math.min(math.max(along, 0), bend) / radius
    local before, after = math.min(along, 0), math.max(along - bend, 0)
    return radius - (radius + across) * math.cos(angle) + after,
      y,
      (radius + across) * math.sin(angle) + before
  end)
end

local mesh = arg[1] and fem.load(arg[1]) or l_bracket()
local clamped, loaded = tonumber(arg[2]) or arg[2] or 1, tonumber(arg[3]) or arg[3] or 2
local traction = 2e6 -- Pa, downwards.

local u, V, info = fem.solve {
  mesh = mesh,
  order = 2,
  elasticity = { young = 210e9, poisson = 0.3 },
  dirichlet = clamped,
  neumann = { [loaded] = { 0, 0, -traction } },
}
local stress = info.operator:von_mises(u)
local _, _, support = info.operator:reaction(u, clamped)

print(V)
print(
  ("%d iterations with %s in %.2f s"):format(info.iterations, info.preconditioner, info.seconds)
)
print(("the clamp carries %.1f N"):format(support))
print(("largest deflection: %.4g mm"):format(-1e3 * u:slice({}, 3):min()))
print(("largest von Mises stress: %.4g MPa"):format(stress:max() / 1e6))

V:save("bracket.vtu", { displacement = u, von_mises = stress })
V:section(stress, { across = "y" }):save "bracket.png"
print "wrote bracket.vtu and bracket.png"
