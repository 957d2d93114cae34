-- Meshes, spaces and what is done with their fields, beside NGSolve. See bench/wide.lua.

local inputs = {
  side = "n <= 4096 and 4 or 24",
  smooth = {
    "function(x, y, z) return gp.sin(3 * x + 1) * gp.cos(2 * y) + z * z end",
    "peer.smooth",
  },
  conduction = { "function(q) return 0, (1 + q.u ^ 2) * q.grad_u end", "None" },
  points = "gp.random({side ^ 3, 3}, {seed = 1})",
  pixels = "(gp.stack({gp.meshgrid(gp.linspace(0, 1, 400), gp.linspace(0, 1, 400), gp.array{0.5})},"
    .. "{axis = 4}):reshape{-1, 3})",
  path = { "scratch_file '.vtu'", "os.path.join(folder.name, 'u')" },
  picture = { "scratch_file '.png'", "None" },
}

local cases = {}

-- In its texts, @ stands for the kind of cell.
local function add_kind(kind, simplices)
  local function own(text)
    return text and (text:gsub("@", kind):gsub("SIMPLICES", simplices))
  end
  for name, pair in pairs {
    ["@"] = {
      "gp.fem.box{cells = {side, side, side}, simplices = SIMPLICES == 1}",
      "peer.box(side, SIMPLICES)",
    },
    ["V_@"] = { "gp.fem.space(@, {order = 2, dirichlet = 'xmin'})", "peer.space(@, 2)" },
    ["W_@"] = { "gp.fem.space(@, {order = 2, components = 3})", "peer.space(@, 2, 3)" },
    ["u_@"] = { "V_@:interpolate(smooth)", "peer.interpolate(V_@)" },
    ["y_@"] = { "u_@:clone()", "u_@.vec.CreateVector()" },
    ["A_@"] = { "gp.fem.laplace(V_@)", "peer.laplace(V_@)" },
    ["F_@"] = { "gp.fem.form(V_@, conduction)", "peer.conduction(V_@)" },
  } do
    inputs[own(name)] = { own(pair[1]), own(pair[2]) }
  end
  -- stylua: ignore
  for _, case in ipairs {
    { "box", inputs[kind][1], inputs[kind][2] },
    { "refine", "@:refine()", simplices == 1 and "peer.refine(@)" or nil },
    { "tag", "@:tag('end', {faces = function(x) return x > 0.999 end})" },
    { "space of order 1", "gp.fem.space(@, {dirichlet = 'xmin', order = 1})", "peer.space(@, 1)" },
    { "space of order 2", "gp.fem.space(@, {dirichlet = 'xmin', order = 2})", "peer.space(@, 2)" },
    { "space of order 4", "gp.fem.space(@, {dirichlet = 'xmin', order = 4})", "peer.space(@, 4)" },
    { "interpolate", "V_@:interpolate(smooth)", "peer.interpolate(V_@)" },
    { "source", "V_@:source(smooth)", "peer.source(V_@)" },
    { "flux", "V_@:source(smooth, {boundary = 'all'})", "peer.source(V_@, ng.ds)" },
    { "integrate", "V_@:integrate(u_@)", "peer.integrate(u_@, @, order=4)" },
    { "norm", "V_@:norm(u_@)", "peer.integrate(u_@ * u_@, @, order=4)" },
    { "error norm", "V_@:error(u_@, smooth)", "peer.integrate((u_@ - smooth) ** 2, @, order=8)" },
    { "gradient", "V_@:gradient(u_@)", "peer.interpolate(W_@, ng.grad(u_@))" },
    { "first apply", "gp.fem.laplace(V_@)(u_@)", "peer.apply(peer.laplace(V_@), u_@, y_@)" },
    { "apply", "A_@:into(y_@, u_@)", "peer.apply(A_@, u_@, y_@)" },
    { "assemble", "gp.fem.laplace(V_@):assemble()", "peer.laplace(V_@)" },
    { "residual", "F_@:residual(u_@)", "peer.residual(F_@, u_@, y_@)" },
    { "linearize", "F_@:linearize(u_@)(u_@)", "peer.linearize(F_@, u_@, y_@)" },
    { "solve", "gp.fem.solve{mesh = @, source = 1, dirichlet = 'xmin'}", "peer.solve(@)" },
    { "probe", "V_@:probe(points)(u_@)", "peer.probe(u_@, points)" },
    { "section", "V_@:section(u_@)", "peer.probe(u_@, pixels)" },
    { "save", "V_@:save(path, {u = u_@})",
      "ng.VTKOutput(@, [u_@], ['u'], path, subdivision=1).Do()" },
    { "render", "V_@:render(picture, {field = u_@})" },
  } do
    table.insert(cases, { own(case[1] .. ", @"), "f64", own(case[2]), own(case[3]) })
  end
end

add_kind("hexahedra", 0)
add_kind("tetrahedra", 1)

return {
  imports = "import os, tempfile, numpy as np, ngsolve as ng, wide_fem as peer; "
    .. "folder = tempfile.TemporaryDirectory()",
  inputs = inputs,
  cases = cases,
}
