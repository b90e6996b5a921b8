# The library, its headers and the package for find_package(ingot). The folder names are fixed, not
# GNUInstallDirs', because the parts find each other by relative paths.
include(CMakePackageConfigHelpers)

install(TARGETS ingot EXPORT ingot RUNTIME_DEPENDENCY_SET extras
  LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ingot DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/ingot)

install(EXPORT ingot NAMESPACE ingot:: FILE ingotTargets.cmake DESTINATION lib/cmake/ingot)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/ingotConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/MetalLibrary.cmake
  DESTINATION lib/cmake/ingot)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/ingotConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ingotConfigVersion.cmake DESTINATION lib/cmake/ingot)
