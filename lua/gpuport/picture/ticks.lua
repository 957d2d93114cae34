-- Round numbers along a scale, and numbers as labels.

local ticks = {}

local superscripts = { [0] = "⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹" }

local function decimal(format, value)
  return (format:format(value):gsub(",", "."):gsub("^%-", "−")) -- Whatever the locale is.
end

local function ten_to(exponent)
  local digits = tostring(math.abs(exponent)):gsub("%d", function(digit)
    return superscripts[tonumber(digit)]
  end)
  return "10" .. (exponent < 0 and "⁻" or "") .. digits
end

local function exponent_of(value)
  return math.floor(math.log(math.abs(value), 10) + 1e-12)
end

---The power of ten that numbers up to this size are written with, or 0 for none.
local function shared_exponent(size)
  local exponent = size > 0 and exponent_of(size) or 0
  return (exponent >= 6 or exponent < -3) and math.max(exponent, -307) or 0
end

---The greatest of 1, 2 and 5 times a power of ten that isn't above a positive number.
---@param value number
---@return number
function ticks.round_down(value)
  local power = 10.0 ^ exponent_of(value)
  local leading = value / power * (1 + 1e-12)
  return power * (leading >= 5 and 5 or leading >= 2 and 2 or 1)
end

---A number with no more digits than it needs.
---@param value number
---@param digits? integer At most this many are significant. By default 4.
---@return string
function ticks.label(value, digits)
  if value == 0 then
    return "0"
  end
  local exponent = shared_exponent(math.abs(value))
  local leading = value / 10.0 ^ exponent
  local decimals = math.max((digits or 4) - 1 - exponent_of(leading), 0)
  local text = decimal("%." .. decimals .. "f", leading)
  text = decimals > 0 and text:gsub("%.?0*$", "") or text
  return exponent == 0 and text or text .. "×" .. ten_to(exponent)
end

---Evenly spaced round values from `low` to `high`, with labels that have the same decimals.
---@param low number
---@param high number
---@param most integer At least 3. There are no more steps than this.
---@return {value: number, label: string}[]
function ticks.between(low, high, most)
  local least_step, size = high / most - low / most, math.max(-low, high)
  if least_step <= math.max(1e-15 * size, 1e-307) then
    return { { value = low / 2 + high / 2, label = ticks.label(low, 6) } }
  end
  local step = ticks.round_down(least_step)
  step = step < least_step * (1 - 1e-9) and ticks.round_down(2.5 * step) or step
  local exponent, list = shared_exponent(size), {}
  local format = ("%%.%df"):format(math.max(exponent - exponent_of(step), 0))
  for count = math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) do
    local label = decimal(format, count * step / 10.0 ^ exponent)
    label = exponent == 0 and label or count == 0 and "0" or label .. "×" .. ten_to(exponent)
    table.insert(list, { value = count * step, label = label })
  end
  return list
end

---The logarithms of some multiples of each power of ten, between two others.
local function multiples(low, high, factors)
  local list = {}
  for exponent = math.floor(low), math.floor(high + 1e-9) do
    for _, factor in ipairs(factors) do
      local value = exponent + math.log(factor, 10)
      if value >= low - 1e-9 and value <= high + 1e-9 then
        table.insert(list, { value = value, label = ticks.label(10 ^ value) })
      end
    end
  end
  return list
end

---As `between`, on a logarithmic scale. The values are logarithms.
---@param low number
---@param high number
---@param most integer
---@return {value: number, label: string}[] labelled
---@return {value: number}[] minor
function ticks.logarithmic(low, high, most)
  local first, last, list = math.ceil(low - 1e-9), math.floor(high + 1e-9), {}
  local minor = high - low < 1.5 * most and multiples(low, high, { 2, 3, 4, 5, 6, 7, 8, 9 }) or {}
  if last > first and (high - low > 1.7 or #multiples(low, high, { 1, 2, 5 }) > most) then
    local stride = math.ceil((last - first) / most)
    stride = stride > 4 and math.tointeger(ticks.round_down(2.4 * stride)) or stride
    minor = stride == 1 and minor or {}
    for exponent = first, last do
      if exponent % stride == 0 then
        table.insert(list, { value = exponent, label = ten_to(exponent) })
      elseif stride <= 5 then
        table.insert(minor, { value = exponent })
      end
    end
    return list, minor
  end
  list = multiples(low, high, { 1, 2, 5 })
  if #list >= 3 then
    return list, minor
  end
  list = {}
  for _, tick in ipairs(ticks.between(10 ^ low, 10 ^ high, math.min(most, 6))) do
    table.insert(
      list,
      tick.value > 0 and { value = math.log(tick.value, 10), label = tick.label } or nil
    )
  end
  return list, {}
end

return ticks
