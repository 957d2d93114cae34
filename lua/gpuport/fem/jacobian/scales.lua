-- The sizes of a Jacobian's rows and blocks, by which fields in any units can be compared.

local fused = require("gpuport.formula.built_in").fused
local gp = require "gpuport"
local object = require "gpuport.object"
local operators = require "gpuport.solver.operators"

local least_share = 1e-60 -- Sizes fall without bound along a chain of fields, as of reactions.

---@class (private) gpuport._Scales
---@field packing gpuport._Packing
---@field rows table<string, table<string, gpuport.Array>> The size of each row's entries in a
---block, by trial and then test field.
---@field blocks table<string, table<string, number>> Their mean.
---@field vectors gpuport.Array[] Of which `rows` has views.
---@field pivots table<string, number> A field's block, with what eliminating the others adds to it.
local Scales = {}
Scales.__index = Scales

local function plus_magnitude(sum, product)
  return sum + gp.abs(product)
end

local function inverse_or_one(size)
  return gp.where(gp.gt(size, 0), 1 / size, 1)
end

---A new vector that is noise on some fields' free DoFs, and zero elsewhere.
---@param packing gpuport._Packing
---@param names string[]
---@param number 1|2|3 Each gives other numbers.
---@return gpuport.Array
function Scales.noise(packing, names, number)
  local x = packing:zeros()
  local fields = packing:split(x)
  for _, name in ipairs(names) do
    local layout = packing.spaces[name]
    local noise <close> = operators.centred_noise(fields[name], number)
    local free <close> = gp.where(layout:fixed(packing.device), 0, layout:own_rows(noise))
    layout:agree(layout:own_rows(fields[name]):assign(free))
  end
  return x
end

local function reach_of(packing, name)
  return packing.reach and packing.reach[name] or packing.spaces
end

local function are_apart(set, other)
  for name in pairs(set) do
    if other[name] then
      return false
    end
  end
  return true
end

---Lists of fields that reach different rows, so that one product measures them all.
local function group_fields(packing)
  local groups, reached = {}, {}
  for _, name in ipairs(packing.names) do
    local k = 1
    while groups[k] and not are_apart(reach_of(packing, name), reached[k]) do
      k = k + 1
    end
    groups[k], reached[k] = groups[k] or {}, reached[k] or {}
    table.insert(groups[k], name)
    for test in pairs(reach_of(packing, name)) do
      reached[k][test] = true
    end
  end
  return groups
end

local function measure(self, operator, names)
  local packing = self.packing
  local product <close>, rows = packing:zeros(), packing:zeros()
  for number = 1, 3 do -- In one product a row may cancel by chance.
    local noise <close> = Scales.noise(packing, names, number)
    operator:into(product, noise)
    fused(plus_magnitude):into(rows, rows, product)
  end
  table.insert(self.vectors, rows)
  local fields, sizes = packing:split(rows), packing:sizes(rows)
  for _, name in ipairs(names) do
    self.rows[name], self.blocks[name] = {}, {}
    for test in pairs(reach_of(packing, name)) do
      self.rows[name][test], self.blocks[name][test] = fields[test], sizes[test]
    end
  end
end

---@param operator table With `:into`.
---@param packing gpuport._Packing
---@return gpuport._Scales
function Scales.new(operator, packing)
  local self = { packing = packing, rows = {}, blocks = {}, pivots = {}, vectors = {} }
  for _, names in ipairs(group_fields(packing)) do
    measure(self, operator, names)
  end
  for name, column in pairs(self.blocks) do
    self.pivots[name] = column[name]
    for other, size in object.in_order(column) do
      local across = self.blocks[other]
      if other ~= name and across[other] > 0 then
        self.pivots[name] = self.pivots[name] + size / across[other] * (across[name] or 0)
      end
    end
  end
  return setmetatable(self, Scales)
end

---Raises each field's size to what the others induce in it.
---@param sizes table<string, number> Which it changes.
---@return table<string, number> sizes
function Scales:spread(sizes)
  for _ = 2, #self.packing.names do
    local has_grown = false
    for _, other in ipairs(self.packing.names) do
      for name, block in pairs(self.blocks[other]) do
        local induced = name ~= other
          and self.pivots[name] > 0
          and block / self.pivots[name] * sizes[other]
        if induced and induced > sizes[name] then
          sizes[name], has_grown = induced, true
        end
      end
    end
    if not has_grown then
      break
    end
  end
  return sizes
end

---How much each field must change, at the least, to remove a residual.
---@param residual gpuport.Array
---@return table<string, number>
function Scales:least_changes(residual)
  local sizes = self.packing:sizes(residual)
  for name, pivot in pairs(self.pivots) do
    sizes[name] = pivot > 0 and sizes[name] / pivot or 0
  end
  return sizes
end

---New weights under which all the rows of a residual such as this one count alike.
---@param residual gpuport.Array
---@return gpuport.Array
function Scales:weights(residual)
  local sizes, weights = self:spread(self:least_changes(residual)), self.packing:zeros()
  local largest = 0
  for _, size in pairs(sizes) do
    largest = math.max(largest, size)
  end
  local fields = self.packing:split(weights)
  for _, name in ipairs(self.packing.names) do
    local share = sizes[name] > 0 and math.max(sizes[name] / largest, least_share) or 1
    for test, rows in pairs(self.rows[name]) do
      fields[test]:axpy(share, rows)
    end
  end
  return fused(inverse_or_one):into(weights, weights)
end

function Scales:free()
  for _, rows in ipairs(self.vectors) do
    rows:free()
  end
end

return Scales
