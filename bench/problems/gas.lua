-- An ideal gas in two dimensions: minmod slopes, Rusanov's flux and the speed of signals.

local gp = require "gpuport"

local GAMMA = 1.4

local function minmod(a, b)
  return gp.max(gp.min(a, b), 0) + gp.min(gp.max(a, b), 0)
end

-- The velocity along `axis`, the pressure and the speed of sound.
local function primitives(q, axis)
  local volume = 1 / q[1]
  local p = (GAMMA - 1) * (q[4] - 0.5 * (q[2] * q[2] + q[3] * q[3]) * volume)
  return q[1 + axis] * volume, p, gp.sqrt(GAMMA * p * volume)
end

local function physical_flux(q, axis)
  local u, p, c = primitives(q, axis)
  local flux = { q[1 + axis], q[2] * u, q[3] * u, (q[4] + p) * u }
  flux[1 + axis] = flux[1 + axis] + p
  return flux, gp.abs(u) + c
end

-- Through the face after the cell along an axis, which (i, j) points along.
local function face_flux(q, axis, i, j)
  local left, right, flux = {}, {}, {}
  for k, v in ipairs(q) do
    local half = 0.5 * minmod(v - v(-i, -j), v(i, j) - v)
    left[k], right[k] = v + half, (v - half)(i, j)
  end
  local from_left, left_speed = physical_flux(left, axis)
  local from_right, right_speed = physical_flux(right, axis)
  local speed = gp.max(left_speed, right_speed)
  for k = 1, 4 do
    flux[k] = 0.5 * (from_left[k] + from_right[k] - speed * (right[k] - left[k]))
  end
  return flux
end

local signal_speed = gp.fuse(function(rho, mx, my, energy)
  local q = { rho, mx, my, energy }
  local u, _, c = primitives(q, 1)
  return gp.abs(u) + gp.abs((primitives(q, 2))) + 2 * c
end)

return { face_flux = face_flux, signal_speed = signal_speed }
