-- `gpuport examples [NAME [ARGUMENT...]]`

local check = require "gpuport.check"
local core = require "gpuport.core"
local installation = require "gpuport.command.installation"

local WIDTH = 100

local function names_in(folder, prefix, names)
  local files = core.list_folder(folder .. "/" .. prefix) or {}
  table.sort(files)
  for _, file in ipairs(files) do
    table.insert(names, file:find "%.lua$" and prefix .. file:sub(1, -5) or nil)
  end
  return names
end

---The first sentence of a script's opening comment.
local function summary_of(path, room)
  local file <close> = assert(io.open(path))
  local text = file:read("a"):gsub("\n%-%- ", " "):match "^%-%- ([^\n]*)" or ""
  text = text:match "^(.-[.?])%s" or text
  return #text > room and text:sub(1, room - 3):match "^(.-)%p?%s+%S*$" .. " ..." or text
end

---@param arguments table
---@return integer status
return function(arguments)
  local folder = installation.find(
    arguments,
    { "/examples", "/share/gpuport/examples" },
    "heat.lua"
  ) or error("the examples aren't installed beside " .. arguments[0], 0)
  local names = names_in(folder, "nafems/", names_in(folder, "", {}))
  if arguments[2] then
    local name = check.choice((arguments[2]:gsub("%.lua$", "")), "example", names)
    return installation.run_lua(
      arguments,
      { ("%s/%s.lua"):format(folder, name), table.unpack(arguments, 3) }
    )
  end
  for _, name in ipairs(names) do
    print(("%-18s %s"):format(name, summary_of(("%s/%s.lua"):format(folder, name), WIDTH - 19)))
  end
  print(
    "\n`gpuport examples NAME` runs one, which writes to this folder. The scripts are in\n"
      .. folder
  )
  return 0
end
