-- The array functions of the gpuport module, and the methods that are written in Lua.

local core = require "gpuport.core"
local guesses = require "gpuport.array.guesses"
local object = require "gpuport.object"

-- An annotation can't be wrapped.
-- luacheck: no max comment line length

---@class gpuport.arrays: gpuport.constructors, gpuport.random, gpuport.files, gpuport.plots, gpuport.joining, gpuport.searching
local arrays = object.export(
  {},
  require "gpuport.array.constructors",
  require "gpuport.array.random",
  require "gpuport.array.files",
  require "gpuport.array.plots",
  (require "gpuport.array.joining")
)
require "gpuport.array.methods"

-- These files load on first use, which keeps `require` quick. They then replace the stand-ins.
local lazy_methods = {
  indexing = { "gather", "scatter", "nonzero", "select" },
  rearranging = { "roll", "flip", "pad", "diff" },
  searching = { "searchsorted", "unique" },
  statistics = { "cumsum", "sort", "sorted", "argsort", "quantile", "median", "histogram" },
}

local methods = core.classes.Array.methods
for file, names in pairs(lazy_methods) do
  for _, name in ipairs(names) do
    methods[name] = methods[name]
      or function(...)
        require("gpuport.array." .. file)
        for _, loaded in ipairs(names) do
          local method = methods[loaded]
          methods[loaded] = nil -- Only a new key gets its guard.
          methods[loaded] = method
        end
        return methods[name](...)
      end
  end
end

for _, name in ipairs { "interp", "allclose" } do
  arrays[name] = function(...)
    return require("gpuport.array.searching")[name](...)
  end
end

setmetatable(core.classes.Array.fields, {
  __index = function(_, name)
    guesses.in_array(name)
  end,
})

return arrays
