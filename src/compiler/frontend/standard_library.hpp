#pragma once

#include <string>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Where the standard library lies, as headers and precompiled.
struct StandardLibrary {
  std::string headers;
  std::string compiler_directory;

  /// Floating-point flags are part of the AST, so each math mode has its own.
  [[nodiscard]] std::string precompiled(protocol::MathMode math) const {
    return compiler_directory + "/stdlib-" + std::to_string(static_cast<int>(math)) + ".pch";
  }
};

/// Writes the precompiled headers. Throws `Failure`.
void precompile(const StandardLibrary& library);

}  // namespace ingot::compiler
