cmake_minimum_required(VERSION 3.20)
project(gpuport VERSION 0.2.0 LANGUAGES C)

option(GPUPORT_WERROR "Treat warnings as errors" OFF)
option(GPUPORT_SPECS "Build the stand-in drivers and host programs that the specs use" OFF)
set(GPUPORT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(LUA_INCDIR "" CACHE PATH "The folder of Lua 5.4's or 5.5's headers; found if empty")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT LUA_INCDIR)
  find_path(GPUPORT_LUA_HEADERS lua.h HINTS ENV LUA_DIR
            PATH_SUFFIXES include/lua5.4 lua5.4 lua-5.4 lua54 include)
  if(NOT GPUPORT_LUA_HEADERS)
    message(FATAL_ERROR "Lua 5.4's headers are missing: install liblua5.4-dev, or set LUA_INCDIR")
  endif()
  set(LUA_INCDIR ${GPUPORT_LUA_HEADERS})
endif()
file(STRINGS ${LUA_INCDIR}/lua.h lua_version REGEX "define LUA_VERSION_MINOR(_N)?[ \t]+\"?[0-9]")
string(REGEX REPLACE ".*([0-9]).*" "5.\\1" lua_version "${lua_version}")
set(LIBDIR "lib/lua/${lua_version}" CACHE STRING "Where C modules are installed")
set(LUADIR "share/lua/${lua_version}" CACHE STRING "Where Lua modules are installed")
# Only programs that embed Lua link it.
find_library(GPUPORT_LUA_LIBRARY NAMES lua${lua_version} lua-${lua_version} lua NAMES_PER_DIR
             HINTS ${LUA_INCDIR}/../lib ENV LUA_DIR PATH_SUFFIXES lib)
find_package(Threads REQUIRED)
find_package(OpenMP COMPONENTS C)

include_directories(src)
add_compile_definitions(_GNU_SOURCE)
# Only a kernel that asks for it may fuse a multiply and an add, so that results are reproducible.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
if(GPUPORT_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUPORT_SANITIZE)
  add_compile_options(-fsanitize=${GPUPORT_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${GPUPORT_SANITIZE})
endif()

# A file's name says how it is compiled, so a new kernel needs no change here.
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE cpu_kernel_sources CONFIGURE_DEPENDS src/*_cpu.c)
file(GLOB_RECURSE gpu_kernel_sources CONFIGURE_DEPENDS src/*_gpu.c)
file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS src/bindings/*.c)
file(GLOB embedding_sources CONFIGURE_DEPENDS src/embedding/*.c)
list(REMOVE_ITEM host_sources ${cpu_kernel_sources} ${gpu_kernel_sources} ${binding_sources}
     ${embedding_sources})
list(FILTER host_sources EXCLUDE REGEX "/src/mpi/[^/]*$") # See cmake/optional/mpi.cmake.

# Everything below the bindings.
add_library(gpuport_engine STATIC ${host_sources})
target_link_libraries(gpuport_engine PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
include(cmake/cpu_kernels.cmake)
include(cmake/gpu_kernels.cmake)

add_library(gpuport_bindings OBJECT ${binding_sources})
target_include_directories(gpuport_bindings SYSTEM PUBLIC ${LUA_INCDIR})
target_compile_options(gpuport_bindings PRIVATE -fno-plt)
target_link_libraries(gpuport_bindings PUBLIC gpuport_engine)

# On x86, gcc zeroes a struct with an instruction that is slow to start, which small arrays feel.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(quick_sources ${host_sources} ${binding_sources})
  list(FILTER quick_sources INCLUDE REGEX "/src/(array|linalg|tape/map|bindings/(array|formula))/")
  set_property(SOURCE ${quick_sources} APPEND PROPERTY COMPILE_OPTIONS -mstringop-strategy=libcall)
endif()

add_library(core MODULE)
target_link_libraries(core PRIVATE gpuport_bindings)
# OpenMP's threads and the devices outlive lua_close, so the code must too.
target_link_options(core PRIVATE "LINKER:-z,nodelete")
set_target_properties(core PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY gpuport)

install(TARGETS core DESTINATION ${LIBDIR}/gpuport)
install(DIRECTORY lua/gpuport DESTINATION ${LUADIR})
if(NOT IS_ABSOLUTE ${LUADIR}) # LuaRocks, which gives absolute folders, installs these itself.
  file(READ bin/gpuport command)
  string(REPLACE lua5.4 lua${lua_version} command "${command}")
  file(WRITE ${CMAKE_BINARY_DIR}/package/gpuport "${command}")
  install(PROGRAMS ${CMAKE_BINARY_DIR}/package/gpuport TYPE BIN)
  install(DIRECTORY examples DESTINATION share/gpuport)
endif()

# Links an optional library, and tells its source files and `gpuport info` that it is there.
function(use_library library definition)
  target_link_libraries(gpuport_engine PRIVATE ${library})
  set_property(SOURCE ${ARGN} src/bindings/core/libraries.c APPEND
               PROPERTY COMPILE_DEFINITIONS ${definition})
endfunction()
if(OpenMP_C_FOUND)
  use_library(OpenMP::OpenMP_C GP_HAVE_OPENMP)
endif()

# Optional libraries, and the programs that only the specs need: one file each.
file(GLOB extras CONFIGURE_DEPENDS cmake/optional/*.cmake)
if(GPUPORT_SPECS)
  file(GLOB spec_extras CONFIGURE_DEPENDS spec/*/build.cmake)
  list(APPEND extras ${spec_extras})
endif()
foreach(extra IN LISTS extras)
  include(${extra})
endforeach()
