-- The Gray-Scott reaction grows patterns. The feed rate rises downwards and the removal rate to the
-- right, so one picture shows many kinds.
-- Usage: lua5.4 examples/gray_scott.lua [SIDE] [STEPS]. It writes gray_scott.png.

local gp = require "gpuport"

local side = tonumber(arg[1]) or 512
local steps = tonumber(arg[2]) or 8000

local function laplacian(u)
  return u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u
end

local react = gp.stencil(function(u, v, feed, removal)
  local reaction = u * v * v
  return u + 0.16 * laplacian(u) - reaction + feed * (1 - u),
    v + 0.08 * laplacian(v) + reaction - (feed + removal) * v
end, { boundary = "reflect" })

local single = { dtype = "f32" }
local feed = gp.linspace(0.022, 0.058, side, single):reshape { side, 1 }
local removal = gp.linspace(0.056, 0.066, side, single)

-- A few random cells, each grown into a square of the second chemical.
local sparks = gp.lt(gp.random({ side, side }, { seed = 1 }), 0.002):astype "f32"
local seeds = gp.min(gp.stencil(gp.ones { 7, 7 }, { boundary = 0 })(sparks), 1)
local u, v = 1 - 0.5 * seeds, 0.25 * seeds

local start = gp.clock()
react:iterate(steps, u, v, feed, removal)
local mean = v:sum() / v.size
print(("%d steps on %s in %.2f s"):format(steps, gp.device(), gp.clock() - start))
print(("mean concentration %.4f"):format(mean))

v:save "gray_scott.png"
