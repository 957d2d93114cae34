-- Finds what is installed beside the command, and starts its Lua again.

local installation = {}

local function quoted(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---The first folder that holds a file. The folders lie beside the command's own.
---@param arguments table The program's `arg`.
---@param folders string[] In a rock, and after `cmake --install`.
---@param file string
---@return string?
function installation.find(arguments, folders, file)
  local output <close> = assert(io.popen("realpath -- " .. quoted(arguments[0])))
  local root = output:read("a"):match "^(.*)/[^/]*/[^/]*$"
  for _, folder in ipairs(folders) do
    local found <close> = io.open(("%s%s/%s"):format(root, folder, file))
    if found then
      return root .. folder
    end
  end
end

---Runs the interpreter with the options that it has now, where LuaRocks sets the paths.
---@param arguments table The program's `arg`.
---@param words string[] What follows those options.
---@return integer status
function installation.run_lua(arguments, words)
  local command = {}
  for i, word in ipairs(words) do
    command[i] = quoted(word)
  end
  local before = -1
  while arguments[before] do
    table.insert(command, 1, quoted(arguments[before]))
    before = before - 1
  end
  io.stdout:flush()
  local _, how, code = os.execute("exec " .. table.concat(command, " "))
  return (how == "signal" and 128 or 0) + code
end

return installation
