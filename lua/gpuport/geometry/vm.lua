-- Writes a shape as one of Fidget's .vm files.

local arguments = require "gpuport.geometry.arguments"
local builders = require "gpuport.geometry.builder"
local check = require "gpuport.check"
local core = require "gpuport.core"

local vm = {}

local mesh_extensions = { stl = true, ply = true, obj = true }

local opcodes = { log = "ln" }
local same = "abs neg sqrt floor ceil sin cos tan asin acos atan exp rand "
  .. "add sub div min max atan2 mix"
for op in same:gmatch "%S+" do
  opcodes[op] = op
end

-- The other operations, from Fidget's. `op(name, a, b)` writes a clause; an operand is a clause's
-- name or a number.
local spelled = {}

local function choose(op, condition, a, b)
  return op(
    "add",
    op("and", op("not", op("not", condition)), a),
    op("and", op("not", condition), b)
  )
end

local function exp_pair(op, combine, a)
  return op("mul", op(combine, op("exp", a), op("exp", op("neg", a))), 0.5)
end

-- stylua: ignore start
function spelled.copy(_, a) return a end
function spelled.mul(op, a, b) return a == b and op("square", a) or op("mul", a, b) end
function spelled.sign(op, a) return op("compare", a, 0) end
function spelled.trunc(op, a) return op("mul", op("compare", a, 0), op("floor", op("abs", a))) end
function spelled.idiv(op, a, b) return op("floor", op("div", a, b)) end
function spelled.hypot(op, a, b) return op("sqrt", op("add", op("square", a), op("square", b))) end
function spelled.exp2(op, a) return op("exp", op("mul", a, math.log(2))) end
function spelled.expm1(op, a) return op("sub", op("exp", a), 1) end
function spelled.log2(op, a) return op("div", op("ln", a), math.log(2)) end
function spelled.log10(op, a) return op("div", op("ln", a), math.log(10)) end
function spelled.log1p(op, a) return op("ln", op("add", a, 1)) end
function spelled.sinh(op, a) return exp_pair(op, "sub", a) end
function spelled.cosh(op, a) return exp_pair(op, "add", a) end
function spelled.eq(op, a, b) return op("not", op("compare", a, b)) end
function spelled.ne(op, a, b) return op("not", spelled.eq(op, a, b)) end
function spelled.lt(op, a, b) return op("not", op("add", op("compare", a, b), 1)) end
function spelled.le(op, a, b) return op("or", spelled.lt(op, a, b), spelled.eq(op, a, b)) end
spelled["not"] = function(op, a) return op("not", a) end
spelled["and"] = function(op, a, b) return op("and", a, b) end
spelled["or"] = function(op, a, b) return op("or", a, b) end
spelled.xor, spelled.where = spelled.ne, choose
-- stylua: ignore end

function spelled.tanh(op, a)
  return op("sub", 1, op("div", 2, op("add", op("exp", op("add", a, a)), 1)))
end

-- Fidget's is never negative, and Lua's has the sign of b.
function spelled.mod(op, a, b)
  local sign = op("compare", b, 0)
  return op("mul", op("mod", op("mul", a, sign), b), sign)
end

-- Fidget's halves go away from zero, and ours to the even number.
function spelled.round(op, a)
  local is_half = spelled.eq(op, op("mod", a, 1), 0.5)
  return choose(op, is_half, op("mul", op("round", op("mul", a, 0.5)), 2), op("round", a))
end

-- An exponent that isn't a constant may turn out to be whole, and then any base is allowed.
local function any_power(op, a, b)
  local size = op("exp", op("mul", op("ln", op("abs", a)), b))
  local of_negative = choose(op, op("mod", b, 2), op("neg", size), size)
  of_negative = choose(op, op("mod", b, 1), 0 / 0, of_negative)
  return choose(op, b, choose(op, spelled.lt(op, a, 0), of_negative, size), 1)
end

function spelled.pow(op, a, b)
  if type(b) ~= "number" then
    return any_power(op, a, b)
  end
  local whole = math.tointeger(b)
  if not whole then
    return op("exp", op("mul", op("ln", a), b))
  elseif whole < 0 then
    return op("div", 1, spelled.pow(op, a, -b))
  elseif whole <= 1 then
    return whole == 0 and 1 or a
  end
  local even = op("square", spelled.pow(op, a, whole // 2))
  return whole % 2 == 0 and even or op("mul", even, a)
end

local function number_text(number)
  -- The host's locale may write a decimal comma.
  return number ~= number and "NaN" or (("%.17g"):format(number):gsub("[^%w+-]+", "."))
end

local function clause_writer(lines)
  local names = {} -- By a clause's text, so that none is written twice.
  local function named(text)
    if not names[text] then
      names[text] = ("_%x"):format(#lines)
      lines[#lines + 1] = names[text] .. " " .. text .. "\n"
    end
    return names[text]
  end
  local function name_of(operand)
    return type(operand) == "number" and named("const " .. number_text(operand)) or operand
  end
  return function(opcode, a, b)
    return named(table.concat({ opcode, name_of(a), name_of(b) }, " "))
  end
end

local function write_node(op, graph, node, written)
  local name, value = graph.op[node], graph.value[node]
  local a, b, c = written[graph.a[node]], written[graph.b[node]], written[graph.c[node]]
  if name == "constant" then
    return value == true and 1 or value or 0
  elseif name == "input" then
    return op("var-" .. ("xyz"):sub(value, value))
  elseif opcodes[name] then
    return op(opcodes[name], a, b)
  elseif not spelled[name] then
    check.fail("a .vm file can't hold the shape, since the format has no %s", name)
  end
  return spelled[name](op, a, b, c)
end

---@param shape gpuport.Solid
---@param values table<string, number> Of its parameters.
---@param path string
function vm.save(shape, values, path)
  if type(path) == "string" and mesh_extensions[path:lower():match "%.(%w+)$"] then
    check.fail('can\'t save "%s" from a field; use tape:surface(box):save(path)', path)
  end
  arguments.extension(path, "save", { "vm" })
  local graph = builders.new(values, true):graph_of(shape)
  local lines, written = {}, {}
  local op = clause_writer(lines)
  for node = 1, #graph.op do
    written[node] = write_node(op, graph, node, written)
  end
  -- The last clause is the result.
  local result = written[graph.outputs[1]]
  if result ~= lines[#lines]:match "%S+" then
    local text = type(result) == "number" and "const " .. number_text(result)
    lines[#lines + 1] = "result " .. (text or ("max %s %s"):format(result, result)) .. "\n"
  end
  core.save_vm(path, table.concat(lines))
end

return vm
