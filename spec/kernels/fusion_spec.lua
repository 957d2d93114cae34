local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

local function fields(count, shape, dtype)
  local list = {}
  for k = 1, count do
    list[k] = gp.random(shape, { seed = k, dtype = dtype })
  end
  return list
end

-- Gives whether the replays were fused. Only they have the setting `generate`, if there is one.
local function compare(make, step, counts, generate)
  local direct, replayed = make(), make()
  local capture <close> = gp.device():capture(step, replayed)
  for _, count in ipairs(counts) do
    local previous = gp.configure { generate = generate }
    capture:replay(count)
    gp.configure(previous)
    for _ = 1, count do
      step(direct)
    end
  end
  for k, field in ipairs(direct) do
    assert.equal(0, gp.ne(field, replayed[k]):sum())
  end
  return capture.is_fused
end

local function at(u, axes, distance, across)
  return axes == 1 and u(distance)
    or axes == 2 and u(distance, across)
    or u(distance, across, -across)
end

local boundaries = { "fixed", "periodic", "nearest", "reflect", "mirror", "odd", 0.5 }

local mix = gp.fuse(function(a, b)
  return 0.7 * a + 0.3 * b, 0.5 * (b + gp.sin(a))
end)

-- Each gives an action on a list of arrays, from three different places in it.
-- stylua: ignore
local operations = {
  function(a, b, c, axes, boundary)
    local back, on = math.random(0, 3), math.random(0, 3)
    local stencil = gp.stencil(function(u, v)
      return 0.3 * (at(u, axes, -back, 1) + at(u, axes, on, 0)) + 0.4 * v
    end, { boundary = boundary or boundaries[math.random(#boundaries - 1)] })
    local out = ({ a, b, c })[math.random(3)]
    return function(f) stencil:into(f[out], f[a], f[b]) end
  end,
  function(a, b, _, axes)
    local staged = gp.stencil(function(u, v)
      local flux = gp.sqrt(u * u + at(u, axes, 1, 0) ^ 2)
      return 0.5 * v + 0.2 * (flux + at(flux, axes, -1, 0)), u
    end, { boundary = boundaries[math.random(#boundaries)] == "periodic" and "periodic" or 0 })
    return function(f) staged:into({ f[a], f[b] }, f[a], f[b]) end
  end,
  function(a, b, c) return function(f) mix:into({ f[a], f[c] }, f[a], f[b]) end end,
  function(a, b) return function(f) f[a]:scale(0.5):axpy(0.5, f[b]) end end,
  function(a, b) return function(f) f[a]:assign(0.5 * (f[b] + f[a]:slice(-2))) end end,
  function(a, b) return function(f) f[a]:slice({ 4, -1 }):assign(f[b]:slice { 1, -4 }) end end,
  function(a) return function(f) f[a]:slice({ 1, 2 }):assign(f[a]:slice { -4, -3 }) end end,
  function(a) return function(f) f[a]:slice({}, -1):assign(f[a]:slice({}, 2)) end end,
  function(a) return function(f) f[a][#f[a] // 2]:fill(0.25) end end,
  function(a, b) return function(f) f[a]:assign(f[b]:slice { -1, 1, -1 }) end end,
  function(a, b) return function(f) f[a]:assign(f[a] / (1 + f[b]:max { keepdims = true })) end end,
  function(a, b) return function(f) f[a]:slice(1):assign(f[b]:mean { keepdims = true }[1]) end end,
}

-- Those that a GPU's kernels can take in, and some that come between them.
-- stylua: ignore
local joining = {
  operations[1], operations[3], operations[4], operations[11],
  function(a, b, c) return function(f) f[a]:assign(0.5 * f[b] + 0.25 * gp.cos(f[c])) end end,
  function(a, b, _, axes, boundary)
    local pair = gp.stencil(function(u, v)
      return gp.tanh(at(u, axes, 1, -1) - v), at(v, axes, -1, 0)
    end, { boundary = boundary })
    return function(f) pair:iterate(2, f[a], f[b]) end
  end,
}

support.on_each_device("a capture that is replayed often", function(device)
  local is_host = device.backend == "cpu" or device.backend == "omp"
  local rows = support.is_emulated(device) and 8 or 301

  it("fuses the stages of a step, its ghosts and its source, and keeps their bits", function()
    local magnetic = gp.stencil(function(h, e)
      return h + 0.5 * (e(1, 0) - e)
    end, { boundary = 0 })
    local electric = gp.stencil(function(e, h)
      return e + 0.5 * (h - h(-1, 0))
    end, { boundary = "periodic" })
    local function make()
      return { gp.ones(1), table.unpack(fields(2, { rows, rows })) }
    end
    local is_fused = compare(make, function(state)
      local time, e, h = table.unpack(state)
      magnetic:into(h, h, e)
      electric:into(e, e, h)
      e[1]:assign(e[2])
      e:slice(rows // 2, { 3, 3 }):assign(gp.sin(time:assign(time + 1)))
    end, is_host and { 1, 45, 1, 3 } or { 9, 2 }, not is_host and "on" or nil)
    assert.is_true(is_fused)
  end)

  if is_host then
    it("fuses random numbers and reductions, and goes on after a time step", function()
      local diffuse = gp.stencil(function(u, dt)
        return u + dt * (u(1, 0) + u(-1, 0) - 2 * u) + 0.01 * gp.noise.normal()
      end, { boundary = "nearest" })
      local states, are_fused = {}, {}
      for i, count in ipairs { 9, 1 } do
        gp.seed(1)
        local u, v, total = table.unpack(fields(2, { 2 * rows, rows }))
        local capture <close> = gp.device():capture(function()
          diffuse:into(
            v,
            u,
            0.1 / (1 + gp.abs(u:slice({ 2, -2 }, { 3, -1 })):max { keepdims = true })
          )
          total = v:sum { keepdims = true }
          u:assign(0.5 * (u + v))
        end)
        for _ = 1, 9 // count do
          if count > 1 then
            capture:replay(count)
          else
            gp.profile(function() -- Which sees each call.
              capture:replay()
            end, { quiet = true })
          end
        end
        states[i], are_fused[i] = { u, total:totable() }, capture.is_fused
      end
      assert.same({ true, false }, are_fused)
      assert.is_true(gp.eq(states[1][1], states[2][1]):all())
      assert.same(states[1][2], states[2][2])
    end)
  else
    local function compare_steps(seed, shape, boundary)
      math.randomseed(seed)
      local axes, actions = #shape, {}
      for i = 1, math.random(2, 4) do
        local a, others = math.random(3), math.random(2)
        local operation = joining[math.max(math.random(-3, #joining), 1)]
        actions[i] =
          operation(a, (a + others - 1) % 3 + 1, (a + 2 - others) % 3 + 1, axes, boundary)
      end
      local function make()
        return fields(3, shape, seed % 5 == 0 and "f32" or "f64")
      end
      return compare(make, function(state)
        for _, action in ipairs(actions) do
          action(state)
        end
      end, { 8 + seed % 2 }, "on")
    end

    it("makes one kernel of steps that read each other's neighbours", function()
      assert.is_true(compare_steps(2, { 13, 270 }, { "nearest", "periodic" }))
    end)

    it("makes one launch of small copies, in their order", function()
      local function make()
        return fields(3, { 9, 40 })
      end
      assert.is_true(compare(make, function(state)
        for k, field in ipairs(state) do
          field[1]:assign(state[math.max(k - 1, 1)][k + 1])
          field:slice({}, { -2, -1 }):assign(field:slice({}, { 1, 2 }))
          field:slice({}, 1):assign(field:slice({}, 3))
          field:slice({}, { 2, 5 }):assign(field:slice({}, { 3, 6 }))
        end
        state[3][9]:fill(2)
      end, { 9 }, "on"))
    end)

    it("joins steps on any number of axes, at any boundary #slow", function()
      local cases, fused = 6, 0
      for seed = 1, cases do
        local shape = ({ { 700 }, { 23, 300 }, { 14, 11, 37 } })[seed % 3 + 1]
        local boundary = model.random_boundary(model.generator(seed), #shape)
        fused = fused + (compare_steps(seed, shape, boundary) and 1 or 0)
      end
      assert.is_true(fused >= cases // 2)
    end)
  end

  it("has the bits of the calls, whatever they are", function()
    local cases, fused = is_host and 40 or 2, 0
    for seed = 1, cases do
      math.randomseed(seed)
      local axes, actions = seed % 4 == 0 and 3 or 2, {}
      local shape = axes == 2 and { rows + seed, rows // 4 + seed } or { rows // 2, 5, rows // 7 }
      for i = 1, math.random(2, 5) do
        local a, others = math.random(4), math.random(2)
        local operation = operations[math.max(math.random(-3, #operations), 1)]
        actions[i] = operation(a, (a + others - 1) % 4 + 1, (a + others) % 4 + 1, axes)
      end
      local function make()
        local list = fields(4, shape, seed % 5 == 0 and "f32" or "f64")
        local stacked = gp.stack { list[3], list[4] }
        return { list[1], list[2], stacked[1], stacked[2] }
      end
      local is_fused = compare(make, function(state)
        for _, action in ipairs(actions) do
          action(state)
        end
      end, { 9 + seed % 4 })
      fused = fused + (is_fused and 1 or 0)
    end
    assert.is_true(fused >= (is_host and cases // 2 or 0))
  end)
end)
