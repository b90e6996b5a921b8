# Installs the build, moves the installed tree, then uses it as another project would.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
# The installed library must start the installed compiler, whatever the environment holds.
set(ENV{INGOT_CACHE_DIR} ${WORK}/cache)
unset(ENV{INGOT_COMPILER})
unset(ENV{DESTDIR})

set(prefix "${WORK}/moved tree")
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${prefix})

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/consumer -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_PREFIX_PATH=${prefix})
run(${CMAKE_COMMAND} --build ${WORK}/consumer)
run(${WORK}/consumer/consumer)
run(${prefix}/bin/ingot check ${CMAKE_CURRENT_LIST_DIR}/../../examples/kv_cache.metal)

# The build tree still exists, so success alone does not show that nothing came from there.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${prefix}/bin/ingot ${WORK}/consumer/consumer
  PRE_INCLUDE_REGEXES ingot PRE_EXCLUDE_REGEXES . RESOLVED_DEPENDENCIES_VAR library)
cmake_path(IS_PREFIX prefix "${library}" NORMALIZE is_installed)
if(NOT is_installed)
  message(FATAL_ERROR "The programs load ${library}, which is outside ${prefix}")
endif()

file(REMOVE_RECURSE ${WORK})
