-- Finds the jumps and peaks in time of a problem's data, which long steps would pass unseen.

local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local gp = require "gpuport"
local numbers = require "gpuport.tracing.numbers"
local point_terms = require "gpuport.fem.form.point_terms"

local events = {}

local SAMPLES = 4096
local PLACES = 5
local PROMINENCE = 0.1 -- Of a peak, and
local SMALLEST_JUMP = 0.01 -- of a jump, as shares of the signal's range.

---Some step must end from `first` to `last`, and one that would pass both ends at `time`.
---@class (private) gpuport._Event
---@field time number For a jump, the last one before it.
---@field first number
---@field last number
---@field is_jump? boolean

---@alias (private) gpuport._Signal fun(t: number): number

local function as_number(value)
  return value == true and 1 or math.type(value) and math.abs(value) < math.huge and value or 0
end

---A few points, each as x, y and z, that lie unevenly among some.
---@param points gpuport.Array
---@param mask? gpuport.Array Which of them to choose from.
---@return number[][]
function events.places(points, mask)
  local counts, places = mask and mask:astype("i64"):cumsum(), {}
  local count = counts and #counts > 0 and counts[#counts] or counts and 0 or #points
  for k = 1, math.min(PLACES, count) do
    local rank = math.floor(k * 0.618034 % 1 * count) + 1
    places[k] = points[counts and gp.ge(counts, rank):argmax() or rank]:totable()
    places[k][3] = places[k][3] or 0.0
  end
  return places
end

local function leaf_signal(leaf, given, place)
  local input = leaf.kind == "input" and given[leaf.name]
  local axis = geometry.axis_of(leaf) or leaf.name == "@x" and leaf.number
  if axis then
    return place[axis]
  elseif input and leaf.name == "t" and input.numbers then
    return function(t)
      return t
    end
  end
  return input and input.numbers and input.numbers[leaf.number] + 0.0 or false
end

local function at(signal, t)
  if type(signal) == "function" then
    return signal(t)
  end
  return signal
end

---Each node's value as a number or a function of time. It is false if that needs a field.
local function signals_at(given, place, list)
  return expression.memoized(function(node, of)
    if node.op == "leaf" or node.op == "constant" then
      return node.value or leaf_signal(node, given, place)
    end
    local operands, is_known, varies = {}, true, false
    for k, operand in ipairs(node) do
      operands[k] = of(operand)
      is_known, varies = is_known and operands[k], varies or type(operands[k]) == "function"
    end
    if not is_known then
      return false
    end
    local operation, a, b, c = numbers.operations[node.op], table.unpack(operands)
    local time, value
    local function signal(t)
      if t ~= time then
        time, value = t, as_number(operation(at(a, t), node.value or at(b, t), at(c, t)))
      end
      return value
    end
    list[node] = varies and signal or nil
    return varies and signal or signal(0)
  end)
end

---Adds every part of an integral's fluxes that depends on the time and on no field.
---@param signals gpuport._Signal[]
---@param integral gpuport._Integral
---@param places number[][]
function events.add_signals(signals, integral, places)
  local roots = {}
  for _, fluxes in pairs(integral.fluxes) do
    local list = point_terms.list(fluxes)
    table.move(list, 1, #list, #roots + 1, roots)
  end
  local has_geometry = expression.memoized(function(node, of)
    return node.kind == "geometry"
      or node.name == "@x"
      or node[1] and of(node[1])
      or node[2] and of(node[2])
      or node[3] and of(node[3])
      or false
  end)
  for k, place in ipairs(places) do
    local by_node = {}
    local signal_of = signals_at(integral.given, place, by_node)
    for _, node in ipairs(expression.walk(roots)) do
      signal_of(node)
      signals[#signals + 1] = (k == 1 or has_geometry(node)) and by_node[node] or nil
    end
  end
end

---Bisects for as long as one half keeps most of the change.
local function find_jump(signal, early, late, before, after)
  local change = math.abs(after - before)
  while math.abs(after - before) > 0.75 * change do
    local middle = (early + late) / 2
    if middle <= early or middle >= late or late - early < 1e-30 * (math.abs(late) + 1) then
      return { time = early, first = early, last = early, is_jump = true }
    end
    local value = signal(middle)
    if math.abs(value - before) > math.abs(after - value) then
      late, after = middle, value
    else
      early, before = middle, value
    end
  end
end

---The top of a peak that is narrower than the samples' spacing.
local function climb(signal, time, spacing, sign)
  local height = sign * signal(time)
  for _ = 1, 20 do
    spacing = spacing / 2
    for _, other in ipairs { time - spacing, time + spacing } do
      if sign * signal(other) > height then
        time, height = other, sign * signal(other)
      end
    end
  end
  return time
end

local function peak_at(signal, times, values, top, sign, drop)
  local first, last = top, top
  while first > 1 and sign * (values[top] - values[first - 1]) < drop do
    first = first - 1
  end
  while last < #values and sign * (values[top] - values[last + 1]) < drop do
    last = last + 1
  end
  if first < last then
    return { time = times[top], first = times[first], last = times[last] }
  end
  local time = climb(signal, times[top], times[2] - times[1], sign)
  return { time = time, first = time, last = time }
end

local function add_events(list, signal, times, values)
  local low, high = math.min(table.unpack(values)), math.max(table.unpack(values))
  if high - low <= 1e-12 * math.max(high, -low) then
    return
  end
  local drop, top, sign = PROMINENCE * (high - low), 1, 0
  for k = 2, #values do
    if math.abs(values[k] - values[k - 1]) > SMALLEST_JUMP * (high - low) then
      list[#list + 1] = find_jump(signal, times[k - 1], times[k], values[k - 1], values[k])
    end
    local rise = values[k] - values[top]
    if sign * rise > 0 then
      top = k
    elseif math.abs(rise) > drop then
      list[#list + 1] = sign ~= 0 and peak_at(signal, times, values, top, sign, drop) or nil
      top, sign = k, rise > 0 and 1 or -1
    end
  end
end

---@param signals gpuport._Signal[]
---@param from number
---@param to number
---@return gpuport._Event[] events In the order of their `last`.
function events.find(signals, from, to)
  local times, values, list = {}, {}, {}
  for k = 0, #signals > 0 and SAMPLES or -1 do
    times[k + 1] = from + (to - from) * k / SAMPLES
    for number, signal in ipairs(signals) do
      values[number] = values[number] or {}
      values[number][k + 1] = as_number(signal(times[k + 1]))
    end
  end
  for number, signal in ipairs(signals) do
    add_events(list, function(t)
      return as_number(signal(t))
    end, times, values[number])
  end
  table.sort(list, function(a, b)
    return a.last < b.last
  end)
  return list
end

return events
