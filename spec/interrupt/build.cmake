add_library(sampler MODULE ${CMAKE_CURRENT_LIST_DIR}/sampler.c)
set_target_properties(sampler PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY hosts)
target_include_directories(sampler SYSTEM PRIVATE ${LUA_INCDIR})
