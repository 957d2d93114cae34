local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

local stem = os.tmpname()
local npy, png = stem .. ".npy", stem .. ".PNG"

teardown(function()
  for _, path in ipairs { stem, npy, png } do
    os.remove(path)
  end
end)

local function write_npy(bytes)
  support.write(npy, bytes)
  return npy
end

local function npy_bytes(descr, shape, data)
  local dictionary = ("{'descr': %s, 'fortran_order': False, 'shape': %s, }\n"):format(descr, shape)
  return "\x93NUMPY\1\0" .. ("<s2"):pack(dictionary) .. (data or "")
end

support.on_each_device(".npy files", function()
  it("keep random views exactly", function()
    model.trials(15, function(dtype)
      local values = model.random(model.random_shape(math.random(0, 4), 5), dtype)
      model.to_view(values, dtype):save(npy)
      model.assert_equal(values, gp.load(npy))
      assert.equal(dtype, gp.load(npy).dtype)
    end)
    local long = gp.random(70000, { seed = 1 }):save(npy)
    assert.is_true(long:tobytes() == gp.load(npy):tobytes())
    assert.equal("f32", gp.load(npy, { dtype = "f32" }).dtype)
  end)

  support.it_with_data("from NumPy are read or refused", function(folder)
    local reasons = { ["strings.npy"] = "strings", ["records.npy"] = "records" }
    for _, case in ipairs(support.read_tsv(folder .. "/npy/cases.tsv")) do
      local path = folder .. "/npy/" .. case.file
      if case.file == "complex.npy" then -- The table has no values for it.
        gp.load(path):save(npy)
        assert.equal(support.read(path), support.read(npy))
      elseif case.values_row_major == "refuse" then
        model.assert_refusals { { "can't hold " .. reasons[case.file], gp.load, path } }
      else
        local expected = load("return {" .. case.values_row_major .. "}")()
        expected.shape = load("return {" .. case.shape .. "}")()
        model.assert_equal(expected, gp.load(path))
      end
    end
  end)
end)

describe(".npy files", function()
  it("are written as NumPy lays them out", function()
    gp.array({ 1, -2 }, { dtype = "i32" }):save(npy)
    local file <close> = assert(io.open(npy, "rb"))
    local dictionary = "{'descr': '<i4', 'fortran_order': False, 'shape': (2,), }"
    local header = dictionary .. (" "):rep(117 - #dictionary) .. "\n"
    assert.equal("\x93NUMPY\1\0" .. ("<s2i4i4"):pack(header, 1, -2), file:read "a")
  end)

  it("widen every type, in both byte orders", function()
    local cases = {
      { "i1", "i1", { -128, 127 } },
      { "i2", "i2", { -32768, 258 } },
      { "u2", "I2", { 65535, 1 } },
      { "i4", "i4", { -2, 1 << 30 } },
      { "u4", "I4", { 0xffffffff, 1 } },
      { "u8", "I8", { math.maxinteger, 1 } },
      { "f4", "f", { 1.5, -math.huge } },
      { "b1", "B", { 0, 2 }, { 0, 1 } },
      { "f2", "I2", { 1, 0xfbff, 0x7c00, 0x7e00 }, { 2 ^ -24, -65504, math.huge, 0 / 0 } },
    }
    for _, case in ipairs(cases) do
      local code, packing, stored = table.unpack(case)
      for _, order in ipairs { "<", ">" } do
        local data = (order .. packing:rep(#stored)):pack(table.unpack(stored))
        write_npy(npy_bytes(('"%s%s"'):format(order, code), ("( %dL , )"):format(#stored), data))
        model.assert_equal(case[4] or stored, gp.load(npy))
      end
    end
  end)

  it("are refused with the cause", function()
    local cases = {
      ["Python objects"] = npy_bytes("'|O'", "(1,)"),
      ["complex numbers of this size"] = npy_bytes("'<c32'", "(1,)"),
      ["strings"] = npy_bytes("'|S3'", "(1,)"),
      ["records"] = npy_bytes("[('a', '<f8')]", "(1,)"),
      ["dates"] = npy_bytes("'<M8[s]'", "(1,)"),
      ["floats of this size"] = npy_bytes("'<f16'", "(1,)"),
      ["doesn't fit in i64"] = npy_bytes("'<u8'", "(1,)", ("\255"):rep(8)),
      ["1000000000000 elements, but only 1"] = npy_bytes("'<f4'", "(1000000000000,)", "abcd"),
      ["overflows"] = npy_bytes("'<f8'", "(4294967296, 4294967296)"),
      ["expected an extent"] = npy_bytes("'<f8'", "(-1,)"),
      ["more than the 8 axes"] = npy_bytes("'<f8'", "(1,1,1,1,1,1,1,1,1)"),
      ["line ends"] = npy_bytes("'|u1'", "(1,)", "a"):gsub("\n", "\r\n"),
      ["lacks the key"] = "\x93NUMPY\1\0\2\0{}",
      ["version is 4.0"] = "\x93NUMPY\4\0",
      [".npz"] = "PK\3\4....",
      ["is empty"] = "",
      ["not a .npy file"] = "1, 2, 3\n",
    }
    for reason, bytes in pairs(cases) do
      support.assert_raises(function()
        gp.load(write_npy(bytes))
      end, npy, reason)
    end
    local whole = npy_bytes("'<f8'", "(2,)", ("dd"):pack(1, 2))
    for length = 6, #whole - 1 do
      model.assert_refusals { { "truncated", gp.load, write_npy(whole:sub(1, length)) } }
    end
    local x = gp.ones(1)
    model.assert_refusals {
      { "No such file", gp.load, stem .. "-absent.npy" },
      { "must end in .csv, .dat, .mtx, .npy", gp.load, "u.vti" },
      { ".txt or .vti", x.save, x, stem },
      { "can't write", x.save, x, stem .. "/u.npy" },
      { "takes none", x.save, x, npy, { zoom = 2 } },
    }
  end)
end)

-- The picture as rows of {red, green, blue, opacity}.
local function pixels_of(array, options)
  array:save(png, options)
  return support.read_png(png):totable()
end

support.on_each_device("PNG files #png", function()
  local black, white = { 0, 0, 0, 255 }, { 255, 255, 255, 255 }

  it("put the first row at the top, and leave NaN transparent", function()
    local x = gp.array { { -3, 0 / 0 }, { 5, -math.huge }, { math.huge, 5 } }
    local expected = { { black, white, white }, { { 0, 0, 0, 0 }, black, white } }
    assert.same(expected, pixels_of(x:transpose(), { colors = "gray" }))
  end)

  it("clip to a range, and zoom", function()
    local options = { colors = "gray", min = 1, max = 2, zoom = 2 }
    local row = { black, black, white, white }
    assert.same({ row, row }, pixels_of(gp.array({ { 0, 9 } }, { dtype = "i32" }), options))
  end)

  it("take red, green and blue as they are", function()
    local bytes = gp.arange(0, 255, { dtype = "u8" })
    local colors = gp.stack({ bytes, bytes:slice { -1, 1, -1 }, bytes }, { axis = 2 })
    for level, pixel in ipairs(pixels_of(colors:reshape { 1, 256, 3 })[1]) do
      assert.same({ level - 1, 256 - level, level - 1, 255 }, pixel)
    end
    assert.same({ { { 0, 128, 255, 255 } } }, pixels_of(gp.array { { { 0, 0.5, 1 } } }))
  end)
end)

describe("PNG files #png", function()
  -- CIE L*, which is independent of the space that the scales are drawn in.
  local function lightness(pixel)
    local luminance = 0
    for channel, weight in ipairs { 0.2126, 0.7152, 0.0722 } do
      local value = pixel[channel] / 255
      value = value <= 0.04045 and value / 12.92 or ((value + 0.055) / 1.055) ^ 2.4
      luminance = luminance + weight * value
    end
    return 116 * luminance ^ (1 / 3) - 16
  end

  it("grow lighter at an even rate", function()
    local pixels = pixels_of(gp.arange(17):reshape { 1, 17 })[1]
    local mean_step = (lightness(pixels[17]) - lightness(pixels[1])) / 16
    assert.is_true(mean_step > 5)
    for i = 2, 17 do
      support.assert_close(mean_step, lightness(pixels[i]) - lightness(pixels[i - 1]), 0.25)
    end
  end)

  it("centre the balanced scale on zero", function()
    local pixels = pixels_of(gp.array { { -1, 0, 1, 4 } }, { colors = "balance" })[1]
    assert.is_true(lightness(pixels[2]) > 95)
    support.assert_close(lightness(pixels[1]), lightness(pixels[3]), 0.03)
  end)

  it("refuse what is no picture", function()
    local x = gp.ones { 2, 2 }
    model.assert_refusals {
      { "got {4}", x.save, gp.ones(4), png },
      { "3 by 0 pixels", x.save, gp.ones { 0, 3 }, png },
      { 'did you mean "gray"', x.save, x, png, { colors = "grey" } },
      { "got 2 and 1", x.save, x, png, { min = 2, max = 1 } },
      { "zoom", x.save, x, png, { zoom = 0 } },
    }
  end)
end)

describe("a large array", function()
  local x = gp.arange(1, 2 ^ 21 + 3, { device = "cpu" })

  it("goes through a string whole", function()
    for _, view in ipairs { x, x:flip() } do
      assert.is_true(gp.eq(view, gp.frombytes(view:tobytes(), { device = "cpu" })):all())
    end
  end)

  it("replaces its file, and lets go of the old ones", function()
    local folder <close> = support.temporary_folder()
    local path = folder.path .. "/large.npy"
    for shift = 1, 4 do
      (x + shift):save(path)
    end
    assert.is_true(gp.eq(x + 4, gp.load(path, { device = "cpu" })):all())
    local list = "ls -l /proc/$PPID/fd | grep -c large.npy"
    local wait = ("for i in $(seq 100); do [ $(%s) = 0 ] && exit; sleep 0.1; done; exit 1"):format(
      list
    )
    assert.is_true(os.execute(wait))
  end)
end)
