-- Users' forms beside the built-in operators, and Newton's iterations under refinement.
--
--   lua5.4 bench/forms.lua [laplace] [neo_hooke] [newton]

local gp = require "gpuport"
local problems = require "bench.problems.fem"
local support = require "bench.support"

local fem = gp.fem

local function space(simplices, order, components, dofs)
  local side = support.small and 2 or math.floor((dofs / components) ^ (1 / 3) / order)
  local mesh = problems.deform(fem.box { cells = { side, side, side }, simplices = simplices })
  return fem.space(mesh, { order = order, components = components, dirichlet = "xmin" })
end

-- They take turns, since the machine's speed drifts.
local function rates(V, generate, operator, peer)
  local x = gp.random(V.shape, { seed = 1 })
  local y, best = gp.empty_like(x), { math.huge, math.huge }
  gp.configure { generate = generate }
  for _ = 1, 3 do
    for k, A in ipairs { operator, peer } do
      local function apply()
        A:into(y, x)
      end
      best[k] = math.min(best[k], support.best_time(apply, { windows = 3 }))
    end
  end
  return V.dofs / best[1] / 1e6, V.dofs / best[2] / 1e6
end

local function each_case(last_order, action)
  for _, kind in ipairs { "hexahedra", "tetrahedra" } do
    for order = 2, last_order do
      action(kind == "tetrahedra", order, ("%s, order %d"):format(kind, order))
      collectgarbage()
    end
  end
end

local parts = {}

-- The plain one is recognised, so the anisotropic one shows what a tape costs.
function parts.laplace()
  local k = gp.matrix { { 2, 0.5, 0 }, { 0.5, 1, 0 }, { 0, 0, 3 } }
  each_case(4, function(simplices, order, name)
    local V <close> = space(simplices, order, 1, 1e6)
    local A <close> = fem.laplace(V)
    for _, is_plain in ipairs { true, false } do
      local F = fem.form(V, function(q)
        return 0, is_plain and q.grad_u or k * q.grad_u
      end)
      for _, generate in ipairs { "on", "off" } do
        local J <close> = F:linearize(V:zeros())
        local own, peer = rates(V, generate, J, A)
        support.report {
          name = (is_plain and name or "  anisotropic")
            .. (generate == "off" and ", no compiler" or ""),
          value = own,
          unit = "MDoF/s",
          peer = peer,
          at_least = generate == "on" and 0.8 or 0.35,
        }
      end
    end
  end)
end

function parts.neo_hooke()
  each_case(3, function(simplices, order, name)
    local V <close> = space(simplices, order, 3, 1e6)
    local A <close> = fem.elasticity(V, { lambda = 4, mu = 1 })
    local J <close> = fem.energy(V, problems.neo_hooke(4, 1, 0)):linearize(0.1 * V:points() ^ 2)
    local own, peer = rates(V, "on", J, A)
    name = "neo-Hookean, " .. name
    support.report { name = name, value = own, unit = "MDoF/s", peer = peer, at_least = 0.5 }
  end)
end

function parts.newton()
  gp.configure { generate = "auto" }
  for _, simplices in ipairs { false, true } do
    for _, dofs in ipairs { 8e3, 6.4e4, 5e5 } do
      local V <close> = space(simplices, 2, 3, dofs)
      local _ <close>, info = fem.energy(V, problems.neo_hooke(4, 1, -0.15)):solve()
      local name = ("%s, %d DoFs, %d steps, %.3g s"):format(
        simplices and "tetrahedra" or "hexahedra",
        V.dofs,
        info.iterations,
        info.seconds
      )
      support.report {
        name = name,
        value = info.linear_iterations / info.iterations,
        unit = "a step",
      }
    end
  end
end

for _, name in ipairs(#arg > 0 and arg or { "laplace", "neo_hooke", "newton" }) do
  assert(parts[name], "the parts are laplace, neo_hooke and newton")()
end
