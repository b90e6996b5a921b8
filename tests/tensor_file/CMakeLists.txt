ingot_add_test(tensor_file_test tensor_file_test.cpp)

if(INGOT_PYTEST AND INGOT_BUILD_BENCHMARKS)
  add_test(NAME tensor_file.python
    COMMAND ${INGOT_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_safetensors.py)
  set_tests_properties(tensor_file.python PROPERTIES
    ENVIRONMENT "INGOT_OP_BENCH=$<TARGET_FILE:ingot-op-bench>;PYTHONDONTWRITEBYTECODE=1")
else()
  add_test(NAME tensor_file.python
    COMMAND ${CMAKE_COMMAND} -E echo "Skipped: these tests need pytest and ingot-op-bench")
  set_tests_properties(tensor_file.python PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()
