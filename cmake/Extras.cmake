# ingot_add_extra(TARGET FOLDER FILE...)
#
# Marks an example or benchmark program, which reads the files from ../share/ingot/FOLDER relative
# to itself. Only `cmake --install --component extras` installs these.
function(ingot_add_extra target folder)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    configure_file(${file} ${PROJECT_BINARY_DIR}/share/ingot/${folder}/${name} COPYONLY)
  endforeach()
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET extras
    RUNTIME DESTINATION bin COMPONENT extras EXCLUDE_FROM_ALL)
  install(FILES ${ARGN} DESTINATION share/ingot/${folder} COMPONENT extras EXCLUDE_FROM_ALL)
endfunction()

# With these two libraries, the installed extras run on a machine that has built nothing.
install(RUNTIME_DEPENDENCY_SET extras
  PRE_INCLUDE_REGEXES "^libbenchmark\\." "^libtbb\\." PRE_EXCLUDE_REGEXES .
  LIBRARY DESTINATION lib COMPONENT extras EXCLUDE_FROM_ALL)
