#include "compiler/frontend/attributes.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

namespace ingot::compiler {
using namespace clang;

const AnnotateAttr* find_attribute(const Decl& declaration, StringRef name) {
  // The last one wins, so an instantiation's own `host_name` overrides its template's.
  const AnnotateAttr* found = nullptr;
  for (const auto* attribute : declaration.specific_attrs<AnnotateAttr>()) {
    if (attribute->getAnnotation() == name) found = attribute;
  }
  return found;
}

const Expr* attribute_argument(const AnnotateAttr& attribute) {
  if (attribute.args_size() == 0) return nullptr;
  const Expr* argument = (*attribute.args_begin())->IgnoreImplicit();
  if (const auto* wrapper = dyn_cast<UnaryExprOrTypeTraitExpr>(argument)) {
    if (!wrapper->isArgumentType()) argument = wrapper->getArgumentExpr();
  }
  return argument->IgnoreParenImpCasts();
}

std::optional<std::int64_t> integer_argument(const AnnotateAttr& attribute,
                                             const ASTContext& context) {
  const Expr* argument = attribute_argument(attribute);
  Expr::EvalResult result;
  if (!argument || argument->isValueDependent() || !argument->EvaluateAsInt(result, context)) {
    return std::nullopt;
  }
  return result.Val.getInt().tryExtValue();
}

bool is_kernel(const FunctionDecl& function) {
  return find_attribute(function, "kernel") != nullptr;
}

std::string host_name(const FunctionDecl& kernel) {
  if (const AnnotateAttr* attribute = find_attribute(kernel, "host_name")) {
    for (const Expr* argument : attribute->args()) {
      if (const auto* name = dyn_cast<StringLiteral>(argument->IgnoreParenImpCasts())) {
        return name->getBytes().str();
      }
      if (auto name = argument->tryEvaluateString(kernel.getASTContext())) return *name;
    }
  }
  std::string name;
  llvm::raw_string_ostream stream(name);
  kernel.getNameForDiagnostic(stream, kernel.getASTContext().getPrintingPolicy(), true);
  return name;
}

}  // namespace ingot::compiler
