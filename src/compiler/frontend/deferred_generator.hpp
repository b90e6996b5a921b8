#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/CodeGen/ModuleBuilder.h>

#include <memory>
#include <vector>

#include "compiler/frontend/unavailable_code.hpp"

namespace ingot::compiler {

/// Holds declarations back from Clang's code generator until the parse has ended, since only then
/// is it known which errors are excused, and the generator stops at the first error.
class DeferredGenerator final : public clang::ASTConsumer {
 public:
  explicit DeferredGenerator(std::unique_ptr<clang::CodeGenerator> generator)
      : generator_(std::move(generator)) {}

  void Initialize(clang::ASTContext& context) override { generator_->Initialize(context); }
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override;
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl* variable) override;

  /// The name of a function or a variable in the IR.
  [[nodiscard]] std::string symbol_of(const clang::Decl& declaration) const;

  /// Generates `kernel` and what it needs. The result is null if that reports an error.
  std::unique_ptr<llvm::Module> generate(const clang::FunctionDecl& kernel,
                                         const UnavailableCode& unavailable);

 private:
  void pass_on(clang::Decl& declaration, const clang::FunctionDecl& kernel,
               const UnavailableCode& unavailable);

  std::unique_ptr<clang::CodeGenerator> generator_;
  std::vector<clang::Decl*> held_;
  bool generating_ = false;
};

}  // namespace ingot::compiler
