-- Runs a formula again on plain numbers, where it must agree with its graph. That catches one that
-- changes from run to run or asks for types, and most branches where tests.lua has no hook.

local bytecode = require "gpuport.tracing.bytecode"
local check = require "gpuport.check"
local numbers = require "gpuport.tracing.numbers"

local MAX_CANDIDATES = 40
local WORK = 200000 -- Nodes replayed in all. It limits the samples of a large formula,
local FEWEST_SAMPLES = 4 -- down to this many.

local operations = numbers.operations

local function replay(graph, values)
  local op, a, b, c, value = graph.op, graph.a, graph.b, graph.c, graph.value
  local results = {}
  for node = 1, #op do
    local name = op[node]
    if name == "constant" then
      results[node] = value[node]
    elseif name == "input" then
      results[node] = values[value[node]]
    elseif name == "cast" then
      results[node] = operations.cast(results[a[node]], value[node])
    else
      results[node] = operations[name](results[a[node]], results[b[node]], results[c[node]])
    end
  end
  local outputs = {}
  for k, node in ipairs(graph.outputs) do
    outputs[k] = results[node]
  end
  return outputs
end

local function candidates_for(body)
  local compared, others = bytecode.numbers_in(body)
  local candidates, seen = {}, {}
  for _, list in ipairs { compared, { 0, 1, -1, 2, 3, -2 }, others } do
    for _, candidate in ipairs(list) do
      local is_wanted = list == compared or #candidates < MAX_CANDIDATES
      if is_wanted and candidate == candidate and not seen[candidate] then
        seen[candidate] = true
        table.insert(candidates, candidate + 0.0)
      end
    end
  end
  return candidates
end

-- Calls `try(pick)` for each sample, the likeliest to show a branch first, until it gives true.
-- `pick(k)` is the value of input k.
local function each_sample(candidates, input_count, try)
  local state = 1 -- A generator of our own leaves math.random's sequence to the user.
  local function random(count)
    state = state * 6364136223846793005 + 1442695040888963407
    return (state >> 33) % count + 1
  end
  local function ordinary()
    return random(1000) / 1009
  end
  local function any_candidate()
    return candidates[random(#candidates)]
  end

  local picks = {
    function()
      return candidates[1]
    end,
    ordinary,
    function()
      return -10 * ordinary()
    end,
    function()
      return 0 / 0
    end,
  }
  for _, candidate in ipairs(candidates) do
    table.insert(picks, function()
      return candidate
    end)
  end
  for _, candidate in ipairs(candidates) do
    for chosen = 1, math.min(input_count, 8) do
      table.insert(picks, function(k)
        return (k - chosen) % 8 == 0 and candidate or ordinary()
      end)
    end
  end
  for _ = 1, 16 * math.min(input_count, 4) do
    table.insert(picks, any_candidate)
  end
  for _, pick in ipairs(picks) do
    if try(pick) then
      return
    end
  end
end

local function agree(a, b)
  if type(a) ~= "number" or type(b) ~= "number" then
    return rawequal(a, b)
  end
  return a == b or (a ~= a and b ~= b) or math.abs((a - b) / a) <= 1e-13
end

-- How the formula differs from its graph for these values, or nil.
local function disagreement(graph, run_on, values)
  local replayed, expected = pcall(replay, graph, values)
  if not replayed then
    return nil -- These values don't suit the formula, as 0.5 doesn't suit &.
  end
  local ran, results = pcall(run_on, values)
  if not ran and values[1] ~= values[1] then
    return nil -- NaN can't be a key, where a formula keeps a table of what it has computed.
  elseif not ran then
    return ("it fails (%s)"):format(tostring(results))
  elseif results.n ~= #expected then
    return ("it has %d results, but its trace has %d"):format(results.n, #expected)
  end
  for k, wanted in ipairs(expected) do
    if not agree(wanted, results[k]) then
      return ("it gives %s, but its trace gives %s"):format(results[k], wanted)
    end
  end
end

local function describe(values)
  local texts = {}
  for k = 1, math.min(#values, 8) do
    texts[k] = ("%g"):format(values[k])
  end
  return table.concat(texts, ", ") .. (#values > 8 and ", ..." or "")
end

---Raises unless the formula agrees with its graph.
---@param graph gpuport._Graph
---@param body function The user's function, whose constants are tried.
---@param run_on fun(values: number[]): table The formula's packed results for these inputs.
local function check_samples(graph, body, run_on)
  local samples_left = math.max(WORK // #graph.op, FEWEST_SAMPLES)
  local values, problem = {}, nil
  each_sample(candidates_for(body), #graph.inputs, function(pick)
    for k = 1, #graph.inputs do
      values[k] = pick(k)
    end
    problem = disagreement(graph, run_on, values)
    samples_left = samples_left - 1
    return problem or samples_left == 0
  end)
  if problem then
    check.fail(
      "the formula branches on a traced value, or changes from run to run: on the numbers (%s) %s. "
        .. "Lua can't trace if, and, or, == or ~=; use gp.where with gp.eq, gp.lt, &, | and ~",
      describe(values),
      problem
    )
  end
end

return check_samples
