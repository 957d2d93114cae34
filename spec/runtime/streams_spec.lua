local gp = require "gpuport"
local support = require "spec.support"

support.on_each_device("streams", function(device)
  it("run a function, and pass on its arguments and results", function()
    local stream <close> = device:stream()
    local x, y = gp.ones(100), gp.zeros(100)
    local result, extra = stream:run(function(factor)
      assert.equal(stream, device:current_stream())
      return y:axpy(factor, x), "extra"
    end, 2)
    stream:synchronize()
    assert.is_true(stream:ready())
    assert.equal(200, result:sum())
    assert.equal("extra", extra)
    assert.equal(device, stream.device)
  end)

  it("come from a pool, by an index that wraps around", function()
    assert.equal(device:stream(1), device:stream(5))
    assert.not_equal(device:stream(1), device:stream(4))
    assert.not_equal(device:stream(), device:stream())
    assert.equal(3, device:stream(7).index)
    assert.equal("stream 3 on " .. device.label, tostring(device:stream(3)))
    local previous = gp.configure { streams = 2 }
    assert.equal(device:stream(1), device:stream(3))
    gp.configure(previous)
    support.assert_raises(function()
      device:stream(0)
    end, "at least 1", "got 0")
  end)

  it("are restored after an error", function()
    local outer, inner = device:stream(1), device:stream(2)
    outer:run(function()
      assert.is_false(pcall(inner.run, inner, error, "stop"))
      assert.equal(outer, device:current_stream())
    end)
    assert.equal(device:default_stream(), device:current_stream())
  end)

  it("can be made current until further notice", function()
    local previous = device:stream(2):use()
    assert.equal(device:stream(2), previous:use())
    assert.equal(device:default_stream(), device:current_stream())
  end)

  it("are current in one coroutine only", function()
    local stream = device:stream()
    local step = coroutine.wrap(function()
      stream:run(function()
        coroutine.yield()
        coroutine.yield(device:current_stream())
      end)
      return device:current_stream()
    end)
    step()
    assert.equal(device:default_stream(), device:current_stream())
    assert.equal(stream, step())
    assert.equal(device:default_stream(), step())
  end)

  it("time work between events", function()
    local stream, other = device:stream(1), device:stream(2)
    local x = gp.ones(2000)
    local before, start = gp.clock(), stream:record()
    stream:run(x.scale, x, 2)
    local stop = stream:record()
    other:wait(stop)
    local after = other:record()
    after:synchronize()
    assert.is_true(stop:ready())
    assert.is_true(stop:since(start) > 0 and stop:since(start) <= gp.clock() - before)
    assert.is_true(after:since(stop) >= 0)
  end)

  it("wait for an event of another device, but can't time against it", function()
    local far = gp.device(device.backend == "debug" and "cpu" or "debug"):stream()
    local x = gp.ones(10, { device = far.device })
    far:run(x.scale, x, 2)
    local event = far:record()
    device:stream(1):wait(event)
    device:stream(1):synchronize()
    assert.is_true(event:ready())
    support.assert_raises(function()
      device:stream(1):record():since(event)
    end, far.device.label, device.label)
  end)

  it("are all waited for by their device", function()
    for i = 1, 4 do
      device:stream(i):run(gp.ones, 1000)
    end
    device:synchronize()
    for i = 1, 4 do
      assert.is_true(device:stream(i):ready())
    end
  end)

  it("finish their work when freed, and then refuse more", function()
    local stream, x = device:stream(), gp.ones(100)
    local event
    stream:run(function()
      x:scale(2)
      event = stream:record()
      stream:free()
      x:scale(2)
    end)
    event:synchronize()
    event:free()
    assert.equal(400, x:sum())
    support.assert_raises(function()
      stream:run(print)
    end, "a stream was used after it was freed")
    support.assert_raises(function()
      device:stream(1):wait(event)
    end, "an event was used after it was freed")
  end)

  it("order a write on one against reads on others, and against printing", function()
    local x, copies = gp.zeros(3), {}
    for i = 1, 12 do -- More streams than a buffer can keep track of.
      copies[i] = { stream = device:stream() }
    end
    device:stream(1):run(x.fill, x, 7)
    for _, copy in ipairs(copies) do
      copy.array = copy.stream:run(x.clone, x)
    end
    device:stream(2):run(x.fill, x, 9)
    assert.equal(tostring(gp.full(3, 9)), tostring(x))
    for _, copy in ipairs(copies) do
      assert.same({ 7, 7, 7 }, copy.array:totable())
    end
  end)

  for _, pool_limit in ipairs { "auto", 0 } do
    for _, fate in ipairs { "freed", "collected" } do
      it(
        ("go on using an array that is %s, with pool_limit %s"):format(fate, pool_limit),
        function()
          local previous = gp.configure { pool_limit = pool_limit }
          finally(function()
            gp.configure(previous)
          end)
          local size = support.is_emulated(device) and 200 or 50000
          local y = gp.zeros(size)
          for round = 1, 4 do
            device:stream(round):run(function()
              local x = gp.full(size, round)
              for _ = 1, 10 do
                y:axpy(1, x)
              end
              return fate == "freed" and x:free()
            end)
            if fate == "collected" then
              collectgarbage()
            end
            gp.full(size, -1000) -- It may get the same memory.
          end
          assert.equal(100 * size, y:sum())
        end
      )
    end
  end

  it("give the serial result for random programs", function()
    local size = support.is_emulated(device) and 16 or 5000
    for seed = 1, 10 do
      math.randomseed(seed)
      local arrays, model = {}, {} -- Each array is constant, so one number models it.
      for i = 1, 6 do
        arrays[i], model[i] = gp.full(size, i), i + 0.0
      end
      local steps = {
        function(i, j)
          arrays[i]:axpy(-0.5, arrays[j])
          model[i] = model[i] - 0.5 * model[j]
        end,
        function(i, j)
          arrays[i]:fill(j)
          model[i] = j + 0.0
        end,
        function(i, j)
          local old = arrays[i]
          arrays[i], model[i] = arrays[j]:clone(), model[j]
          old:free()
        end,
        function(i, j)
          arrays[i], model[i] = arrays[j]:to("cpu"):to(device), model[j]
        end,
        function(i, j)
          arrays[i], model[i] = arrays[j]:to(device, { memory = "pinned" }):to(device), model[j]
        end,
        function(i)
          assert.equal(model[i], arrays[i][size], "seed " .. seed)
        end,
      }
      for _ = 1, 100 do
        local step = steps[math.random(3) == 1 and math.random(#steps) or math.random(3)]
        local index = math.random(0, 4)
        local stream = index == 0 and device:default_stream() or device:stream(index)
        stream:run(step, math.random(6), math.random(6))
      end
      for i, array in ipairs(arrays) do
        assert.same({ model[i], model[i] }, { array[1], array[size] }, "seed " .. seed)
      end
    end
  end)
end)

describe("a stream on the host", function()
  it("keeps the blocks that it still uses away from other streams", function()
    local device = gp.device "cpu"
    collectgarbage()
    device:empty_pool()
    local stream = device:stream()
    for _ = 1, 3 do
      stream:run(gp.ones, 512, { device = device }):free()
    end
    assert.equal(4096, device:memory().pooled)
    gp.ones(512, { device = device }):free()
    assert.equal(8192, device:memory().pooled)
  end)

  it("works while Lua goes on", function()
    local gate <close> = gp.kernel(
      [[
      static volatile int is_open;
      GP_KERNEL gate(int *has_passed, int opens) {
        GP_FOR(i, 1) {
          if (opens) is_open = 1;
          for (gp_index turn = 0; turn < 100000000000 && !is_open; turn++) {}
          has_passed[i] = is_open;
        }
      }]],
      { device = "cpu" }
    )
    local stream = gp.device("cpu"):stream()
    local waiting = gp.zeros(1, { device = "cpu", dtype = "i32" })
    local opening = waiting:clone()
    stream:run(gate.launch, gate, 1, waiting, 0)
    local was_ready = stream:ready()
    gate:launch(1, opening, 1)
    assert.is_false(was_ready)
    repeat
      local is_done = stream:ready() -- Nothing here runs the work, so another thread must.
    until is_done
    assert.equal(1, waiting[1])
  end)
end)

describe("a stream on the debug device", function()
  it("isn't run by another stream's waiting", function()
    local device = gp.device "debug"
    local busy, other = device:stream(), device:stream()
    busy:run(gp.ones, 4, { device = device }):free()
    assert.equal(1, other:run(gp.ones, 4, { device = device })[1])
    assert.is_false(busy:ready())
  end)

  it("takes the work of its own coroutine only", function()
    local device = gp.device "debug"
    local stream, x = device:stream(), gp.ones(4, { device = device })
    device:synchronize()
    local step = coroutine.wrap(stream.run)
    step(stream, function()
      coroutine.yield()
      x:scale(2)
    end)
    x:scale(2)
    assert.is_true(stream:ready())
    step()
    assert.is_false(stream:ready())
    assert.equal(16, x:sum())
  end)
end)
