-- Plots, matrices with axes, and animations. An SVG file is read as a person would: by its ticks.

local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"
local ticks = require "gpuport.picture.ticks"

local stem = os.tmpname()
local svg, png = stem .. ".svg", stem .. ".png"
local BLUE, RED = "0072b2", "d5480a"

teardown(function()
  for _, path in ipairs { stem, svg, png } do
    os.remove(path)
  end
end)

local function points_of(path)
  local points = {}
  for command, x, y in path:gmatch "([ML])(%S+) ([%d.]+)" do
    table.insert(points, { tonumber(x), tonumber(y), starts = command == "M" })
  end
  return points
end

local function number_of(label)
  local digits = { ["⁻"] = "-", ["−"] = "-" }
  for digit, raised in ipairs { "⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹" } do
    digits[raised] = digit - 1
  end
  label = label:gsub("×10", "e"):gsub("^10([\xC2\xE2])", "1e%1")
  return tonumber((label:gsub(utf8.charpattern, digits)))
end

-- Gives the file's text, and a function from a pixel to the values that the axes show there.
local function read_svg(log)
  local text, marks = support.read(svg), { {}, {} }
  local pattern = '<text x="(%S+)" y="(%S+)" font%-size="(%S+)" text%-anchor="(%a+)"[^>]*>(.-)<'
  for x, y, size, anchor, label in text:gmatch(pattern) do
    local axis, value = anchor == "middle" and 1 or anchor == "end" and 2, number_of(label)
    if axis and value then
      value = (log or ""):find(axis == 1 and "x" or "y") and math.log(value, 10) or value
      table.insert(marks[axis], { axis == 1 and tonumber(x) or y - 0.365 * size, value })
    end
  end
  return text,
    function(pixel, axis)
      local first, last = marks[axis][1], marks[axis][#marks[axis]]
      local slope = (last[2] - first[2]) / (last[1] - first[1])
      return first[2] + (pixel - first[1]) * slope, math.abs(slope)
    end
end

local function line_of(text, color)
  return points_of(text:match('<path d="([^"]*)" fill="none" stroke="#' .. color))
end

local function assert_line(x, y, color, log)
  local text, value_at = read_svg(log)
  local points = line_of(text, color)
  assert.equal(#y, #points)
  for i, point in ipairs(points) do
    for axis, values in ipairs { x, y } do
      local shown, pixel = value_at(point[axis], axis)
      local is_log = (log or ""):find(axis == 1 and "x" or "y")
      assert.near(is_log and math.log(values[i], 10) or values[i], shown, 3 * pixel)
    end
  end
  return points
end

support.on_each_device("gp.plot #png", function()
  it("puts each point where the axes say, at any scale", function()
    for _ = 1, 6 do
      local log, size = model.pick { "", "x", "y", "xy" }, 10.0 ^ math.random(-20, 20)
      local x = size * (gp.arange(7) + 3 * math.random()) ^ math.random(2)
      local y = gp.exp(gp.normal(7) * model.pick { 0.01, 1, 9 }) / size
      gp.plot(svg, { x = x, y = { b = y, a = 2 * y }, log = log ~= "" and log or nil })
      assert_line(x:totable(), y:totable(), RED, log)
    end
  end)
end)

describe("gp.plot #png", function()
  it("takes lists, columns of any dtype, and an x for each line", function()
    gp.plot(svg, { 3, 1, 2 })
    assert_line({ 1, 2, 3 }, { 3, 1, 2 }, BLUE)
    gp.plot(svg, { y = gp.array({ { 1, 5 }, { 2, 9 } }, { dtype = "u8" }), xlim = { 3, 0 } })
    assert_line({ 1, 2 }, { 5, 9 }, RED)
    local x, y = { a = { 1, 2 }, b = { 0, 4, 5 } }, { a = { 1, 1 }, b = { 2, 0, 3 } }
    gp.plot(svg, { x = x, y = y, names = { "b", "a" }, color = { a = "#123456" }, equal = true })
    assert_line(x.a, y.a, "123456")
    local points = assert_line(x.b, y.b, BLUE)
    assert.near(2, (points[2][1] - points[1][1]) / (points[2][2] - points[1][2]), 1e-3)
  end)

  it("leaves gaps, and cuts lines at the limits", function()
    gp.plot(svg, { y = { 1, 10, 0 / 0, 10, 100, 0, 1, 10 }, log = "y" })
    local points = assert_line({ 1, 2, 4, 5, 7, 8 }, { 1, 10, 10, 100, 1, 10 }, BLUE, "y")
    assert.same({ true, false, true }, { points[3].starts, points[4].starts, points[5].starts })
    gp.plot(svg, { y = { 0, 4, 0, -1e300 }, ylim = { -1, 1 } })
    assert_line({ 1, 1.25, 2.75, 3, 3 }, { 0, 1, 1, 0, -1 }, BLUE)
  end)

  it("keeps every spike of a long line in a small file", function()
    local y = gp.random(200000, { seed = 1 })
    y[50001], y[150003] = 5, -4
    gp.plot(svg, y)
    local text, value_at = read_svg()
    local spikes = {}
    for path in text:gmatch('<path d="([^"]*)" fill="none" stroke="#' .. BLUE) do
      for _, point in ipairs(points_of(path)) do
        local value = math.floor(value_at(point[2], 2) + 0.5)
        table.insert(spikes, math.abs(value) > 1 and value or nil)
      end
    end
    assert.same({ { 5, -4 }, true }, { spikes, #text < 400000 })
  end)

  it("draws the same marks and error bars in a PNG file", function()
    local options = { y = { 1, 4, 2 }, error = 0.5, style = "points", size = { 500, 300 } }
    gp.plot(svg, options)
    gp.plot(png, options)
    local bars = assert_line({ 1, 1, 2, 2, 3, 3 }, { 0.5, 1.5, 3.5, 4.5, 1.5, 2.5 }, BLUE)
    local pixels = support.read_png(png)
    assert.same({ 300, 500 }, { pixels.shape[1], pixels.shape[2] })
    for i = 1, #bars, 2 do
      local row, column = (bars[i][2] + bars[i + 1][2]) // 2 + 1, bars[i][1] // 1 + 1
      assert.same({ 0, 0x72, 0xB2, 255 }, pixels[row][column]:totable())
    end
  end)

  it("keeps labels as text, and puts the legend where it hides nothing", function()
    local function legend_place(y)
      gp.plot(svg, { y = { ["</text>&"] = y }, ylabel = "σ < 100%" })
      assert.matches(">σ &lt; 100%</text>", support.read(svg), 1, true)
      local x, top = support.read(svg):match 'x="(%S+)" y="(%S+)"[^>]*>&lt;/text&gt;&amp;<'
      local line = line_of(support.read(svg), BLUE)
      return tonumber(x) > line[#line][1] and "outside" or { x // 600, top // 420 }
    end
    assert.same({ 1, 0 }, legend_place { 2, 1 })
    assert.same({ 0, 0 }, legend_place { 1, 2 })
    assert.equal("outside", legend_place(gp.arange(99) % 2))
  end)

  it("draws constant, single and huge values", function()
    for _, y in ipairs { { 0, 0 }, { 7, 7 }, { -1.7e308, 1.7e308 }, { 1e9, 1e9 + 1e-3 } } do
      gp.plot(svg, y)
      assert.equal(2, #line_of(support.read(svg), BLUE))
    end
    gp.plot(svg, { 7 })
    assert.matches('z" fill="#' .. BLUE, support.read(svg))
  end)

  it("has round ticks on log axes", function()
    for expected, ends in pairs {
      ["10⁻² 10⁻¹ 10⁰ 10¹"] = { 0.005, 20 },
      ["0.2 0.5 1 2"] = { 0.15, 3 },
      ["110 120 130 140"] = { 105, 145 },
      ["10⁻¹⁵ 10⁻¹² 10⁻⁹ 10⁻⁶ 10⁻³ 10⁰"] = { 1e-16, 1 },
    } do
      local labels = {}
      for i, tick in ipairs((ticks.logarithmic(math.log(ends[1], 10), math.log(ends[2], 10), 6))) do
        labels[i] = tick.label
      end
      assert.equal(expected, table.concat(labels, " "))
    end
  end)

  it("names a mistake", function()
    local y = { 1, -2 }
    model.assert_refusals {
      { ".svg or .png", gp.plot, stem .. ".pdf", y },
      { "{x = t, y = u}", gp.plot, svg, y, y },
      { "needs y", gp.plot, svg, { x = y } },
      { "its line has 2 points", gp.plot, svg, { x = { 1, 2, 3 }, y = y } },
      { "goes down to -2", gp.plot, svg, { y = y, log = "y" } },
      { "nothing to draw", gp.plot, svg, { 0 / 0 } },
      { 'did you mean "model"', gp.plot, svg, { y = { model = y }, style = { modle = "both" } } },
      { 'x has nothing for "b"', gp.plot, svg, { x = { a = y }, y = { a = y, b = y } } },
      { "is complex", gp.plot, svg, gp.complex(gp.ones(2), 1) },
      { "is negative", gp.plot, svg, { y = y, error = y } },
      { "no room", gp.plot, svg, { y = y, size = 50 } },
    }
  end)
end)

support.on_each_device("a matrix with axes #png", function()
  -- The values at the middle of the darkest part.
  local function darkest(matrix, options)
    options.colors, options.bar, options.zoom, options.min = "gray", false, 100, -1
    matrix:save(svg, options):save(png, options)
    local text, value_at = read_svg()
    local box = { text:match '<image x="(%d+)" y="(%d+)" width="(%d+)" height="(%d+)"' }
    local across, down = { box[1] + 1, box[1] + box[3] }, { box[2] + 1, box[2] + box[4] }
    local inside = support.read_png(png):slice(down, across, 1)
    local mask, middle = gp.eq(inside, inside:min()), {}
    for axis = 1, 2 do
      local shares = mask:sum { axis = axis }
      local place = (shares * (gp.arange(#shares, { device = mask.device }) - 0.5)):sum()
      middle[axis] = (value_at(box[axis] + place / shares:sum(), axis) * 20 + 0.5) // 1 / 20
    end
    return middle
  end

  it("shows each element where its coordinates are", function()
    local u = gp.array { { 1, 1, 0 }, { 1, 1, 1 } }
    assert.same({ 3, 1 }, darkest(u, { axes = true }))
    assert.same({ 5, 13 }, darkest(u, { extent = { 0, 6, 10, 14 } }))
    assert.same({ 1, 4 }, darkest(u, { x = { 1, 3 }, y = { 0, 4 } }))
    u = gp.array { { 1, 1, 1 }, { 1, 0, 1 }, { 1, 1, 1 } }
    assert.same({ 1.5, 3.5 }, darkest(u, { x = gp.array { 0, 1, 4 }, y = { 5, 4, 1 } }))
  end)
end)

describe("a matrix with axes #png", function()
  it("names a mistake", function()
    local u = gp.ones { 3, 4 }
    model.assert_refusals {
      { "indexed [x][y]", u.save, u, png, { x = gp.arange(4) } },
      { "rise or fall", u.save, u, png, { x = { 1, 3, 2 } } },
      { "{left, right, bottom, top}", u.save, u, png, { extent = { 0, 1 } } },
    }
  end)
end)

-- Each frame's pixels, and the file's counts and delay.
local function read_animation()
  local bytes, frames, facts, at, sequence = support.read(png), {}, {}, 9, 0
  while at < #bytes do
    local length, name = (">I4c4"):unpack(bytes, at)
    local data = bytes:sub(at + 8, at + 7 + length)
    assert.equal(support.png_chunk(name, data), bytes:sub(at, at + 11 + length))
    if name == "fcTL" or name == "fdAT" then
      assert.equal(sequence, ((">I4"):unpack(data)))
      sequence = sequence + 1
    end
    if name == "acTL" then
      facts.frames, facts.plays = (">I4I4"):unpack(data)
    elseif name == "fcTL" then
      facts.fps = (">I2"):unpack(data, 23) / (">I2"):unpack(data, 21)
      table.insert(frames, "")
    elseif name == "IDAT" or name == "fdAT" then
      frames[#frames] = frames[#frames] .. data:sub(name == "fdAT" and 5 or 1)
    end
    at = at + 12 + length
  end
  for i, data in ipairs(frames) do
    support.write(png, bytes:sub(1, 33) .. support.png_chunk("IDAT", data) .. bytes:sub(-12))
    frames[i] = support.read_png(png)
  end
  return frames, facts
end

support.on_each_device("gp.animate #png", function()
  it("gives all the frames one scale, also of an array that changes in place", function()
    local u = gp.array { { 1, 0 } }
    local function doubled(number)
      return number <= 3 and u:scale(2) or nil
    end
    for _, source in ipairs { doubled, gp.array { { { 2, 0 } }, { { 4, 0 } }, { { 8, 0 } } } } do
      gp.animate(png, source, { fps = 20, plays = 2, colors = "gray" })
      local frames, facts = read_animation()
      assert.same({ frames = 3, plays = 2, fps = 20 }, facts)
      for i, frame in ipairs(frames) do
        gp.array({ { 2 ^ i, 0 } }):save(png, { colors = "gray", max = 8 })
        assert.same(support.read_png(png):totable(), frame:totable())
      end
    end
  end)
end)

describe("gp.animate #png", function()
  it("gives plots the same axes, and figures the same size", function()
    gp.animate(png, { { 0, 1 }, { y = { 0, 9 } } }, { size = 200, ylim = { -1 } })
    local frames = read_animation()
    gp.plot(png, { y = { 0, 1 }, size = 200, ylim = { -1, 9.45 } })
    assert.is_true(gp.eq(frames[1], support.read_png(png)):all())
    local function title(number)
      return ("long "):rep(9 * number)
    end
    gp.animate(png, gp.random { 2, 3, 3 }, { title = title, zoom = 9 })
    assert.equal(2, #read_animation())
  end)

  it("names a mistake", function()
    local u = gp.ones { 2, 2 }
    model.assert_refusals {
      { "must end in .png", gp.animate, stem .. ".gif", { u } },
      { "u:clone()", gp.animate, png, { u, u, u } },
      { "frame 2 has another size", gp.animate, png, { u, gp.ones { 3, 3 } } },
      { "all pictures or all plots", gp.animate, png, { u, { 1, 2 } } },
      { "frame 1 must be", gp.animate, png, tostring },
    }
  end)
end)
