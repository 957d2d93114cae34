-- The fields of a system that act as pressures, and those of them that lack their constant.

local Scales = require "gpuport.fem.jacobian.scales"
local Space = require "gpuport.fem.space"
local blocks = require "gpuport.linalg.blocks"
local core = require "gpuport.core"
local gp = require "gpuport"
local object = require "gpuport.object"

local pressures = {}

-- Of a constant's image, over that of noise. On curved cells quadrature leaves a little, and on
-- cut ones the fit of their normals.
local negligible = { own = 1e-12, coupled = 1e-5, cut = 3e-3 }

local function has_derivative(coupling)
  for _, term in ipairs(coupling and coupling.terms or {}) do
    local block = term.block
    if not term.faces and (block.test_terms ~= "value" or block.trial_terms ~= "value") then
      return true
    end
  end
  return false
end

---The name of each pressure's velocity or displacement, by the pressure's.
---@param system gpuport.SystemOperator
---@return table<string, string>
function pressures.find(system)
  local held, found = system:_state(), {}
  for _, coupling in ipairs(held.couplings) do
    local scalar, vector = coupling.layout, coupling.source
    if
      scalar.components == 1
      and vector.components == vector.dim
      and held.diagonal[coupling.test].is_symmetric
      and has_derivative(coupling)
      and has_derivative(system:_coupling(coupling.trial, coupling.test))
    then
      found[coupling.test] = found[coupling.test] or coupling.trial
    end
  end
  return found
end

local function ignores_constant(system, name)
  local packing = system:_state().packing
  local x <close> = Scales.noise(packing, { name }, 1)
  local product <close> = system(x)
  local usual = packing:sizes(product)
  packing:split(x)[name]:fill(1)
  for test, size in pairs(packing:sizes(packing:collect(system:into(product, x)))) do
    local share = test == name and system.dtype == "f64" and negligible.own or negligible.coupled
    share = test ~= name and packing.spaces[name].is_immersed and negligible.cut or share
    if not (size <= share * usual[test]) then
      return false
    end
  end
  return usual[pressures.find(system)[name]] > 0
end

---Pressures that are fixed only up to a constant.
---@class (private) gpuport._Floating
---@field packing gpuport._Packing
---@field shares table<string, gpuport.Array> Each node's share of the volume, by pressure.
local Floating = {}
Floating.__index = Floating

---Nil if there are none.
---@param system gpuport.SystemOperator
---@return gpuport._Floating?
function pressures.floating(system)
  local packing, shares = system:_state().packing, {}
  for name in object.in_order(pressures.find(system)) do
    local layout = packing.spaces[name]
    if not layout:is_supported() and ignores_constant(system, name) then
      local volumes = Space._wrap(layout, packing.device, layout.mesh):source(1)
      local restraints = packing.restraints and packing.restraints[name]
      volumes = restraints and restraints:collect(volumes) or volumes
      shares[name] = (volumes / volumes:sum()):astype(packing.dtype)
    end
  end
  return next(shares) and setmetatable({ packing = packing, shares = shares }, Floating) or nil
end

---Gives the pressures a mean of zero.
---@param x gpuport.Array
function Floating:centre(x)
  local fields = self.packing:split(x)
  for name, shares in object.in_order(self.shares) do
    local centred <close> = fields[name] - shares:dot(fields[name])
    fields[name]:assign(centred)
  end
end

---Takes out of a residual the uniform source that no fields could balance.
---@param residual gpuport.Array
function Floating:balance(residual)
  local fields = self.packing:split(residual)
  for name, shares in object.in_order(self.shares) do
    fields[name]:axpy(-fields[name]:sum(), shares)
  end
end

local function append(list, number)
  return gp.concat { list, gp.full(1, number, { dtype = list.dtype, device = list.device }) }
end

---A new matrix with a spring on each pressure's first node, which a balanced load doesn't stretch.
---@param matrix gpuport.Sparse The system's.
---@param stiffness table<string, number> By the pressure's name.
---@return gpuport.Sparse
function Floating:pin(matrix, stiffness)
  local rows, columns, values = blocks.entries(matrix)
  local first = 1
  for _, name in ipairs(self.packing.names) do
    if self.shares[name] then
      rows, columns = append(rows, first), append(columns, first)
      values = append(values, stiffness[name])
    end
    first = first + self.packing.spaces[name].total.dofs
  end
  return core.sparse(matrix.device, matrix.dtype, matrix.shape, rows, columns, values)
end

return pressures
