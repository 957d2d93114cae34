# A program that starts MPI itself, and gives its scripts a communicator of its own.
if(TARGET mpi_native AND TARGET gpuport_static)
  add_executable(mpi_host spec/mpi/host.c)
  target_include_directories(mpi_host SYSTEM PRIVATE ${LUA_INCDIR})
  target_link_libraries(mpi_host PRIVATE gpuport_static MPI::MPI_C ${GPUPORT_LUA_LIBRARY})
  set_target_properties(mpi_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
endif()
