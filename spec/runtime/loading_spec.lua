-- What `require "gpuport"` leaves for later must be there when it is wanted.

local support = require "spec.support"

describe("loading on first use", function()
  it("leaves the families and libzip unloaded", function()
    local output = support.run_lua [[
      local maps <close> = io.open "/proc/self/maps"
      local loaded = package.loaded
      print(loaded["gpuport.linalg"], loaded["gpuport.tensor"], (maps:read "a":find "libzip"))
    ]]
    assert.equal("nil\tnil\tnil\n", output)
  end)

  it("lists every function and method before its file is loaded", function()
    local output = support.run_lua [[
      local before, listed = {}, {}
      local classes = require("gpuport.core").classes
      local holders = { classes.Array.methods, classes.Sparse.methods, classes.Sparse.meta }
      for _, holder in ipairs(holders) do
        before[holder] = {}
        for name in pairs(holder) do before[holder][name] = true end
      end
      for name, value in pairs(gp) do listed[name] = value end
      local files = "array.files array.joining array.plots array.random array.searching "
        .. "linalg stencil tensor transform"
      for file in files:gmatch "%S+" do
        local module = require("gpuport." .. file)
        for name in pairs(module.public or module) do
          if not (listed[name] or name:find "^_") then print(name) end
        end
      end
      require "gpuport.formula.grids"
      for holder, names in pairs(before) do
        for name in pairs(holder) do
          if not (names[name] or name:find "^_%a") then print(name) end
        end
      end
      print(listed.fem == gp.fem)
    ]]
    assert.equal("true\n", output)
  end)

  it("works inside a formula, and keeps the guards", function()
    local output = support.run_lua [[
      print(gp.fuse(function(a, b) return gp.vector { a, b }:norm() end)(3, 4))
      local x = gp.ones(3)
      print(select(2, pcall(x.interpolate, x, { 1 }, {}, 2)))
      print(select(2, pcall(gp.det, x, 2)))
    ]]
    assert.matches("^5%.0\n.*interpolate takes 2 arguments.*det takes 1 argument", output)
  end)

  it("finds its files after the script has changed package.path", function()
    local output = support.run_lua [[
      package.path = ""
      print(gp.matmul(gp.eye(2), gp.randint(2, 3, 3)):gather { 2 }[1], type(gp.fem))
      print((pcall(require, "gpuport.nothing")))
    ]]
    assert.equal("3.0\ttable\nfalse\n", output)
  end)

  it("lists the functions without the native core", function()
    local code = "for name in pairs(gp) do io.write(name == 'stencil' and name or '') end"
    assert.equal("stencil", support.run_lua(code, { LUA_CPATH = "/nonexistent/?.so" }))
  end)

  it("names libzip if it is missing #zip", function()
    local folder <close> = support.temporary_folder()
    local code = ("gp.save(%q, { u = gp.ones(3) })"):format(folder.path .. "/u.npz")
    local output = support.run_lua(code, { GPUPORT_ZIP_LIBRARY = "/nonexistent" })
    assert.matches("u%.npz.* libzip is missing .*install the package", output)
  end)
end)
