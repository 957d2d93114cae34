rockspec_format = "3.0"
package = "gpuport"
version = "0.2.0-1"
-- The project has no public address yet. `luarocks make` builds from the checkout, and
-- tools/pack-rock fills in the checkout's own.
source = { url = "git+file://." }
description = {
  summary = "GPU computing for Lua: arrays, stencils, finite elements, geometry and sparse grids",
  detailed = "One script runs on a processor's cores, an NVIDIA card or an AMD card.",
  license = "MIT",
}
supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.6" }
build = {
  type = "cmake",
  variables = {
    CMAKE_BUILD_TYPE = "Release",
    CMAKE_INSTALL_PREFIX = "$(PREFIX)/embedding",
    LUA_INCDIR = "$(LUA_INCDIR)",
    LIBDIR = "$(LIBDIR)",
    LUADIR = "$(LUADIR)",
    GPUPORT_TOP_ISA = "$(GPUPORT_TOP_ISA)",
    GPUPORT_CUDA = "$(GPUPORT_CUDA)",
    GPUPORT_HIP = "$(GPUPORT_HIP)",
    GPUPORT_CUDA_ARCHITECTURES = "$(GPUPORT_CUDA_ARCHITECTURES)",
    GPUPORT_HIP_ARCHITECTURES = "$(GPUPORT_HIP_ARCHITECTURES)",
  },
  install = { bin = { gpuport = "bin/gpuport" } },
  copy_directories = { "docs", "examples" },
}
