# Pictures are read and written with libpng.
find_package(PNG 1.6)
if(PNG_FOUND)
  use_library(PNG::PNG GP_HAVE_PNG src/io/png.c src/io/png_read.c src/io/png_animation.c)
endif()
