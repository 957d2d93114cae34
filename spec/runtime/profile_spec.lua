local gp = require "gpuport"
local support = require "spec.support"

support.on_each_device("gp.profile", function(device)
  it("counts each kernel's calls, bytes and time, on any stream", function()
    local x, y = gp.ones(50), gp.zeros(50)
    local report = gp.profile(function()
      for i = 1, 300 do
        (i % 10 == 0 and device:default_stream() or device:stream(i)):run(y.axpy, y, 1, x)
      end
    end, { quiet = true })
    assert.equal(1, #report)
    assert.matches("axpy", report[1].name)
    assert.equal(device, report[1].device)
    assert.same({ 300, 300 * 3 * 400 }, { report[1].calls, report[1].bytes })
    assert.is_true(report[1].seconds > 0 and report[1].seconds <= report.seconds)
    assert.equal(300 * 50, y:sum())
  end)

  it("stops after an error, and doesn't nest", function()
    support.assert_raises(function()
      gp.profile(function()
        gp.profile(print)
      end)
    end, "already running")
    assert.equal(0, #gp.profile(os.clock, { quiet = true }))
  end)

  it("has ranges and the vendor's profiler beside it", function()
    device:start_profiler()
    assert.is_false(pcall(gp.range, "failing", error))
    assert.equal(3, gp.range("outer", gp.range, "inner", gp.ones, 3):sum())
    device:stop_profiler()
  end)
end)

describe("gp.profile", function()
  it("prints a table", function()
    local output = support.run_lua 'gp.use "debug" gp.profile(function() gp.array{1}:totable() end)'
    assert.matches("^kernel +device +calls +total ms +mean us +share +GB/s\n", output)
    assert.matches("\nupload +debug:0 +1 ", output)
    assert.matches("\ndownload +debug:0 +1 ", output)
  end)
end)
