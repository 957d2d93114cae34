-- Words a compiler's errors by the user's own lines.

local core = require "gpuport.core"

local errors = {}

---The name that compilers know the user's text by.
errors.source_name = "kernel_source"

local MAX_SHOWN = 3

---Where the source stands in a script on the call stack, if it is written there as it is.
---@param source string
---@return string? file
---@return integer? first_line
local function find_in_scripts(source)
  for level = 2, debug and core.is_open "files" and 20 or 0 do
    local frame = debug.getinfo(level, "S")
    local file <close> = frame and frame.source:find "^@" and io.open(frame.source:sub(2), "rb")
      or nil
    local script = file and file:read(1 << 24)
    script = script and script:gsub("\r\n", "\n")
    local start = script and script:find(source, 1, true)
    if script and start then
      return frame.short_src, select(2, script:sub(1, start - 1):gsub("\n", "")) + 1
    end
  end
end

---The line's number and the complaint, from gcc, clang or NVRTC.
---@param line string
---@return integer?
---@return string
local function read_place(line)
  local number, rest = line:match(errors.source_name .. "[:(](%d+)%)?:%d*:? *(.*)")
  return number and math.tointeger(tonumber(number)), rest
end

---@param log string
---@return {line: integer, text: string}[]
local function list_errors(log)
  local found, in_macro = {}, nil
  for line in log:gmatch "[^\n]+" do
    local number, rest = read_place(line)
    local text = (rest or line):match "error[^:]*: (.*)"
    if number and (text or in_macro) then
      table.insert(found, { line = number, text = text or in_macro })
    end
    in_macro = not number and (text or in_macro) or nil
  end
  return found
end

---@param name string
---@param device gpuport.Device
---@param source string
---@param log string
---@return string
function errors.describe(name, device, source, log)
  local found = list_errors(log)
  local lines = { ("kernel %s doesn't compile for %s:"):format(name, device.label) }
  if #found == 0 then
    return lines[1] .. "\n" .. log
  end
  local own_lines = {}
  for line in (source .. "\n"):gmatch "([^\n]*)\n" do
    table.insert(own_lines, line:match "%S.*" or "")
  end
  local file, first_line = find_in_scripts(source)
  for i = 1, math.min(#found, MAX_SHOWN) do
    local number = math.min(found[i].line, #own_lines)
    local place = file and ("%s:%d"):format(file, first_line + number - 1)
      or ("line %d of its source"):format(number)
    table.insert(lines, ("%s: %s\n    %s"):format(place, found[i].text, own_lines[number]))
  end
  return table.concat(lines, "\n")
end

return errors
