# The Apple back end, on Ingot's own Metal library with its validation. On a Mac, the whole suite
# runs on the real thing.
if(NOT TARGET ingot_metal)
  return()
endif()

add_library(metal_spy SHARED spy.mm)
target_include_directories(metal_spy PRIVATE ..)
target_link_libraries(metal_spy PRIVATE ingot_metal)
set_source_files_properties(spy.mm PROPERTIES COMPILE_OPTIONS -fno-objc-arc)
set_target_properties(metal_spy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  INSTALL_RPATH ${INGOT_SDK}/lib LINKER_LANGUAGE CXX)
set(environment INGOT_METAL_BACKEND=1 INGOT_METAL_CHECK_TYPES=1 MTL_DEBUG_LAYER=1)

add_executable(metal_test backend_test.cpp ${PROJECT_SOURCE_DIR}/src/backends/metal/objc.cpp
  ${PROJECT_SOURCE_DIR}/src/support/fail.cpp ${PROJECT_SOURCE_DIR}/src/support/fork.cpp)
target_link_libraries(metal_test PRIVATE metal_spy ingot_test_main ingot_test_support fmt::fmt-header-only)
set_property(TARGET metal_test APPEND PROPERTY INSTALL_RPATH ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(metal_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_test(NAME metal.backend COMMAND metal_test)
set_tests_properties(metal.backend PROPERTIES LABELS metal ENVIRONMENT "${environment}")

# Runs a program's tests for the first GPU, which that library then is, less those that follow.
function(ingot_test_through_metal program)
  list(JOIN ARGN ":" excluded)
  add_test(NAME metal.${program} COMMAND ${program} --gtest_filter=*/gpu0-${excluded})
  set_tests_properties(metal.${program} PROPERTIES LABELS metal
    ENVIRONMENT "LD_PRELOAD=$<TARGET_FILE:metal_spy>:$<TARGET_FILE:ingot_metal>;${environment}"
    FAIL_REGULAR_EXPRESSION "Running 0 tests;no NVIDIA driver")
endfunction()

# Validation cannot know that threads keep to separate parts of one buffer, and it refuses null
# buffers. The library underneath would see a swapped compiler too, and another stream's trace.
foreach(program IN ITEMS argument_buffer_test attention_test body_kernel_test compiler_test
                         elementwise_test graph_test kernels_test matmul_test quantization_test
                         reduction_test runtime_test selection_test soak_test tensor_file_test)
  ingot_test_through_metal(${program} *Billion* *ThreadsShareOneBuffer* *ANullBuffer*
    *IsRetriedAfterAFailure* *WorkOnAnotherStreamIsRefused*)
endforeach()
