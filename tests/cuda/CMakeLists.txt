if(APPLE)
  return()
endif()

# A program that is linked with one of these finds it when it asks for the driver by name.
function(ingot_add_driver name folder)
  add_library(${name} SHARED ${ARGN} double/idle_calls.cpp)
  target_include_directories(${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF
    POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

ingot_add_driver(cuda_mock ${CMAKE_CURRENT_BINARY_DIR}/mock mock/driver.cpp)
ingot_add_test(driver_test driver_test.cpp)
target_link_libraries(driver_test PRIVATE cuda_mock)
set_property(TARGET driver_test APPEND PROPERTY INSTALL_RPATH ${CMAKE_CURRENT_BINARY_DIR}/mock)

file(GLOB from_pip ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu*/bin)
find_program(INGOT_PTXAS ptxas HINTS ${from_pip} NO_CACHE)
if(NOT INGOT_PTXAS)
  add_test(NAME ptxas COMMAND ${CMAKE_COMMAND} -E echo "Skipped: these tests need NVIDIA's ptxas")
  set_tests_properties(ptxas PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

ingot_add_driver(cuda_double ${CMAKE_CURRENT_BINARY_DIR}
  double/driver.cpp ../support/temporary_directory.cpp)
target_compile_definitions(cuda_double PRIVATE INGOT_PTXAS="${INGOT_PTXAS}")

add_executable(assembly_test assembly_test.cpp)
target_link_libraries(assembly_test PRIVATE
  -Wl,--no-as-needed cuda_double ingot_random_kernels ingot_test_main ingot_test_support)
set_property(TARGET assembly_test APPEND PROPERTY INSTALL_RPATH ${CMAKE_CURRENT_BINARY_DIR})

foreach(capability IN ITEMS 75 80 86 89 90 100 120)
  add_test(NAME ptxas.sm_${capability} COMMAND assembly_test)
  set_tests_properties(ptxas.sm_${capability} PROPERTIES
    ENVIRONMENT "INGOT_DOUBLE_CAPABILITY=${capability};INGOT_VENDOR_LIBRARIES=0")
endforeach()
