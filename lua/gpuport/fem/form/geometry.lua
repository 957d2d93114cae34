-- A point's geometry as expressions. The leaves are the first inputs of a set-up tape, in the order
-- of src/fem/kernels/tapes.h.

local expression = require "gpuport.fem.form.expression"
local tensor = require "gpuport.tensor"

local geometry = { input_count = 17 }

local function leaf(number)
  return expression.leaf("geometry", "", number)
end

geometry.volume, geometry.weight = leaf(10), leaf(11)
geometry.x, geometry.normal = { leaf(12), leaf(13), leaf(14) }, { leaf(15), leaf(16), leaf(17) }

---@param node gpuport._Node
---@return integer? axis If it is a coordinate of the point.
function geometry.axis_of(node)
  for axis, coordinate in ipairs(geometry.x) do
    if node == coordinate then
      return axis
    end
  end
end

---The derivative of a reference coordinate by a physical one.
---@param reference integer
---@param physical integer
---@return gpuport._Node
function geometry.inverse(reference, physical)
  return leaf(3 * reference + physical - 3)
end

---The side of the square or cube that has the cell's volume, or whose corner a simplex would be.
---@param dim integer
---@return gpuport._Node
function geometry.cell_size(dim)
  local inputs = {}
  local graph = require("gpuport.tracing").trace_own_function(function(...)
    local entries, rows = { ... }, {}
    for a = 1, dim do
      rows[a] = table.move(entries, dim * a - dim + 1, dim * a, 1, {})
    end
    return (tensor.matrix(rows):det() ^ 2) ^ (-0.5 / dim)
  end, dim * dim)
  for k = 0, dim * dim - 1 do
    inputs[k + 1] = geometry.inverse(k // dim + 1, k % dim + 1)
  end
  return expression.from_graph(graph, inputs)[1]
end

---What a function of each component has at a point: `terms[component][axis]`, where axis 0 is the
---value. For a test function they are what multiplies those.
---@alias (private) gpuport._Terms table<integer, gpuport._Node>[]

local function transformed(terms, dim, entry)
  local result = {}
  for component, own in ipairs(terms) do
    result[component] = { [0] = own[0] }
    for to = 1, dim do
      local sum = expression.zero
      for from = 1, dim do
        sum = sum + entry(to, from) * own[from]
      end
      result[component][to] = sum
    end
  end
  return result
end

---From derivatives along the reference axes to those along x, y and z.
---@param terms gpuport._Terms
---@param dim integer
---@return gpuport._Terms
function geometry.to_physical(terms, dim)
  return transformed(terms, dim, function(physical, reference)
    return geometry.inverse(reference, physical)
  end)
end

---Fluxes go the other way.
---@param fluxes gpuport._Terms
---@param dim integer
---@return gpuport._Terms
function geometry.to_reference(fluxes, dim)
  return transformed(fluxes, dim, geometry.inverse)
end

return geometry
