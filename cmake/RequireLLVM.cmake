# Sets INGOT_LLVM_CONFIG, or stops with what to install.

function(is_llvm_22 result candidate)
  execute_process(COMMAND ${candidate} --version OUTPUT_VARIABLE version)
  if(NOT version MATCHES "^22\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(INGOT_LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR
    VALIDATOR is_llvm_22 DOC "llvm-config of LLVM 22")

if(INGOT_LLVM_CONFIG)
  execute_process(COMMAND ${INGOT_LLVM_CONFIG} --libdir
      OUTPUT_VARIABLE llvm_libraries OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT INGOT_LLVM_CONFIG OR NOT EXISTS ${llvm_libraries}/libclangSema.a)
  if(APPLE)
    set(command "brew install llvm@22 cli11 fmt nlohmann-json tbb xxhash zstd")
  else()
    string(CONCAT command "apt install llvm-22-dev libclang-22-dev libcli11-dev libfmt-dev "
        "libtbb-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev")
  endif()
  # CMake wraps a message unless it starts with a space.
  message(FATAL_ERROR " Building Ingot needs Clang and LLVM 22: ${command}")
endif()
