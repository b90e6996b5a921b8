#pragma once

namespace ingot::compiler {

/// As Clang generates code, LLVM folds each operation on constants, and makes poison of `1 / 0` or
/// `INT_MIN / -1`. While one of these exists, such an operation stays an instruction instead, to
/// which the passes give the same value as to one whose operands are known only at run time.
class NoFoldingToPoison {
 public:
  NoFoldingToPoison();
  ~NoFoldingToPoison();
  NoFoldingToPoison(const NoFoldingToPoison&) = delete;
  NoFoldingToPoison& operator=(const NoFoldingToPoison&) = delete;
};

}  // namespace ingot::compiler
