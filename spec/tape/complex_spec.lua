local gp = require "gpuport"
local support = require "spec.support"

local raises, close = support.assert_raises, support.assert_close

-- The reference works on {re, im}, by the textbook's formulas.
local function add(a, b)
  return { a[1] + b[1], a[2] + b[2] }
end

local function mul(a, b)
  return { a[1] * b[1] - a[2] * b[2], a[1] * b[2] + a[2] * b[1] }
end

local function div(a, b)
  local square = b[1] ^ 2 + b[2] ^ 2
  return mul(a, { b[1] / square, -b[2] / square })
end

local function exp(a)
  return { math.exp(a[1]) * math.cos(a[2]), math.exp(a[1]) * math.sin(a[2]) }
end

local function log(a)
  return { math.log(a[1] ^ 2 + a[2] ^ 2) / 2, math.atan(a[2], a[1]) }
end

local function pow(a, b)
  return exp(mul(log(a), b))
end

-- (e^(ka) + sign e^(-ka)) / scale
local function euler(k, sign, scale)
  return function(a)
    local up, down = exp(mul(k, a)), exp(mul({ -k[1], -k[2] }, a))
    return div({ up[1] + sign * down[1], up[2] + sign * down[2] }, scale)
  end
end

local sin, cos = euler({ 0, 1 }, -1, { 0, 2 }), euler({ 0, 1 }, 1, { 2, 0 })
local sinh, cosh = euler({ 1, 0 }, -1, { 2, 0 }), euler({ 1, 0 }, 1, { 2, 0 })

local function pairs_of(value)
  if type(value) == "number" then
    return { value, 0 }
  elseif getmetatable(value) == "gpuport.Complex" then
    return { value.re, value.im }
  end
  local items = {}
  for i, item in ipairs(type(value) == "table" and value or value:totable()) do
    items[i] = pairs_of(item)
  end
  return items
end

local function sample(shape, seed, dtype)
  local z = gp.complex(gp.normal(shape, { seed = seed }), gp.normal(shape, { seed = seed + 100 }))
  return z:astype(dtype or "c128")
end

local i = gp.complex(0, 1)

-- stylua: ignore
local cases = {
  ["+"] = { function(a, b) return a + b end, add },
  ["-"] = { function(a, b) return a - b end, function(a, b) return add(a, mul({ -1, 0 }, b)) end },
  ["*"] = { function(a, b) return a * b end, mul },
  ["/"] = { function(a, b) return a / b end, div },
  ["^"] = { function(a, b) return a ^ b end, pow },
  ["^ -3"] = { function(a, _) return a ^ -3 end, function(a) return pow(a, { -3, 0 }) end },
  ["2 - z"] = { function(a, _) return 2 - a end, function(a) return { 2 - a[1], -a[2] } end },
  ["2 / z"] = { function(a, _) return 2 / a end, function(a) return div({ 2, 0 }, a) end },
  ["2 ^ z"] = { function(a, _) return 2 ^ a end, function(a) return pow({ 2, 0 }, a) end },
  ["-i z"] = { function(a, _) return -i * a end, function(a) return { a[2], -a[1] } end },
  conj = { gp.conj, function(a) return { a[1], -a[2] } end },
  imag = { gp.imag, function(a) return { a[2], 0 } end },
  abs = { gp.abs, function(a) return { math.sqrt(a[1] ^ 2 + a[2] ^ 2), 0 } end },
  exp = { gp.exp, exp },
  log = { gp.log, log },
  log10 = { gp.log10, function(a) return div(log(a), { math.log(10), 0 }) end },
  sqrt = { gp.sqrt, function(a) return pow(a, { 0.5, 0 }) end },
  sin = { gp.sin, sin },
  cos = { gp.cos, cos },
  tan = { gp.tan, function(a) return div(sin(a), cos(a)) end },
  sinh = { gp.sinh, sinh },
  cosh = { gp.cosh, cosh },
  tanh = { gp.tanh, function(a) return div(sinh(a), cosh(a)) end },
  where = {
    function(a, b) return gp.where(gp.lt(a:real(), 0), b, 3) end,
    function(a, b) return a[1] < 0 and b or { 3, 0 } end,
  },
}

support.on_each_device("complex numbers", function(device)
  if device.backend == "lua" then
    it("need the native core", function()
      raises(function()
        gp.zeros(2, { dtype = "c64" })
      end, "needs the native core")
    end)
    return
  end

  for name, case in pairs(cases) do
    it("compute " .. name, function()
      local is_function = gp[name] == case[1]
      local body = is_function and function(a, _)
        return case[1](a)
      end or case[1]
      for dtype, tolerance in pairs { c128 = 1e-13, c64 = 2e-5 } do
        local a, b, expected = sample(37, 1, dtype), sample(37, 2, dtype), {}
        local as, bs = pairs_of(a), pairs_of(b)
        for k = 1, #as do
          expected[k] = case[2](as[k], bs[k])
        end
        close(expected, pairs_of(body(a, b)), tolerance)
        close(expected, pairs_of(gp.fuse(body)(a, b)), tolerance)
        close(expected[5], pairs_of(body(a[5], b[5])), tolerance)
      end
    end)
  end

  it("keep to the right side of cuts, and don't overflow early", function()
    local z = gp.complex(gp.array { -4, -4, 0, 1e300 }, gp.array { 0.0, -0.0, 0, 1e300 })
    assert.same({ { 0, 2 }, { 0, -2 }, { 0, 0 } }, pairs_of(gp.sqrt(z:slice { 1, 3 })))
    assert.same({ 1, 0 }, pairs_of((z / z)[4]))
    assert.same({ { 1, 0 }, { 0, 0 } }, pairs_of(z:slice(3) ^ gp.array { 0, 2.5 }))
    assert.same({ math.huge, 0 }, pairs_of(gp.exp(gp.array { gp.complex(1000, 0) })[1]))
  end)

  it("can be a formula's result as they are made", function()
    local z = gp.fuse(function(a, b)
      return gp.complex(a, b)
    end)(gp.ones(1), 2)
    assert.same({ 1, 2 }, { z[1].re, z[1].im })
  end)

  it("promote as NumPy's do", function()
    local function of(dtype)
      return gp.ones(1, { dtype = dtype })
    end
    local with_c64 = { f32 = "c64", u8 = "c64", bool = "c64", i32 = "c128", f64 = "c128" }
    for other, dtype in pairs(with_c64) do
      assert.equal(dtype, (of "c64" + of(other)).dtype)
      assert.equal(dtype, gp.concat({ of "c64", of(other) }).dtype)
    end
    assert.equal("c64", (of "f32" * i + 0.5).dtype)
    assert.equal("c128", (of "i32" * i).dtype)
    assert.equal("f32", gp.abs(of "c64").dtype)
    assert.same({ 1, 0 }, gp.eq(gp.array { i, 1 }, i):totable())
    assert.same({ 0, 1 }, gp.isnan(gp.array { i, gp.complex(0, 0 / 0) }):totable())
  end)

  it("are stored interleaved, with views of their parts", function()
    local z = gp.array { { 1, gp.complex(2, 3) }, { i, 4 } }
    assert.equal(string.pack("dddddddd", 1, 0, 2, 3, 0, 1, 4, 0), z:tobytes())
    z:imag()[2] = { 7, 8 }
    z:set(1, 1, 0 - i)
    z[1][2] = i
    assert.same(
      { { { 0, -1 }, { 0, 7 } }, { { 0, 1 }, { 4, 8 } } },
      pairs_of(z:transpose():clone())
    )
    assert.equal("{{0 - 1i, 0 + 1i},\n {0 + 7i, 4 + 8i}}", tostring(z):match "\n(.*)")
    assert.equal(gp.complex(4, -8), z:conj():get(2, 2))
    assert.same(pairs_of { i, i, i }, pairs_of(gp.full(3, i)))
  end)

  it("are gathered, scattered and summed cumulatively", function()
    for _, dtype in ipairs { "c64", "c128" } do
      local z = gp.array({ 1, i, 2 + 3 * i }, { dtype = dtype })
      assert.same({ { 2, 3 }, { 0, 1 } }, pairs_of(z:gather { 3, 2 }))
      assert.same({ { 1, 0 }, { 1, 1 }, { 3, 4 } }, pairs_of(z:cumsum()))
      assert.same({ 1, 2 }, pairs_of(z:scatter({ 1, 1 }, i, { add = true })[1]))
    end
  end)

  it("may overlap their outputs", function()
    local z, w = sample({ 9, 70 }, 1), sample({ 70 }, 2)
    local f = gp.fuse(function(a, b)
      return a * b + a:imag()
    end)
    local expected = pairs_of(f(z, w))
    close(expected, pairs_of(f:into(z, z, w)), 0)
    expected = pairs_of(f(z, z:slice({}, { -1, 1, -1 }):imag()))
    close(expected, pairs_of(f:into(z, z, z:slice({}, { -1, 1, -1 }):imag())), 0)
  end)

  it("are reduced", function()
    local z = sample({ 3, 7 }, 3)
    local sum, product, squares, dot = { 0, 0 }, { 1, 0 }, 0, { 0, 0 }
    for _, a in ipairs(pairs_of(z:flatten())) do
      sum, product = { sum[1] + a[1], sum[2] + a[2] }, mul(product, a)
      squares, dot = squares + a[1] ^ 2 + a[2] ^ 2, { dot[1] + mul(a, a)[1], dot[2] + mul(a, a)[2] }
    end
    close(sum, pairs_of(z:sum()), 1e-14)
    close(sum, pairs_of(21 * z:mean({ axis = 1 }):mean()), 1e-14)
    close(product, pairs_of(z:prod()), 1e-13)
    close(product, pairs_of(z:prod({ axis = 2 }):prod()), 1e-13)
    close(dot, pairs_of(z:dot(z)), 1e-14)
    close(squares, z:norm() ^ 2, 1e-14)
    close(squares / 21 - (sum[1] ^ 2 + sum[2] ^ 2) / 441, z:var(), 1e-14)
    assert.equal("c64", z:astype("c64"):sum({ axis = 1 }).dtype)
    assert.equal(2, gp.array({ 0, i, 1 }):count())
    assert.is_true(gp.array({ 0, i }):any())
    close(pairs_of(z * (2 * i + 1)), pairs_of(z:clone():scale(i):axpy(i + 1, z)), 1e-15)
  end)

  it("pass through .npy files", function()
    local folder <close> = support.temporary_folder()
    local path = folder.path .. "/z.npy"
    for dtype, code in pairs { c64 = "'<c8'", c128 = "'<c16'" } do
      local z = sample({ 2, 3 }, 1, dtype):save(path)
      assert.matches(code, support.read(path), 1, true)
      assert.equal(z:tobytes(), gp.load(path):tobytes())
    end
    local header = "{'descr': '>c16', 'fortran_order': False, 'shape': (1,), }\n"
    support.write(path, "\x93NUMPY\1\0" .. string.pack("<s2>dd", header, 1.5, -2))
    assert.same({ { 1.5, -2 } }, pairs_of(gp.load(path)))
  end)

  it("are refused where they have no meaning", function()
    local z, x = sample({ 4, 4 }, 1), gp.zeros { 4, 4 }
    local shift = gp.stencil(function(u)
      return u(1, 0)
    end)
    -- stylua: ignore
    for _, action in ipairs {
      function() z:astype "f64" end,
      function() x:assign(z) end,
      function() x:scale(i) end,
      function() z:max() end,
      function() z:sorted() end,
      function() z:median() end,
      function() z:show() end,
      function() z:save("z.png", { min = 0, max = 1 }) end,
      function() z:histogram() end,
      function() gp.floor(z) end,
      function() gp.lt(z, 1) end,
      function() gp.complex(z, x) end,
      function() shift(z) end,
      function() x:gather(z) end,
      function() z:interpolate { 1, 1 } end,
      function() gp.normal(3, { dtype = "c64" }) end,
    } do
      raises(action)
    end
  end)
end)
