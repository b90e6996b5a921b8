find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_path(INGOT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(ingot SHARED
  backends/cpu/blas.cpp
  backends/cpu/device.cpp
  backends/cpu/executor.cpp
  backends/cpu/image.cpp
  backends/cpu/memory.cpp
  backends/cpu/perf.cpp
  backends/cpu/pool.cpp
  backends/cpu/queue.cpp
  backends/cpu/stopper.cpp
  backends/cpu/task_ring.cpp
  backends/cuda/capture.cpp
  backends/cuda/cublas.cpp
  backends/cuda/cudnn.cpp
  backends/cuda/cudnn_graph.cpp
  backends/cuda/device.cpp
  backends/cuda/driver.cpp
  backends/cuda/graph.cpp
  backends/cuda/held_launches.cpp
  backends/cuda/memory.cpp
  backends/cuda/module.cpp
  backends/cuda/overflow_words.cpp
  backends/cuda/queue.cpp
  backends/cuda/recent_kernels.cpp
  backends/cuda/vendor_libraries.cpp
  backends/metal/device.cpp
  backends/metal/logging.cpp
  backends/metal/memory.cpp
  backends/metal/mps.cpp
  backends/metal/objc.cpp
  backends/metal/pipeline.cpp
  backends/metal/progress.cpp
  backends/metal/queue.cpp
  backends/metal/textures.cpp
  backends/metal/transfers.cpp
  debugger/choice.cpp
  debugger/debugged_kernel.cpp
  debugger/lane_functions.cpp
  debugger/registration.cpp
  debugger/threadgroup.cpp
  graph/compiled.cpp
  graph/dead_steps.cpp
  graph/dot.cpp
  graph/fusion.cpp
  graph/lowering.cpp
  graph/merging.cpp
  graph/plan.cpp
  graph/player.cpp
  graph/scratch.cpp
  graph/script.cpp
  graph/trace.cpp
  kernels/aliasing.cpp
  kernels/argument_block.cpp
  kernels/argument_checks.cpp
  kernels/arguments.cpp
  body/body_kernel.cpp
  body/descriptor.cpp
  body/kernel_state.cpp
  body/launcher.cpp
  body/signature.cpp
  body/source.cpp
  kernels/cache/compiler_build.cpp
  kernels/cache/disk_cache.cpp
  kernels/cache/include_search.cpp
  kernels/cache/response_cache.cpp
  kernels/bound_launch.cpp
  kernels/binding_hazards.cpp
  kernels/language.cpp
  kernels/resource_checks.cpp
  kernels/compiler_client.cpp
  kernels/dispatch.cpp
  kernels/function.cpp
  kernels/function_constants.cpp
  kernels/function_state.cpp
  kernels/geometry.cpp
  kernels/last_launch.cpp
  kernels/launcher.cpp
  kernels/library.cpp
  kernels/pipeline.cpp
  kernels/precompiled/file_format.cpp
  kernels/precompiled/portable_source.cpp
  kernels/precompiled/precompile.cpp
  kernels/precompiled/targets.cpp
  kernels/precompiled/validation.cpp
  kernels/translation_unit.cpp
  kernels/warnings.cpp
  ops/attention/attention.cpp
  ops/attention/schedules.cpp
  ndarray/descriptor.cpp
  ndarray/multiplication.cpp
  ndarray/ndarray.cpp
  ops/attention/vendor.cpp
  ops/builtin.cpp
  ops/checks.cpp
  ops/convolution.cpp
  ops/creation.cpp
  ops/elementwise/expression.cpp
  ops/elementwise/filler.cpp
  ops/elementwise/functions.cpp
  ops/elementwise/launch.cpp
  ops/elementwise/source.cpp
  ops/indexing.cpp
  ops/joining.cpp
  ops/matmul/gathering.cpp
  ops/matmul/matmul.cpp
  ops/matmul/product.cpp
  ops/matmul/schedules.cpp
  ops/matmul/vendor.cpp
  ops/neighbours.cpp
  ops/print.cpp
  ops/promotion.cpp
  ops/quantization/conversions.cpp
  ops/quantization/fused.cpp
  ops/quantization/packed.cpp
  ops/quantization/products.cpp
  ops/reduction/normalization.cpp
  ops/reduction/passes.cpp
  ops/reduction/reductions.cpp
  ops/reduction/scan.cpp
  ops/rope.cpp
  ops/scalar.cpp
  ops/sorting.cpp
  ops/texels.cpp
  ops/views.cpp
  ops/walk.cpp
  profiler/profiler.cpp
  profiler/trace.cpp
  runtime/allocator.cpp
  runtime/array.cpp
  runtime/buffer.cpp
  runtime/capture.cpp
  runtime/command.cpp
  runtime/device.cpp
  runtime/device_state.cpp
  runtime/dlpack.cpp
  runtime/host_elements.cpp
  runtime/loans.cpp
  runtime/notifier.cpp
  runtime/sampler.cpp
  runtime/stream.cpp
  runtime/texture.cpp
  runtime/timeline.cpp
  runtime/uses.cpp
  sanitizer/barriers.cpp
  sanitizer/checked_kernel.cpp
  sanitizer/checker.cpp
  sanitizer/checker_hazards.cpp
  sanitizer/device_shadow.cpp
  sanitizer/environment.cpp
  sanitizer/finding_log.cpp
  sanitizer/json.cpp
  sanitizer/launch_state.cpp
  sanitizer/ordering.cpp
  sanitizer/narrow_stamps.cpp
  sanitizer/packed_stamps.cpp
  sanitizer/race_detector.cpp
  sanitizer/report.cpp
  sanitizer/sarif.cpp
  sanitizer/suppressions.cpp
  sanitizer/threadgroup_shadow.cpp
  sanitizer/view_elements.cpp
  sanitizer/written_bytes.cpp
  support/digest.cpp
  support/dtype.cpp
  support/error.cpp
  support/fail.cpp
  support/files.cpp
  support/fork.cpp
  support/host_cpu.cpp
  support/input_file.cpp
  support/interrupt.cpp
  support/near_names.cpp
  support/pixel_formats.cpp
  support/process.cpp
  support/shape.cpp
  support/version.cpp
  tensor_file/checkpoint.cpp
  tensor_file/header.cpp
  tensor_file/open_file.cpp
  tensor_file/save.cpp
  tensor_file/tensor_file.cpp
)
add_library(ingot::ingot ALIAS ingot)

file(GLOB builtin_sources CONFIGURE_DEPENDS ops/kernels/*)
add_custom_command(OUTPUT builtin_sources.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${builtin_sources}" -DOUTPUT=builtin_sources.cpp
    -P ${CMAKE_CURRENT_SOURCE_DIR}/ops/EmbedSources.cmake
  DEPENDS ${builtin_sources} ops/EmbedSources.cmake
  VERBATIM)
target_sources(ingot PRIVATE builtin_sources.cpp)

target_compile_features(ingot PUBLIC cxx_std_20)
target_compile_definitions(ingot PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
# It declares a C interface with the same type names as cuDNN's.
set_property(SOURCE backends/cuda/cublas.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# It starts with a macro that decides what the system's headers declare.
set_property(SOURCE debugger/threadgroup.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
set_property(SOURCE support/host_cpu.cpp PROPERTY
  COMPILE_DEFINITIONS INGOT_SYSTEM="${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
target_include_directories(ingot
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(ingot SYSTEM PRIVATE ${INGOT_XXHASH_INCLUDE_DIR})
target_link_libraries(ingot
  PRIVATE ingot_dlpack nlohmann_json::nlohmann_json
  PRIVATE ingot_platform ingot_protocol fmt::fmt-header-only TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
if(INGOT_HOST_SANITIZERS)
  target_precompile_headers(ingot PRIVATE ${ingot_slow_headers} <fmt/format.h>)
endif()
if(INGOT_HOST_SANITIZERS MATCHES thread)
  # Optimized, or the linker would give it other files' instrumented copies of inline functions.
  set_source_files_properties(backends/cpu/pool.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "-O2;-fno-sanitize=thread" COMPILE_DEFINITIONS INGOT_THREAD_SANITIZER)
endif()

# Apple's linker has none of these. Its libraries bind to themselves, and one with thread-local
# variables is never unloaded, but there a failed allocation stays a `std::bad_alloc`.
if(NOT APPLE)
  # Devices and their threads last as long as the process, so the library must never be unloaded.
  target_link_options(ingot PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:-Bsymbolic-functions
    LINKER:-z,nodelete)
  target_sources(ingot PRIVATE support/host_memory.cpp)
  target_link_options(ingot PRIVATE
    LINKER:--wrap=_Znwm,--wrap=_ZnwmSt11align_val_t,--wrap=_ZSt20__throw_length_errorPKc)
endif()
set_target_properties(ingot PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  BUILD_RPATH ${INGOT_ORIGIN}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
