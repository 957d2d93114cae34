-- Poisson and elasticity against MFEM's values. The quick suite takes the smaller rows.

local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem

local formats = { "v22-ascii", "v22-bin", "v41-ascii", "v41-bin" }

local function load_mesh(folder, row, number)
  local name = row.mesh:gsub("%*", formats[number % #formats + 1])
  local mesh = fem.load(("%s/fem/meshes/%s"):format(folder, name)):refine(row.r)
  assert.equal(row.cells, mesh.cells)
  return mesh
end

local function check_poisson(row, mesh)
  local V <close> = fem.space(mesh, { order = row.p, dirichlet = "all" })
  local A <close> = fem.laplace(V)
  assert.same({ row.true_dofs, row.free_dofs }, { V.dofs, V.dofs - V.dirichlet_dofs })
  local u = gp.cg(A, V:source(1))
  support.assert_close(row.volume, V:integrate(V:interpolate(1)), 1e-10)
  support.assert_close(row.integral_u, V:integrate(u), 1e-10)
  support.assert_close(row.l2_norm_u, V:norm(u), 1e-10)
end

local function check_elasticity(row, mesh)
  local V <close> = fem.space(mesh, { order = row.p, components = row.dim, dirichlet = 1 })
  local A <close> = fem.elasticity(V, { lambda = 1, mu = 1 })
  assert.same({ row.true_dofs, row.free_dofs }, { V.dofs, V.dofs - V.dirichlet_dofs })
  local b = V:source(row.dim == 2 and { 0, -1 } or { 0, 0, -1 })
  local u = gp.cg(A, b)
  support.assert_close(row.compliance, b:dot(u), 1e-8)
  support.assert_close(row.l2_norm_u, V:norm(u), 1e-8)
end

-- Checks the rows with more than `low` DoFs and at most `high`.
local function check_rows(folder, name, check_row, low, high)
  local count = 0
  for number, row in ipairs(support.read_tsv(("%s/fem/%s.tsv"):format(folder, name))) do
    local is_anisotropic = row.mesh == "fichera-amr.mesh"
    if row.true_dofs > low and row.true_dofs <= high and not is_anisotropic then
      local ok, message = pcall(check_row, row, load_mesh(folder, row, number))
      assert(ok, ("%s, r = %d, p = %d: %s"):format(row.mesh, row.r, row.p, message))
      count = count + 1
    end
  end
  assert.is_true(count > 0)
end

support.on_each_device("the reference solutions", function(device)
  local is_emulated = support.is_emulated(device)
  local quick, all = is_emulated and 160 or 8000, is_emulated and 1100 or math.huge
  for name, check_row in pairs { poisson = check_poisson, elasticity = check_elasticity } do
    support.it_with_data(("match the small rows of %s.tsv"):format(name), function(folder)
      check_rows(folder, name, check_row, 0, quick)
    end)
    support.it_with_data(("match the larger rows of %s.tsv #slow"):format(name), function(folder)
      check_rows(folder, name, check_row, quick, all)
    end)
  end
end)
