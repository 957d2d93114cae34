-- Points and polynomials on the interval from 0 to 1, and their tensor products.

local basis = {}

-- The Legendre polynomial of degree n at x, and the one before it.
local function legendre(n, x)
  local value, before = 1.0, 0.0
  for k = 1, n do
    value, before = ((2 * k - 1) * x * value - (k - 1) * before) / k, value
  end
  return value, before
end

---The roots of the Legendre polynomial, by Newton's method.
---@param count integer
---@return number[] points
---@return number[] weights
function basis.gauss(count)
  local points, weights = {}, {}
  for i = 1, count do
    local x, slope = -math.cos(math.pi * (i - 0.25) / (count + 0.5)), nil
    for _ = 1, 12 do
      local value, before = legendre(count, x)
      slope = count * (x * value - before) / (x * x - 1)
      x = x - value / slope
    end
    points[i], weights[i] = (x + 1) / 2, 1 / ((1 - x * x) * slope * slope)
  end
  return points, weights
end

---The ends, and the extrema of the Legendre polynomial between them.
---@param count integer
---@return number[] points
---@return number[] weights
function basis.lobatto(count)
  local points, weights, degree = {}, {}, count - 1
  for i = 1, count do
    local x = -math.cos(math.pi * (i - 1) / degree)
    for _ = 1, 12 do
      local value, before = legendre(degree, x)
      x = x - (x * value - before) / (count * value)
    end
    points[i], weights[i] = (x + 1) / 2, 1 / (degree * count * legendre(degree, x) ^ 2)
  end
  return points, weights
end

---The Lagrange polynomials of the nodes, with a row for each point.
---@param nodes number[]
---@param points number[]
---@return number[][] values
---@return number[][] slopes
function basis.lagrange(nodes, points)
  local values, slopes = {}, {}
  for q, x in ipairs(points) do
    values[q], slopes[q] = {}, {}
    for i, node in ipairs(nodes) do
      local value, slope = 1.0, 0.0
      for j, other in ipairs(nodes) do
        if j ~= i then
          value, slope =
            value * (x - other) / (node - other), (slope * (x - other) + value) / (node - other)
        end
      end
      values[q][i], slopes[q][i] = value, slope
    end
  end
  return values, slopes
end

---The transpose, with each entry raised to a power.
---@param matrix number[][]
---@param power integer
---@return number[][]
function basis.transpose(matrix, power)
  local result = {}
  for column = 1, #matrix[1] do
    result[column] = {}
    for row, entries in ipairs(matrix) do
      result[column][row] = entries[column] ^ power
    end
  end
  return result
end

---Applies a matrix along each axis of a tensor whose first axis varies fastest. Each pass works on
---the fastest axis and makes it the slowest, so the order is the same again at the end.
---@param matrices number[][][]
---@param values number[]
---@return number[]
function basis.contract(matrices, values)
  for _, matrix in ipairs(matrices) do
    local columns, result = #matrix[1], {}
    for _, row in ipairs(matrix) do
      for start = 0, #values - 1, columns do
        local sum = 0.0
        for j = 1, columns do
          sum = sum + row[j] * values[start + j]
        end
        result[#result + 1] = sum
      end
    end
    values = result
  end
  return values
end

---The index along an axis, from 0, of entry i of such a tensor.
---@param i integer
---@param extents integer[]
---@param axis integer
---@return integer
function basis.index(i, extents, axis)
  local rest = i - 1
  for earlier = 1, axis - 1 do
    rest = rest // extents[earlier]
  end
  return rest % extents[axis]
end

return basis
