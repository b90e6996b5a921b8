# On a Mac, the whole suite runs on the real thing. A preloaded library and the host's sanitizers
# each want to come first.
if(APPLE OR INGOT_HOST_SANITIZERS)
  return()
endif()

add_library(metal_double SHARED
  double/buffers.cpp
  double/commands.cpp
  double/device.cpp
  double/encoders.cpp
  double/foundation.cpp
  double/libraries.cpp
  double/matrices.cpp
  double/runtime.cpp
  double/textures.cpp)
target_include_directories(metal_double PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(metal_double PRIVATE ingot::ingot ingot_dlpack)
set_target_properties(metal_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  INSTALL_RPATH ${PROJECT_BINARY_DIR}/lib)

add_executable(metal_test backend_test.cpp double_test.cpp
  ${PROJECT_SOURCE_DIR}/src/backends/metal/objc.cpp ${PROJECT_SOURCE_DIR}/src/support/error.cpp
  ${PROJECT_SOURCE_DIR}/src/support/fork.cpp)
target_link_libraries(metal_test PRIVATE metal_double ingot_test_main ingot_test_support fmt::fmt-header-only)
set_property(TARGET metal_test APPEND PROPERTY INSTALL_RPATH ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(metal_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_test(NAME metal.backend COMMAND metal_test)
set_tests_properties(metal.backend PROPERTIES LABELS metal ENVIRONMENT INGOT_METAL_CHECK_TYPES=1)

# Runs a program's tests for the first GPU, which the double then is, less those that follow.
function(ingot_test_through_double program)
  list(JOIN ARGN ":" excluded)
  add_test(NAME metal.${program} COMMAND ${program} --gtest_filter=*/gpu0-${excluded})
  set_tests_properties(metal.${program} PROPERTIES LABELS metal
    ENVIRONMENT "LD_PRELOAD=$<TARGET_FILE:metal_double>;INGOT_METAL_CHECK_TYPES=1"
    FAIL_REGULAR_EXPRESSION "Running 0 tests;no NVIDIA driver")
endfunction()

# The double guards a busy buffer as a whole, so it cannot let threads use separate parts of one.
foreach(program IN ITEMS argument_buffer_test attention_test body_kernel_test compiler_test
                         elementwise_test graph_test kernels_test matmul_test quantization_test
                         reduction_test runtime_test selection_test soak_test tensor_file_test)
  ingot_test_through_double(${program} *Billion* *ThreadsShareOneBuffer*)
endforeach()
