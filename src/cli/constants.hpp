#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ingot/ingot.hpp"

namespace ingot::cli {

/// Reads each setting (an index or a name, then a value) as the type that the library declares.
/// The last setting of a constant wins. One that the library does not declare draws a warning.
FunctionConstants parse_constants(const std::vector<std::pair<std::string, std::string>>& settings,
                                  const Library& library);

}  // namespace ingot::cli
