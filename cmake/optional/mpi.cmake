# gpuport.mpi is a module of its own, so that the core never links MPI. Where several are installed,
# -DMPI_EXECUTABLE_SUFFIX=.mpich or .openmpi chooses one.
option(GPUPORT_MPI "Build gpuport.mpi, if MPI is found" ON)

function(add_mpi_module target mpi folder)
  file(GLOB sources CONFIGURE_DEPENDS src/mpi/*.c)
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${LUA_INCDIR})
  target_link_libraries(${target} PRIVATE ${mpi})
  # MPI ends when the process exits, which is after lua_close.
  target_link_options(${target} PRIVATE "LINKER:-z,nodelete")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME native
                        LIBRARY_OUTPUT_DIRECTORY ${folder}/gpuport/mpi)
endfunction()

if(GPUPORT_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(GPUPORT_MPI AND MPI_C_FOUND)
  add_mpi_module(mpi_native MPI::MPI_C ${CMAKE_BINARY_DIR})
  install(TARGETS mpi_native DESTINATION ${LIBDIR}/gpuport/mpi)
  install(FILES src/gpuport_mpi.h TYPE INCLUDE)
endif()

# METIS shares unstructured meshes among the ranks. It has no CMake package.
find_path(METIS_INCLUDE_DIR metis.h)
find_library(METIS_LIBRARY metis)
if(TARGET mpi_native AND METIS_INCLUDE_DIR AND METIS_LIBRARY)
  use_library(${METIS_LIBRARY} GP_HAVE_METIS src/fem/space/owners.c)
  set_property(SOURCE src/fem/space/owners.c APPEND PROPERTY INCLUDE_DIRECTORIES ${METIS_INCLUDE_DIR})
endif()
