-- Gathers distributed arrays, and writes them to files.

local Blocks = require "gpuport.mpi.array.blocks"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local messages = require "gpuport.mpi.messages"
local native = require "gpuport.mpi.load"

---@class gpuport.Distributed
local Distributed = class.methods

local function gathered(array, root)
  local whole = class.move(array, Blocks.on_rank(array._layout.shape, root))
  return native.rank == root and whole:reshape(array._layout.shape) or nil
end

---The whole as an ordinary array on one rank. The others get nil. A space's nodes come in the order
---that they have in one process.
---@param root? integer By default 0.
---@return gpuport.Array?
function Distributed:collect(root)
  root = check.integer(root or 0, "the root", 0, native.size - 1)
  local layout = class.check(self)._layout
  if layout.boxes then
    return gathered(self, root)
  elseif layout.layouts then -- Several fields.
    local whole = class.handlers.replicate(self)
    return native.rank == root and whole or nil
  end
  local rows <close> = gathered(layout:as_blocks(self.part), root)
  local points <close> = gathered(layout:as_blocks(layout.layout:points(self.part.device)), root)
  local whole
  collectives._together(function()
    whole = rows and layout:in_serial_order(rows, points)
  end)
  return whole
end

local EACCES = 13

-- Each rank gets whole rows, which are one run of the file.
local function write_rows(array, path)
  local shape, grid = array._layout.shape, {}
  local row_bytes = tonumber(array.dtype:match "%d+" or 8) // 8
  for axis, extent in ipairs(shape) do
    grid[axis] = axis == 1 and native.size or 1
    row_bytes = row_bytes * (axis == 1 and 1 or extent)
  end
  local rows = Blocks.new(shape, grid)
  local own <close> = class.localize(array, rows):slice()
  local staged <close> = messages.stage(own, true, true)
  local header = core.npy_header(array.dtype, shape)
  local offset = #header + (rows.own and rows.own[1][1] - 1 or 0) * row_bytes
  return native.write(staged, path, offset, native.rank == 0 and header or "")
end

local function save_npy(array, path)
  core.check_open "files"
  local temporary = ("%s.%d.tmp"):format(path, collectives.broadcast(math.floor(gp.clock() * 1e9)))
  local function attempt(action)
    local ok, problem = pcall(collectives._together, function()
      local reason = action()
      if reason then
        check.fail("can't write %s: %s", path, reason)
      end
    end)
    if not ok then
      os.remove(temporary)
      error(problem, 0)
    end
  end
  attempt(function()
    local _ <close>, _, code = io.open(path, "r+b")
    return code == EACCES and "Permission denied"
      or native.rank == 0 and core.write_file(temporary, "")
  end)
  attempt(function()
    return write_rows(array, temporary)
  end)
  attempt(function()
    return native.rank == 0 and select(2, os.rename(temporary, path))
  end)
end

-- Pairs come in any order, and collecting needs the same one on every rank.
local function collect_within(value)
  if class.is(value) then
    return value:collect()
  elseif type(value) ~= "table" then
    return value
  end
  local keys, collected = {}, {}
  for key in pairs(value) do
    table.insert(keys, key)
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  for _, key in ipairs(keys) do
    collected[key] = collect_within(value[key])
  end
  return collected
end

---Writes one file. All the ranks write a grid's .npy file at once. Otherwise rank 0 collects the
---array, and any in the options.
---@param path string
---@param options? table As for `Array:save`.
---@return gpuport.Distributed self
function Distributed:save(path, options)
  local layout = class.check(self)._layout
  if check.type(path, "string", "the path"):lower():find "%.npy$" and layout.boxes then
    check.options(options, {})
    save_npy(self, path)
    return self
  end
  local whole <close> = self:collect()
  options = collect_within(options)
  collectives._together(function()
    return whole and whole:save(path, options)
  end)
  return self
end

---`gp.save`, with distributed arrays among the contents.
function class.handlers.save_many(path, contents, options)
  contents = collect_within(contents)
  collectives._together(function()
    return native.rank == 0 and gp.save(path, contents, options)
  end)
end
