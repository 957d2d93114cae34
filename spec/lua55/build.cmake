# Debian builds LuaFileSystem for Lua 5.4 alone.
if(lua_version VERSION_GREATER 5.4)
  add_library(lfs MODULE ${CMAKE_CURRENT_LIST_DIR}/lfs.c)
  set_target_properties(lfs PROPERTIES PREFIX "")
else()
  add_library(lfs OBJECT ${CMAKE_CURRENT_LIST_DIR}/lfs.c) # For the linter.
endif()
target_include_directories(lfs SYSTEM PRIVATE ${LUA_INCDIR})
