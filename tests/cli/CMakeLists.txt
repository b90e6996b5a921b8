# These tests are in Python so that NumPy itself writes and reads the .npy files.
if(NOT INGOT_PYTEST)
  add_test(NAME cli COMMAND ${CMAKE_COMMAND} -E echo "Skipped: these tests need pytest and NumPy")
  set_tests_properties(cli PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

foreach(subject IN ITEMS cache check_body compile constants debug emit faults inspect limits npy
                         profile run sanitize sources strict textures usage)
  add_test(NAME cli.${subject}
    COMMAND ${INGOT_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR}/test_${subject}.py)
  set_tests_properties(cli.${subject} PROPERTIES
    ENVIRONMENT "INGOT=$<TARGET_FILE:ingot-cli>;PYTHONDONTWRITEBYTECODE=1")
endforeach()
