find_package(GTest REQUIRED)
include(GoogleTest)

add_library(ingot_test_support STATIC
  support/device_test.cpp
  support/refusal.cpp
  support/temporary_directory.cpp)
target_include_directories(ingot_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_test_support PUBLIC ingot::ingot ingot_dlpack ingot_platform GTest::gmock GTest::gtest)
if(INGOT_HOST_SANITIZERS)
  # The programs can reuse the header only if they are compiled with the same options.
  set_target_properties(ingot_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
  target_precompile_headers(ingot_test_support PRIVATE ${ingot_slow_headers} <gmock/gmock.h> <random>)
endif()

add_library(ingot_test_main STATIC support/main.cpp)
target_link_libraries(ingot_test_main PRIVATE GTest::gmock GTest::gtest ingot_platform)

# Builds the GoogleTest program NAME from the sources that follow. It runs from any copy of the
# build tree, and its cases are listed when CTest runs, since they depend on the machine's devices.
function(ingot_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ingot_test_main ingot_test_support)
  set_target_properties(${name} PROPERTIES
    BUILD_RPATH_USE_ORIGIN ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(INGOT_HOST_SANITIZERS)
    target_precompile_headers(${name} REUSE_FROM ingot_test_support)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

find_program(INGOT_PYTEST pytest HINTS ${PROJECT_SOURCE_DIR}/.venv/bin NO_CACHE)

# A pytest file that reaches the library through ingot-op-bench. Status 5 means that all was skipped.
function(ingot_add_op_bench_test name file)
  if(INGOT_PYTEST AND INGOT_BUILD_BENCHMARKS)
    add_test(NAME ${name} COMMAND ${INGOT_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5
      ENVIRONMENT "INGOT_OP_BENCH=$<TARGET_FILE:ingot-op-bench>;PYTHONDONTWRITEBYTECODE=1")
  else()
    add_test(NAME ${name}
      COMMAND ${CMAKE_COMMAND} -E echo "Skipped: these tests need pytest and ingot-op-bench")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  endif()
endfunction()

add_subdirectory(cli)
add_subdirectory(fuzz)
add_subdirectory(install)
add_subdirectory(stdlib)
add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(compiler)
add_subdirectory(passes)
add_subdirectory(cuda)
add_subdirectory(faults)
add_subdirectory(sanitizer)
add_subdirectory(ops)
add_subdirectory(llama)
add_subdirectory(tensor_file)
add_subdirectory(python)
add_subdirectory(sdk)
add_subdirectory(metal)
add_subdirectory(project)
