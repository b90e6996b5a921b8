#pragma once

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "compiler/frontend/standard_library.hpp"

namespace ingot::compiler {

/// `to_compiler` leads from the running program's folder to that of `ingot-compiler`.
inline StandardLibrary find_library(const char* program, llvm::StringRef to_compiler) {
  static int anchor = 0;
  llvm::SmallString<256> path(llvm::sys::fs::getMainExecutable(program, &anchor));
  const auto follow = [&](llvm::StringRef steps) {
    llvm::sys::path::append(path, steps);
    llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
    return std::string(path);
  };
  follow("..");
  const std::string compiler_directory = follow(to_compiler);
  return {follow("../../share/ingot/metal"), compiler_directory};
}

}  // namespace ingot::compiler
