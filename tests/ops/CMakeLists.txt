add_library(ingot_reference STATIC reference.cpp)
target_link_libraries(ingot_reference PUBLIC ingot_test_support)

function(ingot_add_ops_test name)
  ingot_add_test(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ingot_reference)
endfunction()

ingot_add_ops_test(matmul_test matmul_test.cpp)
ingot_add_ops_test(quantization_test quantization_test.cpp)
ingot_add_ops_test(reduction_test normalization_test.cpp reduction_test.cpp)
ingot_add_ops_test(selection_test convolution_test.cpp selection_test.cpp)
ingot_add_ops_test(elementwise_test elementwise_test.cpp views_test.cpp)
ingot_add_ops_test(graph_test graph_test.cpp)
