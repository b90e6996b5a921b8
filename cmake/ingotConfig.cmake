# The library's dependencies are all private, so there is nothing else to find.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(ingot_FOUND FALSE)
  set(ingot_NOT_FOUND_MESSAGE "Ingot needs CMake 3.21 or later")
  return()
endif()

# A function keeps the policies of its definition, whatever version its caller asks for.
cmake_policy(VERSION 3.21...3.25)
include(${CMAKE_CURRENT_LIST_DIR}/ingotTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/MetalLibrary.cmake)
