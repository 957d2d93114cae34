-- Calls a user's function of a point, and gives its results as expressions.

local check = require "gpuport.check"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local tensor = require "gpuport.tensor"
local tracing = require "gpuport.tracing"
local wide = require "gpuport.fem.wide_space"

local trace = {}

---The names that every point has.
trace.reserved = { x = true, h = true, normal = true }

local function shaped(shape, entry)
  if #shape == 0 then
    return entry(1)
  end
  local items = {}
  for i = 1, shape[1] do
    items[i] = #shape == 1 and entry(i)
      or shaped({ shape[2] }, function(j)
        return entry((i - 1) * shape[2] + j)
      end)
  end
  return #shape == 1 and tensor.vector(items) or tensor.matrix(items)
end

---For each name, its shape and a function that gives each entry.
local function list_values(given, dim, on_faces)
  local values = {}
  local function add(name, shape, entry)
    values[name] = { shape = shape, entry = entry }
  end
  add("x", { dim }, function(k)
    return geometry.x[k]
  end)
  local size = geometry.cell_size(dim)
  add("h", {}, function()
    return size
  end)
  if on_faces then
    add("normal", { dim }, function(k)
      return geometry.normal[k]
    end)
  end
  for name, input in pairs(given) do
    add(name, input.shape, function(k)
      return expression.leaf("input", name, k)
    end)
    if input.layout then
      add("grad_" .. name, input.shape[1] and { input.shape[1], dim } or { dim }, function(k)
        return expression.leaf("input", name, (k - 1) // dim + 1, (k - 1) % dim + 1)
      end)
    end
  end
  for name in pairs(given) do
    local whole, count = name:match "^(.+)%[1%]$", 1
    while whole and given[wide.name(whole, count + 1)] do
      count = count + 1
    end
    if whole then
      add(whole, { count }, function(k)
        return expression.leaf("input", wide.name(whole, k), 1)
      end)
      add("grad_" .. whole, { count, dim }, function(k)
        return expression.leaf("input", wide.name(whole, (k - 1) // dim + 1), 1, (k - 1) % dim + 1)
      end)
    end
  end
  return values
end

local function refuse_name(values, name)
  if name == "normal" then
    check.fail "only faces have a normal; give the form a boundary"
  elseif name == "y" or name == "z" then
    check.fail("q.x is the whole point, so write q.x[%d] for %s", name == "y" and 2 or 3, name)
  end
  local names = {}
  for known in pairs(values) do
    names[#names + 1] = not known:find "]$" and known or nil
  end
  table.sort(names)
  check.fail(
    "the point has no %s, only %s; add it to the form's inputs",
    check.describe(name),
    table.concat(names, ", ")
  )
end

local function point_of(values, input)
  return setmetatable({}, {
    __index = function(point, name)
      ---@type any
      local value = values[name] or refuse_name(values, name)
      point[name] = shaped(value.shape, function(k)
        return input(value.entry(k))
      end)
      return point[name]
    end,
  })
end

---Adds a result's entries to a list. Nil and 0 stand for zeros of any shape.
---@param list any[]
---@param result any
---@param shape integer[]
---@param what string
function trace.collect(list, result, shape, what)
  local count = (shape[1] or 1) * (shape[2] or 1)
  if result == nil or math.type(result) and result == 0 then
    for _ = 1, count do
      table.insert(list, 0)
    end
    return
  end
  local found = tensor.shape(result)
  if not found or found[1] ~= shape[1] or found[2] ~= shape[2] then
    local got = found and tensor.describe(found) or check.describe(result)
    check.fail("%s must be %s, got %s", what, tensor.describe(shape), got)
  end
  table.move(tensor.flatten(result), 1, count, #list + 1, list)
end

---@param body function
---@param given gpuport._Inputs
---@param dim integer
---@param on_faces any
---@param flatten fun(...: any): any[] Lists the scalars of the function's results.
---@return gpuport._Node[] results
---@return gpuport._Captures
function trace.run(body, given, dim, on_faces, flatten)
  check.type(body, "function", "the form")
  local values = list_values(given, dim, on_faces)
  local graph = tracing.trace(function(input)
    return table.unpack(flatten(body(point_of(values, input))))
  end, body)
  local captures = graph.captures --[[@as gpuport._Captures]]
  captures.advice = "list it in the form's inputs, and change it with :set"
  return expression.from_graph(graph, graph.inputs), captures
end

return trace
