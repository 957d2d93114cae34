-- A large step may wait for the next, to share its pass over memory. Nothing may notice that.

local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

local ROWS, COLUMNS = 1000, 710 -- With six arrays to a step, more than any last cache.

local function new_scheme(boundary)
  local first = gp.stencil(function(a, b, u, v, rate)
    return a + rate * (u(1, 0) - u), b + rate * (v(0, 1) - v(-2, 0))
  end, { boundary = boundary })
  local second = gp.stencil(function(u, v, a, b, rate)
    return u + rate * (a - a(-1, 0)), v - rate * (b(1, -1) - b)
  end, { boundary = boundary })
  return first, second
end

-- What a script may do between the two halves of a step. Each gives a number that it has seen.
local intrusions = {
  function(fields)
    return fields.a:get(ROWS // 2, 3)
  end,
  function(fields)
    fields.row:fill(0.5) -- The first half has yet to read this, if it waits.
  end,
  function(fields)
    fields.u, fields.v = fields.v, fields.u
  end,
  function(fields)
    local old = fields.v
    fields.v = fields.spare
    old:free()
    fields.spare = gp.ones { ROWS, COLUMNS }
  end,
  function(fields)
    local stream <close> = gp.device():stream(1)
    return stream:run(fields.b.sum, fields.b)
  end,
  function(fields)
    fields.replay:replay()
  end,
  function(fields, first)
    first:into({ fields.b, fields.a }, fields.b, fields.a, fields.v, fields.u, 0.2)
  end,
  function(fields, first)
    first:iterate(1, fields.u, fields.v, fields.a, fields.b, 0.1)
  end,
  function(fields, first)
    return first(fields.u, fields.v, fields.a, fields.b, 0.1):sum()
  end,
}

-- Reading the clock leaves nothing waiting, so with that for `pause` each call runs by itself.
local function run(boundary, pause)
  local first, second = new_scheme(boundary)
  local fields, seen = {}, {}
  for seed, name in ipairs { "a", "b", "u", "v", "spare" } do
    fields[name] = gp.random({ ROWS, COLUMNS }, { seed = seed })
  end
  fields.row = fields.u:slice(7)
  local function step(rate, intrude)
    first:into({ fields.a, fields.b }, fields.a, fields.b, fields.u, fields.v, rate)
    pause()
    table.insert(seen, intrude and intrude(fields, first) or 0)
    pause()
    second:into({ fields.u, fields.v }, fields.u, fields.v, fields.a, fields.b, rate)
    pause()
  end
  for number, intrude in ipairs(intrusions) do
    step(0.1)
    step(0.1)
    step(0.01 * number)
    local capture <close> = number == 6
      and gp.device():capture(function()
        fields.a:scale(0.5)
      end)
    fields.replay = capture
    step(0.1, intrude)
  end
  step(0.1)
  step(0.1)
  second:iterate(3, fields.u, fields.v, fields.a, fields.b, 0.1, {
    call = function()
      first:into({ fields.a, fields.b }, fields.a, fields.b, fields.u, fields.v, 0.1)
      pause()
    end,
  })
  return fields, seen
end

support.on_each_device("large steps that follow each other", function(device)
  if device.backend == "omp" or device.backend == "cpu" then
    local boundary = device.backend == "omp" and "periodic" or 0
    it("give the bits of separate passes, whatever comes between them", function()
      local expected, expected_numbers = run(boundary, gp.clock)
      local found, numbers = run(boundary, function() end)
      assert.same(expected_numbers, numbers)
      for _, name in ipairs { "a", "b", "u", "v" } do
        model.assert_same_bits(expected[name], found[name], name)
      end
    end)
  end
end)
