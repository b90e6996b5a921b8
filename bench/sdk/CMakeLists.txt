add_executable(ingot-sdk-bench main.mm)
target_link_libraries(ingot-sdk-bench PRIVATE ingot_metal ingot::ingot ingot_platform fmt::fmt-header-only)
set_property(TARGET ingot-sdk-bench APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib/ingot/sdk/lib)
ingot_add_extra(ingot-sdk-bench bench)
