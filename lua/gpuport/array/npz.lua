-- The .npz format: arrays by name.

local check = require "gpuport.check"
local core = require "gpuport.core"
local storage = require "gpuport.array.storage"

local npz = {}

---For .npz files.
---@class gpuport.ArchiveLoadOptions: gpuport.ArrayOptions
---@field names? string[] The arrays to read. By default all of them.

---For .npz files.
---@class gpuport.ArchiveSaveOptions
---@field compress? boolean Whether the arrays are compressed. By default they aren't.
---@field names? string[] Chooses and orders the table's keys.

local load_options = storage.option_names "names"

local function read(archive, member, options)
  local array = core.read_npz(archive, member, storage.device(options))
  if #array.shape > 0 then
    return storage.adopt(array, options)
  end
  local single <close> = array
  if single.dtype == "bool" then
    return single:get() == 1
  end
  return single:get()
end

---@param path string
---@param options? gpuport.ArchiveLoadOptions
---@return table<string, any>
function npz.load(path, options)
  options = storage.options(options, load_options)
  local archive <close>, files = core.open_archive(path)
  local all, members, arrays = {}, {}, {}
  for member, file in ipairs(files) do
    local name = not file:find "^__MACOSX/" and file:match "^(.*)%.npy$"
    if name then
      table.insert(all, name)
      members[name] = member
    end
  end
  if #all == 0 and #files > 0 then
    check.fail("%s: the archive has no .npy files", path)
  end
  for _, name in ipairs(check.type(options.names or all, "table", "names")) do
    if not members[name] then
      check.fail("%s has no array %s; %s", path, check.describe(name), check.suggestion(name, all))
    end
    arrays[name] = read(archive, members[name], options)
  end
  return arrays
end

npz.options_of_many = { "compress", "names" }

---@param names string[]
---@param arrays gpuport.Array[]
---@param path string
---@param options gpuport.ArchiveSaveOptions
function npz.save_many(names, arrays, path, options)
  local files = {}
  for i, name in ipairs(names) do
    -- Unpacking the archive must not write outside its folder.
    if not utf8.len(name) or name:find "[%c\\]" or ("/" .. name):find "/%.?%.?/" or #name > 999 then
      check.expected(name, "an array's name", "a short text in UTF-8 that is fit for a file")
    end
    files[i] = name .. ".npy"
  end
  storage.check_native(arrays, ".npz files")
  core.save_npz(path, arrays, files, check.type(options.compress or false, "boolean", "compress"))
end

---Calls it arr_0, as NumPy does.
---@param array gpuport.Array
---@param path string
---@param options? gpuport.ArchiveSaveOptions
function npz.save(array, path, options)
  npz.save_many({ "arr_0" }, { array }, path, storage.options(options, { "compress" }))
end

return npz
