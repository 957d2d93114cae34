-- fem.immerse with default settings: the accuracy on two STL parts, what turning and shifting the
-- grid does, the rates of convergence, and the time beside Gmsh and NGSolve.
--
--   lua5.4 bench/cut_cells.lua [speed] [accuracy] [turns] [rates]
--
-- The parts are in GPUPORT_REFERENCE_DATA. GPUPORT_PYTHON names a Python that has NGSolve.

local gp = require "gpuport"
local parts = require "bench.problems.parts"
local read_tsv = require "spec.support.tsv"
local support = require "bench.support"

local fem, geo = gp.fem, gp.geometry
gp.configure { generate = os.getenv "GPUPORT_GENERATE" or "auto" }

local data = os.getenv "GPUPORT_REFERENCE_DATA" or ""
local cases = (data == "" or support.small) and {} or read_tsv(data .. "/cut/cases.tsv")
local targets = { volume = 0.05, area = 0.5, compliance = 1, temperature = 1, stress = 3 }

local function report(name, value, unit, at_most)
  support.report { name = name, value = value, unit = unit, peer = 1, at_most = at_most }
end

local function report_errors(title, errors)
  for _, name in ipairs { "volume", "area", "compliance", "temperature", "stress" } do
    if errors[name] then
      report(("%s: %s"):format(title, name), 100 * math.abs(errors[name]), "% off", targets[name])
    end
  end
end

local function quoted(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

local sections = {}

function sections.speed()
  local bracket = cases[1]
  if not bracket then
    return
  end
  local start = gp.clock()
  parts.stress(data, bracket)
  report("bracket, from its file to its stress", gp.clock() - start, "s", 10)
  if os.getenv "GPUPORT_PYTHON" then
    local command = '"$GPUPORT_PYTHON" bench/peers/ngsolve_bracket.py '
      .. quoted(data .. "/cut/bracket.geo")
    local output <close> = assert(io.popen(command))
    local seconds, compliance, stress = output:read("n", "n", "n")
    report("Gmsh and NGSolve, from its CAD script", assert(seconds, "the peer failed"), "s")
    report_errors(
      "  theirs",
      { compliance = compliance / bracket.compliance - 1, stress = stress / bracket.von_mises - 1 }
    )
  end
end

function sections.accuracy()
  for _, case in ipairs(cases) do
    local errors, _, mesh = parts.stress(data, case)
    report_errors(case.stl, errors)
    report_errors(case.stl, parts.heat(mesh, case))
  end
  local _, _, info = fem.solve {
    mesh = fem.immerse(geo.rectangle({ 50, 50 }):translate { 25, 25, 0 } - geo.circle(1)),
    model = "plane stress",
    elasticity = { young = 1, poisson = 0.3 },
    dirichlet = { x = "xmin", y = "ymin" },
    pressure = { xmax = -1 },
  }
  report_errors("Kirsch's hole", { stress = info.stress:von_mises():max() / 3 - 1 })
end

function sections.turns()
  for _, case in ipairs(cases) do
    local most = { iterations = 0, compliance = 0, stress = 0 }
    for seed = 1, 20 do
      local found, info = parts.stress(data, case, seed)
      found.iterations = info.iterations
      for name, value in pairs(found) do
        most[name] = math.max(most[name], math.abs(value))
      end
      collectgarbage()
    end
    report(case.stl .. ", the worst of 20 turns", most.iterations, "steps", 60)
    report("  compliance", 100 * most.compliance, "% off", 0.5)
    report("  stress", 100 * most.stress, "% off")
  end
end

local function wave(x, y, z)
  return gp.sin(2 * x) * gp.cos(1.5 * y + 0.3) * gp.exp(0.5 * z)
end

function sections.rates()
  local box = { min = { -1.03, -1.07, -1.01 }, max = { 1.09, 1.05, 1.11 } }
  for order = 1, support.small and 1 or 3 do
    local errors = {}
    for k = 1, 2 do
      box.cells = k * (support.small and 3 or 12)
      local u, V = fem.solve {
        mesh = fem.immerse(geo.sphere(1), box),
        order = order,
        source = function(x, y, z)
          return 6 * wave(x, y, z)
        end,
        dirichlet = { surface = wave },
      }
      errors[k] = V:error(u, wave)
    end
    local rate = math.log(errors[1] / errors[2], 2)
    support.report {
      name = "a ball at order " .. order,
      value = rate,
      unit = "rate",
      peer = 1,
      at_least = order + 0.9,
    }
  end
end

for _, name in ipairs(#arg > 0 and arg or { "speed", "accuracy", "turns", "rates" }) do
  assert(sections[name], "the parts are speed, accuracy, turns and rates")()
end
