-- Sliding, periodic and tied faces in forms, and in time.

local gp = require "gpuport"
local restrained = require "spec.fem.restrained"
local support = require "spec.support"

local fem = gp.fem
local assert_small = restrained.assert_small

local function wave(x, y)
  return gp.sin(2 * math.pi * (x + y))
end

support.on_each_device("a form with restraints", function()
  it("slides along slanted walls, from Dirichlet values and at large strain", function()
    local V =
      fem.space(restrained.slanted_box(2), { components = 2, dirichlet = { "xmax", "ymax" } })
    local E = fem.energy(V, function(q)
      local F = gp.identity(2) + q.grad_u
      return F:dot(F) / 2 - gp.log(F:det())
    end)
    local exact = 0.3 * V:points()
    for _, preconditioner in ipairs { "direct", "multigrid", "jacobi" } do
      local u =
        E:solve { values = exact, sliding = { "xmin", "ymin" }, preconditioner = preconditioner }
      assert_small((u - exact):norm(), 1e-7)
    end
  end)
end)

describe("a form with restraints #numerics", function()
  it("drives a flow along a periodic channel, with a wall that slips", function()
    for _, preconditioner in ipairs { "direct", "multigrid" } do
      restrained.check_channel(fem.box { cells = { 4, 4 }, simplices = true }, preconditioner)
    end
  end)

  it("carries a wave round a periodic tile", function()
    local V = fem.space(fem.box { cells = { 4, 4 } }, { order = 4 })
    local F = fem.form(V, function(q)
      return q.grad_u[1], 0.01 * q.grad_u
    end)
    local exact = V:interpolate(function(x, y)
      return math.exp(-0.024 * math.pi ^ 2) * wave(x - 0.3, y)
    end)
    for _, preconditioner in ipairs { "direct", "multigrid" } do
      local periodic = { xmin = "xmax", ymin = "ymax" }
      local u = F:evolve(wave, { to = 0.3, periodic = periodic, preconditioner = preconditioner })
      assert_small(gp.abs(u - exact):max(), 2e-3)
    end
  end)

  it("is heat in time in fem.solve, whose space keeps them", function()
    local T, V = fem.solve {
      mesh = fem.box { cells = { 4, 4 } },
      order = 4,
      periodic = { xmin = "xmax", ymin = "ymax" },
      capacity = 8 * math.pi ^ 2,
      initial = wave,
      time = { to = 1 },
    }
    assert_small(gp.abs(T - math.exp(-1) * V:interpolate(wave)):max(), 1e-3)
    local u = fem
      .form(V, function(q)
        return q.u - (1 + 8 * math.pi ^ 2) * wave(q.x[1], q.x[2]), q.grad_u
      end)
      :solve()
    assert_small(gp.abs(u - V:interpolate(wave)):max(), 1e-3)
  end)

  it("gives the heat through a face at the last time, with what is stored", function()
    local function ambient(_, _, _, t)
      return t + 2
    end
    for _, periodic in ipairs { false, { ymin = "ymax" } } do
      local T, _, info = fem.solve { -- T = t + 2 x^2 - x.
        mesh = fem.box { cells = { 2, 2 } },
        periodic = periodic or nil,
        capacity = 5,
        source = 1,
        initial = function(x)
          return 2 * x ^ 2 - x
        end,
        dirichlet = {
          xmin = function(_, _, _, t)
            return t
          end,
        },
        robin = { xmax = { coefficient = 3, ambient = ambient } },
        time = { to = 2 },
      }
      assert.near(1, info.operator:reaction(T, "xmin"), 1e-4)
    end
  end)

  it("says what is free, or can't slide", function()
    local F = fem.form(fem.space(fem.box { cells = { 2, 2 } }), function(q)
      return wave(q.x[1], q.x[2]), q.grad_u
    end)
    support.assert_raises(function()
      F:solve { periodic = { xmin = "xmax" } }
    end, "singular", "any constant")
    support.assert_raises(function()
      F:solve { sliding = "xmin" }
    end, "a component for each axis")
  end)
end)
