-- Linear elastic materials: their constants, and Hooke's law.
--
-- The law is plain arithmetic on the constants' values, so it serves in forms and in formulas.

local Quantity = require "gpuport.fem.quantity"
local built_in = require "gpuport.fem.built_in"
local check = require "gpuport.check"
local gp = require "gpuport"

local material = {}

---Each constant is a quantity. Give `young` and `poisson`, or `lambda` and `mu`, or for an
---orthotropic material the nine whose names have its axes.
---@class gpuport.Material
---@field young? gpuport.Quantity Young's modulus.
---@field poisson? gpuport.Quantity Poisson's ratio.
---@field lambda? gpuport.Quantity Lame's first parameter.
---@field mu? gpuport.Quantity The shear modulus.
---@field expansion? gpuport.Quantity The strain for each degree.
---@field young_x? gpuport.Quantity With `young_y` and `young_z`.
---@field poisson_xy? gpuport.Quantity The contraction along y under tension along x. With
---`poisson_yz` and `poisson_xz`.
---@field shear_xy? gpuport.Quantity With `shear_yz` and `shear_xz`, which 2-D doesn't need.
---@field expansion_x? gpuport.Quantity With `expansion_y` and `expansion_z`.
---@field axis_x? gpuport.Quantity The direction of the material's x axis, if it is turned.
---@field axis_y? gpuport.Quantity In 3-D, another direction in its xy plane.

local isotropic = { "young", "poisson", "lambda", "mu" }
local youngs = { "young_x", "young_y", "young_z" }
local poissons = { "poisson_xy", "poisson_yz", "poisson_xz" }
local shears = { "shear_xy", "shear_yz", "shear_xz" }
local expansions = { "expansion_x", "expansion_y", "expansion_z" }

local known = { "expansion", "axis_x", "axis_y" }
for _, list in ipairs { isotropic, youngs, poissons, shears, expansions } do
  table.move(list, 1, #list, #known + 1, known)
end

local function first_given(given, ...)
  for _, list in ipairs { ... } do
    for _, name in ipairs(list) do
      if given[name] ~= nil then
        return name
      end
    end
  end
end

local function product(a, b)
  return a * b
end

local function normal_compliance(c)
  local xy, yz, xz = -c.poisson_xy / c.young_x, -c.poisson_yz / c.young_y, -c.poisson_xz / c.young_x
  local xx, yy, zz = 1 / c.young_x, 1 / c.young_y, 1 / c.young_z
  return gp.matrix { { xx, xy, xz }, { xy, yy, yz }, { xz, yz, zz } }
end

local function is_stable(c)
  local compliance = normal_compliance(c)
  local holds = gp.gt(compliance:det() * c.young_x * c.young_y * c.young_z, 1e-9)
    & gp.lt(c.poisson_xy ^ 2 * c.young_y, c.young_x)
  for _, name in ipairs { "young_x", "young_y", "young_z", table.unpack(shears) } do
    holds = holds & gp.gt(c[name] or 1, 0)
  end
  return holds
end

-- Its rows are the material's axes.
local function frame(c)
  local x = gp.vector { c.axis_x[1], c.axis_x[2], #c.axis_x == 3 and c.axis_x[3] or 0 }
  local z = c.axis_y and x:cross(c.axis_y) or gp.vector { 0, 0, 1 }
  x, z = x / x:norm(), z / z:norm()
  return gp.matrix { x, z:cross(x), z }
end

---Calls a function of some constants, and of further arrays, at the points of a set of cells.
---@param constants table<string, gpuport._Quantity>
---@param cells userdata
---@param quadrature string
---@param body fun(c: table, ...: any): any
---@param ... any
---@return any ...
function material.evaluate(constants, cells, quadrature, body, ...)
  local names, arguments, count = Quantity.sorted_keys(constants), { ... }, select("#", ...)
  for _, name in ipairs(names) do
    local values =
      constants[name]:on(cells, quadrature, quadrature == "lobatto" and "limits" or nil)
    table.move(values, 1, #values, #arguments + 1, arguments)
  end
  return gp.fuse(function(...)
    local all, c, last = { ... }, {}, count
    for _, name in ipairs(names) do
      local width = constants[name].width
      c[name] = width == 1 and all[last + 1]
        or gp.vector { table.unpack(all, last + 1, last + width) }
      last = last + width
    end
    return body(c, table.unpack(all, 1, count))
  end, { arguments = #arguments })(table.unpack(arguments))
end

---@param space gpuport.Space
---@param constants table<string, gpuport._Quantity>
---@param test fun(c: table): any
---@param message string
function material.require_everywhere(space, constants, test, message)
  local layout, anchored = space:_layout(), {}
  for name, quantity in pairs(constants) do
    anchored[name] = quantity:anchored()
  end
  local holds = material.evaluate(anchored, layout:cells(space.device), "gauss", test)
  holds = type(holds) == "userdata" and holds:all() or holds == true or holds == 1
  if layout:reduce(holds and 1 or 0, "min") == 0 then
    check.fail("%s", message)
  end
end

local function read_orthotropic(space, given, read)
  local constants, dim = {}, space:_layout().dim
  local mixed = first_given(given, isotropic)
  if mixed then
    check.fail("an orthotropic material has no %s; give young_x, poisson_xy and so on", mixed)
  end
  for _, list in ipairs { youngs, poissons, dim == 3 and shears or { shears[1] } } do
    for _, name in ipairs(list) do
      constants[name] = read(name) or check.fail("an orthotropic material needs %s", name)
    end
  end
  material.require_everywhere(
    space,
    constants,
    is_stable,
    "the orthotropic constants give no stable material: the moduli must be positive, and "
      .. "poisson_xy is the contraction along y under tension along x"
  )
  return constants
end

local function read_axes(space, given, constants, read)
  local dim = space:_layout().dim
  if (given.axis_y ~= nil) ~= (dim == 3 and given.axis_x ~= nil) then
    check.fail(dim == 3 and "in 3-D, give both axis_x and axis_y" or "in 2-D, give only axis_x")
  end
  constants.axis_x, constants.axis_y = read("axis_x", dim), read("axis_y", dim)
  if constants.axis_x then
    material.require_everywhere(
      space,
      { axis_x = constants.axis_x, axis_y = constants.axis_y },
      function(c)
        return gp.gt(frame(c):det(), 0.5)
      end,
      "the material's axes must not be zero or parallel"
    )
  end
end

---The quantities that the law takes. An isotropic material has `lambda` and `mu`.
---@param space gpuport.Space
---@param given any
---@param factor? gpuport.Quantity Of the moduli.
---@param is_thin? boolean In plane stress, where the constants along z have no effect.
---@return table<string, gpuport._Quantity>
function material.read(space, given, factor, is_thin)
  given = check.options(check.type(given, "table", "elasticity"), known)
  local layout, constants = space:_layout(), {}
  local across = { young_z = given.young_y, poisson_yz = 0, poisson_xz = 0, expansion_z = 0 }
  local function read(name, width)
    local value = given[name] or is_thin and across[name]
    local quantity = value and Quantity.in_cells(layout, value, width or 1, name, true)
    if quantity and width then
      quantity.shape = { width }
    end
    return quantity or nil
  end
  if first_given(given, youngs, poissons, shears) then
    constants = read_orthotropic(space, given, read)
  else
    constants.lambda, constants.mu = built_in._lame(space, given)
  end
  factor = factor and Quantity.in_cells(layout, factor, 1, "the coefficient", true)
  for name, quantity in pairs(factor and constants or {}) do
    constants[name] = name:find "^poisson" and quantity or quantity:with(factor, product)
  end
  for _, name in ipairs(first_given(given, expansions) and expansions or {}) do
    constants[name] = given.expansion == nil and read(name)
      or check.fail "give either expansion, or all of expansion_x, expansion_y and expansion_z"
  end
  constants.expansion = read "expansion"
  read_axes(space, given, constants, read)
  return constants
end

local function diagonal(x, y, z)
  return gp.matrix { { x, 0, 0 }, { 0, y, 0 }, { 0, 0, z } }
end

---The strain of free expansion at `c.temperature`.
---@param c table
---@return any
function material.thermal_strain(c)
  if c.expansion then
    return c.temperature * c.expansion * gp.identity(3)
  end
  local strain = c.temperature * diagonal(c.expansion_x, c.expansion_y, c.expansion_z)
  return c.axis_x and frame(c):transpose() * strain * frame(c) or strain
end

---Both are 3 x 3 matrices.
---@param c table
---@param strain any
---@return any stress
function material.stress(c, strain)
  if c.mu then
    return c.lambda * strain:trace() * gp.identity(3) + 2 * c.mu * strain
  end
  local axes = c.axis_x and frame(c)
  local e = axes and axes * strain * axes:transpose() or strain
  local normal = normal_compliance(c):inverse() * gp.vector { e[1][1], e[2][2], e[3][3] }
  local xy = 2 * c.shear_xy * e[1][2]
  local yz, xz = 2 * (c.shear_yz or 0) * e[2][3], 2 * (c.shear_xz or 0) * e[1][3]
  local stress = gp.matrix { { normal[1], xy, xz }, { xy, normal[2], yz }, { xz, yz, normal[3] } }
  return axes and axes:transpose() * stress * axes or stress
end

return material
