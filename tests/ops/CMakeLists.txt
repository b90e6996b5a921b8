add_library(ingot_reference STATIC reference.cpp)
target_link_libraries(ingot_reference PUBLIC ingot_test_support)

function(ingot_add_ops_test name)
  ingot_add_test(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ingot_reference)
  # A finding makes the status 3. Arrays of billions of elements would need too much shadow memory.
  add_test(NAME sanitized.${name} COMMAND ${name} --gtest_filter=-*gpu0*:*Billion*)
  set_tests_properties(sanitized.${name} PROPERTIES ENVIRONMENT INGOT_SANITIZE=1 LABELS sanitized)
endfunction()

ingot_add_ops_test(attention_test attention_test.cpp)
ingot_add_ops_test(matmul_test matmul_test.cpp ndarray_test.cpp)
ingot_add_ops_test(quantization_test quantization_test.cpp)
ingot_add_op_bench_test(quantization.mlx test_quantization.py)
ingot_add_ops_test(reduction_test normalization_test.cpp reduction_test.cpp)
ingot_add_ops_test(selection_test convolution_test.cpp selection_test.cpp)
ingot_add_ops_test(elementwise_test elementwise_test.cpp views_test.cpp)
ingot_add_ops_test(graph_test graph_test.cpp merging_test.cpp)

gtest_discover_tests(matmul_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_PREFIX without_vendor_libraries. PROPERTIES ENVIRONMENT INGOT_VENDOR_LIBRARIES=0)

# An OpenBLAS that does not know the CPU is passed over, so this has it take the CPU for an old one.
add_test(NAME with_openblas.matmul_test COMMAND matmul_test --gtest_filter=*/cpu)
set_tests_properties(with_openblas.matmul_test PROPERTIES
  ENVIRONMENT "OPENBLAS_CORETYPE=Nehalem;OPENBLAS_NUM_THREADS=1")

# The main kernels that are written for GPUs, run on the CPU for machines that have none.
function(ingot_test_gpu_schedules kind program filter)
  set(settings INGOT_GPU_SCHEDULES=${kind} INGOT_VENDOR_LIBRARIES=0)
  if(NOT kind STREQUAL 1)
    list(APPEND settings INGOT_SANITIZE_SUPPRESSIONS=${CMAKE_CURRENT_SOURCE_DIR}/hopper.suppressions)
  endif()
  foreach(sanitize 0 1)
    set(name gpu_schedules_on_cpu.${kind}.sanitize_${sanitize}.${program})
    add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter})
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "${settings};INGOT_SANITIZE=${sanitize}"
      FAIL_REGULAR_EXPRESSION "Running 0 tests")
  endforeach()
endfunction()
ingot_test_gpu_schedules(1 attention_test *WithAnyOptions/cpu)
ingot_test_gpu_schedules(1 graph_test Merging*/cpu)
ingot_test_gpu_schedules(1 matmul_test *MultipliesFewRowsOrColumns/cpu)
ingot_test_gpu_schedules(1 quantization_test *MultipliesAnyNumberOfRows/cpu)
ingot_test_gpu_schedules(1 reduction_test *OfRowsOfAnyLength/cpu)
ingot_test_gpu_schedules(1 selection_test *PartitionsLongRows/cpu:*InLongRows/cpu)
ingot_test_gpu_schedules(hopper attention_test *AtTheBottomRight/cpu:*ForManyRows/cpu)
ingot_test_gpu_schedules(hopper matmul_test *SumsShortFloatsInFloat32/cpu:*OneRowOfAnyDepth/cpu)
ingot_test_gpu_schedules(hopper graph_test Merging.RotationsChangeNoBit/cpu)
ingot_test_gpu_schedules(hopper quantization_test *ForManyRows/cpu:*OneRowOfAnyDepth/cpu)
ingot_test_gpu_schedules(amx matmul_test *AcrossTheEdgesOfBlocks/cpu)
