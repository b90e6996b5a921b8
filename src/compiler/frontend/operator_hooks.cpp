// Built-in binary operators that differ between MSL and C++: shifts, and half with bfloat. Clang
// has three ways in, from the parser, from a template's instantiation and from overload resolution,
// and one may lead to the next. So each step here leaves alone what it has already changed.
#include "compiler/frontend/conversions.hpp"
#include "compiler/frontend/sema_hook.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(
    ActOnBinOp,
    "_ZN5clang4Sema10ActOnBinOpEPNS_5ScopeENS_14SourceLocationENS_3tok9TokenKindEPNS_4ExprES7_",
    ExprResult, parsed_binary, Scope*, SourceLocation, tok::TokenKind, Expr*, Expr*);
INGOT_SEMA_HOOK(BuildBinOp,
                "_ZN5clang4Sema10BuildBinOpEPNS_5ScopeENS_14SourceLocationENS_"
                "18BinaryOperatorKindEPNS_4ExprES6_b",
                ExprResult, binary, Scope*, SourceLocation, BinaryOperatorKind, Expr*, Expr*, bool);
INGOT_SEMA_HOOK(
    CreateBuiltinBinOp,
    "_ZN5clang4Sema18CreateBuiltinBinOpENS_14SourceLocationENS_18BinaryOperatorKindEPNS_4ExprES4_b",
    ExprResult, builtin_binary, SourceLocation, BinaryOperatorKind, Expr*, Expr*, bool);

namespace {

/// Whether the count is plainly below `bits`, which is a power of two.
bool is_wrapped(const Expr& count, unsigned bits) {
  const Expr* bound = count.IgnoreParenImpCasts();
  if (const auto* masked = dyn_cast<BinaryOperator>(bound);
      masked && masked->getOpcode() == BO_And) {
    bound = masked->getRHS()->IgnoreParenImpCasts();
  }
  const auto* literal = dyn_cast<IntegerLiteral>(bound);
  return literal && literal->getValue().ult(bits);
}

/// An explicit cast, since the instantiation of a template drops implicit ones.
Expr* cast_integer(const ASTContext& context, Expr* value, QualType type) {
  const SourceLocation start = value->getBeginLoc();
  return CStyleCastExpr::Create(context, type, VK_PRValue, CK_IntegralCast, value, nullptr, {},
                                context.getTrivialTypeSourceInfo(type, start), start, start);
}

/// In MSL a shift's count wraps, and any bits may be shifted out. Saying so in the AST makes it
/// true of what Clang evaluates itself, such as initializers, enumerators and template arguments.
ExprResult define_shift(Sema& sema, ExprResult result) {
  auto* shift = dyn_cast_or_null<BinaryOperator>(result.get());
  if (!shift || !(shift->isShiftOp() || shift->isShiftAssignOp()) ||
      shift->isInstantiationDependent()) {
    return result;
  }
  const auto* compound = dyn_cast<CompoundAssignOperator>(shift);
  const QualType type = compound ? compound->getComputationLHSType() : shift->getType();
  Expr* count = shift->getRHS();
  const ASTContext& context = sema.getASTContext();
  if (!type->isIntegerType() || !count->getType()->isIntegerType() || type->isBitIntType()) {
    return result;
  }
  const SourceLocation location = shift->getOperatorLoc();
  if (const unsigned bits = context.getIntWidth(type); !is_wrapped(*count, bits)) {
    Expr* mask = IntegerLiteral::Create(context, llvm::APInt(32, bits - 1), context.IntTy,
                                        count->getEndLoc());
    // Clang would warn about the precedence of an `&` that the user never wrote.
    count = new (context) ParenExpr(count->getBeginLoc(), count->getEndLoc(), count);
    shift->setRHS(clang_builtin_binary(sema, location, BO_And, count, mask, false).get());
  }
  if (shift->getOpcode() != BO_Shl || !type->isSignedIntegerType()) return shift;
  const QualType bits_type = context.getCorrespondingUnsignedType(type);
  shift->setLHS(cast_integer(context, shift->getLHS(), bits_type));
  shift->setType(bits_type);
  return cast_integer(
      context, new (context) ParenExpr(shift->getBeginLoc(), shift->getEndLoc(), shift), type);
}

}  // namespace

ExprResult hook_parsed_binary(Sema& sema, Scope* scope, SourceLocation location,
                              tok::TokenKind kind, Expr* left, Expr* right) {
  right = bridged(sema, right, left->getType());
  return define_shift(sema, clang_parsed_binary(sema, scope, location, kind, left, right));
}

ExprResult hook_binary(Sema& sema, Scope* scope, SourceLocation location, BinaryOperatorKind kind,
                       Expr* left, Expr* right, bool in_fold) {
  right = bridged(sema, right, left->getType());
  return define_shift(sema, clang_binary(sema, scope, location, kind, left, right, in_fold));
}

ExprResult hook_builtin_binary(Sema& sema, SourceLocation location, BinaryOperatorKind kind,
                               Expr* left, Expr* right, bool in_fold) {
  right = bridged(sema, right, left->getType());
  return define_shift(sema, clang_builtin_binary(sema, location, kind, left, right, in_fold));
}

}  // namespace ingot::compiler
