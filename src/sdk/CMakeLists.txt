# Metal's host API for Linux, with its headers and tools, in lib/ingot/sdk of the build tree and of an
# installed one. See docs/metal-programs.md.
set(INGOT_SDK ${PROJECT_BINARY_DIR}/lib/ingot/sdk PARENT_SCOPE)
set(sdk ${PROJECT_BINARY_DIR}/lib/ingot/sdk)

add_library(ingot_metal SHARED
  foundation/collections.mm
  foundation/dispatch_objects.mm
  foundation/files.mm
  foundation/formatting.mm
  foundation/process.mm
  foundation/root.mm
  foundation/scanning.mm
  foundation/strings.mm
  foundation/values.mm
  metal/argument_encoder.mm
  metal/batch.cpp
  metal/blit_encoder.mm
  metal/buffers.mm
  metal/capture.mm
  metal/commands.mm
  metal/compute_encoder.mm
  metal/container.cpp
  metal/device.mm
  metal/dispatch_checks.cpp
  metal/events.mm
  metal/guards.cpp
  metal/hazards.cpp
  metal/heaps.mm
  metal/host_accesses.cpp
  metal/job.cpp
  metal/libraries.mm
  metal/memory.cpp
  metal/mirrors.cpp
  metal/pipelines.mm
  metal/platform.cpp
  metal/scheduler.cpp
  metal/system_calls.cpp
  metal/texels.cpp
  metal/textures.mm
  metal/waiting.cpp
  mps/matrices.mm
  mps/ndarrays.mm
  objc/accessors.cpp
  objc/classes.cpp
  objc/exceptions.cpp
  objc/lifetimes.cpp
  objc/sending.cpp
  objc/side_data.cpp
  ../support/fail.cpp)

# What a program is compiled with, as in sdk/compile.flags.
add_library(ingot_sdk INTERFACE)
target_include_directories(ingot_sdk INTERFACE ${PROJECT_SOURCE_DIR}/sdk/include)
target_include_directories(ingot_sdk SYSTEM INTERFACE ${sdk}/dispatch)
target_compile_options(ingot_sdk INTERFACE
  "$<$<COMPILE_LANGUAGE:OBJCXX>:-fobjc-runtime=macosx-10.15;-fblocks;-fobjc-arc>")
target_link_libraries(ingot_sdk INTERFACE ${sdk}/lib/libdispatch.so ${sdk}/lib/libBlocksRuntime.so)
target_link_options(ingot_sdk INTERFACE LINKER:-z,nostart-stop-gc)

find_package(Threads REQUIRED)
target_link_libraries(ingot_metal PUBLIC ingot_sdk
  PRIVATE ingot::ingot ingot_platform fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})
# A method that the headers declare and the library lacks stops the build. Metal fixes the
# parameters, whether or not they mean anything here.
target_compile_options(ingot_metal PRIVATE
  "$<$<COMPILE_LANGUAGE:OBJCXX>:-Werror=protocol;-Werror=incomplete-implementation>"
  "$<$<COMPILE_LANGUAGE:OBJCXX>:-Werror=objc-protocol-property-synthesis;-Wno-unused-parameter>")
set_source_files_properties(foundation/dispatch_objects.mm foundation/root.mm
  PROPERTIES COMPILE_OPTIONS -fno-objc-arc)
set_source_files_properties(metal/system_calls.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(ingot_metal PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ingot_metal PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${sdk}/lib
  INSTALL_RPATH "$ORIGIN;$ORIGIN/../../.." LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_executable(ingot-xcrun xcrun/main.cpp xcrun/metal.cpp xcrun/options.cpp metal/container.cpp
  ../cli/files.cpp ../cli/build_files.cpp ../support/fail.cpp ../support/input_file.cpp)
target_link_libraries(ingot-xcrun PRIVATE ingot::ingot ingot_platform fmt::fmt-header-only)
set_target_properties(ingot-xcrun PROPERTIES OUTPUT_NAME xcrun RUNTIME_OUTPUT_DIRECTORY ${sdk}/bin
  INSTALL_RPATH $ORIGIN/../../..)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/sdk ${PROJECT_SOURCE_DIR}/sdk/*)
foreach(file IN LISTS files)
  configure_file(${PROJECT_SOURCE_DIR}/sdk/${file} ${sdk}/${file} COPYONLY)
endforeach()
foreach(name IN ITEMS Block.h dispatch os)
  file(COPY ${INGOT_DISPATCH_INCLUDE_DIR}/${name} DESTINATION ${sdk}/dispatch FOLLOW_SYMLINK_CHAIN)
endforeach()
file(COPY ${INGOT_DISPATCH_LIBRARY} ${INGOT_BLOCKS_LIBRARY} DESTINATION ${sdk}/lib FOLLOW_SYMLINK_CHAIN)
# Scripts give each tool its other names, since a wheel holds no links. On a Mac, gcc is Clang too.
function(ingot_name_tool tool options)
  foreach(name IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${sdk}/bin/${name} @ONLY
      CONTENT "#!/bin/sh\nexec \"$(dirname \"$0\")/${tool}\" ${options} \"$@\"\n")
    file(CHMOD ${sdk}/bin/${name} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
      GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
endfunction()
ingot_name_tool(clang "" cc gcc)
ingot_name_tool(clang --driver-mode=g++ clang++ c++ g++)
ingot_name_tool(xcrun metal metal)
ingot_name_tool(xcrun metallib metallib)
# Build systems look for each framework as a library.
foreach(name IN ITEMS CoreFoundation CoreGraphics Foundation IOSurface Metal MetalKit
                      MetalPerformanceShaders QuartzCore objc)
  file(CONFIGURE OUTPUT ${sdk}/lib/lib${name}.so CONTENT "INPUT(-lingot_metal)\n")
endforeach()

# The run paths are relative, so the folder can be copied as it is.
install(DIRECTORY ${sdk} DESTINATION lib/ingot USE_SOURCE_PERMISSIONS)
