// What a file in cases/ needs to add its operations to ingot-op-bench.
#pragma once

#include <functional>
#include <ingot/ingot.hpp>
#include <map>
#include <string>
#include <vector>

namespace bench {

using Arrays = std::vector<ingot::Array>;

/// Enqueues the work that is timed, and returns its results.
using Operation = std::function<Arrays()>;

/// Loads the inputs, and prepares whatever is not timed. Both arguments outlive the operation.
using Case = std::function<Operation(const ingot::Stream& stream, const ingot::TensorFile& inputs)>;

/// Adds a case when the program starts.
struct Registration {
  Registration(const std::string& name, Case prepare);
};

const std::map<std::string, Case>& registered_cases();

/// Options travel as the inputs' metadata. A missing one throws. Booleans are 0 or 1.
const std::string& text_option(const ingot::TensorFile& inputs, const std::string& name);
int integer_option(const ingot::TensorFile& inputs, const std::string& name);
float float_option(const ingot::TensorFile& inputs, const std::string& name);

}  // namespace bench
