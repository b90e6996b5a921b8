ingot_add_test(compiler_test
  atomics_test.cpp
  calls_test.cpp
  control_flow_test.cpp
  defined_behaviour_test.cpp
  diagnostics_test.cpp
  early_start_test.cpp
  features_test.cpp
  folding_test.cpp
  geometry_test.cpp
  hooks_test.cpp
  language_test.cpp
  large_grid_test.cpp
  lockstep_test.cpp
  matrix_test.cpp
  memory_test.cpp
  overlap_test.cpp
  overloading_test.cpp
  packed_weights_test.cpp
  shuffled_loads_test.cpp
  scalars_test.cpp
  stray_access_test.cpp
  unavailable_test.cpp
  variables_test.cpp)
target_link_libraries(compiler_test PRIVATE ingot_protocol)

# hooks_test.cpp has a case for each of these, and fails for a hook that lacks one.
file(GLOB hook_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/compiler/frontend/*_hooks.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hook_sources})
set(hooked_members)
foreach(source IN LISTS hook_sources)
  file(READ ${source} text)
  string(REGEX MATCHALL "INGOT_SEMA_HOOK\\([ \r\n]*[A-Za-z]+" found "${text}")
  list(APPEND hooked_members ${found})
endforeach()
list(TRANSFORM hooked_members REPLACE "^.*[^A-Za-z]([A-Za-z]+)$" "\"\\1\"")
list(JOIN hooked_members , hooked_members)
target_compile_definitions(compiler_test PRIVATE INGOT_HOOKED_MEMBERS=${hooked_members})

add_library(ingot_random_kernels STATIC
  random/builder.cpp
  random/constant_generator.cpp
  random/definitions.cpp
  random/digest.cpp
  random/element_type.cpp
  random/expression.cpp
  random/expression_generator.cpp
  random/family.cpp
  random/feature_declarations.cpp
  random/feature_statements.cpp
  random/features.cpp
  random/float_generator.cpp
  random/float_statement.cpp
  random/function_generator.cpp
  random/geometry.cpp
  random/ieee.cpp
  random/integer_operation.cpp
  random/lambda_statements.cpp
  random/library_call.cpp
  random/loading.cpp
  random/lockstep_access.cpp
  random/machine.cpp
  random/memory_declarations.cpp
  random/memory_statement.cpp
  random/misaligned_access.cpp
  random/program.cpp
  random/random_kernel.cpp
  random/simd_call.cpp
  random/simple_statements.cpp
  random/statement.cpp
  random/statement_generator.cpp
  random/store_generator.cpp
  random/stray_access.cpp
  random/struct_statement.cpp
  random/struct_type.cpp
  random/text.cpp
  random/vector_generator.cpp)
target_link_libraries(ingot_random_kernels PUBLIC ingot_test_support)
ingot_add_test(random_kernel_test random_kernel_test.cpp)

find_program(INGOT_QEMU qemu-aarch64)
find_program(INGOT_CROSS_CLANG clang++-22)
set(runner ${CMAKE_CURRENT_BINARY_DIR}/aarch64-runner)
set(emulator "")
if(INGOT_QEMU AND INGOT_CROSS_CLANG AND INGOT_HAVE_LLD)
  set(emulator ${INGOT_QEMU})
  add_custom_command(OUTPUT ${runner}
    COMMAND ${INGOT_CROSS_CLANG} --target=aarch64-linux-gnu -std=c++20 -O1 -ffreestanding -fno-exceptions
      -nostdlib -static -fuse-ld=lld ${CMAKE_CURRENT_SOURCE_DIR}/aarch64_runner.cpp -o ${runner}
    DEPENDS aarch64_runner.cpp aarch64_request.hpp
    VERBATIM)
  target_sources(random_kernel_test PRIVATE ${runner})
endif()
target_sources(random_kernel_test PRIVATE aarch64_test.cpp)
target_link_libraries(random_kernel_test PRIVATE ingot_protocol ingot_random_kernels)
set_property(SOURCE aarch64_test.cpp PROPERTY
  COMPILE_DEFINITIONS INGOT_QEMU="${emulator}" INGOT_AARCH64_RUNNER="${runner}")
