ingot_add_test(kernels_test
  aliasing_test.cpp
  compiler_process_test.cpp
  dispatch_test.cpp
  function_constants_test.cpp
  library_test.cpp
  ordering_test.cpp
  precompiled_test.cpp
  texture_test.cpp)
ingot_add_test(allocation_test allocation_test.cpp)
ingot_add_test(argument_buffer_test argument_buffer_test.cpp)
ingot_add_test(body_kernel_test body_kernel_test.cpp body_prelude_test.cpp body_source_test.cpp)

ingot_add_test(soak_test soak_test.cpp ${PROJECT_SOURCE_DIR}/bench/soak/workload.cpp)
target_include_directories(soak_test PRIVATE ${PROJECT_SOURCE_DIR}/bench)

ingot_add_test(limits_test limits_test.cpp ${PROJECT_SOURCE_DIR}/src/support/digest.cpp)
target_include_directories(limits_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(limits_test SYSTEM PRIVATE ${INGOT_XXHASH_INCLUDE_DIR})
target_link_libraries(limits_test PRIVATE nlohmann_json::nlohmann_json)
