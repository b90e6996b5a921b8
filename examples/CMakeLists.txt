add_executable(ingot-example kv_cache.cpp)
target_link_libraries(ingot-example PRIVATE ingot::ingot)
ingot_add_extra(ingot-example examples kv_cache.metal)

add_executable(ingot-tutorial tutorial/main.cpp)
target_link_libraries(ingot-tutorial PRIVATE ingot::ingot)

add_subdirectory(llama)

if(INGOT_BUILD_TESTS)
  add_test(NAME example.cpu COMMAND ingot-example cpu)
  add_test(NAME example.best_device COMMAND ingot-example)
  set_tests_properties(example.cpu example.best_device PROPERTIES
    ENVIRONMENT INGOT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endif()
