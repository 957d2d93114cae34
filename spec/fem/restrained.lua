-- Meshes with sliding, periodic and tied faces, and the answers on them.

local gp = require "gpuport"
local support = require "spec.support"

local fem = gp.fem
local restrained = {}

local function load(lines, options)
  local folder <close> = support.temporary_folder()
  support.write(folder.path .. "/mesh.inp", table.concat(lines, "\n") .. "\n")
  return fem.load(folder.path .. "/mesh.inp", options)
end

function restrained.assert_small(value, limit)
  assert(value < limit, ("the error is %g"):format(value))
end

-- A parallelepiped with a corner at the origin.
function restrained.slanted_box(dim, simplices)
  local mesh = fem.box { cells = { table.unpack({ 2, 3, 2 }, 1, dim) }, simplices = simplices }
  return mesh:warp(function(x, y, z)
    x = x * (1 + x) / 2
    return x + 0.3 * y, 0.7 * x + y - 0.2 * (z or 0), z and z + 0.4 * x
  end)
end

-- Between the walls at the origin, a pressure shrinks it evenly.
function restrained.check_slanted_patch(mesh)
  local dim = mesh.dim
  local u, V, info = fem.solve {
    mesh = mesh,
    elasticity = { lambda = 1, mu = 1 },
    sliding = { table.unpack({ "xmin", "ymin", "zmin" }, 1, dim) },
    pressure = { xmax = dim + 2, ymax = dim + 2, zmax = dim == 3 and 5 or nil },
  }
  restrained.assert_small((u + V:points()):norm(), 1e-7)
  local pushes = V:source(function(_, _, _, nx, ny, nz)
    return table.unpack({ nx, ny, nz }, 1, dim)
  end, { boundary = "ymin", constrained = false })
  local force = -(dim + 2) * pushes:sum { axis = 1 }
  support.assert_close(force:totable(), { info.operator:reaction(u, "ymin") }, 1e-7)
end

function restrained.sector(cells, angle)
  return fem.box({ cells = cells, min = { 1, 0 }, max = { 2, angle } }):warp(function(r, turn)
    return r * math.cos(turn), r * math.sin(turn)
  end)
end

-- Twelve curved cells between the radii 1 and 2.
function restrained.ring()
  local lines = { "*NODE" }
  local function node(i, j)
    return 1 + 3 * (j % 24) + i
  end
  for k = 0, 71 do
    local r, angle = 1 + k % 3 / 2, k // 3 * math.pi / 12
    table.insert(lines, ("%d,%.17g,%.17g"):format(k + 1, r * math.cos(angle), r * math.sin(angle)))
  end
  table.insert(lines, "*ELEMENT,TYPE=CPE8,ELSET=RING")
  for j = 0, 22, 2 do
    local corners = { node(0, j), node(2, j), node(2, j + 2), node(0, j + 2) }
    local middles = { node(1, j), node(2, j + 1), node(1, j + 2), node(0, j + 1) }
    table.insert(
      lines,
      ("%d,%s,%s"):format(j + 1, table.concat(corners, ","), table.concat(middles, ","))
    )
  end
  table.insert(lines, "*SURFACE,NAME=inner\nRING,S4\n*SURFACE,NAME=outer\nRING,S2")
  return load(lines)
end

-- A unit square. With a skew, the nodes of opposite sides don't match.
function restrained.tile(cells, skew, simplices)
  return fem.box({ cells = { cells, cells }, simplices = simplices }):warp(function(x, y)
    return x + skew * y * x * (1 - x), y + skew * x * y * (1 - y)
  end)
end

function restrained.check_waves(mesh)
  local function wave(x, y)
    return gp.sin(2 * math.pi * (x + y) + 1)
  end
  local u, V = fem.solve {
    mesh = mesh,
    order = 4,
    periodic = { xmin = "xmax", ymax = "ymin" },
    coefficient = 1 / (16 * math.pi ^ 2),
    mass = 0.5,
    source = wave,
  }
  restrained.assert_small(V:error(u, wave), 3e-4)
end

-- Gravity drives a flow along a periodic unit square, whose top slides.
function restrained.check_channel(mesh, preconditioner)
  local W = fem.space(mesh, { order = 2, components = 2, dirichlet = "ymin" })
  local Q = fem.space(mesh, { order = 1 })
  local F = fem.form({ u = W, p = Q }, function(q)
    local stress = 0.2 * q.grad_u:sym() - q.p * gp.identity(2)
    return { u = { q.grad_u * q.u - gp.vector { 0.2, -1 }, stress }, p = { -q.grad_u:trace() } }
  end)
  local flow =
    F:solve { periodic = { xmin = "xmax" }, sliding = "ymax", preconditioner = preconditioner }
  local u, p =
    W:interpolate(function(_, y)
      return y * (2 - y), 0
    end), Q:interpolate(function(_, y)
      return 0.5 - y
    end)
  restrained.assert_small((flow.u - u):norm() + (flow.p - p):norm(), 1e-7)
end

-- Two unit cubes, one on the other, each with its own count of cells along an edge. A function may
-- move the upper one's nodes.
function restrained.stack(lower, upper, is_tied, move)
  local nodes, cells = { "*NODE" }, { "*ELEMENT,TYPE=C3D8" }
  for level, n in ipairs { lower, upper } do
    local first, side = #nodes, n + 1
    for index = 0, side * side * side - 1 do
      local i, j, k, a = index % side, index // side % side, index // (side * side), first + index
      local point = { i / n, j / n, k / n + level - 1 }
      point = level == 2 and move and { move(table.unpack(point)) } or point
      table.insert(nodes, ("%d,%.17g,%.17g,%.17g"):format(a, table.unpack(point)))
      if math.max(i, j, k) < n then
        local b, ring = a + side * side, ",%d,%d,%d,%d"
        local bottom = ring:format(a, a + 1, a + side + 1, a + side)
        table.insert(cells, #cells .. bottom .. ring:format(b, b + 1, b + side + 1, b + side))
      end
    end
  end
  local function layer(name, last, n, face)
    local format = "*ELSET,ELSET=E%s,GENERATE\n%d,%d\n*SURFACE,NAME=%s\nE%s,S%d"
    return format:format(name, last - n * n + 1, last, name, name, face)
  end
  local below = lower * lower * lower
  return load({
    table.concat(nodes, "\n"),
    table.concat(cells, "\n"),
    layer("base", lower * lower, lower, 1),
    layer("seat", below, lower, 2),
    layer("pad", below + upper * upper, upper, 1),
    layer("top", #cells - 1, upper, 2),
    is_tied and "*TIE,NAME=T,POSITION TOLERANCE=0.01\npad,seat" or nil,
  }, { coincident = not is_tied and "keep" or nil })
end

function restrained.check_tie(mesh, tolerance, tied)
  local u, V = fem.solve {
    mesh = mesh,
    elasticity = { young = 1, poisson = 0 },
    tied = tied,
    dirichlet = "base",
    pressure = { top = -1 },
  }
  local strains = V:probe({ { 0.4, 0.6, 0.99 }, { 0.05, 0.3, 1.01 } }):gradient(u)
  support.assert_close({ 1, 1 }, strains:slice({}, 3, 3):totable(), tolerance)
end

return restrained
