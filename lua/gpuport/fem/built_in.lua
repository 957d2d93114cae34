-- The constructors of operators.

local Operator = require "gpuport.fem.operator"
local Quantity = require "gpuport.fem.quantity"
local Space = require "gpuport.fem.space"
local anisotropy = require "gpuport.fem.form.anisotropy"
local check = require "gpuport.check"
local facts = require "gpuport.mesh.facts"
local gp = require "gpuport"
local rough = require "gpuport.fem.cut.rough"
local terms = require "gpuport.fem.terms"

---@class gpuport.fem.built_in
local built_in = {}

---@class gpuport.OperatorOptions
---@field coefficient? gpuport.Quantity A factor under the integral. By default 1.
---@field quadrature? "gauss"|"lobatto" Gauss points (the default), or the nodes.
---@field scatter? "colored"|"atomic" With atomics, the last bits can differ from run to run.
---@field dtype? "f32"|"f64" By default "f64".
---@field device? gpuport.Device|string By default the space's.

---@class gpuport.MassOptions: gpuport.OperatorOptions
---@field boundary? "all"|gpuport.Tags Integrate over these faces, as for a Robin condition.

---@class gpuport.ElasticityOptions: gpuport.OperatorOptions
---@field lambda? gpuport.Quantity Lame's first parameter.
---@field mu? gpuport.Quantity The shear modulus.
---@field young? gpuport.Quantity Young's modulus, with `poisson` in place of those two.
---@field poisson? gpuport.Quantity Poisson's ratio.

---@param options any
---@param ... string The constructor's own options.
---@return table
local function check_options(options, ...)
  return check.options(options, { "quadrature", "scatter", "dtype", "device", ... })
end

---Coefficients are evaluated here, so that a bad one raises where it was written.
---@param space gpuport.Space
---@param options table
---@param list table[] With a kind and a coefficient, and perhaps faces and a factor.
---@return gpuport.Operator
local function make_operator(space, options, list)
  local layout = Space._layout(space)
  local device = gp.device(options.device or space.device)
  local quadrature =
    check.choice(options.quadrature or "gauss", "quadrature", { "gauss", "lobatto" })
  if quadrature == "lobatto" and layout.is_immersed then
    check.fail "the nodes of a cut cell are no quadrature rule for its solid; leave out quadrature"
  elseif quadrature == "lobatto" and layout.order > 1 and not layout.is_tensor then
    check.fail(
      "above order 1, only the nodes of quadrilaterals and hexahedra make a quadrature rule; %s",
      "use order = 1 for a lumped mass, or leave out quadrature"
    )
  end
  local scatter = check.choice(options.scatter or "colored", "scatter", { "colored", "atomic" })
  local dtype = check.choice(options.dtype or "f64", "operator dtype", { "f32", "f64" })
  for _, term in ipairs(list) do
    term.quadrature, term.factor = quadrature, term.factor or 1
    if term.kind ~= "mass" and not term.coefficient.constant then
      layout:note_modulus(term.coefficient)
    end
    term.coefficient = layout.ring and term.coefficient:times(layout.ring) or term.coefficient
    term.values = setmetatable({}, { __mode = "k" })
    terms.values(term, layout:cells(device, term.faces))
  end
  local settings = { layout = layout, device = device, dtype = dtype, constrained = true }
  return Operator._derive(settings, { terms = list, is_atomic = scatter == "atomic" })
end

---@param space any
---@param value any
---@param what string
---@return gpuport._Quantity
local function coefficient(space, value, what)
  local layout = Space._layout(space, "the first argument")
  return rough.flattened(layout, space.device, Quantity.in_cells(layout, value, 1, what, true))
end

---The Laplacian: the integral of k grad u . grad v, for each component. k may be a matrix.
---@param space gpuport.Space
---@param options? gpuport.OperatorOptions
---@return gpuport.Operator
function built_in.laplace(space, options)
  options = check_options(options, "coefficient")
  if type(options.coefficient or 1) ~= "number" and anisotropy.has_matrix(options.coefficient) then
    Space._layout(space, "the first argument")
    return anisotropy.laplace(space, options)
  end
  local k = coefficient(space, options.coefficient or 1, "the coefficient")
  Space._layout(space):note_conductivity(options.coefficient or 1, k)
  return make_operator(space, options, { { kind = "laplace", coefficient = k } })
end

---The mass operator: the integral of c u . v, over the cells or over faces.
---@param space gpuport.Space
---@param options? gpuport.MassOptions
---@return gpuport.Operator
function built_in.mass(space, options)
  options = check_options(options, "coefficient", "boundary")
  local given = options.coefficient or 1
  if not options.boundary then
    local c = coefficient(space, given, "the coefficient")
    return make_operator(space, options, { { kind = "mass", coefficient = c } })
  end
  local layout = Space._layout(space, "the first argument")
  local list = {}
  for i, part in ipairs(Space._on_faces(layout, options.boundary, given, 1, "the coefficient")) do
    list[i] = { kind = "mass", coefficient = part.quantity, faces = part.faces }
  end
  return make_operator(space, options, list)
end

local function lambda_of(young, poisson)
  return young * poisson / ((1 + poisson) * (1 - 2 * poisson))
end

local function mu_of(young, poisson)
  return young / (2 * (1 + poisson))
end

local function read_poisson(space, given)
  local layout, poisson = space:_layout(), coefficient(space, given, "poisson")
  local values = poisson:on(layout:cells(space.device), "gauss", "anchors")[1]
  for _, which in ipairs(poisson.constant and { "max" } or { "min", "max" }) do
    local ratio = poisson.constant and values
      or layout:reduce(values.size > 0 and values[which](values) or 0, which)
    if not (ratio > -1 and ratio < 0.5) then
      check.expected(ratio, "poisson", "a number above -1 and below 0.5")
    end
  end
  return poisson
end

---@param space gpuport.Space
---@param options table
---@return gpuport._Quantity lambda
---@return gpuport._Quantity mu
function built_in._lame(space, options)
  local lambda, mu, young, poisson = options.lambda, options.mu, options.young, options.poisson
  if lambda and mu and not (young or poisson) then
    return coefficient(space, lambda, "lambda"), coefficient(space, mu, "mu")
  elseif lambda or mu or not (young and poisson) then
    check.fail "elasticity needs either lambda and mu, or young and poisson"
  end
  poisson, young = read_poisson(space, poisson), coefficient(space, young, "young")
  return young:with(poisson, lambda_of), young:with(poisson, mu_of)
end

---@param space gpuport.Space
---@param options table
---@param lambda gpuport._Quantity
---@param mu gpuport._Quantity
---@return gpuport.Operator
function built_in._isotropic(space, options, lambda, mu)
  local list = { { kind = "lambda", coefficient = lambda }, { kind = "mu", coefficient = mu } }
  return make_operator(space, options, list)
end

---Linear isotropic elasticity; in 2-D, plane strain. The space has a component for each axis.
---@param space gpuport.Space
---@param options gpuport.ElasticityOptions
---@return gpuport.Operator
function built_in.elasticity(space, options)
  local layout = Space._layout(space, "the first argument")
  options = check_options(options, "lambda", "mu", "young", "poisson", "coefficient")
  if layout.components ~= layout.dim then
    local format = "elasticity needs a space with components = %d, got one with %d"
    check.fail(format, layout.dim, layout.components)
  end
  local model = layout.ring and "axisymmetric" or facts.model(layout.mesh, true)
  if model == "plane stress" or layout.ring then
    local format = "fem.elasticity is plane strain, but the mesh's model is %s; use fem.solve%s"
    check.fail(
      format,
      model,
      layout.ring and "" or ', or fem.load(path, {ignore = "plane stress"})'
    )
  end
  local lambda, mu = built_in._lame(space, options)
  if options.coefficient then
    local factor = coefficient(space, options.coefficient, "the coefficient")
    lambda, mu = lambda:times(factor), mu:times(factor)
  end
  return built_in._isotropic(space, options, lambda, mu)
end

return built_in
