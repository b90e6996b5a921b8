#pragma once

#include <clang/AST/TemplateBase.h>

#include "compiler/frontend/places.hpp"

namespace ingot::compiler {

/// Which declarations depend on which.
class UseGraph {
 public:
  using Labels = llvm::DenseMap<Owner, llvm::StringRef>;

  /// Adds an owner, and what it depends on by its nature: the types in its signature or among its
  /// members, its class, its template and the arguments of that.
  void add(Owner owner);
  void add_use(Owner user, Owner used);

  /// In the order in which they were added.
  [[nodiscard]] llvm::ArrayRef<Owner> owners() const { return owners_; }

  /// Gives each label also to the owners that depend on its holder, however indirectly.
  [[nodiscard]] Labels spread(Labels labels) const;

 private:
  void discover(Owner owner);
  void link(Owner user, const clang::Decl* used);
  void link(Owner user, clang::QualType type);
  void link(Owner user, llvm::ArrayRef<clang::TemplateArgument> arguments);
  void link_structure(Owner owner);

  llvm::DenseMap<Owner, llvm::SmallVector<Owner, 2>> users_;
  std::vector<Owner> owners_;
  std::size_t linked_ = 0;  ///< How many of `owners_` have had their structure added.
};

}  // namespace ingot::compiler
