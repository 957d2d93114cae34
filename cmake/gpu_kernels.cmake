# Compiles each *_gpu.c file as C, for the debug device, and defines its gp_module.

add_library(gpuport_gpu_kernels OBJECT ${gpu_kernel_sources})
target_sources(gpuport_engine PRIVATE $<TARGET_OBJECTS:gpuport_gpu_kernels>)

foreach(source IN LISTS gpu_kernel_sources)
  get_filename_component(name ${source} NAME_WE)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS GP_MODULE=gp_${name}_module)
  set(module ${CMAKE_BINARY_DIR}/modules/${name}_module.c)
  file(CONFIGURE OUTPUT ${module} CONTENT
       "#include \"runtime/launch.h\"\nconst gp_module gp_${name}_module = {.name = \"${name}\"};\n")
  target_sources(gpuport_engine PRIVATE ${module})
endforeach()
