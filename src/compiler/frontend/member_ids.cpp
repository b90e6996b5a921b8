#include "compiler/frontend/member_ids.hpp"

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/resource_types.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

/// Null for what takes one id: a scalar, a pointer, or a type of the library's other than `array`.
const RecordDecl* record_with_ids(QualType type) {
  const RecordDecl* record = type->getAsRecordDecl();
  if (!record || record->isUnion() || record->isInvalidDecl()) return nullptr;
  const StringRef name = library_name_of(type);
  return name.empty() || name == "array" ? record->getDefinition() : nullptr;
}

bool needs_encoder(QualType whole, const ASTContext& context) {
  const QualType type = context.getBaseElementType(whole);
  if (type->isPointerType() || type->isReferenceType() || resource_type_of(type, context)) {
    return true;
  }
  const RecordDecl* record = record_with_ids(type);
  return record && llvm::any_of(record->fields(), [&](const FieldDecl* field) {
           return find_attribute(*field, "id") || needs_encoder(field->getType(), context);
         });
}

class MemberLister {
 public:
  explicit MemberLister(const ASTContext& context) : context_(context) {}

  /// Returns the id that follows those of the type.
  std::uint32_t add(QualType type, std::uint32_t id, std::uint32_t offset) {
    if (const ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
      const QualType element = context_.getBaseElementType(type);
      const auto count = static_cast<std::uint32_t>(context_.getConstantArrayElementCount(array));
      const auto stride =
          static_cast<std::uint32_t>(context_.getTypeSizeInChars(element).getQuantity());
      if (!record_with_ids(element)) {
        members.push_back({id, count, offset, stride});
        return id + count;
      }
      for (std::uint32_t at = 0; at < count && members.size() < kMostMembers; ++at) {
        id = add(element, id, offset + at * stride);
      }
      return id;
    }
    const RecordDecl* record = record_with_ids(type);
    if (!record) {
      members.push_back({id, 1, offset, 0});
      return id + 1;
    }
    std::uint32_t next = id;
    for (const FieldDecl* field : record->fields()) {
      if (const auto* given = find_attribute(*field, "id")) {
        next = id + integer_argument(*given, context_).value_or(next - id);
      }
      next = add(field->getType(), next, offset + context_.getFieldOffset(field) / 8);
    }
    return next;
  }

  std::vector<protocol::Member> members;

 private:
  /// Only an array of structs gets there. Its later elements then have no ids.
  static constexpr std::size_t kMostMembers = 1 << 16;

  const ASTContext& context_;
};

}  // namespace

std::vector<protocol::Member> members_by_id(QualType type, const ASTContext& context) {
  MemberLister lister(context);
  if (needs_encoder(type, context)) lister.add(type, 0, 0);
  return std::move(lister.members);
}

}  // namespace ingot::compiler
