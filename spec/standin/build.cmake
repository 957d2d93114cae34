# Stand-ins for libcuda and libamdhip64, for each vendor whose headers are installed. They are never
# installed.

set(standin_sources ${CMAKE_CURRENT_LIST_DIR})
find_path(GPUPORT_CUDA_HEADERS cudaTypedefs.h HINTS ENV CUDA_HOME ENV CUDA_PATH
          PATHS /usr/local/cuda PATH_SUFFIXES include)
find_path(GPUPORT_HIP_HEADERS hip/hip_runtime_api.h HINTS ENV ROCM_PATH PATHS /opt/rocm
          PATH_SUFFIXES include)

add_library(standin_images STATIC ${standin_sources}/amd_image.c ${standin_sources}/nvidia_image.c)
target_include_directories(standin_images PUBLIC ${standin_sources})
target_link_libraries(standin_images PUBLIC gpuport_engine)

set(standin_parts calls.c control.c graphs.c kernels.c memory.c streams.c twins.c)
list(TRANSFORM standin_parts PREPEND ${standin_sources}/)
file(GLOB ptx_parts CONFIGURE_DEPENDS ${standin_sources}/ptx/*.c)
set_property(SOURCE ${ptx_parts} APPEND PROPERTY COMPILE_OPTIONS -O3 -frounding-math)
add_library(standin_core OBJECT EXCLUDE_FROM_ALL ${standin_parts} ${ptx_parts})
target_include_directories(standin_core SYSTEM PRIVATE ${LUA_INCDIR})

# A stand-in has a name of its own: NVRTC calls into any libcuda that it finds, and early ROCm 5
# keeps hipRTC in the real libamdhip64. It does answer to the name of the library for profiler ranges.
function(add_standin vendor name headers markers)
  set(target standin_${vendor})
  add_library(${target} SHARED ${standin_sources}/${vendor}.c $<TARGET_OBJECTS:gpuport_gpu_kernels>)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  target_link_libraries(${target} PRIVATE standin_core standin_images)
  target_link_options(${target} PRIVATE "LINKER:-z,nodelete" "LINKER:-Bsymbolic")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}-standin LIBRARY_OUTPUT_DIRECTORY standin)
  add_custom_command(TARGET ${target} POST_BUILD WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/standin
                     COMMAND ${CMAKE_COMMAND} -E create_symlink lib${name}-standin.so ${markers})
endfunction()

if(GPUPORT_CUDA_HEADERS)
  add_standin(cuda cuda ${GPUPORT_CUDA_HEADERS} libnvtx3interop.so.1)
endif()
if(GPUPORT_HIP_HEADERS)
  add_standin(hip amdhip64 ${GPUPORT_HIP_HEADERS} librocprofiler-sdk-roctx.so.1)
  target_compile_definitions(standin_hip PRIVATE __HIP_PLATFORM_AMD__)
endif()
