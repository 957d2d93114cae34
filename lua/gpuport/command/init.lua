-- The `gpuport` command. Each subcommand is a file here that returns a function.

local installation = require "gpuport.command.installation"

local usage = [=[
usage: gpuport [COMMAND]

  (none)                        Lua's prompt, with gp loaded
  SCRIPT.lua [ARGUMENT...]      runs a script, with gp loaded
  examples [NAME [ARGUMENT...]] lists the examples, or runs one
  info [DEVICE]                 the devices, optional libraries and settings, and what to install
  bench [DEVICE]                the speed of each kind of kernel, and its share of the roofline
  flags [--cflags | --libs]     the compiler's flags for a program that embeds gpuport
  flags --prefix                where CMake finds gpuport
]=]

local greeting = [[
gp = require "gpuport"
print(("gp runs on %s. gp.help() lists its names, and Ctrl-D leaves."):format(gp.device()))
]]

local asks_for_help = { help = true, ["--help"] = true, ["-h"] = true }
local takes_device = { info = true, bench = true, flags = false, examples = false }

---@param arguments table
---@return integer? status
local function run(arguments)
  local name = arguments[1]
  if arguments[3] and name ~= "examples" then
    error(('%s takes one argument at most, but "%s" follows it'):format(name, arguments[3]), 0)
  end
  require "gpuport" -- It brings the lua device, if the core is missing.
  local subcommand = require("gpuport.command." .. name)
  if takes_device[name] then
    return subcommand(arguments[2])
  end
  return subcommand(arguments)
end

---@param arguments table The program's `arg`.
---@return integer status
return function(arguments)
  local name = arguments[1]
  if not name then
    return installation.run_lua(arguments, { "-e", greeting, "-i" })
  elseif name:find "%.lua$" then
    return installation.run_lua(
      arguments,
      { "-e", 'gp = require "gpuport"', "--", table.unpack(arguments) }
    )
  elseif asks_for_help[name] or asks_for_help[arguments[2]] then
    io.write(usage)
    return 0
  elseif takes_device[name] == nil then
    io.stderr:write(('gpuport: unknown command "%s"\n'):format(name), usage)
    return 2
  end
  local ok, result = pcall(run, arguments)
  if not ok then
    -- An error's place is this program's own line, which tells its user nothing.
    io.stderr:write("gpuport: ", (tostring(result):gsub("^.-gpuport:%d+: ", "")), "\n")
  end
  return ok and (result or 0) or 1
end
