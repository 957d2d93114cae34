-- Poisson's problem in the deformed box on a GPU, with default settings: the set-up, and a solve
-- after it. With "profile" among the arguments, also each kernel's share of a solve.
--
--   lua5.4 bench/gpu_multigrid.lua [profile] [ORDER...]

local gp = require "gpuport"
local problems = require "bench.problems.fem"
local support = require "bench.support"

local fem = gp.fem
local device = gp.device()

local function measure(order, shows_profile)
  local start = gp.clock()
  local function lap(name)
    device:synchronize()
    support.report { name = "  " .. name, value = 1e3 * (gp.clock() - start), unit = "ms" }
    start = gp.clock()
  end
  print(("Order %d"):format(order))
  local mesh = problems.deformed_box(128 // order)
  lap "mesh"
  local V <close> = fem.space(mesh, { order = order, dirichlet = "all" })
  local A <close>, b = fem.laplace(V), V:source(1)
  A(b):free()
  lap "space, operator and source"
  A:multigrid()
  lap "multigrid's levels"

  local info
  local function solve()
    local u
    u, info = gp.cg(A, b)
    u:free()
  end
  solve()
  lap "first solve"
  local seconds = support.best_time(solve)
  support.report {
    name = ("  solve, %d DoFs, %d steps"):format(V.dofs, info.iterations),
    value = 1e3 * seconds,
    unit = "ms",
    peer = 1,
    at_most = order == 4 and 60 or nil,
  }
  if shows_profile then
    print(A:multigrid())
    gp.profile(solve)
  end
end

local shows_profile = arg[1] == "profile" and table.remove(arg, 1)
for _, order in ipairs(#arg > 0 and arg or { 4, 1 }) do
  measure(math.tointeger(tonumber(order)), shows_profile)
end
