find_package(CLI11 REQUIRED)

add_executable(ingot-soak main.cpp workload.cpp)
target_link_libraries(ingot-soak PRIVATE ingot::ingot ingot_platform CLI11::CLI11 fmt::fmt-header-only)
ingot_add_extra(ingot-soak bench)
