-- Maxwell's equations, with a call for each half of a step, and a source that is set by hand.

local gp = require "gpuport"

local magnetic = gp.stencil(function(hx, hy, ex, ey, ai, bi, aj, bj)
  local e = ex + ey
  return aj * hx - bj * (ex(0, 1) + ey(0, 1) - e), ai * hy + bi * (ex(1, 0) + ey(1, 0) - e)
end, { boundary = 0 })

local electric = gp.stencil(function(ex, ey, hx, hy, ai, bi, aj, bj)
  return ai * ex + bi * (hy - hy(-1, 0)), aj * ey - bj * (hx - hx(0, -1))
end, { boundary = 0 })

local function coefficients(n, shift)
  local x = gp.arange(0, n - 1) + shift
  local sigma = 0.25 * (gp.max(gp.max(20 - x, x - (n - 21)), 0) / 20) ^ 3
  local a, b = (1 - sigma) / (1 + sigma), 0.5 / (1 + sigma)
  return { a:reshape { n, 1 }, b:reshape { n, 1 }, a, b }
end

local excite = gp.fuse(function(e, step)
  return e + gp.sin(0.2 * step), step + 1
end)

local function prepare(n, steps, loop)
  local at_cells, at_faces = coefficients(n, 0.0), coefficients(n, 0.5)
  return function()
    local ex = gp.zeros { n, n }
    local ey, hx, hy = ex:clone(), ex:clone(), ex:clone()
    local source, step = ex:slice(n // 2, { n // 2, n // 2 }), gp.ones(1)
    local start = gp.clock()
    loop(steps, function()
      magnetic:into({ hx, hy }, hx, hy, ex, ey, table.unpack(at_faces))
      electric:into({ ex, ey }, ex, ey, hx, hy, table.unpack(at_cells))
      excite:into({ source, step }, source, step)
    end)
    ex.device:synchronize()
    return gp.clock() - start, (ex + ey):norm() ^ 2
  end
end

return { prepare = prepare }
