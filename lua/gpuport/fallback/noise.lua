-- Perlin's gradient noise, and the hashes of .vm files, as src/geometry/kernels/noise.h has them.

local LOW = 0xffffffff

local noise = {}

-- The PCG hash.
local function hash(value)
  local state = (value * 747796405 + 2891336453) & LOW
  local word = (state >> (state >> 28) + 4 ~ state) * 277803737 & LOW
  return word >> 22 ~ word
end

local function bits_of(value)
  return (string.unpack("I4", string.pack("f", value)))
end

local function from_bits(bits)
  return (string.unpack("f", string.pack("I4", bits)))
end

function noise.rand(_, a)
  return from_bits(hash(bits_of(a)) >> 9 | 0x3f800000) - 1
end

function noise.mix(_, a, b)
  return from_bits(hash(bits_of(a) + hash(bits_of(b))))
end

-- Each corner of the cell has a slope towards the middle of one of a cube's twelve edges.
function noise.noise(seed, ...)
  local point, sum = { ... }, 0
  for corner = 0, 7 do
    local code, weight, offsets = hash(seed), 1, {}
    for axis = 3, 1, -1 do
      local cell, side = point[axis] // 1, corner >> axis - 1 & 1
      local t = point[axis] - cell
      local fade = t * t * t * (t * (t * 6 - 15) + 10)
      code = hash((math.abs(cell) < 1e18 and math.tointeger(cell) or 0) + side + code)
      weight, offsets[axis] = weight * (side == 1 and fade or 1 - fade), t - side
    end
    table.remove(offsets, (code >> 2) % 3 + 1)
    sum = sum + weight * ((1 - 2 * (code & 1)) * offsets[1] + (1 - (code & 2)) * offsets[2])
  end
  return sum
end

return noise
