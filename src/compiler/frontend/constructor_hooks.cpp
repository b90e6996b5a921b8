// Apple's vector constructors are overloads. So in `float4(pair, 1)` the scalar converts to a
// second pair, which shipped code relies on. The library cannot allow that by itself, since it
// would take the same values in braces too, where the rest are zeros.
#include "compiler/frontend/sema_hook.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(ActOnCXXTypeConstructExpr,
                "_ZN5clang4Sema25ActOnCXXTypeConstructExprENS_9OpaquePtrINS_8QualTypeEEENS_"
                "14SourceLocationEN4llvm15MutableArrayRefIPNS_4ExprEEES4_b",
                ExprResult, parsed_construction, ParsedType, SourceLocation, MultiExprArg,
                SourceLocation, bool);
INGOT_SEMA_HOOK(BuildCXXTypeConstructExpr,
                "_ZN5clang4Sema25BuildCXXTypeConstructExprEPNS_14TypeSourceInfoENS_"
                "14SourceLocationEN4llvm15MutableArrayRefIPNS_4ExprEEES3_b",
                ExprResult, construction, TypeSourceInfo*, SourceLocation, MultiExprArg,
                SourceLocation, bool);

namespace {

/// A braced list is one part, and so is left alone.
void repeat_scalar_beside_pair(Sema& sema, QualType type, MultiExprArg parts) {
  if (parts.size() != 2 || type.isNull() || type->isDependentType() ||
      Expr::hasAnyTypeDependentArguments(parts)) {
    return;
  }
  ASTContext& context = sema.Context;
  for (const unsigned at : {0, 1}) {
    Expr*& scalar = parts[at];
    const SourceLocation place = scalar->getBeginLoc();
    if (!scalar->getType()->isArithmeticType() || !sema.isCompleteType(place, type) ||
        value_type(type, context).components != 4) {
      continue;
    }
    // A swizzle has no type of its own until it is read.
    Expr*& other = parts[1 - at];
    if (other->hasPlaceholderType(BuiltinType::PseudoObject)) {
      const ExprResult read = sema.CheckPlaceholderExpr(other);
      if (!read.isUsable()) return;
      other = read.get();
    }
    if (value_type(other->getType(), context).components != 2) return;
    const ExprResult pair = clang_construction(
        sema, context.getTrivialTypeSourceInfo(pair_type_of(type, context), place), place, scalar,
        scalar->getEndLoc(), false);
    if (pair.isUsable()) scalar = pair.get();
    return;
  }
}

}  // namespace

ExprResult hook_parsed_construction(Sema& sema, ParsedType type, SourceLocation left,
                                    MultiExprArg parts, SourceLocation right, bool is_braced) {
  repeat_scalar_beside_pair(sema, Sema::GetTypeFromParser(type), parts);
  return clang_parsed_construction(sema, type, left, parts, right, is_braced);
}

ExprResult hook_construction(Sema& sema, TypeSourceInfo* type, SourceLocation left,
                             MultiExprArg parts, SourceLocation right, bool is_braced) {
  repeat_scalar_beside_pair(sema, type->getType(), parts);
  return clang_construction(sema, type, left, parts, right, is_braced);
}

}  // namespace ingot::compiler
