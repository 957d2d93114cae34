-- One pass to a box of the grid, as gpuport.mpi takes them, against iterate on the whole.

local Call = require "gpuport.stencil.call"
local check = require "gpuport.check"
local gp = require "gpuport"
local support = require "spec.support"

local function wave(p, old)
  return 2 * p - old + 0.1 * (p(1, 0, 0) + p(0, -2, 0) + p(0, 0, 1) - 3 * p), p
end

support.on_each_device("a pass to a box", function(device)
  if device.backend == "lua" then
    return -- It can't hold distributed arrays.
  end

  it("gives the bits of iterate", function()
    local steps, shape = check.is_native_host(device) and 3 or 1, { 9, 8, 7 }
    for _, boundary in ipairs { "fixed", "periodic", "odd" } do
      local stencil = gp.stencil(wave, { boundary = boundary })
      local p, old = gp.random(shape, { seed = 1 }), gp.random(shape, { seed = 2 })
      local expected, call =
        { stencil:iterate(steps, p:clone(), old:clone()) }, Call.new(stencil, p, old)
      for _, box in ipairs { { { 1, 4 }, { 2, 8 }, { 1, 7 } }, { { 9, 9 }, { 3, 5 }, { 4, 7 } } } do
        local model = p:slice(table.unpack(box))
        local outputs = { gp.zeros_like(model), gp.zeros_like(model) }
        local corner = { box[1][1] - 1, box[2][1] - 1, box[3][1] - 1 }
        call:plan():advance(outputs, corner, call.fields, steps, 0)
        for k, output in ipairs(outputs) do
          assert.same(expected[k]:slice(table.unpack(box)):totable(), output:totable())
        end
      end
    end
  end)
end)
