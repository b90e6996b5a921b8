#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include "compiler/frontend/standard_library.hpp"

namespace ingot::compiler {

/// How many errors a compilation reports.
inline constexpr unsigned kMaxErrors = 20;

enum class Purpose : std::uint8_t { user_source, checked_source, precompile_library };

/// A Clang that is set up for MSL, with its preprocessor and AST context but no consumer or Sema.
/// `recorded` is as for `create_source_files`.
std::unique_ptr<clang::CompilerInstance> create_clang(const protocol::Source& source,
                                                      const StandardLibrary& library,
                                                      Purpose purpose, protocol::Response* recorded,
                                                      llvm::raw_ostream& diagnostics);

}  // namespace ingot::compiler
