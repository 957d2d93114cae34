# Finds nvcc and hipcc. Sets GPUPORT_cuda_COMMAND and GPUPORT_hip_COMMAND for those to be used.

# Strings, not options: luarocks forwards a variable that the user left unset as an empty one.
set(GPUPORT_CUDA "" CACHE STRING "Precompile kernels with nvcc: ON, OFF, or empty for where found")
set(GPUPORT_HIP "" CACHE STRING "Precompile kernels with hipcc: ON, OFF, or empty for where found")
set(GPUPORT_CUDA_ARCHITECTURES "" CACHE STRING "Such as 80,90; empty for the local cards', else 90")
set(GPUPORT_HIP_ARCHITECTURES "" CACHE STRING
    "Such as gfx90a,gfx942; empty for the local cards', else gfx90a")

set(cuda_roots ENV CUDA_HOME ENV CUDA_PATH)
set(hip_roots ENV ROCM_PATH)
find_program(GPUPORT_NVCC nvcc HINTS ${cuda_roots} PATHS /usr/local/cuda PATH_SUFFIXES bin)
find_program(GPUPORT_HIPCC hipcc HINTS ${hip_roots} PATHS /opt/rocm PATH_SUFFIXES bin)

function(gpu_compiler_wanted result option compiler name)
  set(${result} OFF PARENT_SCOPE)
  if(compiler AND (${option} OR "${${option}}" STREQUAL ""))
    set(${result} ON PARENT_SCOPE)
  elseif(${option})
    message(FATAL_ERROR "${option} is on, but ${name} wasn't found: put it on the PATH")
  endif()
endfunction()

# The matches of `pattern` in what a command prints. None if it is missing or fails.
function(matches_in_output result pattern)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output RESULT_VARIABLE failed ERROR_QUIET
                  TIMEOUT 20)
  set(matches "")
  if(NOT failed)
    string(REGEX MATCHALL "${pattern}" matches "${output}")
    list(REMOVE_DUPLICATES matches)
  endif()
  set(${result} "${matches}" PARENT_SCOPE)
endfunction()

function(configure_nvcc)
  matches_in_output(supported "[0-9]+" ${GPUPORT_NVCC} --list-gpu-arch)
  string(REGEX MATCHALL "[0-9]+" targets "${GPUPORT_CUDA_ARCHITECTURES}")
  if(NOT targets)
    matches_in_output(cards "[0-9]+\\.[0-9]" nvidia-smi --query-gpu=compute_cap --format=csv)
    string(REPLACE "." "" cards "${cards}")
    foreach(card IN LISTS cards)
      if(card IN_LIST supported)
        list(APPEND targets ${card})
      endif()
    endforeach()
  endif()
  if(NOT targets)
    set(targets 90)
  endif()

  # All machine code is made from one PTX, for the oldest architecture, which halves the time.
  # Before 70 there are no in-place constant parameters, so those are left out unless asked for.
  list(FILTER supported EXCLUDE REGEX "^[1-6].$")
  set(candidates ${supported} ${targets})
  list(SORT candidates COMPARE NATURAL)
  list(GET candidates 0 oldest)
  list(TRANSFORM targets PREPEND sm_)
  list(JOIN targets "," codes)
  if(GPUPORT_SPECS) # The stand-in driver reads the PTX.
    set(uncompressed --no-compress)
  endif()
  set(GPUPORT_cuda_COMMAND ${GPUPORT_NVCC} -x cu -std=c++17 -fatbin ${uncompressed} -arch=compute_${oldest}
      -code=${codes},compute_${oldest} -Xptxas=-v PARENT_SCOPE)
  message(STATUS "CUDA kernels: ${codes}, and PTX for compute_${oldest}")
endfunction()

function(configure_hipcc)
  string(REGEX MATCHALL "gfx[0-9a-f]+" targets "${GPUPORT_HIP_ARCHITECTURES}")
  if(NOT targets)
    get_filename_component(folder ${GPUPORT_HIPCC} DIRECTORY)
    matches_in_output(targets "gfx[1-9][0-9a-f]+" ${folder}/rocm_agent_enumerator)
  endif()
  if(NOT targets)
    set(targets gfx90a)
  endif()
  message(STATUS "HIP kernels: ${targets}")
  list(TRANSFORM targets PREPEND --offload-arch=)
  # Without HIP_PLATFORM, hipcc hands the job to nvcc on a machine that has both.
  set(GPUPORT_hip_COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
      ${GPUPORT_HIPCC} --genco -x hip -std=c++17 -O3 ${targets} PARENT_SCOPE)
endfunction()

gpu_compiler_wanted(use_nvcc GPUPORT_CUDA "${GPUPORT_NVCC}" nvcc)
if(use_nvcc)
  configure_nvcc()
endif()
gpu_compiler_wanted(use_hipcc GPUPORT_HIP "${GPUPORT_HIPCC}" hipcc)
if(use_hipcc)
  configure_hipcc()
endif()
