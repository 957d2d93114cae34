# Programs that reach the GPU compilers and back ends below Lua. They need no GPU and no toolkit.

add_executable(compile-source ${CMAKE_CURRENT_LIST_DIR}/compile_source.c)
target_link_libraries(compile-source PRIVATE gpuport_engine)

add_executable(check-images ${CMAKE_CURRENT_LIST_DIR}/check_images.c
               $<TARGET_OBJECTS:gpuport_gpu_kernels>)
target_link_libraries(check-images PRIVATE standin_images)

add_library(gpu_probe MODULE ${CMAKE_CURRENT_LIST_DIR}/probe.c $<TARGET_OBJECTS:gpuport_gpu_kernels>)
target_include_directories(gpu_probe SYSTEM PRIVATE ${LUA_INCDIR})
target_link_libraries(gpu_probe PRIVATE standin_images)
target_link_options(gpu_probe PRIVATE "LINKER:-z,nodelete")
set_target_properties(gpu_probe PROPERTIES PREFIX "")
