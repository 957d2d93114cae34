-- Random arrays, from the same Philox4x32-10 words as on every other device.

local Array = require "gpuport.fallback.arrays"
local numbers = require "gpuport.fallback.numbers"
local objects = require "gpuport.fallback.objects"

local core = objects.core

local LOW = 0xffffffff

local function philox(seed, stream, counter)
  local a, b, c, d = counter & LOW, counter >> 32, stream & LOW, stream >> 32
  for round = 0, 9 do
    local times_a, times_c = a * 0xD2511F53, c * 0xCD9E8D57
    a, b = (times_c >> 32 ~ b ~ seed + round * 0x9E3779B9) & LOW, times_c & LOW
    c, d = (times_a >> 32 ~ d ~ (seed >> 32) + round * 0xBB67AE85) & LOW, times_a & LOW
  end
  return a, b, c, d
end

local function fraction(high, low)
  return (high >> 1) * 0x1p-31 + (low >> 10) * 0x1p-53
end

-- Each counter gives two elements.
local function fill_pairs(self, seed, stream, make_pair)
  local array = Array.check(self)
  local dtype = numbers.dtypes[array.dtype]
  if not dtype.is_float then
    objects.fail('these numbers need a float dtype, got "%s"', array.dtype)
  end
  seed = objects.integer(seed, "the seed")
  for i = 1, array.size, 2 do
    local first, second = make_pair(philox(seed, stream, i // 2))
    array.data[i], array.data[i + 1] = dtype.fit(first), i < array.size and dtype.fit(second) or nil
  end
  return self
end

function core.fill_uniform(self, seed, stream)
  local is_single = self.dtype == "f32"
  return fill_pairs(self, seed, stream, function(a, b, c, d)
    if is_single then
      return (a >> 8) * 0x1p-24, (c >> 8) * 0x1p-24
    end
    return fraction(a, b), fraction(c, d)
  end)
end

-- These two use series, so that the bits don't depend on the C library.
local function series_log(x)
  local exponent, series = 0, 0
  while x < math.sqrt(0.5) do
    x, exponent = 2 * x, exponent - 1
  end
  local ratio = (x - 1) / (x + 1)
  for power = 19, 1, -2 do
    series = series * (ratio * ratio) + 2 / power
  end
  return exponent * 0.6931471805599453 + ratio * series
end

local function point_on_circle(angle)
  local cosine, sine = 1, 1
  for power = 16, 2, -2 do
    cosine = 1 - cosine * (angle * angle * (1 / (power * (power - 1))))
    sine = 1 - sine * (angle * angle * (1 / (power * (power + 1))))
  end
  return cosine, sine * angle
end

-- Box and Muller's method. Two spare bits carry a quarter of the circle onto the others.
function core.fill_normal(self, seed, stream, mean, deviation)
  objects.number(mean, "the mean")
  if not (objects.number(deviation, "std") >= 0) then
    objects.expected(deviation, "std", "at least 0")
  end
  return fill_pairs(self, seed, stream, function(a, b, c, d)
    local radius = math.sqrt(-2 * series_log(1 - fraction(a, b))) * (1 - (d & 2))
    local x, y = point_on_circle((fraction(c, d) - 0.5) * (math.pi / 2))
    x, y = mean + deviation * (radius * x), mean + deviation * (radius * y)
    return d & 1 == 0 and x or y, d & 1 == 0 and y or x
  end)
end

-- The upper half of the product of two unsigned integers.
local function high_product(a, b)
  local middle = (a >> 32) * (b & LOW) + ((a & LOW) * (b & LOW) >> 32)
  return (a >> 32) * (b >> 32) + (middle >> 32) + ((a & LOW) * (b >> 32) + (middle & LOW) >> 32)
end

-- Scales a fraction of 128 bits to the range.
function core.fill_random_integers(self, seed, stream, low, high)
  local array = Array.check(self)
  if numbers.dtypes[array.dtype].is_float then
    objects.fail('these numbers need an integer dtype, got "%s"', array.dtype)
  end
  low = Array.element(low, array.dtype, "the lowest value")
  high = Array.element(high, array.dtype, "the highest value")
  if high < low then
    objects.fail("the range from %d to %d is empty", low, high)
  end
  local count = high - low + 1 -- 0 stands for 2^64.
  for i = 1, array.size do
    local a, b, c, d = philox(objects.integer(seed, "the seed"), stream, i - 1)
    local upper = a << 32 | b
    local carries = math.ult(upper * count + high_product(c << 32 | d, count), upper * count)
    array.data[i] = low
      + (count == 0 and upper or high_product(upper, count) + (carries and 1 or 0))
  end
  return self
end

function core.fresh_seed()
  return math.random(0)
end
