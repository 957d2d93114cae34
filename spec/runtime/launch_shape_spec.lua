local gp = require "gpuport"
local support = require "spec.support"

describe("launch shapes", function()
  local device = gp.device "debug:0"

  for title, case in pairs {
    ["a count"] = { 1000, {}, { 4, 1, 1 }, { 256, 1, 1 } },
    ["a few items, in whole warps"] = { 40, {}, { 1, 1, 1 }, { 64, 1, 1 } },
    ["nothing"] = { 0, {}, { 1, 1, 1 }, { 1, 1, 1 } },
    ["a box, with its last axis along x"] = { { 10, 3, 20 }, {}, { 1, 1, 5 }, { 32, 3, 2 } },
    ["a plane"] = { { 7, 600 }, {}, { 3, 7, 1 }, { 256, 1, 1 } },
    ["components"] = { { 7, 600 }, { components = 3 }, { 9, 7, 1 }, { 256, 1, 1 } },
    ["a grid-stride loop"] = { 1e12, { grid_stride = true }, { 32, 1, 1 }, { 256, 1, 1 } },
    ["a least block"] = { { 64, 512 }, { min_block = { 1, 4 } }, { 8, 16, 1 }, { 64, 4, 1 } },
    ["a given block"] = { { 20, 20 }, { block = { 8, 4 } }, { 3, 5, 1 }, { 8, 4, 1 } },
    ["a given grid"] = { 1e6, { grid = 7 }, { 7, 1, 1 }, { 256, 1, 1 } },
  } do
    it("cover " .. title, function()
      assert.same({ grid = case[3], block = case[4] }, device:launch_shape(case[1], case[2]))
    end)
  end

  it("follow the configured block size", function()
    local previous = gp.configure { block_size = 64 }
    local shape = device:launch_shape(1000)
    gp.configure(previous)
    assert.same({ grid = { 16, 1, 1 }, block = { 64, 1, 1 } }, shape)
  end)

  for message, case in pairs {
    ["65535 blocks along y, but the launch needs 70000"] = { { 70000, 256 } },
    ["16777215 blocks along x"] = { 1 << 32 },
    ["1024 threads a block, but the launch needs 2048"] = { 1, { block = { 64, 32 } } },
    ["64 threads a block along z"] = { 1, { block = { 1, 1, 65 } } },
    ["a list of one to three"] = { { 1, 2, 3, 4 } },
    ["got -1"] = { -1 },
  } do
    it("refuse with: " .. message, function()
      support.assert_raises(function()
        device:launch_shape(table.unpack(case))
      end, message)
    end)
  end
end)

support.on_each_device("launch shapes", function(device)
  it("cover random boxes with no idle block, within the limits", function()
    math.randomseed(1)
    for _ = 1, 100 do
      local box = { math.random(300), math.random(10), math.random(300) }
      local shape = device:launch_shape(box)
      for axis = 1, 3 do
        local spare = shape.grid[axis] * shape.block[axis] - box[4 - axis]
        assert.is_true(spare >= 0 and spare < shape.block[axis])
      end
      assert.is_true(shape.block[1] * shape.block[2] * shape.block[3] <= 256)
    end
  end)
end)
