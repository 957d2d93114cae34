-- Dirichlet values that move: their functions get the time after x, y and z.

local Layout = require "gpuport.fem.layout"
local Quantity = require "gpuport.fem.quantity"
local events = require "gpuport.fem.transient.events"
local immersed_values = require "gpuport.fem.cut.values"
local object = require "gpuport.object"
local parameters = require "gpuport.fem.parameters"
local values = require "gpuport.fem.nonlinear.values"

local boundary = {}

local function takes_time(value)
  return parameters.takes_time(value, "a Dirichlet value")
end

---A copy of the option, with a function's time fixed. The second result is whether there was one.
local function bind(given, t, depth)
  if takes_time(given) then
    return function(x, y, z)
      return given(x, y, z, t)
    end, true
  elseif type(given) ~= "table" or getmetatable(given) or depth == 0 then
    return given, false
  end
  local bound, moves = {}, false
  for key, value in pairs(given) do
    local own, own_moves = bind(value, t, depth - 1)
    bound[key], moves = own, moves or own_moves
  end
  return bound, moves
end

---The option with the time fixed, and whether it depends on that.
---@param given any
---@param t number
---@return any
---@return boolean
function boundary.at_time(given, t)
  return bind(given, t, 2)
end

---A new vector of the values at some time, and whether they depend on it.
---@param packing gpuport._Packing
---@param given any The option `values`.
---@param t number
---@return gpuport.Array
---@return boolean moves
function boundary.at(packing, given, t)
  local bound, moves = boundary.at_time(given, t)
  return values.dirichlet(packing, bound), moves
end

---Gives a form on an immersed mesh the values of some time.
---@param state gpuport._FormState
---@param given any
---@param t number
function boundary.impose(state, given, t)
  state.boundary_values = state.spaces[state.names[1]].is_immersed
      and immersed_values.of_form(state, (boundary.at_time(given, t)))
    or nil
end

local function add_signals(signals, body, place, components)
  local time, results
  for component = 1, components do
    table.insert(signals, function(t)
      if t ~= time then
        time, results = t, { body(place[1], place[2], place[3], t) }
        results = type(results[1]) == "table" and results[1] or results
      end
      return results[component]
    end)
  end
end

---Adds each moving value at a few of its nodes.
---@param signals gpuport._Signal[]
---@param packing gpuport._Packing
---@param given any
function boundary.add_signals(signals, packing, given)
  for name, own in object.in_order(packing:by_name(given, "values")) do
    local layout, device = packing.spaces[name], packing.device
    local is_by_tag = Quantity.is_by_tag(own, layout.components)
    for key, value in pairs(is_by_tag and own or { own }) do
      local mask = takes_time(value)
        and (
          is_by_tag and layout:nodes_on(device, Layout.places(layout.mesh, key))
          or layout:supported(device):reshape({ layout.nodes, layout.components }):max { axis = 2 }
        )
      for _, place in ipairs(mask and events.places(layout:points(device), mask) or {}) do
        add_signals(signals, value, place, layout.components)
      end
    end
  end
end

return boundary
