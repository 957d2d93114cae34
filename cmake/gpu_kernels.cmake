# Compiles each *_gpu.c file as C, for the debug device, and with nvcc and hipcc. Its gp_module
# embeds their images, and the sources for the run-time compilers.

include(${CMAKE_CURRENT_LIST_DIR}/gpu_compilers.cmake)

set(gpu_scripts ${CMAKE_CURRENT_LIST_DIR})
set(module_folder ${CMAKE_BINARY_DIR}/modules)
file(MAKE_DIRECTORY ${module_folder})

# These promise the same bits as their generated code, or on every device, so no compiler may fuse a
# multiply and an add.
set(uncontracted_families
    "^(tape/|stencil/|geometry/|array/kernels/(generate|histogram|search)|fem/kernels/setup_tape)")
set(cuda_no_contraction -fmad=false)
set(hip_no_contraction -ffp-contract=off)

add_library(gpuport_gpu_kernels OBJECT ${gpu_kernel_sources})
target_sources(gpuport_engine PRIVATE $<TARGET_OBJECTS:gpuport_gpu_kernels>)

# `module` is written again whenever the source or one of its headers changes.
function(add_gpu_image vendor source module image no_contraction)
  set(command ${GPUPORT_${vendor}_COMMAND} -I${PROJECT_SOURCE_DIR}/src)
  if(no_contraction)
    list(APPEND command ${${vendor}_no_contraction})
  endif()
  string(TOUPPER GPUPORT_${vendor} option)
  set(required OFF)
  if(${option} OR GPUPORT_WERROR)
    set(required ON)
  endif()
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${CMAKE_COMMAND} "-DCOMPILER=${command}" -DSOURCE=${source} -DIMAGE=${image}
            -DREQUIRED=${required} -P ${gpu_scripts}/gpu_image.cmake
    DEPENDS ${module} ${gpu_scripts}/gpu_image.cmake
    VERBATIM)
  set_property(SOURCE ${module} APPEND PROPERTY OBJECT_DEPENDS ${image})
endfunction()

function(add_gpu_module source)
  get_filename_component(name ${source} NAME_WE)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS GP_MODULE=gp_${name}_module)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${source})
  set(no_contraction false)
  if(path MATCHES ${uncontracted_families})
    set(no_contraction true)
  endif()

  set(module ${module_folder}/${name}_module.c)
  set(images "")
  foreach(vendor cuda hip)
    if(GPUPORT_${vendor}_COMMAND)
      set(image ${module_folder}/${name}.${vendor})
      add_gpu_image(${vendor} ${source} ${module} ${image} ${no_contraction})
      list(APPEND images -D${vendor}_IMAGE=${image})
    endif()
  endforeach()
  add_custom_command(
    OUTPUT ${module}
    COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_C_COMPILER} -DROOT=${PROJECT_SOURCE_DIR}/src
            -DSOURCE=${path} -DMODULE=${module} -DNO_CONTRACTION=${no_contraction} ${images}
            -P ${gpu_scripts}/gpu_module.cmake
    DEPENDS ${source} ${gpu_scripts}/gpu_module.cmake
    DEPFILE ${module}.d
    VERBATIM)
  target_sources(gpuport_engine PRIVATE ${module})
endfunction()

foreach(source IN LISTS gpu_kernel_sources)
  add_gpu_module(${source})
endforeach()
