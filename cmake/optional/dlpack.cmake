# Arrays are exchanged with other libraries through DLPack, which is only a header.
find_path(GPUPORT_DLPACK_HEADERS dlpack/dlpack.h)
if(GPUPORT_DLPACK_HEADERS)
  use_library("" GP_HAVE_DLPACK src/array/dlpack.c)
  target_include_directories(gpuport_engine SYSTEM PRIVATE ${GPUPORT_DLPACK_HEADERS})
endif()
