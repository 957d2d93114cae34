-- Reads and writes Fidget's .vm files: a name, an opcode and its operands on each line.

local objects = require "gpuport.fallback.objects"

local core = objects.core

local arities = {}
for arity, names in ipairs {
  "neg abs sqrt square recip floor ceil round sin cos tan asin acos atan ln exp not rand",
  "add sub mul div min max atan2 compare mod and or mix",
} do
  for name in names:gmatch "%S+" do
    arities[name] = arity
  end
end

local variables = { ["var-x"] = 1, ["var-y"] = 2, ["var-z"] = 3 }
local special_numbers = { inf = math.huge, infinity = math.huge, nan = 0 / 0 }

-- The opcodes that aren't operations of a graph. `node(op, a, b, c)` appends one, and takes floats
-- as constants.
-- stylua: ignore
local spelled = {
  square = function(node, a) return node("mul", a, a) end,
  recip = function(node, a) return node("div", 1.0, a) end,
  ln = function(node, a) return node("log", a) end,
  mod = function(node, a, b) return node("mod", a, node("abs", b)) end,
  ["not"] = function(node, a) return node("where", a, 0.0, 1.0) end,
  ["and"] = function(node, a, b) return node("where", a, b, a) end,
  ["or"] = function(node, a, b) return node("where", a, a, b) end,
}

function spelled.compare(node, a, b)
  return node("where", node("eq", a, b), 0.0, node("sign", node("sub", a, b)))
end

function spelled.round(node, a) -- Halves go away from zero.
  local whole = node("trunc", a)
  local step = node("trunc", node("mul", node("sub", a, whole), 2.0))
  return node("where", node("eq", a, whole), a, node("add", whole, step))
end

local function new_graph()
  local graph = { op = {}, a = {}, b = {}, c = {}, value = {}, outputs = {} }
  local function leaf(op, value)
    table.insert(graph.op, op)
    graph.value[#graph.op] = value
    return #graph.op
  end
  local function operand(given)
    return math.type(given) == "float" and leaf("constant", given) or given
  end
  local function node(op, a, b, c)
    a, b, c = operand(a), operand(b), operand(c)
    local place = leaf(op)
    graph.a[place], graph.b[place], graph.c[place] = a, b, c
    return place
  end
  return graph, leaf, node
end

local function read_number(word)
  local sign, name = word:lower():match "^([+-]?)(%a+)$"
  local special = special_numbers[name]
  return special and (sign == "-" and -special or special)
    or not word:find "[xX]" and tonumber(word:find "[.eE]" and word or word .. ".0")
end

function core.load_vm(path)
  local file <close>, problem = io.open(path, "rb")
  local text = file and file:read "a" or objects.fail("can't read %s", problem or path)
  local graph, leaf, node = new_graph()
  local named, line_number = {}, 0
  local function fail(format, ...)
    objects.fail("%s:%d: " .. format, path, line_number, ...)
  end

  local function read_clause(next_word)
    local function word(what)
      return next_word() or fail("the line ends where %s should be", what)
    end
    local written = word "an opcode" --[[@as string]]
    local opcode, operands = written:lower(), {}
    if variables[opcode] then
      return leaf("input", variables[opcode])
    elseif opcode == "const" then
      local given = word "a number"
      return leaf("constant", read_number(given) or fail('expected a number, got "%s"', given))
    end
    for k = 1, arities[opcode] or fail('unknown opcode "%s"', written) do
      local name = word "an operand"
      operands[k] = named[name] or fail('"%s" isn\'t defined on an earlier line', name)
    end
    local a, b = operands[1], operands[2]
    return spelled[opcode] and spelled[opcode](node, a, b) or node(opcode, a, b)
  end

  for line in text:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n"):gmatch "([^\n]*)\n?" do
    line_number = line_number + 1
    local next_word = line:gmatch "%S+"
    local name = next_word()
    if name and not name:find "^#" then
      named[name] = read_clause(next_word)
      graph.outputs[1] = named[name]
    end
  end
  return graph.outputs[1] and graph or fail "the file has no clauses"
end

-- Under a temporary name first, so that a failure leaves the old file whole.
function core.save_vm(path, text)
  local temporary = ("%s.%x.tmp"):format(path, math.random(0))
  local file, problem = io.open(temporary, "wb")
  if file then
    problem = select(2, file:write(text))
    problem = select(2, file:close()) or problem or select(2, os.rename(temporary, path))
  end
  if problem then
    os.remove(temporary)
    objects.fail("can't write %s: %s", path, problem)
  end
end
