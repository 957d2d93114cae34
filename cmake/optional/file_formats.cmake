# XML is read with expat, compressed blocks with zlib, archives with libzip and JSON with Jansson.
function(use_if_found target)
  if(TARGET ${target})
    use_library(${ARGV})
  endif()
endfunction()

find_package(EXPAT)
find_package(ZLIB)
# Debian's CMake package of libzip fails without libzip's programs, and Jansson has none there.
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBZIP libzip>=1.4)
  pkg_check_modules(JANSSON IMPORTED_TARGET jansson>=2.7)
endif()

use_if_found(EXPAT::EXPAT GP_HAVE_EXPAT src/io/xml.c)
use_if_found(ZLIB::ZLIB GP_HAVE_ZLIB src/io/vtk_xml_data.c)
use_if_found(PkgConfig::JANSSON GP_HAVE_JANSSON src/geometry/files/glb.c
             src/geometry/files/gltf_accessor.c)

# It is opened on first use, so only its header is needed here.
if(LIBZIP_FOUND)
  set(users src/io/zip_archive.c src/io/zip_write.c)
  set_property(SOURCE ${users} APPEND PROPERTY COMPILE_DEFINITIONS GP_HAVE_LIBZIP)
  set_property(SOURCE ${users} APPEND PROPERTY INCLUDE_DIRECTORIES ${LIBZIP_INCLUDE_DIRS})
endif()
