-- What each family asks of a card, with default settings. It needs no card: the CUDA stand-in runs
-- the kernels' PTX and counts. Instructions are the PTX's, summed over the threads.
-- bench/counts runs this.

local counting = require "spec.gpu.counting"
local gp = require "gpuport"
local problems = require "bench.problems.fem"
local scenes = require "bench.problems.geometry"
local support = require "bench.support"

local library = assert(os.getenv "GPUPORT_CUDA_LIBRARY", "run bench/counts")
local standin = assert(package.loadlib(library, "luaopen_standin"))()
local fem = gp.fem

local function report(name, value, unit, at_most)
  support.report { name = name, value = value, unit = unit, peer = 1, at_most = at_most }
end

---Counts the third call, by when any code has been generated.
---@param targets? {launches?: integer, instructions?: number}
local function count_call(name, items, unit, action, targets)
  targets = targets or {}
  action()
  action()
  local counts = counting.of_call(standin, action)
  report(name, counts.launches, "launches", targets.launches)
  report("", counts.instructions / items, "instr/" .. unit, targets.instructions)
end

---@param targets? {launches?: integer, instructions?: number}
local function count_iteration(name, A, b, targets)
  targets = targets or {}
  local added = counting.of_cg_iteration(standin, A, b)
  report(name, added.launches, "launches", targets.launches)
  report("", added.graph_launches, "graphs", 1)
  report("", added.copies_to_host, "copies back", 1)
  report("", added.instructions / b.size, "instr/DoF", targets.instructions)
end

local function report_steps(name, few, more, steps, cells)
  local function added(count)
    return (more[count] - few[count]) / steps
  end
  report(name, added "launches" + added "copies_on_device", "launches")
  report("", added "instructions" / cells, "instr/cell")
  report("", added "global_bytes" / cells, "bytes/cell")
end

local f32 = { dtype = "f32" }
local plane = support.small and { 16, 32 } or { 1024, 2048 }
local side = support.small and 8 or 128
local families = {}

local function family(name, action)
  table.insert(families, { name = name, action = action })
end

family("arrays", function()
  local x, y = gp.random(plane, { seed = 1, dtype = "f32" }), gp.ones(plane, f32)
  local formula = gp.fuse(function(a, s, t)
    return a * s * s + t
  end)
  -- stylua: ignore
  local cases = {
    { "axpy", function() y:axpy(2, x) end },
    { "dot", function() x:dot(y) end },
    { "a*x*x + y, fused", function() formula(2, x, y):free() end, { instructions = 30 } },
    { "its sum", function() formula:sum(2, x, y) end },
    { "transpose", function() x:transpose():clone():free() end },
    { "random", function() gp.random(plane, { seed = 1, dtype = "f32" }):free() end },
    { "cumsum", function() x:cumsum():free() end },
    { "sort of each row", function() x:sorted({ axis = 2 }):free() end },
  }
  for _, case in ipairs(cases) do
    count_call(case[1], x.size, "element", case[2], case[3])
  end
end)

family("stencils", function()
  local function laplacian(u)
    return u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u
  end
  local gray_scott = gp.stencil(function(u, v)
    local reaction = u * v * v
    return u + 0.16 * laplacian(u) - reaction + 0.03 * (1 - u),
      v + 0.08 * laplacian(v) + reaction - 0.09 * v
  end, { boundary = "periodic" })
  local u, v = gp.ones(plane, f32), gp.ones(plane, f32)
  count_call("Gray-Scott", u.size, "point", function()
    gray_scott(u, v)
  end, { instructions = 90 })

  local cube = gp.ones({ side, side, side }, f32)
  local box = gp.stencil(gp.random({ 3, 3, 3 }, { seed = 1 }):totable(), { boundary = 0 })
  count_call("27-point stencil", cube.size, "point", function()
    box(cube):free()
  end, { instructions = 90 })
end)

family("stages", function()
  local previous = gp.configure { generate = "on" } -- As in a long run.
  local n = support.small and 16 or 1000
  for _, name in ipairs { "cahn", "euler" } do
    local prepare = require("bench.apps." .. name).prepare
    prepare(16, 2)()
    local few, more =
      counting.of_call(standin, prepare(n, 0)), counting.of_call(standin, prepare(n, 2))
    report_steps(name .. ", a step", few, more, 2, n * n)
  end
  for _, name in ipairs { "cahn", "fdtd", "euler" } do
    require("bench.apps.plain." .. name).prepare(n, 0, function(_, step)
      local capture <close> = gp.device():capture(step)
      local function count(times)
        return counting.of_call(standin, function()
          capture:replay(times)
        end)
      end
      report_steps(name .. ", its calls", count(0), count(1), 1, n * n)
      count(8)
      report_steps(name .. ", those fused", count(0), count(2), 2, n * n)
    end)()
  end
  gp.configure(previous)
end)

family("fem", function()
  local mesh = problems.deformed_box(support.small and 2 or 12)
  local V <close> = fem.space(mesh, { order = 4, dirichlet = "all" })
  local A <close>, b = fem.laplace(V), V:source(1)
  local y = A(b)
  count_call("Laplace operator, order 4", V.dofs, "DoF", function()
    A:into(y, b)
  end, { launches = 2 })

  count_iteration("multigrid CG iteration", A, b, { launches = 100, instructions = 6000 })
end)

family("tetrahedra", function()
  for order = 1, 3 do
    for _, case in ipairs(problems.tetrahedra(order)) do
      case.side = 8
      local A <close>, b = problems.on_tetrahedra(case)
      local y = A(b)
      count_call(problems.title(case), b.size, "DoF", function()
        A:into(y, b)
      end, { launches = 2 })
      if order == 3 and not case.varies then
        count_iteration("its multigrid CG iteration", A, b)
      end
    end
  end
end)

family("forms", function()
  for _, simplices in ipairs { false, true } do
    for order = 2, 3 do
      local cells = support.small and 1 or 6
      local mesh =
        problems.deform(fem.box { cells = { cells, cells, cells }, simplices = simplices })
      local V <close> = fem.space(mesh, { order = order, components = 3, dirichlet = "xmin" })
      local x, y = 0.1 * V:points() ^ 2, V:zeros()
      local J <close> = fem.energy(V, problems.neo_hooke(4, 1, 0)):linearize(x)
      local A <close> = fem.elasticity(V, { lambda = 4, mu = 1 })
      local name = ("neo-Hookean, %s of order %d"):format(
        simplices and "tetrahedra" or "hexahedra",
        order
      )
      for k, operator in ipairs { J, A } do
        count_call(k == 1 and name or "  linear elasticity", V.dofs, "DoF", function()
          operator:into(y, x)
        end, { launches = 2 })
      end
    end
  end
end)

family("linalg", function()
  local A <close> = fem.laplace(fem.space(fem.box { cells = { side, side } }, { order = 2 }))
  local matrix <close> = A:assemble()
  local x = gp.ones(matrix.shape[2])
  count_call("sparse product", matrix.nonzeros, "entry", function()
    matrix(x):free()
  end)
  local a = gp.ones { side, side }
  count_call("portable matmul", side ^ 3, "product", function()
    gp.matmul(a, a, { portable = true }):free()
  end)
end)

family("geometry", function()
  local points = 2 * gp.random({ side * 32, 3 }, { seed = 1 }) - 1
  local shapes = {
    { "CSG of 30 primitives", scenes.csg(scenes.csg_rows(30)) },
    { "1000 spheres", scenes.spheres(scenes.sphere_rows(1000)) },
    { "a triangle mesh", gp.geometry.load "spec/geometry/files/pyramid.obj" },
  }
  for _, shape in ipairs(shapes) do
    local tape <close> = shape[2]:compile()
    count_call(shape[1], points.shape[1], "point", function()
      tape(points):free()
    end)
  end
  local part <close> = gp.geometry.sphere(1):compile()
  local box = { min = { -1.1, -1.1, -1.1 }, max = { 1.1, 1.1, 1.1 }, cells = { 16, 16, 16 } }
  count_call("fractions of a ball", #part:fractions(box).cells.area, "cut cell", function()
    part:fractions(box)
  end)
end)

family("surrogates", function()
  local points = 2 * gp.random({ side * 8, 4 }, { seed = 1 }) - 1
  for _, rule in ipairs { "clenshaw-curtis", "localp" } do
    local grid <close> = gp.surrogate.grid { rule = rule, dims = 4, depth = 4 }
    grid:fit(gp.random({ grid.size, 1 }, { seed = 2 }))
    count_call(("%s, %d nodes"):format(rule, grid.size), points.shape[1], "point", function()
      grid(points):free()
    end)
  end
end)

gp.use "cuda:0"
local wanted = " " .. table.concat(arg, " ") .. " "
for _, chosen in ipairs(families) do
  if #arg == 0 or wanted:find(" " .. chosen.name .. " ", 1, true) then
    chosen.action()
  end
end
