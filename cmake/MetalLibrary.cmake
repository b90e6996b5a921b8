# ingot_add_metal_library(NAME SOURCE FILE... [TARGETS ...] [KERNELS ...] [CONSTANTS ...] [OPTION]...)
# ingot_add_metal_library(NAME BODY FILE [HEADER FILE] [INPUTS ...] [OUTPUTS ...] [TEMPLATES ...]
#                         [ATOMIC_OUTPUTS] [STRIDED_INPUTS] [OPTION]...)
# OPTION: INCLUDE_DIRECTORIES DIR... | DEFINES NAME[=VALUE]... | MATH fast|relaxed|safe
#
# Checks Metal code during the build, and embeds it in the static library NAME. Its header NAME.hpp
# declares `ingot::Library NAME()` or `ingot::BodyKernel NAME()`. See docs/compiling.md.
function(ingot_add_metal_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ATOMIC_OUTPUTS;STRIDED_INPUTS" "BODY;HEADER;MATH"
    "SOURCE;INCLUDE_DIRECTORIES;DEFINES;TARGETS;KERNELS;CONSTANTS;INPUTS;OUTPUTS;TEMPLATES")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ingot_add_metal_library: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_SOURCE AND NOT DEFINED arg_BODY)
    set(verb compile)
    set(type Library)
  elseif(DEFINED arg_BODY AND NOT DEFINED arg_SOURCE)
    set(verb check-body)
    set(type BodyKernel)
  else()
    message(FATAL_ERROR "ingot_add_metal_library: give exactly one of SOURCE and BODY")
  endif()

  set(files "")
  foreach(file IN LISTS arg_SOURCE arg_BODY)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    list(APPEND files ${file})
  endforeach()

  set(options "")
  foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    list(APPEND options -I ${directory})
  endforeach()
  if(DEFINED arg_HEADER)
    cmake_path(ABSOLUTE_PATH arg_HEADER NORMALIZE)
  endif()
  set(keywords DEFINES MATH TARGETS KERNELS CONSTANTS HEADER INPUTS OUTPUTS TEMPLATES)
  set(flags -D --math --target --kernel --constant --header --in --out --template)
  foreach(keyword flag IN ZIP_LISTS keywords flags)
    foreach(value IN LISTS arg_${keyword})
      list(APPEND options ${flag} ${value})
    endforeach()
  endforeach()
  if(arg_ATOMIC_OUTPUTS)
    list(APPEND options --atomic-outputs)
  endif()
  if(arg_STRIDED_INPUTS)
    list(APPEND options --strided-inputs)
  endif()

  # An installed compiler changes only together with the command line.
  set(tools ingot::cli)
  if(TARGET ingot-compiler)
    list(APPEND tools ingot-compiler)
  endif()

  string(MAKE_C_IDENTIFIER ${name} function)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/ingot_generated/${name})
  file(CONFIGURE OUTPUT ${folder}/${name}.hpp @ONLY
    CONTENT "#pragma once\n\n#include <ingot/ingot.hpp>\n\ningot::@type@ @function@();\n")
  add_custom_command(OUTPUT ${folder}/${name}.cpp
    COMMAND ingot::cli ${verb} ${files} ${options}
      --embed ${function} --output ${folder}/${name}.cpp --depfile ${folder}/${name}.d
    DEPENDS ${files} ${arg_HEADER} ${tools}
    DEPFILE ${folder}/${name}.d
    COMMENT "Compiling Metal library ${name}"
    USES_TERMINAL VERBATIM)

  add_library(${name} STATIC ${folder}/${name}.cpp)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${name} PUBLIC ingot::ingot)
endfunction()
