ingot_add_test(runtime_test
  array_test.cpp
  device_test.cpp
  dlpack_test.cpp
  dtype_test.cpp
  memory_test.cpp
  stream_test.cpp)
