-- Numbers that depend on variables, which get their values later: a shape's parameters, and the
-- numbers that a stencil is called with.

local scalar = {}

---@class (private) gpuport._Scalar
---@field name? any A variable's.
---@field _compute? function Of the operands, which are the list part.

---`compute(...)`, now if no operand varies. Otherwise it has the class of the first that does.
---@param compute function
---@param ... any Up to three numbers, booleans or scalars.
---@return any
function scalar.lift(compute, ...)
  for _, operand in ipairs { ... } do
    if type(operand) == "table" then
      return setmetatable({ _compute = compute, ... }, getmetatable(operand))
    end
  end
  return compute(...)
end

---A function that gives the value of a scalar or a plain number, and computes nothing twice.
---@param value_of fun(variable: table): number
---@return fun(quantity: any): number
function scalar.evaluator(value_of)
  local known = {}
  local function evaluate(node)
    if type(node) ~= "table" then
      return node
    elseif known[node] == nil and node._compute then
      local count, a, b = #node, evaluate(node[1]), evaluate(node[2])
      if count == 3 then
        known[node] = node._compute(a, b, evaluate(node[3]))
      elseif count == 2 then
        known[node] = node._compute(a, b)
      else
        known[node] = node._compute(a)
      end
    elseif known[node] == nil then
      known[node] = value_of(node)
    end
    return known[node]
  end
  return evaluate
end

---For quantities that are evaluated again and again, since this allocates nothing then.
---@param quantities table<any, gpuport._Scalar>
---@return fun(variables: table<any, number>, values: table) # Sets a value for each quantity's key.
function scalar.compile(quantities)
  local known, places, variables, steps = {}, {}, {}, {}
  local function place_of(node)
    if node ~= nil and (type(node) ~= "table" or not places[node]) then
      local is_step = type(node) == "table" and node._compute
      local step = is_step and { place_of(node[1]), place_of(node[2]), place_of(node[3]) }
      known[#known + 1] = type(node) ~= "table" and node
      if step then
        step.compute, step.place, steps[#steps + 1] = node._compute, #known, step
      elseif type(node) == "table" then
        variables[#known] = node.name
      else
        return #known
      end
      places[node] = #known
    end
    return places[node]
  end
  local results = {}
  for key, quantity in pairs(quantities) do
    results[key] = place_of(quantity)
  end
  return function(given, values)
    for place, name in next, variables do
      known[place] = given[name] * 1.0 -- Integers would overflow.
    end
    for i = 1, #steps do
      local step = steps[i]
      local a, b, c = step[1], step[2], step[3]
      if c then
        known[step.place] = step.compute(known[a], known[b], known[c])
      elseif b then
        known[step.place] = step.compute(known[a], known[b])
      else
        known[step.place] = step.compute(known[a])
      end
    end
    for key, place in next, results do
      values[key] = known[place]
    end
  end
end

return scalar
