#include "compiler/frontend/resource_types.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/StringSwitch.h>

#include "compiler/frontend/reachable.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {

using namespace clang;
using protocol::ArgumentKind;

StringRef library_name_of(QualType type) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->getIdentifier()) return "";
  const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  const Decl* declared = instance ? static_cast<Decl*>(instance->getSpecializedTemplate()) : record;
  return declared->isFromASTFile() ? record->getName() : "";
}

namespace {

ArrayRef<TemplateArgument> arguments_of(QualType type) {
  return cast<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl())
      ->getTemplateArgs()
      .asArray();
}

std::optional<TextureType> texture_type_named(StringRef name) {
  if (!name.consume_front("texture") && !name.consume_front("depth")) return std::nullopt;
  return llvm::StringSwitch<std::optional<TextureType>>(name)
      .Case("1d", TextureType::texture1d)
      .Case("1d_array", TextureType::texture1d_array)
      .Case("2d", TextureType::texture2d)
      .Case("2d_array", TextureType::texture2d_array)
      .Case("3d", TextureType::texture3d)
      .Case("cube", TextureType::texturecube)
      .Case("cube_array", TextureType::texturecube_array)
      .Case("_buffer", TextureType::texture_buffer)
      .Default(std::nullopt);
}

ResourceType texture_resource(QualType type, TextureType shape, const ASTContext& context) {
  const ArrayRef<TemplateArgument> arguments = arguments_of(type);
  const auto access = static_cast<TextureAccess>(arguments[1].getAsIntegral().getZExtValue());
  ResourceType resource;
  resource.argument.kind = ArgumentKind::texture;
  resource.argument.writable = access >= TextureAccess::write;
  resource.argument.scalar = scalar_of(arguments[0].getAsType(), context);
  resource.argument.texture = {shape, access, library_name_of(type).starts_with("depth")};
  return resource;
}

ResourceType tensor_resource(QualType type, const ASTContext& context) {
  const ArrayRef<TemplateArgument> arguments = arguments_of(type);
  const QualType element = arguments[0].getAsType();
  ResourceType resource;
  protocol::Argument& argument = resource.argument;
  argument.kind = ArgumentKind::tensor;
  protocol::TensorSignature& tensor = argument.tensor.emplace();
  if (library_name_of(arguments[2].getAsType()) != "tensor_handle" ||
      arguments[3].pack_size() != 0 || library_name_of(arguments[1].getAsType()) != "extents") {
    resource.problem = "a kernel's tensor argument must be a tensor_handle, with no tag";
    return resource;
  }
  tensor.is_packed = library_name_of(element).ends_with("int4b_format");
  argument.writable = !element.isConstQualified();
  argument.scalar = tensor.is_packed ? protocol::Scalar::uint8 : only_scalar_in(element, context);
  argument.alignment = argument.element_bytes =
      tensor.is_packed ? 1 : context.getTypeSizeInChars(element).getQuantity();
  const ArrayRef<TemplateArgument> extents = arguments_of(arguments[1].getAsType());
  const QualType index = extents[0].getAsType();
  tensor.largest_index =
      llvm::maxUIntN(context.getTypeSize(index) - (index->isSignedIntegerType() ? 1 : 0));
  for (const TemplateArgument& extent : extents[1].pack_elements()) {
    const llvm::APSInt length = extent.getAsIntegral();
    tensor.extents.push_back(length.isAllOnes() ? std::nullopt
                                                : std::optional(length.getZExtValue()));
  }
  if (element.getAddressSpace() != LangAS::opencl_global &&
      element.getAddressSpace() != LangAS::opencl_constant) {
    resource.problem = "the elements of a kernel's tensor argument must be device or constant";
  } else if (tensor.extents.size() > protocol::kMaxTensorRank) {
    resource.problem = "a tensor has at most 16 dimensions";
  }
  return resource;
}

bool holds_handle(QualType type) {
  type = QualType(type->getBaseElementTypeUnsafe(), 0);
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition()) return false;
  const StringRef name = library_name_of(type);
  return name == "tensor" || texture_type_named(name) ||
         llvm::any_of(record->fields(),
                      [](const FieldDecl* field) { return holds_handle(field->getType()); }) ||
         llvm::any_of(record->bases(),
                      [](const CXXBaseSpecifier& base) { return holds_handle(base.getType()); });
}

}  // namespace

SourceLocation first_stored_handle(const FunctionDecl& kernel) {
  SourceLocation found;
  walk_reachable(
      kernel, [](const Decl&) {},
      [&](const Expr& expression) {
        const auto* call = dyn_cast<CXXOperatorCallExpr>(&expression);
        if (found.isValid() || !call || call->getOperator() != OO_Equal) return;
        const QualType destination = call->getArg(0)->IgnoreImpCasts()->getType();
        if (destination.getAddressSpace() == LangAS::opencl_global && holds_handle(destination)) {
          found = call->getExprLoc();
        }
      });
  return found;
}

std::optional<ResourceType> resource_type_of(QualType type, const ASTContext& context) {
  const StringRef name = library_name_of(type);
  if (name == "array") {
    const ArrayRef<TemplateArgument> arguments = arguments_of(type);
    std::optional<ResourceType> element = resource_type_of(arguments[0].getAsType(), context);
    if (element) {
      element->array_length =
          element->array_length.value_or(1) * arguments[1].getAsIntegral().getZExtValue();
    }
    return element;
  }
  if (name == "tensor") return tensor_resource(type, context);
  if (const auto shape = texture_type_named(name)) return texture_resource(type, *shape, context);
  if (name != "sampler") return std::nullopt;
  ResourceType resource;
  resource.argument.kind = ArgumentKind::sampler;
  return resource;
}

}  // namespace ingot::compiler
