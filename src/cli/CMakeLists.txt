find_package(CLI11 REQUIRED)

add_executable(ingot-cli
  build_files.cpp
  check_body.cpp
  compile.cpp
  constants.cpp
  explain.cpp
  files.cpp
  inspect.cpp
  last_words.cpp
  main.cpp
  npy.cpp
  progress.cpp
  python_literal.cpp
  png.cpp
  run.cpp
  sdk.cpp
  textures.cpp
  ../support/input_file.cpp)
add_executable(ingot::cli ALIAS ingot-cli)
set_target_properties(ingot-cli PROPERTIES OUTPUT_NAME ingot EXPORT_NAME cli)
target_include_directories(ingot-cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
find_package(Threads REQUIRED)
# The archive comes first, so that an install tree needs no libpng where it is carried.
find_library(PNG_LIBRARY NAMES libpng16.a png16 png)
find_package(PNG REQUIRED)
target_link_libraries(ingot-cli PRIVATE ingot::ingot ingot_platform CLI11::CLI11 fmt::fmt-header-only PNG::PNG
  Threads::Threads)

install(TARGETS ingot-cli EXPORT ingot RUNTIME DESTINATION bin)
