if(INGOT_COMPILER_TREE)
  add_test(NAME install COMMAND ${CMAKE_COMMAND} -E echo "Skipped: this tree has no compiler")
  set_tests_properties(install PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_test(NAME install.relocated_package
  COMMAND ${CMAKE_COMMAND}
    -DBUILD=${PROJECT_BINARY_DIR}
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
    -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DFLAGS=${CMAKE_CXX_FLAGS}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/relocate.cmake)

# Never built here: it puts the consumer's sources in compile_commands.json, for lint and editors.
include(consumer/embedded.cmake)
set_target_properties(scaling negation PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
add_library(ingot_consumer_source OBJECT EXCLUDE_FROM_ALL consumer/embedder.cpp consumer/main.cpp)
set_target_properties(ingot_consumer_source PROPERTIES UNITY_BUILD OFF)
target_link_libraries(ingot_consumer_source PRIVATE scaling negation)
