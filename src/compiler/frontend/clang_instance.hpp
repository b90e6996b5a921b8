#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// A Clang that is set up for MSL, with its preprocessor and AST context but no consumer or Sema.
/// `recorded` is as for `create_source_files`.
std::unique_ptr<clang::CompilerInstance> create_clang(const protocol::Source& source,
                                                      const std::string& library_directory,
                                                      protocol::Files* recorded,
                                                      llvm::raw_ostream& diagnostics);

}  // namespace ingot::compiler
