ingot_add_test(kernels_test
  aliasing_test.cpp
  compiler_process_test.cpp
  dispatch_test.cpp
  function_constants_test.cpp
  library_test.cpp
  ordering_test.cpp)
ingot_add_test(allocation_test allocation_test.cpp)
