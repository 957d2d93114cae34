-- The input file of simulation.c: a plate with two holes, heated by a source that circles in it.
-- luacheck: globals gp geometry source report

local geo = gp.geometry

geometry = geo.circle(0.9)
  - geo.circle(0.15):translate { 0.3, 0, 0 }
  - geo.circle(0.15):translate { -0.3, 0, 0 }

function source(x, y, t)
  local dx, dy = x - 0.6 * gp.cos(20 * t), y - 0.6 * gp.sin(20 * t)
  return 100 * gp.exp(-(dx * dx + dy * dy) / 0.02)
end

function report(step, temperature)
  print(("step %4d: mean %.6f, hottest %.6f"):format(step, temperature:mean(), temperature:max()))
end
