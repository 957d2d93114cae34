-- Multigrid on Poisson's problem in the deformed box: iterations, time and memory.
--
--   lua5.4 bench/multigrid.lua [iterations] [jacobi] [scaling]

local gp = require "gpuport"
local problems = require "bench.problems.fem"
local support = require "bench.support"

local fem = gp.fem

---From the mesh to the solution, with the space, the operator and all set-up.
---@return {seconds: number, bytes: integer, iterations: integer, dofs: integer, integral: number}
local function solve(mesh, order, preconditioner)
  local device = gp.device()
  collectgarbage()
  device:empty_pool()
  local start = gp.clock()
  local V <close> = fem.space(mesh, { order = order, dirichlet = "all" })
  local A <close> = fem.laplace(V)
  local b <close> = V:source(1)
  local u <close>, info = gp.cg(A, b, { rtol = 1e-8, preconditioner = preconditioner })
  local seconds = gp.clock() - start
  local memory = device:memory()
  return {
    seconds = seconds,
    bytes = memory.in_use + memory.pooled,
    iterations = info.iterations,
    dofs = V.dofs,
    integral = V:integrate(u),
  }
end

local parts = {}

function parts.iterations()
  for order = 2, 8 do
    local side = 28 // order
    for _ = 1, support.small and 1 or 3 do
      local result = solve(problems.deformed_box(side), order, "multigrid")
      local name = ("order %d, %d DoFs"):format(order, result.dofs)
      support.report {
        name = name,
        value = result.iterations,
        unit = "steps",
        peer = 1,
        at_most = 15,
      }
      side = 2 * side
    end
  end
end

function parts.jacobi()
  local mesh = problems.deformed_box(problems.cells_per_side[4])
  local multigrid, jacobi = solve(mesh, 4, "multigrid"), solve(mesh, 4, "jacobi")
  assert(math.abs(multigrid.integral / jacobi.integral - 1) < 1e-7, "the solutions differ")
  for name, result in pairs { multigrid = multigrid, Jacobi = jacobi } do
    local title = ("%s, %d DoFs, %d steps"):format(name, result.dofs, result.iterations)
    support.report { name = title, value = result.seconds, unit = "s" }
  end
  local speedup = jacobi.seconds / multigrid.seconds
  support.report { name = "speed-up", value = speedup, unit = "x Jacobi", peer = 1, at_least = 4 }
end

function parts.scaling()
  local small = solve(problems.deformed_box(problems.cells_per_side[4]), 4, "multigrid")
  local large = solve(problems.deformed_box(69), 4, "multigrid")
  for _, result in ipairs { small, large } do
    local name = ("%d DoFs, %d steps, %.0f MB"):format(
      result.dofs,
      result.iterations,
      result.bytes / 1e6
    )
    support.report { name = name, value = result.seconds, unit = "s" }
  end
  for _, row in ipairs { { "time", "seconds" }, { "memory", "bytes" } } do
    local name, ratio = row[1] .. " for ten times the DoFs", large[row[2]] / small[row[2]]
    support.report { name = name, value = ratio, unit = "x", peer = 1, at_most = 13 }
  end
end

for _, name in ipairs(#arg > 0 and arg or { "iterations", "jacobi", "scaling" }) do
  assert(parts[name], "the parts are iterations, jacobi and scaling")()
end
