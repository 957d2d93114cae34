add_executable(random-tapes ${CMAKE_CURRENT_LIST_DIR}/random_tapes.c)
target_link_libraries(random-tapes PRIVATE gpuport_engine)
