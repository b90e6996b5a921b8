find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(TBB REQUIRED)

add_subdirectory(ops)
add_subdirectory(soak)
if(TARGET ingot_metal)
  add_subdirectory(sdk)
endif()

add_executable(ingot-bench
  allocations.cpp
  compile_times.cpp
  contest.cpp
  gemm.cpp
  image_workloads.cpp
  ingot_runner.cpp
  ispc.cpp
  main.cpp
  measure.cpp
  report.cpp
  sanitizer_cost.cpp
  scaling.cpp
  streaming.cpp
  values.cpp
  verify.cpp
  workloads.cpp)
target_link_libraries(ingot-bench
  PRIVATE ingot::ingot ingot_platform benchmark::benchmark CLI11::CLI11 fmt::fmt-header-only
    nlohmann_json::nlohmann_json TBB::tbb ${CMAKE_DL_LIBS})
add_dependencies(ingot-bench ingot-cli)
ingot_add_extra(ingot-bench bench kernels/gemm.metal kernels/kernels.metal kernels/kernels.cl)

# Only the peers' headers are needed here; their drivers load at run time.
find_path(INGOT_OPENCL_INCLUDE_DIR CL/cl.h)
if(INGOT_OPENCL_INCLUDE_DIR)
  target_sources(ingot-bench PRIVATE pocl_runner.cpp)
  target_include_directories(ingot-bench SYSTEM PRIVATE ${INGOT_OPENCL_INCLUDE_DIR})
  set_property(SOURCE contest.cpp APPEND PROPERTY COMPILE_DEFINITIONS BENCH_WITH_OPENCL)
endif()

find_program(INGOT_ISPC ispc)
if(INGOT_ISPC AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(target IN ITEMS avx2-i32x8 avx2-i32x16 avx512skx-i32x8 avx512skx-i32x16)
    set(twins ${PROJECT_BINARY_DIR}/share/ingot/bench/${target}.so)
    add_custom_command(OUTPUT ${twins}
      COMMAND ${INGOT_ISPC} -O3 --opt=fast-math --math-lib=fast --pic --wno-perf --target=${target}
        ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.ispc -o ${target}.o
      COMMAND ${CMAKE_CXX_COMPILER} -shared ${target}.o -o ${twins}
      DEPENDS kernels/kernels.ispc
      VERBATIM)
    install(FILES ${twins} DESTINATION share/ingot/bench COMPONENT extras EXCLUDE_FROM_ALL)
    target_sources(ingot-bench PRIVATE ${twins})
  endforeach()
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  # Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
  set(fatbin ${PROJECT_BINARY_DIR}/share/ingot/bench/kernels.fatbin)
  add_custom_command(OUTPUT ${fatbin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O3 --use_fast_math --fatbin
      -gencode arch=compute_90,code=sm_90 -gencode arch=compute_75,code=compute_75
      ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu -o ${fatbin}
    DEPENDS kernels/kernels.cu
    VERBATIM)
  install(FILES ${fatbin} DESTINATION share/ingot/bench COMPONENT extras EXCLUDE_FROM_ALL)
  target_sources(ingot-bench PRIVATE cuda_runner.cpp ${fatbin})
  target_include_directories(ingot-bench SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_property(SOURCE contest.cpp APPEND PROPERTY COMPILE_DEFINITIONS BENCH_WITH_CUDA)
  set_property(SOURCE cuda_runner.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS BENCH_NVRTC_PATH="${CUDA_nvrtc_LIBRARY}")
endif()

if(INGOT_BUILD_TESTS)
  add_test(NAME bench.results COMMAND ingot-bench --check-only)
  set_tests_properties(bench.results PROPERTIES ENVIRONMENT
    "INGOT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache;POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl")
endif()
