-- Compares with tables that Tasmanian made.
local gp = require "gpuport"
local support = require "spec.support"

local TOLERANCE = 1e-10

local function read_table(folder, name)
  return support.read_tsv(folder .. "/surrogate/" .. name)
end

local function numbers(cell)
  if type(cell) == "number" then
    return { cell }
  end
  local list = {}
  for text in cell:gmatch "[^,]+" do
    table.insert(list, tonumber(text))
  end
  return list
end

local function domain_of(dims)
  local domain = {}
  for j = 1, dims do
    domain[j] = { -0.6 + 0.1 * j, 0.5 + 0.35 * j }
  end
  return domain
end

local models = {}

function models.f(x)
  local phase, distance = 0.3, 0
  for j, xj in ipairs(x) do
    phase, distance = phase + xj / (j + 1), distance + (xj - 0.4) ^ 2 / (j * j + 1)
  end
  return math.cos(phase) + math.exp(-distance)
end

function models.p(x)
  local sum = 0
  for j, ends in ipairs(domain_of(#x)) do
    local u = (x[j] - ends[1]) / (ends[2] - ends[1])
    sum = sum + math.sin(2 * math.pi * u + 0.3 * j) / (j + 1)
  end
  return math.exp(sum)
end

function models.r(x)
  return math.exp(-6 * ((x[1] - 0.2) ^ 2 + (x[2] - 0.5) ^ 2))
end

local function assert_close(expected, array)
  support.assert_close(numbers(expected), array:reshape({ array.size }):totable(), TOLERANCE)
end

describe("Tasmanian's nodes", function()
  support.it_with_data("come in the same order", function(folder)
    local options = {
      ["clenshaw-curtis"] = { depth = 4 },
      leja = { depth = 24 },
      rleja = { depth = 24 },
      localp = { depth = 4 },
      fourier = { depth = 3 },
    }
    for _, row in ipairs(read_table(folder, "nodes_1d.tsv")) do
      local grid = gp.surrogate.grid { rule = row.rule, dims = 1, depth = options[row.rule].depth }
      assert.near(row.node, grid:points():get(row.index + 1, 1), TOLERANCE)
    end
  end)
end)

support.on_each_device("Tasmanian's results", function()
  support.it_with_data("are matched by new grids", function(folder)
    local grid
    for _, row in ipairs(read_table(folder, "sparse_grid.tsv")) do
      if row.k == 1 then
        grid = gp.surrogate.grid {
          family = row.family,
          rule = row.rule,
          type = row.type,
          order = tonumber(row.order),
          depth = row.depth,
          domain = domain_of(row.dims),
        }
        grid:fit(models[row.func])
        assert.equal(row.num_points, grid.size)
        assert_close(row.integral, grid:integrate())
        local weighted = grid:weights():dot(grid:values():reshape { grid.size })
        support.assert_close(row.integral, weighted, TOLERANCE)
      end
      assert_close(row.value, grid(numbers(row.x)))
      assert_close(row.gradient, grid:gradient(numbers(row.x)))
    end
  end)

  support.it_with_data("are matched in every round of refinement", function(folder)
    local probe = numbers(read_table(folder, "sparse_grid.tsv")[1].x)
    local rows = read_table(folder, "refinement.tsv")
    local grid
    for i, row in ipairs(rows) do
      if row.round == 0 then
        grid = gp.surrogate.grid {
          family = "localp",
          order = row.order,
          depth = 2,
          domain = domain_of(2),
        }
      end
      assert.equal(row.new_points, #grid:points())
      assert.equal(row.num_points, grid:fit(models.r).size)
      assert_close(row.integral, grid:integrate())
      assert_close(row.value_at_k1, grid(probe))
      local needed = grid:refine { tolerance = 1e-4, criterion = row.criterion }
      assert.equal(not rows[i + 1] or rows[i + 1].round == 0, needed == 0)
    end
  end)

  support.it_with_data("are matched by its files", function(folder)
    for _, row in ipairs(read_table(folder, "grids/eval.tsv")) do
      for _, encoding in ipairs { "ascii", "bin" } do
        local grid =
          gp.surrogate.load(("%s/surrogate/grids/%s.%s.tsg"):format(folder, row.name, encoding))
        assert.same(
          { row.dims, row.outputs, row.num_points, row.num_needed },
          { grid.dims, grid.outputs, grid.size, grid.needed }
        )
        assert_close(row.integral, grid:integrate())
        assert_close(row.value, grid(numbers(row.x)))
        assert_close(row.jacobian, grid:gradient(numbers(row.x)))
      end
    end
  end)
end)
