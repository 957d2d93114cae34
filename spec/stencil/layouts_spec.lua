-- However the CPU runs a body, the bits are those of single interpreted steps into new arrays.

local gp = require "gpuport"
local model = require "spec.stencil.model"
local support = require "spec.support"

-- Contiguous, transposed, cut from a larger array or, for a coefficient, broadcast.
local function laid_out(array, layout, may_broadcast)
  local shape, other, ranges = array.shape, {}, {}
  for axis, extent in ipairs(shape) do
    other[axis] = layout == 1 and shape[#shape + 1 - axis] or extent + 3
    ranges[axis] = layout == 2 and { 2, extent + 1 }
      or layout - 2 == axis and may_broadcast and { 1, 1 }
      or {}
  end
  if layout > 2 then
    return array:slice(table.unpack(ranges)):clone()
  end
  local room = gp.zeros(other, { dtype = array.dtype })
  return (layout == 1 and room:transpose() or room:slice(table.unpack(ranges))):assign(array)
end

local function check_case(random, name, shape, setting)
  local shared, boundaries = model.random_boundary(random, #shape), {}
  local body, arrays, scalars = model.bodies[name](#shape, random(3))
  local is_varied = math.min(table.unpack(shape)) > 4 and random(2) == 1
  for _, ends in ipairs(is_varied and shared or {}) do
    is_varied = is_varied and ends.low ~= "fixed" and ends.high ~= "fixed"
  end
  for i = 1, arrays + #scalars do
    boundaries[i] = is_varied and model.vary_boundary(random, shared) or shared
  end
  local stencil, dtype =
    gp.stencil(body, { boundaries = boundaries }), random(2) == 1 and "f32" or "f64"
  local seed, steps = random(1000), random(9)
  local function arguments()
    local layouts, made = model.generator(seed), model.random_arrays(arrays, shape, dtype)
    for i, array in ipairs(made) do
      made[i] = laid_out(array, layouts(6), i > stencil.results)
    end
    return table.move(scalars, 1, #scalars, arrays + 1, made)
  end

  gp.configure { generate = "off" }
  local once, many = { stencil(table.unpack(arguments())) }, arguments()
  model.single_steps(stencil, steps, many)
  gp.configure { generate = setting }
  local in_place, iterated = arguments(), arguments()
  stencil:into({ table.unpack(in_place, 1, #once) }, table.unpack(in_place))
  stencil:iterate(steps, table.unpack(iterated))
  for k, expected in ipairs(once) do
    local what = ("%s on {%s}"):format(name, table.concat(shape, ", "))
    model.assert_same_bits(expected, in_place[k]:clone(), what .. ", in place")
    model.assert_same_bits(many[k]:clone(), iterated[k]:clone(), what .. ", iterated")
  end
end

-- Single steps of a short line skip the sweep, once they have generated code.
local function check_line(random, name)
  local boundary, reach, n = model.random_boundary(random, 1), random(3), 4 + random(70)
  local dtype = random(2) == 1 and "f32" or "f64"
  local stencil, initial = model.problem(name, { n }, reach, boundary, dtype)
  local values = gp.random({ 5, 2 }, { dtype = dtype, seed = 1 })
  local function run(setting, call)
    gp.configure { generate = setting }
    local arguments, traces = model.clones(initial), gp.zeros_like(values)
    local state = { table.unpack(arguments, 1, stencil.results) }
    arguments[#initial + 1] = {
      inject = { at = { 2, n }, values = values },
      record = { at = { n, 3 }, out = traces, field = stencil.results },
      call = call,
    }
    stencil:iterate(5, table.unpack(arguments))
    stencil:into(state, table.unpack(arguments, 1, #initial))
    return { traces, stencil(table.unpack(arguments, 1, #initial)) }
  end
  local expected, found = run "off", run("on", function() end)
  for k = 1, #expected do
    model.assert_same_bits(expected[k], found[k], ("%s on %d cells"):format(name, n))
  end
end

support.on_each_device("a stencil", function(device)
  local shapes =
    { { 3 }, { 41 }, { 9001 }, { 2, 7 }, { 33, 64 }, { 70, 131 }, { 7, 5, 2 }, { 12, 23, 37 } }
  local function check_cases(setting, count)
    local previous, random = gp.configure { generate = "off" }, model.generator(count)
    finally(function()
      gp.configure(previous)
    end)
    for case = 1, count do
      check_case(
        random,
        model.body_names[case % #model.body_names + 1],
        shapes[random(#shapes)],
        setting
      )
    end
  end

  if require("gpuport.check").is_native_host(gp.device(device)) then
    it("has the same bits for any layout, in place and over many steps", function()
      check_cases("off", 90)
    end)

    for tag, count in pairs { [""] = 2, [" #slow"] = 27 } do
      it("has them as generated code" .. tag, function()
        check_cases("on", count)
        assert.is_nil(select(2, gp.generated()))
      end)

      it("has them on a short line, a step at a time" .. tag, function()
        local previous, random = gp.configure { generate = "off" }, model.generator(count)
        finally(function()
          gp.configure(previous)
        end)
        for case = 1, count // 2 + 1 do
          check_line(random, model.body_names[case % #model.body_names + 1])
        end
      end)
    end
  end

  it("notices each way in which a call differs from the last", function()
    local stencil = gp.stencil(function(u, r)
      return r * u(1) + gp.index(1)
    end, { boundary = 0 })
    local u, out = gp.ones(2), gp.zeros(2)
    for _ = 1, 2 do
      assert.same({ 3, 2 }, stencil(u, 2):totable())
      assert.same({ 4, 2 }, stencil:into(out, u, 3):totable())
      assert.same({ 6, 2 }, stencil:iterate(1, u:clone(), 5):totable())
      assert.same({ 4, 2 }, stencil(u, 3):totable())
      assert.same({ 4, 5, 3 }, stencil(gp.ones(3), 3):totable())
      assert.same({ 2, 2 }, stencil(u, u):totable())
      assert.equal("f32", stencil(u:astype "f32", 3).dtype)
      assert.same({ 4, 2 }, stencil:into(gp.zeros(2, { dtype = "i32" }), u, 3):totable())
    end
    support.assert_raises(function()
      stencil:into(nil, u, 3)
    end, "the output")
    stencil:free()
    support.assert_raises(function()
      stencil(u, 3)
    end, "freed")
  end)
end)
