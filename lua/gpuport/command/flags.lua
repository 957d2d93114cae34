-- `gpuport flags [--cflags | --libs | --prefix]`, from the installed pkg-config file.

local check = require "gpuport.check"
local installation = require "gpuport.command.installation"

local PACKAGE = "lib/pkgconfig/gpuport.pc"

---@param arguments table
return function(arguments)
  local prefix = installation.find(arguments, { "/embedding", "" }, PACKAGE)
    or error("the static library isn't installed beside " .. arguments[0], 0)
  local values = {}
  for line in io.lines(prefix .. "/" .. PACKAGE) do
    local name, value = line:match "^([%w_]+)[=:]%s*(.*)$"
    values[name or ""] = value and value:gsub("%${([%w_]+)}", values)
    values.libdir, values.includedir = prefix .. "/lib", prefix .. "/include"
  end
  local compiling, linking =
    values.Cflags .. " " .. values.lua_cflags, values.Libs .. " " .. values.lua_libs
  local parts = { ["--cflags"] = compiling, ["--libs"] = linking, ["--prefix"] = prefix }
  local option = arguments[2]
    and check.choice(arguments[2], "option", { "--cflags", "--libs", "--prefix" })
  print(parts[option] or compiling .. " " .. linking)
end
