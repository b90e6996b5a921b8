#include "compiler/frontend/conversions.hpp"

#include <clang/AST/DeclCXX.h>

namespace ingot::compiler {
using namespace clang;

Expr* bridged(Sema& sema, Expr* operand, QualType other) {
  const QualType type = operand->getType();
  const bool mixed = !type.isNull() && !other.isNull() &&
                     ((type->isFloat16Type() && other->isBFloat16Type()) ||
                      (type->isBFloat16Type() && other->isFloat16Type()));
  if (!mixed) return operand;
  const ExprResult value = sema.DefaultLvalueConversion(operand);
  if (value.isInvalid()) return operand;
  return sema.ImpCastExprToType(value.get(), sema.getASTContext().FloatTy, CK_FloatingCast).get();
}

Expr* without_coherence(Sema& sema, Expr* object, bool by_pointer) {
  const QualType given = object->getType();
  if (given.isNull()) return object;
  QualType type = (by_pointer ? given->getPointeeType() : given);
  if (type.isNull() || !type.isVolatileQualified()) return object;
  type = type.getCanonicalType();
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || type.getAddressSpace() != LangAS::opencl_global ||
      llvm::any_of(record->getDefinition()->decls(), [](const Decl* member) {
        const auto* method = dyn_cast_or_null<CXXMethodDecl>(member->getAsFunction());
        return method && method->isVolatile();
      })) {
    return object;
  }
  type.removeLocalVolatile();
  if (by_pointer) type = sema.getASTContext().getPointerType(type);
  return sema.ImpCastExprToType(object, type, CK_NoOp, object->getValueKind()).get();
}

}  // namespace ingot::compiler
