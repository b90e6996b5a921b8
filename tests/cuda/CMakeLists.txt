file(GLOB from_pip ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu*/bin)
find_program(INGOT_PTXAS ptxas HINTS ${from_pip} NO_CACHE)
if(NOT INGOT_PTXAS OR APPLE)
  add_test(NAME ptxas COMMAND ${CMAKE_COMMAND} -E echo "Skipped: these tests need NVIDIA's ptxas")
  set_tests_properties(ptxas PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

# A program that is linked with the double finds it when it asks for the driver by name.
add_library(cuda_double SHARED double/driver.cpp double/idle_calls.cpp ../support/temporary_directory.cpp)
target_include_directories(cuda_double PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(cuda_double PRIVATE INGOT_PTXAS="${INGOT_PTXAS}")
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF
  POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(assembly_test assembly_test.cpp)
target_link_libraries(assembly_test PRIVATE
  -Wl,--no-as-needed cuda_double ingot_random_kernels ingot_test_main ingot_test_support)
set_property(TARGET assembly_test APPEND PROPERTY INSTALL_RPATH ${CMAKE_CURRENT_BINARY_DIR})

foreach(capability IN ITEMS 75 80 86 89 90 100 120)
  add_test(NAME ptxas.sm_${capability} COMMAND assembly_test)
  set_tests_properties(ptxas.sm_${capability} PROPERTIES
    ENVIRONMENT "INGOT_DOUBLE_CAPABILITY=${capability};INGOT_VENDOR_LIBRARIES=0")
endforeach()
