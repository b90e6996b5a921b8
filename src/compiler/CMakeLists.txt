include(${CMAKE_CURRENT_SOURCE_DIR}/StaticLLVM.cmake)

set(hook_sources
    frontend/constructor_hooks.cpp
    frontend/declaration_hooks.cpp
    frontend/deduction_hooks.cpp
    frontend/expression_hooks.cpp
    frontend/folding_hooks.cpp
    frontend/lookup_hooks.cpp
    frontend/method_hooks.cpp
    frontend/operator_hooks.cpp
    frontend/overload_hooks.cpp
    frontend/swizzle_hooks.cpp
    frontend/tensor_hooks.cpp
    frontend/variable_hooks.cpp)

add_library(ingot_frontend OBJECT
    ${hook_sources}
    frontend/address_space_check.cpp
    frontend/attribute_kinds.cpp
    frontend/attributes.cpp
    frontend/builtin_arguments.cpp
    frontend/clang_instance.cpp
    frontend/conversions.cpp
    frontend/deferred_generator.cpp
    frontend/diagnostics.cpp
    frontend/entry_point.cpp
    frontend/expansion_limit.cpp
    frontend/frontend.cpp
    frontend/function_constants.cpp
    frontend/inlined_includes.cpp
    frontend/other_kernels.cpp
    frontend/parse.cpp
    frontend/places.cpp
    frontend/pragmas.cpp
    frontend/program_inputs.cpp
    frontend/reachable.cpp
    frontend/resource_types.cpp
    frontend/member_ids.cpp
    frontend/preprocess.cpp
    frontend/signature.cpp
    frontend/source_files.cpp
    frontend/source_lines.cpp
    frontend/standard_library.cpp
    frontend/strict.cpp
    frontend/strict_calls.cpp
    frontend/strict_declarations.cpp
    frontend/target.cpp
    frontend/token_adapter.cpp
    frontend/unavailable.cpp
    frontend/unavailable_code.cpp
    frontend/use_graph.cpp
    frontend/value_types.cpp)
target_link_libraries(ingot_frontend PUBLIC ingot_protocol ingot_llvm)
# These work with LLVM's types, and their neighbours with Clang's of the same names.
set_property(SOURCE frontend/builtin_arguments.cpp frontend/entry_point.cpp
    frontend/folding_hooks.cpp frontend/source_files.cpp
    PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_library(ingot_passes OBJECT
    compilation.cpp
    pipeline.cpp
    registry.cpp
    supervisor.cpp
    target.cpp
    analysis/control_tree.cpp
    analysis/kernel_lanes.cpp
    analysis/lane_analysis.cpp
    analysis/lane_shape.cpp
    analysis/shape_rules.cpp
    bounds/attach.cpp
    bounds/bounds.cpp
    bounds/careful_access.cpp
    bounds/lookup.cpp
    bounds/proofs.cpp
    bounds/range_tests.cpp
    calls/function_pointers.cpp
    calls/globals.cpp
    calls/inlining.cpp
    calls/mutual_recursion.cpp
    calls/recursion.cpp
    calls/specialization.cpp
    calls/tidy_blocks.cpp
    cpu/barriers.cpp
    cpu/conversions.cpp
    cpu/driver.cpp
    cpu/image.cpp
    cpu/lane_layout.cpp
    cpu/prefetch.cpp
    cpu/prepare/access_groups.cpp
    cpu/prepare/arithmetic.cpp
    cpu/prepare/guards.cpp
    cpu/prepare/inductions.cpp
    cpu/prepare/joins.cpp
    cpu/prepare/pacing.cpp
    cpu/prepare/private_memory.cpp
    cpu/prepare/repetition.cpp
    cpu/prepare/shared_values.cpp
    cpu/prepare/thread_function.cpp
    cpu/prepare/tiles.cpp
    cpu/rounds.cpp
    cpu/short_integers.cpp
    cpu/sinking.cpp
    cpu/routines.cpp
    cpu/target.cpp
    cpu/vectorize/atomics.cpp
    cpu/vectorize/calls.cpp
    cpu/vectorize/checks.cpp
    cpu/vectorize/cross_lane.cpp
    cpu/vectorize/guards.cpp
    cpu/vectorize/lanes.cpp
    cpu/vectorize/matrix_unit.cpp
  cpu/vectorize/memory.cpp
    cpu/vectorize/operations.cpp
    cpu/vectorize/rows.cpp
    cpu/vectorize/segments.cpp
    cpu/vectorize/shape_checks.cpp
    cpu/vectorize/single_lanes.cpp
    cpu/vectorize/tables.cpp
    cpu/vectorize/transpose.cpp
    cpu/vectorize/vectorize.cpp
    cuda/address_spaces.cpp
    cuda/aligned_paths.cpp
    cuda/array_loops.cpp
    cuda/async_copies.cpp
    cuda/bank_conflicts.cpp
    cuda/bank_model.cpp
    cuda/batching.cpp
    cuda/cuda.cpp
    cuda/direct_copies.cpp
    cuda/early_loads.cpp
    cuda/early_requests.cpp
    cuda/early_start.cpp
    cuda/entry.cpp
    cuda/fallbacks.cpp
    cuda/guards.cpp
    cuda/instructions.cpp
    cuda/lane_masks.cpp
    cuda/lane_order.cpp
    cuda/loop_tests.cpp
    cuda/realigned_loads.cpp
    cuda/shared_routines.cpp
    cuda/shuffled_loads.cpp
    cuda/split_products.cpp
    cuda/stretches.cpp
    cuda/target.cpp
    cuda/tensor_cores.cpp
    cuda/tile_addresses.cpp
    cuda/tile_loads.cpp
    cuda/tile_registers.cpp
    cuda/warp_barriers.cpp
    cuda/warp_operations.cpp
    cuda/warpgroups.cpp
    cuda/wrapping_indices.cpp
    insight/debugged_thread.cpp
    insight/library_code.cpp
    insight/lines.cpp
    insight/meetings.cpp
    insight/object_file.cpp
    ir/calls.cpp
    ir/editing.cpp
    ir/entry_name.cpp
    ir/loop_exits.cpp
    ir/narrow_stores.cpp
    ir/optimizer.cpp
    ir/origins.cpp
    ir/primitives.cpp
    ir/parsed_kernel.cpp
    ir/text_form.cpp
    lockstep/lane_addresses.cpp
    lockstep/order.cpp
    lockstep/shared_accesses.cpp
    lockstep/waiting_loops.cpp
    passes/aliasing.cpp
    passes/arguments.cpp
    passes/control_flow.cpp
    passes/defined_behaviour.cpp
    passes/early_exits.cpp
    passes/globals.cpp
    passes/llvm_passes.cpp
    passes/memory_intrinsics.cpp
    passes/memory_limits.cpp
    passes/metal_semantics.cpp
    passes/printing.cpp
    passes/tile_products.cpp
    passes/unit_strides.cpp
    passes/workspace.cpp
    sanitize/accesses.cpp
    sanitize/copies.cpp
    sanitize/endless_loops.cpp
    sanitize/extents.cpp
    sanitize/hazards.cpp
    sanitize/mark_origins.cpp
    sanitize/marks.cpp
    sanitize/unset_locals.cpp
    sanitize/ordering.cpp
    sanitize/phases.cpp
    sanitize/pins.cpp
    sanitize/sanitize.cpp
    sanitize/sites.cpp
    sanitize/subscripts.cpp
    sanitize/variables.cpp)
target_link_libraries(ingot_passes PUBLIC ingot_protocol ingot_llvm ingot_platform)

add_executable(ingot-compiler tools/compiler.cpp)
target_link_libraries(ingot-compiler PRIVATE ingot_frontend ingot_passes)
set_target_properties(ingot-compiler PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ingot)

# A process serves one request, and the dynamic loader's share of a small one is mostly relocating
# LLVM's tables and binding the C++ library.
include(CheckLinkerFlag)
set(quick_start -no-pie -static-libstdc++ -static-libgcc)
check_linker_flag(CXX "${quick_start}" INGOT_HAVE_QUICK_START)
if(INGOT_HAVE_QUICK_START AND NOT APPLE)
  target_link_options(ingot-compiler PRIVATE ${quick_start})
endif()

if(NOT APPLE)
  target_link_options(ingot-compiler PRIVATE $<$<CONFIG:Release>:LINKER:-s>)
endif()

include(${CMAKE_CURRENT_SOURCE_DIR}/SemaHooks.cmake)
ingot_bind_sema_hooks(ingot-compiler ${hook_sources})

if(INGOT_BUILD_TESTS)
  find_package(CLI11 REQUIRED)
  add_executable(ingot-opt tools/opt.cpp ../support/error.cpp ../support/fail.cpp ../support/pixel_formats.cpp)
  target_link_libraries(ingot-opt
    PRIVATE ingot_frontend ingot_passes CLI11::CLI11 fmt::fmt-header-only)
  ingot_bind_sema_hooks(ingot-opt ${hook_sources})
  # It reads the standard library as the compiler has precompiled it.
  add_dependencies(ingot-opt ingot-compiler)
endif()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ingot)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/stdlib ${PROJECT_BINARY_DIR}/share/ingot/metal SYMBOLIC)
file(GLOB_RECURSE library_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/*)
set_target_properties(ingot-compiler PROPERTIES LINK_DEPENDS "${library_headers}")
add_custom_command(TARGET ingot-compiler POST_BUILD COMMAND ingot-compiler --precompile-library)

install(TARGETS ingot-compiler RUNTIME DESTINATION libexec/ingot)
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ingot DESTINATION libexec
    FILES_MATCHING PATTERN *.pch)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/stdlib/ DESTINATION share/ingot/metal)
