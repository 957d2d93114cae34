local gp = require "gpuport"
local support = require "spec.support"

local pi = math.pi

-- SciPy's definitions: the weight of x[j] in y[k], both from 0.
local weights = {
  dct = {
    function(j, k, n)
      return ((j == 0 or j == n - 1) and 1 or 2) * math.cos(pi * j * k / (n - 1))
    end,
    function(j, k, n)
      return 2 * math.cos(pi * k * (2 * j + 1) / (2 * n))
    end,
    function(j, k, n)
      return (j == 0 and 1 or 2) * math.cos(pi * j * (2 * k + 1) / (2 * n))
    end,
    function(j, k, n)
      return 2 * math.cos(pi * (2 * j + 1) * (2 * k + 1) / (4 * n))
    end,
  },
  dst = {
    function(j, k, n)
      return 2 * math.sin(pi * (j + 1) * (k + 1) / (n + 1))
    end,
    function(j, k, n)
      return 2 * math.sin(pi * (k + 1) * (2 * j + 1) / (2 * n))
    end,
    function(j, k, n)
      return (j == n - 1 and 1 or 2) * math.sin(pi * (j + 1) * (2 * k + 1) / (2 * n))
    end,
    function(j, k, n)
      return 2 * math.sin(pi * (2 * j + 1) * (2 * k + 1) / (4 * n))
    end,
  },
}

local function cosine(j, k, n)
  return math.cos(2 * pi * j * k / n)
end

local function sine(j, k, n)
  return math.sin(2 * pi * j * k / n)
end

-- The sums of the definition, in plain Lua.
local function summed(x, axis, weight)
  local shape, values = x.shape, x:to("cpu"):astype("f64"):clone():reshape({ -1 }):totable()
  local n, stride, result = shape[axis], 1, {}
  for later = axis + 1, #shape do
    stride = stride * shape[later]
  end
  for i = 1, #values do
    local k = (i - 1) // stride % n
    result[i] = 0
    for j = 0, n - 1 do
      result[i] = result[i] + weight(j, k, n) * values[i + (j - k) * stride]
    end
  end
  return gp.array(result, { device = "cpu", dtype = "f64" }):reshape(shape)
end

local function fourier(re, im, axes)
  for _, axis in ipairs(axes) do
    re, im =
      summed(re, axis, cosine) + summed(im, axis, sine),
      summed(im, axis, cosine) - summed(re, axis, sine)
  end
  return re, im
end

local function close(expected, actual, tolerance)
  assert.same(expected.shape, actual.shape)
  support.assert_close(expected:totable(), actual:totable(), tolerance or 1e-13)
end

local function close_parts(re, im, z, tolerance)
  assert.same(re.shape, z.shape)
  local actual = { z:real():totable(), z:imag():totable() }
  support.assert_close({ re:totable(), im:totable() }, actual, tolerance or 1e-13)
end

local function noise(shape, seed, dtype)
  return gp.random(shape, { seed = seed or 1, dtype = dtype }) - 0.4
end

local function complex(re, im)
  local z = gp.empty(re.shape, { dtype = re.dtype == "f32" and "c64" or "c128" })
  z:real():assign(re)
  z:imag():assign(im)
  return z
end

local tolerances = { f32 = 2e-6, f64 = 1e-13 }

support.on_each_device("transforms", function(device)
  if device.backend == "lua" then
    it("need the native core", function()
      for _, name in ipairs { "fft", "ifft", "rfft", "irfft", "dct", "idct", "dst", "idst" } do
        support.assert_raises(function()
          gp[name](gp.ones(4))
        end, "needs the native core")
      end
    end)
    return
  end

  for name, by_type in pairs(weights) do
    for type, weight in ipairs(by_type) do
      it(("give %s of type %d and its inverse"):format(name, type), function()
        for dtype, tolerance in pairs(tolerances) do
          for _, n in ipairs { (name == "dct" and type == 1) and 2 or 1, 2, 3, 8, 13, 38 } do
            local x = noise({ n }, n, dtype)
            local y = gp[name](x, { type = type })
            assert.equal(dtype, y.dtype)
            close(summed(x, 1, weight), y, tolerance)
            close(x, gp["i" .. name](y, { type = type }), tolerance)
          end
        end
        local x = noise { 19, 4 }
        close(summed(summed(x, 1, weight), 2, weight), gp[name](x, { type = type }))
      end)
    end
  end

  it("give the Fourier transform along any axes", function()
    for dtype, tolerance in pairs(tolerances) do
      local re, im = noise({ 5, 3, 6 }, 1, dtype), noise({ 5, 3, 6 }, 2, dtype)
      local z = complex(re, im)
      for _, axes in ipairs { { 1 }, { 2 }, { 3 }, { 3, 1 }, { 1, 2, 3 } } do
        local modes = gp.fft(z, { axis = axes })
        local expected_re, expected_im = fourier(re, im, axes)
        close_parts(expected_re, expected_im, modes, tolerance)
        close_parts(re, im, gp.ifft(modes, { axis = axes }), tolerance)
      end
      assert.equal(gp.fft(z, { axis = { 1, 2, 3 } }):tobytes(), gp.fft(z):tobytes())
      assert.equal(gp.fft(z, { axis = 3 }):tobytes(), gp.fft(z, { axis = -1 }):tobytes())
    end
  end)

  it("give half of it for real numbers, and take that back", function()
    for dtype, tolerance in pairs(tolerances) do
      local x = noise({ 7, 1, 18 }, 1, dtype)
      for _, axes in ipairs { { 1 }, { 2 }, { 3 }, { 3, 1 }, { 1, 2, 3 } } do
        local last, half = axes[#axes], { {}, {}, {} }
        half[last] = { 1, x.shape[last] // 2 + 1 }
        local re, im = fourier(x, 0 * x, axes)
        local modes = gp.rfft(x, { axis = axes })
        close_parts(re:slice(table.unpack(half)), im:slice(table.unpack(half)), modes, tolerance)
        local before = modes:tobytes()
        close(x, gp.irfft(modes, { axis = axes, size = x.shape[last] }), tolerance)
        assert.equal(before, modes:tobytes())
      end
      close(x, gp.irfft(gp.rfft(x)), tolerance)
    end
  end)

  it("give it for real lines that go as complex ones of half the length", function()
    for dtype, tolerance in pairs(tolerances) do
      for _, n in ipairs { 32, 34, 36, 46, 64, 100 } do
        for axis, shape in ipairs { { n, 3 }, { 3, n } } do
          local x, half = noise(shape, n, dtype), { {}, {} }
          half[axis] = { 1, n // 2 + 1 }
          local re, im = fourier(x, 0 * x, { axis })
          local modes = gp.rfft(x, { axis = axis })
          close_parts(re:slice(table.unpack(half)), im:slice(table.unpack(half)), modes, tolerance)
          modes:imag():slice(axis == 1 and 1 or {}, axis == 2 and 1 or {}):fill(7)
          close(x, gp.irfft(modes, { axis = axis }), tolerance)
        end
      end
      local longest = noise({ 2048 }, 1, dtype)
      local whole = gp.fft(longest):slice { 1, 1025 }
      close_parts(whole:real(), whole:imag(), gp.rfft(longest), tolerance)
    end
  end)

  it("give it along columns that are too long for one call of the library", function()
    local re, im = noise({ 130, 3 }, 1), noise({ 130, 3 }, 2)
    local expected_re, expected_im = fourier(re, im, { 1 })
    close_parts(expected_re, expected_im, gp.fft(complex(re, im), { axis = 1 }), 1e-12)
  end)

  it("cut or pad for irfft, and ignore what real numbers can't have", function()
    local re, im = { 1, 2, -3, 0.5 }, { 7, 1, 4, -2 }
    for _, n in ipairs { 1, 2, 3, 4, 5, 6, 7, 8, 9, 32 } do
      local expected = {}
      for j = 0, n - 1 do
        local sum = 0
        for k = 0, math.min(n // 2, 3) do
          local term = re[k + 1] * cosine(j, k, n) - im[k + 1] * sine(j, k, n)
          sum = sum + ((k == 0 or 2 * k == n) and 1 or 2) * term
        end
        expected[j + 1] = sum / n
      end
      close(gp.array(expected), gp.irfft(complex(gp.array(re), gp.array(im)), { size = n }))
    end
  end)

  it("convert other dtypes", function()
    local x = gp.array({ 1, 2, 4, 0 }, { dtype = "i32" })
    close_parts(gp.array { 7, -3, 3, -3 }, gp.array { 0, -2, 0, 2 }, gp.fft(x))
    close_parts(gp.array { 7, -3, 3 }, gp.array { 0, -2, 0 }, gp.rfft(x))
    close(gp.ones(4), gp.irfft(gp.array { 4, 0, 0 }))
    close(summed(x, 1, weights.dct[2]), gp.dct(x))
    assert.equal("c64", gp.fft(x:astype "f32").dtype)
  end)

  it("read and write any views", function()
    local function views(x)
      return { x:transpose(), x:slice({ -1, 1, -1 }, { 2, -1 }), x:slice({ 2, -1 }, { 1, -1, 2 }) }
    end
    for _, dtype in ipairs { "f32", "f64" } do
      local x = noise({ 10, 11 }, 1, dtype)
      local z = complex(x, noise({ 10, 11 }, 2, dtype))
      for name, input in pairs { dct = x, idst = x, rfft = x, fft = z, irfft = z } do
        for _, view in ipairs(views(input)) do
          local expected = gp[name](view:clone())
          local room = gp.zeros({ expected.shape[2] + 1, 2 * expected.shape[1] }, {
            dtype = expected.dtype,
          })
          local out = room:slice({ 2, -1 }, { -1, 1, -2 }):transpose()
          assert.equal(out, gp[name](view, { out = out }))
          if expected.dtype:find "^c" then
            close_parts(expected:real(), expected:imag(), out, tolerances[dtype])
          else
            close(expected, out, tolerances[dtype])
          end
        end
      end
    end
  end)

  it("give what a copy would where the output overlaps the input", function()
    local x = noise { 20, 20 }
    local z, expected = complex(x, x:transpose()), gp.dct(x)
    local modes = gp.fft(z)
    close_parts(modes:real(), modes:imag(), gp.fft(z, { out = z }))
    local copy = x:clone()
    close(expected, gp.dct(copy, { out = copy }))
    copy:assign(x)
    close(expected, gp.dct(copy, { out = copy:transpose() }))
  end)

  it("don't mistake a call for the last one on such an array", function()
    local x = gp.random({ 4, 6 }, { seed = 1 })
    local calls = { { axis = 1 }, { axis = 2 }, { type = 3 }, {}, { axis = 1, type = 3 } }
    for _, options in ipairs(calls) do
      local axes = options.axis and { options.axis } or { 1, 2 }
      local expected = gp.dct(x, { axis = axes, type = options.type })
      assert.same(expected:totable(), gp.dct(x, options):totable())
    end
    local modes = gp.rfft(x)
    assert.same({ 4, 6 }, { table.unpack(gp.irfft(modes).shape) })
    assert.same({ 4, 7 }, { table.unpack(gp.irfft(modes, { size = 7 }).shape) })
    support.assert_raises(function()
      gp.irfft(modes, { size = 7, out = x })
    end, "out")
  end)

  it("keep lines apart", function()
    local x = noise { 3, 8 }
    local expected = gp.dct(x, { axis = 2 })[3]
    x[1]:fill(0 / 0)
    x[2]:fill(1e300)
    assert.equal(expected:tobytes(), gp.dct(x, { axis = 2 })[3]:tobytes())
    assert.same({ 0, 3 }, gp.rfft(gp.zeros { 0, 4 }, { axis = 2 }).shape)
  end)

  it("work in captures and on streams", function()
    local x, y = noise { 6, 10 }, gp.zeros { 6, 10 }
    local recorded <close> = device:capture(function()
      gp.idct(gp.dct(gp.irfft(gp.rfft(x))), { out = y })
    end)
    x:assign(noise({ 6, 10 }, 5))
    local stream <close> = device:stream()
    stream:run(function()
      recorded:replay()
    end)
    close(x, y)
  end)

  it("go on when there are more lengths than plans are kept for", function()
    for n = 1, 70 do
      assert.near(n, gp.rfft(gp.ones(n)):real()[1], 1e-12)
    end
  end)

  it("refuse what makes no sense", function()
    local x = gp.ones { 4, 1 }
    for expected, arguments in pairs {
      ["must be an array"] = { "fft", { 1, 2 } },
      ["write {axis = 2}"] = { "fft", x, 2 },
      ['did you mean "axis"'] = { "dct", x, { axes = 1 } },
      ["from -2 to 2, got 3"] = { "dct", x, { axis = 3 } },
      ["count from 1"] = { "dct", x, { axis = 0 } },
      ["listed twice"] = { "fft", x, { axis = { 2, -1 } } },
      ["at least one axis"] = { "rfft", x, { axis = {} } },
      ["needs elements along axis 1"] = { "fft", gp.ones(0) },
      ["at least 2 elements along axis 2"] = { "dct", x, { type = 1 } },
      ["type must be"] = { "dst", x, { type = 5 } },
      ["write gp.fft(x)"] = { "rfft", complex(x, x) },
      ["x:real()"] = { "dct", complex(x, x) },
      ["{size = 1}"] = { "irfft", x },
      ["size must be"] = { "irfft", x, { size = 0 } },
      ["of c128 with the shape {4, 1}"] = { "fft", x, { out = x } },
    } do
      support.assert_raises(function()
        gp[arguments[1]](arguments[2], arguments[3])
      end, expected)
    end
  end)
end)

describe("transforms on the host", function()
  it("give the same bits on any number of threads", function()
    local code = [[
      local x = gp.random({ 150, 203 }, { seed = 1 })
      io.write(("%a"):format(gp.idst(gp.irfft(gp.rfft(gp.dct(x)))):cumsum():to("cpu"):sum()))
    ]]
    local alone = support.run_lua(code, { GPUPORT_DEVICE = "cpu" })
    assert.matches("^%-?0x", alone)
    assert.equal(alone, (support.run_lua(code, { GPUPORT_DEVICE = "omp", GPUPORT_THREADS = 3 })))
  end)

  it("name the package that is missing", function()
    local variables = { GPUPORT_DEVICE = "cpu", GPUPORT_FFTW_LIBRARY = "/nonexistent" }
    assert.matches("libfftw3%-double3", (support.run_lua("gp.dct(gp.ones(4))", variables)))
  end)
end)
