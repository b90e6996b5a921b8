#include "compiler/frontend/value_types.hpp"

#include <clang/AST/DeclCXX.h>

namespace ingot::compiler {
using namespace clang;
using protocol::Scalar;

ValueType value_type(QualType type, const ASTContext& context) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() ||
      record->lookup(&context.Idents.get("__swizzle2")).empty() || record->field_empty()) {
    return {type.getCanonicalType().getUnqualifiedType(), 1};
  }
  return {record->field_begin()->getType().getCanonicalType(),
          static_cast<unsigned>(llvm::range_size(record->fields()))};
}

std::optional<Scalar> scalar_of(QualType type, const ASTContext& context) {
  if (type->isBooleanType()) return Scalar::boolean;
  if (type->isFloat16Type()) return Scalar::float16;
  if (type->isFloat32Type()) return Scalar::float32;
  if (!type->isBuiltinType() || !type->isIntegerType()) return std::nullopt;
  const bool is_signed = type->isSignedIntegerType();
  switch (context.getTypeSize(type)) {
    case 8: return is_signed ? Scalar::int8 : Scalar::uint8;
    case 16: return is_signed ? Scalar::int16 : Scalar::uint16;
    case 32: return is_signed ? Scalar::int32 : Scalar::uint32;
    case 64: return is_signed ? Scalar::int64 : Scalar::uint64;
    default: return std::nullopt;
  }
}

}  // namespace ingot::compiler
