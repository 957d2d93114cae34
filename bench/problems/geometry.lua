-- The scenes of the geometry benchmarks, from tables of their parts.

local gp = require "gpuport"
local geo = gp.geometry

local scenes = {}

-- stylua: ignore
local makers = {
  sphere = function(a) return geo.sphere(a) end,
  box = function(a, b, c) return geo.box { 2 * a, 2 * b, 2 * c } end,
  torus = function(a, b) return geo.torus(a, b) end,
  cylinder = function(a, b) return geo.cylinder(a, 2 * b) end,
  capsule = function(a, b) return geo.capsule(a, 2 * b) end,
}

---Group 0 is joined, group 1 is blended and joined, and group 2 is taken away.
---@param rows table[] With group, kind, a, b, c, axis (from 0), degrees, tx, ty and tz.
function scenes.csg(rows)
  local groups = { [0] = {}, {}, {} }
  for _, row in ipairs(rows) do
    local part = makers[row.kind](row.a, row.b, row.c):rotate(row.axis + 1, math.rad(row.degrees))
    table.insert(groups[row.group], part:translate { row.tx, row.ty, row.tz })
  end
  return (geo.union(groups[0]) | geo.smooth_union(groups[1], 0.1)) - geo.union(groups[2])
end

---@param rows table[] With x, y, z and r.
function scenes.spheres(rows)
  local spheres = {}
  for i, row in ipairs(rows) do
    spheres[i] = geo.sphere(row.r):translate { row.x, row.y, row.z }
  end
  return geo.union(spheres)
end

local function uniform_rows(count, columns)
  return gp.random({ count, columns }, { seed = 1, device = "cpu" }):totable()
end

---Random rows for `scenes.csg`.
function scenes.csg_rows(count)
  local kinds, rows = { "sphere", "box", "torus", "cylinder", "capsule" }, {}
  for i, u in ipairs(uniform_rows(count, 7)) do
    rows[i] = {
      group = i <= 0.4 * count and 0 or i <= 0.7 * count and 1 or 2,
      kind = kinds[i % 5 + 1],
      a = 0.1 + 0.2 * u[1],
      b = 0.05 + 0.2 * u[2],
      c = 0.1 + 0.2 * u[3],
      axis = i % 3,
      degrees = 180 * u[4],
      tx = 1.5 * u[5] - 0.75,
      ty = 1.5 * u[6] - 0.75,
      tz = 1.5 * u[7] - 0.75,
    }
  end
  return rows
end

---Random rows for `scenes.spheres`.
function scenes.sphere_rows(count)
  local rows = {}
  for i, u in ipairs(uniform_rows(count, 4)) do
    rows[i] = { x = 2 * u[1] - 1, y = 2 * u[2] - 1, z = 2 * u[3] - 1, r = 0.01 + 0.02 * u[4] }
  end
  return rows
end

return scenes
