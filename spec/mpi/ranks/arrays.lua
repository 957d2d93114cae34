-- Distributed arrays against ordinary ones, which every rank computes in full.

local assert = require "luassert"
local gp = require "gpuport"
local mpi = require "gpuport.mpi"

local function random(shape, seed)
  local whole = gp.random(shape, { seed = seed })
  return whole, mpi.distribute(whole)
end

return function(checks)
  local it, same_bits, close = checks.it, checks.same_bits, checks.close

  it("gives each element to one rank", function()
    for _, shape in ipairs { { 1 }, { 3 }, { 7, 5 }, { 2, 1, 3 }, { 0, 4 } } do
      local whole, x = random(shape, 1)
      assert.equal(whole.size, mpi.allreduce(x.part.size))
      local collected = x:collect(mpi.size - 1)
      assert.same(
        mpi.rank == mpi.size - 1 and whole:totable() or nil,
        collected and collected:totable()
      )
    end
  end)

  it("gives each element the noise that it would have in one process", function()
    local shake = gp.fuse(function(x)
      return x + gp.noise.normal() * gp.noise.uniform()
    end)
    for _, shape in ipairs { { 3 }, { 9, 70 }, { 70, 9 } } do
      local whole, x = random(shape, 1)
      gp.seed(4)
      local expected, sum = shake(shake(whole)), shake:sum(whole)
      gp.seed(4)
      same_bits(expected, shake:into(x, shake(x)))
      close(sum, shake:sum(mpi.distribute(whole)), 1e-13)
    end
  end)

  it("has complex numbers", function()
    local whole, x = random({ 7, 5 }, 1)
    local expected, z = gp.exp(gp.complex(whole, 2 * whole)), gp.exp(gp.complex(x, 2 * x))
    same_bits(expected:conj():imag(), z:conj():imag())
    close(expected:mean().im, z:mean().im, 1e-14)
    close(expected:dot(expected).re, z:dot(z).re, 1e-13)
    close(expected:norm(), z:norm(), 1e-14)
  end)

  it("refuses to send an array during a capture", function()
    local x = gp.ones(4)
    local ok, message = pcall(x.device.capture, x.device, mpi.allreduce, x)
    assert.is_false(ok)
    assert.matches("which a capture can't replay", message)
  end)

  it("refuses to distribute arrays that differ between the ranks", function()
    local ok, message = pcall(mpi.distribute, gp.full(6, mpi.rank))
    assert.is_true(mpi.size == 1 and ok or message:find "the ranks have different arrays" ~= nil)
  end)

  it("runs operators and formulas", function()
    local a, x = random({ 7, 5 }, 1)
    local b = gp.random({ 7, 5 }, { seed = 2 })
    local y, row = mpi.distribute(b, { grid = { 1, mpi.size } }), gp.linspace(0, 1, 5)
    same_bits(-a + 2 * gp.sin(b) ^ 2 / row, -x + 2 * gp.sin(y) ^ 2 / row, "operators")
    same_bits(row - gp.where(gp.lt(a, b), a, 0), row - gp.where(gp.lt(x, y), x, 0), "where")
    same_bits(2 * gp.lt(a, b) - 1, 2 * gp.lt(x, y) - 1, "with a mask")
    same_bits(gp.astype(9 * a, "i32"), gp.astype(9 * x, "i32"), "astype")
    local f = gp.fuse(function(k, p, q)
      return k * p + q, p * q
    end)
    same_bits(select(2, f(2, a, b)), select(2, f(2, x, y)), "a formula")
    local outputs = f:into({ gp.empty_like(x), gp.zeros_like(x) }, 2, x, y)
    same_bits(f(2, a, b), outputs[1], "into")
    close(select(2, f:sum(2, a, b)), select(2, f:sum(2, x, y)), 1e-14, "a fused sum")
    close(f:max(2, a, b, { axis = 1 }), f:max(2, x, y, { axis = 1 }), 0, "a fused max")
    same_bits(a:axpy(3, b):scale(0.5), x:axpy(3, y):scale(0.5), "axpy")
  end)

  it("reduces", function()
    for _, shape in ipairs { { 5, 3 }, { 1, 2 } } do
      local a, x = random(shape, 3)
      for name in ("sum prod mean min max argmin argmax any all count var std norm"):gmatch "%S+" do
        for _, options in ipairs { {}, { axis = 1 }, { axis = -1, keepdims = true } } do
          local given = next(options) and options or nil
          close(a[name](a, given), x[name](x, given), 1e-14, name)
        end
      end
      close(a:dot(a), x:dot(x), 1e-14, "dot")
      assert.equal((a * 99):astype("i64"):min(), (x * 99):astype("i64"):min())
      x:set(1, 2, 0 / 0)
      assert.same({ true, 2 }, { x:max() ~= x:max(), x:argmin() })
    end
    close(2e200, mpi.full({ 4 }, 1e200):norm(), 1e-15, "a large norm")
  end)

  it("reduces a formula to false as well as to true", function()
    local _, x = random({ 5, 3 }, 3)
    local exceeds = gp.fuse(function(value, limit)
      return gp.gt(value, limit)
    end)
    assert.same({ false, true }, { exceeds:any(x, x:max()), exceeds:any(x, x:min()) })
    assert.same({ false, true }, { exceeds:all(x, x:min()), exceeds:all(x, x:min() - 1) })
  end)

  it("refuses a repeated axis on every rank, with or without elements", function()
    local x = mpi.ones { 1 }
    local _, message = pcall(x.min, x, { axis = { 1, -1 } })
    assert.matches("axis 1 is listed twice", message)
  end)

  it("slices by the indices of the whole", function()
    local a, x = random({ 9, 7 }, 4)
    for _, ranges in ipairs { { { 2, -2 }, { 1, -1, 3 } }, { 8 }, { {}, 1 }, { { -1, 1, -2 } } } do
      same_bits(a:slice(table.unpack(ranges)), x:slice(table.unpack(ranges)), "a slice")
    end
    for _, array in ipairs { a, x } do
      array:slice({ 2, -1 }):assign(array:slice { 2, -1 } - array:slice { 1, -2 })
      array:slice({}, 7):fill(5)
      array:set(9, 1, -1)
    end
    same_bits(a, x, "after assignments")
    assert.equal(a:get(6, 4), x:get(6, 4))
  end)

  it("rolls, flips, pads and takes differences", function()
    local a, x = random({ 9, 7 }, 4)
    for axis = 1, 2 do
      same_bits(a:roll(-2, { axis = axis }), x:roll(-2, { axis = axis }), "rolled")
      same_bits(a:flip { axis = axis }, x:flip { axis = axis }, "flipped")
      same_bits(a:diff { axis = axis }, x:diff { axis = axis }, "differences")
    end
    same_bits(a:pad({ 0, 2 }, { value = 3 }), x:pad({ 0, 2 }, { value = 3 }), "padded")
    for _, mode in ipairs { "nearest", "periodic", "reflect", "symmetric" } do
      same_bits(a:pad({ 8, 1 }, { mode = mode }), x:pad({ 8, 1 }, { mode = mode }), mode)
    end
  end)

  it("keeps a slice of a slice after both of its parents are freed", function()
    local a, x = random({ 9, 7 }, 4)
    local outer = x:slice({ -1, 2, -1 }, 3)
    local inner = outer:slice { 2, -1, 3 }
    outer:free()
    x:free()
    same_bits(a:slice({ 8, 2, -3 }, 3), inner, "the slice")
    same_bits(a:slice({ 1, 0 }, 3), inner:slice { 4, 3 }, "an empty slice")
    assert.equal("Distributed (freed)", tostring(x))
  end)

  it("writes one .npy file", function()
    local path = checks.folder .. "/x.npy"
    for _, shape in ipairs { { 2 }, { 5, 6, 3 } } do
      for _, dtype in ipairs { "f64", "u8" } do
        local whole = (200 * gp.random(shape, { seed = 5 })):astype(dtype)
        mpi.distribute(whole):save(path)
        close(whole, gp.load(path), 0, "the file")
      end
    end
    checks.raises(function()
      mpi.zeros({ 4 }):save(checks.folder .. "/none/x.npy")
    end, "can't write")
  end)

  it("samples shapes", function()
    local tape = gp.geometry.sphere(0.8):compile()
    for _, cells in ipairs { { 7, 5, 6 }, { 1, 1, 1 } } do
      local box = { min = { -1, -1, -1 }, max = { 1, 1.2, 1 }, cells = cells }
      same_bits(tape:sample(box), tape:sample(mpi.distribute(box)), "the samples")
      same_bits(tape:inside(box), tape:inside(mpi.distribute(box)), "inside")
      close(tape:volume(box), tape:volume(mpi.distribute(box)), 0, "the volume")
    end
  end)

  it("finds a shape's fractions", function()
    local ball, flat = gp.geometry.sphere(0.8), gp.geometry.rectangle { 1, 3 }
    for _, case in ipairs { { ball, 4, 3, 2 }, { flat, 4, 2 }, { ~ball, 1, 1, 1 } } do
      local shape, cells = case[1], { table.unpack(case, 2) }
      local box = { min = { -1, -1, cells[3] and -1 }, max = { 1, 1.2, cells[3] and 1 } }
      box.cells = cells
      local whole, shared = shape:fractions(box), shape:fractions(mpi.distribute(box))
      for _, name in ipairs { "volume", "area", "normal", "centroid", "surface_centroid" } do
        same_bits(whole[name], shared[name], name)
      end
      for axis in ipairs(cells) do
        same_bits(whole.face[axis], shared.face[axis], "the faces")
      end
      local own = shared.cells.index
      close(whole.cells.index:sum(), mpi.allreduce(own:sum()), 0, "the cut cells")
    end
  end)

  it("refuses what doesn't fit", function()
    checks.raises(function()
      return mpi.zeros { 4 } + mpi.zeros { 5 }
    end, "must agree in shape, got {4} and {5}")
    checks.raises(function()
      return mpi.zeros { 8 } + gp.zeros { 2 }
    end, "doesn't broadcast")
    checks.raises(function()
      gp.zeros({ 8 }):assign(mpi.zeros { 8 })
    end, "a distributed array can't be used here")
    checks.raises(function()
      mpi.zeros({ 4 }, { dtype = "i32" }):set(1, 0.5)
    end, "must be an integer")
    checks.raises(function()
      mpi.zeros({ 4, 2 }):transpose()
    end, ":transpose doesn't work on a distributed array")
    checks.raises(function()
      mpi.zeros({ 4, 4 }, { grid = { mpi.size, mpi.size, 1 } })
    end, "grid must have 2 counts")
    checks.raises(function()
      mpi.ones({ 4, 4 }):sum { keepdims = 0 }
    end, "keepdims")
  end)
end
