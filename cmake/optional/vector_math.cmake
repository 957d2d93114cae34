# The loops of the tape interpreters and the array kernels are vectorised by the compiler.
# None of these options changes a result. (clang-tidy reads gcc's too, and lacks -fpeel-loops.)
file(GLOB_RECURSE vectorised_sources CONFIGURE_DEPENDS src/tape/*_cpu.c src/array/*_cpu.c
     src/linalg/small_cpu.c)
set_property(SOURCE ${vectorised_sources} APPEND PROPERTY COMPILE_OPTIONS
             -fopenmp-simd -fno-trapping-math "$<$<C_COMPILER_ID:GNU>:-fpeel-loops;-Wno-ignored-optimization-argument>"
             $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)

# Vector sin, exp and so on. The references to them are weak, so the linker must be told to keep it.
find_library(GPUPORT_LIBMVEC mvec)
if(GPUPORT_LIBMVEC)
  target_link_libraries(gpuport_engine PUBLIC
                        "-Wl,--push-state,--no-as-needed,${GPUPORT_LIBMVEC},--pop-state")
  use_library("" GP_HAVE_LIBMVEC)
else()
  message(STATUS "No libmvec (part of glibc): sin, exp and so on won't be vectorised")
endif()

# Their loops have any length, which gcc vectorises only at this level.
if(NOT GPUPORT_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  set_property(SOURCE src/tape/grid/grid_cpu.c src/tape/map/walker_cpu.c APPEND
               PROPERTY COMPILE_OPTIONS -O3)
endif()
