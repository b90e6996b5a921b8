// Text that the user's build reads.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.hpp"

namespace ingot::cli {

/// A C++ expression of type `std::string_view` that holds any bytes.
std::string string_expression(std::string_view bytes);

/// C++ that defines `ingot::TYPE FUNCTION()`, which evaluates `expression` at its first call.
std::string embedding_source(std::string_view type, std::string_view function,
                             std::string_view expression);

/// A rule for Make or Ninja.
std::string dependency_rule(const std::filesystem::path& output,
                            const std::vector<std::filesystem::path>& inputs);

/// Throws `WrongUsage` if a file that the build writes is one that it reads, or its other one.
void check_outputs(const BuildOutputs& build, std::vector<std::filesystem::path> inputs);

}  // namespace ingot::cli
