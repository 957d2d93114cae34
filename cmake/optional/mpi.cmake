# gpuport.mpi is a module of its own, so that the core never links MPI. Where several are installed,
# -DMPI_EXECUTABLE_SUFFIX=.mpich or .openmpi chooses one.
option(GPUPORT_MPI "Build gpuport.mpi, if MPI is found" ON)
if(GPUPORT_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(GPUPORT_MPI AND MPI_C_FOUND)
  file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.c)
  add_library(mpi_native MODULE ${mpi_sources})
  target_include_directories(mpi_native SYSTEM PRIVATE ${LUA_INCDIR})
  target_link_libraries(mpi_native PRIVATE MPI::MPI_C)
  # MPI ends when the process exits, which is after lua_close.
  target_link_options(mpi_native PRIVATE "LINKER:-z,nodelete")
  set_target_properties(mpi_native PROPERTIES PREFIX "" OUTPUT_NAME native
                        LIBRARY_OUTPUT_DIRECTORY gpuport/mpi)
  install(TARGETS mpi_native DESTINATION ${LIBDIR}/gpuport/mpi)
  if(NOT IS_ABSOLUTE ${LIBDIR}) # LuaRocks installs the modules alone.
    install(FILES src/gpuport_mpi.h TYPE INCLUDE)
  endif()
endif()
