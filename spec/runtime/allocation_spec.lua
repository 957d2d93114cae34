local operations = require "spec.runtime.operations"
local support = require "spec.support"

-- The host back ends share their code, and so do the two debug devices. A driver's failures have
-- specs of their own.
for _, device in ipairs { "omp", "debug" } do
  describe("with every allocation failing in turn on " .. device .. " #slow", function()
    for name in pairs(operations) do
      it(name .. " give an error or the right result, and leak nothing", function()
        local program = support.build .. "/hosts/failing_allocations"
        local output = support.run { program, "spec/hosts/fail_in_turn.lua", device, name }
        assert.equal("ok\n", output)
      end)
    end
  end)
end
