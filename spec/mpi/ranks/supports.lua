-- Supports on a distributed mesh against the same problem in one process.

local gp = require "gpuport"
local mpi = require "gpuport.mpi"
local shapes = require "spec.fem.restrained"

local fem = gp.fem

return function(checks)
  local it, compare = checks.it, checks.compare

  it("fixes and loads edges and points", function()
    for _, simplices in ipairs { false, not checks.is_small or nil } do
      local coarse = fem.box({ cells = { 3, 1, 1 }, simplices = simplices }):tag("hinge", {
        edges = function(_, y, z)
          return y == 0 and z == 0
        end,
      })
      compare(coarse:tag("prop", { points = { 1, 1, 0 } }), 1, 1e-7, function(mesh)
        local u, V, info = fem.solve {
          mesh = mesh,
          order = checks.is_small and 1 or 2,
          elasticity = { young = 1, poisson = 0.3 },
          dirichlet = { "hinge", z = "prop" },
          force = { zmax = { 0, 0, -1 }, prop = { 1, 0, 0 } },
        }
        local shares = V:_layout():wrap(V:_spread "hinge")
        local lift = select(3, info.operator:reaction(u, "prop"))
        return { V.dirichlet_dofs, V:norm(u), lift, shares:norm() }
      end)
    end
  end)

  it("lets faces slide", function()
    shapes.check_slanted_patch(mpi.distribute(shapes.slanted_box(2, true)):refine(1))
  end)

  if checks.is_small then
    return
  end

  it("joins periodic and tied faces whose nodes don't match", function()
    shapes.check_waves(mpi.distribute(shapes.tile(2, 0.3)):refine(2))
    shapes.check_tie(mpi.distribute(shapes.stack(2, 3, true)), 1e-2)
  end)

  it("ties faces where they overlap", function()
    local stack = shapes.stack(4, 5, false, function(x, y, z)
      return x + 0.5, y, z
    end)
    compare(stack, 0, 1e-7, function(mesh)
      local u, _, info = fem.solve {
        mesh = mesh,
        order = 1,
        dirichlet = { base = 0, top = 1 },
        tied = { seat = "pad" },
      }
      return { info.operator:reaction(u, "top") }
    end)
  end)

  it("joins a form's periodic faces, and lets it slide", function()
    for _, preconditioner in ipairs { "direct", "multigrid" } do
      local mesh = mpi.distribute(fem.box { cells = { 2, 2 }, simplices = true }):refine(1)
      shapes.check_channel(mesh, preconditioner)
    end
  end)

  it("refuses a body that its restraints don't hold", function()
    checks.raises(function()
      local mesh, material = mpi.distribute(shapes.ring()):refine(1), { lambda = 1, mu = 1 }
      fem.solve { mesh = mesh, elasticity = material, sliding = "outer" }
    end, "free to rotate")
  end)
end
