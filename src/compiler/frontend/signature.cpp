#include "compiler/frontend/signature.hpp"

#include <clang/Sema/Sema.h>

#include <array>

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/builtin_arguments.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/member_ids.hpp"
#include "compiler/frontend/program_inputs.hpp"
#include "compiler/frontend/resource_types.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;
using protocol::ArgumentKind;
namespace {

/// One for each attribute that gives an index.
constexpr std::array kSlotKinds = {ArgumentKind::device, ArgumentKind::threadgroup,
                                   ArgumentKind::texture, ArgumentKind::sampler};

StringRef slot_attribute(ArgumentKind kind) {
  switch (kind) {
    case ArgumentKind::threadgroup: return "threadgroup";
    case ArgumentKind::texture: return "texture";
    case ArgumentKind::sampler: return "sampler";
    default: return "buffer";
  }
}

class SignatureReader {
 public:
  SignatureReader(Sema& sema, const FunctionDecl& kernel, bool specialized)
      : sema_(sema), context_(sema.getASTContext()), kernel_(kernel), specialized_(specialized) {}

  Signature run() {
    if (!kernel_.getReturnType()->isVoidType()) refuse(kernel_, "a kernel must return void");
    if (const auto* limit = find_attribute(kernel_, "max_total_threads_per_threadgroup")) {
      const std::int64_t threads = integer_argument(*limit, context_).value_or(0);
      if (threads < 1) refuse(kernel_, "max_total_threads_per_threadgroup must be positive");
      signature_.max_threads = std::clamp<std::int64_t>(threads, 1, signature_.max_threads);
    }
    for (const ParmVarDecl* declaration : kernel_.parameters()) {
      Parameter parameter;
      parameter.position = declaration->getFunctionScopeIndex();
      add(*declaration, parameter);
    }
    for (const VarDecl* variable : ProgramInputs::current().used_by(kernel_)) {
      Parameter parameter;
      parameter.variables = {variable};
      add(*variable, parameter);
      if (!signature_.parameters.empty()) merge_with_namesake();
    }
    for (const ArgumentKind kind : kSlotKinds) assign_slots(kind);
    return std::move(signature_);
  }

 private:
  void refuse(const Decl& declaration, const Twine& message) {
    report_error(sema_.getDiagnostics(), declaration.getLocation(), message);
  }

  /// `parameter` comes with what the structs around `declaration` say about it.
  void add(const ValueDecl& declaration, Parameter parameter) {
    protocol::Argument& argument = parameter.argument;
    argument.name = declaration.getNameAsString();
    argument.type = in_metal_terms(declaration.getType().getAsString(sema_.getPrintingPolicy()));
    if (const auto* condition = find_attribute(declaration, "function_constant")) {
      argument.optional = true;
      parameter.present &= integer_argument(*condition, context_).value_or(0) != 0;
    }
    for (const auto* attribute : declaration.specific_attrs<AnnotateAttr>()) {
      if (const BuiltinArgument* builtin = find_builtin_argument(attribute->getAnnotation())) {
        read_builtin(declaration, *builtin, parameter);
        return append(declaration, parameter);
      }
    }
    if (const auto resource = resource_type_of(declaration.getType(), context_)) {
      return add_resource(declaration, *resource, parameter);
    }
    if (const CXXRecordDecl* record = struct_of_arguments(declaration)) {
      return add_members(*record, parameter);
    }
    read_memory(declaration, argument);
    append(declaration, parameter);
  }

  void add_resource(const ValueDecl& declaration, const ResourceType& resource,
                    const Parameter& whole) {
    if (!resource.problem.empty()) return refuse(declaration, resource.problem);
    // The library checks a resource's template arguments as it completes the type.
    if (!sema_.isCompleteType(declaration.getLocation(), declaration.getType())) return;
    const ArgumentKind kind = resource.argument.kind;
    const std::uint64_t count = resource.array_length.value_or(1);
    if (count > protocol::slots_for(kind)) return refuse_too_many(declaration, kind);
    for (unsigned element = 0; element < count; ++element) {
      Parameter parameter = whole;
      parameter.element = element;
      parameter.member_offset = whole.member_offset.value_or(0) + element * sizeof(layouts::word);
      protocol::Argument& argument = parameter.argument = resource.argument;
      argument.name = whole.argument.name;
      if (resource.array_length) argument.name += "[" + std::to_string(element) + "]";
      argument.type = whole.argument.type;
      argument.optional = whole.argument.optional;
      append(declaration, parameter);
    }
  }

  void refuse_too_many(const ValueDecl& declaration, ArgumentKind kind) {
    refuse(declaration, "a kernel can have at most " + Twine(protocol::slots_for(kind)) + " " +
                            slot_attribute(kind) + " arguments");
  }

  void append(const ValueDecl& declaration, const Parameter& parameter) {
    const StringRef own = slot_attribute(parameter.argument.kind);
    for (const ArgumentKind kind : kSlotKinds) {
      if (parameter.argument.kind != ArgumentKind::builtin && parameter.element == 0 &&
          slot_attribute(kind) != own && find_attribute(declaration, slot_attribute(kind))) {
        const bool is_resource = parameter.argument.kind > ArgumentKind::builtin;
        refuse(declaration, Twine("an argument ") +
                                (is_resource ? "of this type" : "in this address space") +
                                " takes [[" + own + "(n)]]");
      }
    }
    signature_.parameters.push_back(parameter);
    declarations_.push_back(&declaration);
  }

  /// Several program-scope variables of one type may name one binding, which is then one argument.
  void merge_with_namesake() {
    const Parameter& added = signature_.parameters.back();
    const ValueDecl& declaration = *declarations_.back();
    const auto slot_of = [&](const ValueDecl& each) {
      const AnnotateAttr* attribute = find_attribute(each, slot_attribute(added.argument.kind));
      return attribute ? integer_argument(*attribute, context_) : std::nullopt;
    };
    if (added.variables.empty() || !slot_of(declaration)) return;
    for (auto [earlier, other] : llvm::zip(llvm::drop_end(signature_.parameters), declarations_)) {
      if (earlier.variables.empty() || earlier.present != added.present ||
          earlier.element != added.element || slot_of(*other) != slot_of(declaration) ||
          !ASTContext::hasSameType(other->getType(), declaration.getType())) {
        continue;
      }
      earlier.variables.push_back(added.variables.front());
      signature_.parameters.pop_back();
      declarations_.pop_back();
      return;
    }
  }

  const CXXRecordDecl* struct_of_arguments(const ValueDecl& declaration) {
    const QualType type = declaration.getType();
    if (!type->isStructureOrClassType() || !sema_.isCompleteType(declaration.getLocation(), type) ||
        value_type(type, context_).components > 1 || find_attribute(declaration, "buffer") ||
        find_attribute(declaration, "threadgroup")) {
      return nullptr;
    }
    const CXXRecordDecl* record = type->getAsCXXRecordDecl()->getDefinition();
    if (record->getNumBases() > 0 || !record->canPassInRegisters()) {
      refuse(declaration,
             "a struct of kernel arguments must be trivially copyable and have no base class");
    }
    return record;
  }

  void add_members(const CXXRecordDecl& record, const Parameter& whole) {
    for (const FieldDecl* field : record.fields()) {
      if (field->isBitField()) refuse(*field, "a kernel argument cannot be a bit-field");
      Parameter member = whole;
      member.member_offset = whole.member_offset.value_or(0) + context_.getFieldOffset(field) / 8;
      add(*field, member);
    }
  }

  /// `uniform<T>` has the layout of `T`.
  QualType without_uniform(QualType type) {
    const auto* wrapper =
        dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
    if (!wrapper || wrapper->getQualifiedNameAsString() != "metal::uniform") return type;
    return wrapper->getTemplateArgs()[0].getAsType();
  }

  void read_builtin(const ValueDecl& declaration, const BuiltinArgument& builtin,
                    Parameter& parameter) {
    parameter.argument.kind = ArgumentKind::builtin;
    parameter.argument.builtin = builtin.attribute;
    sema_.isCompleteType(declaration.getLocation(), declaration.getType());
    const ValueType type = value_type(without_uniform(declaration.getType()), context_);
    parameter.components = type.components;
    parameter.component_bits =
        type.element->isIntegerType() ? context_.getTypeSize(type.element) : 0;
    if ((parameter.component_bits != 16 && parameter.component_bits != 32) ||
        type.components > builtin.max_components) {
      refuse(declaration, "[[" + builtin.attribute + "]] needs type uint or ushort" +
                              (builtin.max_components > 1 ? ", or a vector of 2 or 3" : ""));
    }
  }

  void read_memory(const ValueDecl& declaration, protocol::Argument& argument) {
    const QualType pointee = declaration.getType()->getPointeeType();
    switch (pointee.isNull() ? LangAS::Default : pointee.getAddressSpace()) {
      case LangAS::opencl_global: argument.kind = ArgumentKind::device; break;
      case LangAS::opencl_constant: argument.kind = ArgumentKind::constant; break;
      case LangAS::opencl_local: argument.kind = ArgumentKind::threadgroup; break;
      default:
        return refuse(declaration,
                      "a kernel argument must be a device, constant or threadgroup pointer or "
                      "reference, or have an attribute such as [[thread_position_in_grid]]");
    }
    argument.reference = declaration.getType()->isReferenceType();
    argument.writable = !context_.getBaseElementType(pointee).isConstQualified();
    if (sema_.isCompleteType(declaration.getLocation(), pointee)) {
      argument.element_bytes = context_.getTypeSizeInChars(pointee).getQuantity();
      argument.alignment = context_.getTypeAlignInChars(pointee).getQuantity();
      argument.scalar = only_scalar_in(pointee, context_);
      argument.members = members_by_id(pointee, context_);
    }
  }

  /// Explicit indices come first; the other arguments take the free slots in order.
  void assign_slots(ArgumentKind slot_kind) {
    const StringRef attribute_name = slot_attribute(slot_kind);
    const std::uint32_t slots = protocol::slots_for(slot_kind);
    SmallVector<bool> reserved(slots);
    SmallVector<const Parameter*> holder(slots);
    SmallVector<std::pair<Parameter*, const ValueDecl*>> implicit;
    for (auto [parameter, declaration] : llvm::zip(signature_.parameters, declarations_)) {
      const ArgumentKind kind = parameter.argument.kind;
      if (kind == ArgumentKind::builtin || slot_attribute(kind) != attribute_name) continue;
      const AnnotateAttr* attribute = find_attribute(*declaration, attribute_name);
      if (!attribute) {
        implicit.emplace_back(&parameter, declaration);
        continue;
      }
      auto index = integer_argument(*attribute, context_);
      if (index && *index >= 0 && *index < slots) *index += parameter.element;
      if (!index && !(specialized_ && parameter.present)) continue;
      if (!index || *index < 0 || *index >= slots) {
        refuse(*declaration, "a " + attribute_name + " index must be an integer from 0 to " +
                                 Twine(slots - 1) +
                                 ", and any function constant in it must be set");
        continue;
      }
      parameter.argument.index = static_cast<std::int32_t>(*index);
      reserved[*index] = true;
      if (!parameter.present) continue;
      if (const Parameter* other = std::exchange(holder[*index], &parameter)) {
        refuse(*declaration, attribute_name + " index " + Twine(*index) + " is already taken by '" +
                                 other->argument.name + "'");
      }
    }
    for (const auto [parameter, declaration] : implicit) {
      auto* slot = llvm::find(reserved, false);
      if (slot == reserved.end()) return refuse_too_many(*declaration, slot_kind);
      *slot = true;
      parameter->argument.index = static_cast<std::int32_t>(slot - reserved.begin());
    }
  }

  Sema& sema_;
  const ASTContext& context_;
  const FunctionDecl& kernel_;
  bool specialized_;
  Signature signature_;
  SmallVector<const ValueDecl*> declarations_;  ///< Of `signature_.parameters`.
};

}  // namespace

Signature read_signature(Sema& sema, const FunctionDecl& kernel, bool specialized) {
  return SignatureReader(sema, kernel, specialized).run();
}

}  // namespace ingot::compiler
