if(NOT TARGET ingot_metal)
  add_test(NAME sdk COMMAND ${CMAKE_COMMAND} -E echo "Skipped: this build has no SDK")
  set_tests_properties(sdk PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_executable(sdk_test
  buffers_test.mm
  commands_test.mm
  language_test.mm
  libraries_test.mm
  mps_test.mm
  textures_test.mm
  validation_test.mm)
# The library comes first, as it does for a program, so that it stands before the C library.
target_link_libraries(sdk_test PRIVATE ingot_metal ingot_test_main ingot_test_support)
target_compile_options(sdk_test PRIVATE -O1)
set_property(TARGET sdk_test APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib/ingot/sdk/lib)

function(ingot_add_sdk_test name left_out)
  add_test(NAME sdk.${name} COMMAND sdk_test --gtest_filter=-${left_out})
  set_tests_properties(sdk.${name} PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()
ingot_add_sdk_test(best_device Validation.* MTL_DEBUG_LAYER=0)
# This also covers, with no GPU, the mirrors that a GPU needs.
ingot_add_sdk_test(validated Unvalidated.* MTL_DEBUG_LAYER=1)
ingot_add_sdk_test(sanitized Validation.*:Unvalidated.*:*TakeTurns* INGOT_SANITIZE=1)

if(INGOT_PYTEST)
  add_test(NAME sdk.tools COMMAND ${INGOT_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(sdk.tools PROPERTIES
    ENVIRONMENT "INGOT=$<TARGET_FILE:ingot-cli>;PYTHONDONTWRITEBYTECODE=1")
endif()
