ingot_add_test(faults_test
  child_process.cpp
  exhaustion_test.cpp
  gpu_test.cpp
  lifetime_test.cpp)
target_link_libraries(faults_test PRIVATE ${CMAKE_DL_LIBS})
