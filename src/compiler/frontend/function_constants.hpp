#pragma once

#include <clang/Sema/Sema.h>

#include <map>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// The function constants of one translation unit. One that has a value gets it as its initializer,
/// so Clang folds whatever derives from it; the others become external.
class FunctionConstants {
 public:
  struct Entry {
    protocol::Constant constant;
    const clang::VarDecl* declaration = nullptr;
    bool defined = false;
  };

  /// What a kernel and the code that it reaches do with one constant.
  struct Use {
    const Entry* entry = nullptr;
    bool guarded = false;
  };

  FunctionConstants(clang::Sema& sema, llvm::ArrayRef<protocol::ConstantValue> values);
  ~FunctionConstants();
  FunctionConstants(const FunctionConstants&) = delete;
  FunctionConstants& operator=(const FunctionConstants&) = delete;

  /// For the hooks into Sema, which are free functions.
  static FunctionConstants& current();

  void declare(clang::VarDecl& variable);
  [[nodiscard]] bool is_declared(const clang::VarDecl& variable) const {
    return by_declaration_.contains(variable.getCanonicalDecl());
  }
  /// The value of `is_function_constant_defined(arguments)`.
  clang::ExprResult is_defined(clang::MultiExprArg arguments, clang::SourceLocation location);

  [[nodiscard]] std::vector<protocol::Constant> all() const;
  /// By index. `root` is a kernel or a variable.
  [[nodiscard]] std::map<std::uint32_t, Use> used_by(const clang::Decl& root) const;

 private:
  clang::Sema& sema_;
  llvm::ArrayRef<protocol::ConstantValue> values_;
  std::map<std::uint32_t, Entry> by_index_;
  llvm::DenseMap<const clang::Decl*, const Entry*> by_declaration_;
  llvm::DenseMap<const clang::Expr*, const Entry*> guards_;
};

}  // namespace ingot::compiler
