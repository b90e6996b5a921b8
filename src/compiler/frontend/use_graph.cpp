#include "compiler/frontend/use_graph.hpp"

#include <clang/AST/DeclTemplate.h>

namespace ingot::compiler {
using namespace clang;

void UseGraph::add(Owner owner) {
  discover(owner);
  while (linked_ < owners_.size()) link_structure(owners_[linked_++]);
}

void UseGraph::add_use(Owner user, Owner used) {
  add(user);
  add(used);
  SmallVector<Owner, 2>& users = users_[used];
  if (users.empty() || users.back() != user) users.push_back(user);
}

UseGraph::Labels UseGraph::spread(Labels labels) const {
  // The order of `owners_`, unlike that of a map of pointers, is the same in every run.
  std::vector<Owner> pending;
  llvm::copy_if(owners_, std::back_inserter(pending),
                [&](Owner owner) { return labels.contains(owner); });
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const StringRef label = labels.lookup(pending[next]);
    for (const Owner& user : users_.at(pending[next])) {
      if (labels.try_emplace(user, label).second) pending.push_back(user);
    }
  }
  return labels;
}

void UseGraph::discover(Owner owner) {
  if (users_.try_emplace(owner).second) owners_.push_back(owner);
}

void UseGraph::link(Owner user, const Decl* used) {
  if (!used) return;
  const Owner owner = owner_of(*used);
  discover(owner);
  users_[owner].push_back(user);
}

void UseGraph::link(Owner user, QualType type) {
  if (type.isNull()) return;
  if (const auto* function = type->getAs<FunctionProtoType>()) {
    link(user, function->getReturnType());
    for (const QualType parameter : function->param_types()) link(user, parameter);
  } else if (const ArrayType* array = type->getAsArrayTypeUnsafe()) {
    link(user, array->getElementType());
  } else if (const TagDecl* tag = type->getAsTagDecl()) {
    link(user, tag);
  } else {
    link(user, type->getPointeeType());
  }
}

void UseGraph::link(Owner user, ArrayRef<TemplateArgument> arguments) {
  for (const TemplateArgument& argument : arguments) {
    switch (argument.getKind()) {
      case TemplateArgument::Type: link(user, argument.getAsType()); break;
      case TemplateArgument::Declaration: link(user, argument.getAsDecl()); break;
      case TemplateArgument::Pack: link(user, argument.pack_elements()); break;
      default: break;
    }
  }
}

void UseGraph::link_structure(Owner owner) {
  const auto [declaration, stretch] = owner;
  if (stretch != 0) return;
  link(owner, dyn_cast_or_null<RecordDecl>(declaration->getDeclContext()));
  if (const auto* value = dyn_cast<ValueDecl>(declaration)) link(owner, value->getType());

  if (const auto* function = dyn_cast<FunctionDecl>(declaration)) {
    link(owner, function->getTemplateInstantiationPattern(/*ForDefinition=*/false));
    if (const auto* arguments = function->getTemplateSpecializationArgs()) {
      link(owner, arguments->asArray());
    }
  } else if (const auto* variable = dyn_cast<VarDecl>(declaration)) {
    link(owner, variable->getTemplateInstantiationPattern());
    if (const auto* instance = dyn_cast<VarTemplateSpecializationDecl>(variable)) {
      link(owner, instance->getTemplateArgs().asArray());
    }
  } else if (const auto* alias = dyn_cast<TypedefNameDecl>(declaration)) {
    link(owner, alias->getUnderlyingType());
  } else if (const auto* record = dyn_cast<CXXRecordDecl>(declaration)) {
    if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record)) {
      link(owner, instance->getTemplateArgs().asArray());
    }
    const CXXRecordDecl* definition = record->getDefinition();
    if (!definition) return;
    link(owner, definition->getTemplateInstantiationPattern());
    for (const CXXBaseSpecifier& base : definition->bases()) link(owner, base.getType());
    for (const FieldDecl* field : definition->fields()) link(owner, field->getType());
  }
}

}  // namespace ingot::compiler
