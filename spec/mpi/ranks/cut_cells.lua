-- Distributed problems on immersed meshes against the same in one process.

local assert = require "luassert"
local gp = require "gpuport"

local fem, geo = gp.fem, gp.geometry

return function(checks)
  local it, compare = checks.it, checks.compare
  local is_emulated = gp.device().backend == "debug"
  local plate = geo.rectangle({ 2, 1.3 }):rotate(0.3) - geo.circle(0.4)
  local coarse = fem.immerse(plate, { cells = is_emulated and 4 or 8, refine = 0, gap = 1 })
  coarse = coarse:refine({ cells = { 1, 5 } }):tag("left", {
    faces = function(x)
      return x < -0.7
    end,
  })

  local function young(x, y)
    return gp.where(gp.gt(x + y, 0.1), 2, 1)
  end

  it("solves on cut cells, with their stresses, extremes and reactions", function()
    compare(coarse, is_emulated and 0 or 1, 1e-7, function(mesh)
      local u, V, info = fem.solve {
        mesh = mesh,
        order = is_emulated and 1 or 2,
        elasticity = { young = young, poisson = 0.3 },
        dirichlet = { left = { 0.1, 0 } },
        source = { 1, 2 },
      }
      assert.is_true(info.iterations < 40)
      local stress = info.stress:von_mises()
      local reaction = info.operator:reaction(u, "left")
      return { u:max(), u:min(), V:integrate(u), reaction, stress:max(), stress:at { 0, 0.5 } }
    end)
  end)

  if is_emulated then
    return
  end

  it("solves a form and finds modes on cut cells, and loads what it saved", function()
    compare(coarse, 0, 1e-6, function(mesh)
      local V = fem.space(mesh, { order = 2, dirichlet = "left" })
      local u = fem
        .form(V, function(q)
          return q.grad_u[1] - gp.sqrt(q.x:dot(q.x) - 0.16), (1 + q.u ^ 2) * q.grad_u
        end)
        :solve { values = 0.5, preconditioner = "multigrid" }
      local path = os.getenv "SPEC_FOLDER" .. "/cut.pvtu"
      if getmetatable(mesh) ~= getmetatable(coarse) then
        V:save(path, { u = u })
        u = V:load(path)
      end
      return {
        u:max(),
        V:integrate(u),
        (fem.modes { mesh = mesh, density = 1, dirichlet = "left", count = 2 }),
      }
    end)
  end)
end
