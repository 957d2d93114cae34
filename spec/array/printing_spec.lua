local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

local function values_text(array)
  return tostring(array):match "\n(.*)"
end

support.on_each_device("printing", function(device)
  it("gives the shape, dtype, device and aligned values", function()
    local expected = "Array {2, 2} f32 on %s\n{{ 1.00, -2.50},\n {30.25,   nan}}"
    local x = gp.array({ { 1, -2.5 }, { 30.25, 0 / 0 } }, { dtype = "f32" })
    assert.equal(expected:format(device.label), tostring(x))
  end)

  it("shortens a large array, and reads only what it shows", function()
    local x = gp.arange(40000, { dtype = "i32" }):reshape { 2, -1 }
    local expected = "{{    1,     2,     3, ..., 19998, 19999, 20000},\n"
      .. " {20001, 20002, 20003, ..., 39998, 39999, 40000}}"
    assert.equal(expected, values_text(x))

    local view, moved = gp.zeros({ 300, 300 }):transpose(), 0
    local function print_view()
      return tostring(view)
    end
    for _, row in ipairs(gp.profile(print_view, { quiet = true })) do
      moved = moved + row.bytes
    end
    assert.equal(gp.allows "host" and 0 or 36 * 8, moved)
  end)
end)

describe("printing", function()
  it("chooses a notation that hides no value", function()
    local cases = {
      ["{1e-09, 1e+00}"] = gp.array { 1e-9, 1 },
      ["{0.333333, 0.500000}"] = gp.array { 1 / 3, 0.5 },
      ["{1.0, 2.0}"] = gp.array { 1 + 1e-12, 2 },
      ["{1000000,    -inf}"] = gp.array { 1e6, -math.huge },
      ["{0.1}"] = gp.array({ 0.1 }, { dtype = "f32" }),
      ["{9223372036854775807}"] = gp.array({ math.maxinteger }, { dtype = "i64" }),
      ["2.5"] = gp.array(2.5),
      ["{}"] = gp.zeros { 1e9, 0 },
    }
    for expected, array in pairs(cases) do
      assert.equal(expected, values_text(array))
    end
  end)

  it("stays short with eight axes, and wraps long rows", function()
    assert.is_true(#tostring(gp.zeros({ 7, 7, 7, 7, 7, 7, 7, 7 }, { dtype = "u8" })) < 10000)
    for line in tostring(gp.random({ 2, 100 }, { seed = 1 })):gmatch "[^\n]+" do
      assert.is_true(#line <= 100)
    end
  end)

  it("serves shapes and concatenation", function()
    local x = gp.ones { 1, 2 }
    assert.equal("{1, 2}", tostring(x.shape))
    assert.is_true(x.shape == { 1, 2 } and x.shape ~= x[1].shape)
    assert.equal("x is " .. tostring(x), "x is " .. x)
  end)

  it("says that an array was freed", function()
    local x = gp.ones(1)
    x:free()
    assert.equal("Array (freed)", tostring(x))
  end)
end)

support.on_each_device("show", function()
  local function drawing(array, options)
    return model.output_of(array.show, array, options):match "\n(.*)"
  end

  it("draws a line", function()
    local expected = "8 ┤  ⡠⠊\n1 ┤⡠⠊\n   1  8\n"
    assert.equal(expected, drawing(gp.arange(8), { width = 4, height = 2 }))
  end)

  it("keeps a lone peak of a long vector", function()
    local x = gp.zeros(10000):set(5003, 1):set(10, 0 / 0)
    assert.matches("^1 ┤ +[^ \n]", drawing(x))
  end)

  it("draws a heat map, with or without colour", function()
    local x = gp.array { { 0, 1 }, { 0 / 0, 0.5 } }
    assert.matches("^··██\n  ▒▒\n0 ·.*█ 1\n$", drawing(x, { height = 2 }))
    local colored = drawing(x, { color = true, colors = "gray" })
    assert.matches("\27[38;2;255;255;255m\27[48;2;255;255;255m▀", colored, 1, true)
  end)

  it("copes with flat, tiny, empty and infinite data", function()
    local arrays = { gp.ones(1), gp.ones { 1, 900 }, gp.zeros(0), gp.full({ 2, 2 }, 0 / 0) }
    table.insert(arrays, gp.array { -1e308, math.huge, 1e308 })
    for _, array in ipairs(arrays) do
      assert.is_true(utf8.len(drawing(array)) > 0)
    end
    model.assert_refusals { { "{1, 1, 1}", arrays[1].show, gp.ones { 1, 1, 1 } } }
  end)
end)
