// A method for an object's own address space is called in preference to an unqualified or `thread`
// one. Those serve objects anywhere, so left to itself Clang would weigh the address space against
// `const` and the arguments, and find the call ambiguous or choose the wrong method.
//
// These hooks see every use of a struct or a vector as an object, so they also let it be
// `coherent`, and send an assignment to a choice of swizzles on its way.
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Overload.h>

#include "compiler/frontend/conversions.hpp"
#include "compiler/frontend/sema_hook.hpp"
#include "compiler/frontend/swizzle_hooks.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(BuildCallToMemberFunction,
                "_ZN5clang4Sema25BuildCallToMemberFunctionEPNS_5ScopeEPNS_4ExprENS_"
                "14SourceLocationEN4llvm15MutableArrayRefIS4_EES5_S4_bb",
                ExprResult, method_call, Scope*, Expr*, SourceLocation, MultiExprArg,
                SourceLocation, Expr*, bool, bool);
INGOT_SEMA_HOOK(BuildCallToObjectOfClassType,
                "_ZN5clang4Sema28BuildCallToObjectOfClassTypeEPNS_5ScopeEPNS_4ExprENS_"
                "14SourceLocationEN4llvm15MutableArrayRefIS4_EES5_",
                ExprResult, object_call, Scope*, Expr*, SourceLocation, MultiExprArg,
                SourceLocation);
INGOT_SEMA_HOOK(CreateOverloadedArraySubscriptExpr,
                "_ZN5clang4Sema34CreateOverloadedArraySubscriptExprENS_14SourceLocationES1_PNS_"
                "4ExprEN4llvm15MutableArrayRefIS3_EE",
                ExprResult, overloaded_subscript, SourceLocation, SourceLocation, Expr*,
                MultiExprArg);
INGOT_SEMA_HOOK(CreateOverloadedBinOp,
                "_ZN5clang4Sema21CreateOverloadedBinOpENS_14SourceLocationENS_"
                "18BinaryOperatorKindERKNS_17UnresolvedSetImplEPNS_4ExprES7_bbPNS_12FunctionDeclE",
                ExprResult, overloaded_binary, SourceLocation, BinaryOperatorKind,
                const UnresolvedSetImpl&, Expr*, Expr*, bool, bool, FunctionDecl*);

namespace {

LangAS space_of_method(const NamedDecl* found) {
  const auto* method = dyn_cast_or_null<CXXMethodDecl>(found->getUnderlyingDecl()->getAsFunction());
  return method ? method->getMethodQualifiers().getAddressSpace() : LangAS::Default;
}

/// The standard library's methods need no help, since each has an overload for every space.
bool is_users_method_for(LangAS space, const NamedDecl* found) {
  return space != LangAS::Default && space_of_method(found) == space &&
         !found->getASTContext().getSourceManager().isInSystemHeader(found->getLocation());
}

/// `methods` without the user's unqualified ones, or null if that would not change the outcome, or
/// would leave nothing to call.
Expr* narrow_to_own_space(Sema& sema, UnresolvedMemberExpr& methods, MultiExprArg arguments) {
  const QualType object =
      methods.isArrow() ? methods.getBaseType()->getPointeeType() : methods.getBaseType();
  const LangAS space = object.getAddressSpace();
  const auto is_own = [&](const NamedDecl* found) { return is_users_method_for(space, found); };
  if (llvm::none_of(methods.decls(), is_own) || Expr::hasAnyTypeDependentArguments(arguments)) {
    return nullptr;
  }

  TemplateArgumentListInfo written;
  methods.copyTemplateArgumentsInto(written);
  TemplateArgumentListInfo* given = methods.hasExplicitTemplateArgs() ? &written : nullptr;
  const SourceLocation location = methods.getMemberLoc();
  OverloadCandidateSet candidates(location, OverloadCandidateSet::CSK_Normal);
  OverloadCandidateSet own_candidates(location, OverloadCandidateSet::CSK_Normal);
  const auto add = [&](DeclAccessPair found, OverloadCandidateSet& set) {
    const auto lvalue = Expr::Classification::makeSimpleLValue();
    if (auto* generic = dyn_cast<FunctionTemplateDecl>(found->getUnderlyingDecl())) {
      sema.AddMethodTemplateCandidate(generic, found, cast<CXXRecordDecl>(found->getDeclContext()),
                                      given, object, lvalue, arguments, set);
    } else if (!given) {
      sema.AddMethodCandidate(found, object, lvalue, arguments, set);
    }
  };
  UnresolvedSet<4> kept;
  for (auto found = methods.decls_begin(); found != methods.decls_end(); ++found) {
    if (!isa_and_nonnull<CXXMethodDecl>(found->getUnderlyingDecl()->getAsFunction())) continue;
    add(found.getPair(), candidates);
    if (is_own(*found)) add(found.getPair(), own_candidates);
    // An implicit assignment stands for one in every space.
    if (is_own(*found) || found->getUnderlyingDecl()->isImplicit()) {
      kept.addDecl(*found, found.getAccess());
    }
  }
  OverloadCandidateSet::iterator best = nullptr;
  if ((candidates.BestViableFunction(sema, location, best) == OR_Success &&
       is_own(best->Function)) ||
      own_candidates.BestViableFunction(sema, location, best) == OR_No_Viable_Function) {
    return nullptr;
  }
  return UnresolvedMemberExpr::Create(sema.getASTContext(), methods.hasUnresolvedUsing(),
                                      methods.isImplicitAccess() ? nullptr : methods.getBase(),
                                      methods.getBaseType(), methods.isArrow(),
                                      methods.getOperatorLoc(), methods.getQualifierLoc(),
                                      methods.getTemplateKeywordLoc(), methods.getMemberNameInfo(),
                                      given, kept.begin(), kept.end());
}

/// Builds an operator as the call of a method, if its candidates have to be narrowed.
std::optional<ExprResult> as_method_call(Sema& sema, OverloadedOperatorKind kind, Expr* object,
                                         MultiExprArg arguments, SourceLocation location) {
  const QualType type = object->getType();
  if (kind == OO_None || !type.hasAddressSpace() || !type->isRecordType() ||
      object->isTypeDependent() || !sema.isCompleteType(location, type)) {
    return std::nullopt;
  }
  ASTContext& context = sema.getASTContext();
  const DeclarationNameInfo name(context.DeclarationNames.getCXXOperatorName(kind), location);
  LookupResult found(sema, name, Sema::LookupMemberName);
  found.suppressDiagnostics();
  sema.LookupQualifiedName(found, type->getAsRecordDecl());
  if (!found.isOverloadedResult() || llvm::none_of(found, [&](const NamedDecl* method) {
        return is_users_method_for(type.getAddressSpace(), method);
      })) {
    return std::nullopt;
  }
  auto* methods = UnresolvedMemberExpr::Create(context, false, object, type, false, location, {},
                                               {}, name, nullptr, found.begin(), found.end());
  Expr* narrowed = narrow_to_own_space(sema, *methods, arguments);
  if (!narrowed) return std::nullopt;
  return clang_method_call(sema, nullptr, narrowed, location, arguments, location, nullptr, false,
                           false);
}

}  // namespace

ExprResult hook_method_call(Sema& sema, Scope* scope, Expr* callee, SourceLocation open,
                            MultiExprArg arguments, SourceLocation close, Expr* configuration,
                            bool is_configuration, bool allow_recovery) {
  if (auto* methods = dyn_cast<UnresolvedMemberExpr>(callee->IgnoreParens())) {
    if (Expr* narrowed = narrow_to_own_space(sema, *methods, arguments)) callee = narrowed;
  } else if (auto* method = dyn_cast<MemberExpr>(callee)) {
    method->setBase(without_coherence(sema, method->getBase(), method->isArrow()));
  }
  return clang_method_call(sema, scope, callee, open, arguments, close, configuration,
                           is_configuration, allow_recovery);
}

ExprResult hook_object_call(Sema& sema, Scope* scope, Expr* object, SourceLocation open,
                            MultiExprArg arguments, SourceLocation close) {
  if (const auto call = as_method_call(sema, OO_Call, object, arguments, open)) return *call;
  return clang_object_call(sema, scope, object, open, arguments, close);
}

ExprResult hook_overloaded_subscript(Sema& sema, SourceLocation open, SourceLocation close,
                                     Expr* object, MultiExprArg arguments) {
  object = without_coherence(sema, object);
  if (const auto call = as_method_call(sema, OO_Subscript, object, arguments, open)) return *call;
  return clang_overloaded_subscript(sema, open, close, object, arguments);
}

ExprResult hook_overloaded_binary(Sema& sema, SourceLocation location, BinaryOperatorKind kind,
                                  const UnresolvedSetImpl& functions, Expr* left, Expr* right,
                                  bool find_by_arguments, bool allow_rewritten,
                                  FunctionDecl* defaulted) {
  if (BinaryOperator::isAssignmentOp(kind) && !right->isTypeDependent()) {
    const auto assign = [&](Expr* target) {
      return sema.BuildBinOp(nullptr, location, kind, target, right);
    };
    if (const auto chosen = assign_through_choice(sema, left, assign)) return *chosen;
    left = without_coherence(sema, left);
    right = without_coherence(sema, right);
  }
  if (const auto call = as_method_call(sema, BinaryOperator::getOverloadedOperator(kind), left,
                                       right, location)) {
    return *call;
  }
  return clang_overloaded_binary(sema, location, kind, functions, left, right, find_by_arguments,
                                 allow_rewritten, defaulted);
}

}  // namespace ingot::compiler
