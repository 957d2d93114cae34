-- Making sparse grids, and their statistics. They have no peer here. See bench/wide.lua.

local function fitted(options)
  return { ("fit(gp.surrogate.grid %s)"):format(options), "None" }
end

local inputs = {
  large = "n > 4096 and 1 or 0",
  model = { "function(x) return gp.exp(-(x * x):sum{axis = 2}) + x:sum{axis = 2} end", "None" },
  fit = { "function(grid) grid:fit(model(grid:points())) return grid end", "None" },
  plane = fitted "{dims = 2, depth = 6 + 6 * large}",
  series = fitted "{dims = 8, depth = 3 + 3 * large}",
  pieces = fitted "{dims = 10, family = 'localp', depth = 3 + 3 * large}",
}

local cases = {
  { "fit Clenshaw-Curtis in 2-D", "f64", inputs.plane[1] .. ":mean()" },
  { "fit Clenshaw-Curtis in 8-D", "f64", inputs.series[1] .. ":mean()" },
  { "fit a local grid", "f64", inputs.pieces[1] .. ":mean()" },
  { "Sobol indices, global", "f64", "series:sobol()" },
  { "Sobol indices, local", "f64", "pieces:sobol()" },
}

return { imports = "import numpy as np", inputs = inputs, cases = cases }
