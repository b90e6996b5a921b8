add_test(NAME install.relocated_package
  COMMAND ${CMAKE_COMMAND}
    -DBUILD=${PROJECT_BINARY_DIR}
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
    -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DFLAGS=${CMAKE_CXX_FLAGS}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/relocate.cmake)

# Never built here: it puts the consumer's source in compile_commands.json, for lint and editors.
add_library(ingot_consumer_source OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(ingot_consumer_source PRIVATE ingot::ingot)
