-- How hot does a heated plate get, when its material and its shape are uncertain?
--
-- A few hundred finite element solves fit a surrogate, which then stands in for a million more.
--
--   lua5.4 examples/surrogate.lua

local gp = require "gpuport"
local fem = gp.fem

local names = { "conductivity", "insert's gain", "length", "taper" }
local domain = { { 0.8, 1.2 }, { 0, 4 }, { 1.5, 2.5 }, { -0.3, 0.3 } }
local square = fem.box { cells = { 6, 6 }, min = { -0.5, -0.5 }, max = { 0.5, 0.5 } }

-- Solves -div(k grad u) = 1 with cold edges, and gives the mean temperature.
local function mean_temperature(parameters)
  local conductivity, gain, length, taper = table.unpack(parameters)
  local plate = square:warp(function(x, y)
    return length * x, y * (1 + 2 * taper * x)
  end)
  local V = fem.space(plate, { order = 3, dirichlet = "all" })
  local A = fem.laplace(V, {
    coefficient = function(x, y) -- A better conductor lies right of the centre.
      return conductivity * (1 + gain * gp.exp(-6 * ((x - 0.4) ^ 2 + y ^ 2)))
    end,
  })
  return V:integrate(gp.cg(A, V:source(1))) / plate:volume()
end

local function random_parameters(count, seed)
  local ends = gp.array(domain):transpose()
  return ends[1] + (ends[2] - ends[1]) * gp.random({ count, #domain }, { seed = seed })
end

local start = gp.clock()
local grid = gp.surrogate.grid { rule = "clenshaw-curtis", depth = 4, domain = domain }
grid:fit(mean_temperature)
local solve_seconds = (gp.clock() - start) / grid.size
print(("Fitted to %d solves of %.1f ms each"):format(grid.size, 1e3 * solve_seconds))

local worst = 0
for _, point in ipairs(random_parameters(20, 1):totable()) do
  worst = math.max(worst, math.abs(grid(point)[1] / mean_temperature(point) - 1))
end
print(("Largest relative error at 20 unseen points: %.1e"):format(worst))
assert(worst < 1e-3, "the grid is too coarse")

local parameters = random_parameters(1e6, 2)
start = gp.clock()
local temperatures = grid(parameters)
local sampled_mean = temperatures:mean()
print(("A million samples took %.0f ms"):format(1e3 * (gp.clock() - start)))
print(("Mean %.5f (exactly %.5f)"):format(sampled_mean, grid:mean()[1]))
print(("Deviation %.5f (exactly %.5f)\n"):format(temperatures:std(), grid:variance()[1] ^ 0.5))

local counts, edges = temperatures:histogram { bins = 16 }
for bin, count in ipairs(counts:totable()) do
  local bar = ("#"):rep(50 * count // counts:max())
  print(("%.4f to %.4f %7d %s"):format(edges[bin], edges[bin + 1], count, bar))
end

print "\nShare of the variance    alone  in all"
local alone, in_all = grid:sobol()
for input, name in ipairs(names) do
  print(("%-22s %6.1f%% %6.1f%%"):format(name, 100 * alone[1][input], 100 * in_all[1][input]))
end
