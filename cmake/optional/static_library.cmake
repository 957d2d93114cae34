# libgpuport.a, for programs that embed Lua, with its CMake package and pkg-config file.

set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed") # `gpuport flags` looks there.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The library holds the Lua layer, so that a program needs no files beside it.
function(embed_lua_layer target)
  set(folder ${PROJECT_SOURCE_DIR}/lua)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.lua)
  list(FILTER files EXCLUDE REGEX "/types/")
  # Where gp.help finds the files. LuaRocks moves them from the rock's folder to the tree's.
  cmake_path(APPEND CMAKE_INSTALL_PREFIX ${LUADIR} OUTPUT_VARIABLE installed)
  string(REGEX REPLACE "/lib[0-9]*/luarocks/rocks.*" /share/lua/${lua_version} installed ${installed})
  foreach(file IN LISTS files)
    string(REGEX REPLACE "(/init)?\\.lua$" "" name ${file})
    string(REPLACE "/" "." name ${name})
    string(MAKE_C_IDENTIFIER "gp_${file}" symbol)
    string(APPEND texts "EMBED(${symbol}, \"${folder}/${file}\");\n")
    string(APPEND entries "{\"${name}\", \"@${installed}/${file}\", ${symbol}},\n")
  endforeach()
  set(source ${CMAKE_BINARY_DIR}/modules/lua_sources.c)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/lua_sources.c.in ${source} @ONLY)
  list(TRANSFORM files PREPEND ${folder}/)
  set_property(SOURCE ${source} PROPERTY OBJECT_DEPENDS ${files})
  # A compiler cache can't see what .incbin reads, so this file has a target without one.
  add_library(${target} OBJECT ${source})
  set_property(TARGET ${target} PROPERTY C_COMPILER_LAUNCHER "")
  target_link_libraries(${target} PRIVATE gpuport_bindings)
endfunction()

embed_lua_layer(gpuport_lua_layer)
add_library(gpuport_embedding OBJECT ${embedding_sources})
target_link_libraries(gpuport_embedding PRIVATE gpuport_bindings)

# One object, whose hidden symbols are made local, so that only the prefixed ones can clash.
set(parts gpuport_embedding gpuport_lua_layer gpuport_bindings)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE part_objects)
set(whole_object ${CMAKE_BINARY_DIR}/modules/gpuport.o)
add_custom_command(
  OUTPUT ${whole_object}
  COMMAND ${CMAKE_LINKER} -r -o ${whole_object} ${part_objects} $<TARGET_FILE:gpuport_engine>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=gpuport_*
          --keep-global-symbol=luaopen_gpuport_core ${whole_object}
  DEPENDS ${parts} ${part_objects} gpuport_engine
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(gpuport_static STATIC ${whole_object})
set_target_properties(gpuport_static PROPERTIES OUTPUT_NAME gpuport LINKER_LANGUAGE C)

# What the engine links, as flags. An imported target Package::Name is found as Name_LIBRARIES.
function(find_link_flags result)
  get_target_property(libraries gpuport_engine LINK_LIBRARIES)
  list(TRANSFORM libraries REPLACE "^Threads::Threads$" -pthread)
  list(TRANSFORM libraries REPLACE "^[a-z]+$" "-l\\0")
  foreach(library IN LISTS libraries)
    if(library MATCHES "^PkgConfig::(.+)")
      set(library ${${CMAKE_MATCH_1}_LINK_LIBRARIES})
    elseif(library MATCHES "::(.+)")
      set(library ${${CMAKE_MATCH_1}_LIBRARIES})
    endif()
    list(APPEND flags ${library})
  endforeach()
  if(GPUPORT_SANITIZE)
    list(APPEND flags -fsanitize=${GPUPORT_SANITIZE})
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

function(install_package)
  find_link_flags(link_list)
  target_link_libraries(gpuport_static INTERFACE ${link_list})
  list(JOIN link_list " " link_flags)
  set(lua_flags -llua)
  if(GPUPORT_LUA_LIBRARY)
    cmake_path(GET GPUPORT_LUA_LIBRARY PARENT_PATH lua_folder)
    set(lua_flags ${GPUPORT_LUA_LIBRARY})
    if(NOT lua_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      string(APPEND lua_flags " -Wl,-rpath,${lua_folder}")
    endif()
  endif()
  set(package ${CMAKE_BINARY_DIR}/package)
  set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpuport)
  file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/gpuport.pc.in ${package}/gpuport.pc @ONLY)
  configure_file(cmake/gpuport-config.cmake.in ${package}/gpuport-config.cmake @ONLY)
  write_basic_package_version_file(${package}/gpuport-config-version.cmake
                                   COMPATIBILITY SameMajorVersion)
  install(TARGETS gpuport_static ARCHIVE)
  install(FILES src/gpuport.h TYPE INCLUDE)
  install(FILES ${package}/gpuport.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(FILES ${package}/gpuport-config.cmake ${package}/gpuport-config-version.cmake
          DESTINATION ${cmake_folder})
endfunction()

# Last, when every optional library has been found.
cmake_language(DEFER CALL install_package)
