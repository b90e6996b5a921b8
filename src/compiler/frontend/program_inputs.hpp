#pragma once

#include <clang/Sema/Sema.h>

#include <vector>

namespace ingot::compiler {

/// The built-ins and bindings that one translation unit declares at program scope, such as
/// `uint position [[thread_position_in_grid]];`. To Clang they are external variables. A kernel
/// that reads one gets it as a further argument, which its entry point stores in the variable.
class ProgramInputs {
 public:
  ProgramInputs();
  ~ProgramInputs();
  ProgramInputs(const ProgramInputs&) = delete;
  ProgramInputs& operator=(const ProgramInputs&) = delete;

  /// For the hooks into Sema, which are free functions.
  static ProgramInputs& current();

  /// Whether the variable has the attribute of a built-in or a binding.
  static bool is_input(const clang::VarDecl& variable);

  void declare(clang::Sema& sema, clang::VarDecl& variable);

  /// In the order of their declarations.
  [[nodiscard]] std::vector<const clang::VarDecl*> used_by(const clang::FunctionDecl& kernel) const;

 private:
  llvm::SetVector<const clang::VarDecl*> variables_;  ///< Their first declarations.
};

}  // namespace ingot::compiler
