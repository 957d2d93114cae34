local gp = require "gpuport"
local support = require "spec.support"

local function model(x)
  return math.exp(x[1]) * math.cos(x[2])
end

local function load_text(text)
  local path = os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(path)
    end,
  })
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
  local grid = gp.surrogate.load(path)
  return grid
end

local function saved(grid, format)
  local path = os.tmpname()
  grid:save(path, { format = format })
  local text = support.read(path)
  os.remove(path)
  return text
end

local function sample(name)
  return support.read("spec/surrogate/files/" .. name .. ".tsg")
end

-- Tasmanian 8.3.1 wrote these files for the model above. Listed are each one's points with and
-- without values and its value at (0.3, 0.4), then its points and value after another fit.
local samples = {
  { "growing_gauss", 5, 8, 0.7742011181655712, 13, 1.3062522364437055 },
  { "growing_fourier", 5, 16, 1.0514993981503042, 21, 1.1901604291799286 },
  { "constant_pieces", 5, 10, 1.036741297638502, 15, 1.15857816946321 },
  { "cubic", 29, 0, 1.2478765988223328, 29, 1.2478765988223328 },
  { "refined_leja", 6, 4, 1.1845368495178799, 10, 1.2664546006588915 },
  { "hermite", 13, 0, 1.9359970704162477, 13, 1.9359970704162477 },
}

describe("grid files", function()
  for _, facts in ipairs(samples) do
    it("hold " .. facts[1] .. " as Tasmanian wrote it, and as saved again", function()
      local original = load_text(sample(facts[1]))
      local copies = { load_text(saved(original, "ascii")), load_text(saved(original, "binary")) }
      for _, grid in ipairs { original, table.unpack(copies) } do
        assert.same({ facts[2], facts[3] }, { grid.size, grid.needed })
        assert.near(facts[4], grid({ 0.3, 0.4 })[1], 1e-13)
        assert.equal(facts[5], grid:fit(model).size)
        assert.near(facts[6], grid({ 0.3, 0.4 })[1], 1e-13)
      end
    end)
  end

  it("have the blocks that Tasmanian derives", function()
    local function numbers(text)
      local list = {}
      for word in text:match "manually(.*)":gmatch "%S+" do
        table.insert(list, tonumber(word) or #word)
      end
      return list
    end
    for _, name in ipairs { "growing_gauss", "refined_leja" } do
      support.assert_close(
        numbers(sample(name)),
        numbers(saved(load_text(sample(name)), "ascii")),
        1e-14
      )
    end
    -- The exponentials' coefficients, which are only in this binary file, follow its 5 values.
    local function exponentials(bytes)
      local values = assert(bytes:find(string.pack("=i4i4", 1, 5) .. "y", 1, true))
      return { string.unpack("=" .. ("d"):rep(10), bytes, values + 9 + 5 * 8 + 1) }
    end
    local fourier = sample "growing_fourier"
    support.assert_close(exponentials(fourier), exponentials(saved(load_text(fourier))), 1e-15)
  end)

  it("keep limits, grids that await their first values, and grids with no outputs", function()
    assert.same({ 2, 1 }, load_text(saved(load_text(sample "constant_pieces"), "ascii")).limits)
    for _, rule in ipairs { "clenshaw-curtis", "localp", "fourier" } do
      for outputs = 0, 1 do
        local grid = gp.surrogate.grid { rule = rule, dims = 2, depth = 2, outputs = outputs }
        for _, format in ipairs { "ascii", "binary" } do
          assert.same(grid:points():totable(), load_text(saved(grid, format)):points():totable())
        end
      end
    end
    assert.same({ 0, 1, 1, 1, 1 }, load_text(sample "weights_only"):weights():totable())
  end)

  it("may be saved by any editor, and be of older versions", function()
    local text = sample "cubic"
    local expected = saved(load_text(text))
    for _, variant in ipairs {
      "\xEF\xBB\xBF" .. text:gsub("\n", "\r\n"),
      (text:gsub("\n", " \t\n\n")),
      text:upper(),
      text:sub(1, -2),
      (text:gsub("nonconformal.*static\n", "")),
    } do
      assert.equal(expected, saved(load_text(variant)))
    end
  end)

  it("are refused by name if they use what isn't supported", function()
    local cubic, gauss = sample "cubic", sample "growing_gauss"
    local zero = "0.00000000000000000e%+00"
    local cases = {
      { cubic:gsub("localpolynomial", "wavelet"), ":3: wavelet grids are not supported" },
      { "TSG5w", "wavelet grids are not supported" },
      { cubic:gsub("localp\n", "semi-localp\n"), '"semi-localp" is not supported' },
      { cubic:gsub("2 1 3 3", "2 1 -1 3"), "order -1 are not supported" },
      { cubic:gsub("nonconformal", "asinconformal\n4 4"), "asinconformal" },
      { cubic:gsub("static", "constructing"), "dynamic construction" },
      { gauss:gsub("gauss%-legendre", "custom-tabulated"), '"custom-tabulated" is not supported' },
      { gauss:gsub("legendre", "hermite"):gsub(zero, "2", 1), "alpha = 0, not 2" },
      { "TSG5s" .. string.pack("=i4i4i4", 1, 1, 19), '"min-lebesgue" is not supported' },
      { "solid cube\n", "not a Tasmanian grid" },
    }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        load_text(case[1])
      end, case[#case])
    end
  end)

  it("are refused if their parts don't go together", function()
    local leja, gauss = sample "refined_leja", sample "growing_gauss"
    local cases = {
      { leja:gsub("2 6 0 0 0 1 0 2", "2 6 0 0 0 2 0 1"), "out of order" },
      { leja:gsub("2 6 0 0 0 1 0 2", "2 6 0 0 0 1 0 9"), "lacks one of those below" },
      { leja:gsub("2 6 0 0", "2 2000000000 0 0"), "points" },
      { gauss:gsub("2 5 0 0 0 1 0 2", "2 5 0 0 0 1 0 9"), "not those of the tensors" },
      { leja:gsub("%d%.%d+e%+00", "nan", 1), "nan" },
    }
    for _, case in ipairs(cases) do
      support.assert_raises(function()
        load_text(case[1])
      end, case[#case])
    end
  end)

  it("are refused if cut short anywhere", function()
    local bytes = sample "constant_pieces"
    for length = 0, #bytes - 1 do
      assert.is_false((pcall(load_text, bytes:sub(1, length))), length)
    end
  end)
end)
