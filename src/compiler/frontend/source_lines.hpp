#pragma once

#include <clang/Basic/SourceManager.h>

#include <map>
#include <optional>
#include <string>

namespace ingot::compiler {

/// The user's lines by the file name and number that diagnostics give them, which `#line` may set.
class SourceLines {
 public:
  explicit SourceLines(const clang::SourceManager& sources);

  std::optional<std::string> operator()(llvm::StringRef file, unsigned line) const;

 private:
  std::map<std::pair<llvm::StringRef, unsigned>, llvm::StringRef> lines_;
};

}  // namespace ingot::compiler
