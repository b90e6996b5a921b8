// A vector has hundreds of swizzles, too many to declare for each element type. It has one indexed
// property for each length instead, and `v.zx` is built as `v.__swizzle2[2 | 0 << 2]`.
#include "compiler/frontend/swizzle_hooks.hpp"

#include <clang/Sema/SemaPseudoObject.h>

#include "compiler/frontend/sema_hook.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(
    ActOnMemberAccessExpr,
    "_ZN5clang4Sema21ActOnMemberAccessExprEPNS_5ScopeEPNS_4ExprENS_14SourceLocationENS_3tok9TokenKi"
    "ndERNS_12CXXScopeSpecES5_RNS_13UnqualifiedIdEPNS_4DeclE",
    ExprResult, parsed_member, Scope*, Expr*, SourceLocation, tok::TokenKind, CXXScopeSpec&,
    SourceLocation, UnqualifiedId&, Decl*);
INGOT_SEMA_HOOK(
    BuildMemberReferenceExpr,
    "_ZN5clang4Sema24BuildMemberReferenceExprEPNS_4ExprENS_8QualTypeENS_14SourceLocationEbRNS_12CXX"
    "ScopeSpecES4_PNS_9NamedDeclERKNS_19DeclarationNameInfoEPKNS_24TemplateArgumentListInfoEPKNS_5S"
    "copeEPNS0_26ActOnMemberAccessExtraArgsE",
    ExprResult, member, Expr*, QualType, SourceLocation, bool, CXXScopeSpec&, SourceLocation,
    NamedDecl*, const DeclarationNameInfo&, const TemplateArgumentListInfo*, const Scope*,
    Sema::ActOnMemberAccessExtraArgs*);
INGOT_SEMA_HOOK(ActOnDecltypeExpression, "_ZN5clang4Sema23ActOnDecltypeExpressionEPNS_4ExprE",
                ExprResult, decltype_operand, Expr*);

namespace {

constexpr StringRef kPositions = "xyzw";
constexpr StringRef kColours = "rgba";

std::optional<unsigned> encode(StringRef name, StringRef letters) {
  unsigned code = 0;
  for (const auto [position, letter] : llvm::enumerate(name)) {
    const std::size_t component = letters.find(letter);
    if (component == StringRef::npos) return std::nullopt;
    code |= component << (2 * position);
  }
  return code;
}

unsigned component(unsigned code, unsigned position) { return (code >> (2 * position)) & 3; }

struct Swizzle {
  Expr* vector;
  bool arrow;
  unsigned code;
};

/// Recognizes what `build_swizzle` made, after Clang has turned it into a call of the getter.
std::optional<Swizzle> as_swizzle(Expr* expression) {
  const auto source = [](Expr* operand) {
    const auto* captured = dyn_cast<OpaqueValueExpr>(operand);
    return captured ? captured->getSourceExpr() : operand;
  };
  auto* read = dyn_cast<PseudoObjectExpr>(expression->IgnoreImplicit()->IgnoreParens());
  auto* element =
      read ? dyn_cast<MSPropertySubscriptExpr>(read->getSyntacticForm()->IgnoreParens()) : nullptr;
  auto* property = element ? dyn_cast<MSPropertyRefExpr>(element->getBase()) : nullptr;
  const auto* code = property ? dyn_cast<IntegerLiteral>(source(element->getIdx())) : nullptr;
  if (!code) return std::nullopt;
  return Swizzle{source(property->getBaseExpr()), property->isArrow(),
                 static_cast<unsigned>(code->getValue().getZExtValue())};
}

/// Nothing if this is ordinary member access, or a mistake that Clang should report as such.
std::optional<ExprResult> build_swizzle(Sema& sema, Expr* base, SourceLocation operator_location,
                                        bool arrow, const IdentifierInfo* member,
                                        SourceLocation location) {
  if (!base || !member || member->getLength() > 4 || base->isTypeDependent()) return std::nullopt;
  const StringRef name = member->getName();
  const StringRef letters = kPositions.contains(name[0]) ? kPositions : kColours;
  if (!encode(name, letters)) return std::nullopt;

  ASTContext& context = sema.getASTContext();
  const QualType type = arrow ? base->getType()->getPointeeType() : base->getType();
  if (type.isNull() || !type->isRecordType() || !sema.isCompleteType(location, type)) {
    return std::nullopt;
  }
  const unsigned components = value_type(type, context).components;
  auto code = encode(name, letters.take_front(components));
  if (components == 1 || !code) return std::nullopt;

  // `v.zw.x` is `v.z`, which can be assigned to.
  if (const auto inner = as_swizzle(base)) {
    unsigned composed = 0;
    for (unsigned position = 0; position < name.size(); ++position) {
      composed |= component(inner->code, component(*code, position)) << (2 * position);
    }
    std::tie(base, arrow, code) = std::tuple(inner->vector, inner->arrow, composed);
  }

  const std::string target = name.size() == 1 ? std::string(1, kPositions[*code])
                                              : "__swizzle" + std::to_string(name.size());
  CXXScopeSpec scope;
  ExprResult access =
      clang_member(sema, base, base->getType(), operator_location, arrow, scope, {}, nullptr,
                   {&context.Idents.get(target), location}, nullptr, nullptr, nullptr);
  if (access.isInvalid() || name.size() == 1) return access;
  Expr* index =
      IntegerLiteral::Create(context, llvm::APInt(32, *code), context.UnsignedIntTy, location);
  return sema.ActOnArraySubscriptExpr(nullptr, access.get(), location, index, location);
}

/// An operand of `?:` without the conversions that made a value of it.
Expr* as_written(Expr* operand) {
  for (;;) {
    Expr* inner = operand->IgnoreImplicit()->IgnoreParens();
    if (auto* copy = dyn_cast<CXXConstructExpr>(inner);
        copy && !isa<CXXTemporaryObjectExpr>(copy) && copy->getNumArgs() == 1) {
      inner = copy->getArg(0);
    }
    if (inner == operand) return operand;
    operand = inner;
  }
}

}  // namespace

std::optional<ExprResult> assign_through_choice(Sema& sema, Expr* target,
                                                llvm::function_ref<ExprResult(Expr*)> assign) {
  auto* choice = dyn_cast<ConditionalOperator>(target->IgnoreParens());
  if (!choice || !choice->isPRValue() || choice->isTypeDependent() ||
      value_type(choice->getType(), sema.getASTContext()).components == 1) {
    return std::nullopt;
  }
  const auto assign_to = [&](Expr* operand) {
    operand = as_written(operand);
    if (as_swizzle(operand)) {
      operand = sema.PseudoObject().recreateSyntacticForm(cast<PseudoObjectExpr>(operand));
    }
    return assign(operand);
  };
  const ExprResult first = assign_to(choice->getTrueExpr());
  const ExprResult second = assign_to(choice->getFalseExpr());
  if (first.isInvalid() || second.isInvalid()) return ExprError();
  return sema.ActOnConditionalOp(choice->getQuestionLoc(), choice->getColonLoc(), choice->getCond(),
                                 first.get(), second.get());
}

/// A swizzle reads as a `const` copy, so that no store to the copy can be lost. That is not part of
/// its type.
ExprResult hook_decltype_operand(Sema& sema, Expr* operand) {
  const ExprResult result = clang_decltype_operand(sema, operand);
  if (!result.isUsable() || !as_swizzle(result.get())) return result;
  return sema.ImpCastExprToType(result.get(), result.get()->getType().getUnqualifiedType(),
                                CK_NoOp);
}

ExprResult hook_parsed_member(Sema& sema, Scope* scope, Expr* base, SourceLocation location,
                              tok::TokenKind kind, CXXScopeSpec& qualifier,
                              SourceLocation template_keyword, UnqualifiedId& name,
                              Decl* implementation) {
  if (name.getKind() == UnqualifiedIdKind::IK_Identifier) {
    if (auto swizzle = build_swizzle(sema, base, location, kind == tok::arrow, name.Identifier,
                                     name.getBeginLoc())) {
      return *swizzle;
    }
  }
  return clang_parsed_member(sema, scope, base, location, kind, qualifier, template_keyword, name,
                             implementation);
}

ExprResult hook_member(Sema& sema, Expr* base, QualType type, SourceLocation location, bool arrow,
                       CXXScopeSpec& qualifier, SourceLocation template_keyword,
                       NamedDecl* first_qualifier, const DeclarationNameInfo& name,
                       const TemplateArgumentListInfo* arguments, const Scope* scope,
                       Sema::ActOnMemberAccessExtraArgs* extra) {
  if (auto swizzle = build_swizzle(sema, base, location, arrow,
                                   name.getName().getAsIdentifierInfo(), name.getLoc())) {
    return *swizzle;
  }
  return clang_member(sema, base, type, location, arrow, qualifier, template_keyword,
                      first_qualifier, name, arguments, scope, extra);
}

}  // namespace ingot::compiler
