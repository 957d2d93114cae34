-- Distributed models, loads and stresses against the same problem in one process.

local gp = require "gpuport"

local fem = gp.fem

return function(checks)
  if checks.is_small then
    return
  end
  local coarse = fem.box({ cells = { 3, 2 }, simplices = true }):tag("rubber", {
    cells = function(_, y)
      return y > 0.5
    end,
  })

  for _, model in ipairs { "plane stress", "axisymmetric" } do
    checks.it("solves for steel and rubber that are heated and loaded: " .. model, function()
      checks.compare(coarse, 1, 1e-6, function(mesh)
        local T = fem.solve { mesh = mesh, model = model, dirichlet = { ymin = 0, xmax = 10 } }
        local u, _, info = fem.solve {
          mesh = mesh,
          model = model,
          elasticity = {
            young = { 50, rubber = 1 },
            poisson = { 0.3, rubber = 0.4999 },
            expansion = 1e-3,
          },
          temperature = T,
          dirichlet = "ymin",
          pressure = { ymax = 0.1 },
          force = { xmax = { 0.2, 0 } },
          density = 1,
          gravity = { 0, -0.1 },
        }
        local stress = info.stress
        local reaction = select(2, info.operator:reaction(u, "ymin"))
        return { u:norm(), reaction, stress:von_mises():max(), stress:at { { 0.4, 0.7 } } }
      end)
    end)
  end

  checks.it("turns a pressure with its face, and finds the modes under it", function()
    local ring = fem.box({ cells = { 1, 4 }, min = { 1, 0 }, max = { 1.1, math.pi / 2 } })
    ring = ring:warp(function(r, angle)
      return r * math.cos(angle), r * math.sin(angle)
    end)
    checks.compare(ring, 1, 1e-6, function(mesh)
      local problem = { mesh = mesh, sliding = { "ymin", "ymax" }, density = 1, count = 1 }
      problem.elasticity, problem.pressure = { young = 1, poisson = 0.3 }, { xmax = 1e-4 }
      local factors = fem.buckling(problem)
      problem.elasticity.poisson = 0.499
      return { factors, (fem.modes(problem)) }
    end)
  end)

  checks.it("squeezes a thin layer of rubber", function()
    checks.compare(fem.box { cells = { 10, 1 }, max = { 20, 1 } }, 1, 1e-7, function(mesh)
      local u, _, info = fem.solve {
        mesh = mesh,
        elasticity = { young = 1, poisson = 0.4999 },
        dirichlet = { ymin = 0, ymax = { 0, -1 } },
      }
      assert(info.iterations < 30)
      return { u:norm() }
    end)
  end)

  checks.it("gives the heat through a face at the last time", function()
    checks.compare(coarse, 0, 1e-4, function(mesh)
      local function rising(_, _, _, t)
        return t
      end
      local T, _, info = fem.solve {
        mesh = mesh,
        capacity = 2,
        initial = 0,
        dirichlet = { xmin = rising },
        time = { to = 1 },
      }
      return { info.operator:reaction(T, "xmin") }
    end)
  end)
end
