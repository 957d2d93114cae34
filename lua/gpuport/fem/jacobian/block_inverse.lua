-- A preconditioner for a system: multigrid on each field, and on a pressure an approximation of its
-- Schur complement.

local FieldInverse = require "gpuport.fem.jacobian.field_inverse"
local PressureInverse = require "gpuport.fem.jacobian.pressure_inverse"
local object = require "gpuport.object"
local pressures = require "gpuport.fem.jacobian.pressures"

---@class (private) gpuport._BlockInverse
---@field name string
---@field system gpuport.SystemOperator Whose couplings it uses. A later one may take its place.
---@field is_definite boolean Whether it leaves out signs and couplings, as cg and minres need.
---@field order string[] In which the fields are solved for.
---@field inverses table<string, gpuport._FieldInverse|gpuport._PressureInverse>
---@field floating? gpuport._Floating
---@field rest gpuport.Array
local BlockInverse = { name = "block multigrid" }
BlockInverse.__index = BlockInverse

---Raises if a field's own block is singular or indefinite.
---@param system gpuport.SystemOperator
---@param is_definite boolean
---@return gpuport._BlockInverse
function BlockInverse.new(system, is_definite)
  local held, velocities = system:_state(), pressures.find(system)
  local self = { system = system, is_definite = is_definite, order = {}, inverses = {} }
  self.floating, self.rest = pressures.floating(system), held.packing:zeros()
  setmetatable(self, BlockInverse)
  for _, name in ipairs(system.names) do
    table.insert(self.order, velocities[name] and 1 or #self.order + 1, name)
    self.inverses[name] = not velocities[name] and FieldInverse.new(held.diagonal[name]) or nil
  end
  for pressure, velocity in object.in_order(velocities) do
    self.inverses[pressure] =
      PressureInverse.new(system, pressure, velocity, self.inverses[velocity], is_definite)
  end
  return self
end

---@param z gpuport.Array
---@param r gpuport.Array
---@return gpuport.Array z
function BlockInverse:into(z, r)
  local packing = self.system:_state().packing
  self.rest:assign(r)
  if self.floating then
    self.floating:balance(self.rest)
  end
  local to, rest = packing:split(z), packing:split(self.rest)
  for k, name in ipairs(self.order) do
    for earlier = 1, self.is_definite and 0 or k - 1 do
      local coupling = self.system:_coupling(name, self.order[earlier])
      if coupling then
        local product <close> = self.system:_multiply(name, coupling.trial, to[coupling.trial])
        rest[name]:axpy(-1, product)
      end
    end
    self.inverses[name]:into(to[name], rest[name], self.is_definite)
  end
  if self.floating then
    self.floating:centre(z)
  end
  return z
end

function BlockInverse:free()
  self.rest:free()
  for _, inverse in pairs(self.inverses) do
    inverse:free()
  end
end

return BlockInverse
