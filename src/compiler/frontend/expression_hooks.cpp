// Expressions that differ between MSL and C++: casts between half and bfloat, `?:` across address
// spaces, literals, and `is_function_constant_defined`.
#include <clang/Sema/Initialization.h>

#include "compiler/frontend/conversions.hpp"
#include "compiler/frontend/function_constants.hpp"
#include "compiler/frontend/sema_hook.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(
    ActOnCXXNamedCast,
    "_ZN5clang4Sema17ActOnCXXNamedCastENS_14SourceLocationENS_3tok9TokenKindES1_RNS_10DeclaratorES1"
    "_S1_PNS_4ExprES1_",
    ExprResult, parsed_named_cast, SourceLocation, tok::TokenKind, SourceLocation, Declarator&,
    SourceLocation, SourceLocation, Expr*, SourceLocation);
INGOT_SEMA_HOOK(
    BuildCXXNamedCast,
    "_ZN5clang4Sema17BuildCXXNamedCastENS_14SourceLocationENS_3tok9TokenKindEPNS_14TypeSourceInfoEP"
    "NS_4ExprENS_11SourceRangeES8_",
    ExprResult, named_cast, SourceLocation, tok::TokenKind, TypeSourceInfo*, Expr*, SourceRange,
    SourceRange);
INGOT_SEMA_HOOK(
    BuildCStyleCastExpr,
    "_ZN5clang4Sema19BuildCStyleCastExprENS_14SourceLocationEPNS_14TypeSourceInfoES1_PNS_4ExprE",
    ExprResult, c_cast, SourceLocation, TypeSourceInfo*, SourceLocation, Expr*);
INGOT_SEMA_HOOK(
    BuildCXXFunctionalCastExpr,
    "_ZN5clang4Sema26BuildCXXFunctionalCastExprEPNS_14TypeSourceInfoENS_8QualTypeENS_14SourceLocati"
    "onEPNS_4ExprES4_",
    ExprResult, functional_cast, TypeSourceInfo*, QualType, SourceLocation, Expr*, SourceLocation);
INGOT_SEMA_HOOK(
    CXXCheckConditionalOperands,
    "_ZN5clang4Sema27CXXCheckConditionalOperandsERNS_12ActionResultIPNS_4ExprELb1EEES5_S5_RNS_13Exp"
    "rValueKindERNS_14ExprObjectKindENS_14SourceLocationE",
    QualType, conditional, ExprResult&, ExprResult&, ExprResult&, ExprValueKind&, ExprObjectKind&,
    SourceLocation);
INGOT_SEMA_HOOK(
    ActOnCallExpr,
    "_ZN5clang4Sema13ActOnCallExprEPNS_5ScopeEPNS_4ExprENS_14SourceLocationEN4llvm15MutableArrayRef"
    "IS4_EES5_S4_",
    ExprResult, parsed_call, Scope*, Expr*, SourceLocation, MultiExprArg, SourceLocation, Expr*);
INGOT_SEMA_HOOK(ActOnNumericConstant,
                "_ZN5clang4Sema20ActOnNumericConstantERKNS_5TokenEPNS_5ScopeE", ExprResult, number,
                const Token&, Scope*);
INGOT_SEMA_HOOK(ActOnStringLiteral,
                "_ZN5clang4Sema18ActOnStringLiteralEN4llvm8ArrayRefINS_5TokenEEEPNS_5ScopeE",
                ExprResult, string_literal, ArrayRef<Token>, Scope*);
INGOT_SEMA_HOOK(ActOnPredefinedExpr,
                "_ZN5clang4Sema19ActOnPredefinedExprENS_14SourceLocationENS_3tok9TokenKindE",
                ExprResult, parsed_function_name, SourceLocation, tok::TokenKind);
INGOT_SEMA_HOOK(BuildPredefinedExpr,
                "_ZN5clang4Sema19BuildPredefinedExprENS_14SourceLocationENS_19PredefinedIdentKindE",
                ExprResult, function_name, SourceLocation, PredefinedIdentKind);

namespace {

/// Puts a string literal, or `__func__` and its like, in `constant` memory.
ExprResult as_constant(Sema& sema, ExprResult result) {
  Expr* text = result.get();
  if (isa_and_nonnull<StringLiteral, PredefinedExpr>(text) && !text->isTypeDependent()) {
    text->setType(
        sema.getASTContext().getAddrSpaceQualType(text->getType(), LangAS::opencl_constant));
  }
  return result;
}

void forget_address_space(Sema& sema, ExprResult& operand) {
  const Expr* object = operand.get();
  if (!object->getType()->isRecordType() || !object->getType().hasAddressSpace()) return;
  operand = sema.ImpCastExprToType(operand.get(),
                                   sema.getASTContext().removeAddrSpaceQualType(object->getType()),
                                   CK_AddressSpaceConversion, object->getValueKind());
}

/// A packed vector and a plain one convert both ways, which C++ finds ambiguous.
void unpack_to_match(Sema& sema, ExprResult& operand, QualType other) {
  ASTContext& context = sema.getASTContext();
  const QualType type = operand.get()->getType();
  if (type->isDependentType() || other->isDependentType() ||
      value_type(type, context).components == 1 ||
      value_type(type, context) != value_type(other, context) ||
      context.getTypeAlign(type) >= context.getTypeAlign(other)) {
    return;
  }
  const ExprResult unpacked = sema.PerformCopyInitialization(
      InitializedEntity::InitializeTemporary(other.getCanonicalType().getUnqualifiedType()), {},
      operand);
  if (unpacked.isUsable()) operand = unpacked;
}

}  // namespace

ExprResult hook_parsed_named_cast(Sema& sema, SourceLocation location, tok::TokenKind kind,
                                  SourceLocation less, Declarator& declarator,
                                  SourceLocation greater, SourceLocation open, Expr* operand,
                                  SourceLocation close) {
  TypeSourceInfo* type = sema.GetTypeForDeclaratorCast(declarator, operand->getType());
  if (declarator.isInvalidType()) return ExprError();
  return hook_named_cast(sema, location, kind, type, operand, {less, greater}, {open, close});
}

ExprResult hook_named_cast(Sema& sema, SourceLocation location, tok::TokenKind kind,
                           TypeSourceInfo* type, Expr* operand, SourceRange brackets,
                           SourceRange parentheses) {
  return clang_named_cast(sema, location, kind, type, bridged(sema, operand, type->getType()),
                          brackets, parentheses);
}

ExprResult hook_c_cast(Sema& sema, SourceLocation open, TypeSourceInfo* type, SourceLocation close,
                       Expr* operand) {
  return clang_c_cast(sema, open, type, close, bridged(sema, operand, type->getType()));
}

ExprResult hook_functional_cast(Sema& sema, TypeSourceInfo* info, QualType type,
                                SourceLocation open, Expr* operand, SourceLocation close) {
  return clang_functional_cast(sema, info, type, open, bridged(sema, operand, type), close);
}

QualType hook_conditional(Sema& sema, ExprResult& condition, ExprResult& left, ExprResult& right,
                          ExprValueKind& value_kind, ExprObjectKind& object_kind,
                          SourceLocation location) {
  right = bridged(sema, right.get(), left.get()->getType());
  unpack_to_match(sema, left, right.get()->getType());
  unpack_to_match(sema, right, left.get()->getType());
  if (left.get()->getType().getAddressSpace() != right.get()->getType().getAddressSpace()) {
    forget_address_space(sema, left);
    forget_address_space(sema, right);
  }
  return clang_conditional(sema, condition, left, right, value_kind, object_kind, location);
}

/// MSL has no `double`. Clang's own option for that puts a conversion around the literal, which the
/// instantiation of a template takes off again.
ExprResult hook_number(Sema& sema, const Token& token, Scope* scope) {
  const ExprResult result = clang_number(sema, token, scope);
  auto* literal = dyn_cast_or_null<FloatingLiteral>(result.get());
  const ASTContext& context = sema.getASTContext();
  if (!literal || context.getTypeSize(literal->getType()) <= 32) return result;
  llvm::APFloat value = literal->getValue();
  bool is_rounded = false;
  value.convert(llvm::APFloat::IEEEsingle(), llvm::APFloat::rmNearestTiesToEven, &is_rounded);
  return FloatingLiteral::Create(context, value, literal->isExact() && !is_rounded, context.FloatTy,
                                 literal->getLocation());
}

ExprResult hook_string_literal(Sema& sema, ArrayRef<Token> tokens, Scope* scope) {
  return as_constant(sema, clang_string_literal(sema, tokens, scope));
}

ExprResult hook_parsed_function_name(Sema& sema, SourceLocation location, tok::TokenKind kind) {
  return as_constant(sema, clang_parsed_function_name(sema, location, kind));
}

ExprResult hook_function_name(Sema& sema, SourceLocation location, PredefinedIdentKind kind) {
  return as_constant(sema, clang_function_name(sema, location, kind));
}

ExprResult hook_parsed_call(Sema& sema, Scope* scope, Expr* callee, SourceLocation open,
                            MultiExprArg arguments, SourceLocation close, Expr* configuration) {
  if (const auto* lookup = dyn_cast<UnresolvedLookupExpr>(callee)) {
    const IdentifierInfo* name = lookup->getName().getAsIdentifierInfo();
    if (name && name->isStr("is_function_constant_defined")) {
      return FunctionConstants::current().is_defined(arguments, callee->getExprLoc());
    }
  }
  return clang_parsed_call(sema, scope, callee, open, arguments, close, configuration);
}

}  // namespace ingot::compiler
