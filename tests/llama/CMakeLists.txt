if(INGOT_PYTEST AND INGOT_BUILD_EXAMPLES)
  add_test(NAME llama COMMAND ${INGOT_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_llama.py)
  set_tests_properties(llama PROPERTIES
    ENVIRONMENT "INGOT_LLAMA=$<TARGET_FILE:ingot-llama>;PYTHONDONTWRITEBYTECODE=1")
else()
  add_test(NAME llama COMMAND ${CMAKE_COMMAND} -E echo "Skipped: it needs pytest and the examples")
  set_tests_properties(llama PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()
