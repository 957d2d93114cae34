-- Runs Debian's busted, which is packaged for Lua 5.4, on Lua 5.5.

local packaged = os.getenv "PACKAGED_LUA_PATH" -- tools/test-lua55 sets it.

-- In 5.5 a loop's variable is constant, so a loop that assigns to one gets a copy.
local function load_packaged(path)
  local lines = {}
  for line in io.lines(path) do
    table.insert(lines, line)
  end
  local chunk, problem = load(table.concat(lines, "\n"), "@" .. path)
  while not chunk do
    local at, name = assert(problem):match ":(%d+): attempt to assign to const variable '(.*)'"
    at = assert(tonumber(at), problem)
    while not lines[at]:find("^%s*for " .. name .. "%W.* do%s*$") do
      at = at - 1
    end
    lines[at] = ("%s local %s = %s"):format(lines[at], name, name)
    chunk, problem = load(table.concat(lines, "\n"), "@" .. path)
  end
  return chunk, path
end

table.insert(package.searchers, 2, function(name)
  local path = package.searchpath(name, packaged)
  if path then
    return load_packaged(path)
  end
end)

-- In the place of two C modules, which only time the specs and colour their report.
package.loaded.system = { gettime = os.time, monotime = os.time }
package.loaded["term.core"] = {
  isatty = function()
    return false
  end,
}

require "busted.runner" { standalone = false }
