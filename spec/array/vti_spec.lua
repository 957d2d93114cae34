local gp = require "gpuport"
local support = require "spec.support"

local function saved(array, options)
  local name = os.tmpname()
  array:save(name .. ".vti", options)
  local file <close> = assert(io.open(name .. ".vti", "rb"))
  os.remove(name)
  os.remove(name .. ".vti")
  return file:read "a"
end

-- The numbers of the array with that name, which is written as in XML.
local function values_of(text, name, format)
  local offset = text:match('Name="' .. name .. '"[^>]* offset="(%d+)"')
  local _, underscore = text:find('<AppendedData encoding="raw">\n_', 1, true)
  local bytes = string.unpack("s8", text, underscore + 1 + tonumber(offset))
  local values = { string.unpack(format:rep(#bytes // string.packsize(format)), bytes) }
  table.remove(values)
  return values
end

support.on_each_device("saving .vti", function()
  it("makes axis 1 x, which varies fastest", function()
    local text = saved(gp.arange(12):reshape { 2, 3, 2 }, { spacing = { 0.5, 1, 2 }, origin = -1 })
    assert.matches('WholeExtent="0 1 0 2 0 1" Origin="-1 -1 -1" Spacing="0.5 1 2"', text, 1, true)
    assert.matches('<PointData>%s*<DataArray type="Float64"', text)
    assert.same({ 1, 7, 3, 9, 5, 11, 2, 8, 4, 10, 6, 12 }, values_of(text, "values", "d"))
  end)

  it("writes cells, several fields and vectors", function()
    local u = gp.array({ { 1, 2 } }, { dtype = "f32" })
    local fields = { ["a<b"] = u:astype "u8", flow = { u, -u } }
    local text = saved(u, { name = "u", cells = true, fields = fields })
    assert.matches('WholeExtent="0 1 0 2 0 0".*<CellData>', text)
    assert.same({ 1, 2 }, values_of(text, "u", "f"))
    assert.same({ 1, 2 }, values_of(text, "a&#60;b", "B"))
    assert.same({ 1, -1, 0, 2, -2, 0 }, values_of(text, "flow", "f"))
  end)
end)

describe("saving .vti", function()
  local cases = {
    { { 2, 2, 2, 2 }, nil, "1 to 3 axes" },
    { { 2 }, { spacing = 0 }, "spacing must be a positive number, got 0" },
    { { 2 }, { origin = { 1, 2 } }, "each of 1 axes, got 2" },
    { { 2 }, { name = "a\nb" }, "without control characters" },
    { { 2 }, { fields = { v = 1 } }, 'the field "v" must be an array' },
  }
  for _, case in ipairs(cases) do
    it("refuses: " .. case[3], function()
      support.assert_raises(function()
        gp.zeros(case[1]):save("unwritten.vti", case[2])
      end, case[3])
    end)
  end
end)
