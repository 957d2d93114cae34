# Stand-ins for cuBLAS with cuSOLVER, and rocBLAS with rocSOLVER. They check each call by the
# vendor's rules, and queue the host's LAPACK on a stream of the stand-in driver.

function(add_standin_libraries vendor)
  set(target standin_${vendor}_libraries)
  add_library(${target} SHARED ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${vendor}.c
                               ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/handles.c)
  target_include_directories(${target} PRIVATE spec)
  target_link_libraries(${target} PRIVATE standin_${vendor} gpuport_engine)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${vendor}-libraries-standin
                                             LIBRARY_OUTPUT_DIRECTORY standin)
endfunction()

if(TARGET standin_cuda AND EXISTS ${GPUPORT_CUDA_HEADERS}/cusolverDn.h)
  add_standin_libraries(cuda)
  target_include_directories(standin_cuda_libraries SYSTEM PRIVATE ${GPUPORT_CUDA_HEADERS})
endif()
if(TARGET standin_hip)
  add_standin_libraries(hip)
endif()
