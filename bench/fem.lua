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
local is_gpu = gp.allows "device"

-- The least traffic: six factors and an index at each node of each cell, and both vectors once.
local function report_roofline(V, seconds)
  local from <close> = gp.zeros(support.small and 100 or 1e8)
  local to <close> = gp.empty_like(from)
  local copy = support.best_time(function()
    to:assign(from)
  end)
  local bytes = V.mesh.cells * (V.order + 1) ^ 3 * 52 + 16 * V.dofs
  support.report {
    name = "  its traffic, beside a copy's",
    value = bytes / seconds / 1e9,
    unit = "GB/s",
    peer = 16 * from.size / copy / 1e9,
    at_least = 0.7,
  }
end

local function measure(order)
  local side = problems.cells_per_side[order]
  side = is_gpu and order >= 4 and math.ceil(271 / order) or side -- A GPU needs 20 million DoFs.
  local V <close> = fem.space(problems.deformed_box(side), { order = order })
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
    if is_gpu and operator.name == "bp5" and order >= 4 then
      report_roofline(V, seconds)
    end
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
  support.report { name = "geometric mean", value = mean, unit = "x", peer = 1, at_least = 2.5 }
end
