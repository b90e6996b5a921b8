#pragma once

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/frontend/strict.hpp"

namespace ingot::compiler {

/// The source as the user wrote it, and what is wrong with it so far.
class StrictSource {
 public:
  StrictSource(clang::ASTContext& ast, llvm::ArrayRef<clang::Token> tokens);

  clang::ASTContext& context;
  const llvm::ArrayRef<clang::Token> written;
  std::vector<Refusal> refusals;

  static bool is_word(const clang::Token& token, llvm::StringRef word) {
    return token.is(clang::tok::identifier) && token.getIdentifierInfo()->getName() == word;
  }
  [[nodiscard]] std::optional<std::size_t> position_of(clang::SourceLocation location) const;
  [[nodiscard]] bool is_written(clang::SourceLocation location, llvm::StringRef word) const;
  [[nodiscard]] bool is_library(clang::SourceLocation location) const;
  /// Goes by where macros are used, since both sides declare functions with the other's macros.
  [[nodiscard]] bool is_library(const clang::Decl& declaration) const;
  /// Whether it is that class of the standard library, or an array of them.
  [[nodiscard]] bool is_library_class(clang::QualType type, llvm::StringRef name) const;
  /// MLX puts its own overloads, and `using namespace metal`, before a body-only kernel.
  [[nodiscard]] bool is_body_only() const;

  /// A template's instantiations share its places, and each place is refused once.
  void refuse(clang::SourceLocation location, const llvm::Twine& reason);

 private:
  llvm::DenseMap<clang::SourceLocation, std::size_t> positions_;
  llvm::DenseSet<clang::SourceLocation> reported_;
};

/// Visits the user's code, instantiations included.
class StrictVisitor : public clang::DynamicRecursiveASTVisitor {
 public:
  explicit StrictVisitor(StrictSource& checked) : source(checked) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool TraverseDecl(clang::Decl* declaration) override {
    // The standard library stands in for Apple's, and may use anything.
    return (declaration && source.is_library(declaration->getLocation())) ||
           DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

 protected:
  bool refuse(clang::SourceLocation location, const llvm::Twine& reason) {
    source.refuse(location, reason);
    return true;
  }

  StrictSource& source;
};

void check_declarations(StrictSource& source);
void check_calls(StrictSource& source);

}  // namespace ingot::compiler
