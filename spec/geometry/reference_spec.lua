local gp = require "gpuport"
local scenes = require "bench.problems.geometry"
local support = require "spec.support"

local geo = gp.geometry

-- Errors are relative to the larger of the value and 1.
local function assert_table(shape, path, column, single_tolerance)
  local points, rows = {}, support.read_tsv(path)
  for i, row in ipairs(rows) do
    points[i] = { row.x, row.y, row.z }
  end
  for dtype, tolerance in pairs { f64 = 1e-12, f32 = single_tolerance } do
    for i, value in ipairs(shape:compile { dtype = dtype }(points):totable()) do
      local expected = rows[i][column]
      if
        value ~= value or math.abs(value - expected) > tolerance * math.max(math.abs(expected), 1)
      then
        error(("%s, row %d, %s: %.17g, expected %.17g"):format(path, i, dtype, value, expected))
      end
    end
  end
end

support.on_each_device("the reference tables", function(device)
  support.it_with_data("of .vm files are met", function(data)
    for _, model in ipairs(support.read_tsv(data .. "/geometry/vm/models.tsv")) do
      local path = data .. "/geometry/vm/" .. model.file
      assert_table(geo.load(path), path:gsub("vm$", "values.tsv"), "value", 1e-5)
    end
  end)

  support.it_with_data("of meshes are met", function(data)
    for _, row in ipairs(support.read_tsv(data .. "/geometry/mesh/meshes.tsv")) do
      local path = data .. "/geometry/mesh/" .. row.file
      local mesh = geo.load(path)
      assert.same({ row.triangles, true }, { mesh.triangle_count, mesh.is_closed })
      assert.equal(row.euler, mesh.vertex_count - mesh.triangle_count // 2)
      support.assert_close({ row.volume, row.area }, { mesh.volume, mesh.area }, 1e-12)
      assert_table(mesh, path .. ".sdf.tsv", "sdf", 2e-6)
    end
  end)

  support.it_with_data("of scenes are met", function(data)
    for name, make in pairs { csg50 = scenes.csg, spheres10k = scenes.spheres } do
      local stem = data .. "/geometry/scenes/" .. name
      assert_table(make(support.read_tsv(stem .. ".tsv")), stem .. ".values.tsv", "value", 1e-6)
    end
  end)

  local title = "of Prospero's pixels is met" .. (support.is_emulated(device) and " #slow" or "")
  support.it_with_data(title, function(data)
    local file <close> = assert(io.open(data .. "/geometry/vm/prospero_centres.pbm", "rb"))
    local rows = gp.array({ file:read("a"):byte(-1024 * 128, -1) }, { dtype = "u8" })
    local bit_values = gp.array({ 128, 64, 32, 16, 8, 4, 2, 1 }, { dtype = "u8" })
    local expected = gp.ne(rows:reshape { 1024 * 128, 1 } & bit_values, 0):reshape { 1024, 1024 }
    local prospero = geo.load(data .. "/geometry/vm/prospero.vm")
    for _, dtype in ipairs { "f32", "f64" } do
      local box = { min = { -1, -1 }, max = { 1, 1 }, cells = { 1024, 1024 } }
      local inside = prospero:compile({ dtype = dtype }):inside(box)
      assert.equal(132816, inside:sum())
      assert.is_true(gp.eq(inside:transpose():slice({ -1, 1, -1 }, {}), expected):all())
    end
  end)
end)
