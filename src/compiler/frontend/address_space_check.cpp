#include "compiler/frontend/address_space_check.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/frontend/diagnostics.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

StringRef space_name(LangAS space) {
  switch (space) {
    case LangAS::opencl_global: return "device";
    case LangAS::opencl_local: return "threadgroup";
    case LangAS::opencl_constant: return "constant";
    default: return "thread";
  }
}

class Checker final : public DynamicRecursiveASTVisitor {
 public:
  Checker(ASTContext& context, const UnavailableCode& unavailable)
      : context_(context), unavailable_(unavailable) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(Decl* declaration) override {
    if (!declaration || in_library(*declaration)) return true;
    if (unavailable_.has_broken_code() && unavailable_.is_broken(*declaration)) return true;
    return DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  /// An unqualified method serves an object anywhere.
  bool VisitMemberExpr(MemberExpr* member) override {
    allow(member->getBase());
    return true;
  }

  /// So does a library function's unqualified pointer.
  bool VisitCallExpr(CallExpr* call) override {
    const FunctionDecl* callee = call->getDirectCallee();
    if (callee && (in_library(*callee) || callee->getBuiltinID() != 0)) {
      for (const Expr* argument : call->arguments()) allow(argument);
    }
    return true;
  }

  bool VisitCastExpr(CastExpr* cast) override {
    const QualType from = cast->getSubExpr()->getType();
    const QualType to = cast->getType();
    if (!from->isPointerType() || !to->isPointerType() || cast->isTypeDependent() ||
        cast->getSubExpr()->isTypeDependent() || allowed_.contains(cast) ||
        isa<StringLiteral, PredefinedExpr>(cast->IgnoreParenCasts())) {
      return true;
    }
    // A cast to a reference reads the pointer's bits anew, as an argument buffer's users do.
    if (cast->getCastKind() == CK_LValueBitCast) return true;
    const LangAS source = from->getPointeeType().getAddressSpace();
    const LangAS destination = to->getPointeeType().getAddressSpace();
    // `this` in an unqualified method may point anywhere, so a cast out of `thread` may be right.
    if (source != destination && source != LangAS::Default) {
      report_error(context_.getDiagnostics(), cast->getExprLoc(),
                   "cannot convert a pointer from the '" + space_name(source) +
                       "' address space to '" + space_name(destination) + "'");
    }
    return true;
  }

 private:
  [[nodiscard]] bool in_library(const Decl& declaration) const {
    return context_.getSourceManager().isInSystemHeader(declaration.getLocation());
  }

  void allow(const Expr* operand) {
    while (const auto* cast = dyn_cast<ImplicitCastExpr>(operand)) {
      allowed_.insert(cast);
      operand = cast->getSubExpr();
    }
  }

  ASTContext& context_;
  const UnavailableCode& unavailable_;
  llvm::DenseSet<const Expr*> allowed_;
};

}  // namespace

void check_address_spaces(ASTContext& context, const UnavailableCode& unavailable) {
  Checker checker(context, unavailable);
  // The other declarations are the precompiled library's, and visiting them would load them.
  for (Decl* declaration : context.getTranslationUnitDecl()->noload_decls())
    checker.TraverseDecl(declaration);
}

}  // namespace ingot::compiler
