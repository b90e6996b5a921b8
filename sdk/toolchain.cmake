# Builds a project that was written for a Mac on Ingot's SDK: cmake --toolchain "$(ingot sdk --cmake)"
set(INGOT_SDK ${CMAKE_CURRENT_LIST_DIR})

foreach(language IN ITEMS C OBJC ASM)
  set(CMAKE_${language}_COMPILER ${INGOT_SDK}/bin/clang)
endforeach()
foreach(language IN ITEMS CXX OBJCXX)
  set(CMAKE_${language}_COMPILER ${INGOT_SDK}/bin/clang++)
endforeach()
list(APPEND CMAKE_LIBRARY_PATH ${INGOT_SDK}/lib)
list(APPEND CMAKE_PROGRAM_PATH ${INGOT_SDK}/bin)

# Projects call xcrun by its bare name, both now and in their custom commands.
set(ENV{PATH} "$ENV{PATH}:${INGOT_SDK}/bin")
set_property(GLOBAL PROPERTY RULE_LAUNCH_CUSTOM "export PATH=\"$$PATH\":'${INGOT_SDK}/bin' &&")
