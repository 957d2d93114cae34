-- The mesh of the finite element benchmarks.

local gp = require "gpuport"
local support = require "bench.support"

local problems = {}

---About 2 million DoFs at each order above 1.
problems.cells_per_side = { 64, 64, 40, 32, 26, 20, 18, 16 }

---Deforms a mesh of the unit cube so that no cell is a parallelepiped.
---@param mesh gpuport.Mesh
---@return gpuport.Mesh
function problems.deform(mesh)
  return mesh:warp(function(x, y, z)
    local turn = 2 * math.pi
    local s = 0.05 * math.sin(turn * x) * math.sin(turn * y) * math.sin(turn * z)
    return x + s + 0.1 * y * z, y - s + 0.1 * x * z, z + 0.5 * s + 0.1 * x * y
  end)
end

---@param side integer Cells along an axis.
---@return gpuport.Mesh
function problems.deformed_box(side)
  side = support.small and 2 or side
  return problems.deform(gp.fem.box { cells = { side, side, side } })
end

return problems
