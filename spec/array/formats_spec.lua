-- .npz archives, Matrix Market files, and reading PNG files.

local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

local stem = os.tmpname()
local npz, mtx, png = stem .. ".npz", stem .. ".mtx", stem .. ".png"

teardown(function()
  for _, path in ipairs { stem, npz, mtx, png } do
    os.remove(path)
  end
end)

local function load(path, contents, options)
  support.write(path, contents)
  return gp.load(path, options)
end

support.on_each_device(".npz files #zip", function()
  it("keep random views and numbers exactly", function()
    model.trials(10, function(dtype)
      local values = model.random(model.random_shape(math.random(3), 5), dtype)
      local state = { ["ü/v"] = model.to_view(values, dtype), step = 3, t = 0.1, done = false }
      gp.save(npz, state, { compress = math.random(2) == 1 })
      local back = gp.load(npz)
      model.assert_equal(values, back["ü/v"])
      assert.same(
        { dtype, "3", 0.1, false },
        { back["ü/v"].dtype, tostring(back.step), back.t, back.done }
      )
    end)
  end)
end)

describe(".npz files #zip", function()
  it("from numpy.savez_compressed are read", function()
    local state = gp.load "spec/array/files/numpy.npz"
    assert.same({ { 0, 1, 2 }, { 3, 4, 5 } }, state.u:totable())
    assert.same({ "bool", 7, true }, { state.mask.dtype, state.step, state.done })
    local chosen = gp.load("spec/array/files/numpy.npz", { names = { "wide" } })
    assert.same({ { 1, -2 } }, { chosen.wide:totable(), chosen.u })
  end)

  it("shrink when they are compressed", function()
    gp.save(npz, { u = gp.zeros(10000) }, { compress = true })
    assert.is_true(#support.read(npz) < 1000)
  end)

  it("are refused when they are damaged, and stay whole when saving fails", function()
    gp.save(npz, { u = gp.array { 1, 2 } })
    local whole = support.read(npz)
    model.assert_refusals {
      { 'did you mean "u"', gp.load, npz, { names = { "U" } } },
      { "needs a name", gp.save, npz, { gp.ones(1) } },
      { "fit for a file", gp.save, npz, { ["../u"] = 1 } },
      { '"u" must be an array', gp.save, npz, { u = print } },
    }
    assert.equal(whole, support.read(npz))
    for reason, bytes in pairs {
      ["CRC"] = whole:gsub(("d"):pack(2), ("d"):pack(3)),
      ["can't unpack"] = whole:sub(1, -30),
      ["empty"] = "",
    } do
      support.assert_raises(function()
        load(npz, bytes)
      end, npz, reason)
    end
  end)
end)

local function market(banner, body)
  return load(mtx, "%%MatrixMarket matrix " .. banner .. "\n% A comment\n\n" .. body)
end

local function dense(sparse)
  local columns = {}
  for column, unit in ipairs(gp.eye(sparse.shape[2]):totable()) do
    columns[column] = sparse(gp.array(unit))
  end
  return gp.stack(columns, { axis = 2 }):totable()
end

support.on_each_device("Matrix Market files", function()
  it("keep sparse and dense matrices exactly", function()
    local entries =
      { shape = { 2, 3 }, rows = { 1, 2 }, cols = { 3, 1 }, values = { 1 / 3, -1e-9 } }
    gp.save(mtx, gp.sparse(entries))
    local rows = { { 0, 0, 1 / 3 }, { -1e-9, 0, 0 } }
    assert.same(rows, dense(gp.load(mtx)))
    gp.array(rows):save(mtx)
    assert.same(rows, gp.load(mtx):totable())
  end)
end)

describe("Matrix Market files", function()
  it("fill in the half that a symmetry leaves out", function()
    local entries = "2 2 2\n1 1 4\n2 1 1D1\n"
    assert.same({ { 4, 10 }, { 10, 0 } }, dense(market("coordinate real symmetric", entries)))
    local skew = { { 0, -3 }, { 3, 0 } }
    assert.same(skew, dense(market("Coordinate Integer Skew-Symmetric", "2 2 1\r\n2 1 3")))
    assert.same({ { 0, 1 } }, dense(market("coordinate pattern general", "1 2 1\n1 2\n")))
    assert.same(skew, market("array real skew-symmetric", "2 2\n3\n"):totable())
    local z = market("array complex hermitian", "2 2\n1 0\n2 3\n4 0\n")
    assert.same({ { { 1, 2 }, { 2, 4 } }, skew }, { z:real():totable(), z:imag():totable() })
  end)

  it("are refused with the line and the cause", function()
    for _, case in ipairs {
      { "general", "2 2 1\n0 1 5\n", ":5:", "a row" },
      { "general", "2 2 1\n1 1 5\n2 2 6\n", "more entries" },
      { "general", "2 2 1\n1 1 5,5\n", ":5:", '"5,5"' },
      { "general", "2 2 99999999\n1 1 5\n", "entries" },
      { "symmetric", "2 2 2\n2 1 5\n1 2 5\n", ":6:", "both sides" },
    } do
      support.assert_raises(function()
        market("coordinate real " .. case[1], case[2])
      end, mtx, table.unpack(case, 3))
    end
  end)
end)

-- A PNG file of one row, whose data isn't compressed.
local function png_bytes(width, depth, color_type, row, ...)
  local chunk = support.png_chunk
  local data, low, high, extra = "\0" .. row, 1, 0, {}
  for _, byte in ipairs { data:byte(1, -1) } do
    low, high = low + byte, high + low + byte
  end
  for i, named in ipairs { ... } do
    extra[i] = chunk(table.unpack(named))
  end
  local stream = "\x78\1\1" .. ("<I2I2"):pack(#data, ~#data & 0xffff) .. data
  return "\x89PNG\r\n\x1a\n"
    .. chunk("IHDR", (">I4I4BBBBB"):pack(width, 1, depth, color_type, 0, 0, 0))
    .. table.concat(extra)
    .. chunk("IDAT", stream .. (">I2I2"):pack(high, low))
    .. chunk("IEND", "")
end

support.on_each_device("reading PNG files #png", function()
  it("gives back the colours that were saved", function()
    local colors = (255 * gp.random({ 5, 7, 4 }, { seed = 1 })):astype "u8"
    assert.same(colors:totable(), colors:save(png) and gp.load(png):totable())
  end)
end)

describe("reading PNG files #png", function()
  it("gives the samples as they are stored, whatever the gamma", function()
    local gamma = { "gAMA", (">I4"):pack(100000) }
    assert.same({ { 7, 200 } }, load(png, png_bytes(2, 8, 0, "\7\200", gamma)):totable())
    assert.same({ { 255, 0, 255 } }, load(png, png_bytes(3, 1, 0, "\xa0")):totable())
    assert.same({ { 258, 65535 } }, load(png, png_bytes(2, 16, 0, "\1\2\255\255")):totable())
    local paletted = png_bytes(2, 8, 3, "\1\0", { "PLTE", "\1\2\3\4\5\6" }, { "tRNS", "\0" })
    assert.same({ { { 4, 5, 6, 255 }, { 1, 2, 3, 0 } } }, load(png, paletted):totable())
  end)

  it("gives the channels that are asked for, on white", function()
    local bytes = png_bytes(3, 8, 6, "\255\0\0\255\9\9\9\255\0\0\0\0")
    assert.same({ { 76, 9, 255 } }, load(png, bytes, { channels = 1 }):totable())
    local gray = png_bytes(1, 8, 0, "\9")
    assert.same({ { { 9, 9, 9, 255 } } }, load(png, gray, { channels = 4 }):totable())
  end)

  it("refuses damaged files", function()
    local whole = png_bytes(2, 8, 0, "ab")
    for reason, bytes in pairs {
      ["truncated"] = whole:sub(1, -16),
      ["damaged"] = whole:gsub("ab", "ba"),
      ["too short for its size"] = png_bytes(999999, 8, 6, "ab"),
      ["not a PNG file"] = "\xff\xd8\xff\xe0 JFIF",
    } do
      support.assert_raises(function()
        load(png, bytes)
      end, png, reason)
    end
  end)
end)
