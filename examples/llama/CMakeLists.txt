find_package(CLI11 REQUIRED)

add_executable(ingot-llama config.cpp decoder.cpp main.cpp weights.cpp)
target_link_libraries(ingot-llama PRIVATE ingot::ingot CLI11::CLI11 nlohmann_json::nlohmann_json)
ingot_add_extra(ingot-llama examples)
