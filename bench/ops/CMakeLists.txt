add_executable(ingot-op-bench
  case.cpp
  cases/attention.cpp
  cases/convolution.cpp
  cases/copy.cpp
  cases/elementwise.cpp
  cases/selection.cpp
  cases/reductions.cpp
  cases/quantization.cpp
  cases/matmul.cpp
  main.cpp)
target_include_directories(ingot-op-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot-op-bench PRIVATE ingot::ingot)
ingot_add_extra(ingot-op-bench bench)
