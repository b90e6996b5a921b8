# Installs the build, moves the installed tree, then uses it as another project would.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(expect_output expected)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  if(NOT output STREQUAL expected)
    message(FATAL_ERROR "${ARGN} printed '${output}', not '${expected}'")
  endif()
endfunction()

function(expect_build_error target pattern)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK}/consumer --target ${target}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(status EQUAL 0 OR NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "Building ${target} should have failed with '${pattern}':\n${output}")
  endif()
endfunction()

file(REMOVE_RECURSE ${WORK})
# The installed library must start the installed compiler, whatever the environment holds.
set(ENV{INGOT_CACHE_DIR} ${WORK}/cache)
unset(ENV{INGOT_COMPILER})
unset(ENV{DESTDIR})

set(prefix "${WORK}/moved tree")
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${prefix})

set(source "${WORK}/my project")
file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer/ DESTINATION ${source})
run(${CMAKE_COMMAND} -S ${source} -B ${WORK}/consumer -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_PREFIX_PATH=${prefix})
run(${CMAKE_COMMAND} --build ${WORK}/consumer)
run(${WORK}/consumer/consumer)
run(${prefix}/bin/ingot check ${CMAKE_CURRENT_LIST_DIR}/../../examples/kv_cache.metal)

expect_output(-10 ${WORK}/consumer/embedder body)
set(without_compiler ${CMAKE_COMMAND} -E env INGOT_COMPILER=${WORK}/nothing)
expect_output(21 ${without_compiler} ${WORK}/consumer/embedder)

file(WRITE ${source}/kernels/include/factor.h "#define FACTOR 3\n")
run(${CMAKE_COMMAND} --build ${WORK}/consumer)
expect_output(31 ${without_compiler} ${WORK}/consumer/embedder)

file(APPEND ${source}/kernels/include/factor.h "mistake\n")
expect_build_error(scaling "factor\\.h:2:[0-9]+: error")
file(APPEND ${source}/kernels/negate.body "y[i] = mistake;\n")
expect_build_error(negation "negate\\.body:3:[0-9]+: error")

# The build tree still exists, so success alone does not show that nothing came from there.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${prefix}/bin/ingot ${WORK}/consumer/consumer
  PRE_INCLUDE_REGEXES ingot PRE_EXCLUDE_REGEXES . RESOLVED_DEPENDENCIES_VAR library)
cmake_path(IS_PREFIX prefix "${library}" NORMALIZE is_installed)
if(NOT is_installed)
  message(FATAL_ERROR "The programs load ${library}, which is outside ${prefix}")
endif()

file(REMOVE_RECURSE ${WORK})
