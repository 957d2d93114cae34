-- Stencils on distributed arrays must give the bits of one process.

local assert = require "luassert"
local gp = require "gpuport"
local mpi = require "gpuport.mpi"

local modes = { "fixed", "periodic", "nearest", "reflect", "mirror", "odd", 1.5 }

local function heat(u, r)
  return u
    + r * (u(1, 0, 0) + u(-1, 0, 0) + u(0, 1, 0) + u(0, -1, 0) + u(0, 0, 1) + u(0, 0, -1) - 6 * u)
end

local function lopsided(u, k)
  return 0.3 * u(-2, 1) + 0.2 * k(0, -1) * u(1, 0) + 0.01 * gp.index(1) - 0.02 * gp.index(2)
end

local function on_tape(u)
  return gp.sin(u(3)) / (2 + u(-1) ^ 2)
end

return function(checks)
  local it, same_bits = checks.it, checks.same_bits

  local function compare(stencil, what, steps, grid, a, ...)
    local x, others = mpi.distribute(a, { grid = grid }), { ... }
    for i, other in ipairs(others) do
      others[i] = type(other) == "userdata" and other.shape == a.shape and mpi.distribute(other)
        or other
    end
    same_bits(stencil(a, ...), stencil(x, table.unpack(others)), what)
    same_bits(
      stencil:iterate(steps, a, ...),
      stencil:iterate(steps, x, table.unpack(others)),
      what .. ", iterated"
    )
    same_bits(
      stencil:into(a, a, ...),
      stencil:into(x, x, table.unpack(others)),
      what .. ", in place"
    )
  end

  for _, mode in ipairs(modes) do
    it("steps with the boundary " .. mode, function()
      local options = { boundary = mode }
      compare(
        gp.stencil(heat, options),
        "heat",
        3,
        nil,
        gp.random({ 5, 7, checks.is_small and 6 or 33 }, { seed = 1 }),
        0.1
      )
      local skew = gp.stencil(lopsided, options)
      for _, shape in ipairs { { 11, 9 }, { 2, 1 } } do
        local grid = mpi.size == 4 and { 2, 2 } or shape[1] > 2 and { 1, mpi.size } or nil
        local a, k = gp.random(shape, { seed = 2 }), gp.random(shape, { seed = 3 })
        compare(skew, "lopsided", 3, grid, a, k)
      end
      compare(
        gp.stencil(on_tape, options),
        "a tape",
        2,
        nil,
        gp.random({ 5 }, { seed = 4, dtype = "f32" })
      )
    end)
  end

  it("takes mixed boundaries, weights and arguments that broadcast", function()
    local options = { boundary = { "periodic", { low = "odd", high = "fixed" } } }
    local a = gp.random({ checks.is_small and 13 or 301, 40 }, { seed = 5 })
    compare(
      gp.stencil(lopsided, options),
      "a column",
      21,
      nil,
      a,
      gp.random({ #a, 1 }, { seed = 6 })
    )
    compare(gp.stencil(gp.random({ 3, 5 }, { seed = 7 }) / 8, options), "weights", 5, nil, a)
  end)

  it("injects, records and calls back", function()
    local wave = gp.stencil(function(p, old, c)
      return 2 * p - old + c * (p(1, 0) + p(-1, 0) + p(0, 1) + p(0, -1) - 4 * p), p
    end, { boundary = { "periodic", 0 } })
    local function run(arrays)
      local p, traces, sums = arrays.zeros { 9, 8 }, gp.zeros { 9, 3 }, {}
      wave:iterate(9, p, arrays.zeros { 9, 8 }, 0.3, {
        inject = {
          at = { { 1, 4 }, { 5, 5 }, { 5, 5 } },
          values = gp.random({ 9, 3 }, { seed = 8 }),
        },
        record = { at = { { 9, 4 }, { 4, 5 }, { 1, 1 } }, out = traces },
        every = 3,
        call = function(step, pressure)
          table.insert(sums, pressure:max())
          pressure:slice(2):fill(step)
          return step < 6
        end,
      })
      return p, { traces:totable(), sums }
    end
    local p, results = run(gp)
    local distributed, distributed_results = run(mpi)
    same_bits(p, distributed, "the pressure")
    assert.same(results, distributed_results)
  end)

  it("is an operator for cg", function()
    local screened = gp.stencil(function(x)
      return 9 * x - x(1, 0) - x(-1, 0) - x(0, 1) - x(0, -1)
    end)
    local b = gp.random({ 6, 5 }, { seed = 9 })
    assert.is_true(gp.abs(gp.cg(screened, mpi.distribute(b)) - gp.cg(screened, b)):max() < 1e-9)
  end)

  it("sends what the manual's model says", function()
    local n, grid = 12, mpi.size == 4 and { 2, 2, 1 } or { mpi.size, 1, 1 }
    local u = mpi.zeros({ n, n, n }, { grid = grid })
    local before = mpi.counts()
    gp.stencil(heat, { boundary = "periodic" })(u, 0.1)
    local after, messages, bytes = mpi.counts(), 0, 0
    for axis, blocks in ipairs(grid) do
      messages = messages + (blocks > 1 and 2 or 0)
      bytes = bytes + (blocks > 1 and 2 * 8 * u.part.size // u.part.shape[axis] or 0)
    end
    assert.same(
      { messages, bytes },
      { after.messages - before.messages, after.bytes - before.bytes }
    )
  end)
end
