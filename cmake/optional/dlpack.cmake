# Arrays are exchanged with other libraries through DLPack, which is only a header.
find_path(GPUPORT_DLPACK_HEADERS dlpack/dlpack.h)
if(GPUPORT_DLPACK_HEADERS)
  set_property(SOURCE src/array/dlpack.c APPEND PROPERTY COMPILE_DEFINITIONS GP_HAVE_DLPACK)
  target_include_directories(gpuport_engine SYSTEM PRIVATE ${GPUPORT_DLPACK_HEADERS})
endif()
