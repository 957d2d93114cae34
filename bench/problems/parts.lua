-- The parts of the reference data, solved on cut cells. Specs use them too.

local gp = require "gpuport"

local fem, parts = gp.fem, {}

local function still(x, y, z)
  return x, y, z
end

-- A chosen face is flat, and fills its box but for a rim.
local function face_in(case, name, to_part)
  for axis = 1, 3 do
    local prefix = name .. "_" .. ("xyz"):sub(axis, axis)
    local low, high = case[prefix .. "min"], case[prefix .. "max"]
    local function is_on_face(x, y, z, nx, ny, nz)
      local place = select(axis, to_part(x, y, z))
      return place > low and place < high and math.abs((select(axis, to_part(nx, ny, nz)))) > 0.5
    end
    if high - low < 0.1 then
      return { faces = is_on_face }
    end
  end
end

local function rotation(axis, angle)
  local length = math.sqrt(axis[1] ^ 2 + axis[2] ^ 2 + axis[3] ^ 2)
  local a, b, c = axis[1] / length, axis[2] / length, axis[3] / length
  local cos, sin = math.cos(angle), math.sin(angle)
  return function(x, y, z)
    local along = (a * x + b * y + c * z) * (1 - cos)
    return cos * x + sin * (b * z - c * y) + a * along,
      cos * y + sin * (c * x - a * z) + b * along,
      cos * z + sin * (a * y - b * x) + c * along
  end
end

---The relative errors of a row of cases.tsv in elasticity, the solver's report and the mesh. With a
---seed, the part is turned at random and the grid shifted.
function parts.stress(folder, case, seed)
  local shape, options = gp.geometry.load(folder .. "/cut/" .. case.stl), {}
  local to_grid, to_part = still, still
  if seed then
    local r = (gp.random(10, { seed = seed, device = "cpu" }) - 0.5):totable()
    local axis, angle = { table.unpack(r, 1, 3) }, 2 * math.pi * r[4]
    shape, to_grid, to_part =
      shape:rotate(axis, angle), rotation(axis, angle), rotation(axis, -angle)
    options = { min = {}, max = {} }
    for k = 1, 3 do
      options.min[k] = shape.bounds.min[k] - 2 - 4 * r[4 + k]
      options.max[k] = shape.bounds.max[k] + 2 + 4 * r[7 + k]
    end
  end
  local mesh = fem.immerse(shape, options)
  mesh =
    mesh:tag("clamp", face_in(case, "clamp", to_part)):tag("load", face_in(case, "load", to_part))
  local u, _, info = fem.solve {
    mesh = mesh,
    elasticity = { young = case.young, poisson = case.poisson },
    dirichlet = "clamp",
    force = { load = { to_grid(case.force_x, case.force_y, case.force_z) } },
  }
  local stress = info.stress:von_mises():at { to_grid(case.probe_x, case.probe_y, case.probe_z) }
  local compliance = info.operator(u):dot(u)
  return { compliance = compliance / case.compliance - 1, stress = stress[1] / case.von_mises - 1 },
    info,
    mesh
end

---Those of its volume, its area and its mean temperature.
function parts.heat(mesh, case)
  local T, V =
    fem.solve { mesh = mesh, source = 1, robin = { surface = { coefficient = case.robin } } }
  return {
    volume = mesh:volume() / case.volume - 1,
    area = V:source(1, { boundary = "surface" }):sum() / case.area - 1,
    temperature = V:integrate(T) / mesh:volume() / case.mean_temperature - 1,
  }
end

return parts
