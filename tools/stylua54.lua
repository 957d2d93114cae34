-- Runs StyLua on Lua 5.4 files:  lua5.4 tools/stylua54.lua [--check] FILE...
--
-- conda-forge's StyLua parses only Lua 5.1. Each 5.4 token is swapped for a 5.1 one of the same
-- kind and about the same width, and swapped back afterwards: StyLua keeps operators in order.

local stand_ins =
  { ["//"] = "/", ["&"] = "-", ["|"] = "-", ["~"] = "-", ["<<"] = "..", [">>"] = ".." }
local is_stand_in = { ["/"] = true, ["-"] = true, [".."] = true }

-- The index just past the comment or string that starts at `at`, if one does.
local function end_of_text(source, at)
  local level = source:match("^%-%-%[(=*)%[", at) or source:match("^%[(=*)%[", at)
  if level then
    return select(2, source:find("]" .. level .. "]", at, true)) + 1
  end
  local quote = source:match("^['\"]", at)
  if not quote then
    return source:match("^%-%-[^\n]*()", at)
  end
  repeat
    at = source:match("^[^\\" .. quote .. "]*()", at + 1)
    local escaped = source:sub(at, at) == "\\"
    at = escaped and at + 1 or at
  until not escaped
  return at + 1
end

local token_patterns = {
  "^ <c[lo][on]s[et]>",
  "^0[xX][%x.]+[pP][-+]?%d+",
  "^%d[%d.]*[eE][-+]?%d+",
  "^[%w_]+",
  "^%.%.%.?",
  "^[~<>=]=",
  "^//",
  "^<<",
  "^>>",
  "^.",
}

-- Replaces each token outside comments and strings by what `replace` gives.
local function map_tokens(source, replace)
  local pieces, at = {}, 1
  while at <= #source do
    local stop = end_of_text(source, at)
    local token = stop and source:sub(at, stop - 1)
    for _, pattern in ipairs(token_patterns) do
      token = token or source:match(pattern, at)
    end
    table.insert(pieces, stop and token or replace(token))
    at = at + #token
  end
  return table.concat(pieces)
end

local function format(source)
  local originals = {}
  local masked = map_tokens(source, function(token)
    local stand_in = stand_ins[token] or token
    if token:match "^0[xX].*[pP]" then
      stand_in = "0xFEED"
    end
    if is_stand_in[stand_in] or stand_in == "0xFEED" then
      table.insert(originals, token)
    end
    return (stand_in:gsub("^ <(%a+)>$", "__%1_"))
  end)

  local path = os.tmpname()
  assert(assert(io.open(path, "w")):write(masked)):close()
  local pipe = assert(io.popen("stylua --config-path stylua.toml - < " .. path))
  local formatted = pipe:read "a"
  local parsed = pipe:close()
  os.remove(path)

  local restored = 0
  return parsed
    and map_tokens(formatted, function(token)
      if is_stand_in[token] or token == "0xFEED" then
        restored = restored + 1
        return originals[restored]
      end
      return (token:gsub("__(c[lo][on]s[et])_$", " <%1>"))
    end)
end

local only_check = arg[1] == "--check"
local failed = false
for i = only_check and 2 or 1, #arg do
  local file <close> = assert(io.open(arg[i]))
  local source = file:read "a"
  local formatted = format(source)
  if not formatted or (only_check and formatted ~= source) then
    io.stderr:write(arg[i], formatted and ": not formatted\n" or ": StyLua can't parse it\n")
    failed = true
  elseif formatted ~= source then
    assert(assert(io.open(arg[i], "w")):write(formatted)):close()
  end
end
os.exit(not failed)
