if(NOT INGOT_PYTEST OR NOT TARGET ingot-python)
  add_test(NAME python COMMAND ${CMAKE_COMMAND} -E echo "Skipped: this tree has no Python package")
  set_tests_properties(python PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "python.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${INGOT_PYTEST} --quiet -p ingot.pytest_plugin ${file})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache;INGOT_MOCK_DRIVER=${PROJECT_BINARY_DIR}/tests/cuda/mock;PYTHONDONTWRITEBYTECODE=1")
endforeach()
