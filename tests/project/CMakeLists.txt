if(NOT INGOT_PYTEST OR NOT INGOT_BUILD_EXAMPLES OR NOT INGOT_BUILD_BENCHMARKS)
  add_test(NAME project
    COMMAND ${CMAKE_COMMAND} -E echo "Skipped: these tests need pytest, the examples and the benchmarks")
  set_tests_properties(project PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_test(NAME project COMMAND ${INGOT_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(project PROPERTIES ENVIRONMENT
  "INGOT_PROGRAMS=${PROJECT_BINARY_DIR}/bin;INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache;PYTHONDONTWRITEBYTECODE=1")
