ingot_add_test(faults_test
  child_process.cpp
  lifetime_test.cpp)
# These need Linux's limits on memory, and NVIDIA's driver.
if(NOT APPLE)
  target_sources(faults_test PRIVATE exhaustion_test.cpp fork_test.cpp gpu_test.cpp)
endif()
target_link_libraries(faults_test PRIVATE ${CMAKE_DL_LIBS})
