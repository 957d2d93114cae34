# Builds against an installed gpuport: cmake -S . -B build -DCMAKE_PREFIX_PATH=<its prefix>
cmake_minimum_required(VERSION 3.20)
project(simulation LANGUAGES C)

find_package(gpuport 0.2 REQUIRED)
find_package(Lua 5.4 EXACT REQUIRED)

add_executable(simulation simulation.c)
target_include_directories(simulation SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
target_link_libraries(simulation PRIVATE gpuport::gpuport ${LUA_LIBRARIES})
