# Pictures are read and written with libpng.
find_package(PNG 1.6)
if(PNG_FOUND)
  target_link_libraries(gpuport_engine PRIVATE PNG::PNG)
  set_property(SOURCE src/io/png.c src/io/png_read.c src/io/png_animation.c
               APPEND PROPERTY COMPILE_DEFINITIONS GP_HAVE_PNG)
endif()
