// What Metal 4's tensors need of later versions of C++: a struct as a template argument, and a
// subscript with several indices.
#include "compiler/frontend/language.hpp"
#include "compiler/frontend/sema_hook.hpp"

namespace ingot::compiler {

using namespace clang;

INGOT_SEMA_HOOK(ActOnNonTypeTemplateParameter,
                "_ZN5clang4Sema29ActOnNonTypeTemplateParameterEPNS_5ScopeERNS_10DeclaratorEjjNS_"
                "14SourceLocationEPNS_4ExprE",
                NamedDecl*, value_parameter, Scope*, Declarator&, unsigned, unsigned,
                SourceLocation, Expr*);
INGOT_SEMA_HOOK(ActOnArraySubscriptExpr,
                "_ZN5clang4Sema23ActOnArraySubscriptExprEPNS_5ScopeEPNS_4ExprENS_"
                "14SourceLocationEN4llvm15MutableArrayRefIS4_EES5_",
                ExprResult, written_subscript, Scope*, Expr*, SourceLocation, MultiExprArg,
                SourceLocation);

namespace {

/// C++17 has parsed `a, b, c` as two comma operators.
void split_at_commas(Expr* expression, SmallVectorImpl<Expr*>& parts) {
  if (auto* comma = dyn_cast<BinaryOperator>(expression); comma && comma->isCommaOp()) {
    split_at_commas(comma->getLHS(), parts);
    return parts.push_back(comma->getRHS());
  }
  if (auto* call = dyn_cast<CXXOperatorCallExpr>(expression);
      call && call->getOperator() == OO_Comma) {
    split_at_commas(call->getArg(0), parts);
    return parts.push_back(call->getArg(1));
  }
  parts.push_back(expression);
}

/// C++20 wants a literal type's destructor to be `constexpr`, which C++17 never declares it.
void make_trivial_destructor_constexpr(Sema& sema, const DeclSpec& specifiers) {
  if (specifiers.getTypeSpecType() != TST_typename) return;
  const QualType type = Sema::GetTypeFromParser(specifiers.getRepAsType());
  if (type.isNull() || type->isDependentType() || !type->isRecordType()) return;
  if (!sema.isCompleteType(specifiers.getBeginLoc(), type)) return;
  CXXDestructorDecl* destructor = sema.LookupDestructor(type->getAsCXXRecordDecl());
  if (destructor && destructor->isTrivial()) {
    destructor->setConstexprKind(ConstexprSpecKind::Constexpr);
  }
}

}  // namespace

NamedDecl* hook_value_parameter(Sema& sema, Scope* scope, Declarator& declarator, unsigned depth,
                                unsigned position, SourceLocation equals, Expr* initial) {
  make_trivial_destructor_constexpr(sema, declarator.getDeclSpec());
  // Only the declaration asks for C++20. Clang takes the arguments in any version.
  auto& language = const_cast<LangOptions&>(sema.getLangOpts());
  language.CPlusPlus20 = parsed_language != protocol::Language::metal_3_2;
  NamedDecl* parameter =
      clang_value_parameter(sema, scope, declarator, depth, position, equals, initial);
  language.CPlusPlus20 = false;
  return parameter;
}

/// Turns `t[x, y]` into `t[{x, y}]`, which a tensor takes.
ExprResult hook_written_subscript(Sema& sema, Scope* scope, Expr* base, SourceLocation open,
                                  MultiExprArg indices, SourceLocation close) {
  SmallVector<Expr*, 4> parts;
  if (parsed_language != protocol::Language::metal_3_2 && base && indices.size() == 1 &&
      (base->getType()->isRecordType() ||
       (base->isTypeDependent() && !base->getType()->isPointerType()))) {
    split_at_commas(indices.front(), parts);
  }
  if (parts.size() < 2) return clang_written_subscript(sema, scope, base, open, indices, close);
  Expr* list = sema.ActOnInitList(open, parts, close).get();
  return clang_written_subscript(sema, scope, base, open, list, close);
}

}  // namespace ingot::compiler
