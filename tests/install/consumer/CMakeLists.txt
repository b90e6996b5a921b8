cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(ingot 0.1 REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ingot::ingot)

include(embedded.cmake)
add_executable(embedder embedder.cpp)
target_link_libraries(embedder PRIVATE scaling negation)
