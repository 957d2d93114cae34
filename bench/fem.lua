-- Finite element operators beside deal.II: the CEED bake-off problems on a deformed box.
--
--   lua5.4 bench/fem.lua [ORDER...]

local gp = require "gpuport"
local problems = require "bench.problems.fem"
local support = require "bench.support"

local fem = gp.fem

local operators = {
  { name = "bp1", make = fem.mass },
  { name = "bp3", make = fem.laplace },
  { name = "bp5", make = fem.laplace, quadrature = "lobatto" },
}

local function smooth(x, y, z)
  return gp.sin(3 * x + 1) * gp.cos(2 * y) + z * z
end

local ratios = {}

local function measure(order)
  local V <close> =
    fem.space(problems.deformed_box(problems.cells_per_side[order]), { order = order })
  local u <close> = V:interpolate(smooth)
  local v <close> = V:zeros()
  local peer = support.peer_figures("dealii " .. order)
  for _, operator in ipairs(operators) do
    local A <close> = operator.make(V, { quadrature = operator.quadrature })
    local seconds = support.best_time(function()
      A:into(v, u)
    end, { calls = order == 1 and 20 or 4 })
    local key = ("%s_p%d"):format(operator.name, order)
    local speed = V.dofs / seconds / 1e6
    local name = ("%s, order %d, %d DoFs"):format(operator.name:upper(), order, V.dofs)
    support.report { name = name, value = speed, unit = "MDoF/s", peer = peer[key], at_least = 1.3 }
    if peer[key] then
      assert(math.abs(u:dot(v) / peer[key .. "_uAu"] - 1) < 1e-9, "u.Au differs from deal.II's")
      table.insert(ratios, speed / peer[key])
    end
  end
end

for _, order in ipairs(#arg > 0 and arg or { 1, 2, 3, 4, 6, 8 }) do
  measure(math.tointeger(tonumber(order)))
end
if #ratios > 0 then
  local product = 1
  for _, ratio in ipairs(ratios) do
    product = product * ratio
  end
  local mean = product ^ (1 / #ratios)
  support.report { name = "geometric mean", value = mean, unit = "x peer", peer = 1, at_least = 2 }
end
