-- Delimited text, such as CSV.

local gp = require "gpuport"
local model = require "spec.array.model"
local support = require "spec.support"

local stem = os.tmpname()
local csv, txt = stem .. ".csv", stem .. ".txt"

teardown(function()
  for _, path in ipairs { stem, csv, txt } do
    os.remove(path)
  end
end)

local function load(text, options)
  support.write(csv, text)
  return gp.load(csv, options)
end

local function plain(list)
  return list and { table.unpack(list) }
end

support.on_each_device("delimited text", function(device)
  it("keeps random views exactly", function()
    model.trials(15, function(dtype)
      local values = model.random({ math.random(9), math.random(2, 4) }, dtype)
      local path, decimal = model.pick { csv, txt }, model.pick { ".", "," }
      model.to_view(values, dtype):save(path, { decimal = decimal })
      local back = gp.load(path, { dtype = dtype, decimal = decimal })
      model.assert_equal(values, back)
      assert.same({ dtype, device }, { back.dtype, back.device })
    end)
  end)
end)

describe("delimited text", function()
  local rows, names = { { 0.5, -2, 1e-3 }, { 1.25, 30, 4e5 } }, { "t", "u", "v" }

  -- stylua: ignore
  for title, text in pairs {
    ["commas"] = "t,u,v\n0.5,-2,0.001\n1.25,30,400000\n",
    ["tabs and CRLF"] = "t\tu\tv\r\n0.5\t-2\t0.001\r\n1.25\t30\t400000\r\n",
    ["aligned spaces"] = "     t    u      v\n   0.5   -2  0.001\n  1.25  +30    4e5",
    ["semicolons and decimal commas"] = "t;u;v\n0,5;-2;0,001\n1,25;30;4,0E+05\n",
    ["quotes"] = '"t","u","v"\n"0.5","-2","0.001"\n"1.25","30","400000"\n',
    ["quoted decimal commas"] = 't,u,v\n"0,5",-2,"0,001"\n"1,25",30,400000\n',
    ["a title"] = "Run 7 of 2024,,\n,,\nt,u,v\n0.5,-2,0.001\n1.25,30,400000\n",
    ["units"] = "t,u,v\ns,m,K\n0.5,-2,0.001\n1.25,30,400000\n",
    ["blank rows"] = "\nt,u,v\n\n0.5,-2,0.001\n,,\n1.25,30,400000\n\n\n",
    ["empty margins"] = ",t,u,v,\n,0.5,-2,0.001,\n,1.25,30,400000,\n",
    ["a byte-order mark and sep="] = "\u{FEFF}sep=|\nt|u|v\n0.5|-2|0.001\n1.25|30|400000\n",
    ["Fortran's exponents"] = "t u v\n.5D0 -2.d0 1D-3\n0.125D+01 3.0D1 0.4E+006\n",
    ["NumPy's comments"] = "# a run\n# t u v\n0.5 -2 0.001 # first\n# more\n1.25 30 4e5\n",
    ["a typeset minus"] = "t, u, v\r0.5, \u{2212}2, 0.001\r1.25, 30, 400000\r",
  } do
    it("is the same with " .. title, function()
      local matrix, found = load(text)
      assert.same({ rows, names }, { matrix:totable(), plain(found) })
    end)
  end

  it("has no names without a header, and NaN in empty cells", function()
    local matrix, found = load "1,,3\nNA,-inf,\n"
    model.assert_equal({ 1, 0 / 0, 3, 0 / 0, -math.huge, 0 / 0, shape = { 2, 3 } }, matrix)
    assert.is_nil(found)
    assert.same({ { 1 }, { 2 } }, load("1\n2\n"):totable())
    assert.same({ { 0.125e-103, 1e100 } }, load(" 0.125-103 1.000+100\n"):totable())
  end)

  it("gives the columns that are asked for, beside others with text", function()
    local text = 'when,Load,note,id\n2024-01-02,1.5,"a, ""b""\nc",9007199254740993\nlate,2,,7\n'
    local matrix, found = load(text, { columns = { 4, "load" } })
    assert.same({ { 2 ^ 53, 1.5 }, { 7, 2 } }, matrix:totable())
    assert.same({ { "id", "Load" }, 2 }, { plain(found), found.Load })
    assert.equal(9007199254740993, load(text, { columns = { "id" }, dtype = "i64" }):get(1, 1))
    assert.same({ { 3, 4 } }, load("10,20\n3,4\n", { header = true }):totable())
    assert.same({ { 3, 4 } }, load("7\n3,4\n", { skip = 1 }):totable())
  end)

  it("is refused with the line and the cause", function()
    for _, case in ipairs {
      { "a,b\n1,2\n3\n", ":3:", "1 cell between commas" },
      { "1,2\n3\n4\n", ":2:", "1 cell between commas" },
      { "1,2\n3,0.5-100\n", ":2:", "isn't a plain number" },
      { "a,b\n1,2\n3,4,5\n", ":3:", "3 cells" },
      { "a,b\n1,2\n3,x\n", ":3:", 'column 2 holds "x"' },
      { "a,b\n1,x\n3,4\n", ":2:", 'column 2 holds "x"' },
      { "a,b\n1,2\n3,#DIV/0!\n", ":3:", "spreadsheet's error" },
      { 'a,b\n1.5,2\n3,"1,234.5"\n', ":3:", "thousands" },
      { "a\tb\n1,234\t2\n", ":2:", "part the thousands" },
      { "a;b\n1,5;2\n3.5;4\n", ":3:", "decimal mark is a comma" },
      { "a\n1,5\n2,5\n", ":1:", "one with decimal commas" },
      { "a,b,c\n1,2\n", ":1:", "3 names" },
      { "a,b\n", ":1:", "no row of plain numbers" },
      { "", "empty" },
      { "\xff\xfe1\0", "UTF-16" },
    } do
      support.assert_raises(function()
        load(case[1])
      end, csv, table.unpack(case, 2))
    end
    support.write(csv, "time,u\n1,2.5\n")
    model.assert_refusals {
      { 'did you mean "time"', gp.load, csv, { columns = { "tmie" } } },
      { "which the dtype i32 can't", gp.load, csv, { dtype = "i32" } },
      { "2 names for 1 columns", gp.save, csv, gp.ones(2), { names = { "a", "b" } } },
      { "equally long, got 2 and 1", gp.save, csv, { a = { 1, 2 }, b = { 1 } } },
      { "got the shape {1, 1, 1}", gp.save, csv, gp.ones { 1, 1, 1 } },
    }
  end)

  it("is read in pieces, and gives the line of a fault far down", function()
    local x = gp.normal({ 20000, 3 }, { seed = 1 }):save(csv)
    assert.is_true(x:tobytes() == gp.load(csv):tobytes())
    support.assert_raises(function()
      load(support.read(csv) .. "1,2,?\n")
    end, ":20001:")
  end)

  it("rounds as strtod does, and writes numbers that it reads back", function()
    local words = { "9007199254740993", "4.9e-324", "1.7976931348623157e308", "1e23", "-0.0" }
    for i = #words + 1, 20000 do
      local digits = ("%d%d"):format(math.random(1 << 62), math.random(1 << 62))
      words[i] = ("0.%se%d"):format(digits:sub(1, math.random(30)), math.random(-320, 308))
    end
    local values = load(table.concat(words, "\n")):flatten()
    local written = values:save(csv) and io.lines(csv)
    for i, value in ipairs(values:totable()) do
      assert(value == tonumber(words[i]) + 0.0 and value == tonumber(written()) + 0.0, words[i])
    end
  end)

  it("is written with no more digits than it needs", function()
    gp.save(csv, { u = gp.array({ { 0.1, 1e-7 } }, { dtype = "f32" }), t = { 1 / 3 }, n = { 12 } })
    assert.equal("n,t,u_1,u_2\n12,0.3333333333333333,0.1,1e-7\n", support.read(csv))
    gp.save(
      csv,
      { a = { 2 / 3 }, b = { 1.5 } },
      { names = { "b", "a" }, digits = 3, decimal = "," }
    )
    assert.equal("b;a\n1,5;0,667\n", support.read(csv))
  end)

  it("has names that stay text in a spreadsheet, and come back as they were", function()
    local odd = { "=1+2", "@a", "-x", "+y", "2024", 'a,"b"', "nan", "'=c", "T (°C)" }
    gp.ones({ 1, #odd }):save(csv, { names = odd })
    local heading = [['=1+2,'@a,'-x,'+y,'2024,"a,""b""",'nan,''=c,T (°C)]]
    assert.equal(heading, support.read(csv):match "[^\n]*")
    assert.same(odd, plain(select(2, gp.load(csv))))
  end)
end)
