# Each fuzzer compiles its parser's own sources, so nothing else needs instrumenting. Without
# INGOT_BUILD_FUZZERS there is only a target that is never built, from which clang-tidy gets flags.
function(ingot_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PARSER;LIBRARIES")
  set(target fuzz-${name})
  if(INGOT_BUILD_FUZZERS)
    list(TRANSFORM arg_PARSER PREPEND ${PROJECT_SOURCE_DIR}/src/)
    add_executable(${target} ${name}.cpp ${arg_PARSER})
    set(instrumentation -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${instrumentation} -gline-tables-only)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PRIVATE ${instrumentation})
  else()
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  endif()
  target_compile_definitions(${target} PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
endfunction()

set(json_and_fmt nlohmann_json::nlohmann_json fmt::fmt-header-only)

ingot_add_fuzzer(npy
  PARSER cli/files.cpp cli/npy.cpp cli/python_literal.cpp support/error.cpp support/fail.cpp support/input_file.cpp
  LIBRARIES fmt::fmt-header-only)

ingot_add_fuzzer(precompiled
  PARSER kernels/precompiled/file_format.cpp kernels/precompiled/validation.cpp
    protocol/cbor_outline.cpp protocol/wire.cpp support/digest.cpp support/error.cpp support/fail.cpp
    support/version.cpp
  LIBRARIES ${json_and_fmt})
target_include_directories(fuzz-precompiled SYSTEM PRIVATE ${INGOT_XXHASH_INCLUDE_DIR})

ingot_add_fuzzer(safetensors
  PARSER support/error.cpp support/fail.cpp support/shape.cpp tensor_file/header.cpp tensor_file/open_file.cpp
  LIBRARIES ${json_and_fmt})

ingot_add_fuzzer(suppressions
  PARSER sanitizer/report.cpp sanitizer/suppressions.cpp support/error.cpp support/fail.cpp support/input_file.cpp
  LIBRARIES fmt::fmt-header-only)

# A tree that borrows its compiler has not looked for LLVM.
if(NOT TARGET ingot_llvm)
  return()
endif()
ingot_add_fuzzer(tokens
  PARSER compiler/frontend/attribute_kinds.cpp compiler/frontend/builtin_arguments.cpp
    compiler/frontend/diagnostics.cpp
    compiler/frontend/pragmas.cpp compiler/frontend/token_adapter.cpp
    compiler/ir/primitives.cpp
  LIBRARIES ingot_llvm)
