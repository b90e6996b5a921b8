add_library(ingot_protocol STATIC cbor_outline.cpp launch.cpp overlaps.cpp wire.cpp)
target_include_directories(ingot_protocol PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ingot_protocol PRIVATE nlohmann_json::nlohmann_json)
