# The package is assembled in the build tree's python/ingot, as a wheel lays it out.
if(NOT SKBUILD AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "Python to build for")
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3 CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs Python's headers (Debian: python3-dev).")
  endif()
  message(STATUS "Leaving out the Python package, which needs Python's headers and nanobind 3")
  return()
endif()

nanobind_add_module(ingot-python-core STABLE_ABI NB_SUPPRESS_WARNINGS
  bindings/allocations.cpp
  bindings/arrays.cpp
  bindings/body_kernels.cpp
  bindings/casters.cpp
  bindings/declared_types.cpp
  bindings/devices.cpp
  bindings/dispatch.cpp
  bindings/dlpack.cpp
  bindings/elementwise.cpp
  bindings/errors.cpp
  bindings/foreign_call.cpp
  bindings/graphs.cpp
  bindings/handles.cpp
  bindings/inference.cpp
  bindings/interpreter.cpp
  bindings/libraries.cpp
  bindings/metal_kernels.cpp
  bindings/module.cpp
  bindings/ndarrays.cpp
  bindings/operations.cpp
  bindings/operators.cpp
  bindings/shaders.cpp
  bindings/tensor_files.cpp
  bindings/textures.cpp)
target_link_libraries(ingot-python-core PRIVATE ingot::ingot ingot_dlpack)
target_include_directories(ingot-python-core PRIVATE ${PROJECT_SOURCE_DIR}/src)

set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)
set_target_properties(ingot-python-core PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH ${INGOT_ORIGIN}/lib)

file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS ingot/*.py ingot/mlx ingot/torch ingot/py.typed)
foreach(path IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

nanobind_add_stub(ingot-python MODULE ingot._core OUTPUT ${package}/_core.pyi INCLUDE_PRIVATE
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub.patterns
  DEPENDS ingot-python-core)

if(SKBUILD)
  # A wheel holds no links, so each versioned name of the library would be another copy.
  set_property(TARGET ingot PROPERTY VERSION)
  set_property(TARGET ingot PROPERTY SOVERSION)
  set_property(TARGET ingot PROPERTY INSTALL_RPATH ${INGOT_ORIGIN})
  install(TARGETS ingot-python-core LIBRARY DESTINATION .)
  install(FILES ${package}/_core.pyi DESTINATION .)
  option(INGOT_WHEEL_HOLDS_TBB "Copy oneTBB into the wheel, unless auditwheel is to" ON)
  if(INGOT_WHEEL_HOLDS_TBB)
    find_package(TBB REQUIRED)
    install(FILES $<TARGET_FILE:TBB::tbb> DESTINATION lib RENAME $<TARGET_SONAME_FILE_NAME:TBB::tbb>)
  endif()
endif()
