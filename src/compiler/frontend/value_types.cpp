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

QualType pair_type_of(QualType vector, const ASTContext& context) {
  const auto swizzles = vector->getAsCXXRecordDecl()->lookup(&context.Idents.get("__swizzle2"));
  return context.getBaseElementType(cast<ValueDecl>(swizzles.front())->getType());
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

std::optional<Scalar> only_scalar_in(QualType type, const ASTContext& context) {
  type = value_type(context.getBaseElementType(type), context).element;
  if (type->isBFloat16Type()) return Scalar::bfloat16;
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record) return scalar_of(type, context);
  record = record->getDefinition();
  if (!record || record->isUnion() || record->getNumBases() != 0) return std::nullopt;
  std::optional<Scalar> only;
  for (const FieldDecl* field : record->fields()) {
    const std::optional<Scalar> own = only_scalar_in(field->getType(), context);
    if (!own || field->isBitField() || own != only.value_or(*own)) return std::nullopt;
    only = own;
  }
  return only;
}

}  // namespace ingot::compiler
