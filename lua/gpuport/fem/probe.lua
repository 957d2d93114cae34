-- Values and gradients of fields at points.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local materials = require "gpuport.fem.materials"
local object = require "gpuport.fem.object"

---@class gpuport.Space
local Space = require "gpuport.fem.space"

---Evaluates a space's fields, or any array with a row for each node, at fixed points: `probe(u)`
---gives a row for each.
---@class gpuport.Probe
---@field size integer The number of points.
---@operator call(gpuport.Array): gpuport.Array
local Probe = {}
local held = object.class(Probe, "Probe", "a probe")

---@class gpuport.ProbeOptions
---@field outside? "error"|"nan" What a point outside the mesh gives. By default an error.

---Finds points in the mesh once, to evaluate many fields there.
---@param points gpuport.Array|number[][] n x dim.
---@param options? gpuport.ProbeOptions
---@return gpuport.Probe
function Space:probe(points, options)
  local layout = self:_layout()
  local outside = check.options(options, { "outside" }).outside or "error"
  local allows_outside = check.choice(outside, "value of outside", { "error", "nan" }) == "nan"
  if type(points) == "table" then
    points = gp.array(type(points[1]) == "number" and { points } or points, { device = "cpu" })
  elseif not check.is(points, "Array") then
    check.expected(points, "the points", "an array or a list of points")
  end
  points = points:to("cpu"):astype("f64"):clone()
  local values = core.fem_probe(layout.numbering, self.device, points, false, allows_outside)
  local state = { layout = layout, points = points, values = values }
  return setmetatable({ _held = state, size = #points }, Probe)
end

---@param u gpuport.Array
---@return gpuport.Array
function Probe:__call(u)
  local state = held(self)
  if state.layout:is_field(u) and not state.layout.jumps then
    return state.values(state.layout:check_field(u, "the field"))
  end
  local columns, row_shape = state.layout:check_nodal(u, "the field")
  local values = materials.sample(state.layout, state.values, state.points, columns)
  return values:reshape { self.size, table.unpack(row_shape) }
end

---Writes the values at the points to `out`, and returns it.
---@param out gpuport.Array
---@param u gpuport.Array
---@return gpuport.Array out
function Probe:into(out, u)
  local state = held(self)
  if not state.layout:is_field(u) or state.layout.jumps then
    return out:assign(self(u))
  end
  return state.values:into(out, state.layout:check_field(u, "the field"))
end

---The gradients at the points: n x dim, or n x components x dim. On a face, they are one cell's.
---@param u gpuport.Array
---@return gpuport.Array
function Probe:gradient(u)
  local state = held(self)
  local layout = state.layout
  state.gradients = state.gradients
    or core.fem_probe(layout.numbering, state.values.device, state.points, true, true)
  local gradients = state.gradients(layout:check_field(u, "the field"))
  if layout.components == 1 then
    return gradients:reshape { self.size, layout.dim }
  end
  return gradients
    :reshape({ self.size, layout.dim, layout.components })
    :transpose({ 1, 3, 2 })
    :clone()
end

---Releases the probe's memory now.
function Probe:free()
  local state = self._held or {}
  self._held = nil
  for _, matrix in pairs { state.values, state.gradients } do
    matrix:free()
  end
end

function Probe:__tostring()
  return self._held and ("Probe of %d points"):format(self.size) or "Probe (freed)"
end
