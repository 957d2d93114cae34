-- What the specs share.

local assert = require "luassert"
local busted = require "busted"
local gp = require "gpuport"
local lfs = require "lfs"

local support = {}

support.device_names = {}
for name in (os.getenv "GPUPORT_TEST_DEVICES" or "cpu,omp,debug:0,debug:1"):gmatch "[^,]+" do
  table.insert(support.device_names, name)
end

-- Describes `specs(device)` once for each device under test, with that device current.
function support.on_each_device(title, specs)
  for _, name in ipairs(support.device_names) do
    busted.describe(("%s on %s #device"):format(title, name), function()
      local device = gp.device(name)
      local previous
      busted.before_each(function()
        previous = gp.device()
        gp.use(device)
      end)
      busted.after_each(function()
        gp.use(previous)
      end)
      specs(device)
    end)
  end
end

-- Whether the device emulates a GPU or is plain Lua, and so needs small problems.
function support.is_emulated(device)
  local is_gpu = device.backend == "cuda" or device.backend == "hip"
  local is_slow = device.backend == "debug" or device.backend == "lua"
  return is_slow or (is_gpu and device.name:find "stand%-in" ~= nil)
end

-- Asserts that two numbers, or nested tables of numbers, agree to a tolerance that is relative to
-- the largest finite expected magnitude.
function support.assert_close(expected, actual, tolerance)
  local function largest(value)
    if type(value) == "number" then
      return math.abs(value) < math.huge and math.abs(value) or 0
    end
    local magnitude = 0
    for _, item in ipairs(value) do
      magnitude = math.max(magnitude, largest(item))
    end
    return magnitude
  end
  local allowed = tolerance * largest(expected)

  local function compare(wanted, got, path)
    if type(wanted) == "table" then
      assert.equal(#wanted, #got, "the length of value" .. path)
      for i, item in ipairs(wanted) do
        compare(item, got[i], ("%s[%d]"):format(path, i))
      end
    elseif not (wanted == got or math.abs(wanted - got) <= allowed) then
      error(("value%s is %.17g, expected %.17g"):format(path, got, wanted), 0)
    end
  end
  compare(expected, actual, "")
end

-- Asserts that `action` raises an error that contains each of the plain texts, at a spec's line.
function support.assert_raises(action, ...)
  local ok, message = pcall(action)
  assert.is_false(ok, "expected an error")
  assert.matches("_spec%.lua:%d+:", message)
  for _, text in ipairs { ... } do
    assert.matches(text, message, 1, true)
  end
end

-- Like `it`, for a spec that reads reference data. `spec` gets the data's folder.
function support.it_with_data(title, spec)
  local folder = os.getenv "GPUPORT_REFERENCE_DATA"
  if not folder or folder == "" then
    busted.pending(title .. " (set GPUPORT_REFERENCE_DATA)")
    return
  end
  busted.it(title, function()
    spec(folder)
  end)
end

support.read_tsv = require "spec.support.tsv"

support.build = os.getenv "GPUPORT_BUILD" or "build"

local function quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

-- The variables that would change what gpuport does in a child.
local unset = {
  "GPUPORT_DEVICE",
  "GPUPORT_THREADS",
  "GPUPORT_CONFIG",
  "OMP_NUM_THREADS",
  "OMPI_COMM_WORLD_LOCAL_RANK",
  "MPI_LOCALRANKID",
  "SLURM_LOCALID",
}

-- Runs a program, given as a list of words, where Lua finds this build of gpuport and no config
-- file. Gives its output and errors together, and whether it succeeded.
function support.run(words, variables)
  local command = { "env -u " .. table.concat(unset, " -u "), "XDG_CONFIG_HOME=/nonexistent" }
  table.insert(command, quote "LUA_PATH=lua/?.lua;lua/?/init.lua;./?.lua;;")
  table.insert(command, quote("LUA_CPATH=" .. support.build .. "/?.so;;"))
  table.insert(command, "GPUPORT_GENERATE=off")
  for name, value in pairs(variables or {}) do
    table.insert(command, quote(name .. "=" .. value))
  end
  for _, word in ipairs(words) do
    table.insert(command, quote(word))
  end
  local child = assert(io.popen(table.concat(command, " ") .. " 2>&1"))
  local output = child:read "a"
  return output, child:close() == true
end

-- Like `run`, for Lua code in a new process, with `gp` defined.
function support.run_lua(code, variables)
  return support.run({ "lua5.4", "-e", 'local gp = require "gpuport" ' .. code }, variables)
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write(path, contents)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(contents))
end

local function crc32(bytes)
  local sum = 0xFFFFFFFF
  for _, byte in ipairs { bytes:byte(1, -1) } do
    sum = sum ~ byte
    for _ = 1, 8 do
      sum = sum >> 1 ~ 0xEDB88320 * (sum & 1)
    end
  end
  return sum ~ 0xFFFFFFFF
end

function support.png_chunk(name, data)
  return (">I4"):pack(#data) .. name .. data .. (">I4"):pack(crc32(name .. data))
end

-- A PNG file's pixels, as height x width x {red, green, blue, opacity}.
function support.read_png(path)
  local output <close> = assert(io.popen(("'%s/png_pixels' '%s'"):format(support.build, path)))
  local height, width, _, bytes = output:read("n", "n", 1, "a")
  return gp.frombytes(bytes, { dtype = "u8", shape = { height, width, 4 }, device = "cpu" })
end

-- A new private folder, which goes when the value is closed.
function support.temporary_folder()
  local path = support.run { "mktemp", "-d" }
  return setmetatable({ path = path:match "[^\n]+" }, {
    __close = function(folder)
      support.run { "rm", "-rf", folder.path }
    end,
  })
end

-- The paths of a folder's files, sorted.
function support.files_in(folder)
  local paths = {}
  for name in lfs.dir(folder) do
    if name ~= "." and name ~= ".." then
      table.insert(paths, folder .. "/" .. name)
    end
  end
  table.sort(paths)
  return paths
end

return support
