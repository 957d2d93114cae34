-- The sources and receivers of a distributed run, which are given by the indices of the whole grid.

local check = require "gpuport.check"
local collectives = require "gpuport.mpi.collectives"
local gp = require "gpuport"

local probes = {}

local Probe = {}
Probe.__index = Probe

local function read_cells(at, shape, what)
  if type(at) ~= "table" and not check.is(at, "Array") then
    check.expected(at, what, "a list of cells or an array")
  end
  local list = gp.array(at, { dtype = "i64", device = "cpu" })
  if list.size % #shape ~= 0 or #list.shape > 1 and list.shape[2] ~= #shape then
    check.fail("%s needs %d indices for each cell, got the shape %s", what, #shape, list.shape)
  end
  local cells = list:reshape({ list.size // #shape, #shape }):totable()
  for _, cell in ipairs(cells) do
    for axis, index in ipairs(cell) do
      check.integer(index, ("each index of %s along axis %d"):format(what, axis), 1, shape[axis])
    end
  end
  return cells
end

-- Adds each place in `region` that is the cell or a periodic image of it, by the window's indices.
local function add_images(probe, column, cell, halo, region, place)
  local axis = #place + 1
  if axis > #cell then
    table.insert(probe.at, place)
    table.insert(probe.columns, column)
    return
  end
  local extent, range = halo.blocks.shape[axis], region[axis]
  for index = range[1] + (cell[axis] - range[1]) % extent, range[2], extent do
    local longer = { table.unpack(place) }
    longer[axis] = index - halo.window[axis][1] + 1
    add_images(probe, column, cell, halo, region, longer)
  end
end

local function new_probe(given, name, key, halo, steps, region)
  check.options(check.type(given, "table", name), { "at", key, "field" })
  local cells = read_cells(given.at, halo.blocks.shape, name .. ".at")
  local whole, what = given[key], name .. "." .. key
  if key == "values" and type(whole) == "table" then
    whole = gp.array(whole)
  elseif not check.is(whole, "Array") then
    check.expected(whole, what, "an array that every rank has")
  end
  whole = #whole.shape == 1 and #cells == 1 and whole:reshape { #whole, 1 } or whole
  if #whole.shape ~= 2 or #whole < steps or whole.shape[2] ~= #cells then
    local format = "%s must have the shape {steps, points}, here {%d, %d}, got %s"
    check.fail(format, what, steps, #cells, whole.shape)
  end
  local field = check.integer(given.field or 1, name .. ".field", 1, halo.stencil.results)
  local probe = { at = {}, columns = {}, key = key, field = field, whole = whole }
  for column, cell in ipairs(region and cells or {}) do
    add_images(probe, column, cell, halo, region, {})
  end
  return setmetatable(probe, Probe)
end

---Sources act in the halo too, since that is computed as well.
function probes.sources(given, halo, steps, storage)
  local probe = new_probe(given, "inject", "values", halo, steps, halo.window)
  probe.own = #probe.at > 0 and gp.array(probe.whole:gather(probe.columns, { axis = 2 }), storage)
  return probe
end

function probes.receivers(given, halo, steps, storage)
  local probe = new_probe(given, "record", "out", halo, steps, halo.blocks.own)
  probe.own = #probe.at > 0 and gp.zeros({ steps, #probe.at }, storage)
  return probe
end

---The option of a local run.
function Probe:for_steps(taken, count)
  local rows = self.own and self.own:slice { taken + 1, taken + count }
  return rows and { at = self.at, field = self.field, [self.key] = rows } or nil
end

---Gives every rank what all of them have recorded in some steps.
function Probe:deliver(taken, count)
  local rows = { taken + 1, taken + count }
  local whole <close> = self.whole:slice(rows):fill(-0.0) -- Adding this changes no bit.
  if self.own then
    whole:scatter(self.columns, self.own:slice(rows), { axis = 2 })
  end
  collectives.allreduce(whole)
end

return probes
