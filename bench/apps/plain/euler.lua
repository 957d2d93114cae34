-- The Euler equations on arrays with ghost cells: copies, fluxes, updates and a reduction.

local gas = require "bench.problems.gas"
local gp = require "gpuport"

local NEAREST = { boundary = "nearest", arguments = 4 }

local flux_along_i = gp.stencil(function(...)
  return table.unpack(gas.face_flux({ ... }, 1, 1, 0))
end, NEAREST)

local flux_along_j = gp.stencil(function(...)
  return table.unpack(gas.face_flux({ ... }, 2, 0, 1))
end, NEAREST)

local update = gp.stencil(function(old, q, f, g, keep, ratio)
  return keep * old + (1 - keep) * (q - ratio * (f - f(-1, 0) + g - g(0, -1)))
end, { boundary = "nearest" })

local function fill_ghosts(field)
  field:slice({ 1, 2 }):assign(field:slice(3))
  field:slice({ -2, -1 }):assign(field:slice(-3))
  field:slice({}, { 1, 2 }):assign(field:slice({}, { 3, 3 }))
  field:slice({}, { -2, -1 }):assign(field:slice({}, { -3, -3 }))
end

local function clones(fields)
  return { fields[1]:clone(), fields[2]:clone(), fields[3]:clone(), fields[4]:clone() }
end

local function prepare(n, steps, loop)
  local y = (gp.arange(-1, n + 2) - 0.5) / n
  local inside = gp.lt((y:reshape { n + 4, 1 } - 0.4) ^ 2 + (y - 0.5) ^ 2, 0.09)
  return function()
    local zero = gp.zeros { n + 4, n + 4 }
    local q = clones { gp.where(inside, 1, 0.125), zero, zero, gp.where(inside, 2.5, 0.25) }
    local middle, f, g, cells = clones(q), clones(q), clones(q), {}
    for k = 1, 4 do
      cells[k] = q[k]:slice({ 3, -3 }, { 3, -3 })
    end
    local function stage(out, from, keep, ratio)
      for k = 1, 4 do
        fill_ghosts(from[k])
      end
      flux_along_i:into(f, table.unpack(from))
      flux_along_j:into(g, table.unpack(from))
      for k = 1, 4 do
        update:into(out[k], q[k], from[k], f[k], g[k], keep, ratio)
      end
    end
    local start = gp.clock()
    loop(steps, function()
      local top = gas.signal_speed:max(cells[1], cells[2], cells[3], cells[4], { keepdims = true })
      local ratio = 0.8 / top
      stage(middle, q, 0, ratio)
      stage(q, middle, 0.5, ratio)
    end)
    zero.device:synchronize()
    return gp.clock() - start, cells[2]:dot(cells[2])
  end
end

return { prepare = prepare }
