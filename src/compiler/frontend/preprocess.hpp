#pragma once

#include "compiler/frontend/standard_library.hpp"

namespace ingot::compiler {

/// Answers `Action::preprocess`.
void preprocess(const protocol::Source& source, const StandardLibrary& library,
                protocol::Response& response);

}  // namespace ingot::compiler
