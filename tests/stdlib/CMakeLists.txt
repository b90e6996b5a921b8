ingot_add_test(ingot_stdlib_test
  atomic_test.cpp
  compile_test.cpp
  integer_test.cpp
  math_test.cpp
  simd_test.cpp
  table.cpp
  vector_test.cpp)
