local gpu_support = require "spec.gpu.support"
local lfs = require "lfs"
local support = require "spec.support"

local assert_contains, files_in = gpu_support.assert_contains, support.files_in

local program = support.build .. "/compile-source"
local source = [[
#include "folder/header.h"
extern "C" __global__ void sample(double *x) { x[0] = x[1] * x[2] + OFFSET; }]]
local header = "#define OFFSET x[3]"
local newer_than_nvrtc = "sm_990" -- So the image is PTX, which is text.

-- Gives the image, or the error and false.
local function compile(cache, options)
  options = options or {}
  local words = {
    program,
    options.target or "sm_90",
    options.source or source,
    options.header or header,
    options.no_contraction and "no-contraction" or nil,
  }
  return support.run(words, { GPUPORT_CACHE_DIR = cache, GPUPORT_CACHE_LIMIT = options.limit })
end

gpu_support.with_toolkit("cuda", "the cache", function()
  it("keeps a private entry, and uses it", function()
    local home <close> = support.temporary_folder()
    local cache = home.path .. "/new/cache"
    local image = compile(cache)
    assert.matches("^\127ELF", image)
    local entry = files_in(cache)[1]
    local inode = lfs.attributes(entry, "ino")
    assert.equal("rwx------", lfs.attributes(cache, "permissions"))
    assert.equal("rw-------", lfs.attributes(entry, "permissions"))

    assert.equal(image, (compile(cache)))
    assert.same({ entry }, files_in(cache))
    assert.equal(inode, lfs.attributes(entry, "ino"))
  end)

  it("tells sources, headers, options and targets apart", function()
    local cache <close> = support.temporary_folder()
    local seen = {}
    for count, options in ipairs {
      {},
      { source = source:gsub("%+", "-") },
      { header = "#define OFFSET x[4]" },
      { no_contraction = true },
      { target = "sm_80" },
    } do
      local image, ok = compile(cache.path, options)
      assert.is_true(ok, image)
      assert.is_nil(seen[image])
      seen[image] = true
      assert.equal(count, #files_in(cache.path))
    end
    assert_contains("libnvrtc.so", support.read(files_in(cache.path)[1]))
  end)

  it("replaces an entry that is truncated or damaged", function()
    local cache <close> = support.temporary_folder()
    local image = compile(cache.path)
    local entry = files_in(cache.path)[1]
    local whole = support.read(entry)
    for _, damaged in ipairs {
      "",
      whole:sub(1, 40),
      whole:sub(1, -2),
      whole:sub(1, -2) .. string.char(~whole:byte(-1) & 255),
      whole:sub(1, 8) .. ("\255"):rep(8) .. whole:sub(17),
      (whole:gsub("OFFSET", "offset")),
    } do
      support.write(entry, damaged)
      assert.equal(image, (compile(cache.path)))
      assert.equal(whole, support.read(entry))
    end
  end)

  it("survives concurrent writers", function()
    local cache <close> = support.temporary_folder()
    local output = support.run({
      "sh",
      "-c",
      'for writer in 1 2 3 4 5 6; do "$0" sm_90 "$1" "$2" | cksum & done; wait',
      program,
      source,
      header,
    }, { GPUPORT_CACHE_DIR = cache.path })
    local size = #compile(cache.path)
    assert.equal(output:match("^%d+ " .. size .. "\n"):rep(6), output)
    assert.equal(1, #files_in(cache.path))
  end)

  it("drops its least recently used entries to stay within the limit, and nothing else", function()
    local cache <close> = support.temporary_folder()
    compile(cache.path)
    local used = files_in(cache.path)[1]
    local size = lfs.attributes(used, "size")
    local stale = cache.path .. "/0123456789abcdef.gpuport-image"
    local abandoned, other = stale .. ".77-0.tmp", cache.path .. "/notes.txt"
    for age, path in ipairs { stale, abandoned, other, used } do
      if path ~= used then
        support.write(path, ("x"):rep(size))
      end
      lfs.touch(path, os.time() - 100 * age)
    end

    compile(cache.path)
    compile(cache.path, { header = "#define OFFSET x[4]", limit = size * 5 // 2 })
    assert.equal(3, #files_in(cache.path))
    assert.truthy(lfs.attributes(used) and lfs.attributes(other))
  end)

  it("isn't used when others can write to it, when it can't be made, or with no room", function()
    local cache <close> = support.temporary_folder()
    local image = compile(cache.path, { limit = 0 })
    assert.matches("^\127ELF", image)
    assert.equal(image, (compile "/dev/null/cache"))
    support.run { "chmod", "777", cache.path }
    assert.equal(image, (compile(cache.path)))
    assert.same({}, files_in(cache.path))
  end)
end)

gpu_support.with_toolkit("cuda", "run-time compilation", function(vendor)
  it("fuses a multiply and an add only where that is allowed", function()
    local cache <close> = support.temporary_folder()
    assert_contains("fma.rn.f64", compile(cache.path, { target = newer_than_nvrtc }))
    local ptx = compile(cache.path, { target = newer_than_nvrtc, no_contraction = true })
    assert.not_matches("fma%.", ptx)
    assert_contains("mul.rn.f64", ptx) -- With a rounding mode, the driver may not fuse it either.
  end)

  it("says when a card is too old for NVRTC", function()
    assert_contains("no longer supports sm_20", compile("/dev/null", { target = "sm_20" }))
  end)

  it("never uses an NVRTC that is newer than the driver", function()
    local output, ok = gpu_support.try(vendor, function(gp)
      gp.ones(3, { device = "cuda" }):sum()
      io.write(io.open("/proc/self/maps"):read "a")
    end, { STANDIN_CUDA_VERSION = 11080, STANDIN_CUDA_ARCHITECTURE = 80 })
    assert.not_matches("libnvrtc%.so%.1[23]", output)
    assert.is_true(ok or output:find "libnvrtc.so.11.2 not found" ~= nil, output)
  end)
end)

gpu_support.with_toolkit("hip", "run-time compilation", function(vendor)
  it("fuses a multiply and an add only where that is allowed", function()
    local cache <close> = support.temporary_folder()
    -- The top half of an instruction's first word, in gfx90a's VOP3 encoding.
    local multiply, add = "\x81\xd2", "\x80\xd2"
    local function is_unfused(options)
      local image, ok = compile(cache.path, options)
      assert.is_true(ok, image)
      return image:find(multiply, 1, true) ~= nil and image:find(add, 1, true) ~= nil
    end
    assert.is_false(is_unfused { target = "gfx90a" })
    assert.is_true(is_unfused { target = "gfx90a", no_contraction = true })
  end)

  it("serves a card that the build didn't know", function()
    gpu_support.run(vendor, function(gp)
      assert(gp.array({ 1, 2, 3 }, { device = "hip" }):sum() == 6)
    end, { STANDIN_HIP_ARCHITECTURE = "gfx908:sramecc+:xnack-" })
  end)
end)

gpu_support.with_each_toolkit("a compiler", function(vendor)
  it("shows the line of an error, and caches nothing", function()
    local cache <close> = support.temporary_folder()
    local target = vendor == "cuda" and "sm_90" or "gfx90a"
    local output, ok = compile(cache.path, { target = target, header = "" })
    assert.is_false(ok)
    assert.matches("[(:]2[):].*OFFSET", output)
    assert.same({}, files_in(cache.path))
  end)

  it("that is missing is named, with the card that needs it", function()
    local output = gpu_support.try(vendor, function(gp, _, name)
      gp.ones(3, { device = name }):sum()
    end, {
      STANDIN_CUDA_ARCHITECTURE = 30,
      STANDIN_HIP_ARCHITECTURE = "gfx9000",
      GPUPORT_NVRTC_LIBRARY = "/nonexistent",
      GPUPORT_HIPRTC_LIBRARY = "/nonexistent",
    })
    assert.matches("no precompiled kernels that fit [%w_]+ under .*RTC is missing.*install", output)
  end)
end)
