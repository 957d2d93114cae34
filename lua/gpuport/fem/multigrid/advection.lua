-- Multigrid where advection matters. The operator's terms are then its symmetric ones and some of
-- the kind "wind", which are coarsened with the others but have no kernel. From those each level
-- makes its own advection, and the diffusion along the streamlines that its cells need.

local Block = require "gpuport.fem.form.jacobian_block"
local Integral = require "gpuport.fem.form.integral"
local expression = require "gpuport.fem.form.expression"
local geometry = require "gpuport.fem.form.geometry"
local gp = require "gpuport"
local operator_terms = require "gpuport.fem.form.operator_terms"
local point_terms = require "gpuport.fem.form.point_terms"
local terms = require "gpuport.fem.terms"
local transport = require "gpuport.fem.form.transport"

local advection = {}

local zero, constant, operation = expression.zero, expression.constant, expression.operation
local dot = expression.dot

-- Of the skew part to the symmetric one. Below it, a symmetric cycle takes less time.
local least_ratio = 2

---Terms of the kind "wind" for each axis, and for axis 0 the diffusion that they compete with.
---Empty if that wins.
---@param state gpuport._OperatorState
---@return gpuport._Term[]
function advection.winds(state)
  local parts, layout, list = transport.of(state), state.layout, {}
  if not parts.wind then
    return list
  end
  local cells = transport.by_cell(state, parts)
  local stiffness = cells.diffusion
    * (cells.reaction + cells.diffusion * (math.pi / cells.length) ^ 2)
  local ratios = gp.min(cells.speed / gp.sqrt(4 * stiffness + 1e-300), 10 * least_ratio)
  for axis = 0, ratios:mean() > least_ratio and layout.dim or -1 do
    local coefficient = parts.wind[axis] or parts.diffusion
    table.insert(list, terms.new { kind = "wind", axis = axis, coefficient = coefficient })
  end
  return list
end

---The terms of an integral in which every component has the same fluxes.
---@param layout gpuport._Layout
---@param inputs table<string, gpuport._Quantity>
---@param factor number
---@param fluxes fun(own: table<integer, gpuport._Node>): table Both by axis, and 0 for the value.
---@return gpuport._Term[]
function advection.terms_of(layout, inputs, factor, fluxes)
  local integral = Integral.new({ u = layout }, layout, { inputs = inputs })
  local leaves = point_terms.of_field("u", layout.components, layout.dim)
  integral.fluxes = {
    u = point_terms.build(layout.components, layout.dim, function(component, axis)
      return fluxes(leaves[component])[axis] or zero
    end),
  }
  return operator_terms.of(Block.of(integral, "u", "u"), integral.given, factor)
end

---The time for which the wind carries a value over half the distance between nodes, less what
---diffusion makes up for.
local function upwind_time(layout, wind, diffusion)
  local in_cell = geometry.to_reference({ wind }, layout.dim)[1]
  local rate = constant(2 * layout.order) * operation("sqrt", dot(in_cell, in_cell))
  local square = dot(wind, wind)
  local time = operation("div", expression.one, rate) - operation("div", diffusion, square)
  return operation("where", operation("lt", rate * diffusion, square), time, zero)
end

---Completes the plan of a level that has winds: its terms gain the streamlines' diffusion.
---@param plan gpuport._LevelPlan
function advection.stabilise(plan)
  local layout, inputs, wind, factor = plan.layout, {}, {}, nil
  for _, term in ipairs(plan.advected and {} or plan.terms) do
    if term.kind == "wind" then
      local name = "wind " .. term.axis
      inputs[name], wind[term.axis] = term.coefficient, expression.leaf("input", name, 1)
      factor = term.factor
    end
  end
  if not factor then
    return
  end
  local time = upwind_time(layout, wind, wind[0])
  local function with(carries)
    local list = advection.terms_of(layout, inputs, factor, function(u)
      local fluxes = { [0] = carries and dot(wind, u) or zero }
      for axis, speed in ipairs(wind) do
        fluxes[axis] = time * speed * dot(wind, u)
      end
      return fluxes
    end)
    return table.move(plan.terms, 1, #plan.terms, #list + 1, list)
  end
  plan.advection = advection.terms_of(layout, inputs, factor, function(u)
    return { [0] = dot(wind, u) }
  end)
  plan.terms, plan.advected = with(false), with(true)
end

return advection
