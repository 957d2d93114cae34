local support = require "spec.support"

local devices = table.concat(support.device_names, ",")

local function run(script, ...)
  return support.run { support.build .. "/hosts/embedding", "spec/hosts/" .. script, ... }
end

describe("a program that embeds Lua", function()
  it("closes a state with work in flight #device", function()
    assert.same({ "", true }, { run("workload.lua", devices, 3, 1) })
  end)

  it("opens and closes a state 200 times #device #slow", function()
    assert.same({ "ok\n", true }, { run("reopen.lua", devices) })
  end)

  it("runs 4 states on 4 threads #device", function()
    assert.same({ "ok\n", true }, { run("threads.lua", devices) })
  end)

  it("goes on with the CPU devices after a fork", function()
    assert.same({ "ok\n", true }, { run "fork.lua" })
  end)

  it("refuses a forked child the arrays that a GPU pinned #device", function()
    assert.same({ "ok\n", true }, { run("fork_pinned.lua", devices) })
  end)

  it("frees what finalisers make while the state closes", function()
    assert.same({ "1000.0\n0\n", true }, { run "closing.lua" })
  end)

  it("lets finalisers use gpuport while the state closes, or tells them why not", function()
    local output, ok = support.run {
      "lua5.4",
      "-e",
      [[
        local gp
        local function use() print(select(2, pcall(function() return gp.ones(2):sum() end))) end
        EARLY = setmetatable({}, { __gc = use })
        gp = require "gpuport"
        gp.use "debug"
        LATE = setmetatable({}, { __gc = use })
      ]],
    }
    assert(ok, output)
    assert.matches("^2.0\n.*while its Lua state is closing", output)
  end)
end)
