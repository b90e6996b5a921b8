# Defines `ingot_llvm`: the static archives of Clang and LLVM 22. Clang's own CMake package is not
# used, because distributions tie it to the shared LLVM and to every tool of theirs.

function(llvm_config result)
  execute_process(COMMAND ${INGOT_LLVM_CONFIG} --link-static ${ARGN}
      OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

llvm_config(llvm_bin --bindir)
llvm_config(llvm_include --includedir)
llvm_config(llvm_lib --libdir)
llvm_config(llvm_rtti --has-rtti)
llvm_config(llvm_archives --libnames
    aarch64 x86 nvptx passes asmparser linker jitlink option coverage frontendopenmp frontenddriver frontendhlsl
    windowsdriver)
separate_arguments(llvm_archives)

set(archives)
foreach(name CodeGen Frontend Driver Options Parse Serialization Sema APINotes Edit
             AnalysisLifetimeSafety Analysis ASTMatchers AST Lex Support Basic)
  list(APPEND archives libclang${name}.a)
endforeach()
list(APPEND archives ${llvm_archives})
list(TRANSFORM archives PREPEND ${llvm_lib}/)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(INGOT_ZSTD zstd HINTS ${llvm_lib} REQUIRED)

add_library(ingot_llvm INTERFACE)
target_include_directories(ingot_llvm SYSTEM INTERFACE ${llvm_include})
target_link_libraries(ingot_llvm INTERFACE
    ${archives} ZLIB::ZLIB ${INGOT_ZSTD} Threads::Threads ${CMAKE_DL_LIBS})
if(APPLE)
  target_link_options(ingot_llvm INTERFACE LINKER:-dead_strip)
else()
  target_link_options(ingot_llvm INTERFACE LINKER:--gc-sections)
endif()
# The time goes into LLVM's code and not ours, so a higher level would only slow the build.
target_compile_options(ingot_llvm INTERFACE $<$<CONFIG:Release>:-O1>)
if(NOT llvm_rtti)
  target_compile_options(ingot_llvm INTERFACE -fno-rtti)
endif()

include(CheckLinkerFlag)
set(with_lld -B${llvm_bin} -fuse-ld=lld)
check_linker_flag(CXX "${with_lld}" INGOT_HAVE_LLD)
if(INGOT_HAVE_LLD AND NOT APPLE)
  target_link_options(ingot_llvm INTERFACE ${with_lld})
endif()
