local operations = require "spec.runtime.operations"
local support = require "spec.support"

support.on_each_device("operations", function(device)
  for name, operation in pairs(operations) do
    it(name .. " give the same result on a stream", function()
      assert.equal(operation(device), device:stream(3):run(operation, device))
    end)
  end
end)

-- The host back ends share their code, and so do the two debug devices. A driver's failures have
-- specs of their own.
for place, arguments in pairs {
  ["omp"] = { "omp" },
  ["a stream of omp"] = { "omp", 3 },
  ["debug"] = { "debug" },
} do
  describe(("with every allocation failing in turn on %s #slow"):format(place), function()
    for name in pairs(operations) do
      it(name .. " give an error or the right result, and leak nothing", function()
        local program = support.build .. "/hosts/failing_allocations"
        local script = "spec/hosts/fail_in_turn.lua"
        assert.equal("ok\n", (support.run { program, script, name, table.unpack(arguments) }))
      end)
    end
  end)
end
