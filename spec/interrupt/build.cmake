add_library(signals MODULE ${CMAKE_CURRENT_LIST_DIR}/signals.c)
set_target_properties(signals PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY hosts)
target_include_directories(signals SYSTEM PRIVATE ${LUA_INCDIR})
