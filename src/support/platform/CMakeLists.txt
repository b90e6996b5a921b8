add_library(ingot_platform STATIC $<IF:$<PLATFORM_ID:Darwin>,macos.cpp,linux.cpp>)
target_include_directories(ingot_platform PUBLIC ${PROJECT_SOURCE_DIR}/src)
