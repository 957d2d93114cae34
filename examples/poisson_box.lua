-- Solves -laplace(u) = f in the unit cube, with u = 0 on its faces, where the solution is known.
-- Usage: lua5.4 examples/poisson_box.lua [CELLS] [ORDER]. It also runs with no native core.

local gp = require "gpuport"
local fem = gp.fem

local cells = tonumber(arg[1]) or 4
local order = tonumber(arg[2]) or 2

local function exact(x, y, z)
  return gp.sin(math.pi * x) * gp.sin(2 * math.pi * y) * z * (1 - z)
end

local function source(x, y, z)
  return gp.sin(math.pi * x) * gp.sin(2 * math.pi * y) * (5 * math.pi ^ 2 * z * (1 - z) + 2)
end

local V =
  fem.space(fem.box { cells = { cells, cells, cells } }, { order = order, dirichlet = "all" })
local u, info = gp.cg(fem.laplace(V), V:source(source), { rtol = 1e-14 })

print(("%d DoFs on %s, %d iterations"):format(V.dofs, gp.device(), info.iterations))
print(("norm %.12e, error %.6e"):format(V:norm(u), (V:error(u, exact))))
return u, V
